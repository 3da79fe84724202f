//! What a Hamiltonian step reports.

use serde::{Deserialize, Serialize};

use super::integrator::Log;
use super::trajectory::Length;

/// What happened in one step of [`Nuts`](super::Nuts), [`Hmc`](super::Hmc) or [`Mala`](super::Mala).
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HamiltonianInfo {
    /// Whether the chain moved.
    pub accepted: bool,
    /// The mean of `min(1, exp(-energy error))` over the trajectory, which warm-up steers.
    pub acceptance: f64,
    /// Whether the energy error passed 1,000, or the density was zero or NaN, or its gradient was
    /// not finite.
    pub divergent: bool,
    /// How many times NUTS doubled its trajectory. It is zero for the other kernels.
    pub depth: u32,
    /// Whether the limit on depth, or on the steps of a duration, cut the trajectory short.
    pub truncated: bool,
    /// How many gradients the trajectory took.
    pub gradients: u32,
    /// The Hamiltonian at the new state. There is none if the step began where the density is zero
    /// or its gradient is not finite; the chain then stays, and the step is divergent.
    pub energy: Option<f64>,
    /// The step size used.
    pub step_size: f64,
}

impl HamiltonianInfo {
    #[inline]
    pub(super) fn new(outcome: Option<(Log, Length)>, step_size: f64) -> Self {
        let Some((log, length)) = outcome else {
            return Self {
                divergent: true,
                step_size,
                ..Self::default()
            };
        };
        Self {
            accepted: log.chosen.is_some(),
            acceptance: log.mean_acceptance(),
            divergent: log.divergent,
            depth: length.depth,
            truncated: length.truncated,
            gradients: log.gradients,
            energy: Some(log.start_energy + log.chosen.unwrap_or_default().energy),
            step_size,
        }
    }
}

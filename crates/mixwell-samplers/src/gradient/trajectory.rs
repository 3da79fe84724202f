//! What sets one Hamiltonian kernel apart from another.

use mixwell_core::{Result, Stream};

use super::integrator::{Flow, Phase};

/// The greatest depth that can be asked for.
pub(super) const DEPTH_CEILING: u32 = 30;

/// A rule for how far to follow the dynamics and which point to move to. The set of rules is closed.
pub trait Trajectory: Clone {
    /// The mean acceptance probability that warm-up aims at by default.
    const ACCEPTANCE: f64;

    /// The largest useful `h sqrt(c)`, for step size `h` and curvature `c`. On a normal target a
    /// fitted integrator makes no error, so acceptance alone would never stop the step growing.
    const MAX_STRIDE: f64;

    /// Fails on unusable settings.
    fn check(&self) -> Result<()>;

    /// Follows `flow` from `phase` and perhaps elects a point. A rule that chooses its own length
    /// takes at most `2^depth_limit` steps.
    fn follow(
        &mut self,
        flow: &mut Flow,
        phase: &mut Phase,
        depth_limit: u32,
        rng: &mut Stream,
    ) -> Result<Length>;
}

/// How long a trajectory became.
#[derive(Clone, Copy, Debug, Default)]
pub struct Length {
    /// How many times it was doubled.
    pub(super) depth: u32,
    /// Whether a limit stopped it before its rule would have.
    pub(super) truncated: bool,
}

/// Working memory. It carries nothing from step to step, so it is neither copied nor saved.
#[derive(Default)]
pub(super) struct Scratch<T>(pub(super) T);

impl<T: Default> Clone for Scratch<T> {
    fn clone(&self) -> Self {
        Self::default()
    }

    fn clone_from(&mut self, _: &Self) {}
}

impl<T> std::fmt::Debug for Scratch<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("..")
    }
}

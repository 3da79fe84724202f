//! The leapfrog scheme, and one trajectory's account of its energy.

use mixwell_core::simd::{self, Aligned, dispatch};
use mixwell_core::{Result, Stream};
use serde::{Deserialize, Serialize};

use super::Tuning;
use super::potential::Potential;
use super::vector::{add_scaled, all_finite, squared_norm, zeros};

/// An energy error beyond which a trajectory has diverged.
const MAX_ENERGY_ERROR: f64 = 1000.0;

/// How Hamilton's equations are discretised.
///
/// In the metric's coordinates, a step of size `h` is
/// `p += h g / (2 r); z += h r p; p += h g / (2 r)`, at the cost of one gradient `g`. For any fixed
/// `r` this is reversible and keeps volume, so the draws are exact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Integrator {
    /// `r = sqrt(1 - c h^2 / 4)`, which makes the step an exact rotation on a normal distribution of
    /// precision `c`, wherever its centre is. Warm-up picks the curvature `c` that leaves the least
    /// energy error. The error then comes from the spread of the target's curvatures and not from
    /// their size, so the nearer a target is to normal, the longer the steps.
    #[default]
    Fitted,
    /// `r = 1`: the textbook scheme (Neal 2011).
    Leapfrog,
}

/// A point of phase space. Momentum and force are in the metric's coordinates, and padded.
pub struct Phase {
    position: Vec<f64>,
    pub(super) momentum: Aligned<f64>,
    force: Aligned<f64>,
}

impl Phase {
    pub(super) fn new(dim: usize) -> Self {
        Self {
            position: vec![0.0; dim],
            momentum: zeros(dim),
            force: zeros(dim),
        }
    }

    pub(super) fn dim(&self) -> usize {
        self.position.len()
    }

    pub(super) fn copy_from(&mut self, source: &Self) {
        self.position.copy_from_slice(&source.position);
        self.momentum.copy_from_slice(&source.momentum);
        self.force.copy_from_slice(&source.force);
    }
}

/// How a point of a trajectory differs from its start.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Change {
    /// In total energy, which exact dynamics would keep.
    pub(super) energy: f64,
    /// `exp(-energy)`, which may overflow.
    pub(super) weight: f64,
    /// In minus the log density.
    pub(super) potential: f64,
}

/// What happened along a trajectory.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Log {
    pub(super) start_energy: f64,
    pub(super) gradients: u32,
    /// The sum of `min(1, exp(-energy error))` over the points visited.
    acceptance_sum: f64,
    pub(super) divergent: bool,
    /// The point that the chain moved to, if it moved.
    pub(super) chosen: Option<Change>,
}

impl Log {
    pub(super) fn mean_acceptance(&self) -> f64 {
        self.acceptance_sum / f64::from(self.gradients.max(1))
    }
}

/// Hamiltonian dynamics from the chain's state, with one fresh momentum.
pub struct Flow<'a> {
    potential: &'a mut dyn Potential,
    tuning: &'a Tuning,
    gradient: &'a mut [f64],
    kick: f64,
    drift: f64,
    start_log_density: f64,
    candidate: Change,
    pub(super) log: Log,
}

impl<'a> Flow<'a> {
    /// Puts `phase` at the chain's state and draws its momentum. No trajectory enters a point whose
    /// density is zero or whose gradient is not finite, so none may leave one: that gives `None`.
    pub(super) fn start(
        potential: &'a mut dyn Potential,
        tuning: &'a Tuning,
        phase: &mut Phase,
        gradient: &'a mut [f64],
        rng: &mut Stream,
    ) -> Option<Self> {
        let dim = phase.dim();
        let start_log_density = potential.current(&mut gradient[..dim]);
        if !(all_finite(gradient) && start_log_density.is_finite()) {
            return None;
        }
        phase.position.copy_from_slice(potential.position());
        rng.fill_normal(&mut phase.momentum[..dim]);
        dispatch!(simd::level(), simd => tuning.metric.whiten(simd, gradient, &mut phase.force));
        let shrinkage = tuning.squared_shrinkage().sqrt();
        Some(Self {
            potential,
            tuning,
            gradient,
            kick: 0.5 * tuning.step_size / shrinkage,
            drift: tuning.step_size * shrinkage,
            start_log_density,
            candidate: Change::default(),
            log: Log {
                start_energy: 0.5 * squared_norm(&phase.momentum) - start_log_density,
                ..Log::default()
            },
        })
    }

    pub(super) fn step_size(&self) -> f64 {
        self.tuning.step_size
    }

    /// Moves `phase` one step in `direction`, which is 1 or -1. A divergence gives `None`.
    pub(super) fn step(&mut self, phase: &mut Phase, direction: f64) -> Result<Option<Change>> {
        let (level, metric, dim) = (simd::level(), &self.tuning.metric, phase.dim());
        let (kick, drift) = (direction * self.kick, direction * self.drift);
        let Phase {
            position,
            momentum,
            force,
        } = phase;
        dispatch!(level, simd => {
            add_scaled(simd, momentum, kick, force);
            metric.drift(simd, position, drift, momentum, force);
        });
        self.log.gradients += 1;
        let log_density = self
            .potential
            .evaluate(position, &mut self.gradient[..dim])?;
        let kinetic = dispatch!(level, simd => {
            metric.whiten(simd, self.gradient, force);
            0.5 * add_scaled(simd, momentum, kick, force)
        });
        let energy = kinetic - log_density - self.log.start_energy;
        if energy > MAX_ENERGY_ERROR || energy.is_nan() {
            self.log.divergent = true;
            return Ok(None);
        }
        let weight = (-energy).exp();
        self.log.acceptance_sum += weight.min(1.0);
        Ok(Some(Change {
            energy,
            weight,
            potential: self.start_log_density - log_density,
        }))
    }

    /// Makes the point that [`step`](Self::step) has just reached the candidate.
    pub(super) fn nominate(&mut self, phase: &Phase, change: Change) {
        self.potential.nominate(&phase.position);
        self.candidate = change;
    }

    /// Moves the chain to the candidate, which must be new.
    pub(super) fn elect(&mut self) {
        self.potential.elect();
        self.log.chosen = Some(self.candidate);
    }
}

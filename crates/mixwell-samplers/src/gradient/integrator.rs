//! The leapfrog scheme, and one trajectory's account of its energy.

use fearless_simd::{f64x8, prelude::*};
use mixwell_core::simd::{self, Aligned, dispatch};
use mixwell_core::{Result, Stream};
use serde::{Deserialize, Serialize};

use super::potential::Potential;
use super::vector::{LANES, lanes, lanes_mut, load, zeros};
use super::{Metric, Tuning};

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

    #[inline(always)]
    pub(super) fn copy_from(&mut self, source: &Self) {
        self.position.copy_from_slice(&source.position);
        self.momentum.copy_from_slice(&source.momentum);
        self.force.copy_from_slice(&source.force);
    }

    /// The part of a step before its gradient: a kick and a drift.
    #[inline(always)]
    fn begin<S: Simd>(&mut self, simd: S, metric: &Metric, kick: f64, drift: f64) {
        for (p, force) in lanes_mut(&mut self.momentum)
            .iter_mut()
            .zip(lanes(&self.force))
        {
            (load(simd, p) + load(simd, force) * kick).store_array(p);
        }
        let (whole, rest) = self.position.as_chunks_mut::<LANES>();
        let blocks = whole.len();
        for (block, x) in whole.iter_mut().enumerate() {
            (load(simd, x) + metric.velocity(simd, &self.momentum, block) * drift).store_array(x);
        }
        if !rest.is_empty() {
            let shift = (metric.velocity(simd, &self.momentum, blocks) * drift).to_array();
            rest.iter_mut()
                .zip(shift)
                .for_each(|(x, shift)| *x += shift);
        }
    }

    /// The rest of a step: a kick by `gradient`, which is then zeroed for the target to add the next
    /// one to. It gives the kinetic energy.
    #[inline(always)]
    fn finish<S: Simd>(
        &mut self,
        simd: S,
        metric: &Metric,
        kick: f64,
        gradient: &mut [f64],
    ) -> f64 {
        let mut squares = f64x8::splat(simd, 0.0);
        let blocks = lanes_mut(&mut self.momentum)
            .iter_mut()
            .zip(lanes_mut(&mut self.force));
        for (block, (p, force)) in blocks.enumerate() {
            let push = metric.force(simd, gradient, block);
            let momentum = load(simd, p) + push * kick;
            push.store_array(force);
            momentum.store_array(p);
            squares += momentum * momentum;
            lanes_mut(gradient)[block] = [0.0; LANES];
        }
        0.5 * squares.reduce_sum()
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
        gradient.fill(0.0);
        let start_log_density = potential.current(&mut gradient[..dim]);
        phase.position.copy_from_slice(potential.position());
        rng.fill_normal(&mut phase.momentum[..dim]);
        // A kick of zero finds the force, and makes the energy NaN if that is not finite.
        let kinetic =
            dispatch!(simd::level(), simd => phase.finish(simd, &tuning.metric, 0.0, gradient));
        let start_energy = kinetic - start_log_density;
        let shrinkage = tuning.squared_shrinkage().sqrt();
        start_energy.is_finite().then(|| Self {
            potential,
            tuning,
            gradient,
            kick: 0.5 * tuning.step_size / shrinkage,
            drift: tuning.step_size * shrinkage,
            start_log_density,
            candidate: Change::default(),
            log: Log {
                start_energy,
                ..Log::default()
            },
        })
    }

    pub(super) fn step_size(&self) -> f64 {
        self.tuning.step_size
    }

    /// Moves `phase` one step in `direction`, which is 1 or -1. A divergence gives `None`.
    #[inline(always)]
    pub(super) fn step<S: Simd>(
        &mut self,
        simd: S,
        phase: &mut Phase,
        direction: f64,
    ) -> Result<Option<Change>> {
        let (metric, kick) = (&self.tuning.metric, direction * self.kick);
        phase.begin(simd, metric, kick, direction * self.drift);
        self.log.gradients += 1;
        let gradient = &mut self.gradient[..phase.dim()];
        let log_density = self.potential.evaluate(&phase.position, gradient)?;
        let kinetic = phase.finish(simd, metric, kick, self.gradient);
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

    /// Moves `phase` forwards by `steps`, at least one. A divergence gives `None`.
    pub(super) fn advance(&mut self, phase: &mut Phase, steps: u32) -> Result<Option<Change>> {
        dispatch!(simd::level(), simd => {
            let mut left = steps;
            loop {
                let change = self.step(simd, phase, 1.0)?;
                left -= 1;
                if left == 0 || change.is_none() {
                    break Ok(change);
                }
            }
        })
    }

    /// Makes the point that [`step`](Self::step) has just reached the candidate.
    #[inline]
    pub(super) fn nominate(&mut self, phase: &Phase, change: Change) {
        self.potential.nominate(&phase.position);
        self.candidate = change;
    }

    /// Moves the chain to the candidate, which must be new.
    #[inline]
    pub(super) fn elect(&mut self) {
        self.potential.elect();
        self.log.chosen = Some(self.candidate);
    }
}

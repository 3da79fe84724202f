//! The kernel that MALA, HMC and NUTS share.

use mixwell_core::simd::Aligned;
use mixwell_core::{Error, Gradient, Kernel, Result, State, Stream, Streams, Warmup};
use serde::{Deserialize, Serialize};

use super::integrator::{Flow, Log, Phase};
use super::potential::{AnySlots, Potential};
use super::trajectory::{DEPTH_CEILING, Length, Scratch, Trajectory};
use super::vector::zeros;
use super::warmup::{Adaptation, Goals, Learning, start};
use super::{HamiltonianInfo, Integrator, Metric};

/// A kernel that draws a momentum and follows Hamiltonian dynamics by the trajectory rule `T`. Use
/// it as [`Nuts`](super::Nuts), [`Hmc`](super::Hmc) or [`Mala`](super::Mala).
///
/// It runs on any [`Gradient`] target over `Vec<f64>`. Along a trajectory, a log density or gradient
/// that is NaN or infinite is a counted divergence; an error that the target returns ends the run.
///
/// Settings are checked at the first step. That step also allocates the working memory, which
/// `clone` leaves behind and `clone_from` keeps; no later [`step`](Kernel::step) allocates.
#[derive(Debug, Serialize, Deserialize)]
pub struct Hamiltonian<T> {
    pub(super) trajectory: T,
    goals: Goals,
    tuning: Tuning,
    adaptation: Adaptation,
    #[serde(skip)]
    slots: Scratch<AnySlots>,
    #[serde(skip)]
    buffers: Scratch<Option<Buffers>>,
}

/// What warm-up learns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tuning {
    /// The integrator's step, in the metric's coordinates.
    pub step_size: f64,
    /// The curvature that [`Integrator::Fitted`] corrects for, in the same coordinates.
    pub curvature: f64,
    /// The metric.
    pub metric: Metric,
}

impl Tuning {
    /// The square of the integrator's `r`.
    pub(super) fn squared_shrinkage(&self) -> f64 {
        1.0 - 0.25 * self.curvature * self.step_size * self.step_size
    }
}

struct Buffers {
    phase: Phase,
    gradient: Aligned<f64>,
}

impl Scratch<Option<Buffers>> {
    fn sized(&mut self, dim: usize) -> &mut Buffers {
        self.0.take_if(|buffers| buffers.phase.dim() != dim);
        self.0.get_or_insert_with(|| Buffers {
            phase: Phase::new(dim),
            gradient: zeros(dim),
        })
    }
}

impl<T: Trajectory + Default> Default for Hamiltonian<T> {
    fn default() -> Self {
        Self {
            trajectory: T::default(),
            goals: Goals {
                acceptance: T::ACCEPTANCE,
                max_stride: T::MAX_STRIDE,
                integrator: Integrator::default(),
                learning: Learning::Automatic,
                search_step_size: true,
            },
            tuning: Tuning {
                step_size: 0.25,
                curvature: 0.0,
                metric: Metric::unit(),
            },
            adaptation: Adaptation::default(),
            slots: Scratch::default(),
            buffers: Scratch::default(),
        }
    }
}

// Written out because the derived `clone_from` allocates.
impl<T: Clone> Clone for Hamiltonian<T> {
    fn clone(&self) -> Self {
        Self {
            trajectory: self.trajectory.clone(),
            goals: self.goals,
            tuning: self.tuning.clone(),
            adaptation: self.adaptation.clone(),
            slots: Scratch::default(),
            buffers: Scratch::default(),
        }
    }

    fn clone_from(&mut self, source: &Self) {
        self.trajectory.clone_from(&source.trajectory);
        self.goals = source.goals;
        self.tuning.step_size = source.tuning.step_size;
        self.tuning.curvature = source.tuning.curvature;
        self.tuning.metric.clone_from(&source.tuning.metric);
        self.adaptation.clone_from(&source.adaptation);
    }
}

impl<T> Hamiltonian<T> {
    /// The mean acceptance probability that warm-up aims at, between 0 and 1. The default is 0.85 for
    /// NUTS, 0.8 for HMC and 0.574 for MALA. A higher one gives shorter steps and fewer divergences.
    pub fn target_acceptance(mut self, probability: f64) -> Self {
        self.goals.acceptance = probability;
        self
    }

    /// The step size from which warm-up starts, and which is used as it is without one.
    pub fn step_size(mut self, step_size: f64) -> Self {
        (self.tuning.step_size, self.tuning.curvature) = (step_size, 0.0);
        self.goals.search_step_size = false;
        self
    }

    /// Learns scales alone. By default, warm-up also learns correlations if there are at most 64
    /// dimensions and it finds that they matter.
    pub fn diagonal_metric(mut self) -> Self {
        self.goals.learning = Learning::Diagonal;
        self
    }

    /// Learns correlations as well as scales, in at most 2,000 dimensions. A gradient then costs
    /// `O(d^2)` more, and warm-up `O(d^3)`.
    pub fn dense_metric(mut self) -> Self {
        self.goals.learning = Learning::Dense;
        self
    }

    /// Uses this metric, and learns none.
    pub fn fixed_metric(mut self, metric: Metric) -> Self {
        (self.tuning.metric, self.goals.learning) = (metric, Learning::Nothing);
        self
    }

    /// The integrator.
    pub fn integrator(mut self, integrator: Integrator) -> Self {
        (self.goals.integrator, self.tuning.curvature) = (integrator, 0.0);
        self
    }

    /// The tuning reached so far.
    pub fn tuning(&self) -> &Tuning {
        &self.tuning
    }

    pub(super) fn map_trajectory<U>(self, convert: impl FnOnce(T) -> U) -> Hamiltonian<U> {
        Hamiltonian {
            trajectory: convert(self.trajectory),
            goals: self.goals,
            tuning: self.tuning,
            adaptation: self.adaptation,
            slots: self.slots,
            buffers: self.buffers,
        }
    }
}

/// A kernel without its [`AnySlots`], which are lent to the [`Potential`].
struct Parts<'a, T> {
    trajectory: &'a mut T,
    goals: &'a Goals,
    tuning: &'a mut Tuning,
    adaptation: &'a mut Adaptation,
    buffers: &'a mut Buffers,
}

impl<T: Trajectory> Hamiltonian<T> {
    fn split(&mut self, dim: usize) -> Result<(Parts<'_, T>, &mut AnySlots)> {
        if dim == 0 {
            return Err(Error::invalid("point", "it has no coordinates"));
        }
        let step_size = self.tuning.step_size;
        if !(step_size > 0.0 && self.tuning.squared_shrinkage() > 0.0) {
            let problem = format!("{step_size} is not positive and finite");
            return Err(Error::invalid("step size", problem));
        }
        self.trajectory.check()?;
        self.goals.check(dim)?;
        self.tuning.metric.check(dim)?;
        let parts = Parts {
            trajectory: &mut self.trajectory,
            goals: &self.goals,
            tuning: &mut self.tuning,
            adaptation: &mut self.adaptation,
            buffers: self.buffers.sized(dim),
        };
        Ok((parts, &mut self.slots.0))
    }
}

impl<T: Trajectory> Parts<'_, T> {
    /// One transition, or `None` from a state that no trajectory can leave.
    fn transition(
        &mut self,
        potential: &mut dyn Potential,
        depth_limit: u32,
        rng: &mut Stream,
    ) -> Result<Option<(Log, Length)>> {
        let Buffers { phase, gradient } = self.buffers;
        let Some(mut flow) = Flow::start(potential, self.tuning, phase, gradient, rng) else {
            return Ok(None);
        };
        let length = self.trajectory.follow(&mut flow, phase, depth_limit, rng)?;
        Ok(Some((flow.log, length)))
    }

    fn tune(
        &mut self,
        potential: &mut dyn Potential,
        rng: &mut Stream,
        warmup: Warmup,
    ) -> Result<HamiltonianInfo> {
        if self.adaptation.is_fresh() {
            let Buffers { phase, gradient } = self.buffers;
            start::find_finite_gradient(potential, &mut gradient[..phase.dim()], rng)?;
            start::first_guess(self.goals, self.tuning, potential, phase, gradient, rng)?;
        }
        let outcome = self.transition(potential, self.adaptation.depth_limit(), rng)?;
        let info = HamiltonianInfo::new(outcome, self.tuning.step_size);
        if let Some((log, _)) = outcome {
            let gradient = &mut self.buffers.gradient[..potential.position().len()];
            gradient.fill(0.0);
            potential.current(gradient);
            let draw = [potential.position(), gradient];
            self.adaptation
                .learn(self.goals, self.tuning, &log, draw, warmup);
        }
        Ok(info)
    }
}

impl<M, T> Kernel<M> for Hamiltonian<T>
where
    M: Gradient<Point = Vec<f64>, Cache: Send + Sync + 'static>,
    T: Trajectory,
{
    type Info = HamiltonianInfo;

    fn step(
        &mut self,
        target: &M,
        state: &mut State<Vec<f64>, M::Cache>,
        rng: &mut Streams,
    ) -> Result<HamiltonianInfo> {
        let (mut parts, slots) = self.split(state.point.len())?;
        let outcome = parts.transition(&mut slots.bind(target, state), DEPTH_CEILING, rng)?;
        Ok(HamiltonianInfo::new(outcome, parts.tuning.step_size))
    }

    fn tune(
        &mut self,
        target: &M,
        state: &mut State<Vec<f64>, M::Cache>,
        rng: &mut Streams,
        warmup: Warmup,
    ) -> Result<HamiltonianInfo> {
        let (mut parts, slots) = self.split(state.point.len())?;
        parts.tune(&mut slots.bind(target, state), rng, warmup)
    }
}

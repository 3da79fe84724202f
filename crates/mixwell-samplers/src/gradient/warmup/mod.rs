//! Warm-up: when the step size, the integrator's curvature and the metric are learnt.
//!
//! The first two follow every step. The metric is refitted at the ends of windows that grow
//! geometrically, and the last steps settle the step size on the final metric. What was learnt
//! before counts as prior evidence, so a short warm-up refines the tuning and a long one replaces it.

mod curvature;
mod fit;
mod moments;
mod shape;
pub(super) mod start;
mod step_size;

use mixwell_core::{Error, Result, Warmup};
use serde::{Deserialize, Serialize};

use self::curvature::Curvature;
use self::moments::Moments;
pub(super) use self::shape::Learning;
use self::step_size::StepSize;
use super::integrator::Log;
use super::trajectory::DEPTH_CEILING;
use super::{Integrator, Tuning};

const MAX_DENSE_DIM: usize = 2000;
/// The most draws that the previous metric is worth when it is refitted.
const MAX_PRIOR_DRAWS: f64 = 8.0;

/// The settings of warm-up.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Goals {
    pub(super) acceptance: f64,
    pub(super) max_stride: f64,
    pub(super) integrator: Integrator,
    pub(super) learning: Learning,
    pub(super) search_step_size: bool,
}

impl Goals {
    #[inline]
    pub(super) fn check(&self, dim: usize) -> Result<()> {
        if !(self.acceptance > 0.0 && self.acceptance < 1.0) {
            let problem = format!("{} is not between 0 and 1", self.acceptance);
            return Err(Error::invalid("target acceptance", problem));
        }
        if self.learning == Learning::Dense && dim > MAX_DENSE_DIM {
            let problem =
                format!("a dense one takes at most {MAX_DENSE_DIM} dimensions, not {dim}");
            return Err(Error::invalid("metric", problem));
        }
        Ok(())
    }
}

/// The evidence gathered by every warm-up so far.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Adaptation {
    steps: u64,
    /// How many draws the metric has been fitted to.
    draws_used: u64,
    step_size: StepSize,
    curvature: Curvature,
    window: Moments,
    suspects_correlations: bool,
}

impl Adaptation {
    pub(super) fn is_fresh(&self) -> bool {
        self.steps == 0
    }

    /// Keeps the first trajectories short: gradients reveal the scales without long journeys.
    pub(super) fn depth_limit(&self) -> u32 {
        (3 + self.steps / 4).min(DEPTH_CEILING.into()) as u32
    }

    /// Learns from a transition that ended at `[position, gradient]`.
    pub(super) fn learn(
        &mut self,
        goals: &Goals,
        tuning: &mut Tuning,
        log: &Log,
        draw: [&[f64]; 2],
        warmup: Warmup,
    ) {
        self.steps += 1;
        if warmup.step == 0 {
            self.step_size.restart();
        }
        if let Some(change) = log.chosen {
            self.curvature.observe(change, tuning, draw[0].len());
        }
        tuning.step_size *= self
            .step_size
            .factor(log.mean_acceptance(), goals.acceptance);

        let (done, last_window_end) = (warmup.step + 1, last_window_end(warmup.steps));
        if done <= last_window_end {
            if goals.learning != Learning::Nothing {
                let dense = goals.learning == Learning::Dense || tuning.metric.is_dense();
                self.window.add(draw, dense || self.suspects_correlations);
            }
            if ends_window(done, last_window_end) {
                self.close_window(goals.learning, tuning);
            }
        } else {
            let mean = self.step_size.average_with(tuning.step_size);
            if warmup.is_last() {
                tuning.step_size = mean;
            }
        }

        // A learnt metric leaves some direction at least as wide as 1, so a greater curvature belongs
        // to other directions, and must yield to the step size.
        let curvature = match goals.integrator {
            Integrator::Fitted => self.curvature.estimate(),
            Integrator::Leapfrog => 0.0,
        };
        let longest = goals.max_stride / curvature.min(1.0).sqrt();
        tuning.step_size = self.step_size.limit(tuning.step_size, longest);
        tuning.curvature = curvature.min((goals.max_stride / tuning.step_size).powi(2));
    }

    fn close_window(&mut self, learning: Learning, tuning: &mut Tuning) {
        let prior_draws = (self.draws_used as f64 / 8.0).min(MAX_PRIOR_DRAWS);
        let draws = self.window.count();
        if draws == 0 {
            return self.curvature.fade(1.0);
        }
        // A window that is too short is carried over, into the next warm-up if need be.
        if (draws as f64) < prior_draws.max(3.0) {
            return;
        }
        let window = std::mem::take(&mut self.window);
        self.suspects_correlations = learning.suspects_correlations(&window);
        let dense = learning.fits_dense(&window, tuning.metric.is_dense());
        if let Some(fit) = fit::refit(&tuning.metric, &window, prior_draws, dense) {
            self.draws_used += draws;
            tuning.metric = fit.metric;
            tuning.step_size /= fit.stiffening.sqrt();
            self.curvature.fade(fit.stiffening);
            self.step_size.loosen();
        }
    }
}

/// How many of `steps` inform the metric. The rest are for the step size alone.
fn last_window_end(steps: u64) -> u64 {
    steps - (steps / 8).max((steps / 3).min(10))
}

/// Each window ends three fifths of the way to the end of the next.
fn ends_window(done: u64, last_window_end: u64) -> bool {
    std::iter::successors(Some(last_window_end), |end| {
        Some(end - (2 * end).div_ceil(5))
    })
    .find(|&end| end <= done)
        == Some(done)
}

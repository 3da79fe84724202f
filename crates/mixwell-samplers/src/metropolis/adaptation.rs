//! How a random walk learns its step.
//!
//! The scale is tuned throughout. The covariance is learnt in short windows over the first third of
//! warm-up, so that a badly scaled direction grows geometrically, and then from one long window. The
//! last tenth tunes the scale alone.

use mixwell_core::Cholesky;
use serde::{Deserialize, Serialize};

use super::Feedback;
use super::random_walk::{Adapt, Step};

/// The best step for a normal target is this over the root of the dimension, in standard deviations.
const BEST_STEP: f64 = 2.38;
const MAX_DENSE_DIMENSION: usize = 100;
/// The effective draws in a short window, at which a variance grows fastest per step.
const SHORT_WINDOW: f64 = 15.0;
/// How many effective draws the current step is worth as evidence on a variance.
const VARIANCE_PRIOR: f64 = 5.0;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Adaptation {
    scale: ScaleTuner,
    window: Window,
}

impl Adaptation {
    pub(super) fn update(&mut self, step: &mut Step, adapt: Adapt, x: &[f64], feedback: Feedback) {
        if adapt == Adapt::Nothing || x.is_empty() {
            return;
        }
        let warmup = feedback.warmup;
        let [settled, midway, frozen, averaged] =
            [0.35, 0.55, 0.9, 0.93].map(|share| (share * warmup.steps as f64) as u64);
        let dense = adapt == Adapt::Dense || adapt == Adapt::Auto && x.len() <= MAX_DENSE_DIMENSION;
        if warmup.step == 0 {
            self.scale.restart();
        }
        // The goal is set on Metropolis's probability whatever the rule, since the best scale hardly
        // depends on the rule and another rule might never reach it.
        let goal = 0.234 + 0.206 / x.len() as f64;
        let error = feedback.log_ratio.min(0.0).exp() - goal;
        step.scale = self.scale.update(step.scale, error);
        if warmup.step >= averaged {
            step.scale = self.scale.settle(step.scale, warmup.is_last());
        }
        if adapt == Adapt::Scale || warmup.step >= frozen {
            return;
        }

        if warmup.step == 0 || warmup.step == settled || self.window.mean.len() != x.len() {
            self.window.clear(x.len(), dense);
        }
        self.window.add(x, feedback.accepted);
        let short_ends = warmup.step < settled && self.window.effective_draws() >= SHORT_WINDOW;
        if short_ends || warmup.step + 1 == midway || warmup.step + 1 == frozen {
            if let Some(factor) = self.window.blend(step) {
                step.scale = BEST_STEP / (x.len() as f64).sqrt();
                step.factor = Some(factor);
                self.scale.restart();
            }
            if short_ends {
                self.window.clear(x.len(), dense);
            }
        }
    }
}

/// Stochastic approximation on the log of the scale. The gain falls only when the error changes
/// sign (Kesten 1958), so a guess that is wrong by many orders of magnitude is soon put right.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct ScaleTuner {
    sign_changes: u32,
    was_too_small: bool,
    log_sum: f64,
    summed: u64,
}

impl ScaleTuner {
    fn restart(&mut self) {
        self.sign_changes = self.sign_changes.min(10);
        (self.log_sum, self.summed) = (0.0, 0);
    }

    fn update(&mut self, scale: f64, error: f64) -> f64 {
        let changed = std::mem::replace(&mut self.was_too_small, error > 0.0) != (error > 0.0);
        self.sign_changes = self.sign_changes.saturating_add(changed.into());
        let gain = (1.0 + f64::from(self.sign_changes)).powf(-0.6);
        (scale * (gain * error).exp()).clamp(1e-150, 1e150)
    }

    /// Gives back `scale`, or on the last step the geometric mean of those seen.
    fn settle(&mut self, scale: f64, is_last: bool) -> f64 {
        self.log_sum += scale.ln();
        self.summed += 1;
        match is_last {
            true => (self.log_sum / self.summed as f64).exp(),
            false => scale,
        }
    }
}

/// The mean and scatter of a stretch of the chain, by Welford's recurrence.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Window {
    steps: usize,
    moves: u64,
    count: f64,
    mean: Vec<f64>,
    squares: Vec<f64>,
    /// The products below the diagonal, row by row; none unless correlations are learnt.
    products: Vec<f64>,
    offset: Vec<f64>,
}

impl Window {
    fn clear(&mut self, dimension: usize, dense: bool) {
        let pairs = if dense {
            dimension * (dimension - 1) / 2
        } else {
            0
        };
        (self.steps, self.moves, self.count) = (0, 0, 0.0);
        for (values, len) in [
            (&mut self.mean, dimension),
            (&mut self.squares, dimension),
            (&mut self.offset, dimension),
            (&mut self.products, pairs),
        ] {
            values.clear();
            values.resize(len, 0.0);
        }
    }

    fn add(&mut self, x: &[f64], moved: bool) {
        self.steps += 1;
        self.moves += u64::from(moved);
        // A random walk forgets in about three steps per dimension, so closer points add nothing.
        if !self.steps.is_multiple_of(x.len().div_ceil(4)) {
            return;
        }
        self.count += 1.0;
        let weight = 1.0 - self.count.recip();
        for (i, x) in x.iter().enumerate() {
            self.offset[i] = x - self.mean[i];
            self.mean[i] += self.offset[i] / self.count;
            self.squares[i] += weight * self.offset[i] * self.offset[i];
        }
        let rows = if self.products.is_empty() { 0 } else { x.len() };
        for i in 1..rows {
            let row = &mut self.products[i * (i - 1) / 2..][..i];
            let scale = weight * self.offset[i];
            row.iter_mut()
                .zip(&self.offset)
                .for_each(|(sum, offset)| *sum += scale * offset);
        }
    }

    /// What the window is worth for a second moment, if the steps were of the best size.
    fn effective_draws(&self) -> f64 {
        let per_move = 0.5 * BEST_STEP * BEST_STEP / self.mean.len() as f64;
        self.moves as f64 * per_move.min(0.5)
    }

    /// The factor of the window's covariance, shrunk towards the one that `step` is best for.
    ///
    /// Correlations are shrunk harder than variances, because their noise adds up over dimensions.
    fn blend(&self, step: &Step) -> Option<Cholesky> {
        let (dimension, draws) = (self.mean.len(), self.effective_draws());
        if draws < 2.0 || self.count < 2.0 {
            return None;
        }
        let entry = |i: usize, j: usize, prior: f64| {
            let scatter = match (i.max(j), i.min(j)) {
                (i, j) if i == j => self.squares[i],
                (i, j) => self.products[i * (i - 1) / 2 + j],
            };
            let implied = step.covariance(i, j) * dimension as f64 / (BEST_STEP * BEST_STEP);
            (draws * scatter / self.count + prior * implied) / (draws + prior)
        };
        let std_devs = (0..dimension).map(|i| entry(i, i, VARIANCE_PRIOR).sqrt());
        if self.products.is_empty() {
            return Cholesky::from_std_devs(std_devs.collect()).ok();
        }
        let prior = 2.0 * dimension as f64;
        let rescale = std_devs
            .enumerate()
            .map(|(i, sd)| sd / entry(i, i, prior).sqrt());
        let rescale: Vec<f64> = rescale.collect();
        let pairs = (0..dimension).flat_map(|i| (0..dimension).map(move |j| (i, j)));
        let covariance = pairs.map(|(i, j)| rescale[i] * rescale[j] * entry(i, j, prior));
        Cholesky::new(&covariance.collect::<Vec<_>>(), dimension).ok()
    }
}

//! Step-size adaptation by stochastic approximation.

use serde::{Deserialize, Serialize};

/// Bounds that keep the step's square finite and positive on targets that have no scale.
const RANGE: [f64; 2] = [1e-100, 1e100];

/// Moves `log h` by `gain (acceptance - target)` (Robbins and Monro 1951).
///
/// The gain falls only when that difference changes sign (Kesten 1958), so the step size crosses
/// orders of magnitude in a few steps and then holds still. Dual averaging begins each warm-up by
/// overshooting, which the short ones between temperatures cannot afford.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct StepSize {
    reversals: f64,
    growing: bool,
    log_sum: f64,
    averaged: f64,
}

impl StepSize {
    /// Prepares for a new warm-up, whose target may have changed.
    pub(super) fn restart(&mut self) {
        (self.reversals, self.log_sum, self.averaged) = (self.reversals.min(20.0), 0.0, 0.0);
    }

    /// Raises the gain after a change of metric.
    pub(super) fn loosen(&mut self) {
        self.reversals *= 0.6;
    }

    /// What to multiply the step size by.
    pub(super) fn factor(&mut self, acceptance: f64, target: f64) -> f64 {
        // The nearer the target is to 1, the less acceptance responds to the step size.
        let surplus = (acceptance - target) / (1.0 - target).sqrt();
        self.reversals += f64::from(self.growing != (surplus > 0.0));
        self.growing = surplus > 0.0;
        let gain = 0.9 * (1.0 + 0.5 * self.reversals).powf(-0.75);
        (gain * surplus).max(-2.0).exp()
    }

    /// `step_size`, held to `longest`. Meeting the limit counts as a reversal.
    pub(super) fn limit(&mut self, step_size: f64, longest: f64) -> f64 {
        self.reversals += f64::from(step_size > longest);
        step_size.clamp(RANGE[0], RANGE[1]).min(longest)
    }

    /// Adds `step_size` to this warm-up's geometric mean, and gives that mean.
    pub(super) fn average_with(&mut self, step_size: f64) -> f64 {
        self.log_sum += step_size.ln();
        self.averaged += 1.0;
        (self.log_sum / self.averaged).exp()
    }
}

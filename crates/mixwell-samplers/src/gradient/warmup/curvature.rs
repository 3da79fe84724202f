//! Fitting the integrator to the target.

use serde::{Deserialize, Serialize};

use crate::gradient::Tuning;
use crate::gradient::integrator::Change;

/// The least weight that the estimate has against a new move: about that of one move.
const PRIOR: f64 = 0.25;

/// The curvature `c` that minimises the squared energy error, by least squares.
///
/// On a normal target with precisions `c_i`, a move that changes the potential by `u = sum u_i` has
/// an energy error of exactly `h^2 sum (c_i - c) u_i / (4 r^2)`. Each move therefore shows
/// `sum c_i u_i`, and the slope of that against `u` is the best `c`, on other targets too.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Curvature {
    products: f64,
    squares: f64,
}

impl Default for Curvature {
    fn default() -> Self {
        Self {
            products: 0.0,
            squares: PRIOR,
        }
    }
}

impl Curvature {
    /// Takes a move that was made with `tuning`.
    pub(super) fn observe(&mut self, change: Change, tuning: &Tuning, dim: usize) {
        let (u, dim) = (change.potential, dim as f64);
        // At equilibrium `u` has a variance of at most `dim`. A chain that is still falling towards
        // the mode is better served by plain leapfrog, whose error then favours acceptance.
        if u < -(10.0 + 4.0 * dim.sqrt()) {
            *self = Self::default();
            return;
        }
        let unexplained =
            4.0 * tuning.squared_shrinkage() * change.energy / tuning.step_size.powi(2);
        let weight = u / (dim + u * u);
        let product = weight * (tuning.curvature * u + unexplained);
        if product.is_finite() {
            self.products += product;
            self.squares += weight * u;
        }
    }

    /// Discounts the evidence so far, after a change of metric has multiplied curvatures by `factor`.
    pub(super) fn fade(&mut self, factor: f64) {
        let estimate = factor * self.estimate();
        self.squares = (0.4 * self.squares).max(PRIOR);
        self.products = estimate * self.squares;
    }

    pub(super) fn estimate(&self) -> f64 {
        match self.products / self.squares {
            slope if slope > 0.0 => slope.min(1e200),
            _ => 0.0,
        }
    }
}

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
/// `y = sum c_i u_i`, and the slope of `y` against `u` is the best `c`, on other targets too.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Curvature {
    /// Weighted sums of `u u`, `u y` and `y y`.
    sums: [f64; 3],
}

impl Default for Curvature {
    fn default() -> Self {
        Self {
            sums: [PRIOR, 0.0, 0.0],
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
        let (y, weight) = (tuning.curvature * u + unexplained, (dim + u * u).recip());
        let [uu, uy, yy] = self.sums;
        self.set([
            uu + weight * u * u,
            uy + weight * u * y,
            yy + weight * y * y,
        ]);
    }

    /// Discounts the evidence so far, after a change of metric has multiplied curvatures by `factor`.
    pub(super) fn fade(&mut self, factor: f64) {
        let [uu, uy, yy] = self.sums;
        let kept = (PRIOR / uu).max(0.4);
        self.set([uu, uy * factor, yy * factor * factor].map(|sum| kept * sum));
    }

    fn set(&mut self, sums: [f64; 3]) {
        *self = match sums.iter().all(|sum| sum.is_finite()) {
            true => Self { sums },
            false => Self::default(),
        };
    }

    /// The slope, if it explains most of the error. If not, what is left has heavy tails, and longer
    /// steps would buy more divergences than distance.
    pub(super) fn estimate(&self) -> f64 {
        let [uu, uy, yy] = self.sums;
        let (slope, explained) = (uy / uu, (uy / uu) * (uy / yy));
        let trust = (explained - 0.6) / 0.2;
        match slope > 0.0 && trust > 0.0 {
            true => slope * trust.min(1.0),
            false => 0.0,
        }
    }
}

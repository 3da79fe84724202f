//! The map from free values onto each kind of constrained parameter.

use mixwell_core::logspace::{sigmoid, softplus};
use serde::{Deserialize, Serialize};

/// What is required of a run of consecutive parameters `x`, and how they come from free values `y`.
/// Each variant starts with the number of parameters.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Constraint {
    /// No constraint: `x = y`.
    Real(usize),
    /// `x = exp(y) > 0`.
    Positive(usize),
    /// Above a bound: `x = lower + exp(y)`.
    Above(usize, f64),
    /// Below a bound: `x = upper - exp(y)`.
    Below(usize, f64),
    /// Between two bounds: `x = lower + (upper - lower) sigmoid(y)`.
    Between(usize, f64, f64),
    /// Increasing: `x[0] = y[0]` and `x[k] = x[k - 1] + exp(y[k])`.
    Ordered(usize),
    /// Positive and increasing.
    PositiveOrdered(usize),
    /// Positive and summing to 1: `x = softmax(y, 0)`, from one free value fewer. The target is a
    /// density over all but the last parameter, as the Dirichlet's is.
    Simplex(usize),
}

use Constraint::{Above, Below, Between, Ordered, Positive, PositiveOrdered, Real, Simplex};

/// How far the sum of a point on a simplex may be from 1.
const SIMPLEX_TOLERANCE: f64 = 1e-9;

impl Constraint {
    pub(super) fn len(self) -> usize {
        match self {
            Real(n) | Positive(n) | Ordered(n) | PositiveOrdered(n) | Simplex(n) => n,
            Above(n, _) | Below(n, _) | Between(n, ..) => n,
        }
    }

    pub(super) fn free_len(self) -> usize {
        match self {
            Simplex(n) => n.saturating_sub(1),
            _ => self.len(),
        }
    }

    pub(super) fn is_satisfiable(self) -> bool {
        match self {
            Above(_, bound) | Below(_, bound) => bound.is_finite(),
            Between(_, lower, upper) => lower < upper && (upper - lower).is_finite(),
            Simplex(n) => n > 0,
            _ => true,
        }
    }

    /// Whether `x` is strictly inside. Rounding can put the image of a free value on the boundary.
    pub(super) fn holds(self, x: &[f64]) -> bool {
        let within = |lower: f64, upper: f64| x.iter().all(|&x| lower < x && x < upper);
        let increasing = || x.is_sorted_by(|a, b| a < b);
        match self {
            Real(_) => within(f64::NEG_INFINITY, f64::INFINITY),
            Positive(_) => within(0.0, f64::INFINITY),
            Above(_, lower) => within(lower, f64::INFINITY),
            Below(_, upper) => within(f64::NEG_INFINITY, upper),
            Between(_, lower, upper) => within(lower, upper),
            Ordered(n) => Real(n).holds(x) && increasing(),
            PositiveOrdered(n) => Positive(n).holds(x) && increasing(),
            Simplex(n) => {
                Positive(n).holds(x) && (x.iter().sum::<f64>() - 1.0).abs() <= SIMPLEX_TOLERANCE
            }
        }
    }

    /// Writes the parameters that `y` stands for.
    pub(super) fn constrain(self, y: &[f64], x: &mut [f64]) {
        let mut each = |map: &dyn Fn(f64) -> f64| {
            x.iter_mut().zip(y).for_each(|(x, &y)| *x = map(y));
        };
        match self {
            Real(_) => x.copy_from_slice(y),
            Positive(_) => each(&f64::exp),
            Above(_, lower) => each(&|y| lower + y.exp()),
            Below(_, upper) => each(&|y| upper - y.exp()),
            // Measured from the nearer bound, where the doubles may be denser.
            Between(_, lower, upper) => each(&|y| match y > 0.0 {
                true => upper - (upper - lower) * sigmoid(-y),
                false => lower + (upper - lower) * sigmoid(y),
            }),
            Ordered(_) | PositiveOrdered(_) => {
                let mut sum = 0.0;
                for (k, (x, y)) in x.iter_mut().zip(y).enumerate() {
                    sum += if self.is_free_at(k) { *y } else { y.exp() };
                    *x = sum;
                }
            }
            Simplex(n) => {
                let largest = y.iter().copied().fold(0.0, f64::max);
                each(&|y| (y - largest).exp());
                x[n - 1] = (-largest).exp();
                let sum: f64 = x.iter().sum();
                x.iter_mut().for_each(|x| *x /= sum);
            }
        }
    }

    /// Writes the free values of parameters that [hold](Self::holds).
    pub(super) fn unconstrain(self, x: &[f64], y: &mut [f64]) {
        for (k, y) in y.iter_mut().enumerate() {
            *y = match self {
                _ if self.is_free_at(k) => x[k],
                Above(_, lower) => (x[k] - lower).ln(),
                Below(_, upper) => (upper - x[k]).ln(),
                Between(_, lower, upper) => (x[k] - lower).ln() - (upper - x[k]).ln(),
                Ordered(_) | PositiveOrdered(_) if k > 0 => (x[k] - x[k - 1]).ln(),
                Simplex(n) => x[k].ln() - x[n - 1].ln(),
                _ => x[k].ln(),
            };
        }
    }

    /// Whether parameter `k` is its own free value.
    fn is_free_at(self, k: usize) -> bool {
        matches!((self, k), (Real(_), _) | (Ordered(_), 0))
    }

    /// `ln |det dx/dy|`.
    pub(super) fn log_jacobian(self, y: &[f64], x: &[f64]) -> f64 {
        match self {
            Real(_) => 0.0,
            Positive(_) | Above(..) | Below(..) | PositiveOrdered(_) => y.iter().sum(),
            Ordered(_) => y.iter().skip(1).sum(),
            Between(n, lower, upper) => {
                let terms = y.iter().map(|&y| y - 2.0 * softplus(y));
                n as f64 * (upper - lower).ln() + terms.sum::<f64>()
            }
            Simplex(n) => y.iter().sum::<f64>() + n as f64 * x[n - 1].ln(),
        }
    }

    /// Adds `scale` times the gradient in `y` of `f(x) + ln |det dx/dy|`, given `f`'s in `x`.
    pub(super) fn add_gradient(self, x: &[f64], slopes: &[f64], scale: f64, out: &mut [f64]) {
        let mut each = |slope: &dyn Fn(f64, f64) -> f64| {
            for ((sum, &x), &g) in out.iter_mut().zip(x).zip(slopes) {
                *sum += scale * slope(x, g);
            }
        };
        match self {
            Real(_) => each(&|_, g| g),
            Positive(_) => each(&|x, g| g * x + 1.0),
            Above(_, bound) | Below(_, bound) => each(&|x, g| g * (x - bound) + 1.0),
            Between(_, lower, upper) => each(&|x, g| {
                let (below, above) = (x - lower, upper - x);
                (g * below * above + above - below) / (upper - lower)
            }),
            Ordered(n) | PositiveOrdered(n) => {
                let mut later = 0.0;
                for k in (0..n).rev() {
                    later += slopes[k];
                    let gap = if k == 0 { x[0] } else { x[k] - x[k - 1] };
                    out[k] += scale
                        * if self.is_free_at(k) {
                            later
                        } else {
                            later * gap + 1.0
                        };
                }
            }
            Simplex(n) => {
                let mean: f64 = x.iter().zip(slopes).map(|(x, g)| x * g).sum();
                each(&|x, g| x * (g - mean - n as f64) + 1.0);
            }
        }
    }
}

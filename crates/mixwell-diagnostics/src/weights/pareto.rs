//! The generalised Pareto fit to the largest weights.

use fearless_simd::{f64x8, prelude::*};
use mixwell_core::logspace::log_sum_exp;
use mixwell_core::simd::{self, dispatch};

use super::rounding_gap;
use crate::statistic::finite;
use crate::{Statistic, Undefined};

const MIN_TAIL: usize = 5;
/// The shape is pulled towards 0.5 as if by this many more weights.
const PRIOR_COUNT: f64 = 10.0;

/// The largest weights and the distribution fitted to them.
pub(super) struct Tail {
    /// Where the weights of the tail are, smallest first.
    indices: Vec<usize>,
    fit: Result<Pareto, Undefined>,
}

/// A generalised Pareto distribution, in units of the largest weight.
#[derive(Clone, Copy)]
struct Pareto {
    location: f64,
    scale: f64,
    shape: f64,
}

/// The length of the tail of `count` weights.
pub(super) fn length_for(count: usize, nonzero: usize) -> usize {
    let length = |n: usize| (n as f64 / 5.0).min(3.0 * (n as f64).sqrt()).ceil() as usize;
    // Zeros say nothing of a tail's shape, so where they would reach it they are not counted.
    length(if length(count) < nonzero {
        count
    } else {
        nonzero
    })
}

impl Tail {
    pub(super) fn of(log_weights: &[f64], largest: f64) -> Self {
        let nonzero = log_weights.iter().filter(|x| x.is_finite()).count();
        Self::among(log_weights, largest, length_for(log_weights.len(), nonzero))
    }

    /// The tail of the `length` largest weights. Unless all are zero, one more must be nonzero.
    pub(super) fn among(log_weights: &[f64], largest: f64, length: usize) -> Self {
        let nonzero = log_weights.iter().zip(0..).filter(|(x, _)| x.is_finite());
        let mut ranked: Vec<(f64, usize)> = nonzero.map(|(&x, index)| (x, index)).collect();
        if ranked.len() <= length {
            return Self {
                indices: Vec::new(),
                fit: Err(Undefined::TooFew),
            };
        }
        let order = |a: &(f64, usize), b: &(f64, usize)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
        let below = ranked.len() - length - 1;
        let (_, &mut (cutoff, _), tail) = ranked.select_nth_unstable_by(below, order);
        tail.sort_unstable_by(order);
        let (values, indices): (Vec<f64>, _) = tail.iter().copied().unzip();

        let tied = |low: f64, high: f64| high - low <= rounding_gap(high);
        let fit = if log_weights.iter().all(|&x| tied(x, largest)) {
            Err(Undefined::Constant)
        } else if length < MIN_TAIL {
            Err(Undefined::TooFew)
        } else if tied(values[0], largest) || tied(cutoff, first_quartile(&values)) {
            Err(Undefined::TiedTail)
        } else {
            let location = (cutoff - largest).exp();
            let excess = values.iter().map(|x| (x - largest).exp() - location);
            Pareto::fit(location, &excess.collect::<Vec<_>>())
        };
        Self { indices, fit }
    }

    pub(super) fn len(&self) -> usize {
        self.indices.len()
    }

    pub(super) fn shape(&self) -> Statistic {
        self.fit.map(|pareto| pareto.shape)
    }

    /// The index and new value, as a fraction of the largest, of each weight that smoothing changes.
    pub(super) fn smoothed(&self) -> impl Iterator<Item = (usize, f64)> {
        self.fit.iter().flat_map(|pareto| {
            self.indices.iter().enumerate().map(|(rank, &index)| {
                let probability = (rank as f64 + 0.5) / self.len() as f64;
                (index, pareto.quantile(probability).min(1.0))
            })
        })
    }
}

fn first_quartile(sorted: &[f64]) -> f64 {
    sorted[(sorted.len() + 2) / 4 - 1]
}

/// The sum of `ln(1 + factor * x)` over `values`, where every product is above -1.
fn sum_ln_1p(factor: f64, values: &[f64]) -> f64 {
    let (groups, rest) = values.as_chunks::<8>();
    let whole = dispatch!(simd::level(), simd => {
        let mut sums = f64x8::splat(simd, 0.0);
        for group in groups {
            let x = f64x8::load_array_ref(simd, group) * factor;
            let rounded = x + 1.0;
            // The second term restores what rounding took from a small `x`.
            sums += simd::ln(simd, rounded) + (x - (rounded - 1.0)) / rounded;
        }
        sums.reduce_sum()
    });
    whole + rest.iter().map(|x| (factor * x).ln_1p()).sum::<f64>()
}

impl Pareto {
    /// Averages `theta = -shape / scale` over a grid, by its profile likelihood. Zhang and Stephens
    /// (2009), *A new and efficient estimation method for the generalized Pareto distribution*.
    fn fit(location: f64, sorted_excess: &[f64]) -> Result<Self, Undefined> {
        let count = sorted_excess.len();
        let (n, points) = (count as f64, 30 + count.isqrt());
        let shape_at = |theta: f64| sum_ln_1p(-theta, sorted_excess) / n;
        let scale_at = |theta: f64, shape: f64| match theta {
            0.0 => sorted_excess.iter().sum::<f64>() / n,
            _ => -shape / theta,
        };
        let step = 1.0 / (3.0 * first_quartile(sorted_excess));
        let grid = (0..points).map(|j| {
            let spread = (points as f64 / (j as f64 + 0.5)).sqrt();
            1.0 / sorted_excess[count - 1] + (1.0 - spread) * step
        });
        let profile = grid.clone().map(|theta| {
            let shape = shape_at(theta);
            -n * (scale_at(theta, shape).ln() + shape + 1.0)
        });
        let profile: Vec<f64> = profile.collect();
        let total = log_sum_exp(&profile);
        let terms = grid.zip(profile).map(|(x, log)| x * (log - total).exp());
        let theta = finite(terms.sum())?;
        let shape = finite(shape_at(theta))?;
        Ok(Self {
            location,
            scale: scale_at(theta, shape),
            shape: (shape * n + 0.5 * PRIOR_COUNT) / (n + PRIOR_COUNT),
        })
    }

    fn quantile(&self, probability: f64) -> f64 {
        let exponential = -(-probability).ln_1p();
        let excess = match self.shape {
            0.0 => exponential,
            shape => (shape * exponential).exp_m1() / shape,
        };
        self.location + self.scale * excess
    }
}

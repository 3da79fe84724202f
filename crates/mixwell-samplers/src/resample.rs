//! Turning weighted draws into equally weighted ones.

use mixwell_core::simd;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, Stream};

/// A way to choose `n` ancestors so that draw `i` is chosen `n w[i] / sum w` times on average.
///
/// Each costs `O(n)`. Douc, Cappé and Moulines (2005), *Comparison of resampling schemes for
/// particle filtering*.
///
/// ```
/// use mixwell_samplers::{Resampling, Seed};
///
/// let (log_weights, mut ancestors) = ([0.0, f64::NEG_INFINITY, 3f64.ln()], [0; 4]);
/// Resampling::Systematic.resample(&log_weights, &mut Seed::from(1).stream(0), &mut ancestors)?;
/// assert_eq!(ancestors, [0, 2, 2, 2]);
/// # Ok::<(), mixwell_samplers::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Resampling {
    /// Independent draws, which add the most noise.
    Multinomial,
    /// One uniform, repeated at even spacing: each count is its mean rounded up or down.
    #[default]
    Systematic,
    /// An independent uniform in each of `n` equal strata.
    Stratified,
    /// The whole part of each mean count, and the rest by multinomial draws.
    Residual,
}

impl Resampling {
    /// Fills `ancestors` with indices into `log_weights`, in ascending order. The weights need not
    /// be normalised. One of `-inf` is never chosen; NaN, `+inf` and all `-inf` are errors.
    pub fn resample(
        self,
        log_weights: &[f64],
        rng: &mut Stream,
        ancestors: &mut [usize],
    ) -> Result<()> {
        let mut weights = relative_weights(log_weights)?;
        let count = ancestors.len() as f64;
        match self {
            Self::Multinomial => multinomial(&weights, rng, ancestors),
            Self::Systematic => {
                let offset = rng.uniform();
                invert(&weights, |k| (k as f64 + offset) / count, ancestors);
            }
            Self::Stratified => invert(&weights, |k| (k as f64 + rng.uniform()) / count, ancestors),
            Self::Residual => {
                let scale = count / weights.iter().sum::<f64>();
                let mut filled = 0;
                for (index, weight) in weights.iter_mut().enumerate() {
                    let mean = *weight * scale;
                    let end = ancestors.len().min(filled + mean as usize);
                    ancestors[filled..end].fill(index);
                    (filled, *weight) = (end, mean.fract());
                }
                multinomial(&weights, rng, &mut ancestors[filled..]);
                // A stable sort merges the two ascending runs in linear time.
                ancestors.sort();
            }
        }
        Ok(())
    }
}

/// The weights as fractions of the largest.
fn relative_weights(log_weights: &[f64]) -> Result<Vec<f64>> {
    let largest = log_weights.iter().copied().fold(-f64::INFINITY, f64::max);
    if !largest.is_finite() || log_weights.iter().any(|weight| weight.is_nan()) {
        let problem = "at least one must be finite, and none NaN or +inf";
        return Err(Error::invalid("log weights", problem));
    }
    let mut weights: Vec<f64> = log_weights.iter().map(|x| x - largest).collect();
    simd::exp_in_place(&mut weights);
    Ok(weights)
}

/// Sorted uniforms are the partial sums of `n + 1` exponentials, as fractions of their total.
fn multinomial(weights: &[f64], rng: &mut Stream, ancestors: &mut [usize]) {
    let mut gaps = vec![0.0; ancestors.len() + 1];
    rng.fill_exponential(&mut gaps);
    let (total, mut sum) = (gaps.iter().sum::<f64>(), 0.0);
    let level = |k: usize| {
        sum += gaps[k];
        sum / total
    };
    invert(weights, level, ancestors);
}

/// Passes ascending levels in `(0, 1]` through the inverse of the weights' distribution function.
fn invert(weights: &[f64], mut level: impl FnMut(usize) -> f64, ancestors: &mut [usize]) {
    let total: f64 = weights.iter().sum();
    let last = weights.iter().rposition(|&w| w > 0.0).unwrap_or(0);
    let (mut index, mut reached) = (0, weights[0]);
    for (k, ancestor) in ancestors.iter_mut().enumerate() {
        let level = level(k) * total;
        while reached <= level && index < last {
            index += 1;
            reached += weights[index];
        }
        *ancestor = index;
    }
}

//! Whether importance weights can be trusted, and the estimate of their mean.
//!
//! Every function takes the natural logarithms of independent, unnormalised weights. `-inf` is a
//! weight of zero, and counts as one of them. NaN, `+inf` and an empty slice are errors.

mod log_mean;
mod pareto;

use mixwell_core::logspace::log_sum_exp;
use mixwell_core::{Error, Estimate, Result, Verdict, simd};
use serde::{Deserialize, Serialize};

use crate::{Statistic, Undefined};
use pareto::Tail;

/// The effective sample size below which unequal weights are not trusted.
pub const MIN_ESS: f64 = 30.0;

/// Why an average over importance weights is in doubt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(tag = "reason", rename_all = "snake_case")]
#[non_exhaustive]
pub enum WeightReason {
    /// Nothing was drawn where the target has mass.
    #[error("every weight is zero: no draw fell where the target has mass")]
    AllZero,
    /// A handful of weights carry the average.
    #[error("the {count} weights are worth only {ess:.1} equal ones, and {MIN_ESS} are needed")]
    LowEss {
        /// The effective sample size.
        ess: f64,
        /// How many weights there are.
        count: usize,
    },
    /// The tail is so heavy that weights not yet seen may outweigh those that were.
    #[error("the weights are heavy-tailed: Pareto k is {pareto_k:.2}, above {limit:.2}")]
    HeavyTail {
        /// The shape of the tail.
        pareto_k: f64,
        /// The [largest that this many weights allow](pareto_k_limit).
        limit: f64,
    },
    /// A warning: the tail is within the limit, but the weights may have no variance.
    #[error("Pareto k is {pareto_k:.2}, above 0.5, so more draws will shrink the error slowly")]
    SlowConvergence {
        /// The shape of the tail.
        pareto_k: f64,
    },
    /// A warning: the verdict rests on the effective sample size alone.
    #[error("the tail of the weights was not checked: {cause}")]
    TailUnchecked {
        /// Why no tail could be fitted.
        cause: Undefined,
    },
}

/// All that [`summarize`] finds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WeightSummary {
    /// How many weights there are.
    pub count: usize,
    /// How many of them are zero.
    pub zeros: usize,
    /// The [`ess`] of the weights as given.
    pub ess_raw: f64,
    /// The [`ess`] after [smoothing](smooth).
    pub ess_smoothed: f64,
    /// The shape of the tail; see [`pareto_k`].
    pub pareto_k: Statistic,
    /// The [`log_mean`] of the weights as given, with the verdict on them.
    pub log_mean: Estimate<WeightReason>,
}

/// Pareto-smoothed weights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Smoothed {
    /// The log weights in their original order, normalised so that the weights sum to one.
    pub log_weights: Vec<f64>,
    /// The logarithm of their sum before they were normalised.
    pub log_sum: f64,
    /// The shape of the tail. Where it is undefined, the weights were only normalised.
    pub pareto_k: Statistic,
    /// How many of the largest weights count as the tail.
    pub tail_length: usize,
}

/// The largest log weight, once all are known to be usable.
fn largest(log_weights: &[f64]) -> Result<f64> {
    let invalid = |problem| Err(Error::invalid("log weights", problem));
    let unusable = |x: &f64| x.is_nan() || *x == f64::INFINITY;
    match log_weights.iter().position(unusable) {
        Some(index) => invalid(format!(
            "number {} is {}; a weight of zero is written -inf",
            index + 1,
            log_weights[index]
        )),
        None if log_weights.is_empty() => invalid("there are none".into()),
        None => Ok(log_weights.iter().copied().fold(-f64::INFINITY, f64::max)),
    }
}

/// The weights as fractions of the largest.
fn scaled(log_weights: &[f64], largest: f64) -> Vec<f64> {
    let mut weights: Vec<f64> = log_weights.iter().map(|x| x - largest).collect();
    simd::exp_in_place(&mut weights);
    weights
}

/// The gap below which two log weights near `log_weight` differ only by accumulated rounding.
fn rounding_gap(log_weight: f64) -> f64 {
    1e-11 + 64.0 * f64::EPSILON * log_weight.abs()
}

fn ess_of(weights: &[f64]) -> f64 {
    weights.iter().sum::<f64>().powi(2) / weights.iter().map(|w| w * w).sum::<f64>()
}

/// The effective sample size `(sum w)^2 / sum w^2` (Kong 1992), or zero if every weight is.
pub fn ess(log_weights: &[f64]) -> Result<f64> {
    Ok(match largest(log_weights)? {
        f64::NEG_INFINITY => 0.0,
        largest => ess_of(&scaled(log_weights, largest)),
    })
}

/// The shape `k` of a generalised Pareto distribution fitted to the largest
/// `min(n / 5, 3 sqrt(n))` weights. They have about `1 / k` finite moments. It costs `O(n)`.
///
/// Vehtari, Simpson, Gelman, Yao and Gabry (2024), *Pareto smoothed importance sampling*.
pub fn pareto_k(log_weights: &[f64]) -> Result<Statistic> {
    Ok(Tail::of(log_weights, largest(log_weights)?).shape())
}

/// The largest Pareto k at which an average over `count` weights can be trusted:
/// `min(1 - 1 / log10(count), 0.7)`.
pub fn pareto_k_limit(count: usize) -> f64 {
    (1.0 - 1.0 / (count as f64).log10()).clamp(0.0, 0.7)
}

/// Replaces the largest weights by quantiles of the distribution that [`pareto_k`] fits to them,
/// none above the largest weight given. It trades a little bias for much less variance.
///
/// Weights that are all zero cannot be normalised, and are an error.
pub fn smooth(log_weights: &[f64]) -> Result<Smoothed> {
    let largest = largest(log_weights)?;
    if largest == f64::NEG_INFINITY {
        return Err(Error::invalid("log weights", "every weight is zero"));
    }
    let tail = Tail::of(log_weights, largest);
    let mut smoothed: Vec<f64> = log_weights.iter().map(|x| x - largest).collect();
    for (index, weight) in tail.smoothed() {
        smoothed[index] = weight.ln();
    }
    let log_sum = log_sum_exp(&smoothed);
    smoothed.iter_mut().for_each(|x| *x -= log_sum);
    Ok(Smoothed {
        log_weights: smoothed,
        log_sum: log_sum + largest,
        pareto_k: tail.shape(),
        tail_length: tail.len(),
    })
}

/// The logarithm of the mean weight, which estimates a log ratio of normalising constants.
///
/// The standard error is the jackknife's. It agrees with `sd(w) / (mean(w) sqrt(n))` for healthy
/// weights; but that formula can never pass 1, while this grows with the lead of the largest log
/// weight. The interval is Student's, stretched on the side of the weights' skew by the ABC rule of
/// DiCiccio and Efron (1992), *More accurate confidence intervals in exponential families*.
///
/// The estimate is unreliable if [`ess`] is below [`MIN_ESS`] or [`pareto_k`] is above
/// [its limit](pareto_k_limit). Two or more weights that are all equal are reliable. It costs `O(n)`.
pub fn log_mean(log_weights: &[f64]) -> Result<Estimate<WeightReason>> {
    Ok(summarize(log_weights)?.log_mean)
}

/// Every diagnostic of this module at once.
pub fn summarize(log_weights: &[f64]) -> Result<WeightSummary> {
    let largest = largest(log_weights)?;
    let tail = Tail::of(log_weights, largest);
    let mut summary = WeightSummary {
        count: log_weights.len(),
        zeros: log_weights.iter().filter(|x| x.is_infinite()).count(),
        ess_raw: 0.0,
        ess_smoothed: 0.0,
        pareto_k: tail.shape(),
        log_mean: Estimate::normal(f64::NEG_INFINITY, f64::INFINITY),
    };
    if largest.is_finite() {
        let mut weights = scaled(log_weights, largest);
        summary.log_mean = log_mean::estimate(log_weights, largest, &weights);
        summary.ess_raw = ess_of(&weights);
        for (index, weight) in tail.smoothed() {
            weights[index] = weight;
        }
        summary.ess_smoothed = ess_of(&weights);
    }
    summary.log_mean.verdict = judge(
        summary.count,
        summary.zeros,
        summary.ess_raw,
        summary.pareto_k,
    );
    Ok(summary)
}

/// The Pareto k and verdict that [`summarize`] would give, for a run that did not store its weights.
///
/// It needs their `count`, how many are `zeros`, their [`ess`], and in any order the largest
/// `ceil(3 sqrt(count)) + 1` log weights, or all the finite ones if those are fewer.
pub fn judge_largest(
    largest_log_weights: &[f64],
    count: usize,
    zeros: usize,
    ess: f64,
) -> Result<(Statistic, Verdict<WeightReason>)> {
    let Some(nonzero) = count.checked_sub(zeros) else {
        return Err(Error::invalid("number of zeros", "it is above the count"));
    };
    let length = pareto::length_for(count, nonzero);
    let kept = largest_log_weights.iter().filter(|x| x.is_finite()).count();
    if kept < nonzero.min(length + 1) {
        let problem = format!("{kept} were kept, but the tail has {length} and a cut-off");
        return Err(Error::invalid("largest log weights", problem));
    }
    let pareto_k = match nonzero {
        0 => Err(Undefined::TooFew),
        _ => Tail::among(largest_log_weights, largest(largest_log_weights)?, length).shape(),
    };
    let pareto_k = match pareto_k {
        Err(Undefined::Constant) if ess < count as f64 * (1.0 - 1e-9) => Err(Undefined::TiedTail),
        other => other,
    };
    Ok((pareto_k, judge(count, zeros, ess, pareto_k)))
}

fn judge(count: usize, zeros: usize, ess: f64, pareto_k: Statistic) -> Verdict<WeightReason> {
    let mut verdict = Verdict::default();
    if zeros == count {
        verdict.failures.push(WeightReason::AllZero);
        return verdict;
    }
    if ess < MIN_ESS && pareto_k != Err(Undefined::Constant) {
        verdict.failures.push(WeightReason::LowEss { ess, count });
    }
    let limit = pareto_k_limit(count - zeros);
    match pareto_k {
        Ok(pareto_k) if pareto_k > limit => {
            let reason = WeightReason::HeavyTail { pareto_k, limit };
            verdict.failures.push(reason);
        }
        Ok(pareto_k) if pareto_k > 0.5 => {
            let reason = WeightReason::SlowConvergence { pareto_k };
            verdict.warnings.push(reason);
        }
        Ok(_) | Err(Undefined::Constant) => {}
        Err(cause) => verdict.warnings.push(WeightReason::TailUnchecked { cause }),
    }
    verdict
}

//! The log of the mean weight, with an error and an interval that allow for skew.

use mixwell_core::logspace::log_sum_exp;
use mixwell_core::{Estimate, simd};

use crate::student_t_95;

/// The estimate, not yet judged, given the `weights` as fractions of the `largest`.
pub(super) fn estimate<R>(log_weights: &[f64], largest: f64, weights: &[f64]) -> Estimate<R> {
    let count = weights.len() as f64;
    let sum: f64 = weights.iter().sum();
    let value = largest + (sum / count).ln();
    let std_error = jackknife_error(log_weights, largest, weights, sum);
    let mut estimate = Estimate::normal(value, std_error);
    if std_error.is_finite() {
        let (t, skew) = (
            student_t_95(count - 1.0),
            acceleration(weights, sum / count),
        );
        // The short side is not pulled in, because a sample understates its own skew.
        let reach = |a: f64| std_error * t.max((t + a) / (1.0 - a * (t + a)).powi(2));
        estimate.interval = [value - reach(-skew), value + reach(skew)];
    }
    estimate
}

/// The spread of the `n` log means that each leave one weight out.
fn jackknife_error(log_weights: &[f64], largest: f64, weights: &[f64], sum: f64) -> f64 {
    let top = log_weights.iter().position(|&x| x == largest).unwrap_or(0);
    let mut left_out: Vec<f64> = weights.iter().map(|weight| sum - weight).collect();
    // Without the largest weight the subtraction may cancel, so that sum is taken afresh.
    if sum < 2.0 {
        left_out[top] = 1.0;
    }
    simd::ln_in_place(&mut left_out);
    if sum < 2.0 {
        let others = [&log_weights[..top], &log_weights[top + 1..]].map(log_sum_exp);
        left_out[top] = log_sum_exp(&others) - largest;
    }
    if left_out[top] == f64::NEG_INFINITY {
        return f64::INFINITY;
    }
    let count = weights.len() as f64;
    let deviations = left_out.iter().map(|x| x - left_out[0]);
    let mean = deviations.clone().sum::<f64>() / count;
    let squares: f64 = deviations.map(|x| (x - mean).powi(2)).sum();
    (squares * (count - 1.0) / count).sqrt()
}

/// A sixth of the skewness of the mean of `weights`. It lies within 1/6 of zero.
fn acceleration(weights: &[f64], mean: f64) -> f64 {
    let moment = |power| -> f64 { weights.iter().map(|w| (w - mean).powi(power)).sum() };
    match moment(2) {
        0.0 => 0.0,
        squares => moment(3) / (6.0 * squares.powf(1.5)),
    }
}

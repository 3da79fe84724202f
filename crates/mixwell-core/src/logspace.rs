//! Arithmetic on logarithms. `-inf` stands for zero throughout.

use crate::simd;

/// `log(exp(a) + exp(b))`.
#[inline]
pub fn log_add_exp(a: f64, b: f64) -> f64 {
    if a == b {
        return a + std::f64::consts::LN_2;
    }
    a.max(b) + (-(a - b).abs()).exp().ln_1p()
}

/// `log(sum(exp(x)))`, which is `-inf` for no terms and NaN if any is.
pub fn log_sum_exp(terms: &[f64]) -> f64 {
    let largest = terms.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    if largest.is_finite() {
        largest + simd::sum_exp(terms, largest).ln()
    } else if terms.iter().any(|term| term.is_nan()) {
        f64::NAN
    } else {
        largest
    }
}

/// `log(mean(exp(x)))` of at least one term.
pub fn log_mean_exp(terms: &[f64]) -> f64 {
    log_sum_exp(terms) - (terms.len() as f64).ln()
}

/// `log(1 + exp(x))`.
#[inline]
pub fn softplus(x: f64) -> f64 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

/// `1 / (1 + exp(-x))`.
#[inline]
pub fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

/// `log(p / (1 - p))`, the inverse of [`sigmoid`].
#[inline]
pub fn logit(p: f64) -> f64 {
    p.ln() - (-p).ln_1p()
}

/// The logarithm of `x` to the power `exponent`, given that of `x`. Zero to the power zero is one.
#[inline]
pub fn log_power(log_x: f64, exponent: f64) -> f64 {
    if exponent == 0.0 {
        0.0
    } else {
        exponent * log_x
    }
}

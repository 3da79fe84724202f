//! The weights of a mixture.

use crate::{Error, Result};

/// Checks that there is a positive, finite weight for each of `count` parts, and returns their sum.
pub(crate) fn check_weights(weights: &[f64], count: usize) -> Result<f64> {
    let total: f64 = weights.iter().sum();
    if weights.len() != count || count == 0 {
        let problem = format!("{} given for {count} parts", weights.len());
        return Err(Error::invalid("weights", problem));
    }
    match total.is_finite() && weights.iter().all(|&weight| weight > 0.0) {
        true => Ok(total),
        false => Err(Error::invalid(
            "weights",
            "each must be positive and finite",
        )),
    }
}

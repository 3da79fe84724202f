//! The likelihood of data under a model.

use mixwell_core::{Estimate, Result};
use mixwell_ebm::rbm::TypedRbm;
use mixwell_ebm::{BinaryData, Data, Rbm};

/// The mean log likelihood of the rows of `data`, with the interval and verdict of `log_z`.
///
/// The interval is for these rows. It leaves out how another sample of rows would score.
pub fn log_likelihood<R: Clone>(
    rbm: &Rbm,
    data: &BinaryData,
    log_z: &Estimate<R>,
) -> Result<Estimate<R>> {
    Ok(log_z
        .clone()
        .negated()
        .shifted(rbm.mean_log_marginal(data)?))
}

/// The [`log_likelihood`] under a model with any type of unit.
pub fn typed_log_likelihood<'d, R: Clone>(
    model: &TypedRbm,
    data: impl Into<Data<'d>>,
    log_z: &Estimate<R>,
) -> Result<Estimate<R>> {
    Ok(log_z
        .clone()
        .negated()
        .shifted(model.mean_log_marginal(data)?))
}

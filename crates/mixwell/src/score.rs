//! The likelihood of data under a model.

use mixwell_core::{Estimate, Result};
use mixwell_ebm::rbm::TypedRbm;
use mixwell_ebm::{BinaryData, Data, Rbm};

/// A model that gives data of type `D` a probability, up to its partition function.
pub trait Marginal<D> {
    /// The mean log probability of the rows of `data`, plus log Z.
    fn mean_log_marginal(&self, data: D) -> Result<f64>;
}

impl Marginal<&BinaryData> for Rbm {
    fn mean_log_marginal(&self, data: &BinaryData) -> Result<f64> {
        self.mean_log_marginal(data)
    }
}

impl<'d, D: Into<Data<'d>>> Marginal<D> for TypedRbm {
    fn mean_log_marginal(&self, data: D) -> Result<f64> {
        self.mean_log_marginal(data)
    }
}

/// The mean log likelihood of the rows of `data`, with the interval and verdict of `log_z`.
///
/// The interval is for these rows. It leaves out how another sample of rows would score.
pub fn log_likelihood<D, R: Clone>(
    model: &impl Marginal<D>,
    data: D,
    log_z: &Estimate<R>,
) -> Result<Estimate<R>> {
    Ok(log_z
        .clone()
        .negated()
        .shifted(model.mean_log_marginal(data)?))
}

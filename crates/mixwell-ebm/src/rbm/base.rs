//! Distributions of independent visible units, from which annealing starts.

use mixwell_core::{Error, Result};
use serde::{Deserialize, Serialize};

use super::Visible;
use crate::{BinaryData, Rbm};

/// Independent visible units, each with its own log odds of being on.
///
/// For a [`TypedRbm`](super::TypedRbm) they are the visible biases of a model without weights: see
/// [`Visible::base_rates`](super::Visible::base_rates).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BaseRates {
    pub(super) log_odds: Vec<f64>,
}

impl BaseRates {
    /// Units with these finite log odds.
    pub fn new(log_odds: Vec<f64>) -> Result<Self> {
        match log_odds.iter().position(|value| !value.is_finite()) {
            Some(at) => Err(Error::invalid(
                "log odds",
                format!("entry {at} is {}", log_odds[at]),
            )),
            None => Ok(Self { log_odds }),
        }
    }

    /// Every visible state of `rbm` equally likely.
    pub fn uniform(rbm: &Rbm) -> Self {
        Self {
            log_odds: vec![0.0; rbm.visible_units()],
        }
    }

    /// The visible biases of `rbm`: the model without its weights.
    pub fn bias(rbm: &Rbm) -> Self {
        Self {
            log_odds: rbm.visible_bias.clone(),
        }
    }

    /// Each column's share of ones, smoothed so that no state is impossible: `(ones + 1) / (rows + 2)`.
    pub fn data(data: &BinaryData) -> Self {
        Visible::Binary.base_from(&Visible::Binary.code_means(data.into()), data.rows())
    }

    /// Each unit's log odds.
    pub fn log_odds(&self) -> &[f64] {
        &self.log_odds
    }
}

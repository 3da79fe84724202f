//! Distributions of independent visible units, from which annealing starts.

use mixwell_core::logspace::logit;
use mixwell_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::{BinaryData, Rbm};

/// Independent visible units, each with its own log odds of being on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BaseRates {
    log_odds: Vec<f64>,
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
        let rate = |ones: usize| (ones + 1) as f64 / (data.rows() + 2) as f64;
        Self {
            log_odds: data
                .column_counts()
                .into_iter()
                .map(rate)
                .map(logit)
                .collect(),
        }
    }

    /// Each unit's log odds.
    pub fn log_odds(&self) -> &[f64] {
        &self.log_odds
    }
}

//! Probability distributions on the states.

use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::chain::is_rounded_one;
use crate::vector::{divide, largest, sum, total_variation};
use crate::{Error, Result, States};

/// A probability for each state. It dereferences to a slice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<f64>", into = "Vec<f64>")]
pub struct Distribution(pub(crate) Vec<f64>);

impl Distribution {
    /// From probabilities that sum to 1 within [`ROUNDING_TOLERANCE`](crate::ROUNDING_TOLERANCE).
    pub fn new(probabilities: impl Into<Vec<f64>>) -> Result<Self> {
        let probabilities = probabilities.into();
        check_weights(&probabilities)?;
        match sum(&probabilities) {
            total if is_rounded_one(total) => Ok(Self::rescaled(probabilities)),
            total => Err(Error::invalid(
                "distribution",
                format!("it sums to {total}, not 1"),
            )),
        }
    }

    /// In proportion to `weights`.
    pub fn from_weights(weights: impl Into<Vec<f64>>) -> Result<Self> {
        let mut weights = weights.into();
        check_weights(&weights)?;
        if sum(&weights).is_infinite() {
            let heaviest = largest(weights.iter().copied());
            divide(&mut weights, heaviest);
        }
        Ok(Self::rescaled(weights))
    }

    /// In proportion to the exponentials of `log_weights`; `-inf` stands for zero.
    pub fn from_log_weights(log_weights: &[f64]) -> Result<Self> {
        let top = log_weights.iter().copied().fold(f64::MIN, f64::max);
        Self::from_weights(Vec::from_iter(
            log_weights.iter().map(|log| (log - top).exp()),
        ))
    }

    /// The same probability for each of `states` states.
    pub fn uniform(states: usize) -> Result<Self> {
        Self::from_weights(vec![1.0; States::numbered(states)?.count()])
    }

    /// All the probability on `state`, one of `states`.
    pub fn point(states: usize, state: usize) -> Result<Self> {
        let mask = States::numbered(states)?.mask(&[state])?;
        Ok(Self(mask.into_iter().map(f64::from).collect()))
    }

    pub(crate) fn rescaled(mut weights: Vec<f64>) -> Self {
        let total = sum(&weights);
        divide(&mut weights, total);
        Self(weights)
    }

    /// The total-variation distance, half the sum of the absolute differences.
    pub fn total_variation(&self, other: &Self) -> Result<f64> {
        States::numbered(self.len())?.check_length("distribution", other.len())?;
        Ok(total_variation(self, other))
    }
}

fn check_weights(weights: &[f64]) -> Result<()> {
    let problem = match weights.iter().position(|w| !(w.is_finite() && *w >= 0.0)) {
        Some(at) => format!(
            "entry {at} is {}; it must be finite and not negative",
            weights[at]
        ),
        None if weights.iter().all(|&w| w == 0.0) => "no entry is positive".into(),
        None => return Ok(()),
    };
    Err(Error::invalid("distribution", problem))
}

impl Deref for Distribution {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.0
    }
}

impl From<Distribution> for Vec<f64> {
    fn from(distribution: Distribution) -> Self {
        distribution.0
    }
}

impl TryFrom<Vec<f64>> for Distribution {
    type Error = Error;

    fn try_from(probabilities: Vec<f64>) -> Result<Self> {
        Self::new(probabilities)
    }
}

/// Where a chain starts. Functions that take `impl Into<Start>` accept a `usize` or a `&Distribution`.
#[derive(Clone, Copy, Debug)]
pub enum Start<'a> {
    /// In this state.
    State(usize),
    /// In a state drawn from this distribution.
    Law(&'a Distribution),
}

impl Start<'_> {
    pub(crate) fn check(self, states: &States) -> Result<()> {
        match self {
            Self::State(state) => states.check(state),
            Self::Law(law) => states.check_length("starting distribution", law.len()),
        }
    }

    pub(crate) fn to_law(self, states: &States) -> Result<Distribution> {
        self.check(states)?;
        match self {
            Self::State(state) => Distribution::point(states.count(), state),
            Self::Law(law) => Ok(law.clone()),
        }
    }
}

impl From<usize> for Start<'_> {
    fn from(state: usize) -> Self {
        Self::State(state)
    }
}

impl<'a> From<&'a Distribution> for Start<'a> {
    fn from(law: &'a Distribution) -> Self {
        Self::Law(law)
    }
}

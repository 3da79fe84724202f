//! What a pass of annealing leaves: weights, and the states that they belong to.

use mixwell_core::{Estimate, Result};
use mixwell_diagnostics::weights;
use serde::{Deserialize, Serialize};

use crate::Reason;

/// The log weights of annealing runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LogWeights {
    /// Log Z at the first temperature, or zero for runs from the caller's own draws.
    pub log_z_start: f64,
    /// Each run's log weight, in order of run.
    pub values: Vec<f64>,
    /// For a [traced](crate::Ais::traced) pass, each mark's temperature and the log weights there.
    pub trace: Vec<(f64, Vec<f64>)>,
}

impl LogWeights {
    /// Log Z at the last temperature: `log_z_start` plus the log of the mean weight.
    pub fn log_z(&self) -> Result<Estimate<Reason>> {
        Ok(weights::log_mean(&self.values)?
            .shifted(self.log_z_start)
            .map_reasons(Reason::from))
    }

    /// How many equal weights these are worth.
    pub fn ess(&self) -> Result<f64> {
        weights::ess(&self.values)
    }

    /// Adds later runs of the same pass.
    pub fn append(&mut self, later: Self) {
        if self.values.is_empty() {
            *self = later;
            return;
        }
        self.values.extend(later.values);
        for ((_, values), (_, later)) in self.trace.iter_mut().zip(later.trace) {
            values.extend(later);
        }
    }
}

/// The outcome of [`Ais`](crate::Ais).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AisResult<S> {
    /// Log Z at the last temperature or, from the caller's own draws, `log(Z_last / Z_first)`. Its
    /// verdict is on the weights alone.
    pub log_z: Estimate<Reason>,
    /// The effective sample size of the weights.
    pub ess: f64,
    /// The weights.
    pub log_weights: LogWeights,
    /// The final states. Their lanes, in order, go with the weights.
    pub states: Vec<S>,
}

impl<S> AisResult<S> {
    /// Fails with `Error::Stopped` if no run has finished.
    pub(crate) fn new(log_weights: LogWeights, states: Vec<S>, was_stopped: bool) -> Result<Self> {
        if log_weights.values.is_empty() {
            return Err(mixwell_core::Error::Stopped);
        }
        let mut log_z = log_weights.log_z()?;
        if was_stopped {
            log_z.verdict.warnings.push(Reason::Stopped {
                finished: log_weights.values.len() as u64,
            });
        }
        Ok(Self {
            log_z,
            ess: log_weights.ess()?,
            log_weights,
            states,
        })
    }
}

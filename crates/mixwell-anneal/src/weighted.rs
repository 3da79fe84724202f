//! What a pass of annealing leaves: weights, and the states that they belong to.

use mixwell_core::{Estimate, Lanes, Result};
use mixwell_diagnostics::{student_t_95, weights};
use mixwell_samplers::importance::Weighted;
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

impl<S: Lanes> AisResult<S> {
    /// The mean at the last temperature of `function(state, lane)`, as `sum w f / sum w`. It is not
    /// called where the weight is zero. The verdict is that on the weights.
    pub fn expectation(&self, function: impl Fn(&S, usize) -> f64) -> Result<Estimate<Reason>> {
        let log_weights = &self.log_weights.values;
        weighted_mean(
            lane_values(&self.states, log_weights, function),
            log_weights,
            &self.log_z,
        )
    }
}

/// `function` at each lane of `states`, or zero where the weight is.
pub(crate) fn lane_values<S: Lanes>(
    states: &[S],
    log_weights: &[f64],
    function: impl Fn(&S, usize) -> f64,
) -> Vec<f64> {
    let lanes = states
        .iter()
        .flat_map(|state| (0..state.lanes()).map(move |lane| (state, lane)));
    let value = |((state, lane), weight): (_, &f64)| {
        if weight.is_finite() {
            function(state, lane)
        } else {
            0.0
        }
    };
    lanes.zip(log_weights).map(value).collect()
}

/// The weighted mean of independent `values`, with the verdict of the `log_z` that has these weights.
pub(crate) fn weighted_mean(
    values: Vec<f64>,
    log_weights: &[f64],
    log_z: &Estimate<Reason>,
) -> Result<Estimate<Reason>> {
    let estimates = Weighted::new(values, log_weights.to_vec())?.estimate(|value| *value)?;
    let Estimate {
        value,
        std_error,
        interval,
        ..
    } = estimates.expectation;
    // A few heavy weights leave few degrees of freedom for the error, however many there are in all.
    let reach = student_t_95(estimates.ess - 1.0) * std_error;
    Ok(Estimate {
        value,
        std_error,
        interval: [
            interval[0].min(value - reach),
            interval[1].max(value + reach),
        ],
        verdict: log_z.verdict.clone(),
    })
}

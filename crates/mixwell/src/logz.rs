//! The partition function of a model, exact where that is quick and estimated otherwise.

use mixwell_anneal::{Ais, Reason, Schedule};
use mixwell_core::{Error, Estimate, Observer, Result, Seed};
use mixwell_ebm::rbm::{BaseRates, BlockGibbs, RbmPath};
use mixwell_ebm::{BinaryData, Rbm};
use serde::{Deserialize, Serialize};

/// How to find log Z.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Method {
    /// Exactly if that takes a few seconds or less and no pass or base is asked for; else by AIS.
    #[default]
    Auto,
    /// By summing over every state.
    Exact,
    /// By annealed importance sampling.
    Ais,
}

/// Where annealing an RBM starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Base {
    /// Left to the estimator.
    #[default]
    Auto,
    /// Every visible state equally likely.
    Uniform,
    /// The model's visible biases.
    Bias,
    /// The smoothed base rates of the training data.
    Data,
}

/// Settings for [`log_z`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    method: Method,
    base: Base,
    pass: Option<(u64, usize)>,
}

impl Settings {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the method.
    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// Anneals by block Gibbs from this base.
    pub fn base(self, base: Base) -> Self {
        Self { base, ..self }
    }

    /// Asks for one pass of exactly `runs` runs through `steps` temperatures.
    pub fn pass(self, runs: u64, steps: usize) -> Self {
        Self {
            pass: Some((runs, steps)),
            ..self
        }
    }
}

/// A log partition function, and how it was found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LogZ {
    /// The value, its interval and the verdict.
    pub estimate: Estimate<Reason>,
    /// The method used; never [`Method::Auto`].
    pub method: Method,
    /// Sweeps made, over all runs.
    pub sweeps: u64,
    /// The effective sample size of the weights, if there are any.
    pub ess: Option<f64>,
}

/// Finds log Z of `rbm`. Its training `data`, if given, supplies a base.
///
/// If the observer stops the work, the estimate comes from the runs that finished, and its verdict
/// says so. With none finished the result is [`Error::Stopped`].
pub fn log_z(
    rbm: &Rbm,
    data: Option<&BinaryData>,
    settings: &Settings,
    seed: impl Into<Seed>,
    observer: &dyn Observer,
) -> Result<LogZ> {
    let asks_to_anneal = settings.pass.is_some() || settings.base != Base::Auto;
    let is_quick = rbm.enumeration_seconds() < 4.0;
    if settings.method == Method::Exact
        || settings.method == Method::Auto && is_quick && !asks_to_anneal
    {
        let estimate = Estimate::exact(rbm.exact_log_z(observer)?);
        return Ok(LogZ {
            estimate,
            method: Method::Exact,
            sweeps: 0,
            ess: None,
        });
    }
    let (unchecked, base) = match (settings.base, data) {
        (Base::Auto | Base::Data, Some(data)) => (None, BaseRates::data(data)),
        (Base::Data, None) => return Err(Error::invalid("base", "`data` needs the training data")),
        (Base::Uniform, _) => (Some("uniform"), BaseRates::uniform(rbm)),
        (Base::Auto | Base::Bias, _) => (Some("bias"), BaseRates::bias(rbm)),
    };
    let (runs, steps) = settings.pass.unwrap_or((128, 10_000));
    let path = RbmPath::rounded(rbm, &base)?;
    let mut job = Ais::new(&path, Schedule::linear(steps)?, 0..runs, seed)?;
    match job.run(&path, &BlockGibbs::default(), observer) {
        Ok(()) | Err(Error::Stopped) => {}
        Err(other) => return Err(other),
    }
    let result = job.finish()?;
    let mut estimate = result.log_z;
    estimate
        .verdict
        .failures
        .extend(unchecked.map(|base| Reason::UncheckedBase { base: base.into() }));
    let sweeps = (result.log_weights.values.len() * steps) as u64;
    Ok(LogZ {
        estimate,
        method: Method::Ais,
        sweeps,
        ess: Some(result.ess),
    })
}

//! The partition function of a model, exact where that is quick and estimated otherwise.

mod families;
#[cfg(feature = "io")]
mod long_run;
#[cfg(feature = "io")]
mod searches;

use mixwell_anneal::Reason;
use mixwell_anneal::estimator::{self, BridgeRecord, Report};
use mixwell_core::{Annealable, Error, Estimate, Observer, Result, Seed};
use serde::{Deserialize, Serialize};

#[cfg(feature = "io")]
pub use long_run::{LongRun, merge};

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
    /// By independent populations of sequential Monte Carlo.
    Smc,
    /// By the stepping stones of independent parallel-tempering ladders.
    Pt,
}

/// Where annealing starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Base {
    /// Left to the estimator, which compares the bridges that the model offers.
    #[default]
    Auto,
    /// Every state equally likely.
    Uniform,
    /// An RBM's visible biases.
    Bias,
    /// The smoothed base rates of the training data.
    Data,
}

/// Settings for [`log_z`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    method: Method,
    base: Base,
    estimator: estimator::Settings,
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

    /// Anneals by Gibbs sweeps from this base alone.
    pub fn base(self, base: Base) -> Self {
        Self { base, ..self }
    }

    /// Sets the half-width, in nats, of the 95% interval to aim for. The default is 0.1.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self {
            estimator: self.estimator.tolerance(tolerance),
            ..self
        }
    }

    /// Multiplies the [ceiling on work](estimator::Settings::effort).
    pub fn effort(self, effort: f64) -> Self {
        Self {
            estimator: self.estimator.effort(effort),
            ..self
        }
    }

    /// Asks for one AIS pass of exactly `runs` runs through `steps` temperatures.
    pub fn pass(self, runs: u64, steps: usize) -> Self {
        Self {
            estimator: self.estimator.pass(runs, steps),
            ..self
        }
    }

    fn check(&self) -> Result<()> {
        let problem = match self.method {
            Method::Exact if self.base != Base::Auto => "an exact answer has no base",
            Method::Exact | Method::Smc | Method::Pt if self.estimator.is_fixed_pass() => {
                "only AIS takes a number of runs and steps"
            }
            _ => return self.estimator.check(),
        };
        Err(Error::invalid("method", problem))
    }
}

/// A log partition function, and how it was found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LogZ {
    /// The value, its interval and the verdict.
    pub log_z: Estimate<Reason>,
    /// The method used; never [`Method::Auto`].
    pub method: Method,
    /// Sweeps made, over all runs.
    pub sweeps: u64,
    /// The effective sample size of the weights, if there are any.
    pub ess: Option<f64>,
    /// The best lower bound that was proved.
    pub lower_bound: Option<f64>,
    /// Every pass along every bridge.
    pub bridges: Vec<BridgeRecord>,
    /// The index in `bridges` of the one that gave the estimate.
    pub chosen: Option<usize>,
}

impl LogZ {
    fn exact(log_z: f64) -> Self {
        Self {
            log_z: Estimate::exact(log_z),
            method: Method::Exact,
            sweeps: 0,
            ess: None,
            lower_bound: None,
            bridges: Vec::new(),
            chosen: None,
        }
    }

    fn annealed(method: Method, base: Base, report: Report) -> Self {
        let mut estimate = report.log_z;
        let unchecked = match base {
            Base::Uniform => Some("uniform"),
            Base::Bias => Some("bias"),
            Base::Auto | Base::Data => None,
        };
        let failures = &mut estimate.verdict.failures;
        failures.extend(unchecked.map(|base| Reason::UncheckedBase { base: base.into() }));
        Self {
            log_z: estimate,
            method,
            sweeps: report.sweeps,
            ess: Some(report.ess),
            lower_bound: report.lower_bound,
            bridges: report.bridges,
            chosen: Some(report.chosen),
        }
    }

    /// Whether the observer stopped the work that would have improved this estimate.
    pub fn was_stopped(&self) -> bool {
        let mut reasons = self.log_z.verdict.reasons();
        reasons.any(|reason| matches!(reason, Reason::Stopped { .. }))
    }
}

/// Finds log Z of `model`. Its training `data`, if given, supplies one more base.
///
/// If the observer stops the work, the estimate comes from the runs that finished, and its verdict
/// says so. With none finished the result is [`Error::Stopped`].
///
/// ```
/// use mixwell::ebm::Rbm;
/// use mixwell::logz::{Method, Settings, log_z};
/// use mixwell::Silent;
///
/// let rbm = Rbm::new(vec![1.5, -2.0, 0.5, 3.0], vec![0.0, -1.0], vec![0.3, 0.1])?;
/// let exact = log_z(&rbm, None, &Settings::new(), 1, &Silent)?;
/// let annealed = log_z(&rbm, None, &Settings::new().method(Method::Ais), 1, &Silent)?;
/// assert!((annealed.log_z.value - exact.log_z.value).abs() < 0.1);
/// # Ok::<(), mixwell::Error>(())
/// ```
pub fn log_z<M: Partition>(
    model: &M,
    data: Option<&M::Data>,
    settings: &Settings,
    seed: impl Into<Seed>,
    observer: &dyn Observer,
) -> Result<LogZ> {
    settings.check()?;
    let annealer = Annealer {
        settings,
        seed: seed.into(),
        observer,
        #[cfg(feature = "io")]
        keeper: None,
    };
    find(model, data, annealer)
}

fn find<M: Partition>(model: &M, data: Option<&M::Data>, annealer: Annealer<'_>) -> Result<LogZ> {
    let (settings, observer) = (annealer.settings, annealer.observer);
    let asks_to_anneal = settings.estimator.is_fixed_pass() || settings.base != Base::Auto;
    let exact = match settings.method {
        Method::Exact => Some(model.exact_log_z(observer)?),
        Method::Auto if !asks_to_anneal => model.quick_log_z(observer)?,
        _ => None,
    };
    match exact {
        Some(log_z) => Ok(LogZ::exact(log_z)),
        None => model.anneal(data, annealer),
    }
}

/// A family of models that [`log_z`] takes: how it is solved exactly, and what it anneals.
pub trait Partition {
    /// What the family is trained on, or `()`.
    type Data;

    /// Log Z without sampling, however long that takes, or an error if it is out of reach.
    fn exact_log_z(&self, observer: &dyn Observer) -> Result<f64>;

    /// The exact log Z if that takes a few seconds or less.
    fn quick_log_z(&self, observer: &dyn Observer) -> Result<Option<f64>>;

    /// Gives `annealer` the bridges for its [base](Annealer::base).
    fn anneal(&self, data: Option<&Self::Data>, annealer: Annealer<'_>) -> Result<LogZ>;
}

/// The estimator that the caller of [`log_z`] asked for, waiting for a model.
pub struct Annealer<'a> {
    settings: &'a Settings,
    seed: Seed,
    observer: &'a dyn Observer,
    #[cfg(feature = "io")]
    keeper: Option<long_run::Keeper<'a>>,
}

impl Annealer<'_> {
    /// The base asked for.
    pub fn base(&self) -> Base {
        self.settings.base
    }

    /// Estimates log Z from what `model` offers.
    pub fn run(self, model: &impl Annealable) -> Result<LogZ> {
        let Self {
            settings,
            seed,
            observer,
            ..
        } = self;
        let method = match settings.method {
            Method::Smc | Method::Pt => settings.method,
            _ => Method::Ais,
        };
        let found = |report| LogZ::annealed(method, settings.base, report);
        #[cfg(feature = "io")]
        if let Some(keeper) = self.keeper {
            return keeper.run(model, settings, observer).map(found);
        }
        match method {
            Method::Smc => mixwell_anneal::smc_log_z(model, &settings.estimator, seed, observer),
            Method::Pt => mixwell_anneal::pt_log_z(model, &settings.estimator, seed, observer),
            _ => mixwell_anneal::log_z(model, &settings.estimator, seed, observer),
        }
        .map(found)
    }
}

//! `mixwell logz`, and the flags and report that `score` shares with it.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use mixwell::ebm::{BinaryData, Rbm};
use mixwell::logz::{self, LogZ, Settings};
use mixwell::{Error, Estimate};
use serde::Serialize;

use crate::flags::{self, SeedFlag};
use crate::rbm_files::{DataFlags, ModelFlags};
use crate::report::{self, Report};
use crate::session::Session;

/// Find a model's log partition function, exactly or with an error bar
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mixwell logz model.npz --data train.npy
  mixwell logz model.npz --data train.npy --base data --runs 100 --steps 14500 --json")]
pub(crate) struct Args {
    /// A binary RBM: .npz, .safetensors or MATLAB .mat
    model: PathBuf,
    #[command(flatten)]
    estimator: EstimatorFlags,
    #[command(flatten)]
    model_flags: ModelFlags,
    #[command(flatten)]
    data_flags: DataFlags,
}

#[derive(clap::Args)]
pub(super) struct EstimatorFlags {
    /// The model's training data, whose base rates start the annealing
    #[arg(long = "data", value_name = "FILE", required_if_eq("base", "data"))]
    pub(super) training_data: Option<PathBuf>,
    /// How to find log Z
    #[arg(long, value_enum, default_value_t)]
    method: Method,
    /// Anneal by block Gibbs from this distribution
    #[arg(long, value_enum, default_value_t)]
    base: Base,
    /// Make one pass of exactly N annealing runs
    #[arg(long, value_name = "N", requires = "steps")]
    runs: Option<u64>,
    /// Temperatures in each of those runs, with one sweep at each
    #[arg(long, value_name = "N", requires = "runs")]
    steps: Option<usize>,
    /// Stop after this long (30s, 5m, 2h) and report what there is
    #[arg(long, value_name = "DURATION", value_parser = flags::duration)]
    max_time: Option<Duration>,
    #[command(flatten)]
    seed: SeedFlag,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Method {
    /// Exactly if that takes a few seconds, and otherwise by annealing
    #[default]
    Auto,
    /// Sum over every state of the smaller layer
    Exact,
    /// Annealed importance sampling
    Ais,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Base {
    /// Left to the estimator
    #[default]
    Auto,
    /// Every visible state equally likely
    Uniform,
    /// The model's visible biases
    Bias,
    /// The smoothed base rates of --data
    Data,
}

pub(crate) fn run(args: Args, session: &Session) -> Result<impl Report> {
    let path = args.estimator.training_data.as_deref();
    let data = path.map(|path| args.data_flags.read(path)).transpose()?;
    let rbm = args
        .model_flags
        .read(&args.model, path.zip(data.as_ref()).as_slice())?;
    let outcome = args.estimator.estimate(&rbm, data.as_ref(), session)?;
    Ok(outcome.report(session))
}

impl EstimatorFlags {
    pub(super) fn estimate(
        &self,
        rbm: &Rbm,
        data: Option<&BinaryData>,
        session: &Session,
    ) -> Result<Outcome> {
        let (settings, seed) = (self.settings()?, self.seed.resolve());
        let found = match logz::log_z(rbm, data, &settings, seed, &session.watch(self.max_time)) {
            Err(Error::Stopped) => None,
            other => Some(other?),
        };
        Ok(Outcome { found, seed })
    }

    fn settings(&self) -> Result<Settings> {
        ensure!(
            self.method != Method::Exact || self.runs.is_none() && self.base == Base::Auto,
            "--runs, --steps and --base are for annealing, and cannot go with --method exact"
        );
        let settings = Settings::new()
            .method(match self.method {
                Method::Auto => logz::Method::Auto,
                Method::Exact => logz::Method::Exact,
                Method::Ais => logz::Method::Ais,
            })
            .base(match self.base {
                Base::Auto => logz::Base::Auto,
                Base::Uniform => logz::Base::Uniform,
                Base::Bias => logz::Base::Bias,
                Base::Data => logz::Base::Data,
            });
        Ok(match self.runs.zip(self.steps) {
            Some((runs, steps)) => settings.pass(runs, steps),
            None => settings,
        })
    }
}

/// What came of estimating log Z.
pub(super) struct Outcome {
    /// Nothing, if the work was stopped before it had a value.
    pub(super) found: Option<LogZ>,
    pub(super) seed: u64,
}

impl Outcome {
    pub(super) fn report(&self, session: &Session) -> LogZReport {
        let mut report = LogZReport {
            seconds: session.seconds(),
            seed: Some(self.seed),
            ..LogZReport::default()
        };
        match &self.found {
            Some(found) => {
                report.set_estimate(&found.estimate);
                report.warnings = found
                    .estimate
                    .verdict
                    .reasons()
                    .map(ToString::to_string)
                    .collect();
                (report.method, report.sweeps, report.ess) =
                    (Some(found.method), found.sweeps, found.ess);
            }
            None => report
                .warnings
                .push("stopped before there was an estimate".into()),
        }
        report
    }
}

#[derive(Default, Serialize)]
pub(super) struct LogZReport {
    log_z: Option<f64>,
    std_error: Option<f64>,
    /// Of log Z, unless `score` has put that of the likelihood in its place.
    pub(super) interval: Option<[f64; 2]>,
    method: Option<logz::Method>,
    reliable: bool,
    warnings: Vec<String>,
    sweeps: u64,
    ess: Option<f64>,
    pub(super) seconds: f64,
    seed: Option<u64>,
    #[serde(skip)]
    shown: Option<String>,
}

impl LogZReport {
    pub(super) fn set_estimate<R>(&mut self, estimate: &Estimate<R>) {
        (self.log_z, self.std_error) = (Some(estimate.value), Some(estimate.std_error));
        (self.interval, self.reliable) = (Some(estimate.interval), estimate.is_reliable());
        self.shown = Some(report::estimate(estimate));
    }

    pub(super) fn facts(&self) -> Vec<(&'static str, String)> {
        let mut facts = vec![("log Z", self.shown.as_deref().unwrap_or("unknown").into())];
        if let Some(method) = self.method {
            let name = match method {
                logz::Method::Exact => "exact".into(),
                other => format!("{other:?}").to_uppercase() + &format!(", {} sweeps", self.sweeps),
            };
            facts.push(("method", name));
        }
        facts.extend(self.ess.map(|ess| ("effective runs", format!("{ess:.1}"))));
        facts.push(("reliable", if self.reliable { "yes" } else { "no" }.into()));
        facts.extend(
            self.warnings
                .iter()
                .map(|warning| ("warning", warning.clone())),
        );
        facts.extend(
            self.seed
                .filter(|_| self.sweeps > 0)
                .map(|seed| ("seed", seed.to_string())),
        );
        facts.push(("time", report::seconds(self.seconds)));
        facts
    }
}

impl Report for LogZReport {
    fn passed(&self) -> bool {
        self.reliable
    }
}

impl fmt::Display for LogZReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&report::facts(self.facts()))
    }
}

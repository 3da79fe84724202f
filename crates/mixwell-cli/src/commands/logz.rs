//! `mixwell logz`, and the flags and report that `score` shares with it.

use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use mixwell::ebm::ising::Problem;
use mixwell::io::{Checkpoint, Shard};
use mixwell::logz::{self, LogZ, LongRun, Partition, Settings};
use mixwell::{Error, Estimate};
use serde::Serialize;

use crate::flags::{self, SeedFlag};
use crate::long_run::{self, CheckpointFlags, Partial, ShardFlags};
use crate::model_file::{Model, ModelFile, problem_fact};
use crate::plot::{self, PlotFile};
use crate::rbm_files::{DataFlags, split_key};
use crate::report::{self, Report};
use crate::session::Session;

/// Find a model's log partition function, exactly or with an error bar
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mixwell logz model.npz
  mixwell logz network.uai --evidence network.uai.evid --method ais --plot ais.svg
  mixwell logz model.npz --data train.npy --base data --runs 100 --steps 14500 --json")]
pub(crate) struct Args {
    #[command(flatten)]
    model: ModelFile,
    #[command(flatten)]
    estimator: EstimatorFlags,
    #[command(flatten)]
    data_flags: DataFlags,
}

#[derive(clap::Args)]
pub(super) struct EstimatorFlags {
    /// The model's training data, whose base rates give one more place to anneal from
    #[arg(long = "data", value_name = "FILE", required_if_eq("base", "data"))]
    pub(super) training_data: Option<PathBuf>,
    /// How to find log Z
    #[arg(long, value_enum, default_value_t)]
    method: Method,
    /// Half the width of the 95% interval to aim for
    #[arg(long, value_name = "NATS", default_value_t = 0.1, value_parser = flags::positive)]
    tolerance: f64,
    /// Multiply the ceiling on work, to reach a tolerance that was missed
    #[arg(long, value_name = "X", default_value_t = 1.0, value_parser = flags::positive)]
    effort: f64,
    /// Anneal by Gibbs sweeps from this distribution alone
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
    /// Draw the variance along the path, the weights and each bridge's estimates, as .svg or .png
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    seed: SeedFlag,
    #[command(flatten)]
    checkpoint: CheckpointFlags,
    #[command(flatten)]
    shard: ShardFlags,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Method {
    /// Exactly if that takes a few seconds, and otherwise by annealing
    #[default]
    Auto,
    /// Sum over every state, by enumeration or elimination
    Exact,
    /// Annealed importance sampling
    Ais,
    /// Sequential Monte Carlo
    Smc,
    /// Parallel tempering
    Pt,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Base {
    /// Left to the estimator
    #[default]
    Auto,
    /// Every state equally likely
    Uniform,
    /// An RBM's visible biases
    Bias,
    /// The smoothed base rates of --data
    Data,
}

pub(crate) fn run(args: Args, session: &Session) -> Result<ExitCode> {
    args.estimator.check_outputs(args.model.paths())?;
    let path = args.estimator.training_data.as_deref();
    let model = args
        .model
        .read(path.zip(Some(&args.data_flags)).as_slice())?;
    let problem = model.problem();
    let outcome = match model {
        Model::Rbm(rbm, data) => args.estimator.estimate(&*rbm, data.first(), session)?,
        Model::Factors(graph) => args.estimator.estimate(&graph, None, session)?,
        Model::Ising(ising) => args.estimator.estimate(&ising, None, session)?,
    };
    match outcome.shard_report(session) {
        Some(report) => session.print(report),
        None => session.print(LogZReport {
            problem,
            ..outcome.report(session)
        }),
    }
}

impl EstimatorFlags {
    /// Fails if an output would replace the training data or one of the other `inputs`.
    pub(super) fn check_outputs<'a>(
        &'a self,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<()> {
        for input in inputs.into_iter().chain(&self.training_data) {
            self.outputs()
                .try_for_each(|output| flags::check_distinct(output, split_key(input).0))?;
        }
        Ok(())
    }

    fn outputs(&self) -> impl Iterator<Item = &PathBuf> {
        self.plot.iter().chain(self.shard.get().map(|(_, out)| out))
    }

    pub(super) fn estimate<M: Partition<Data: Serialize> + Serialize>(
        &self,
        model: &M,
        data: Option<&M::Data>,
        session: &Session,
    ) -> Result<Outcome> {
        let settings = self.settings()?;
        let plot_file = self.plot.as_deref().map(PlotFile::new).transpose()?;
        let (checkpoint, seed) = self.checkpoint.open(&self.seed, self.outputs())?;
        let mut job = checkpoint
            .iter()
            .cloned()
            .fold(LongRun::new(), LongRun::checkpoint);
        if let Some((shard, out)) = self.shard.get() {
            job = job.shard(shard, out);
        }
        let found = match job.log_z(model, data, &settings, seed, &session.watch(self.max_time)) {
            Err(Error::Stopped) => None,
            other => Some(other?),
        };
        Ok(Outcome {
            better_effort: found.as_ref().and_then(|found| self.better_effort(found)),
            checkpoint,
            shard: self.shard.get().map(|(shard, out)| (shard, out.clone())),
            ..Outcome::new(found, seed, plot_file)?
        })
    }

    /// The effort to try next, if the ceiling on work is what held this estimate back.
    fn better_effort(&self, found: &LogZ) -> Option<f64> {
        let shortfall = (found.log_z.half_width() / self.tolerance).powi(2);
        let can_improve = self.runs.is_none()
            && matches!(self.base, Base::Auto | Base::Data)
            && !found.was_stopped();
        let factor = match found.log_z.is_reliable() {
            true => shortfall,
            false => shortfall.clamp(4.0, 16.0),
        };
        (can_improve && factor > 1.0).then(|| (self.effort * factor).ceil())
    }

    fn settings(&self) -> Result<Settings> {
        ensure!(
            self.method != Method::Exact || self.runs.is_none() && self.base == Base::Auto,
            "--runs, --steps and --base are for annealing, and cannot go with --method exact"
        );
        let settings = Settings::new()
            .tolerance(self.tolerance)
            .effort(self.effort)
            .method(match self.method {
                Method::Auto => logz::Method::Auto,
                Method::Exact => logz::Method::Exact,
                Method::Ais => logz::Method::Ais,
                Method::Smc => logz::Method::Smc,
                Method::Pt => logz::Method::Pt,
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
    /// Why --plot wrote nothing.
    unplotted: Option<&'static str>,
    better_effort: Option<f64>,
    checkpoint: Option<Checkpoint>,
    shard: Option<(Shard, PathBuf)>,
}

impl Outcome {
    /// Also draws the plot, if there is a file for one.
    pub(super) fn new(found: Option<LogZ>, seed: u64, plot_file: Option<PlotFile>) -> Result<Self> {
        let mut unplotted = None;
        if let Some(file) = plot_file {
            match found.as_ref().map(plot::log_z).transpose()?.flatten() {
                Some(figure) => file.save(figure)?,
                None => unplotted = Some("no plot was drawn, as no AIS runs were made"),
            }
        }
        Ok(Self {
            found,
            seed,
            unplotted,
            better_effort: None,
            checkpoint: None,
            shard: None,
        })
    }

    /// What a shard prints. It has no verdict, since only all the runs together are judged.
    pub(super) fn shard_report(&self, session: &Session) -> Option<Partial> {
        let (shard, out) = self.shard.as_ref()?;
        let report = Partial::stopped(self.checkpoint.as_ref(), self.seed, session);
        Some(report.of_shard(*shard, self.found.is_some().then_some(out)))
    }

    pub(super) fn report(&self, session: &Session) -> LogZReport {
        let mut report = LogZReport {
            seconds: session.seconds(),
            seed: Some(self.seed),
            stopped: self.found.as_ref().is_none_or(LogZ::was_stopped),
            ..LogZReport::default()
        };
        match &self.found {
            Some(found) => {
                report.set_estimate(&found.log_z);
                report.warnings = found
                    .log_z
                    .verdict
                    .reasons()
                    .map(ToString::to_string)
                    .collect();
                (report.method, report.sweeps, report.ess) =
                    (Some(found.method), found.sweeps, found.ess);
                report.bridge = found.chosen.map(|index| found.bridges[index].name.clone());
                report.lower_bound = found.lower_bound;
            }
            None => report
                .warnings
                .push("stopped before there was an estimate".into()),
        }
        if let Some(checkpoint) = self.checkpoint.as_ref().filter(|_| report.stopped) {
            report
                .warnings
                .push(long_run::how_to_continue(checkpoint.path()));
        }
        let advice = |effort| format!("to allow more work, try --effort {effort}");
        report.warnings.extend(self.better_effort.map(advice));
        report.warnings.extend(self.unplotted.map(String::from));
        report
    }
}

#[derive(Default, Serialize)]
pub(super) struct LogZReport {
    /// How a list of edges was read.
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<Problem>,
    log_z: Option<f64>,
    std_error: Option<f64>,
    /// Of log Z, unless `score` has put that of the likelihood in its place.
    pub(super) interval: Option<[f64; 2]>,
    method: Option<logz::Method>,
    reliable: bool,
    warnings: Vec<String>,
    stopped: bool,
    sweeps: u64,
    ess: Option<f64>,
    bridge: Option<String>,
    lower_bound: Option<f64>,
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
        facts.extend(self.problem.map(problem_fact));
        if let Some(method) = self.method {
            let name = match method {
                logz::Method::Exact => "exact".into(),
                other => format!("{other:?}").to_uppercase() + &format!(", {} sweeps", self.sweeps),
            };
            facts.push(("method", name));
        }
        facts.extend(self.bridge.clone().map(|name| ("bridge", name)));
        facts.extend(
            self.lower_bound
                .map(|bound| ("proven at least", format!("{bound:.3}"))),
        );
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

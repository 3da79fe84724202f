//! `mixwell score`.

use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use mixwell::Estimate;
use mixwell::ebm::Data;
use mixwell::ebm::rbm::Visible;
use mixwell::io::Input;
use mixwell::score::log_likelihood;
use serde::Serialize;

use super::logz::{EstimatorFlags, LogZReport};
use crate::flags;
use crate::rbm_files::{DataFlags, ModelFlags};
use crate::report::{self, Report};
use crate::session::Session;

/// Find the mean log likelihood of data under a model
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mixwell score model.npz test.npy --data train.npy
  mixwell score model.npz test.csv --log-z 451.28")]
pub(crate) struct Args {
    /// An RBM: .npz, .safetensors or MATLAB .mat
    model: PathBuf,
    /// The rows to score: CSV, .npy, .npz, .mat or IDX; FILE:NAME picks one array
    data: PathBuf,
    /// Take this as the model's exact log Z
    #[arg(
        long, value_name = "X", value_parser = flags::finite, allow_negative_numbers = true,
        conflicts_with_all = ["method", "base", "runs", "steps", "tolerance", "effort", "plot", "checkpoint", "shard"],
    )]
    log_z: Option<f64>,
    #[command(flatten)]
    estimator: EstimatorFlags,
    #[command(flatten)]
    model_flags: ModelFlags,
    #[command(flatten)]
    data_flags: DataFlags,
}

#[derive(Serialize)]
struct Score {
    log_likelihood: Option<f64>,
    rows: usize,
    #[serde(flatten)]
    log_z: LogZReport,
    #[serde(skip)]
    shown: String,
}

pub(crate) fn run(args: Args, session: &Session) -> Result<ExitCode> {
    args.estimator.check_outputs([&args.model, &args.data])?;
    let paths = [&args.data]
        .into_iter()
        .chain(&args.estimator.training_data);
    let files: Vec<_> = paths.map(|path| (&**path, &args.data_flags)).collect();
    let (rbm, sets) = args.model_flags.read(Input::open(&args.model)?, &files)?;
    let (data, training) = (Data::from(&sets[0]), sets.get(1));

    let (estimate, mut log_z) = match args.log_z {
        Some(value) => {
            let (estimate, mut report) = (Estimate::exact(value), LogZReport::default());
            report.set_estimate(&estimate);
            (Some(estimate), report)
        }
        None => {
            let outcome = args.estimator.estimate(&rbm, training, session)?;
            if let Some(report) = outcome.shard_report(session) {
                return session.print(report);
            }
            let report = outcome.report(session);
            (outcome.found.map(|found| found.log_z), report)
        }
    };
    let score = estimate
        .map(|estimate| log_likelihood(&rbm, data, &estimate))
        .transpose()?;
    if let Some((given, score)) = args.log_z.zip(score.as_ref()) {
        // A published log Z is rounded, and may be a little low.
        ensure!(
            matches!(rbm.visible(), Visible::Gaussian { .. }) || score.value < 0.1,
            "--log-z {given} is too low for this model: the rows would have a probability above 1"
        );
    }
    log_z.interval = score.as_ref().map(|score| score.interval);
    log_z.seconds = session.seconds();
    session.print(Score {
        log_likelihood: score.as_ref().map(|score| score.value),
        rows: data.rows(),
        log_z,
        shown: score.as_ref().map_or("unknown".into(), report::estimate),
    })
}

impl Report for Score {
    fn passed(&self) -> bool {
        self.log_z.passed()
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let own = [
            ("log likelihood per row", self.shown.clone()),
            ("rows", self.rows.to_string()),
        ];
        f.write_str(&report::facts(own.into_iter().chain(self.log_z.facts())))
    }
}

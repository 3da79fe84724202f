//! `mixwell diagnose`: whether chains ran long enough, or importance weights can be trusted.

mod draws;
mod weights;

use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use mixwell::Verdict;
use mixwell::diagnostics::{Criteria, Statistic};
use mixwell::io::{Axis, DrawsOptions};
use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::flags::{check_distinct, finite};
use crate::plot::PlotFile;
use crate::report::printable;
use crate::session::Session;

/// Check whether chains ran long enough, or whether importance weights can be trusted
#[derive(clap::Args)]
#[command(after_help = "Examples:
  mixwell diagnose output_1.csv output_2.csv output_3.csv output_4.csv --plot chains.png
  mixwell diagnose --log-weights weights.npy")]
pub(crate) struct Args {
    /// Draws: CmdStan CSV, a table with or without a chain column, or arrays of shape (chain, draw, parameter)
    #[arg(value_name = "FILE", required_unless_present = "log_weights")]
    files: Vec<PathBuf>,
    /// Judge these log importance weights, in place of draws
    #[arg(long, value_name = "FILE", conflicts_with_all = ["files", "max_rhat", "min_ess", "skip", "parameter", "all", "chain_column", "axes"])]
    log_weights: Option<PathBuf>,
    /// The largest R-hat that counts as mixed
    #[arg(long, value_name = "X", default_value_t = Criteria::new().max_rhat, value_parser = finite)]
    max_rhat: f64,
    /// The least bulk and tail effective sample size, over all chains
    #[arg(long, value_name = "N", default_value_t = Criteria::new().min_ess, value_parser = finite)]
    min_ess: f64,
    /// Fail if more transitions than this diverged [default: only warn]
    #[arg(long, value_name = "N", conflicts_with = "log_weights")]
    max_divergences: Option<usize>,
    /// Leave out the first N draws of each chain
    #[arg(long, value_name = "N", default_value_t = 0)]
    skip: usize,
    /// Draw traces, ranks, autocorrelations and histograms, as .svg or .png
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// A parameter to plot; may be repeated [default: up to eight, the worst first]
    #[arg(long, value_name = "NAME", requires = "plot")]
    parameter: Vec<String>,
    /// List every column, in place of at most 30 parameters
    #[arg(long)]
    all: bool,
    /// The column that tells chains apart [default: one named chain]
    #[arg(long, value_name = "NAME")]
    chain_column: Option<String>,
    /// The array to read from a file of several, or the column of log weights
    #[arg(long, value_name = "NAME")]
    key: Option<String>,
    /// An array's axes in order, such as draw,chain,parameter for emcee
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    axes: Option<Vec<Axis>>,
}

pub(crate) fn run(args: Args, session: &Session) -> Result<ExitCode> {
    let plot = args.plot.as_deref().map(|path| {
        let mut inputs = args.files.iter().chain(&args.log_weights);
        inputs.try_for_each(|input| check_distinct(path, input))?;
        PlotFile::new(path)
    });
    let plot = plot.transpose()?;
    let mut options = DrawsOptions::new();
    if let Some(name) = &args.chain_column {
        options = options.chain_column(name);
    }
    if let Some(key) = &args.key {
        options = options.key(key);
    }
    if let Some(axes) = &args.axes {
        options = options.axes(axes);
    }
    match &args.log_weights {
        Some(path) => session.print(weights::run(path, &options, plot)?),
        None => session.print(draws::run(&args, &options, plot, session)?),
    }
}

/// Statistics as JSON keys. One that is undefined is `null`, with why under `undefined`.
struct Statistics<const N: usize>([(&'static str, Statistic); N]);

impl<const N: usize> Serialize for Statistics<N> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (mut map, mut undefined) = (serializer.serialize_map(None)?, serde_json::Map::new());
        for (name, statistic) in self.0 {
            map.serialize_entry(name, &statistic.ok())?;
            undefined.extend(
                statistic
                    .err()
                    .map(|cause| (name.into(), cause.to_string().into())),
            );
        }
        if !undefined.is_empty() {
            map.serialize_entry("undefined", &undefined)?;
        }
        map.end()
    }
}

/// A verdict's reasons, then any notes, each on a line of its own.
fn reason_lines(verdict: &Verdict<impl fmt::Display>, notes: &[String]) -> String {
    let failures = verdict
        .failures
        .iter()
        .map(|reason| format!("failed: {reason}"));
    let warnings = verdict
        .warnings
        .iter()
        .map(|reason| format!("warning: {reason}"));
    let notes = notes.iter().map(|note| format!("note: {note}"));
    failures
        .chain(warnings)
        .chain(notes)
        .map(|line| printable(&line) + "\n")
        .collect()
}

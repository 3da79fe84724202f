//! `mixwell chain simulate`.

use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use mixwell::io;
use mixwell::markov::{MarkovChain, Walk};
use serde::Serialize;

use super::{MatrixFlags, check_output, show};
use crate::flags::{self, SeedFlag};
use crate::report::{self, Report};
use crate::session::Session;

/// Draw a path of a chain, and count its visits
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  mixwell chain simulate weather.csv --steps 365 --start sun --seed 1 --out year.csv")]
pub(crate) struct Args {
    /// A transition matrix: CSV, an edge list, Matrix Market or .npy
    matrix: PathBuf,
    /// How many steps to take; the path has one more state, its start
    #[arg(long, value_name = "N", value_parser = flags::count::<u64>(1..=100_000_000_000))]
    steps: u64,
    /// A label, or an index from 0 if there are no labels [default: the first state]
    #[arg(long, value_name = "STATE", allow_hyphen_values = true)]
    start: Option<String>,
    /// Write the path: names as CSV, or indices as .npy
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    seed: SeedFlag,
    #[command(flatten)]
    matrix_flags: MatrixFlags,
}

#[derive(Serialize)]
struct Simulated {
    frequencies: Vec<f64>,
    labels: Option<Vec<String>>,
    steps: u64,
    start: usize,
    end: usize,
    seed: u64,
    warnings: Vec<String>,
    #[serde(skip)]
    chain: MarkovChain,
}

pub(crate) fn run(args: Args, session: &Session) -> Result<impl Report> {
    args.out
        .iter()
        .try_for_each(|out| check_output(out, [&args.matrix]))?;
    let (chain, warnings) = args.matrix_flags.read(&args.matrix)?;
    let start = args
        .start
        .map_or(Ok(0), |name| chain.states().find(&name))
        .with_context(|| args.matrix.display().to_string())?;
    let seed = args.seed.resolve();
    let (mut walk, watch) = (Walk::new(&chain, start, seed)?, session.watch(None));
    let frequencies = match &args.out {
        None => walk.frequencies(&chain, args.steps, |_| Ok(()), &watch)?,
        Some(path) => io::write_path(path, chain.states(), args.steps + 1, |record| {
            walk.frequencies(&chain, args.steps, record, &watch)
        })?,
    };
    Ok(Simulated {
        frequencies,
        labels: chain.states().labels().map(<[String]>::to_vec),
        steps: args.steps,
        start,
        end: walk.state(),
        seed,
        warnings,
        chain,
    })
}

impl Report for Simulated {}

impl fmt::Display for Simulated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let states = self.chain.states();
        let facts = report::facts([
            ("steps", self.steps.to_string()),
            ("start", states.name(self.start)),
            ("end", states.name(self.end)),
            ("seed", self.seed.to_string()),
        ]);
        show::blocks(
            f,
            &[
                facts,
                show::by_state(states, &[("frequency", &self.frequencies)]),
            ],
            &self.warnings,
        )
    }
}

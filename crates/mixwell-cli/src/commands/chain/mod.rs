//! `mixwell chain`, and the files that its commands share.

mod analysis;
mod analyze;
mod fit;
mod metropolize;
mod show;
mod simulate;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, anyhow};
use mixwell::io::{self, ChainFormat};
use mixwell::markov::{Error, MarkovChain};
use serde::Serialize;

use crate::flags;
use crate::session::Session;

/// Analyse, simulate, fit and construct finite Markov chains
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  mixwell chain analyze weather.csv")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Analyze(analyze::Args),
    Simulate(simulate::Args),
    Fit(fit::Args),
    Metropolize(metropolize::Args),
}

pub(crate) fn run(args: Args, session: &Session) -> Result<ExitCode> {
    match args.command {
        Command::Analyze(args) => session.print(analyze::run(args, session)?),
        Command::Simulate(args) => session.print(simulate::run(args, session)?),
        Command::Fit(args) => session.print(fit::run(args, session)?),
        Command::Metropolize(args) => session.print(metropolize::run(args, session)?),
    }
}

#[derive(clap::Args)]
struct MatrixFlags {
    /// Divide each row by its sum, as for counts or percentages; an empty row becomes absorbing
    #[arg(long)]
    normalize: bool,
    /// Read column j, and not row j, as the moves from state j
    #[arg(long)]
    transpose: bool,
    /// Read the file as an edge list even if it could be a small matrix
    #[arg(long)]
    edges: bool,
}

impl MatrixFlags {
    /// The chain, and what was changed to make it one.
    fn read(&self, path: &Path) -> Result<(MarkovChain, Vec<String>)> {
        let weights = if self.edges {
            io::read_edge_list(path)
        } else {
            io::read_weights(path)
        }?;
        let weights = if self.transpose {
            weights.transposed()
        } else {
            weights
        };
        let could_be_edges = !self.edges
            && weights.states().count() <= 3
            && weights.states().labels().is_none()
            && weights
                .triplets()
                .all(|(_, column, value)| column == 2 || value.fract() == 0.0);
        let chain = if self.normalize {
            MarkovChain::normalized(weights)
        } else {
            MarkovChain::new(weights)
        };
        let chain = chain.map_err(|error| {
            let advice = match error {
                Error::RowSum { looks_transposed: true, .. } => "; pass --transpose, or --normalize to divide each row by its sum",
                Error::RowSum { .. } if could_be_edges => "; pass --normalize to divide each row by its sum, or --edges if this is an edge list",
                Error::RowSum { sum: 0.0, .. } => "; pass --normalize to make it absorbing",
                Error::RowSum { .. } => "; pass --normalize to divide each row by its sum",
                _ => "",
            };
            anyhow!("{}: {error}{advice}", path.display())
        })?;
        let (rescaling, mut notes) = (chain.rescaling(), Vec::new());
        if rescaling.largest_miss > 1e-12 && !self.normalize {
            notes.push(format!(
                "{} rescaled to sum to 1; the largest miss was {:.1e}",
                show::counted(rescaling.rows, "row was", "rows were"),
                rescaling.largest_miss
            ));
        }
        if !rescaling.made_absorbing.is_empty() {
            notes.push(format!(
                "the states {} have no moves, and were made absorbing",
                chain.states().describe(&rescaling.made_absorbing)
            ));
        }
        Ok((chain, notes))
    }
}

/// Fails before any work if `output` cannot be written, or is one of `inputs`.
fn check_output<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    inputs
        .into_iter()
        .try_for_each(|input| flags::check_distinct(output, input))?;
    Ok(io::check_writable(output)?)
}

#[derive(clap::Args)]
struct OutFlag {
    /// Write the chain as .csv, .mtx, .npy or a Graphviz .dot
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl OutFlag {
    fn check<'a>(&self, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
        let Some(path) = &self.out else { return Ok(()) };
        ChainFormat::of(path)?;
        check_output(path, inputs)
    }

    fn write(&self, chain: &MarkovChain, warnings: &mut Vec<String>) -> Result<()> {
        let Some(path) = &self.out else { return Ok(()) };
        if ChainFormat::of(path)? == ChainFormat::Npy && chain.step_time() != 1.0 {
            warnings.push(format!(
                "a .npy file cannot hold the lag, so analyze it with --step-time {}",
                chain.step_time()
            ));
        }
        Ok(io::write_chain(path, chain)?)
    }
}

/// A chain's entries under `--json`: `matrix`, or `transitions` where that would be too large.
#[derive(Serialize)]
struct Entries {
    matrix: Option<Vec<Vec<f64>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    transitions: Option<Vec<(usize, usize, f64)>>,
}

impl Entries {
    fn of(chain: &MarkovChain) -> Self {
        const MOST_STATES: usize = 3000;
        let (states, is_small) = (0..chain.size(), chain.size() <= MOST_STATES);
        let row = |from| {
            states
                .clone()
                .map(|to| chain.probability(from, to))
                .collect()
        };
        Self {
            matrix: is_small.then(|| states.clone().map(row).collect()),
            transitions: (!is_small).then(|| chain.transitions().collect()),
        }
    }
}

//! `mixwell chain metropolize`.

use std::fmt;
use std::path::PathBuf;

use anyhow::Result;
use mixwell::Verdict;
use mixwell::acceptance::{AcceptanceRule, Barker, Metropolis};
use mixwell::io;
use mixwell::markov::{Distribution, Fault, MarkovChain, metropolize, verify_recipe};
use serde::Serialize;

use super::analysis::Analysis;
use super::{Entries, MatrixFlags, OutFlag, show};
use crate::report::Report;
use crate::session::Session;

/// Build the Metropolis-Hastings chain of a target, and verify that it converges there
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  mixwell chain metropolize --target weights.csv --proposal moves.csv --out chain.csv")]
pub(crate) struct Args {
    /// A weight for each state, in a row or a column; they need not sum to 1
    #[arg(long, value_name = "FILE")]
    target: PathBuf,
    /// The chain that selects moves: CSV, an edge list, Matrix Market or .npy
    #[arg(long, value_name = "MATRIX")]
    proposal: PathBuf,
    /// Accept with min(u, 1) or with u / (1 + u)
    #[arg(long, default_value = "metropolis")]
    rule: Rule,
    #[command(flatten)]
    out: OutFlag,
    #[command(flatten)]
    matrix_flags: MatrixFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Rule {
    Metropolis,
    Barker,
}

#[derive(Serialize)]
struct Metropolized {
    #[serde(flatten)]
    entries: Entries,
    /// Whether the matrix tends to the target from every start.
    converged: bool,
    matrix_faults: Vec<String>,
    recipe_faults: Vec<String>,
    #[serde(flatten)]
    analysis: Analysis,
}

pub(crate) fn run(args: Args, session: &Session) -> Result<impl Report> {
    args.out.check([&args.target, &args.proposal])?;
    let (mut proposal, mut notes) = args.matrix_flags.read(&args.proposal)?;
    let (target, labels) = io::read_distribution(&args.target, proposal.states())?;
    if let Some(labels) = labels {
        proposal = proposal.with_labels(labels)?;
    }
    let (chain, recipe) = match args.rule {
        Rule::Metropolis => construct(&target, &proposal, &Metropolis),
        Rule::Barker => construct(&target, &proposal, &Barker),
    }?;
    args.out.write(&chain, &mut notes)?;
    let analysis = Analysis::new(&chain, 1, notes, &session.watch(None))?;
    let matrix = chain.verify_convergence(&target)?;
    let worded = |verdict: &Verdict<Fault>| verdict.reasons().map(Fault::to_string).collect();
    Ok(Metropolized {
        entries: Entries::of(&chain),
        converged: matrix.passed(),
        matrix_faults: worded(&matrix),
        recipe_faults: worded(&recipe),
        analysis,
    })
}

fn construct(
    target: &Distribution,
    proposal: &MarkovChain,
    rule: &impl AcceptanceRule,
) -> Result<(MarkovChain, Verdict<Fault>)> {
    Ok((
        metropolize(target, proposal, rule)?,
        verify_recipe(target, proposal, |ratio| rule.probability(ratio))?,
    ))
}

impl Report for Metropolized {
    fn passed(&self) -> bool {
        self.converged && self.analysis.reliable
    }
}

impl fmt::Display for Metropolized {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut checks = vec![("converges to the target", show::yes_or_no(self.converged))];
        checks.extend(
            self.matrix_faults
                .iter()
                .map(|fault| ("fault in the matrix", fault.clone())),
        );
        checks.extend(
            self.recipe_faults
                .iter()
                .map(|fault| ("fault in the recipe", fault.clone())),
        );
        let mut blocks = self.analysis.blocks(checks);
        blocks.insert(0, show::probabilities(&self.analysis.chain));
        show::blocks(f, &blocks, &self.analysis.warnings)
    }
}

//! `mixwell chain fit`.

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use mixwell::io::{self, Cause, SequenceOptions};
use mixwell::markov::{Counts, Error, MarkovChain, NeverLeft, Sequences};
use serde::Serialize;

use super::{Entries, OutFlag, show};
use crate::flags;
use crate::report::{self, Report};
use crate::session::Session;

/// The most states for which every entry gets an interval.
const MOST_INTERVAL_STATES: usize = 100;

/// Fit a chain to observed sequences of states
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mixwell chain fit year.csv --out weather.csv
  mixwell chain fit run1.npy run2.npy --lag 10 --reversible --largest-class
  mixwell chain fit visits.csv --column stage --by patient")]
pub(crate) struct Args {
    /// Sequences: one down a column or one to a row, as text or .npy; NA or an empty cell is a gap
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Count pairs this many observations apart
    #[arg(long, value_name = "N", default_value = "1", value_parser = flags::count::<usize>(1..=1_000_000_000))]
    lag: usize,
    /// Find the most likely chain in detailed balance
    #[arg(long)]
    reversible: bool,
    /// Give the posterior mean under a Dirichlet prior of X counts in every entry
    #[arg(long, value_name = "X", value_parser = flags::positive, conflicts_with_all = ["reversible", "never_left"])]
    prior: Option<f64>,
    /// Keep only the largest set of states that all lead to each other
    #[arg(long)]
    largest_class: bool,
    /// The row of a state that is never left
    #[arg(long, value_name = "POLICY", default_value = "absorb")]
    never_left: Policy,
    /// The column that holds the states
    #[arg(long, value_name = "NAME")]
    column: Option<String>,
    /// The column that says which sequence a row belongs to
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    /// The first row holds names
    #[arg(long)]
    header: bool,
    /// The first row holds observations
    #[arg(long, conflicts_with_all = ["header", "column", "by"])]
    no_header: bool,
    #[command(flatten)]
    out: OutFlag,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Policy {
    Absorb,
    Uniform,
    Refuse,
}

#[derive(Serialize)]
struct Fitted {
    labels: Vec<String>,
    #[serde(flatten)]
    entries: Entries,
    /// A 95% interval for each entry.
    #[serde(skip_serializing_if = "Option::is_none")]
    intervals: Option<Vec<Vec<[f64; 2]>>>,
    lag: usize,
    counted: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    log_likelihood: Option<f64>,
    never_left: Vec<usize>,
    warnings: Vec<String>,
    #[serde(skip)]
    chain: MarkovChain,
}

pub(crate) fn run(args: Args, session: &Session) -> Result<impl Report> {
    args.out.check(&args.files)?;
    let files = Vec::from_iter(
        args.files
            .iter()
            .take(3)
            .map(|file| file.display().to_string()),
    )
    .join(", ");
    let mut warnings = Vec::new();
    let mut counts = args.read()?.counts(args.lag).context(files.clone())?;
    warnings.extend(lookalikes(counts.states().labels().unwrap_or_default()));
    if args.largest_class {
        let all = counts.states().count();
        counts = counts.largest_class().context(files.clone())?;
        let dropped = all - counts.states().count();
        warnings.extend((dropped > 0).then(|| {
            format!(
                "{} outside the largest class, and dropped",
                show::counted(dropped, "state is", "states are")
            )
        }));
    }
    let (policy, outcome) = match args.never_left {
        _ if args.prior.is_some() => (NeverLeft::Absorb, "the prior's alone"),
        Policy::Absorb => (
            NeverLeft::Absorb,
            "absorbing (see --never-left and --largest-class)",
        ),
        Policy::Uniform => (NeverLeft::Uniform, "uniform"),
        Policy::Refuse => (NeverLeft::Refuse, ""),
    };
    let fit = if args.reversible {
        counts.fit_reversible(&session.watch(None))
    } else {
        counts.fit(policy)
    };
    let fit = fit.map_err(|error| match error {
        Error::Reducible { .. } => {
            anyhow!("{files}: {error}; pass --largest-class to keep the largest")
        }
        _ => anyhow!("{files}: {error}"),
    })?;
    if !fit.never_left.is_empty() {
        warnings.push(format!(
            "the states {} were never left, so their rows are {outcome}",
            counts.states().describe(&fit.never_left)
        ));
    }
    let chain = match args.prior {
        Some(prior) => counts.posterior(prior)?.mean()?,
        None => fit.chain,
    };
    args.out.write(&chain, &mut warnings)?;
    let has_intervals = !args.reversible && chain.size() <= MOST_INTERVAL_STATES;
    Ok(Fitted {
        labels: (0..chain.size())
            .map(|state| chain.states().name(state))
            .collect(),
        entries: Entries::of(&chain),
        intervals: has_intervals
            .then(|| intervals(&counts, args.prior))
            .transpose()?,
        lag: args.lag,
        counted: counts.total(),
        log_likelihood: args.prior.is_none().then_some(fit.log_likelihood),
        never_left: fit.never_left,
        warnings,
        chain,
    })
}

impl Args {
    fn read(&self) -> Result<Sequences> {
        let mut options = SequenceOptions::new();
        if self.header || self.no_header {
            options = options.header(self.header);
        }
        if let Some(name) = &self.column {
            options = options.column(name);
        }
        if let Some(name) = &self.by {
            options = options.group(name);
        }
        io::read_sequences(&self.files, &options).map_err(|error| match error.cause {
            Cause::Ambiguous(_) => anyhow!("{error}; pass --column NAME, --header or --no-header"),
            _ => error.into(),
        })
    }
}

/// A note on the first two labels that may be one state, typed in two ways.
fn lookalikes(labels: &[String]) -> Option<String> {
    let mut seen = HashMap::new();
    labels.iter().find_map(|label| {
        let other = seen.insert(label.trim_end_matches('.').to_lowercase(), label)?;
        Some(format!(
            "{other:?} and {label:?} are counted as different states"
        ))
    })
}

/// Each entry's interval: under the given prior, or else Jeffreys' for that entry against the rest.
fn intervals(counts: &Counts, prior: Option<f64>) -> Result<Vec<Vec<[f64; 2]>>> {
    let (posterior, states) = (
        prior.map(|prior| counts.posterior(prior)).transpose()?,
        0..counts.states().count(),
    );
    let interval = |from, to| match &posterior {
        Some(posterior) => Ok(posterior.probability(from, to)?.interval),
        None => Ok(counts.probability(from, to)?.interval),
    };
    states
        .clone()
        .map(|from| states.clone().map(|to| interval(from, to)).collect())
        .collect()
}

impl Report for Fitted {}

impl fmt::Display for Fitted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let facts = [
            ("states", self.labels.len().to_string()),
            ("transitions", self.counted.to_string()),
            ("lag", self.lag.to_string()),
        ];
        let likelihood = self
            .log_likelihood
            .map(|value| ("log likelihood", show::number(value)));
        let mut blocks = vec![
            report::facts(facts.into_iter().chain(likelihood)),
            show::probabilities(&self.chain),
        ];
        if let Some(intervals) = self
            .intervals
            .as_ref()
            .filter(|rows| rows.len() <= show::MOST_COLUMNS)
        {
            blocks.push(show::matrix(&self.chain, "95% interval", |from, to| {
                let [low, high] = intervals[from][to];
                format!("{low:.4}-{high:.4}")
            }));
        }
        show::blocks(f, &blocks, &self.warnings)
    }
}

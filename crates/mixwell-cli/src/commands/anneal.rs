//! `mixwell anneal`.

use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result};
use mixwell::ebm::ising::Problem;
use mixwell::minimum::{Settings, minimize};
use serde::Serialize;

use crate::flags::{self, SeedFlag};
use crate::model_file::{Model, ModelFile, problem_fact};
use crate::report::{self, Report};
use crate::session::Session;

/// The most values of the best state that the report for people shows.
const SHOWN: usize = 32;

/// Search for a model's state of least energy, by simulated annealing
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mixwell anneal graph.txt --problem maxcut --reads 256 --json
  mixwell anneal costs.csv --problem qubo --sweeps 100000
  mixwell anneal network.uai --evidence network.uai.evid")]
pub(crate) struct Args {
    /// Independent searches
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = flags::count::<u64>(1..=1 << 20))]
    reads: u64,
    /// Updates of every variable in each search
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = crate::flags::count::<u64>(1..=1_000_000_000))]
    sweeps: u64,
    /// The first and last inverse temperature [default: fitted to the model]
    #[arg(long, value_name = "HOT,COLD", value_parser = range)]
    beta_range: Option<[f64; 2]>,
    /// Stop after this long (30s, 5m, 2h) and report the best so far
    #[arg(long, value_name = "DURATION", value_parser = flags::duration)]
    max_time: Option<Duration>,
    #[command(flatten)]
    seed: SeedFlag,
    #[command(flatten)]
    model: ModelFile,
}

fn range(text: &str) -> Result<[f64; 2], &'static str> {
    let (hot, cold) = text
        .split_once(',')
        .ok_or("expected two numbers, such as 0.1,3")?;
    Ok([flags::positive(hot)?, flags::positive(cold)?])
}

#[derive(Serialize)]
struct Annealed {
    problem: Option<Problem>,
    best_energy: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    best_cut: Option<f64>,
    best_state: Vec<i32>,
    energies: Vec<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cuts: Option<Vec<f64>>,
    hits: usize,
    sweeps: u64,
    beta_range: [f64; 2],
    finished: bool,
    seconds: f64,
    seed: u64,
}

pub(crate) fn run(args: Args, session: &Session) -> Result<impl Report> {
    let mut settings = Settings::new().reads(args.reads).sweeps(args.sweeps);
    if let Some([hot, cold]) = args.beta_range {
        settings = settings.range(hot, cold);
    }
    let (model, seed) = (args.model.read(&[])?, args.seed.resolve());
    let watch = session.watch(args.max_time);
    let (found, ising) = match &model {
        Model::Rbm(rbm, _) => (
            rbm.as_binary()
                .and_then(|rbm| minimize(rbm, &settings, seed, &watch)),
            None,
        ),
        Model::Factors(graph) => (minimize(graph, &settings, seed, &watch), None),
        Model::Ising(ising) => (minimize(ising, &settings, seed, &watch), Some(ising)),
    };
    let found = found.with_context(|| args.model.path.display().to_string())?;
    let cuts = ising.and_then(|ising| ising.cuts(&found.energies));
    Ok(Annealed {
        problem: model.problem(),
        best_energy: found.energy,
        best_cut: cuts.iter().flatten().copied().reduce(f64::max),
        cuts,
        hits: found.hits(),
        best_state: found.state,
        energies: found.energies,
        sweeps: args.sweeps,
        beta_range: found.range,
        finished: found.finished,
        seconds: session.seconds(),
        seed,
    })
}

impl Report for Annealed {
    fn passed(&self) -> bool {
        self.finished
    }
}

impl fmt::Display for Annealed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mean = |values: &[f64]| digits(values.iter().sum::<f64>() / values.len() as f64, 7);
        let mut state: Vec<_> = self
            .best_state
            .iter()
            .take(SHOWN)
            .map(i32::to_string)
            .collect();
        if self.best_state.len() > SHOWN {
            state.push(format!("... (--json gives all {})", self.best_state.len()));
        }
        let [hot, cold] = self.beta_range.map(|beta| digits(beta, 3));
        let facts = [
            ("best cut", self.best_cut.map(|cut| digits(cut, 13))),
            ("mean cut", self.cuts.as_deref().map(mean)),
            ("best energy", Some(digits(self.best_energy, 13))),
            ("mean energy", Some(mean(&self.energies))),
            (
                "reached by",
                Some(format!("{} of {} reads", self.hits, self.energies.len())),
            ),
            ("best state", Some(state.join(" "))),
            (
                "sweeps",
                Some(format!("{}, from beta {hot} to {cold}", self.sweeps)),
            ),
            (
                "warning",
                (!self.finished).then(|| "stopped before the reads had cooled".into()),
            ),
            ("seed", Some(self.seed.to_string())),
            ("time", Some(report::seconds(self.seconds))),
        ];
        let known = facts
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)));
        f.write_str(&report::facts(
            self.problem.map(problem_fact).into_iter().chain(known),
        ))
    }
}

/// `value` to at most `count` significant digits.
fn digits(value: f64, count: usize) -> String {
    format!("{value:.*e}", count - 1)
        .parse()
        .unwrap_or(value)
        .to_string()
}

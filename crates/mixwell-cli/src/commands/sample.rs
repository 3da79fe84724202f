//! `mixwell sample`.

use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use mixwell::Observer;
use mixwell::ebm::ising::Problem;
use mixwell::io::{self, Checkpoint};
use mixwell::sample::{self, Sampleable, Samples, Settings};
use serde::Serialize;

use crate::flags::{self, SeedFlag};
use crate::long_run::{Partial, PauseFlags, unless_paused};
use crate::model_file::{Model, ModelFile, problem_fact};
use crate::plot::{self, PlotFile};
use crate::report::{self, Report};
use crate::session::Session;

/// Draw from a model, and say whether the chains converged
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mixwell sample model.npz --out draws.npy
  mixwell sample network.uai --out draws.csv --chains 4 --draws 500 --plot chains.png")]
pub(crate) struct Args {
    #[command(flatten)]
    model: ModelFile,
    /// Where the draws go: .npy, of shape (chain, draw, variable), or .csv
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Independent chains
    #[arg(long, value_name = "N", default_value_t = 8)]
    chains: usize,
    /// Draws kept from each chain
    #[arg(long, value_name = "N", default_value_t = 1000)]
    draws: u64,
    /// The inverse temperature, which multiplies the energy
    #[arg(long, value_name = "X", default_value_t = 1.0, value_parser = flags::finite)]
    beta: f64,
    /// Sweeps from one draw to the next [default: widened until the chains converge]
    #[arg(long, value_name = "N")]
    thin: Option<u64>,
    /// Draw the traces, ranks, autocorrelations and histograms that were judged, as .svg or .png
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    seed: SeedFlag,
    #[command(flatten)]
    pause: PauseFlags,
}

#[derive(Serialize)]
struct Sampled {
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<Problem>,
    converged: bool,
    warnings: Vec<String>,
    chains: usize,
    draws: usize,
    variables: usize,
    warmup: u64,
    thin: u64,
    seconds: f64,
    seed: u64,
    #[serde(skip)]
    out: PathBuf,
}

pub(crate) fn run(args: Args, session: &Session) -> Result<ExitCode> {
    let out = args.out.display();
    ensure!(
        matches!(&*io::extension(&args.out), "npy" | "csv"),
        "{out}: draws are written as .npy or .csv"
    );
    flags::check_distinct(&args.out, &args.model.path)?;
    io::check_writable(&args.out)?;
    let plot_file = args.plot.as_deref().map(PlotFile::new).transpose()?;

    let settings = Settings::new()
        .chains(args.chains)
        .draws(args.draws)
        .beta(args.beta);
    let settings = args.thin.into_iter().fold(settings, Settings::thin);
    let (checkpoint, seed) = args
        .pause
        .checkpoint
        .open(&args.seed, args.plot.iter().chain([&args.out]))?;
    let (model, checkpoint) = (args.model.read(&[])?, checkpoint.as_ref());
    let watch = session.watch(args.pause.max_time);
    let problem = model.problem();
    let samples = match model {
        Model::Rbm(rbm, _) => sample(&*rbm, &settings, seed, checkpoint, &watch),
        Model::Factors(graph) => sample(&graph, &settings, seed, checkpoint, &watch),
        Model::Ising(ising) => sample(&ising, &settings, seed, checkpoint, &watch),
    };
    drop(watch);
    let Some(samples) = unless_paused(samples, checkpoint)? else {
        return session.print(Partial::stopped(checkpoint, seed, session));
    };

    io::write_draws(&args.out, &samples.draws()?)?;
    if let Some(file) = plot_file {
        let all: Vec<_> = (0..samples.summary.parameters.len()).collect();
        file.save(plot::draws(&samples.monitors()?, &samples.summary, &all)?)?;
    }
    let [chains, draws, variables] = samples.shape;
    session.print(Sampled {
        problem,
        converged: samples.summary.is_converged(),
        warnings: samples
            .summary
            .verdict
            .reasons()
            .map(ToString::to_string)
            .collect(),
        chains,
        draws,
        variables,
        warmup: samples.warmup,
        thin: samples.thin,
        seconds: session.seconds(),
        seed,
        out: args.out,
    })
}

fn sample(
    model: &(impl Sampleable + Serialize),
    settings: &Settings,
    seed: u64,
    checkpoint: Option<&Checkpoint>,
    observer: &dyn Observer,
) -> mixwell::Result<Samples> {
    match checkpoint {
        Some(checkpoint) => {
            sample::sample_with_checkpoint(model, settings, seed, checkpoint, observer)
        }
        None => sample::sample(model, settings, seed, observer),
    }
}

impl Report for Sampled {
    fn passed(&self) -> bool {
        self.converged
    }
}

impl fmt::Display for Sampled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            chains,
            draws,
            variables,
            warmup,
            thin,
            ..
        } = self;
        let mut facts = vec![
            (
                "draws",
                format!("{chains} chains of {draws}, each of {variables} variables"),
            ),
            (
                "sweeps",
                format!("{warmup} of warm-up, then {thin} for each draw"),
            ),
            (
                "converged",
                if self.converged { "yes" } else { "no" }.into(),
            ),
        ];
        facts.extend(self.problem.map(problem_fact));
        facts.extend(
            self.warnings
                .iter()
                .map(|warning| ("warning", warning.clone())),
        );
        facts.extend([
            ("wrote", self.out.display().to_string()),
            ("seed", self.seed.to_string()),
            ("time", report::seconds(self.seconds)),
        ]);
        f.write_str(&report::facts(facts))
    }
}

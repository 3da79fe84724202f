//! `mixwell chain analyze`.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use mixwell::io;
use mixwell::markov::{MarkovChain, Mode};
use serde::Serialize;

use super::analysis::{Analysis, SMALL};
use super::{MatrixFlags, check_output, show};
use crate::flags;
use crate::plot::{self, PlotFile};
use crate::report::Report;
use crate::session::Session;

/// Find a chain's classes, stationary laws, speed of convergence and passage times
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mixwell chain analyze weather.csv --from sun --to rain
  mixwell chain analyze counts.csv --normalize --diagram chain.dot --plot convergence.svg")]
pub(crate) struct Args {
    /// A transition matrix: CSV, an edge list, Matrix Market or .npy
    matrix: PathBuf,
    /// Where the passage and the plot start: a label, or an index from 0 if there are no labels
    #[arg(long, value_name = "STATE", allow_hyphen_values = true)]
    from: Option<String>,
    /// Find the chance of reaching this state, and the mean time; repeat it for a set
    #[arg(long, value_name = "STATE", allow_hyphen_values = true)]
    to: Vec<String>,
    /// How many slow timescales to find [default: 3, or 1 for a large chain]
    #[arg(long, value_name = "N", value_parser = flags::count::<usize>(1..=200))]
    modes: Option<usize>,
    /// How long one step takes, in the unit that times should have
    #[arg(long, value_name = "X", value_parser = flags::positive)]
    step_time: Option<f64>,
    /// Write the state diagram as Graphviz text
    #[arg(long, value_name = "FILE")]
    diagram: Option<PathBuf>,
    /// Plot the distance from the limit against time, as .svg or .png
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Write each state's value in the slow modes, as CSV
    #[arg(long, value_name = "FILE")]
    modes_out: Option<PathBuf>,
    #[command(flatten)]
    matrix_flags: MatrixFlags,
}

#[derive(Serialize)]
struct Analyzed {
    #[serde(flatten)]
    analysis: Analysis,
    #[serde(flatten)]
    passage: Option<Passage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    long_run: Option<Vec<f64>>,
}

/// With `--from`, that state's figures; without it, every state's.
#[derive(Serialize)]
#[serde(untagged)]
enum Passage {
    FromOne {
        hitting_probability: f64,
        hitting_time: f64,
    },
    FromAll {
        hitting_probabilities: Vec<f64>,
        hitting_times: Vec<f64>,
    },
}

pub(crate) fn run(args: Args, session: &Session) -> Result<impl Report> {
    for output in [&args.diagram, &args.plot, &args.modes_out]
        .into_iter()
        .flatten()
    {
        check_output(output, [&args.matrix])?;
    }
    let plot_file = args.plot.as_deref().map(PlotFile::new).transpose()?;
    let (mut chain, notes) = args.matrix_flags.read(&args.matrix)?;
    if let Some(step_time) = args.step_time {
        chain = chain.with_step_time(step_time)?;
    }
    let find = |name: &String| {
        chain
            .states()
            .find(name)
            .with_context(|| args.matrix.display().to_string())
    };
    let from = args.from.as_ref().map(find).transpose()?;
    let targets = args.to.iter().map(find).collect::<Result<Vec<_>>>()?;
    anyhow::ensure!(
        args.modes_out.is_none() || chain.structure().is_irreducible(),
        "{}: --modes-out needs an irreducible chain",
        args.matrix.display()
    );

    let modes = args
        .modes
        .unwrap_or(if chain.size() <= SMALL { 3 } else { 1 });
    let mut analysis = Analysis::new(&chain, modes, notes, &session.watch(None))?;
    let passage = (!targets.is_empty())
        .then(|| passage(&chain, from, &targets))
        .transpose()?;
    if matches!(
        passage,
        Some(Passage::FromOne {
            hitting_time: f64::INFINITY,
            ..
        })
    ) {
        analysis.undefined.insert(
            "hitting_time",
            "it is infinite: the chain may never arrive".into(),
        );
    }
    let mixture = from.filter(|_| chain.structure().recurrent_classes().len() > 1);
    let long_run = mixture
        .map(|from| chain.long_run_law(from))
        .transpose()?
        .map(Vec::from);

    if let Some(path) = &args.diagram {
        io::write_atomically(path, |sink| write!(sink, "{}", chain.diagram()))?;
    }
    let modes = analysis
        .spectrum
        .as_ref()
        .map_or(&[][..], |spectrum| &spectrum.modes);
    if let Some(path) = &args.modes_out {
        write_modes(path, &chain, modes)?;
    }
    if let Some(file) = plot_file {
        let chain = if chain.size() <= SMALL {
            chain.to_dense()?
        } else {
            chain
        };
        file.save(plot::convergence(
            &chain,
            from,
            modes,
            &session.watch(None),
        )?)?;
    }
    Ok(Analyzed {
        analysis,
        passage,
        long_run,
    })
}

fn passage(chain: &MarkovChain, from: Option<usize>, targets: &[usize]) -> Result<Passage> {
    let (hitting_probabilities, hitting_times) = (
        chain.hitting_probabilities(targets)?,
        chain.hitting_times(targets)?,
    );
    Ok(match from {
        Some(from) => Passage::FromOne {
            hitting_probability: hitting_probabilities[from],
            hitting_time: hitting_times[from],
        },
        None => Passage::FromAll {
            hitting_probabilities,
            hitting_times,
        },
    })
}

/// A column for each mode. A conjugate pair's two columns are the real and imaginary parts of one.
fn write_modes(path: &Path, chain: &MarkovChain, modes: &[Mode]) -> Result<()> {
    Ok(io::write_csv(path, |csv| {
        csv.label("state")?;
        csv.label_row((1..=modes.len()).map(|number| format!("mode {number}")))?;
        (0..chain.size()).try_for_each(|state| {
            csv.label(&chain.states().name(state))?;
            csv.number_row(modes.iter().map(|mode| match mode.eigenvector[state] {
                entry if mode.eigenvalue.im < 0.0 => entry.im,
                entry => entry.re,
            }))
        })
    })?)
}

impl Report for Analyzed {
    fn passed(&self) -> bool {
        self.analysis.reliable
    }
}

impl fmt::Display for Analyzed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let states = self.analysis.chain.states();
        let mut blocks = self.analysis.blocks(match self.passage {
            Some(Passage::FromOne {
                hitting_probability,
                hitting_time,
            }) => {
                vec![
                    ("chance of arriving", show::number(hitting_probability)),
                    ("mean time to arrive", show::number(hitting_time)),
                ]
            }
            _ => Vec::new(),
        });
        if let Some(Passage::FromAll {
            hitting_probabilities,
            hitting_times,
        }) = &self.passage
        {
            blocks.push(show::by_state(
                states,
                &[
                    ("mean time to arrive", hitting_times),
                    ("chance of arriving", hitting_probabilities),
                ],
            ));
        }
        blocks.extend(
            self.long_run
                .iter()
                .map(|law| show::by_state(states, &[("long run from the start", law)])),
        );
        show::blocks(f, &blocks, &self.analysis.warnings)
    }
}

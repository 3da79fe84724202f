//! `mixwell merge`.

use std::path::PathBuf;

use anyhow::Result;
use mixwell::logz;

use super::logz::Outcome;
use crate::flags;
use crate::plot::PlotFile;
use crate::report::Report;
use crate::session::Session;

/// Join the shards of `logz --shard` into the estimate that one process would have made
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  mixwell logz model.npz --runs 1000 --steps 10000 --seed 1 --shard 0/2 --out 0.shard
  mixwell logz model.npz --runs 1000 --steps 10000 --seed 1 --shard 1/2 --out 1.shard
  mixwell merge 0.shard 1.shard")]
pub(crate) struct Args {
    /// Every shard of one job, in any order
    #[arg(value_name = "FILE", required = true)]
    shards: Vec<PathBuf>,
    /// Draw the variance along the path and the weights, as .svg or .png
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
}

pub(crate) fn run(args: Args, session: &Session) -> Result<impl Report> {
    if let Some(plot) = &args.plot {
        args.shards
            .iter()
            .try_for_each(|shard| flags::check_distinct(plot, shard))?;
    }
    let plot_file = args.plot.as_deref().map(PlotFile::new).transpose()?;
    let (found, seed) = logz::merge(&args.shards)?;
    Ok(Outcome::new(Some(found), seed, plot_file)?.report(session))
}

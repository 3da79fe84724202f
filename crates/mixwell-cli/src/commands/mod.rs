//! The commands. Each has one file, with its `Args` and a `run` that returns its report.

mod anneal;
mod chain;
mod completions;
mod demo;
mod diagnose;
mod logz;
mod merge;
mod sample;
mod score;
mod train;

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

use crate::session::Session;

#[derive(Subcommand)]
pub(crate) enum Command {
    Demo(demo::Args),
    Logz(logz::Args),
    Merge(merge::Args),
    Score(score::Args),
    Train(train::Args),
    Sample(sample::Args),
    Anneal(anneal::Args),
    Diagnose(diagnose::Args),
    Chain(chain::Args),
    Completions(completions::Args),
}

impl Command {
    pub(crate) fn run(self, session: &Session) -> Result<ExitCode> {
        match self {
            Self::Demo(args) => session.print(demo::run(args, session)?),
            Self::Logz(args) => logz::run(args, session),
            Self::Merge(args) => session.print(merge::run(args, session)?),
            Self::Score(args) => score::run(args, session),
            Self::Sample(args) => sample::run(args, session),
            Self::Train(args) => train::run(args, session),
            Self::Anneal(args) => session.print(anneal::run(args, session)?),
            Self::Diagnose(args) => diagnose::run(args, session),
            Self::Chain(args) => chain::run(args, session),
            Self::Completions(args) => session.print(completions::run(args)?),
        }
    }
}

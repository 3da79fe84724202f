//! The commands. Each has one file, with its `Args` and a `run` that returns its report.

mod completions;

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

use crate::session::Session;

#[derive(Subcommand)]
pub(crate) enum Command {
    Completions(completions::Args),
}

impl Command {
    pub(crate) fn run(self, session: &Session) -> Result<ExitCode> {
        match self {
            Self::Completions(args) => session.print(completions::run(args)?),
        }
    }
}

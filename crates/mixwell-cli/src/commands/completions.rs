//! `mixwell completions`.

use std::fmt;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;
use serde::Serialize;

use crate::Cli;
use crate::report::Report;

/// Print a script that completes mixwell's commands and flags in a shell
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  mixwell completions bash > ~/.local/share/bash-completion/completions/mixwell")]
pub(crate) struct Args {
    /// The shell to write for
    shell: Shell,
}

#[derive(Serialize)]
struct Completions {
    script: String,
}

pub(crate) fn run(args: Args) -> Result<impl Report> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "mixwell", &mut script);
    Ok(Completions {
        script: String::from_utf8(script)?,
    })
}

impl Report for Completions {}

impl fmt::Display for Completions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.script)
    }
}

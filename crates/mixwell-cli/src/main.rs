//! The `mixwell` command: arguments, progress and reports around the `mixwell` library.

mod commands;
mod flags;
mod long_run;
mod model_file;
mod plot;
mod rbm_files;
mod report;
mod session;
mod watch;

use std::process::ExitCode;

use clap::Parser;

use commands::Command;
use session::{GlobalFlags, Session};

/// Markov chains and Monte Carlo, with error bars that can be believed
#[derive(Parser)]
#[command(name = "mixwell", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    flags: GlobalFlags,
}

const AFTER_HELP: &str = "\
Example:
  mixwell demo

Exit codes:
  0         done
  1         a result was printed, but failed its own check
  2         bad arguments or input
  130, 143  stopped by Ctrl-C or SIGTERM";

fn main() -> ExitCode {
    let Cli { command, flags } = Cli::parse();
    Session::run(flags, |session| command.run(session))
}

//! What every command shares: the global flags, the clock, output and the exit code.

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::Args;

use crate::report::Report;
use crate::watch::{Signals, Watch};

const FAILED_CHECK: u8 = 1;
const BAD_INPUT: u8 = 2;

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub(crate) struct GlobalFlags {
    /// Print one JSON object in place of the report
    #[arg(long, global = true)]
    json: bool,
    /// Threads to use, which never changes a result [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = crate::flags::count::<usize>(1..=1024))]
    threads: Option<usize>,
    /// Hide progress
    #[arg(long, short, global = true)]
    quiet: bool,
}

/// One run of the program.
pub(crate) struct Session {
    flags: GlobalFlags,
    started: Instant,
    signals: Signals,
}

impl Session {
    /// Runs a command, and reports its failure or the signal that stopped it.
    pub(crate) fn run(
        flags: GlobalFlags,
        command: impl FnOnce(&Self) -> Result<ExitCode>,
    ) -> ExitCode {
        let session = Self {
            flags,
            started: Instant::now(),
            signals: Signals::default(),
        };
        let outcome = session.prepare().and_then(|()| command(&session));
        let code = outcome.unwrap_or_else(|error| {
            // With standard error closed, the exit code is all that can be said.
            let _ = writeln!(io::stderr(), "error: {error:#}");
            BAD_INPUT.into()
        });
        session.signals.exit_code().map_or(code, ExitCode::from)
    }

    fn prepare(&self) -> Result<()> {
        self.signals.listen()?;
        let threads = self.flags.threads.unwrap_or(0);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
        // As a worker, the main thread hands nothing over to another on a single core.
        pool.use_current_thread()
            .build_global()
            .context("cannot start the threads; lower --threads")
    }

    /// The observer for long work. It shows progress, and stops the work at a signal or once the
    /// program has run for `max_time`.
    pub(crate) fn watch(&self, max_time: Option<Duration>) -> Watch<'_> {
        let deadline = max_time.and_then(|limit| self.started.checked_add(limit));
        Watch::new(&self.signals, deadline, self.flags.quiet)
    }

    /// The time since the program started.
    pub(crate) fn seconds(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    /// Prints a command's result, and gives its exit code.
    pub(crate) fn print(&self, report: impl Report) -> Result<ExitCode> {
        write_stdout(|out| match self.flags.json {
            true => serde_json::to_writer(&mut *out, &report)
                .map_err(io::Error::from)
                .and_then(|()| writeln!(out)),
            false => writeln!(out, "{}", report.to_string().trim_end()),
        })?;
        Ok(if report.passed() {
            ExitCode::SUCCESS
        } else {
            FAILED_CHECK.into()
        })
    }
}

/// Writes to standard output. A reader that leaves early, as `head` does, is no failure.
fn write_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

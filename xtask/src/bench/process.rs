//! Runs programs on one core or on all, and measures them.

use std::io::read_to_string;
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{fmt, panic, thread};

use anyhow::{Context, Result, ensure};
use mixwell_bench::{Timing, fastest};
use serde::de::DeserializeOwned;
use wait4::Wait4;

use crate::workspace::read;

/// Which of the cores that this process may use a program gets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cores {
    One,
    All,
}

impl Cores {
    pub(super) fn count(self) -> usize {
        match self {
            Self::One => 1,
            Self::All => thread::available_parallelism().map_or(1, usize::from),
        }
    }

    /// Runs `command` and parses the lines of JSON among what it prints.
    pub(super) fn json_lines<T: DeserializeOwned>(self, command: &mut Command) -> Result<Vec<T>> {
        (self.confine(command, read)?.lines())
            .filter(|line| line.starts_with('{'))
            .map(|line| serde_json::from_str(line).with_context(|| format!("cannot read {line}")))
            .collect()
    }

    /// Times `command` from start to exit, by the peers' rule, with its highest peak of memory.
    pub(super) fn time(self, command: &mut Command) -> Result<Timing> {
        self.confine(command, |command| {
            let mut peak_bytes = None;
            let mut call = || {
                let timing = time_once(command)?;
                peak_bytes = peak_bytes.max(timing.peak_bytes);
                anyhow::Ok(timing.seconds)
            };
            let seconds = fastest(call()?, call)?;
            Ok(Timing {
                seconds,
                peak_bytes,
            })
        })
    }

    /// Calls `start` on a thread with these cores. On Linux, a child keeps its thread's cores.
    fn confine<T: Send>(
        self,
        command: &mut Command,
        start: impl FnOnce(&mut Command) -> Result<T> + Send,
    ) -> Result<T> {
        for library in ["RAYON", "OMP", "OPENBLAS", "MKL", "NUMBA"] {
            command.env(format!("{library}_NUM_THREADS"), self.count().to_string());
        }
        let confined = || {
            if self == Self::One {
                // The first core tends to serve interrupts.
                let last = core_affinity::get_core_ids().and_then(|mut cores| cores.pop());
                let pinned = last.is_some_and(core_affinity::set_for_current);
                ensure!(
                    pinned || !cfg!(target_os = "linux"),
                    "cannot pin to one core"
                );
            }
            start(command)
        };
        thread::scope(|scope| scope.spawn(confined).join())
            .unwrap_or_else(|cause| panic::resume_unwind(cause))
    }
}

impl fmt::Display for Cores {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.count() {
            1 => write!(formatter, "one core"),
            count => write!(formatter, "{count} cores"),
        }
    }
}

fn time_once(command: &mut Command) -> Result<Timing> {
    let start = Instant::now();
    let mut child = command
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()?;
    let complaints = child
        .stderr
        .take()
        .map(read_to_string)
        .transpose()?
        .unwrap_or_default();
    let exit = child.wait4()?;
    let seconds = start.elapsed().as_secs_f64();
    // Code 1 is a finished job whose result failed its own check, as a short run's may.
    let finished = matches!(exit.status.code(), Some(0 | 1));
    ensure!(
        finished,
        "{command:?} failed: {}\n{complaints}",
        exit.status
    );
    Ok(Timing {
        seconds,
        peak_bytes: Some(exit.rusage.maxrss),
    })
}

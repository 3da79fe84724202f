//! The flags and reports of work that is saved as it goes, or shared among processes.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use mixwell::io::{self, Checkpoint, Shard};
use serde::Serialize;

use crate::flags::{self, SeedFlag};
use crate::report::{self, Report};
use crate::session::Session;

pub(crate) const HEADING: &str = "Long runs";

#[derive(Args)]
pub(crate) struct CheckpointFlags {
    /// Save progress here, and continue from it if it exists
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    checkpoint: Option<PathBuf>,
    /// The time between saves [default: 1m]
    #[arg(long, value_name = "DURATION", value_parser = flags::duration, requires = "checkpoint", help_heading = HEADING)]
    checkpoint_every: Option<Duration>,
}

impl CheckpointFlags {
    /// The checkpoint, if it can be written and is none of the other `outputs`, and the run's seed:
    /// the one given, or else the checkpoint's, or else a new one.
    pub(crate) fn open<'a>(
        &self,
        seed: &SeedFlag,
        outputs: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<(Option<Checkpoint>, u64)> {
        let Some(path) = &self.checkpoint else {
            return Ok((None, seed.resolve()));
        };
        for output in outputs {
            flags::check_distinct(output, path)?;
        }
        io::check_writable(path)?;
        let checkpoint = self
            .checkpoint_every
            .into_iter()
            .fold(Checkpoint::new(path), Checkpoint::every);
        let seed = match seed.given() {
            Some(seed) => seed,
            None => checkpoint.seed()?.unwrap_or_else(|| seed.resolve()),
        };
        Ok((Some(checkpoint), seed))
    }
}

/// For work that has no result until it is finished.
#[derive(Args)]
pub(crate) struct PauseFlags {
    #[command(flatten)]
    pub(crate) checkpoint: CheckpointFlags,
    /// Save the checkpoint and stop after this long (30s, 5m, 2h)
    #[arg(long, value_name = "DURATION", value_parser = flags::duration, requires = "checkpoint", help_heading = HEADING)]
    pub(crate) max_time: Option<Duration>,
}

/// The result of work, or nothing if it was stopped and is safe in its checkpoint.
pub(crate) fn unless_paused<T>(
    outcome: mixwell::Result<T>,
    checkpoint: Option<&Checkpoint>,
) -> Result<Option<T>> {
    match outcome {
        Err(mixwell::Error::Stopped) if checkpoint.is_some() => Ok(None),
        other => Ok(Some(other?)),
    }
}

#[derive(Args)]
pub(crate) struct ShardFlags {
    /// Make only part I of N of the --runs, counting from 0, for `mixwell merge`
    #[arg(long, value_name = "I/N", requires_all = ["out", "runs", "seed"], conflicts_with = "plot", help_heading = HEADING)]
    shard: Option<Shard>,
    /// Where the shard goes
    #[arg(long, value_name = "FILE", requires = "shard", help_heading = HEADING)]
    out: Option<PathBuf>,
}

impl ShardFlags {
    pub(crate) fn get(&self) -> Option<(Shard, &PathBuf)> {
        self.shard.zip(self.out.as_ref())
    }
}

/// What to tell a user whose work was stopped.
pub(crate) fn how_to_continue(checkpoint: &Path) -> String {
    format!(
        "the work is saved in {}; the same command continues it",
        checkpoint.display()
    )
}

/// The report of work that has no result of its own: a shard, or a run that was stopped.
#[derive(Serialize)]
pub(crate) struct Partial {
    stopped: bool,
    checkpoint: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    shard: Option<String>,
    /// The file that was written.
    out: Option<String>,
    seconds: f64,
    seed: u64,
}

impl Partial {
    pub(crate) fn stopped(checkpoint: Option<&Checkpoint>, seed: u64, session: &Session) -> Self {
        Self {
            stopped: true,
            checkpoint: checkpoint.map(|checkpoint| checkpoint.path().display().to_string()),
            shard: None,
            out: None,
            seconds: session.seconds(),
            seed,
        }
    }

    /// The report of a shard, which is finished if it was `written`.
    pub(crate) fn of_shard(self, shard: Shard, written: Option<&PathBuf>) -> Self {
        Self {
            stopped: written.is_none(),
            shard: Some(shard.to_string()),
            out: written.map(|path| path.display().to_string()),
            ..self
        }
    }
}

impl Report for Partial {
    fn passed(&self) -> bool {
        !self.stopped
    }
}

impl fmt::Display for Partial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let outcome = match (&self.out, &self.checkpoint) {
            (Some(out), _) => ("wrote", out.clone()),
            (None, Some(checkpoint)) => ("stopped", how_to_continue(checkpoint.as_ref())),
            (None, None) => (
                "stopped",
                "nothing was written; --checkpoint keeps such work".into(),
            ),
        };
        let shard = self.shard.clone().map(|shard| ("shard", shard));
        let rest = [
            outcome,
            ("seed", self.seed.to_string()),
            ("time", report::seconds(self.seconds)),
        ];
        f.write_str(&report::facts(shard.into_iter().chain(rest)))
    }
}

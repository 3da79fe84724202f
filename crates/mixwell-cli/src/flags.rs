//! Flags and value parsers that several commands share.

use std::hash::{BuildHasher, RandomState};
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Duration;

use clap::Args;
use clap::builder::RangedU64ValueParser;

#[derive(Args)]
pub(crate) struct SeedFlag {
    /// Seed of the random numbers [default: a new one, which is reported]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

impl SeedFlag {
    pub(crate) fn given(&self) -> Option<u64> {
        self.seed
    }

    /// The seed given, or else a new one, short enough to retype and to survive any JSON reader.
    pub(crate) fn resolve(&self) -> u64 {
        self.seed
            .unwrap_or_else(|| RandomState::new().hash_one(()) >> 32)
    }
}

/// Parses a count within stated limits.
pub(crate) fn count<T: TryFrom<u64> + Clone + Send + Sync>(
    limits: RangeInclusive<u64>,
) -> RangedU64ValueParser<T> {
    RangedU64ValueParser::new().range(limits)
}

/// Parses a finite number.
pub(crate) fn finite(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|value: &f64| value.is_finite())
        .ok_or("expected a finite number")
}

/// Parses a finite number above zero.
pub(crate) fn positive(text: &str) -> Result<f64, &'static str> {
    finite(text)
        .ok()
        .filter(|&value| value > 0.0)
        .ok_or("expected a number above zero")
}

/// Parses `500ms`, `90s`, `5m` or `1h 30m`. A bare number is in seconds.
pub(crate) fn duration(text: &str) -> Result<Duration, &'static str> {
    let parsed = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    parsed
        .filter(|time| !time.is_zero())
        .ok_or("expected a time above zero, such as 30s, 5m or 2h")
}

/// Fails if writing `output` would destroy `input`.
pub(crate) fn check_distinct(output: &Path, input: &Path) -> anyhow::Result<()> {
    // A checkpoint is an input that may not exist yet.
    let place = |path: &Path| {
        path.canonicalize()
            .or_else(|_| std::path::absolute(path))
            .ok()
    };
    let is_same = place(output).is_some_and(|output| place(input) == Some(output));
    anyhow::ensure!(
        !is_same,
        "{}: this is also an input, and would be overwritten",
        output.display()
    );
    Ok(())
}

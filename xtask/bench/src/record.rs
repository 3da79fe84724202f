//! The line of JSON that a benchmark prints for each measurement.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// One job through one interface.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Record {
    /// The job, under the name that its peer driver gives it.
    pub job: String,
    /// The input, where a job has several.
    pub case: Option<String>,
    /// The unit of work per second.
    pub unit: String,
    /// The SIMD level in use.
    pub simd: String,
    /// The arguments that make the peer driver do the same work, if it can.
    pub peer_args: Option<Vec<String>>,
    /// The work that one call does.
    pub score: Score,
    /// The time of a library call, or the command that is still to be timed.
    pub run: Run,
}

/// The interface through which a job runs.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Run {
    /// A call that the benchmark has timed.
    Library(Timing),
    /// Arguments of `mixwell`. The benchmark leaves these to `xtask`, because a child process
    /// inherits the peak memory of its parent.
    Command(Vec<String>),
}

/// The cost of one call.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Timing {
    /// Wall-clock time.
    pub seconds: f64,
    /// The peak resident memory of the process, inputs included, where the system tells it.
    pub peak_bytes: Option<u64>,
}

/// What one call achieves: the numerator of its rate, and figures for the quality of its answer.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Score {
    /// Steps, effective draws, 1 / MSE: whatever the unit counts.
    pub work: f64,
    /// Named as the peer driver names them.
    pub figures: BTreeMap<String, Option<f64>>,
}

impl Score {
    /// A score with no figures.
    pub fn new(work: f64) -> Self {
        let figures = BTreeMap::new();
        Self { work, figures }
    }

    /// Adds a figure.
    #[must_use]
    pub fn figure(mut self, name: &str, value: f64) -> Self {
        self.figures.insert(name.to_owned(), Some(value));
        self
    }
}

/// The least of `first` seconds and up to four more calls of `again`, stopping once two seconds are
/// spent. This is `best_of` in the peers' `harness.py`.
pub fn fastest<E>(first: f64, mut again: impl FnMut() -> Result<f64, E>) -> Result<f64, E> {
    let mut times = vec![first];
    while times.len() < 5 && times.iter().sum::<f64>() < 2.0 {
        times.push(again()?);
    }
    Ok(times.into_iter().fold(first, f64::min))
}

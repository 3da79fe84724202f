//! Every parameter's diagnostics, and one verdict on the run.

mod parameter;
mod reason;
mod verdict;

use std::sync::Mutex;

use mixwell_core::{Error, Observer, Result, Tracker, Verdict};
use serde::{Deserialize, Serialize};

use crate::Draws;
use crate::engine::{NormalScores, SortSpace};
pub use parameter::ParameterSummary;
pub use reason::{Affected, DrawsReason};

/// What a run must reach to count as converged. The defaults are those of Vehtari et al. (2021).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Criteria {
    /// The largest R-hat allowed: 1.01 by default.
    pub max_rhat: f64,
    /// The least bulk and tail effective sample size, over all chains: 400 by default.
    pub min_ess: f64,
    /// The most divergent transitions allowed. By default they are only a warning.
    pub max_divergences: Option<usize>,
}

impl Default for Criteria {
    fn default() -> Self {
        Self {
            max_rhat: 1.01,
            min_ess: 400.0,
            max_divergences: None,
        }
    }
}

impl Criteria {
    /// The default criteria.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the largest R-hat allowed.
    pub fn max_rhat(self, max_rhat: f64) -> Self {
        Self { max_rhat, ..self }
    }

    /// Sets the least effective sample size.
    pub fn min_ess(self, min_ess: f64) -> Self {
        Self { min_ess, ..self }
    }

    /// Sets the most divergent transitions allowed.
    pub fn max_divergences(self, count: usize) -> Self {
        Self {
            max_divergences: Some(count),
            ..self
        }
    }

    /// Fails if no run could be judged by these criteria.
    pub fn check(&self) -> Result<()> {
        if self.max_rhat.is_nan() || self.max_rhat < 1.0 {
            let problem = format!("it must be 1 or more, not {}", self.max_rhat);
            return Err(Error::invalid("largest R-hat", problem));
        }
        if !(0.0..f64::INFINITY).contains(&self.min_ess) {
            let problem = format!("it must be finite and not negative, not {}", self.min_ess);
            return Err(Error::invalid("least effective sample size", problem));
        }
        Ok(())
    }
}

/// What [`summarize`] finds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// The number of chains.
    pub chains: usize,
    /// The number of draws in each.
    pub draws: usize,
    /// The diagnostics of each parameter, in order.
    pub parameters: Vec<ParameterSummary>,
    /// The number of divergent transitions, if a column named `divergent__` marks them.
    pub divergences: Option<usize>,
    /// Whether the run can be believed.
    pub verdict: Verdict<DrawsReason>,
}

impl Summary {
    /// True when no check failed. No check can see a region that no chain visited.
    pub fn is_converged(&self) -> bool {
        self.verdict.passed()
    }

    /// The parameter with this name.
    pub fn parameter(&self, name: &str) -> Option<&ParameterSummary> {
        self.parameters.iter().find(|found| found.name == name)
    }

    /// About how many more draws each chain needs to reach the effective sample size asked for,
    /// if it falls short.
    pub fn more_draws_needed(&self) -> Option<u64> {
        self.verdict
            .failures
            .iter()
            .find_map(|reason| match reason {
                DrawsReason::TooFewEffectiveDraws { more_draws, .. } => Some(*more_draws),
                _ => None,
            })
    }
}

/// Diagnoses every parameter, in parallel, and judges the run.
///
/// A parameter that is constant everywhere does not fail the verdict. Nor does a column whose name
/// ends in `__`, as Stan's sampler columns do, other than `lp__`. Each parameter is sorted once,
/// and its autocovariances stop where their sum is cut, so `n` draws cost from `O(n)` to
/// `O(n log n)`. Each worker holds at least three parameters' worth of memory, so with few, long
/// parameters there are fewer workers than threads.
pub fn summarize(draws: &Draws, criteria: &Criteria, observer: &dyn Observer) -> Result<Summary> {
    criteria.check()?;
    let [chains, length, count] = draws.shape();
    let size = chains * length;
    let scores = NormalScores::new(chains, length);
    let (workers, width) = share_out(size, count, rayon::current_num_threads());

    let mut parameters = vec![None; count];
    let tiles = Mutex::new(parameters.chunks_mut(width).zip((0..).step_by(width)));
    let next_tile = || tiles.lock().ok()?.next();
    let tracker = Tracker::new(observer, "diagnostics", 0, count as u64);
    tracker.for_each(0..workers, |_| {
        let (mut columns, mut space) = (
            mixwell_core::memory::with_huge_pages(vec![0.0; width * size]),
            SortSpace::new(size),
        );
        while let Some((tile, first)) = next_tile() {
            draws.copy_columns(first, &mut columns[..tile.len() * size]);
            for (k, column) in columns.chunks_exact_mut(size).take(tile.len()).enumerate() {
                let name = draws.name(first + k).into_owned();
                tile[k] = Some(ParameterSummary::new(
                    name, column, length, &scores, &mut space,
                ));
            }
            tracker.add(tile.len() as u64)?;
        }
        Ok(())
    })?;
    verdict::judge(draws, parameters.into_iter().flatten().collect(), criteria)
}

/// How many workers to use, and how many columns of `size` values each copies out at once.
///
/// Copying several reads each cache line of interleaved draws fewer times. Both numbers are held
/// down so that the buffers take less memory than the draws do.
fn share_out(size: usize, parameters: usize, threads: usize) -> (usize, usize) {
    /// Buffers of this many values are too small to be worth saving.
    const NEGLIGIBLE: usize = 1 << 20;
    const SORT_COLUMNS: usize = 2;
    const MAX_WIDTH: usize = 8;
    let budget = (parameters * 6 / 10).max(NEGLIGIBLE / size);
    let workers = (budget / (SORT_COLUMNS + 1)).clamp(1, threads.min(parameters));
    let widest = (budget / workers)
        .saturating_sub(SORT_COLUMNS)
        .clamp(1, MAX_WIDTH);
    let each = parameters.div_ceil(workers);
    (workers, each.div_ceil(each.div_ceil(widest)))
}

//! How long to run, and what to keep.

use mixwell_diagnostics::Criteria;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

const MAX_CHAINS: usize = 1 << 20;
/// The shortest warm-up that is chosen automatically.
const FIRST_WARMUP: u64 = 1000;
/// The numbers that a run of open length, or a streamed one, keeps by default.
const KEPT_VALUES: usize = 1 << 23;

/// The settings of a [`Run`](super::Run).
///
/// By default four chains run until R-hat is at most 1.01 and the bulk and tail effective sample
/// sizes are at least 400, after a warm-up that grows until it is long enough.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub(super) chains: usize,
    warmup: Option<u64>,
    pub(super) draws: Option<u64>,
    pub(super) max_draws: u64,
    pub(super) thin: u64,
    keep: Option<usize>,
    pub(super) criteria: Criteria,
    pub(super) names: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            chains: 4,
            warmup: None,
            draws: None,
            max_draws: 1_000_000,
            thin: 1,
            keep: None,
            criteria: Criteria::default(),
            names: Vec::new(),
        }
    }
}

impl Settings {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the number of chains, from 1 to 2^20.
    pub fn chains(self, chains: usize) -> Self {
        Self { chains, ..self }
    }

    /// Fixes the steps of warm-up in each chain.
    pub fn warmup(self, steps: u64) -> Self {
        let warmup = Some(steps);
        Self { warmup, ..self }
    }

    /// Makes exactly this many draws in each chain, converged or not. Warm-up is then by default a
    /// quarter as long, but from 1,000 to 100,000 steps.
    pub fn draws(self, draws: u64) -> Self {
        let draws = Some(draws);
        Self { draws, ..self }
    }

    /// Sets the ceiling on each chain's draws in a run of open length: a million by default.
    pub fn max_draws(self, max_draws: u64) -> Self {
        Self { max_draws, ..self }
    }

    /// Sets the largest R-hat that counts as converged.
    pub fn max_rhat(self, max_rhat: f64) -> Self {
        let criteria = self.criteria.max_rhat(max_rhat);
        Self { criteria, ..self }
    }

    /// Sets the least bulk and tail effective sample size, over all chains, that counts as converged.
    pub fn min_ess(self, min_ess: f64) -> Self {
        let criteria = self.criteria.min_ess(min_ess);
        Self { criteria, ..self }
    }

    /// Makes a draw every `steps` steps.
    pub fn thin(self, steps: u64) -> Self {
        Self {
            thin: steps,
            ..self
        }
    }

    /// Keeps at most this many of each chain's draws in memory, by dropping every other one when
    /// there are more. By default an unstreamed run of fixed length keeps all, and any other run
    /// keeps 10,000, or fewer if they are large, but always as many as its criteria need.
    pub fn keep(self, draws: usize) -> Self {
        let keep = Some(draws);
        Self { keep, ..self }
    }

    /// Names the parameters, which are otherwise `"0"`, `"1"` and so on.
    pub fn names(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        let names = names.into_iter().map(Into::into).collect();
        Self { names, ..self }
    }

    pub(super) fn check(&self) -> Result<()> {
        self.criteria.check()?;
        if !(1..=MAX_CHAINS).contains(&self.chains) {
            return Err(Error::invalid(
                "number of chains",
                "it must be from 1 to 2^20",
            ));
        }
        if self.keep.is_some_and(|keep| keep < 2) {
            return Err(Error::invalid(
                "number of draws to keep",
                "it must be at least 2",
            ));
        }
        let steps = self.most_draws().saturating_mul(self.thin);
        match (1..=1 << 53).contains(&steps) && self.first_warmup() <= 1 << 53 {
            true => Ok(()),
            false => Err(Error::invalid(
                "length of the run",
                "draws times thinning must be from 1 to 2^53, and warm-up no longer",
            )),
        }
    }

    pub(super) fn most_draws(&self) -> u64 {
        self.draws.unwrap_or(self.max_draws)
    }

    pub(super) fn first_warmup(&self) -> u64 {
        let steps = self.draws.unwrap_or(0).saturating_mul(self.thin);
        self.warmup
            .unwrap_or((steps / 4).clamp(FIRST_WARMUP, 100_000))
    }

    /// The warm-up to try if one of `steps` proves too short, unless it is not to grow.
    pub(super) fn longer_warmup(&self, steps: u64) -> Option<u64> {
        let is_open = self.warmup.is_none() && self.draws.is_none();
        is_open
            .then(|| 4 * steps)
            .filter(|longer| 2 * longer <= self.max_draws * self.thin)
    }

    /// The draws at which a run is first judged.
    pub(super) fn first_draws(&self, warmup: u64) -> u64 {
        let as_long_as_warmup = (warmup / self.thin).max(FIRST_WARMUP);
        self.draws.unwrap_or(as_long_as_warmup.min(self.max_draws))
    }

    /// How many draws each chain keeps, if one draw of it is `width` numbers.
    pub(super) fn capacity(&self, width: usize, is_streamed: bool) -> usize {
        let affordable = (KEPT_VALUES / (self.chains * width)).clamp(1000, 10_000);
        // Thinned draws are nearly independent, and half may just have been dropped.
        let for_ess = 4.0 * self.criteria.min_ess / self.chains as f64;
        let for_rhat = (20.0 / (self.criteria.max_rhat - 1.0)).min(1e6);
        let bounded = affordable.max(for_ess as usize).max(for_rhat as usize);
        let keeps_all = self.draws.is_some() && !is_streamed;
        self.keep
            .unwrap_or(if keeps_all { usize::MAX } else { bounded })
    }
}

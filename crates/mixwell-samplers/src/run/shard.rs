//! A run whose chains are shared among processes.

use std::ops::Range;

use super::{Run, Sampled, Settings, Start, StepInfo};
use crate::{Error, Kernel, Result, Seed};

impl<S: Send, K: Clone + Send + Sync, I: StepInfo> Run<S, K, I> {
    /// Only these `chains` of the run that [`new`](Self::new) would start. Its [draws](Settings::draws)
    /// must be fixed, since no shard can tell when all the chains have converged.
    pub fn shard<'a, M>(
        model: &M,
        kernel: K,
        start: impl Into<Start<'a, M::Point>>,
        settings: &Settings,
        chains: Range<u64>,
        seed: impl Into<Seed>,
    ) -> Result<Self>
    where
        M: Sampled<State = S, Point: Sync + 'a> + Sync,
        K: Kernel<M, Info = I>,
    {
        if settings.draws.is_none() {
            return Err(Error::invalid("shard", "the number of draws must be fixed"));
        }
        if chains.end > settings.chains as u64 {
            let problem = format!("it has chains {chains:?} of a run of {}", settings.chains);
            return Err(Error::invalid("shard", problem));
        }
        Self::with_chains(model, kernel, start.into(), settings, chains, seed.into())
    }

    /// Joins every [`shard`](Self::shard) of one run, given in any order. They must share a model and
    /// a seed. Running the result finishes any that were stopped, and gives the bits of a single run.
    pub fn merge(shards: impl IntoIterator<Item = Self>) -> Result<Self> {
        let invalid = |problem: &str| Error::invalid("shards", problem);
        let mut shards: Vec<Self> = shards.into_iter().collect();
        shards.sort_by_key(|shard| shard.chains.indices().start);
        let mut shards = shards.into_iter();
        let mut whole = shards.next().ok_or_else(|| invalid("none were given"))?;
        for shard in shards {
            if shard.settings != whole.settings {
                return Err(invalid("their settings differ"));
            }
            whole.chains.append(shard.chains)?;
            whole.traces.extend(shard.traces);
        }
        match (whole.chains.indices(), whole.settings.chains as u64) {
            (held, count) if held == (0..count) => Ok(whole),
            (held, count) => Err(invalid(&format!(
                "they hold chains {held:?} of a run of {count}"
            ))),
        }
    }
}

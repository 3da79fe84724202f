//! Bridges of different types behind one interface.

use std::ops::Range;

use mixwell_core::{Bridge, Kernel, Observer, Result, Seed};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::fit;
use crate::packing::{pack, unpack};
use crate::{Ais, LogWeights, Schedule, offered};

impl<'a> offered::Route<'a> for Box<dyn Runner + 'a> {
    fn along<B, K>(bridge: B, kernel: K) -> Self
    where
        B: Bridge<State: Send + Sync + Serialize + DeserializeOwned> + Clone + Send + Sync + 'a,
        K: Kernel<B> + Clone + Send + Sync + 'a,
    {
        Box::new(Route {
            bridge,
            kernel,
            unfinished: None,
        })
    }
}

pub(super) trait Runner: Send {
    /// Makes a pass, or finishes the one that was stopped.
    fn pass(
        &mut self,
        schedule: Schedule,
        runs: Range<u64>,
        seed: Seed,
        observer: &dyn Observer,
    ) -> Result<LogWeights>;

    fn save(&self) -> Result<Vec<u8>>;

    fn restore(&mut self, bytes: &[u8]) -> Result<()>;
}

struct Route<B: Bridge, K> {
    bridge: B,
    kernel: K,
    unfinished: Option<Ais<B::State>>,
}

impl<B, K> Runner for Route<B, K>
where
    B: Bridge<State: Send + Sync + Serialize + DeserializeOwned> + Clone + Send + Sync,
    K: Kernel<B> + Clone + Send + Sync,
{
    fn pass(
        &mut self,
        schedule: Schedule,
        runs: Range<u64>,
        seed: Seed,
        observer: &dyn Observer,
    ) -> Result<LogWeights> {
        let job = match &mut self.unfinished {
            Some(job) => job,
            none => none.insert(Ais::new(&self.bridge, schedule, runs, seed)?.traced(fit::MARKS)),
        };
        job.run(&self.bridge, &self.kernel, observer)?;
        let weights = job.log_weights();
        self.unfinished = None;
        Ok(weights)
    }

    fn save(&self) -> Result<Vec<u8>> {
        pack(&self.unfinished)
    }

    fn restore(&mut self, bytes: &[u8]) -> Result<()> {
        self.unfinished = unpack(bytes)?;
        Ok(())
    }
}

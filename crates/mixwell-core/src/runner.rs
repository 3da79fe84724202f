//! Many chains, run in parallel.

use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Error, Kernel, Model, Observer, Result, Seed, Streams, Tracker, Warmup};

/// Receives a block's state after each step. Any `FnMut(&S, &I) -> Result<()>` is a recorder, and
/// `()` records nothing.
pub trait Recorder<S, I> {
    /// Takes the new state and what the kernel reported.
    fn record(&mut self, state: &S, info: &I) -> Result<()>;
}

impl<S, I> Recorder<S, I> for () {
    #[inline]
    fn record(&mut self, _: &S, _: &I) -> Result<()> {
        Ok(())
    }
}

impl<S, I, F: FnMut(&S, &I) -> Result<()>> Recorder<S, I> for F {
    #[inline]
    fn record(&mut self, state: &S, info: &I) -> Result<()> {
        self(state, info)
    }
}

/// Cuts `chains` into nearly equal blocks of at most `max_lanes`, as few as will give every thread
/// of the current pool the same number.
pub fn block_ranges(chains: Range<u64>, max_lanes: usize) -> impl Iterator<Item = Range<u64>> {
    let count = chains.end.saturating_sub(chains.start);
    let threads = rayon::current_num_threads() as u64;
    let blocks = count
        .div_ceil(max_lanes.max(1) as u64)
        .next_multiple_of(threads)
        .min(count);
    let start_of =
        move |block: u64| chains.start + block * (count / blocks) + block.min(count % blocks);
    (0..blocks).map(move |block| start_of(block)..start_of(block + 1))
}

/// One chain, or several in the lanes of one state, with all that its future depends on.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
// Neighbouring blocks run on different cores, so they must not share a cache line.
#[repr(align(128))]
pub struct Block<S, K> {
    /// The index of the chain in the first lane.
    pub first_chain: u64,
    /// Steps completed, warm-up included.
    pub steps: u64,
    /// Where the chains are.
    pub state: S,
    /// This block's own copy of the kernel, with its tuning.
    pub kernel: K,
    /// A stream for each lane.
    pub streams: Streams,
}

/// Independent chains on the caller's rayon pool.
///
/// Each call names the step count to reach, not a number of further steps. So after
/// [`Error::Stopped`], the same call, on this value or on a saved copy, completes the work and gives
/// the bits of an unbroken run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Chains<S, K> {
    blocks: Vec<Block<S, K>>,
}

impl<S: Send, K: Clone + Send + Sync> Chains<S, K> {
    /// One chain for each index in `chains`, started by `start(index, its stream)`.
    ///
    /// Chain `k` is the same in any range that holds it, so ranges can be run on different machines.
    pub fn new(
        chains: Range<u64>,
        kernel: K,
        seed: impl Into<Seed>,
        start: impl Fn(u64, &mut Streams) -> Result<S> + Sync,
    ) -> Result<Self> {
        Self::in_blocks(chains, 1, kernel, seed, start)
    }

    /// Chains in blocks of up to `max_lanes`, each started by `start(first index, its streams)`.
    pub fn in_blocks(
        chains: Range<u64>,
        max_lanes: usize,
        kernel: K,
        seed: impl Into<Seed>,
        start: impl Fn(u64, &mut Streams) -> Result<S> + Sync,
    ) -> Result<Self> {
        if chains.is_empty() {
            return Err(Error::invalid("number of chains", "at least one is needed"));
        }
        let seed = seed.into().child("chain");
        let ranges: Vec<_> = block_ranges(chains, max_lanes).collect();
        let blocks = ranges.into_par_iter().map(|lanes| {
            let (first_chain, mut streams) = (lanes.start, seed.streams(lanes)?);
            let state = start(first_chain, &mut streams).map_err(|e| e.in_chain(first_chain, 0))?;
            Ok(Block {
                first_chain,
                steps: 0,
                state,
                kernel: kernel.clone(),
                streams,
            })
        });
        let blocks: Vec<Result<_>> = blocks.collect();
        Ok(Self {
            blocks: blocks.into_iter().collect::<Result<_>>()?,
        })
    }
}

impl<S, K> Chains<S, K> {
    /// The blocks, in order of chain.
    pub fn blocks(&self) -> &[Block<S, K>] {
        &self.blocks
    }

    /// The blocks, for a driver that changes states or kernels between calls.
    pub fn blocks_mut(&mut self) -> &mut [Block<S, K>] {
        &mut self.blocks
    }

    /// The indices of the chains.
    pub fn indices(&self) -> Range<u64> {
        let first = self.blocks.first().map_or(0, |block| block.first_chain);
        let lanes = self.blocks.iter().map(|block| block.streams.lanes() as u64);
        first..first + lanes.sum::<u64>()
    }

    /// Adds the chains whose indices come next, such as those that another machine ran.
    pub fn append(&mut self, later: Self) -> Result<()> {
        let (held, given) = (self.indices(), later.indices());
        if given.start != held.end {
            return Err(Error::invalid(
                "chains to append",
                format!("{given:?} do not follow {held:?}"),
            ));
        }
        self.blocks.extend(later.blocks);
        Ok(())
    }

    /// Each block's state, in order of chain.
    pub fn states(&self) -> impl ExactSizeIterator<Item = &S> {
        self.blocks.iter().map(|block| &block.state)
    }
}

impl<S: Send, K: Send> Chains<S, K> {
    /// Runs the first `steps` steps of every chain as warm-up, in which kernels adapt.
    pub fn warm_up<M>(&mut self, model: &M, steps: u64, observer: &dyn Observer) -> Result<()>
    where
        M: Model<State = S> + Sync,
        K: Kernel<M>,
    {
        let mut nothing = vec![(); self.blocks.len()];
        let tune = |kernel: &mut K, state: &mut S, rng: &mut Streams, step| {
            kernel.tune(model, state, rng, Warmup { step, steps })
        };
        self.drive("warm-up", steps, &mut nothing, observer, tune)
    }

    /// Steps every chain until it has made `until` steps in all.
    pub fn advance<M>(&mut self, model: &M, until: u64, observer: &dyn Observer) -> Result<()>
    where
        M: Model<State = S> + Sync,
        K: Kernel<M>,
    {
        self.record(model, until, &mut vec![(); self.blocks.len()], observer)
    }

    /// As [`advance`](Self::advance), showing each step of a block to that block's recorder.
    pub fn record<M, R>(
        &mut self,
        model: &M,
        until: u64,
        recorders: &mut [R],
        observer: &dyn Observer,
    ) -> Result<()>
    where
        M: Model<State = S> + Sync,
        K: Kernel<M>,
        R: Recorder<S, K::Info> + Send,
    {
        if recorders.len() != self.blocks.len() {
            let (given, needed) = (recorders.len(), self.blocks.len());
            return Err(Error::invalid(
                "recorders",
                format!("{given} given for {needed} blocks"),
            ));
        }
        let step =
            |kernel: &mut K, state: &mut S, rng: &mut Streams, _| kernel.step(model, state, rng);
        self.drive("sampling", until, recorders, observer, step)
    }

    fn drive<I, R: Recorder<S, I> + Send>(
        &mut self,
        stage: &str,
        until: u64,
        recorders: &mut [R],
        observer: &dyn Observer,
        step: impl Fn(&mut K, &mut S, &mut Streams, u64) -> Result<I> + Sync,
    ) -> Result<()> {
        let lanes = |block: &Block<S, K>| block.streams.lanes() as u64;
        let done = self
            .blocks
            .iter()
            .map(|block| lanes(block) * block.steps.min(until))
            .sum();
        let total = self
            .blocks
            .iter()
            .map(lanes)
            .sum::<u64>()
            .saturating_mul(until);
        let tracker = Tracker::new(observer, stage, done, total);
        tracker.for_each(
            self.blocks.par_iter_mut().zip(recorders),
            |(block, recorder)| {
                tracker.in_pieces(block.steps..until, lanes(block), |piece| {
                    let Block {
                        first_chain,
                        steps,
                        state,
                        kernel,
                        streams,
                    } = block;
                    run_piece(kernel, state, streams, recorder, steps, piece.end, &step)
                        .map_err(|(index, cause)| cause.in_chain(*first_chain, index))
                })
            },
        )
    }
}

/// Steps a block until it has made `until`, or fails with the index of the step. As separate
/// arguments its parts are known not to overlap, so a small state stays in registers.
#[inline(never)]
fn run_piece<K, S, I>(
    kernel: &mut K,
    state: &mut S,
    streams: &mut Streams,
    recorder: &mut impl Recorder<S, I>,
    steps: &mut u64,
    until: u64,
    step: &impl Fn(&mut K, &mut S, &mut Streams, u64) -> Result<I>,
) -> Result<(), (u64, Error)> {
    for index in *steps..until {
        let info = step(kernel, state, streams, index).map_err(|cause| (index, cause))?;
        // Counted first, since a recorder may stop a run that is later continued.
        *steps = index + 1;
        recorder
            .record(state, &info)
            .map_err(|cause| (index, cause))?;
    }
    Ok(())
}

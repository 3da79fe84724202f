//! The parts that every annealer is made of: blocks of walkers, the step that takes one to the next
//! temperature, and the driver that shares blocks among threads.

use std::ops::Range;

use mixwell_core::{Error, Kernel, Lanes, Result, Seed, Streams, Tempered, Tracker, block_ranges};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// The most walkers in one job.
pub(crate) const MAX_WALKERS: u64 = 1 << 20;

/// The runs, particles or ladders in the lanes of one state.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Walkers<S> {
    /// The index of the first lane's walker.
    pub(crate) first: u64,
    /// Steps completed.
    pub(crate) steps: u64,
    pub(crate) state: S,
    pub(crate) streams: Streams,
}

impl<S: Lanes + Send> Walkers<S> {
    /// The walkers with these `indices`, which errors call `name`, started by `draw`.
    pub(crate) fn spawn(
        name: &'static str,
        indices: Range<u64>,
        max_lanes: usize,
        seed: Seed,
        draw: impl Fn(Range<u64>, &mut Streams) -> Result<S> + Sync,
    ) -> Result<Vec<Self>> {
        check_count(
            name,
            indices.end.saturating_sub(indices.start),
            1,
            MAX_WALKERS,
        )?;
        let ranges: Vec<_> = block_ranges(indices, max_lanes).collect();
        let seed = seed.child("chain");
        let blocks = ranges
            .into_par_iter()
            .map(|lanes| Self::start(lanes, seed, &draw));
        // Collected first, so that the error given is that of the earliest block.
        blocks.collect::<Vec<_>>().into_iter().collect()
    }

    /// As [`spawn`](Self::spawn) for `0..count`, in as few blocks as can be, for one thread to move.
    pub(crate) fn pack(
        count: u64,
        max_lanes: usize,
        seed: Seed,
        draw: impl Fn(Range<u64>, &mut Streams) -> Result<S>,
    ) -> Result<Vec<Self>> {
        let (seed, width) = (seed.child("chain"), max_lanes.max(1));
        let block = |first: u64| {
            Self::start(
                first..count.min(first.saturating_add(width as u64)),
                seed,
                &draw,
            )
        };
        (0..count).step_by(width).map(block).collect()
    }

    fn start(
        lanes: Range<u64>,
        seed: Seed,
        draw: impl Fn(Range<u64>, &mut Streams) -> Result<S>,
    ) -> Result<Self> {
        let (first, mut streams) = (lanes.start, seed.streams(lanes.clone())?);
        let state = draw(lanes, &mut streams).map_err(|cause| cause.in_chain(first, 0))?;
        match state.lanes() == streams.lanes() {
            true => Ok(Self {
                first,
                steps: 0,
                state,
                streams,
            }),
            false => Err(Error::invalid(
                "starting state",
                "it must have one lane for each stream",
            )),
        }
    }
}

impl<S: Send> Crew for Walkers<S> {
    type State = S;

    fn walkers(&self) -> &Self {
        self
    }
}

impl<S> Walkers<S> {
    pub(crate) fn lanes(&self) -> usize {
        self.streams.lanes()
    }

    /// Says where `cause` happened.
    pub(crate) fn blame(&self, cause: Error) -> Error {
        cause.in_chain(self.first, self.steps)
    }

    /// Makes `moves` steps at the temperature of `path`.
    pub(crate) fn explore<T, K>(&mut self, path: &T, kernel: &mut K, moves: u64) -> Result<()>
    where
        T: Tempered<State = S>,
        K: Kernel<T>,
    {
        for _ in 0..moves {
            let outcome = kernel.step(path, &mut self.state, &mut self.streams);
            outcome.map_err(|cause| self.blame(cause))?;
            self.steps += 1;
        }
        Ok(())
    }

    /// One annealing step: weigh the walkers for the change to `beta`, then move them there.
    #[inline]
    pub(crate) fn advance<T, K>(
        &mut self,
        path: &mut T,
        kernel: &mut K,
        beta: f64,
        log_weights: &mut [f64],
    ) -> Result<()>
    where
        T: Tempered<State = S>,
        K: Kernel<T>,
    {
        if !is_lost(log_weights) {
            path.add_log_ratio(&self.state, beta, log_weights);
            check_weights(log_weights)?;
        }
        path.set_beta(beta);
        if !is_lost(log_weights) {
            kernel.step(path, &mut self.state, &mut self.streams)?;
        }
        Ok(())
    }
}

/// A lone walker of zero weight is outside the support, where a kernel has no defined move.
#[inline]
fn is_lost(log_weights: &[f64]) -> bool {
    log_weights == [f64::NEG_INFINITY]
}

/// Fails on a log weight of NaN or `+inf`.
#[inline]
pub(crate) fn check_weights(log_weights: &[f64]) -> Result<()> {
    match log_weights
        .iter()
        .find(|weight| weight.is_nan() || **weight == f64::INFINITY)
    {
        Some(&bad) => Err(Error::BadDensity(bad)),
        None => Ok(()),
    }
}

/// Fails unless the setting called `name` is from `least` to `most`.
pub(crate) fn check_count(name: &'static str, count: u64, least: u64, most: u64) -> Result<()> {
    match (least..=most).contains(&count) {
        true => Ok(()),
        false => Err(Error::invalid(
            name,
            format!("{count} is not between {least} and {most}"),
        )),
    }
}

/// A block of walkers that needs no other, with what a job keeps for it.
pub(crate) trait Crew: Send {
    /// The walkers' state.
    type State;

    fn walkers(&self) -> &Walkers<Self::State>;
}

/// The steps that the lanes of `blocks` have made, and those they will have made at `steps` each.
pub(crate) fn progress(blocks: &[impl Crew], steps: u64) -> [u64; 2] {
    blocks
        .iter()
        .map(Crew::walkers)
        .fold([0, 0], |[done, total], walkers| {
            let lanes = walkers.lanes() as u64;
            [done + lanes * walkers.steps, total + lanes * steps]
        })
}

/// Takes every block to `steps` in parallel, by calls of `run(block, path, kernel, step to reach)`.
pub(crate) fn drive<C: Crew, T: Clone + Sync, K: Clone + Sync>(
    blocks: &mut [C],
    path: &T,
    kernel: &K,
    steps: u64,
    tracker: &Tracker<'_>,
    run: impl Fn(&mut C, &mut T, &mut K, u64) -> Result<()> + Sync,
) -> Result<()> {
    // Blocks that run one after another share a kernel, and so its scratch space.
    let batch = blocks.len().div_ceil(8 * rayon::current_num_threads());
    tracker.for_each(blocks.par_chunks_mut(batch.max(1)), |blocks| {
        let (mut path, mut kernel) = (path.clone(), kernel.clone());
        blocks.iter_mut().try_for_each(|block| {
            let (done, lanes) = (block.walkers().steps, block.walkers().lanes() as u64);
            tracker.in_pieces(done..steps, lanes, |piece| {
                run(block, &mut path, &mut kernel, piece.end)
                    .map_err(|cause| block.walkers().blame(cause))
            })
        })
    })
}

//! Random paths.

mod alias;
mod coupling;

use std::ops::Range;

use mixwell_core::rand::Rng;
use mixwell_core::{Kernel, Model, Observer, Seed, Stream, Streams, Tracker};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub(crate) use self::alias::AliasTables;
use self::alias::with_step;
use crate::{Error, MarkovChain, Result, Start};

/// The most states that one call may return, over all its paths. A [`Walk`] has no limit.
pub const MAX_PATH_STATES: usize = 2_000_000_000;

/// The paths that one thread steps in turn, so that their cache misses overlap.
const LANES: usize = 16;

/// A path in progress, for one that is too long to hold. It can be saved and continued.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Walk {
    state: u32,
    rng: Stream,
}

impl Walk {
    /// The beginning of the path that [`MarkovChain::simulate`] gives for this start and seed.
    pub fn new<'a>(
        chain: &MarkovChain,
        start: impl Into<Start<'a>>,
        seed: impl Into<Seed>,
    ) -> Result<Self> {
        Ok(Starter::new(chain, start.into(), seed.into())?.walk(0))
    }

    /// Where the path is now.
    pub fn state(&self) -> usize {
        self.state as usize
    }

    /// Fills `path` with the next states.
    pub fn advance(&mut self, chain: &MarkovChain, path: &mut [u32]) -> Result<()> {
        chain.states().check(self.state())?;
        let (tables, mut state, rng) = (chain.tables(), self.state, &mut self.rng);
        with_step!(tables, step => for slot in path {
            state = step(state, rng.next_u64());
            *slot = state;
        });
        self.state = state;
        Ok(())
    }
}

/// Begins the walks of one call.
struct Starter<'a> {
    start: Start<'a>,
    cumulative: Vec<f64>,
    seed: Seed,
}

impl<'a> Starter<'a> {
    fn new(chain: &MarkovChain, start: Start<'a>, seed: Seed) -> Result<Self> {
        start.check(chain.states())?;
        let mut cumulative = match start {
            Start::State(_) => Vec::new(),
            Start::Law(law) => law.to_vec(),
        };
        (1..cumulative.len()).for_each(|state| cumulative[state] += cumulative[state - 1]);
        // The runner's purpose, so that path k is also chain k of `Chains`.
        Ok(Self {
            start,
            cumulative,
            seed: seed.child("chain"),
        })
    }

    fn walk(&self, index: usize) -> Walk {
        let mut rng = self.seed.stream(index as u64);
        let state = match self.start {
            Start::State(state) => state,
            Start::Law(law) => {
                let mass = rng.uniform() * self.cumulative[law.len() - 1];
                self.cumulative.partition_point(|&below| below < mass)
            }
        };
        Walk {
            state: state as u32,
            rng,
        }
    }
}

impl MarkovChain {
    /// The update function `phi(state, u)`: the first successor whose cumulative probability
    /// exceeds `u`, for `u` from 0 to 1. It never gives a state of probability zero.
    ///
    /// Feeding one `u` to several states couples their paths. A call costs O(successors).
    pub fn update(&self, state: usize, u: f64) -> Result<usize> {
        if !(0.0..=1.0).contains(&u) {
            return Err(Error::invalid(
                "uniform draw",
                format!("{u} is not between 0 and 1"),
            ));
        }
        let (mut below, mut last) = (0.0, state);
        for (to, p) in self.successors(state)? {
            (below, last) = (below + p, to);
            if u < below {
                break;
            }
        }
        Ok(last)
    }

    /// A path of `steps` steps: `steps + 1` states, the start first. Each step costs O(1).
    pub fn simulate<'a>(
        &self,
        start: impl Into<Start<'a>>,
        steps: usize,
        seed: impl Into<Seed>,
        observer: &dyn Observer,
    ) -> Result<Vec<u32>> {
        Ok(self
            .simulate_many(start, 1, steps, seed, observer)?
            .swap_remove(0))
    }

    /// Independent paths, interleaved on each thread. Path `k` depends on the seed and `k` alone.
    pub fn simulate_many<'a>(
        &self,
        start: impl Into<Start<'a>>,
        paths: usize,
        steps: usize,
        seed: impl Into<Seed>,
        observer: &dyn Observer,
    ) -> Result<Vec<Vec<u32>>> {
        // A path costs about sixteen states' worth of memory however short it is.
        let states = paths.saturating_mul(steps.saturating_add(1).max(16));
        Error::check_size("a simulation", states, MAX_PATH_STATES, "states")?;
        let (starter, tables) = (
            Starter::new(self, start.into(), seed.into())?,
            self.tables(),
        );
        let lanes = paths.div_ceil(rayon::current_num_threads()).clamp(1, LANES);
        let mut all = vec![Vec::new(); paths];
        let tracker = Tracker::new(observer, "simulation", 0, (paths * steps) as u64);
        tracker.for_each(all.par_chunks_mut(lanes).enumerate(), |(block, paths)| {
            let mut walks: Vec<_> = (0..paths.len())
                .map(|lane| starter.walk(block * lanes + lane))
                .collect();
            for (path, walk) in paths.iter_mut().zip(&walks) {
                *path = vec![0; steps + 1];
                path[0] = walk.state;
            }
            tracker.in_pieces(1..steps as u64 + 1, paths.len() as u64, |piece| {
                let piece = piece.start as usize..piece.end as usize;
                match (&mut walks[..], &mut *paths) {
                    ([walk], [path]) => walk.advance(self, &mut path[piece])?,
                    (walks, paths) => {
                        with_step!(tables, step => interleave(walks, paths, piece, step))
                    }
                }
                Ok(())
            })
        })?;
        Ok(all)
    }

    fn tables(&self) -> &AliasTables {
        self.shared
            .tables
            .get_or_init(|| AliasTables::new(self.matrix()))
    }
}

/// Fills `piece` of each path. The bits are drawn ahead, so that the stepping loop is short enough
/// for the processor to wait on every lane's cell at once.
fn interleave(
    walks: &mut [Walk],
    paths: &mut [Vec<u32>],
    piece: Range<usize>,
    step: impl Fn(u32, u64) -> u32,
) {
    const BATCH: usize = 64;
    let (mut words, mut states) = ([[0u64; LANES]; BATCH], [0; LANES]);
    states
        .iter_mut()
        .zip(&*walks)
        .for_each(|(state, walk)| *state = walk.state);
    for start in piece.clone().step_by(BATCH) {
        let words = &mut words[..BATCH.min(piece.end - start)];
        for (lane, walk) in walks.iter_mut().enumerate().take(LANES) {
            words
                .iter_mut()
                .for_each(|words| words[lane] = walk.rng.next_u64());
        }
        for words in &mut *words {
            for (state, word) in states.iter_mut().zip(words).take(walks.len()) {
                *state = step(*state, *word);
                *word = u64::from(*state);
            }
        }
        for (lane, path) in paths.iter_mut().enumerate().take(LANES) {
            path[start..]
                .iter_mut()
                .zip(&*words)
                .for_each(|(slot, words)| *slot = words[lane] as u32);
        }
    }
    walks
        .iter_mut()
        .zip(states)
        .for_each(|(walk, state)| walk.state = state);
}

impl Model for MarkovChain {
    type State = usize;
}

/// A chain moves the state of any model that numbers its states, itself included.
impl<M: Model<State = usize>> Kernel<M> for MarkovChain {
    type Info = ();

    #[inline]
    fn step(&mut self, _: &M, state: &mut usize, rng: &mut Streams) -> mixwell_core::Result<()> {
        self.states().check(*state)?;
        *state = self.tables().step(*state as u32, rng.next_u64()) as usize;
        Ok(())
    }
}

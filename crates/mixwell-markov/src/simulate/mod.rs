//! Random paths.

mod alias;
mod coupling;
mod walk;

use std::ops::Index;
use std::slice::ChunksExact;

use mixwell_core::memory::with_huge_pages;
use mixwell_core::rand::Rng;
use mixwell_core::{Kernel, Model, Observer, Seed, Streams, Tracker};
use rayon::prelude::*;

pub(crate) use self::alias::AliasTables;
pub use self::walk::Walk;
use self::walk::{LANES, PIECE, interleave};
use crate::{Error, MarkovChain, Result, Start};

/// The most states that one call may return, over all its paths. A [`Walk`] has no limit.
pub const MAX_PATH_STATES: usize = 2_000_000_000;

/// Paths of one length, in one buffer. `paths[k]` is path `k`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Paths {
    states: Vec<u32>,
    length: usize,
}

impl Paths {
    /// Each path in turn.
    pub fn iter(&self) -> ChunksExact<'_, u32> {
        self.states.chunks_exact(self.length)
    }

    /// Every state, path after path.
    pub fn into_states(self) -> Vec<u32> {
        self.states
    }
}

impl Index<usize> for Paths {
    type Output = [u32];

    fn index(&self, path: usize) -> &[u32] {
        &self.states[path * self.length..][..self.length]
    }
}

impl<'a> IntoIterator for &'a Paths {
    type Item = &'a [u32];
    type IntoIter = ChunksExact<'a, u32>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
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
        Ok(self.simulate_many(start, 1, steps, seed, observer)?.states)
    }

    /// Independent paths, interleaved on each thread. Path `k` depends on the seed and `k` alone.
    pub fn simulate_many<'a>(
        &self,
        start: impl Into<Start<'a>>,
        paths: usize,
        steps: usize,
        seed: impl Into<Seed>,
        observer: &dyn Observer,
    ) -> Result<Paths> {
        let length = steps.saturating_add(1);
        let states = paths.max(1).saturating_mul(length);
        Error::check_size("a simulation", states, MAX_PATH_STATES, "states")?;
        let (starter, tables) = (
            Starter::new(self, start.into(), seed.into())?,
            self.tables(),
        );
        let lanes = paths.div_ceil(rayon::current_num_threads()).clamp(1, LANES);
        let mut all = with_huge_pages(vec![0; paths * length]);
        let tracker = Tracker::new(observer, "simulation", 0, (paths * steps) as u64);
        tracker.for_each(
            all.par_chunks_mut(lanes * length).enumerate(),
            |(block, paths)| {
                let mut paths: Vec<_> = paths.chunks_mut(length).collect();
                let mut walks: Vec<_> = (0..paths.len())
                    .map(|lane| starter.walk(block * lanes + lane))
                    .collect();
                for (path, walk) in paths.iter_mut().zip(&walks) {
                    path[0] = walk.state;
                }
                let stride = PIECE / paths.len();
                for start in (1..length).step_by(stride) {
                    let piece = start..(start + stride).min(length);
                    let mut pieces: Vec<_> = paths
                        .iter_mut()
                        .map(|path| &mut path[piece.clone()])
                        .collect();
                    match &mut walks[..] {
                        [walk] => walk.advance(self, pieces[0])?,
                        walks => interleave(tables, walks, &mut pieces),
                    }
                    tracker.add((piece.len() * walks.len()) as u64)?;
                }
                Ok(())
            },
        )?;
        Ok(Paths {
            states: all,
            length,
        })
    }

    fn tables(&self) -> &AliasTables {
        self.shared
            .tables
            .get_or_init(|| AliasTables::new(self.matrix()))
    }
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

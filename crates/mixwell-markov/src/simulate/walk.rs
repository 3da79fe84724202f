//! One path, and the two ways of overlapping the cache misses of its steps.

use std::time::Instant;

use mixwell_core::memory::with_huge_pages;
use mixwell_core::rand::Rng;
use mixwell_core::{Observer, Seed, Stream, Tracker};
use serde::{Deserialize, Serialize};

use super::Starter;
use super::alias::{AliasTables, with_step};
use crate::{MarkovChain, Result, Start};

/// The paths that one thread steps in turn.
pub(super) const LANES: usize = 16;
/// The steps of one path between two reports to an observer.
pub(super) const PIECE: usize = 1 << 24;

/// A path in progress, for one that is too long to hold. It can be saved and continued.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Walk {
    pub(super) state: u32,
    pub(super) rng: Stream,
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
    pub fn advance(&mut self, chain: &MarkovChain, mut path: &mut [u32]) -> Result<()> {
        const PILOT: usize = 1 << 14;
        const WAITS_ON_MEMORY_NS: u128 = 10;
        chain.states().check(self.state())?;
        let tables = chain.tables();
        // Two paths on n states take about n steps to meet, so a segment must be longer than that.
        if path.len() >= 2 * LANES * chain.size().max(PILOT) {
            let (pilot, rest) = path.split_at_mut(2 * PILOT);
            self.step_through(tables, &mut pilot[..PILOT]);
            let clock = Instant::now();
            self.step_through(tables, &mut pilot[PILOT..]);
            // The clock chooses only the speed: both ways give the same path.
            path = match clock.elapsed().as_nanos() > WAITS_ON_MEMORY_NS * PILOT as u128 {
                true => self.speculate(tables, rest),
                false => rest,
            };
        }
        self.step_through(tables, path);
        Ok(())
    }

    /// Takes `steps` steps and returns the share of the path spent in each state, its start included.
    /// `record` is shown the path in pieces.
    pub fn frequencies(
        &mut self,
        chain: &MarkovChain,
        steps: u64,
        mut record: impl FnMut(&[u32]) -> Result<()>,
        observer: &dyn Observer,
    ) -> Result<Vec<f64>> {
        chain.states().check(self.state())?;
        let tracker = Tracker::new(observer, "simulation", 0, steps);
        // A small chain repeats states, and with one counter each visit would wait for the last.
        let copies = if chain.size() <= 64 { 8 } else { 1 };
        let mut visits = vec![0u64; copies * chain.size()];
        visits[copies * self.state()] = 1;
        record(&[self.state])?;
        let length = (8 * LANES)
            .saturating_mul(chain.size())
            .clamp(1 << 20, PIECE);
        let mut buffer = with_huge_pages(vec![0; steps.min(length as u64) as usize]);
        for done in (0..steps).step_by(length) {
            let piece = &mut buffer[..(steps - done).min(length as u64) as usize];
            self.advance(chain, piece)?;
            for (turn, &state) in piece.iter().enumerate() {
                visits[copies * state as usize + (turn & (copies - 1))] += 1;
            }
            record(piece)?;
            tracker.add(piece.len() as u64)?;
        }
        Ok(visits
            .chunks(copies)
            .map(|counts| counts.iter().sum::<u64>() as f64 / (steps as f64 + 1.0))
            .collect())
    }

    #[inline(never)]
    fn step_through(&mut self, tables: &AliasTables, path: &mut [u32]) {
        // A local generator stays in registers.
        let (mut state, mut rng) = (self.state, self.rng.clone());
        with_step!(tables, step => for slot in path {
            state = step(state, rng.next_u64());
            *slot = state;
        });
        *self = Self { state, rng };
    }

    /// Fills equal segments of `path` side by side, and returns the few slots left over.
    ///
    /// Each segment has its true random numbers and a guessed start. It is then redone from its true
    /// start until the two versions meet, after which they are the same.
    fn speculate<'a>(&mut self, tables: &AliasTables, path: &'a mut [u32]) -> &'a mut [u32] {
        let length = path.len() / LANES;
        let (whole, rest) = path.split_at_mut(length * LANES);
        let mut segments: Vec<_> = whole.chunks_mut(length).collect();
        let mut guesses = Vec::new();
        for _ in 0..LANES {
            guesses.push(self.clone());
            let mut rng = self.rng.clone();
            (0..length).for_each(|_| _ = rng.next_u64());
            self.rng = rng;
        }
        interleave(tables, &mut guesses.clone(), &mut segments);
        for (segment, mut guess) in segments.into_iter().zip(guesses) {
            for slot in &mut *segment {
                self.state = tables.step(self.state, guess.rng.next_u64());
                if std::mem::replace(slot, self.state) == self.state {
                    break;
                }
            }
            self.state = segment[length - 1];
        }
        rest
    }
}

/// Fills up to [`LANES`] paths of one length. The bits are drawn ahead, so that the stepping loop is
/// short enough for the processor to wait on every lane's cell at once.
pub(super) fn interleave(tables: &AliasTables, walks: &mut [Walk], paths: &mut [&mut [u32]]) {
    const BATCH: usize = 64;
    let (mut words, mut states) = ([[0u64; LANES]; BATCH], [0; LANES]);
    states
        .iter_mut()
        .zip(&*walks)
        .for_each(|(state, walk)| *state = walk.state);
    let length = paths[0].len();
    for start in (0..length).step_by(BATCH) {
        let words = &mut words[..BATCH.min(length - start)];
        for (lane, walk) in walks.iter_mut().enumerate().take(LANES) {
            words
                .iter_mut()
                .for_each(|words| words[lane] = walk.rng.next_u64());
        }
        with_step!(tables, step => for words in &mut *words {
            for (state, word) in states.iter_mut().zip(words).take(walks.len()) {
                *state = step(*state, *word);
                *word = u64::from(*state);
            }
        });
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn speculation_gives_the_plain_path_whether_or_not_segments_meet() {
        let meets = [[0.9, 0.1, 0.0], [0.0, 0.9, 0.1], [0.2, 0.1, 0.7]];
        let never_meets = [[0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [1.0, 0.0, 0.0]];
        for chain in [meets, never_meets].map(|rows| MarkovChain::new(rows).unwrap()) {
            let (mut plain, mut expected) = (Walk::new(&chain, 0, 1).unwrap(), [0; 1607]);
            let (mut quick, mut found) = (plain.clone(), expected);
            plain.step_through(chain.tables(), &mut expected);
            let rest = quick.speculate(chain.tables(), &mut found);
            quick.step_through(chain.tables(), rest);
            assert_eq!((found, quick), (expected, plain));
        }
    }
}

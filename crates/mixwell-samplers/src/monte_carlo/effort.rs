//! How many independent draws to make, and making them in parallel.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use mixwell_core::Tracker;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{Error, Estimate, Observer, Result, Seed, Stream};

/// How long to go on drawing: to a count (100,000 by default), or to a tolerance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Effort {
    draws: Option<u64>,
    tolerance: Option<f64>,
    relative_tolerance: Option<f64>,
}

impl Effort {
    /// The default effort.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes this many draws. With a tolerance it is the ceiling, which is 10^9 by default.
    pub fn draws(self, draws: u64) -> Self {
        let draws = Some(draws);
        Self { draws, ..self }
    }

    /// Stops once the estimate is reliable and its 95% interval is within this of its value.
    pub fn tolerance(self, half_width: f64) -> Self {
        let tolerance = Some(half_width);
        Self { tolerance, ..self }
    }

    /// As [`tolerance`](Self::tolerance), as a fraction of the value. With both, either suffices.
    pub fn relative_tolerance(self, fraction: f64) -> Self {
        Self {
            relative_tolerance: Some(fraction),
            ..self
        }
    }

    fn tolerances(self) -> impl Iterator<Item = f64> {
        self.tolerance.into_iter().chain(self.relative_tolerance)
    }

    pub(crate) fn most_draws(self) -> u64 {
        let has_tolerance = self.tolerances().next().is_some();
        self.draws.unwrap_or(if has_tolerance {
            1_000_000_000
        } else {
            100_000
        })
    }

    /// The half-width that `estimate` is to reach, if any.
    pub(crate) fn goal<R>(self, estimate: &Estimate<R>) -> Option<f64> {
        let relative = self
            .relative_tolerance
            .map(|share| share * estimate.value.abs());
        self.tolerance.into_iter().chain(relative).reduce(f64::max)
    }

    pub(crate) fn is_met<R>(self, estimate: &Estimate<R>) -> bool {
        let is_narrow = self
            .goal(estimate)
            .is_some_and(|goal| estimate.half_width() <= goal);
        is_narrow && estimate.is_reliable()
    }

    fn check(self) -> Result<()> {
        if !(1..=1 << 53).contains(&self.most_draws()) {
            return Err(Error::invalid(
                "number of draws",
                "it must be from 1 to 2^53",
            ));
        }
        match self.tolerances().all(|tolerance| tolerance > 0.0) {
            true => Ok(()),
            false => Err(Error::invalid("tolerance", "it must be positive")),
        }
    }
}

/// What is kept of a run of consecutive draws.
pub(crate) trait Merge: Send + Sync {
    /// Takes in the draws that follow these.
    fn merge(&mut self, later: Self);
}

impl<T: Send + Sync> Merge for Vec<T> {
    fn merge(&mut self, mut later: Self) {
        self.append(&mut later);
    }
}

/// Independent draws in numbered batches, each with its own stream, merged in order.
///
/// Rounds grow by half, and a tolerance is checked after each. The cuts depend on the settings alone,
/// never on threads or on where a run was stopped.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Batches<A> {
    pub(crate) effort: Effort,
    seed: Seed,
    round: Range<u64>,
    pub(crate) done: u64,
    pub(crate) kept: A,
}

/// A round has about this many batches, so that slow draws are shared among threads too.
const BATCHES_PER_ROUND: u64 = 128;
const FIRST_ROUND: u64 = 1024;
const LONGEST_BATCH: u64 = 1 << 15;

impl<A: Merge> Batches<A> {
    pub(crate) fn new(effort: Effort, seed: Seed, kept: A) -> Self {
        Self {
            effort,
            seed,
            round: 0..0,
            done: 0,
            kept,
        }
    }

    /// Draws until `is_enough` or the effort is spent, in all a multiple of `period`. `batch` gets
    /// the numbers of its draws, which start at an even one, and what has been kept of some earlier.
    pub(crate) fn run(
        &mut self,
        period: u64,
        observer: &dyn Observer,
        batch: impl Fn(Range<u64>, &mut Stream, &A) -> Result<A> + Sync,
        is_enough: impl Fn(&A) -> bool,
    ) -> Result<()> {
        self.effort.check()?;
        let total = self.effort.most_draws().next_multiple_of(period);
        let tracker = Tracker::new(observer, "drawing", self.done, total);
        let reports = Reports::new(&tracker);
        while self.done < total {
            if self.done == self.round.end {
                if self.done > 0 && is_enough(&self.kept) {
                    break;
                }
                let longest = BATCHES_PER_ROUND * LONGEST_BATCH;
                let length = match self.effort.tolerances().next() {
                    Some(_) => (self.done / 2).clamp(FIRST_ROUND, longest),
                    // With nothing to check, rounds only cost a wait for the threads.
                    None => (2 * self.done).clamp(64 * FIRST_ROUND, longest),
                };
                let end = (self.done + length).next_multiple_of(2 * period);
                self.round = self.done..end.min(total);
            }
            let length = (self.round.end - self.round.start).div_ceil(BATCHES_PER_ROUND);
            // Keying a stream costs as much as hundreds of cheap draws, so batches grow early.
            let length = length
                .max(self.round.start / 32)
                .min(LONGEST_BATCH)
                .next_multiple_of(16);
            let starts = (self.done..self.round.end).step_by(length as usize);
            let ranges = starts.map(|start| start..self.round.end.min(start + length));
            let ranges: Vec<_> = ranges.take(2 * BATCHES_PER_ROUND as usize).collect();

            let mut outcomes: Vec<Option<A>> = ranges.iter().map(|_| None).collect();
            let ended =
                tracker.for_each(outcomes.par_iter_mut().zip(&ranges), |(outcome, range)| {
                    let mut rng = self.seed.stream(range.start);
                    *outcome = Some(batch(range.clone(), &mut rng, &self.kept)?);
                    reports.add(range.end - range.start)
                });
            for (outcome, range) in outcomes.into_iter().map_while(|done| done).zip(ranges) {
                self.kept.merge(outcome);
                self.done = range.end;
            }
            ended?;
            reports.flush()?;
        }
        Ok(())
    }
}

/// Relays work to a tracker about a hundred times a second, however short the batches.
struct Reports<'a> {
    tracker: &'a Tracker<'a>,
    clock: Instant,
    tick: AtomicU64,
    unreported: AtomicU64,
}

impl<'a> Reports<'a> {
    fn new(tracker: &'a Tracker<'a>) -> Self {
        Self {
            tracker,
            clock: Instant::now(),
            tick: 0.into(),
            unreported: 0.into(),
        }
    }

    fn add(&self, work: u64) -> Result<()> {
        self.unreported.fetch_add(work, Relaxed);
        let tick = self.clock.elapsed().as_millis() as u64 / 10;
        match self.tick.fetch_max(tick, Relaxed) < tick {
            true => self.flush(),
            false => Ok(()),
        }
    }

    fn flush(&self) -> Result<()> {
        self.tracker.add(self.unreported.swap(0, Relaxed))
    }
}

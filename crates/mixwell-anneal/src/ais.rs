//! Annealed importance sampling.

use std::ops::Range;

use mixwell_core::{
    Bridge, Error, Kernel, Lanes, Observer, Result, Seed, Streams, Tempered, Tracker,
};
use serde::{Deserialize, Serialize};

use crate::walkers::{self, Crew, MAX_WALKERS, Walkers, check_weights};
use crate::{AisResult, LogWeights, Schedule};

/// Estimates log Z by one pass of `runs` runs along `bridge`. See [`Ais`].
pub fn ais<B, K>(
    bridge: &B,
    kernel: &K,
    schedule: Schedule,
    runs: u64,
    seed: impl Into<Seed>,
    observer: &dyn Observer,
) -> Result<AisResult<B::State>>
where
    B: Bridge<State: Send> + Clone + Sync,
    K: Kernel<B> + Clone + Sync,
{
    let mut job = Ais::new(bridge, schedule, 0..runs, seed)?;
    job.run(bridge, kernel, observer)?;
    job.finish()
}

/// Estimates `log(Z_last / Z_first)` between two unnormalised densities on `path`, from `draw`s at
/// the first temperature of `schedule`. They must be exact and independent; see [`Ais::from_draws`].
///
/// `draw(indices, streams)` makes the state of one run.
pub fn ais_ratio<T, K>(
    path: &T,
    kernel: &K,
    schedule: Schedule,
    runs: u64,
    draw: impl Fn(Range<u64>, &mut Streams) -> Result<T::State> + Sync,
    seed: impl Into<Seed>,
    observer: &dyn Observer,
) -> Result<AisResult<T::State>>
where
    T: Tempered<State: Send> + Clone + Sync,
    K: Kernel<T> + Clone + Sync,
{
    let mut job = Ais::from_draws(schedule, 0..runs, 1, seed, draw)?;
    job.run(path, kernel, observer)?;
    job.finish()
}

/// A pass of annealed importance sampling (Neal 2001), which can be stopped, saved and continued.
///
/// A run starts from an exact draw `x` at the first temperature. For each later one it multiplies its
/// weight by `p_next(x) / p_current(x)`, then moves `x` once with the kernel at the new temperature.
/// The mean weight is an unbiased estimate of `Z_last / Z_first`, and the weighted final states are
/// draws at the last temperature. The cost is one kernel step for each run and temperature.
///
/// Healthy weights do not show that every mode was found.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ais<S> {
    schedule: Schedule,
    /// Log Z at the first temperature, or zero where only the ratio is wanted.
    log_z_start: f64,
    /// The steps after which log weights are kept.
    marks: Vec<usize>,
    blocks: Vec<Runs<S>>,
}

/// The runs in the lanes of one state.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Runs<S> {
    walkers: Walkers<S>,
    log_weights: Vec<f64>,
    /// The log weights at each mark passed.
    trace: Vec<f64>,
}

impl<S: Lanes + Send> Ais<S> {
    /// The most runs in one value. More can be made as several ranges and merged.
    pub const MAX_RUNS: u64 = MAX_WALKERS;

    /// The runs with these indices, each at its own draw from the base. `schedule` starts at 0.
    ///
    /// Run `k` is the same in any range that holds it, so ranges can be run on different machines.
    pub fn new<B>(
        bridge: &B,
        schedule: Schedule,
        runs: Range<u64>,
        seed: impl Into<Seed>,
    ) -> Result<Self>
    where
        B: Bridge<State = S> + Sync,
    {
        if schedule.start() != 0.0 {
            return Err(Error::invalid(
                "schedule",
                "runs from the base must start at 0",
            ));
        }
        let draw = |_, rng: &mut Streams| bridge.draw_base(rng);
        let job = Self::from_draws(schedule, runs, bridge.max_lanes(), seed, draw)?;
        Ok(Self {
            log_z_start: bridge.log_z_base(),
            ..job
        })
    }

    /// Runs that start from the caller's own draws, to estimate `log(Z_last / Z_first)` when neither
    /// is known, or to anneal in reverse.
    ///
    /// `draw(indices, streams)` makes the state for up to `max_lanes` runs. The estimate is unbiased
    /// only if these are exact, independent draws at the schedule's first temperature.
    pub fn from_draws(
        schedule: Schedule,
        runs: Range<u64>,
        max_lanes: usize,
        seed: impl Into<Seed>,
        draw: impl Fn(Range<u64>, &mut Streams) -> Result<S> + Sync,
    ) -> Result<Self> {
        if schedule.steps() == 0 {
            return Err(Error::invalid("schedule", "it has no steps"));
        }
        let seed = seed.into().child("annealing");
        let start = |walkers: Walkers<S>| Runs {
            log_weights: vec![0.0; walkers.lanes()],
            trace: Vec::new(),
            walkers,
        };
        let blocks = Walkers::spawn("number of runs", runs, max_lanes, seed, draw)?;
        let blocks = blocks.into_iter().map(start).collect();
        Ok(Self {
            schedule,
            log_z_start: 0.0,
            marks: Vec::new(),
            blocks,
        })
    }

    /// Also keeps every run's log weight at up to `marks` evenly spaced steps, the last among them.
    /// Call it before [`run`](Self::run).
    pub fn traced(self, marks: usize) -> Self {
        let steps = self.schedule.steps();
        let count = marks.min(steps);
        Self {
            marks: (1..=count).map(|mark| mark * steps / count).collect(),
            ..self
        }
    }

    /// Takes every run to the end of the schedule. After [`Error::Stopped`], the same call on this
    /// value or a saved copy gives the bits of an unbroken pass.
    pub fn run<T, K>(&mut self, path: &T, kernel: &K, observer: &dyn Observer) -> Result<()>
    where
        T: Tempered<State = S> + Clone + Sync,
        K: Kernel<T> + Clone + Sync,
    {
        let (betas, marks) = (self.schedule.betas(), &self.marks);
        let steps = self.schedule.steps() as u64;
        let [done, total] = walkers::progress(&self.blocks, steps);
        let tracker = Tracker::new(observer, "annealing", done, total);
        let anneal = |runs: &mut Runs<S>, path: &mut T, kernel: &mut K, until| {
            runs.anneal(path, kernel, betas, marks, until)
        };
        walkers::drive(&mut self.blocks, path, kernel, steps, &tracker, anneal)
    }

    /// The weights of the runs that have reached the end: all of them, unless the pass was stopped.
    pub fn log_weights(&self) -> LogWeights {
        let finished = || {
            self.blocks
                .iter()
                .filter(|runs| runs.walkers.steps == self.schedule.steps() as u64)
        };
        let at_mark = |(index, &step): (usize, &usize)| {
            let lanes =
                finished().flat_map(|runs| runs.trace.chunks(runs.log_weights.len()).nth(index));
            (
                self.schedule.betas()[step],
                lanes.flatten().copied().collect(),
            )
        };
        LogWeights {
            log_z_start: self.log_z_start,
            values: finished()
                .flat_map(|runs| &runs.log_weights)
                .copied()
                .collect(),
            trace: self.marks.iter().enumerate().map(at_mark).collect(),
        }
    }

    /// The estimate from the runs that have reached the end, with their states.
    pub fn finish(self) -> Result<AisResult<S>> {
        let (weights, steps) = (self.log_weights(), self.schedule.steps() as u64);
        let was_stopped = self.blocks.iter().any(|runs| runs.walkers.steps < steps);
        let finished = self
            .blocks
            .into_iter()
            .filter(|runs| runs.walkers.steps == steps);
        AisResult::new(
            weights,
            finished.map(|runs| runs.walkers.state).collect(),
            was_stopped,
        )
    }
}

impl<S: Send> Crew for Runs<S> {
    type State = S;

    fn walkers(&self) -> &Walkers<S> {
        &self.walkers
    }
}

impl<S> Runs<S> {
    fn anneal<T, K>(
        &mut self,
        path: &mut T,
        kernel: &mut K,
        betas: &[f64],
        marks: &[usize],
        until: u64,
    ) -> Result<()>
    where
        T: Tempered<State = S>,
        K: Kernel<T>,
    {
        let Self {
            walkers,
            log_weights,
            trace,
        } = self;
        let first = walkers.steps as usize;
        path.set_beta(betas[first]);
        if first == 0 && betas[0] == 1.0 {
            // The draws are the goal's, so the first importance step is from it to its stand-in. A
            // move follows, which makes the run the mirror image of one that ends here.
            path.add_log_correction(&walkers.state, log_weights);
            log_weights
                .iter_mut()
                .for_each(|weight| *weight = 0.0 - *weight);
            kernel.step(path, &mut walkers.state, &mut walkers.streams)?;
        }
        let mut marks = marks[trace.len() / log_weights.len()..].iter().peekable();
        for step in first + 1..=until as usize {
            walkers.advance(path, kernel, betas[step], log_weights)?;
            if step + 1 == betas.len() && betas[step] == 1.0 {
                path.add_log_correction(&walkers.state, log_weights);
                check_weights(log_weights)?;
            }
            if marks.next_if_eq(&&step).is_some() {
                trace.extend_from_slice(log_weights);
            }
            walkers.steps += 1;
        }
        Ok(())
    }
}

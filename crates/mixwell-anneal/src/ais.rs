//! Annealed importance sampling.

use std::ops::Range;

use mixwell_core::{
    Block, Bridge, Chains, Error, Kernel, Lanes, Observer, Result, Seed, Streams, Tempered, Tracker,
};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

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
    first_run: u64,
    steps: u64,
    state: S,
    streams: Streams,
    log_weights: Vec<f64>,
    /// The log weights at each mark passed.
    trace: Vec<f64>,
}

impl<S: Lanes + Send> Ais<S> {
    /// The most runs in one value. More can be made as several ranges and merged.
    pub const MAX_RUNS: u64 = 1 << 20;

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
        let count = runs.end.saturating_sub(runs.start);
        if !(1..=Self::MAX_RUNS).contains(&count) {
            let problem = format!("{count} is not between 1 and {}", Self::MAX_RUNS);
            return Err(Error::invalid("number of runs", problem));
        }
        if schedule.steps() == 0 {
            return Err(Error::invalid("schedule", "it has no steps"));
        }
        let chains = Chains::in_blocks(
            runs,
            max_lanes,
            (),
            seed.into().child("annealing"),
            |first, rng| {
                let state = draw(first..first + rng.lane_count() as u64, rng)?;
                match state.lanes() == rng.lane_count() {
                    true => Ok(state),
                    false => Err(Error::invalid(
                        "starting state",
                        "it must have one lane for each run",
                    )),
                }
            },
        )?;
        let start = |Block {
                         first_chain,
                         state,
                         streams,
                         ..
                     }: Block<S, ()>| {
            let log_weights = vec![0.0; state.lanes()];
            Runs {
                first_run: first_chain,
                steps: 0,
                state,
                streams,
                log_weights,
                trace: Vec::new(),
            }
        };
        let blocks = chains.into_blocks().into_iter().map(start).collect();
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
        let (betas, marks, steps) = (
            self.schedule.betas(),
            &self.marks,
            self.schedule.steps() as u64,
        );
        let lanes = |runs: &Runs<S>| runs.log_weights.len() as u64;
        let done = self
            .blocks
            .iter()
            .map(|runs| lanes(runs) * runs.steps)
            .sum();
        let total = self.blocks.iter().map(lanes).sum::<u64>() * steps;
        let tracker = Tracker::new(observer, "annealing", done, total);
        // Blocks that run one after another share a kernel, and so its scratch space.
        let batch = self.blocks.len().div_ceil(8 * rayon::current_num_threads());
        tracker.for_each(self.blocks.par_chunks_mut(batch), |blocks| {
            let (mut path, mut kernel) = (path.clone(), kernel.clone());
            blocks.iter_mut().try_for_each(|runs| {
                tracker.in_pieces(runs.steps..steps, lanes(runs), |piece| {
                    let outcome = runs.anneal(&mut path, &mut kernel, betas, marks, piece.end);
                    outcome.map_err(|cause| cause.in_chain(runs.first_run, runs.steps))
                })
            })
        })
    }

    /// The weights of the runs that have reached the end: all of them, unless the pass was stopped.
    pub fn log_weights(&self) -> LogWeights {
        let finished = || {
            self.blocks
                .iter()
                .filter(|runs| runs.steps == self.schedule.steps() as u64)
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
        let was_stopped = self.blocks.iter().any(|runs| runs.steps < steps);
        let finished = self.blocks.into_iter().filter(|runs| runs.steps == steps);
        AisResult::new(
            weights,
            finished.map(|runs| runs.state).collect(),
            was_stopped,
        )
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
        let first = self.steps as usize;
        path.set_beta(betas[first]);
        if first == 0 && betas[0] == 1.0 {
            // The draws are the goal's, so the first importance step is from it to its stand-in.
            path.add_log_correction(&self.state, &mut self.log_weights);
            self.log_weights
                .iter_mut()
                .for_each(|log_weight| *log_weight = -*log_weight);
        }
        let mut marks = marks[self.trace.len() / self.log_weights.len()..]
            .iter()
            .peekable();
        for (step, &beta) in betas
            .iter()
            .enumerate()
            .take(until as usize + 1)
            .skip(first + 1)
        {
            // A run of zero weight is outside the support, where a kernel has no defined move.
            if self.log_weights != [f64::NEG_INFINITY] {
                advance(
                    path,
                    kernel,
                    &mut self.state,
                    &mut self.streams,
                    beta,
                    &mut self.log_weights,
                )?;
            }
            if step + 1 == betas.len() && beta == 1.0 {
                path.add_log_correction(&self.state, &mut self.log_weights);
            }
            if marks.next_if_eq(&&step).is_some() {
                self.trace.extend_from_slice(&self.log_weights);
            }
            self.steps += 1;
        }
        Ok(())
    }
}

/// One annealing step: weigh the states for the change to `beta`, then move them there.
#[inline]
fn advance<T: Tempered, K: Kernel<T>>(
    path: &mut T,
    kernel: &mut K,
    state: &mut T::State,
    rng: &mut Streams,
    beta: f64,
    log_weights: &mut [f64],
) -> Result<()> {
    path.add_log_ratio(state, beta, log_weights);
    if let Some(&bad) = log_weights
        .iter()
        .find(|weight| weight.is_nan() || **weight == f64::INFINITY)
    {
        return Err(Error::BadDensity(bad));
    }
    path.set_beta(beta);
    if log_weights != [f64::NEG_INFINITY] {
        kernel.step(path, state, rng)?;
    }
    Ok(())
}

//! Independent ladders on a bridge, for log Z.

use mixwell_core::{
    Bridge, Error, Estimate, Kernel, Lanes, Observer, Result, Seed, Streams, Tracker,
};
use serde::{Deserialize, Serialize};

use super::{MAX_RUNGS, Rungs, check_ladder, ladder};
use crate::replicates::pool;
use crate::walkers::{self, MAX_WALKERS, Walkers, check_count};
use crate::{LogWeights, Reason, Schedule};

/// Fewer round trips than this, over all ladders, cannot have weighed the modes.
const MIN_ROUND_TRIPS: u64 = 30;
const MAX_SCANS: u64 = 1 << 40;

/// Estimates log Z as the integral over `beta` of the mean of `d log p / d beta` (Gelman and Meng
/// 1998), by 16 [`Ladders`] at the temperatures of `ladder`, which starts at 0. Each makes `scans`
/// scans after half as many to settle. See [`LadderResult::integral`].
pub fn thermodynamic_integration<B, K>(
    bridge: &B,
    kernel: &K,
    ladder: Schedule,
    scans: u64,
    seed: impl Into<Seed>,
    observer: &dyn Observer,
) -> Result<Estimate<Reason>>
where
    B: Bridge<State: Send> + Clone + Sync,
    K: Kernel<B> + Clone + Sync,
{
    let mut job = Ladders::new(bridge, ladder, 16, seed)?;
    job.run(bridge, kernel, scans.div_ceil(2), observer)?;
    job.start_round();
    job.run(bridge, kernel, scans, observer)?;
    job.result()?.integral.ok_or_else(|| {
        Error::invalid(
            "bridge",
            "its support changes with temperature, so it has no such integral",
        )
    })
}

/// Independent ladders of [parallel tempering](super::ParallelTempering) on the same temperatures,
/// which can be stopped, saved and continued. [`pt_log_z`](crate::pt_log_z) drives them to a tolerance.
///
/// The work goes in rounds, and a result rests on the last round alone: earlier ones let the states
/// settle and show where to move the rungs. The kernel is used as it is given. Ladders run in parallel.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ladders<S> {
    ladder: Schedule,
    log_z_base: f64,
    blocks: Vec<Walkers<Rungs<S>>>,
}

/// What a round of [`Ladders`] shows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LadderResult {
    /// Log Z at the last temperature by stepping stones: the sum over gaps of `log mean(p_next / p)`.
    /// The error comes from the spread of the ladders. Too few round trips make it unreliable.
    pub log_z: Estimate<Reason>,
    /// The same by thermodynamic integration, with the corrected trapezium rule. The stepping stones
    /// have no error from the spacing, so the interval is widened by the distance to them. There is
    /// none if the support changes with temperature.
    pub integral: Option<Estimate<Reason>>,
    /// Each ladder's own stepping-stone estimate.
    pub replicates: LogWeights,
    /// Over all ladders; see [`Rungs::round_trips`].
    pub round_trips: u64,
    /// For each gap; see [`Rungs::rejection_rates`].
    pub rejection_rates: Vec<f64>,
}

impl<S: Lanes + Send> Ladders<S> {
    /// `count` ladders, with a draw from the base at each temperature of `ladder`, which starts at 0.
    pub fn new<B>(bridge: &B, ladder: Schedule, count: u64, seed: impl Into<Seed>) -> Result<Self>
    where
        B: Bridge<State = S> + Sync,
    {
        check_ladder(&ladder)?;
        if ladder.start() != 0.0 {
            return Err(Error::invalid("ladder", "it must start at 0"));
        }
        check_count(
            "number of ladders",
            count,
            1,
            MAX_WALKERS / ladder.betas().len() as u64,
        )?;
        let (seed, draw) = (seed.into().child("ladders"), |_, rng: &mut Streams| {
            bridge.draw_base(rng)
        });
        let climb = |Walkers {
                         first,
                         steps,
                         state,
                         mut streams,
                     }| {
            let above = (0..ladder.steps()).map(|_| bridge.draw_base(&mut streams));
            let state = Rungs::new(
                [Ok(state)]
                    .into_iter()
                    .chain(above)
                    .collect::<Result<_>>()?,
            )?;
            Ok(Walkers {
                first,
                steps,
                state,
                streams,
            })
        };
        let blocks = Walkers::spawn(
            "number of ladders",
            0..count,
            bridge.max_lanes(),
            seed,
            draw,
        )?;
        Ok(Self {
            blocks: blocks.into_iter().map(climb).collect::<Result<_>>()?,
            log_z_base: bridge.log_z_base(),
            ladder,
        })
    }

    /// The temperatures.
    pub fn ladder(&self) -> &Schedule {
        &self.ladder
    }

    /// The states, in blocks whose lanes are the ladders in order.
    pub fn rungs(&self) -> impl Iterator<Item = &Rungs<S>> {
        self.blocks.iter().map(|block| &block.state)
    }

    /// Goes on until this round has `scans` scans. After [`Error::Stopped`], the same call on this
    /// value or a saved copy gives the bits of an unbroken run.
    pub fn run<B, K>(
        &mut self,
        bridge: &B,
        kernel: &K,
        scans: u64,
        observer: &dyn Observer,
    ) -> Result<()>
    where
        B: Bridge<State = S> + Clone + Sync,
        K: Kernel<B> + Clone + Sync,
    {
        check_count("number of scans", scans, 1, MAX_SCANS)?;
        let [done, total] = walkers::progress(&self.blocks, scans);
        let tracker = Tracker::new(observer, "parallel tempering", done, total);
        let betas = self.ladder.betas();
        walkers::drive(
            &mut self.blocks,
            bridge,
            kernel,
            scans,
            &tracker,
            |block, bridge, kernel, until| {
                let mut explore = |rung, bridge: &B, state: &mut S, rng: &mut Streams| match rung {
                    0 => bridge.draw_base(rng).map(|fresh| *state = fresh),
                    _ => kernel.step(bridge, state, rng).map(drop),
                };
                let ratios = &mut Vec::new();
                while block.steps < until {
                    block
                        .state
                        .scan(bridge, betas, &mut block.streams, ratios, &mut explore)?;
                    block.steps += 1;
                }
                Ok(())
            },
        )
    }

    /// Forgets the record, and starts a round on the same temperatures.
    pub fn start_round(&mut self) {
        for block in &mut self.blocks {
            block.steps = 0;
            block.state.clear_record();
        }
    }

    /// Starts a round with the rungs moved so that all swaps are refused equally often, and with more
    /// of them if over two in five were refused.
    pub fn start_tuned_round<B: Bridge<State = S>>(&mut self, bridge: &B) -> Result<()> {
        let rejections = self.rejection_rates();
        let ladders: usize = self.blocks.iter().map(Walkers::lanes).sum();
        let most = MAX_RUNGS.min(MAX_WALKERS as usize / ladders) - 1;
        let gaps = ladder::gaps_needed(&rejections)
            .min(most)
            .max(rejections.len());
        let old = self.ladder.betas();
        let betas = ladder::level(old, &rejections, gaps);
        for block in self.blocks.iter_mut().filter(|_| gaps != rejections.len()) {
            let copy_next_colder = |beta: &f64| {
                let source = &block.state.states()[old.partition_point(|old| old < beta)];
                let mut state = bridge.draw_base(&mut block.streams)?;
                (0..state.lanes()).for_each(|lane| state.copy_lane(lane, source, lane));
                Ok(state)
            };
            block.state = Rungs::new(betas.iter().map(copy_next_colder).collect::<Result<_>>()?)?;
        }
        self.ladder = Schedule::new(betas)?;
        self.start_round();
        Ok(())
    }

    fn rejection_rates(&self) -> Vec<f64> {
        ladder::mean_rejections(self.rungs().flat_map(Rungs::rejections))
    }

    /// What this round shows, or [`Error::Stopped`] unless every ladder has tried every swap.
    pub fn result(&self) -> Result<LadderResult> {
        if self.blocks.iter().any(|block| block.steps < 2) {
            return Err(Error::Stopped);
        }
        let by_ladder = |estimates: fn(&Rungs<S>) -> Vec<f64>| LogWeights {
            log_z_start: self.log_z_base,
            values: self.rungs().flat_map(estimates).collect(),
            trace: Vec::new(),
        };
        let (replicates, integrals) = (
            by_ladder(Rungs::stepping_stones),
            by_ladder(Rungs::integrals),
        );
        let mut log_z = pool(&replicates)?;
        let round_trips = self.rungs().flat_map(Rungs::round_trips).sum();
        if round_trips < MIN_ROUND_TRIPS {
            log_z.verdict.failures.push(Reason::FewRoundTrips {
                round_trips,
                needed: MIN_ROUND_TRIPS,
            });
        }
        let is_defined = integrals.values.iter().all(|value| value.is_finite());
        let integral = is_defined
            .then(|| pool(&integrals))
            .transpose()?
            .map(|plain| {
                let bias = (plain.value - log_z.value).abs();
                Estimate {
                    std_error: plain.std_error.hypot(bias),
                    interval: [plain.interval[0] - bias, plain.interval[1] + bias],
                    verdict: log_z.verdict.clone(),
                    ..plain
                }
            });
        Ok(LadderResult {
            log_z,
            integral,
            replicates,
            round_trips,
            rejection_rates: self.rejection_rates(),
        })
    }
}

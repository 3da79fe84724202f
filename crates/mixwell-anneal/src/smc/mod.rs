//! Tempered sequential Monte Carlo.

mod pilot;
mod population;
mod search;

use mixwell_core::logspace::log_sum_exp;
use mixwell_core::{
    Bridge, Error, Estimate, Kernel, Lanes, Observer, Result, Seed, Tempered, Tracker,
};
use mixwell_samplers::Resampling;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub(crate) use pilot::Pilot;
pub use pilot::Stage;

use crate::replicates::pool;
use crate::walkers::{MAX_WALKERS, check_count};
use crate::weighted::lane_values;
use crate::{LogWeights, Reason, Schedule};
use population::Population;

/// Estimates log Z by independent populations along `bridge`. See [`Smc`].
pub fn smc<B, K>(
    bridge: &B,
    kernel: &K,
    settings: &SmcSettings,
    seed: impl Into<Seed>,
    observer: &dyn Observer,
) -> Result<SmcResult<B::State>>
where
    B: Bridge<State: Send> + Clone + Sync,
    K: Kernel<B> + Clone + Sync,
{
    let mut job = Smc::new(bridge, settings, seed)?;
    job.run(bridge, kernel, observer)?;
    job.finish()
}

/// Settings for [`Smc`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SmcSettings {
    particles: u64,
    replicates: u64,
    moves: u64,
    target_ess: f64,
    resampling: Resampling,
    schedule: Option<Schedule>,
}

impl Default for SmcSettings {
    fn default() -> Self {
        Self {
            particles: 256,
            replicates: 16,
            moves: 10,
            target_ess: 0.5,
            resampling: Resampling::Systematic,
            schedule: None,
        }
    }
}

impl SmcSettings {
    /// 16 populations of 256 particles, with 10 moves for each halving of the effective sample size.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the size of each population. All of them together may have 1,048,576 particles.
    pub fn particles(self, particles: u64) -> Self {
        Self { particles, ..self }
    }

    /// Sets the number of populations, whose spread gives the error. Fewer than 8 are unreliable.
    pub fn replicates(self, replicates: u64) -> Self {
        Self { replicates, ..self }
    }

    /// Sets the kernel steps that a particle makes for each stage of the pilot.
    pub fn moves(self, moves: u64) -> Self {
        Self { moves, ..self }
    }

    /// Sets the share of the effective sample size that a stage of the pilot keeps, and below which a
    /// population is resampled.
    pub fn target_ess(self, target_ess: f64) -> Self {
        Self { target_ess, ..self }
    }

    /// Sets the resampling scheme.
    pub fn resampling(self, resampling: Resampling) -> Self {
        Self { resampling, ..self }
    }

    /// Makes one move at each temperature of `schedule`, which starts at 0, and no pilot.
    pub fn schedule(self, schedule: Schedule) -> Self {
        Self {
            schedule: Some(schedule),
            ..self
        }
    }

    fn check(&self) -> Result<()> {
        check_count("number of replicates", self.replicates, 1, MAX_WALKERS / 2)?;
        check_count(
            "number of particles",
            self.particles,
            2,
            MAX_WALKERS / self.replicates,
        )?;
        check_count("number of moves", self.moves, 1, Schedule::MAX_STEPS as u64)?;
        if !(self.target_ess > 0.0 && self.target_ess < 1.0) {
            let problem = format!("{} is not between 0 and 1", self.target_ess);
            return Err(Error::invalid("target ESS", problem));
        }
        match &self.schedule {
            Some(schedule) if schedule.start() != 0.0 || schedule.steps() == 0 => Err(
                Error::invalid("schedule", "it must start at 0 and have a step"),
            ),
            _ => Ok(()),
        }
    }
}

/// Adaptive tempered SMC (Del Moral, Doucet and Jasra 2006; Jasra, Stephens, Doucet and Tsagaris
/// 2011), which can be stopped, saved and continued.
///
/// A pilot population finds the temperatures: each keeps a set share of the effective sample size.
/// Independent populations then follow that schedule, with each stage cut into one step for each
/// move. They anneal as [`Ais`](crate::Ais) does, and are resampled when their weights grow uneven.
/// The product of a population's mean weights is unbiased for `Z / Z_base`, since its schedule was
/// fixed beforehand, and the spread of these products gives the error.
///
/// The cost is one kernel step for each particle, stage and move. Populations run in parallel.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Smc<S> {
    /// Its schedule is filled in when the pilot arrives.
    settings: SmcSettings,
    log_z_base: f64,
    pilot: Option<Pilot<S>>,
    populations: Vec<Population<S>>,
}

/// The outcome of [`Smc`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SmcResult<S> {
    /// Log Z at the last temperature.
    pub log_z: Estimate<Reason>,
    /// Each population's own estimate.
    pub replicates: LogWeights,
    /// What the pilot chose, if there was one.
    pub stages: Vec<Stage>,
    /// The particles, population by population. Their lanes, in order, go with the weights.
    pub states: Vec<S>,
    /// Their log weights, on one scale. Particles of one population are not independent.
    pub log_weights: Vec<f64>,
}

impl<S: Lanes + Send> Smc<S> {
    /// Populations of draws from the base of `bridge`.
    pub fn new<B>(bridge: &B, settings: &SmcSettings, seed: impl Into<Seed>) -> Result<Self>
    where
        B: Bridge<State = S> + Sync,
    {
        settings.check()?;
        let seed = seed.into().child("SMC");
        let populate = |index| Population::new(bridge, settings.particles, false, seed.nth(index));
        let populations: Vec<_> = (0..settings.replicates)
            .into_par_iter()
            .map(populate)
            .collect();
        let pilot = settings
            .schedule
            .is_none()
            .then(|| Pilot::new(bridge, settings, seed));
        Ok(Self {
            settings: settings.clone(),
            log_z_base: bridge.log_z_base(),
            populations: populations.into_iter().collect::<Result<_>>()?,
            pilot: pilot.transpose()?,
        })
    }

    /// Takes every population to the end. After [`Error::Stopped`], the same call on this value or a
    /// saved copy gives the bits of an unbroken run.
    pub fn run<T, K>(&mut self, path: &T, kernel: &K, observer: &dyn Observer) -> Result<()>
    where
        T: Tempered<State = S> + Clone + Sync,
        K: Kernel<T> + Clone + Sync,
    {
        let Self {
            settings,
            pilot,
            populations,
            ..
        } = self;
        if let (None, Some(pilot)) = (&settings.schedule, pilot) {
            pilot.run(path, kernel, observer)?;
            let steps = pilot.stages.len().saturating_mul(settings.moves as usize);
            settings.schedule = Some(pilot.schedule()?.resized(steps)?);
        }
        let Some(schedule) = &settings.schedule else {
            return Err(Error::invalid(
                "saved SMC",
                "it has neither a schedule nor a pilot",
            ));
        };
        let (steps, particles) = (schedule.steps() as u64, settings.particles);
        let done = populations
            .iter()
            .map(|population| population.steps * particles)
            .sum();
        let tracker = Tracker::new(
            observer,
            "SMC",
            done,
            steps * particles * settings.replicates,
        );
        let policy = (settings.resampling, settings.target_ess);
        tracker.for_each(populations.par_iter_mut(), |population| {
            let (mut path, mut kernel) = (path.clone(), kernel.clone());
            tracker.in_pieces(population.steps..steps, particles, |piece| {
                population.follow(&mut path, &mut kernel, schedule.betas(), policy, piece.end)
            })
        })
    }

    /// The estimate from the populations that have reached the end, or [`Error::Stopped`] if none has.
    pub fn finish(mut self) -> Result<SmcResult<S>> {
        let steps = self.settings.schedule.ok_or(Error::Stopped)?.steps() as u64;
        self.populations
            .retain(|population| population.steps == steps);
        let values = self.populations.iter().map(Population::log_ratio).collect();
        let replicates = LogWeights {
            log_z_start: self.log_z_base,
            values,
            trace: Vec::new(),
        };
        let finished = self.populations.len() as u64;
        if finished == 0 {
            return Err(Error::Stopped);
        }
        let mut log_z = pool(&replicates)?;
        if finished < self.settings.replicates {
            log_z.verdict.warnings.push(Reason::Stopped { finished });
        }
        let (mut states, mut log_weights) = (Vec::new(), Vec::new());
        for population in self.populations {
            log_weights.extend(
                population
                    .log_weights
                    .iter()
                    .map(|weight| weight + population.log_scale),
            );
            states.extend(population.blocks.into_iter().map(|block| block.state));
        }
        let stages = self.pilot.map_or(Vec::new(), |pilot| pilot.stages);
        Ok(SmcResult {
            log_z,
            replicates,
            stages,
            states,
            log_weights,
        })
    }
}

impl<S: Lanes> SmcResult<S> {
    /// The mean at the last temperature of `function(state, lane)`, which is not called where the weight
    /// is zero. Its error comes from the spread of the populations.
    pub fn expectation(&self, function: impl Fn(&S, usize) -> f64) -> Result<Estimate<Reason>> {
        let values = lane_values(&self.states, &self.log_weights, function);
        let size = (values.len() / self.replicates.values.len().max(1)).max(1);
        let mean = |(values, log_weights): (&[f64], &[f64])| {
            let total = log_sum_exp(log_weights);
            let terms = values
                .iter()
                .zip(log_weights)
                .filter(|(_, weight)| weight.is_finite());
            terms
                .map(|(value, weight)| value * (weight - total).exp())
                .sum()
        };
        let means = values
            .chunks(size)
            .zip(self.log_weights.chunks(size))
            .map(mean);
        crate::weighted::weighted_mean(means.collect(), &self.replicates.values, &self.log_z)
    }
}

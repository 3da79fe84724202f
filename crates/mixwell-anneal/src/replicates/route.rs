//! The rounds of SMC or parallel tempering along one bridge, behind an interface with no types.

use mixwell_core::{Bridge, Error, Kernel, Observer, Result, Seed};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Method;
use crate::estimator::Pass;
use crate::packing::{pack, unpack};
use crate::parallel::MAX_RUNGS;
use crate::smc::Pilot;
use crate::{Ladders, Schedule, Smc, SmcSettings, offered};

const POPULATIONS: u64 = 32;
const LADDERS: u64 = 16;
const PILOT_PARTICLES: u64 = 128;
/// The size of a population in the first round, at least and at most, and in any round at most.
const PARTICLES: [f64; 3] = [8.0, 128.0, 8192.0];
/// Populations start small enough for the ceiling to allow this many temperatures.
const AFFORDED_STEPS: f64 = 20_000.0;
const FIRST_SCANS: u64 = 32;
const MAX_STEPS: f64 = Schedule::MAX_STEPS as f64;

impl<'a> offered::Route<'a> for Box<dyn Runner + 'a> {
    fn along<B, K>(bridge: B, kernel: K) -> Self
    where
        B: Bridge<State: Send + Sync + Serialize + DeserializeOwned> + Clone + Send + Sync + 'a,
        K: Kernel<B> + Clone + Send + Sync + 'a,
    {
        Box::new(Route {
            bridge,
            kernel,
            work: Work::new(),
        })
    }
}

pub(super) trait Runner: Send {
    /// Makes a round of `growth` times the work of the `last`, or finishes the one that was stopped.
    /// All rounds together are to stay under `ceiling` sweeps.
    fn round(
        &mut self,
        method: Method,
        seed: Seed,
        last: Option<&Pass>,
        growth: f64,
        ceiling: f64,
        observer: &dyn Observer,
    ) -> Result<Pass>;

    /// The kernel steps of the pilot and all finished rounds, and those of the last round.
    fn sweeps(&self) -> [u64; 2];

    fn can_grow(&self, growth: f64) -> bool;

    fn save(&self) -> Result<Vec<u8>>;

    fn restore(&mut self, bytes: &[u8]) -> Result<()>;
}

struct Route<B: Bridge, K> {
    bridge: B,
    kernel: K,
    work: Work<B::State>,
}

#[derive(Serialize, Deserialize)]
struct Work<S> {
    pilot: Option<Pilot<S>>,
    populations: Option<Smc<S>>,
    ladders: Option<Ladders<S>>,
    /// Whether the ladders have been retuned since their last round ended.
    is_retuned: bool,
    /// These four describe the rounds that have finished, or the last of them.
    rounds: u64,
    sweeps: [u64; 2],
    steps: f64,
    particles: f64,
}

impl<S> Work<S> {
    fn new() -> Self {
        Self {
            pilot: None,
            populations: None,
            ladders: None,
            is_retuned: true,
            rounds: 0,
            sweeps: [0; 2],
            steps: 0.0,
            particles: 0.0,
        }
    }
}

impl<B, K> Route<B, K>
where
    B: Bridge<State: Send> + Clone + Sync,
    K: Kernel<B> + Clone + Sync,
{
    /// The pilot's schedule, and the sweeps that it took.
    fn pilot(&mut self, seed: Seed, observer: &dyn Observer) -> Result<(Schedule, u64)> {
        let settings = SmcSettings::new().particles(PILOT_PARTICLES);
        let pilot = match &mut self.work.pilot {
            Some(pilot) => pilot,
            none => none.insert(Pilot::new(&self.bridge, &settings, seed)?),
        };
        pilot.run(&self.bridge, &self.kernel, observer)?;
        Ok((pilot.schedule()?, pilot.sweeps()))
    }

    fn smc_round(
        &mut self,
        seed: Seed,
        last: Option<&Pass>,
        growth: f64,
        ceiling: f64,
        shape: &Schedule,
        observer: &dyn Observer,
    ) -> Result<(Pass, u64)> {
        let work = &mut self.work;
        let (steps, particles) = match last {
            None => {
                let particles = ceiling / (POPULATIONS as f64 * AFFORDED_STEPS);
                (
                    8.0 * shape.steps() as f64,
                    particles.clamp(PARTICLES[0], PARTICLES[1]),
                )
            }
            // Populations that are far apart were not in equilibrium, which only more steps mend.
            Some(last) if last.ess < 0.4 * POPULATIONS as f64 => {
                (work.steps * growth, work.particles)
            }
            Some(_) => {
                let particles = (work.particles * growth.sqrt()).min(PARTICLES[2]);
                (work.steps * growth * work.particles / particles, particles)
            }
        };
        let job = match &mut work.populations {
            Some(job) => job,
            none => {
                let settings = SmcSettings::new()
                    .replicates(POPULATIONS)
                    .particles(particles as u64);
                let settings = settings.schedule(shape.resized(steps as usize)?);
                none.insert(Smc::new(&self.bridge, &settings, seed.nth(work.rounds))?)
            }
        };
        job.run(&self.bridge, &self.kernel, observer)?;
        let result = work.populations.take().ok_or(Error::Stopped)?.finish()?;
        (work.steps, work.particles) = (steps, particles);
        let (ess, is_pilot) = (result.replicates.ess()?, last.is_none());
        let pass = Pass {
            steps: steps as usize,
            is_pilot,
            weights: result.replicates,
            log_z: result.log_z,
            ess,
        };
        Ok((pass, POPULATIONS * particles as u64 * steps as u64))
    }

    fn ladder_round(
        &mut self,
        seed: Seed,
        growth: f64,
        shape: &Schedule,
        observer: &dyn Observer,
    ) -> Result<(Pass, u64)> {
        let work = &mut self.work;
        let ladders = match &mut work.ladders {
            Some(ladders) => ladders,
            none => {
                let ladder = shape.resized((shape.steps() + 1).min(MAX_RUNGS - 1))?;
                none.insert(Ladders::new(&self.bridge, ladder, LADDERS, seed)?)
            }
        };
        if !work.is_retuned {
            ladders.start_tuned_round(&self.bridge)?;
            work.is_retuned = true;
        }
        let sweeps_per_scan = LADDERS * ladders.ladder().betas().len() as u64;
        let scans = FIRST_SCANS.max((growth * work.sweeps[1] as f64) as u64 / sweeps_per_scan);
        ladders.run(&self.bridge, &self.kernel, scans, observer)?;
        let result = ladders.result()?;
        (work.steps, work.is_retuned) = (scans as f64, false);
        let (ess, is_pilot) = (result.replicates.ess()?, work.rounds == 0);
        let pass = Pass {
            steps: scans as usize,
            is_pilot,
            weights: result.replicates,
            log_z: result.log_z,
            ess,
        };
        Ok((pass, scans * sweeps_per_scan))
    }
}

impl<B, K> Runner for Route<B, K>
where
    B: Bridge<State: Send + Sync + Serialize + DeserializeOwned> + Clone + Send + Sync,
    K: Kernel<B> + Clone + Send + Sync,
{
    fn round(
        &mut self,
        method: Method,
        seed: Seed,
        last: Option<&Pass>,
        growth: f64,
        ceiling: f64,
        observer: &dyn Observer,
    ) -> Result<Pass> {
        let (shape, pilot_sweeps) = self.pilot(seed, observer)?;
        let (pass, sweeps) = match method {
            Method::Smc => self.smc_round(seed, last, growth, ceiling, &shape, observer)?,
            Method::ParallelTempering => self.ladder_round(seed, growth, &shape, observer)?,
        };
        self.work.sweeps = [self.work.sweeps[0].max(pilot_sweeps) + sweeps, sweeps];
        self.work.rounds += 1;
        Ok(pass)
    }

    fn sweeps(&self) -> [u64; 2] {
        self.work.sweeps
    }

    fn can_grow(&self, growth: f64) -> bool {
        self.work.steps * growth <= MAX_STEPS
    }

    fn save(&self) -> Result<Vec<u8>> {
        pack(&self.work)
    }

    fn restore(&mut self, bytes: &[u8]) -> Result<()> {
        self.work = unpack(bytes)?;
        Ok(())
    }
}

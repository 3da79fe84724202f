//! Adaptive tempering: a population that chooses its own temperatures.

use mixwell_core::{Bridge, Error, Kernel, Lanes, Observer, Result, Seed, Tempered, Tracker};
use mixwell_diagnostics::weights;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::population::Population;
use super::{SmcSettings, search};
use crate::Schedule;
use crate::walkers::check_weights;

/// A pilot that has not arrived after this many stages never will.
const MAX_STAGES: usize = 10_000;

/// A temperature that adaptive tempering chose.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stage {
    /// The inverse temperature.
    pub beta: f64,
    /// The effective sample size of the step to it, as a share of the particles.
    pub ess: f64,
}

/// The population whose choices give later runs their schedule. Its own weights count for nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Pilot<S> {
    pub(crate) population: Population<S>,
    pub(crate) stages: Vec<Stage>,
    settings: SmcSettings,
}

impl<S: Lanes + Send> Pilot<S> {
    pub(crate) fn new<B>(bridge: &B, settings: &SmcSettings, seed: Seed) -> Result<Self>
    where
        B: Bridge<State = S> + Sync,
    {
        settings.check()?;
        Ok(Self {
            population: Population::new(bridge, settings.particles, true, seed.child("pilot"))?,
            stages: Vec::new(),
            settings: settings.clone(),
        })
    }

    pub(crate) fn beta(&self) -> f64 {
        self.stages.last().map_or(0.0, |stage| stage.beta)
    }

    pub(crate) fn schedule(&self) -> Result<Schedule> {
        Schedule::new(
            [0.0]
                .into_iter()
                .chain(self.stages.iter().map(|stage| stage.beta))
                .collect(),
        )
    }

    /// The kernel steps made so far.
    pub(crate) fn sweeps(&self) -> u64 {
        self.stages.len() as u64 * self.settings.particles * self.settings.moves
    }

    /// Goes on to `beta = 1` with one kernel.
    pub(crate) fn run<T, K>(&mut self, path: &T, kernel: &K, observer: &dyn Observer) -> Result<()>
    where
        T: Tempered<State = S> + Clone + Sync,
        K: Kernel<T> + Clone + Sync,
    {
        let mut path = path.clone();
        while self.beta() < 1.0 {
            self.cool(&mut path)?;
            self.rejuvenate(&path, kernel)?;
            self.report(observer)?;
        }
        Ok(())
    }

    /// Chooses the next temperature, resamples for it and sets `path` to it.
    pub(crate) fn cool<T: Tempered<State = S>>(&mut self, path: &mut T) -> Result<()> {
        let from = self.beta();
        if self.stages.len() == MAX_STAGES {
            let problem = format!("{MAX_STAGES} temperatures reached only beta = {from:e}");
            return Err(Error::invalid("bridge", problem));
        }
        path.set_beta(from);
        let Population {
            blocks,
            log_weights,
            ..
        } = &mut self.population;
        let beta = search::next_beta(from, self.settings.target_ess, log_weights, |to, out| {
            out.fill(0.0);
            for block in blocks.iter() {
                path.add_log_ratio(
                    &block.state,
                    to,
                    &mut out[block.first as usize..][..block.lanes()],
                );
            }
            check_weights(out)
        })?;
        let ess = weights::ess(log_weights)? / log_weights.len() as f64;
        self.population.resample(self.settings.resampling)?;
        self.stages.push(Stage { beta, ess });
        path.set_beta(beta);
        Ok(())
    }

    /// Moves every particle at the temperature of `path`.
    pub(crate) fn rejuvenate<T, K>(&mut self, path: &T, kernel: &K) -> Result<()>
    where
        T: Tempered<State = S> + Sync,
        K: Kernel<T> + Clone + Sync,
    {
        let (blocks, moves) = (&mut self.population.blocks, self.settings.moves);
        let batch = blocks.len().div_ceil(rayon::current_num_threads());
        let outcomes = blocks.par_chunks_mut(batch).map(|blocks| {
            let mut kernel = kernel.clone();
            blocks
                .iter_mut()
                .try_for_each(|block| block.explore(path, &mut kernel, moves))
        });
        outcomes.collect::<Vec<_>>().into_iter().collect()
    }

    /// Tells `observer` how far `beta` has come.
    pub(crate) fn report(&self, observer: &dyn Observer) -> Result<()> {
        Tracker::new(observer, "choosing temperatures", 0, 1000)
            .add((1000.0 * self.beta().cbrt()) as u64)
    }
}

//! One population of weighted particles.

use mixwell_core::logspace::log_mean_exp;
use mixwell_core::{Bridge, Error, Kernel, Lanes, Result, Seed, Stream, Streams, Tempered};
use mixwell_diagnostics::weights;
use mixwell_samplers::Resampling;
use serde::{Deserialize, Serialize};

use crate::walkers::{Walkers, check_weights};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Population<S> {
    pub(crate) blocks: Vec<Walkers<S>>,
    /// Since the last resampling.
    pub(super) log_weights: Vec<f64>,
    /// The log mean weights at each resampling, summed.
    pub(super) log_scale: f64,
    pub(super) steps: u64,
    /// For resampling.
    rng: Stream,
    /// One lane, through which a particle is copied.
    spare: S,
}

impl<S: Lanes + Send> Population<S> {
    /// `particles` draws from the base, in blocks that suit several threads if it `is_shared`.
    pub(super) fn new<B>(bridge: &B, particles: u64, is_shared: bool, seed: Seed) -> Result<Self>
    where
        B: Bridge<State = S> + Sync,
    {
        let draw = |_, rng: &mut Streams| bridge.draw_base(rng);
        Ok(Self {
            blocks: match is_shared {
                true => Walkers::spawn(
                    "number of particles",
                    0..particles,
                    bridge.max_lanes(),
                    seed,
                    draw,
                )?,
                false => Walkers::pack(particles, bridge.max_lanes(), seed, draw)?,
            },
            log_weights: vec![0.0; particles as usize],
            log_scale: 0.0,
            steps: 0,
            rng: seed.child("resampling").stream(0),
            spare: bridge.draw_base(&mut seed.child("spare").streams(0..1)?)?,
        })
    }

    /// Goes on to step `until` of `betas`, resampling whenever the weights are worth less than the
    /// share `least_ess` of the particles.
    pub(super) fn follow<T: Tempered<State = S>, K: Kernel<T>>(
        &mut self,
        path: &mut T,
        kernel: &mut K,
        betas: &[f64],
        (scheme, least_ess): (Resampling, f64),
        until: u64,
    ) -> Result<()> {
        while self.steps < until {
            let (from, to) = (betas[self.steps as usize], betas[self.steps as usize + 1]);
            let is_last = self.steps as usize + 2 == betas.len();
            for block in &mut self.blocks {
                let log_weights = &mut self.log_weights[block.first as usize..][..block.lanes()];
                path.set_beta(from);
                block
                    .advance(path, kernel, to, log_weights)
                    .map_err(|cause| block.blame(cause))?;
                if is_last && to == 1.0 {
                    path.add_log_correction(&block.state, log_weights);
                }
                block.steps += 1;
            }
            check_weights(&self.log_weights)?;
            let ess = weights::ess(&self.log_weights)?;
            if !is_last && ess > 0.0 && ess < least_ess * self.log_weights.len() as f64 {
                self.resample(scheme)?;
            }
            self.steps += 1;
        }
        Ok(())
    }

    /// The estimate of `log(Z / Z_base)`, whose exponential is unbiased on a fixed schedule.
    pub(super) fn log_ratio(&self) -> f64 {
        self.log_scale + log_mean_exp(&self.log_weights)
    }

    /// Makes the weights equal. Survivors stay where they are and their extra copies take the places
    /// of the rest, so few states are copied.
    pub(super) fn resample(&mut self, scheme: Resampling) -> Result<()> {
        if self.log_ratio() == f64::NEG_INFINITY {
            let problem = "every particle has zero weight: none fell where the goal has mass";
            return Err(Error::invalid("bridge", problem));
        }
        let mut ancestors = vec![0; self.log_weights.len()];
        scheme.resample(&self.log_weights, &mut self.rng, &mut ancestors)?;
        let vacant = (0..ancestors.len()).filter(|place| ancestors.binary_search(place).is_err());
        let extra = ancestors.windows(2).filter(|pair| pair[0] == pair[1]);
        for (place, pair) in vacant.zip(extra) {
            let ((from, from_lane), (to, to_lane)) = (self.locate(pair[0]), self.locate(place));
            self.spare.copy_lane(0, &self.blocks[from].state, from_lane);
            self.blocks[to].state.copy_lane(to_lane, &self.spare, 0);
        }
        self.log_scale = self.log_ratio();
        self.log_weights.fill(0.0);
        Ok(())
    }

    /// A copy of one particle, in one lane, which the caller may change.
    pub(crate) fn borrow_particle(&mut self, particle: usize) -> &mut S {
        let (block, lane) = self.locate(particle);
        self.spare.copy_lane(0, &self.blocks[block].state, lane);
        &mut self.spare
    }

    /// A particle's block and lane.
    fn locate(&self, particle: usize) -> (usize, usize) {
        let block = self
            .blocks
            .partition_point(|block| block.first as usize <= particle)
            - 1;
        (block, particle - self.blocks[block].first as usize)
    }
}

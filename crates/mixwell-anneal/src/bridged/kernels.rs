//! The default kernels for continuous targets.
//!
//! A pilot tunes to the modes that are heavy at its temperature, while a narrow mode can be light
//! until the very end and then hold most of the mass. So some steps are much shorter than tuned.

use mixwell_core::{Kernel, Model, Result, Stream, Streams, Warmup};
use mixwell_samplers::gradient::Hamiltonian;
use mixwell_samplers::metropolis::{Feedback, Proposal};
use mixwell_samplers::{Coordinates, RandomWalk};
use serde::{Deserialize, Serialize};

const SHORT_SHARE: f64 = 0.2;
const SHORTENING: f64 = 0.3;

/// A [`RandomWalk`] that takes one step in five at under a third of its tuned size.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TwoScaleWalk {
    walk: RandomWalk,
    /// Whether warm-up is under way, in which every step is of the tuned size.
    is_tuning: bool,
}

impl<P: Coordinates<Value = f64>> Proposal<P> for TwoScaleWalk {
    #[inline]
    fn propose(&mut self, from: &P, to: &mut P, rng: &mut Stream) -> Result<f64> {
        let hastings = self.walk.propose(from, to, rng)?;
        if !self.is_tuning && rng.uniform() < SHORT_SHARE {
            for (y, x) in to.values_mut().iter_mut().zip(from.values()) {
                *y = x + SHORTENING * (*y - x);
            }
        }
        Ok(hastings)
    }

    fn adapt(&mut self, point: &P, feedback: Feedback) {
        self.is_tuning = !feedback.warmup.is_last();
        Proposal::adapt(&mut self.walk, point, feedback);
    }
}

/// A Hamiltonian kernel that makes one trajectory in five with under a third of its tuned step size.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TwoScaleHamiltonian<T> {
    long: Hamiltonian<T>,
    short: Hamiltonian<T>,
}

impl<T: Clone> TwoScaleHamiltonian<T> {
    /// Around `kernel`, with the tuning that it has.
    pub fn new(kernel: Hamiltonian<T>) -> Self {
        Self {
            short: shortened(&kernel),
            long: kernel,
        }
    }
}

fn shortened<T: Clone>(kernel: &Hamiltonian<T>) -> Hamiltonian<T> {
    kernel
        .clone()
        .step_size(SHORTENING * kernel.tuning().step_size)
}

impl<M: Model, T: Clone> Kernel<M> for TwoScaleHamiltonian<T>
where
    Hamiltonian<T>: Kernel<M>,
{
    type Info = <Hamiltonian<T> as Kernel<M>>::Info;

    #[inline]
    fn step(&mut self, model: &M, state: &mut M::State, rng: &mut Streams) -> Result<Self::Info> {
        let kernel = if rng.uniform() < SHORT_SHARE {
            &mut self.short
        } else {
            &mut self.long
        };
        kernel.step(model, state, rng)
    }

    fn tune(
        &mut self,
        model: &M,
        state: &mut M::State,
        rng: &mut Streams,
        warmup: Warmup,
    ) -> Result<Self::Info> {
        let info = self.long.tune(model, state, rng, warmup)?;
        if warmup.is_last() {
            self.short = shortened(&self.long);
        }
        Ok(info)
    }
}

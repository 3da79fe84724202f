//! A random choice among kernels.

use serde::{Deserialize, Serialize};

use super::merged;
use crate::run::StepInfo;
use crate::{Error, Kernel, Model, Result, Streams, Warmup};

/// Runs one of several kernels, chosen with fixed probabilities.
///
/// Warm-up runs them all at every step, so that each sees the whole of its schedule.
///
/// ```
/// use mixwell_samplers::{Kernel, MetropolisHastings, Mix, Seed, State, from_fn};
///
/// let two_modes = from_fn(|x: &f64| -(x.abs() - 10.0).powi(2));
/// let reflect = MetropolisHastings::symmetric(|x: &mut f64, _| *x = -*x);
/// let mut kernel = Mix::new([0.9, 0.1], (MetropolisHastings::random_walk(), reflect))?;
/// let mut state = State::new(&two_modes, 10.0)?;
/// let (walked, reflected) = kernel.step(&two_modes, &mut state, &mut Seed::from(1).streams(0..1)?)?;
/// assert!(walked.is_some() != reflected.is_some());
/// # Ok::<(), mixwell_samplers::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mix<K> {
    weights: Vec<f64>,
    kernels: K,
}

/// The kernels of a [`Mix`]: a tuple of two to four, or a `Vec`.
pub trait Choices {
    /// How many there are.
    fn count(&self) -> usize;
}

impl<K: Choices> Mix<K> {
    /// Chooses among `kernels` in proportion to the positive `weights`.
    pub fn new(weights: impl Into<Vec<f64>>, kernels: K) -> Result<Self> {
        let weights = weights.into();
        crate::weights::check_weights(&weights, kernels.count())?;
        Ok(Self { weights, kernels })
    }

    #[inline]
    fn choose(&self, rng: &mut Streams) -> Result<usize> {
        let choice = rng
            .pick(&self.weights)
            .filter(|&k| k < self.kernels.count());
        choice.ok_or_else(|| Error::invalid("weights", "they do not fit the kernels"))
    }
}

impl<K> Choices for Vec<K> {
    fn count(&self) -> usize {
        self.len()
    }
}

impl<M: Model, K: Kernel<M, Info: StepInfo>> Kernel<M> for Mix<Vec<K>> {
    type Info = K::Info;

    #[inline]
    fn step(&mut self, model: &M, state: &mut M::State, rng: &mut Streams) -> Result<K::Info> {
        let choice = self.choose(rng)?;
        self.kernels[choice].step(model, state, rng)
    }

    fn tune(
        &mut self,
        model: &M,
        state: &mut M::State,
        rng: &mut Streams,
        warmup: Warmup,
    ) -> Result<K::Info> {
        merged(self.kernels.len(), |k| {
            self.kernels[k].tune(model, state, rng, warmup)
        })
    }
}

macro_rules! mix {
    ($count:literal: $($kernel:ident $index:tt),+) => {
        impl<$($kernel),+> Choices for ($($kernel,)+) {
            fn count(&self) -> usize {
                $count
            }
        }

        impl<M: Model, $($kernel: Kernel<M>),+> Kernel<M> for Mix<($($kernel,)+)> {
            type Info = ($(Option<$kernel::Info>,)+);

            #[inline]
            fn step(&mut self, model: &M, state: &mut M::State, rng: &mut Streams) -> Result<Self::Info> {
                let choice = self.choose(rng)?;
                Ok(($((choice == $index).then(|| self.kernels.$index.step(model, state, rng)).transpose()?,)+))
            }

            fn tune(
                &mut self,
                model: &M,
                state: &mut M::State,
                rng: &mut Streams,
                warmup: Warmup,
            ) -> Result<Self::Info> {
                Ok(($(Some(self.kernels.$index.tune(model, state, rng, warmup)?),)+))
            }
        }
    };
}

mix!(2: A 0, B 1);
mix!(3: A 0, B 1, C 2);
mix!(4: A 0, B 1, C 2, D 3);

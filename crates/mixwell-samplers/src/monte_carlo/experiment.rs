//! Random quantities whose mean is wanted.

use crate::weights::check_weights;
use crate::{Error, Result, Stream};

/// What a caller's integrand may return: a number, a `bool`, or a `Result` of either.
pub trait Value {
    /// The number, with `true` as 1.
    fn value(self) -> Result<f64>;
}

impl Value for f64 {
    #[inline]
    fn value(self) -> Result<f64> {
        Ok(self)
    }
}

impl Value for bool {
    #[inline]
    fn value(self) -> Result<f64> {
        Ok(self.into())
    }
}

impl<V: Value, E: Into<Box<dyn std::error::Error + Send + Sync>>> Value for Result<V, E> {
    #[inline]
    fn value(self) -> Result<f64> {
        self.map_err(Error::user)?.value()
    }
}

/// A source of independent values whose mean is wanted. Any `Fn(&mut Stream) -> f64` is one.
pub trait Experiment: Sync {
    /// Writes the draws numbered from `first`, which is even.
    fn fill(&self, first: u64, rng: &mut Stream, values: &mut [f64]) -> Result<()>;

    /// How many strata there are. Draws `2k` and `2k + 1` come from stratum `k % strata`, and the
    /// mean wanted is the plain mean over strata.
    fn strata(&self) -> u32 {
        1
    }
}

impl<V: Value, F: Fn(&mut Stream) -> V + Sync> Experiment for F {
    // In a function of its own, the compiler keeps the generator in registers.
    #[inline(never)]
    fn fill(&self, _: u64, rng: &mut Stream, values: &mut [f64]) -> Result<()> {
        for value in values {
            *value = self(rng).value()?;
        }
        Ok(())
    }
}

/// A population in strata of known sizes, each sampled equally often, so that differences between
/// strata add no error. Draws are rounded up to a whole number of pairs from each.
#[derive(Clone, Debug)]
pub struct Stratified<F> {
    draw: F,
    /// Each stratum's share of the population, times their number.
    factors: Vec<f64>,
}

impl<V: Value, F: Fn(usize, &mut Stream) -> V> Stratified<F> {
    /// `draw(k, rng)` samples stratum `k`, whose size is proportional to `weights[k]`.
    pub fn new(draw: F, weights: &[f64]) -> Result<Self> {
        let total = check_weights(weights, weights.len().min(u32::MAX as usize))?;
        let factors = weights
            .iter()
            .map(|weight| weight / total * weights.len() as f64);
        let factors = factors.collect();
        Ok(Self { draw, factors })
    }
}

impl<V: Value, F: Fn(usize, &mut Stream) -> V + Sync> Experiment for Stratified<F> {
    fn fill(&self, first: u64, rng: &mut Stream, values: &mut [f64]) -> Result<()> {
        for (value, number) in values.iter_mut().zip(first..) {
            let stratum = (number / 2 % self.factors.len() as u64) as usize;
            *value = self.factors[stratum] * (self.draw)(stratum, rng).value()?;
        }
        Ok(())
    }

    fn strata(&self) -> u32 {
        self.factors.len() as u32
    }
}

//! Draws that are kept with their weights.

use mixwell_diagnostics::weights::{self, WeightSummary};
use serde::{Deserialize, Serialize};

use super::sums::Sums;
use super::{Estimates, log_ratio, value_at};
use crate::direct::collect;
use crate::memory::reserve;
use crate::monte_carlo::{CHUNK, Value};
use crate::{Base, Error, Observer, Resampling, Result, Seed, State, Target};

/// Independent draws with their importance weights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Weighted<P> {
    points: Vec<P>,
    log_weights: Vec<f64>,
    summary: WeightSummary,
}

/// `count` draws of `proposal`, weighted for `target`.
pub fn sample<T, B>(
    target: &T,
    proposal: &B,
    count: usize,
    seed: impl Into<Seed>,
    observer: &dyn Observer,
) -> Result<Weighted<T::Point>>
where
    T: Target<Point: Send + Sync> + Sync,
    B: Base<Point = T::Point> + Sync,
{
    let draws = collect(count, seed.into().child("weighted"), observer, |rng| {
        let draw = State::evaluated(proposal, proposal.draw(rng))?;
        let log_proposal = proposal.log_density(&draw.cache) - proposal.log_z();
        let State { point, cache } = State::evaluated(target, draw.point)?;
        Ok((point, log_ratio(target.log_density(&cache), log_proposal)))
    })?;
    let (points, log_weights) = draws.into_iter().unzip();
    Weighted::new(points, log_weights)
}

impl<P> Weighted<P> {
    /// Draws made elsewhere, with the logarithms of their unnormalised weights.
    pub fn new(points: Vec<P>, log_weights: Vec<f64>) -> Result<Self> {
        if points.len() != log_weights.len() {
            let problem = format!("{} given for {} points", log_weights.len(), points.len());
            return Err(Error::invalid("log weights", problem));
        }
        Ok(Self {
            summary: weights::summarize(&log_weights)?,
            points,
            log_weights,
        })
    }

    /// The draws.
    pub fn points(&self) -> &[P] {
        &self.points
    }

    /// Their log weights.
    pub fn log_weights(&self) -> &[f64] {
        &self.log_weights
    }

    /// The diagnostics of the weights before any smoothing, with the log normalising constant.
    pub fn summary(&self) -> &WeightSummary {
        &self.summary
    }

    /// The estimates for `function`, which is not called where the weight is zero.
    pub fn estimate<V: Value>(&self, function: impl Fn(&P) -> V) -> Result<Estimates> {
        let mut sums = Sums::new(0);
        let chunks = self
            .points
            .chunks(CHUNK)
            .zip(self.log_weights.chunks(CHUNK));
        for ((points, log_weights), first) in chunks.zip((0..).step_by(CHUNK)) {
            let values = points
                .iter()
                .zip(log_weights)
                .map(|(x, &w)| value_at(&function, x, w));
            let mut values = values.collect::<Result<Vec<_>>>()?;
            sums.add(first, &mut log_weights.to_vec(), &mut values)?;
        }
        let mut estimates = sums.quick_estimates();
        estimates.add_tail(self.summary.pareto_k, self.summary.log_mean.verdict.clone());
        Ok(estimates)
    }

    /// Replaces the largest weights by the quantiles of a generalised Pareto fit, which trades a
    /// little bias for less variance (Vehtari, Simpson, Gelman, Yao and Gabry 2024). The tail is
    /// still judged on the weights as they were.
    pub fn smoothed(mut self) -> Result<Self> {
        let smoothed = weights::smooth(&self.log_weights)?;
        self.log_weights = smoothed.log_weights;
        self.log_weights
            .iter_mut()
            .for_each(|x| *x += smoothed.log_sum);
        Ok(self)
    }

    /// `count` equally weighted draws, in the order in which they were made.
    pub fn resample(
        &self,
        count: usize,
        scheme: Resampling,
        seed: impl Into<Seed>,
    ) -> Result<Vec<P>>
    where
        P: Clone,
    {
        let (mut ancestors, mut rng) = (Vec::new(), seed.into().child("resample").stream(0));
        reserve(&mut ancestors, count)?;
        ancestors.resize(count, 0);
        scheme.resample(&self.log_weights, &mut rng, &mut ancestors)?;
        Ok(ancestors.iter().map(|&k| self.points[k].clone()).collect())
    }
}

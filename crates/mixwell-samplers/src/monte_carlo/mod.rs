//! Expectations and integrals from independent draws, with standard errors.
//!
//! [`expectation`] and [`integrate`] do the plain thing. For less variance, pass [`estimate`] an
//! [`Integral`] that is antithetic or stratified, a [`Stratified`] population, or a [`Controlled`]
//! experiment.
//!
//! ```
//! use mixwell_samplers::{Effort, Silent, integrate};
//!
//! let effort = Effort::new().tolerance(1e-3);
//! let third = integrate(|x| x[0] * x[0], &[[0.0, 1.0]], &effort, 1, &Silent)?;
//! assert!(third.is_reliable() && (third.value - 1.0 / 3.0).abs() < 2e-3);
//! # Ok::<(), mixwell_samplers::Error>(())
//! ```

mod control;
pub(crate) mod effort;
mod experiment;
mod integral;
pub(crate) mod moments;

use mixwell_diagnostics::weights::WeightReason;
use serde::{Deserialize, Serialize};

pub use control::Controlled;
pub use effort::Effort;
pub use experiment::{Experiment, Stratified, Value};
pub use integral::Integral;

use crate::{Error, Estimate, Observer, Result, Seed, Stream};
use effort::{Batches, Merge};
use moments::{MIN_CARRIERS, Moments, judged};

/// How many values are made at a time: few enough to stay in the first-level cache.
pub(crate) const CHUNK: usize = 1024;

/// Why an average of independent draws is in doubt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// A rare event that was never seen looks the same as a constant.
    #[error("the draws did not vary, so their error cannot be estimated")]
    NoVariation,
    /// Too few draws, too few hits of a rare event, or an infinite variance.
    #[error(
        "the variance rests on about {carriers:.0} draws and {MIN_CARRIERS} are needed: \
         make more, unless it is infinite"
    )]
    Erratic {
        /// `(sum d^2)^2 / sum d^4` over the deviations `d` from the mean.
        carriers: f64,
    },
    /// The estimate is beyond the range of a double.
    #[error("the estimate is too large for a double")]
    Overflow,
    /// A warning: the ceiling came before the tolerance.
    #[error("the tolerance was not reached: it needs about {factor:.1} times the draws")]
    ToleranceNotReached {
        /// How many times as many draws would reach it.
        factor: f64,
    },
    /// The importance weights are in doubt.
    #[error("{0}")]
    Weights(WeightReason),
}

/// Warns if `estimate` is wider than `effort` asked for.
pub(crate) fn note_shortfall(effort: Effort, estimate: &mut Estimate<Reason>) {
    let factor = effort
        .goal(estimate)
        .map(|goal| (estimate.half_width() / goal).powi(2));
    if let Some(factor) = factor.filter(|factor| *factor > 1.0 && factor.is_finite()) {
        let shortfall = Reason::ToleranceNotReached { factor };
        estimate.verdict.warnings.push(shortfall);
    }
}

#[cold]
pub(crate) fn not_finite(values: &[f64], first: u64) -> Error {
    let problem = match values
        .iter()
        .zip(first..)
        .find(|(value, _)| !value.is_finite())
    {
        Some((value, draw)) => format!("it is {value} at draw {draw}"),
        None => "its values are too large to be summed".to_owned(),
    };
    Error::invalid("integrand", problem)
}

/// The estimation of an [`Experiment`]'s mean, as a job that can be stopped, saved and continued.
/// It takes constant memory.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MonteCarlo(Batches<Sums>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Sums {
    values: Moments,
    /// Of half the difference between the two draws of each pair from a stratum.
    contrasts: Moments,
}

impl Merge for Sums {
    fn merge(&mut self, later: Self) {
        self.values.merge(later.values);
        self.contrasts.merge(later.contrasts);
    }
}

impl Sums {
    fn estimate(&self) -> Estimate<Reason> {
        let Self { values, contrasts } = *self;
        if contrasts.count == 0.0 {
            return values.estimate();
        }
        // A pair's mean has the variance of its contrast, and none from differences between strata.
        let error = contrasts.unscaled(contrasts.scaled_error());
        judged(values.unscaled(values.mean), error, contrasts.erratic())
    }
}

impl MonteCarlo {
    /// A job that has made no draws yet.
    pub fn new(effort: &Effort, seed: impl Into<Seed>) -> Self {
        let seed = seed.into().child("monte carlo");
        Self(Batches::new(*effort, seed, Sums::default()))
    }

    /// Makes the remaining draws on the rayon pool. After [`Error::Stopped`], calling it again with
    /// the same experiment gives the bits of an unbroken run.
    pub fn run(
        &mut self,
        experiment: &impl Experiment,
        observer: &dyn Observer,
    ) -> Result<Estimate<Reason>> {
        let (effort, strata) = (self.0.effort, experiment.strata());
        let period = if strata > 1 { 2 * u64::from(strata) } else { 1 };
        let batch = |draws: std::ops::Range<u64>, rng: &mut Stream, _: &Sums| {
            let (mut sums, mut buffer) = (Sums::default(), [0.0; CHUNK]);
            for first in draws.clone().step_by(CHUNK) {
                let values = &mut buffer[..CHUNK.min((draws.end - first) as usize)];
                experiment.fill(first, rng, values)?;
                let moments = |values: &[f64]| {
                    Moments::of(values, 0.0).ok_or_else(|| not_finite(values, first))
                };
                sums.values.merge(moments(values)?);
                if strata > 1 {
                    let pairs = values.len() / 2;
                    for k in 0..pairs {
                        values[k] = 0.5 * (values[2 * k] - values[2 * k + 1]);
                    }
                    sums.contrasts.merge(moments(&values[..pairs])?);
                }
            }
            Ok(sums)
        };
        self.0.run(period, observer, batch, |sums| {
            effort.is_met(&sums.estimate())
        })?;
        let mut estimate = self.0.kept.estimate();
        note_shortfall(effort, &mut estimate);
        Ok(estimate)
    }

    /// How many draws have been made.
    pub fn draws(&self) -> u64 {
        self.0.done
    }
}

/// The mean of an experiment, with the standard error `sd / sqrt(n)`.
///
/// It is unreliable if a handful of draws carry the variance, or if none differed.
pub fn estimate(
    experiment: &impl Experiment,
    effort: &Effort,
    seed: impl Into<Seed>,
    observer: &dyn Observer,
) -> Result<Estimate<Reason>> {
    MonteCarlo::new(effort, seed).run(experiment, observer)
}

/// The mean of what `draw` returns: a number, or a `bool` for a probability.
pub fn expectation<V: Value>(
    draw: impl Fn(&mut Stream) -> V + Sync,
    effort: &Effort,
    seed: impl Into<Seed>,
    observer: &dyn Observer,
) -> Result<Estimate<Reason>> {
    estimate(&draw, effort, seed, observer)
}

/// The integral of `integrand` over the box with these `[lower, upper]` bounds.
pub fn integrate<V: Value>(
    integrand: impl Fn(&[f64]) -> V + Sync,
    bounds: &[[f64; 2]],
    effort: &Effort,
    seed: impl Into<Seed>,
    observer: &dyn Observer,
) -> Result<Estimate<Reason>> {
    estimate(
        &Integral::over_box(integrand, bounds)?,
        effort,
        seed,
        observer,
    )
}

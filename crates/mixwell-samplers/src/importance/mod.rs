//! Importance sampling: draw from a proposal `q`, and weight each draw by `w = target / q`.
//!
//! [`estimate`] averages one function in next to no memory. [`sample`] keeps the draws, for several
//! functions, Pareto smoothing or resampling. The proposal must be positive wherever the target, or
//! for a plain estimate the target times the function, is not zero: no check on draws can see a
//! region that is never drawn. A [`Mixture`] with a wide component guards against that.
//!
//! ```
//! use mixwell_samplers::statrs::distribution::Normal;
//! use mixwell_samplers::{Effort, Silent, from_distribution, importance};
//!
//! let target = from_distribution(Normal::new(0.0, 1.0)?);
//! let proposal = from_distribution(Normal::new(5.0, 1.0)?);
//! let tail = importance::estimate(&target, &proposal, |x| *x > 5.0, &Effort::new(), 1, &Silent)?;
//! assert!(tail.plain.is_reliable() && (tail.plain.value / 2.8665e-7 - 1.0).abs() < 0.03);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod mixture;
mod sums;
mod weighted;

use mixwell_diagnostics::Statistic;
use mixwell_diagnostics::weights::WeightReason;
use serde::{Deserialize, Serialize};

pub use mixture::{Either, Mixture, MixtureCache};
pub use weighted::{Weighted, sample};

use crate::monte_carlo::effort::Batches;
use crate::monte_carlo::{CHUNK, Reason, Value, note_shortfall};
use crate::{
    Base, Effort, Estimate, Model, Observer, Result, Seed, State, Stream, Target, Verdict,
};
use sums::Sums;

/// What importance sampling says of a function `f` and of the target. Each estimate has its own
/// verdict: a proposal aimed at a rare event is good for `plain` and useless for the other two.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Estimates {
    /// The self-normalised `sum w f / sum w`: the mean of `f` under the target, whatever its
    /// normalising constant. Its error is the delta method's.
    pub expectation: Estimate<Reason>,
    /// The plain `mean(w f)`: the integral of `f` times the target's density as given, which is the
    /// mean of `f` if that density is normalised.
    pub plain: Estimate<Reason>,
    /// `ln mean(w)`: the logarithm of the target's normalising constant.
    pub log_z: Estimate<Reason>,
    /// The effective sample size `(sum w)^2 / sum w^2`.
    pub ess: f64,
    /// The shape of the weights' tail, which should be below 0.7.
    pub pareto_k: Statistic,
    /// How many draws were made.
    pub draws: u64,
}

impl Estimates {
    /// Adds the verdict on the weights to the estimates that rest on all of them.
    fn add_tail(&mut self, pareto_k: Statistic, verdict: Verdict<WeightReason>) {
        let verdict = verdict.map(Reason::Weights);
        for estimate in [&mut self.expectation, &mut self.log_z] {
            estimate.verdict.failures.extend(verdict.failures.clone());
            estimate.verdict.warnings.extend(verdict.warnings.clone());
        }
        self.pareto_k = pareto_k;
    }
}

/// Which of the [`Estimates`] a tolerance applies to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Aim {
    /// [`Estimates::expectation`].
    #[default]
    Expectation,
    /// [`Estimates::plain`].
    Plain,
    /// [`Estimates::log_z`].
    LogZ,
}

impl Aim {
    fn of(self, estimates: &mut Estimates) -> &mut Estimate<Reason> {
        match self {
            Self::Expectation => &mut estimates.expectation,
            Self::Plain => &mut estimates.plain,
            Self::LogZ => &mut estimates.log_z,
        }
    }
}

/// Importance sampling of one function, as a job that can be stopped, saved and continued. It keeps
/// sums and the largest `6 sqrt(n)` weights.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Importance {
    batches: Batches<Sums>,
    aim: Aim,
}

impl Importance {
    /// A job that has made no draws yet.
    pub fn new(effort: &Effort, seed: impl Into<Seed>) -> Self {
        let sums = Sums::new(effort.most_draws());
        Self {
            batches: Batches::new(*effort, seed.into().child("importance"), sums),
            aim: Aim::default(),
        }
    }

    /// Sets which estimate the tolerance applies to.
    pub fn aim(self, aim: Aim) -> Self {
        Self { aim, ..self }
    }

    /// Makes the remaining draws on the rayon pool. `function` is not called where the target is zero.
    pub fn run<T, B, V: Value>(
        &mut self,
        target: &T,
        proposal: &B,
        function: impl Fn(&T::Point) -> V + Sync,
        observer: &dyn Observer,
    ) -> Result<Estimates>
    where
        T: Target + Sync,
        B: Base<Point = T::Point> + Sync,
    {
        let (effort, aim) = (self.batches.effort, self.aim);
        let batch = |draws: std::ops::Range<u64>, rng: &mut Stream, earlier: &Sums| {
            let (mut sums, mut log_weights, mut values) =
                (earlier.sequel(), [0.0; CHUNK], [0.0; CHUNK]);
            let mut trial = (
                State::evaluated(proposal, proposal.draw(rng))?,
                T::Cache::default(),
            );
            for first in draws.clone().step_by(CHUNK) {
                let count = CHUNK.min((draws.end - first) as usize);
                weigh(
                    target,
                    proposal,
                    &function,
                    &mut trial,
                    rng,
                    &mut log_weights[..count],
                    &mut values,
                )?;
                sums.add(first, &mut log_weights[..count], &mut values[..count])?;
            }
            Ok(sums)
        };
        // The tail is fitted only once the interval is narrow enough.
        let is_enough = |sums: &Sums| {
            effort.is_met(aim.of(&mut sums.quick_estimates()))
                && sums
                    .estimates()
                    .is_ok_and(|mut all| effort.is_met(aim.of(&mut all)))
        };
        self.batches.run(1, observer, batch, is_enough)?;
        let mut estimates = self.batches.kept.estimates()?;
        note_shortfall(effort, aim.of(&mut estimates));
        Ok(estimates)
    }
}

/// A proposal's draw, and the target's cache there.
type Trial<T, B> = (<B as Model>::State, <T as Target>::Cache);

/// Makes a draw for each log weight. It is kept apart so that the compiler knows that its arguments
/// do not overlap, and lifts what is constant in the densities out of the loop.
#[inline(never)]
fn weigh<T: Target, B: Base<Point = T::Point>, V: Value>(
    target: &T,
    proposal: &B,
    function: &impl Fn(&T::Point) -> V,
    (draw, cache): &mut Trial<T, B>,
    rng: &mut Stream,
    log_weights: &mut [f64],
    values: &mut [f64],
) -> Result<()> {
    let log_z = proposal.log_z();
    for (log_weight, value) in log_weights.iter_mut().zip(values) {
        proposal.redraw(rng, draw)?;
        target.eval(&draw.point, cache)?;
        let log_proposal = proposal.log_density(&draw.cache) - log_z;
        *log_weight = log_ratio(target.log_density(cache), log_proposal);
        *value = value_at(function, &draw.point, *log_weight)?;
    }
    Ok(())
}

/// A log weight. Where the target is zero so is the weight, whatever the proposal.
#[inline(always)]
fn log_ratio(log_target: f64, log_proposal: f64) -> f64 {
    match log_target == f64::NEG_INFINITY {
        true => log_target,
        false => log_target - log_proposal,
    }
}

#[inline(always)]
fn value_at<P, V: Value>(function: impl Fn(&P) -> V, point: &P, log_weight: f64) -> Result<f64> {
    match log_weight == f64::NEG_INFINITY {
        true => Ok(0.0),
        false => function(point).value(),
    }
}

/// The mean of `function` under `target`, and the target's normalising constant, from draws of
/// `proposal`. A tolerance applies to the self-normalised mean; see [`Importance::aim`].
pub fn estimate<T, B, V: Value>(
    target: &T,
    proposal: &B,
    function: impl Fn(&T::Point) -> V + Sync,
    effort: &Effort,
    seed: impl Into<Seed>,
    observer: &dyn Observer,
) -> Result<Estimates>
where
    T: Target + Sync,
    B: Base<Point = T::Point> + Sync,
{
    Importance::new(effort, seed).run(target, proposal, function, observer)
}

//! Metropolis-Hastings: propose `y` from `Q(x, .)`, and accept it with probability `h(u)`, where
//! `u = pi(y) Q(y, x) / (pi(x) Q(x, y))`.
//!
//! [`MetropolisHastings`] evaluates the target at each proposed point. [`LocalMetropolis`] asks it
//! only for the difference that a small move makes.

mod adaptation;
mod discrete;
mod local;
mod noise;
mod proposal;
mod random_walk;

use serde::{Deserialize, Serialize};

pub use discrete::{IntegerWalk, RandomSwap, RandomValue, Selection};
pub use local::{FromDeltaFn, LocalMetropolis, MoveProposal, from_delta_fn};
pub use mixwell_core::acceptance::{AcceptanceRule, Barker, CustomRule, Metropolis, RuleFault};
pub use proposal::{Feedback, Independence, Proposal, Symmetric, WithDensity, WithRatio};
pub use random_walk::{Adapt, RandomWalk};

use crate::run::Acceptance;
use crate::spare::Spare;
use crate::{Base, Error, Kernel, Result, State, Stream, Streams, Target, Warmup};

/// The Metropolis-Hastings kernel with proposal `Q` and acceptance rule `R` (Hastings 1970).
///
/// A step evaluates the target once and allocates nothing. `S`, the chain's state, is inferred.
///
/// ```
/// use mixwell_samplers::metropolis::Barker;
/// use mixwell_samplers::{Kernel, MetropolisHastings, Seed, State, from_fn};
///
/// // A geometric law on the counts, by a walk that is declared to be symmetric.
/// let target = from_fn(|n: &i64| if *n < 0 { f64::NEG_INFINITY } else { -0.5 * *n as f64 });
/// let mut kernel = MetropolisHastings::symmetric(|n: &mut i64, rng| *n += [-1, 1][rng.below(2)])
///     .rule(Barker);
/// let mut state = State::new(&target, 0)?;
/// kernel.step(&target, &mut state, &mut Seed::from(1).streams(0..1)?)?;
/// assert!(state.point == 0 || state.point == 1);
/// # Ok::<(), mixwell_samplers::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MetropolisHastings<Q, R, S> {
    proposal: Q,
    rule: R,
    #[serde(skip, default = "Spare::default")]
    candidate: Spare<S>,
}

impl<Q, S> MetropolisHastings<Q, Metropolis, S> {
    /// The kernel with this proposal and Metropolis's rule `min(u, 1)`.
    pub fn new(proposal: Q) -> Self {
        Self {
            proposal,
            rule: Metropolis,
            candidate: Spare::default(),
        }
    }
}

impl<S> MetropolisHastings<RandomWalk, Metropolis, S> {
    /// Normal steps whose size and covariance are learnt in warm-up: see [`RandomWalk`].
    pub fn random_walk() -> Self {
        Self::new(RandomWalk::new())
    }
}

impl<B: Base, S> MetropolisHastings<Independence<B>, Metropolis, S> {
    /// Proposals from `base`, wherever the chain is. Its tails should be no lighter than the target's.
    pub fn independence(base: B) -> Self {
        Self::new(Independence::new(base))
    }
}

impl<F, S> MetropolisHastings<Symmetric<F>, Metropolis, S> {
    /// Proposals made by changing a copy of the point, in a way that the caller declares to have
    /// `Q(x, y) = Q(y, x)`.
    pub fn symmetric<P>(change: F) -> Self
    where
        F: Fn(&mut P, &mut Stream),
    {
        Self::new(Symmetric(change))
    }
}

impl<F, S> MetropolisHastings<WithRatio<F>, Metropolis, S> {
    /// Proposals made by changing a copy of the point `x` into `y`, and returning the Hastings term
    /// `ln Q(y, x) - ln Q(x, y)`.
    pub fn with_ratio<P>(change: F) -> Self
    where
        F: Fn(&mut P, &mut Stream) -> f64,
    {
        Self::new(WithRatio(change))
    }
}

impl<F, D, S> MetropolisHastings<WithDensity<F, D>, Metropolis, S> {
    /// Proposals made by changing a copy of the point, with `log_density(x, y) = ln Q(x, y)`.
    pub fn with_density<P>(change: F, log_density: D) -> Self
    where
        F: Fn(&mut P, &mut Stream),
        D: Fn(&P, &P) -> f64,
    {
        Self::new(WithDensity(change, log_density))
    }
}

impl<Q, R, S> MetropolisHastings<Q, R, S> {
    /// Changes the acceptance rule to [`Barker`] or a [`CustomRule`].
    pub fn rule<H: AcceptanceRule>(self, rule: H) -> MetropolisHastings<Q, H, S> {
        MetropolisHastings {
            proposal: self.proposal,
            rule,
            candidate: self.candidate,
        }
    }

    /// The proposal, with whatever it has learnt.
    pub fn proposal(&self) -> &Q {
        &self.proposal
    }
}

impl<P: Clone, C: Clone, Q: Proposal<P>, R: AcceptanceRule> MetropolisHastings<Q, R, State<P, C>> {
    /// Returns `ln u` and whether the chain moved.
    #[inline(always)]
    fn transition<T: Target<Point = P, Cache = C>>(
        &mut self,
        target: &T,
        state: &mut State<P, C>,
        rng: &mut Stream,
    ) -> Result<(f64, bool)> {
        let candidate = self.candidate.or_else(|| state.clone());
        let hastings = self
            .proposal
            .propose(&state.point, &mut candidate.point, rng)?;
        target.eval(&candidate.point, &mut candidate.cache)?;
        let gain = target.log_density(&candidate.cache) - target.log_density(&state.cache);
        let log_ratio = with_hastings_term(gain, hastings)?;
        let accepted = self.rule.accepts(log_ratio, rng);
        if accepted {
            std::mem::swap(state, candidate);
        }
        Ok((log_ratio, accepted))
    }
}

impl<T: Target, Q, R> Kernel<T> for MetropolisHastings<Q, R, State<T::Point, T::Cache>>
where
    Q: Proposal<T::Point>,
    R: AcceptanceRule,
{
    type Info = Acceptance;

    #[inline(always)]
    fn step(
        &mut self,
        target: &T,
        state: &mut State<T::Point, T::Cache>,
        rng: &mut Streams,
    ) -> Result<Acceptance> {
        Ok(self.transition(target, state, rng)?.1.into())
    }

    fn tune(
        &mut self,
        target: &T,
        state: &mut State<T::Point, T::Cache>,
        rng: &mut Streams,
        warmup: Warmup,
    ) -> Result<Acceptance> {
        let (log_ratio, accepted) = self.transition(target, state, rng)?;
        // Annealing carries points of zero density, whose moves say nothing about the proposal.
        if !log_ratio.is_nan() {
            let feedback = Feedback {
                log_ratio,
                accepted,
                warmup,
            };
            self.proposal.adapt(&state.point, feedback);
        }
        Ok(accepted.into())
    }
}

/// `ln u`, from the change in log density and the proposal's `ln Q(y, x) - ln Q(x, y)`.
#[inline(always)]
fn with_hastings_term(gain: f64, hastings: f64) -> Result<f64> {
    #[cold]
    fn unusable(hastings: f64) -> Error {
        let problem = format!("ln Q(y, x) - ln Q(x, y) is {hastings} for a move that it made");
        Error::invalid("proposal", problem)
    }
    match (hastings < f64::INFINITY, gain == f64::NEG_INFINITY) {
        (true, _) => Ok(gain + hastings),
        // Outside the support the way back need not be defined.
        (false, true) => Ok(gain),
        (false, false) => Err(unusable(hastings)),
    }
}

//! Metropolis-Hastings by small moves that are priced without copying the point.

use mixwell_core::{FromFn, LogDensity, from_fn};
use serde::{Deserialize, Serialize};

use super::{AcceptanceRule, Metropolis, Symmetric, WithRatio, with_hastings_term};
use crate::run::Acceptance;
use crate::{Kernel, Local, Move, Result, State, Stream, Streams, Target};

/// The law of the [`Move`] that a chain is offered.
pub trait MoveProposal<P> {
    /// What it proposes.
    type Move: Move<P>;

    /// Draws a move from the point `x`, with the Hastings term `ln Q(y, x) - ln Q(x, y)` for the
    /// point `y` that it leads to.
    fn propose_move(&mut self, from: &P, rng: &mut Stream) -> Result<(Self::Move, f64)>;
}

impl<P, M: Move<P>, F: Fn(&P, &mut Stream) -> M> MoveProposal<P> for Symmetric<F> {
    type Move = M;

    #[inline]
    fn propose_move(&mut self, from: &P, rng: &mut Stream) -> Result<(M, f64)> {
        Ok((self.0(from, rng), 0.0))
    }
}

impl<P, M: Move<P>, F: Fn(&P, &mut Stream) -> (M, f64)> MoveProposal<P> for WithRatio<F> {
    type Move = M;

    #[inline]
    fn propose_move(&mut self, from: &P, rng: &mut Stream) -> Result<(M, f64)> {
        Ok(self.0(from, rng))
    }
}

/// Metropolis-Hastings on a [`Local`] target. A step costs one difference, whatever the point's size.
///
/// ```
/// use mixwell_samplers::metropolis::{RandomValue, from_delta_fn};
/// use mixwell_samplers::{Kernel, LocalMetropolis, Seed, Set, State};
///
/// let target = from_delta_fn(
///     |spins: &[i8]| 0.3 * spins.iter().map(|&s| f64::from(s)).sum::<f64>(),
///     |spins, set: &Set<i8>| 0.3 * f64::from(set.value - spins[set.index]),
/// );
/// let mut kernel = LocalMetropolis::new(RandomValue::new([-1, 1])?);
/// let mut state = State::new(&target, vec![1; 1_000_000])?;
/// kernel.step(&target, &mut state, &mut Seed::from(1).streams(0..1)?)?;
/// # Ok::<(), mixwell_samplers::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LocalMetropolis<Q, R = Metropolis> {
    proposal: Q,
    rule: R,
}

impl<Q> LocalMetropolis<Q> {
    /// The kernel with this proposal and Metropolis's rule `min(u, 1)`.
    pub fn new(proposal: Q) -> Self {
        let rule = Metropolis;
        Self { proposal, rule }
    }
}

impl<F> LocalMetropolis<Symmetric<F>> {
    /// Moves drawn by a closure, in a way that the caller declares to have `Q(x, y) = Q(y, x)`.
    pub fn symmetric<P, M>(draw: F) -> Self
    where
        F: Fn(&P, &mut Stream) -> M,
    {
        Self::new(Symmetric(draw))
    }
}

impl<F> LocalMetropolis<WithRatio<F>> {
    /// Moves drawn by a closure that also returns the Hastings term `ln Q(y, x) - ln Q(x, y)`.
    pub fn with_ratio<P, M>(draw: F) -> Self
    where
        F: Fn(&P, &mut Stream) -> (M, f64),
    {
        Self::new(WithRatio(draw))
    }
}

impl<Q, R> LocalMetropolis<Q, R> {
    /// Changes the acceptance rule.
    pub fn rule<H: AcceptanceRule>(self, rule: H) -> LocalMetropolis<Q, H> {
        let proposal = self.proposal;
        LocalMetropolis { proposal, rule }
    }

    /// The proposal.
    pub fn proposal(&self) -> &Q {
        &self.proposal
    }
}

impl<T, Q, R> Kernel<T> for LocalMetropolis<Q, R>
where
    T: Target + Local<Q::Move>,
    Q: MoveProposal<<T as Target>::Point>,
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
        // No difference leads out of a point of zero density, which annealing may carry.
        if target.log_density(&state.cache) == f64::NEG_INFINITY {
            return Ok(false.into());
        }
        let rng: &mut Stream = rng;
        let (change, hastings) = self.proposal.propose_move(&state.point, rng)?;
        let delta = target.delta(&state.point, &state.cache, &change)?;
        let log_ratio = with_hastings_term(target.log_ratio(&delta).checked()?, hastings)?;
        let accepted = self.rule.accepts(log_ratio, rng);
        if accepted {
            target.commit(&state.point, &mut state.cache, &change, delta);
            change.apply(&mut state.point);
        }
        Ok(accepted.into())
    }
}

/// The [`Local`] target of two closures: the log density, and `delta(x, move)`, the amount by which
/// a move from `x` changes it.
pub fn from_delta_fn<X, M, D, E, F, G>(log_density: F, delta: G) -> FromDeltaFn<X, F, G>
where
    X: ?Sized,
    D: LogDensity,
    F: Fn(&X) -> D,
    G: Fn(&X, &M) -> E,
{
    FromDeltaFn(from_fn(log_density), delta)
}

/// The target made by [`from_delta_fn`].
pub struct FromDeltaFn<X: ?Sized, F, G>(FromFn<X, F>, G);

impl<X: ?Sized, F: Clone, G: Clone> Clone for FromDeltaFn<X, F, G> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), self.1.clone())
    }
}

impl<X, D, F, G> Target for FromDeltaFn<X, F, G>
where
    X: ?Sized + ToOwned<Owned: Clone>,
    D: LogDensity,
    F: Fn(&X) -> D,
{
    type Point = X::Owned;
    type Cache = f64;

    #[inline]
    fn eval(&self, x: &X::Owned, cache: &mut f64) -> Result<()> {
        self.0.eval(x, cache)
    }

    #[inline]
    fn log_density(&self, cache: &f64) -> f64 {
        *cache
    }
}

impl<X, M, D, E, F, G> Local<M> for FromDeltaFn<X, F, G>
where
    X: ?Sized + ToOwned<Owned: Clone>,
    M: Move<X::Owned>,
    D: LogDensity,
    E: LogDensity,
    F: Fn(&X) -> D,
    G: Fn(&X, &M) -> E,
{
    /// The change in the log density, and its new value.
    type Delta = (f64, f64);

    #[inline(always)]
    fn delta(&self, x: &X::Owned, cache: &f64, change: &M) -> Result<(f64, f64)> {
        if *cache == f64::NEG_INFINITY {
            return delta_from_zero(&self.0, x, change);
        }
        let gain = self.1(std::borrow::Borrow::borrow(x), change).checked()?;
        Ok((gain, cache + gain))
    }

    #[inline]
    fn log_ratio(&self, (gain, _): &(f64, f64)) -> f64 {
        *gain
    }

    #[inline]
    fn commit(&self, _: &X::Owned, cache: &mut f64, _: &M, (_, after): (f64, f64)) {
        *cache = after;
    }
}

/// The base end of a path lets a chain sit where the goal is zero, and no difference leads from there.
#[cold]
fn delta_from_zero<T: Target>(
    target: &T,
    x: &T::Point,
    change: &impl Move<T::Point>,
) -> Result<(f64, f64)> {
    let mut moved = x.clone();
    change.apply(&mut moved);
    let after = target.log_density(&State::evaluated(target, moved)?.cache);
    Ok((
        if after.is_finite() {
            f64::INFINITY
        } else {
            after
        },
        after,
    ))
}

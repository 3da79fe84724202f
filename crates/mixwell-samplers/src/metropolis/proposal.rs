//! What a proposal is, and those made from a closure or a distribution.

use serde::{Deserialize, Serialize};

use crate::spare::Spare;
use crate::{Base, Result, State, Stream, Target, Warmup};

/// The law `Q(x, .)` of the point that a chain at `x` is offered.
///
/// A closure cannot be saved, so a run that is to be checkpointed needs a serde type with this trait.
pub trait Proposal<P> {
    /// Overwrites `to` with a draw `y` from `Q(from, .)`, and returns the Hastings term
    /// `ln Q(y, from) - ln Q(from, y)`, which is zero only for a symmetric proposal.
    fn propose(&mut self, from: &P, to: &mut P, rng: &mut Stream) -> Result<f64>;

    /// Learns from a step of warm-up that left the chain at `point`.
    fn adapt(&mut self, point: &P, feedback: Feedback) {
        let _ = (point, feedback);
    }
}

/// How a proposal fared on a step of warm-up.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Feedback {
    /// `ln u`, the logarithm of the acceptance ratio.
    pub log_ratio: f64,
    /// Whether the chain moved.
    pub accepted: bool,
    /// Which step it was.
    pub warmup: Warmup,
}

/// A closure that is declared to propose symmetrically.
#[derive(Clone, Copy, Debug)]
pub struct Symmetric<F>(pub(super) F);

impl<P: Clone, F: Fn(&mut P, &mut Stream)> Proposal<P> for Symmetric<F> {
    #[inline]
    fn propose(&mut self, from: &P, to: &mut P, rng: &mut Stream) -> Result<f64> {
        to.clone_from(from);
        self.0(to, rng);
        Ok(0.0)
    }
}

/// A closure that proposes and gives the Hastings term.
#[derive(Clone, Copy, Debug)]
pub struct WithRatio<F>(pub(super) F);

impl<P: Clone, F: Fn(&mut P, &mut Stream) -> f64> Proposal<P> for WithRatio<F> {
    #[inline]
    fn propose(&mut self, from: &P, to: &mut P, rng: &mut Stream) -> Result<f64> {
        to.clone_from(from);
        Ok(self.0(to, rng))
    }
}

/// A closure that proposes, and one that gives `ln Q(x, y)`.
#[derive(Clone, Copy, Debug)]
pub struct WithDensity<F, D>(pub(super) F, pub(super) D);

impl<P: Clone, F: Fn(&mut P, &mut Stream), D: Fn(&P, &P) -> f64> Proposal<P> for WithDensity<F, D> {
    #[inline]
    fn propose(&mut self, from: &P, to: &mut P, rng: &mut Stream) -> Result<f64> {
        to.clone_from(from);
        self.0(to, rng);
        Ok(self.1(to, from) - self.1(from, to))
    }
}

/// Proposals from a fixed distribution: `Q(x, y) = q(y)` (Tierney 1994).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Independence<B: Target> {
    base: B,
    #[serde(skip, default = "Spare::default")]
    draw: Spare<State<B::Point, B::Cache>>,
}

impl<B: Base> Independence<B> {
    /// Proposes from `base`.
    pub fn new(base: B) -> Self {
        let draw = Spare::default();
        Self { base, draw }
    }
}

impl<B: Base> Proposal<B::Point> for Independence<B> {
    #[inline]
    fn propose(&mut self, from: &B::Point, to: &mut B::Point, rng: &mut Stream) -> Result<f64> {
        let draw = self.draw.or_else(|| State {
            point: from.clone(),
            cache: B::Cache::default(),
        });
        self.base.eval(from, &mut draw.cache)?;
        let back = self.base.log_density(&draw.cache);
        self.base.redraw(rng, draw)?;
        std::mem::swap(to, &mut draw.point);
        Ok(back - self.base.log_density(&draw.cache))
    }
}

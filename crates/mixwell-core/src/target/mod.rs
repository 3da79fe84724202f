//! Models that have a density.

mod closure;
mod distribution;
mod geometric;
mod normal;
mod scratch;

use serde::{Deserialize, Serialize};

pub use closure::{
    FromFn, FromGradientFn, FromPartialGradientFn, GradientCache, LogDensity, from_fn,
    from_gradient_fn, from_partial_gradient_fn,
};
pub use distribution::{Density, FromDistribution, Independent, from_distribution};
pub use geometric::{Geometric, Pair};
pub use normal::{MultivariateNormal, UnivariateNormal};
pub use scratch::{
    FromFnWith, FromGradientFnWith, WithScratch, from_fn_with, from_gradient_fn_with,
};

use crate::{Error, Lanes, Model, Result, Stream};

/// An unnormalised density.
///
/// Evaluation has two halves so that tempering is free: [`eval`](Self::eval) does the work, which
/// must not depend on temperature, and [`log_density`](Self::log_density) reads the answer off.
/// For a closure, use [`from_fn`].
pub trait Target {
    /// What the density is over.
    type Point: Clone;
    /// What an evaluation leaves behind.
    type Cache: Clone + Default;

    /// Evaluates at `x`, overwriting `cache`. NaN and `+inf` are [`Error::BadDensity`].
    fn eval(&self, x: &Self::Point, cache: &mut Self::Cache) -> Result<()>;

    /// The log density of the point that `cache` was made from; `-inf` outside the support.
    fn log_density(&self, cache: &Self::Cache) -> f64;
}

impl<T: Target> Model for T {
    type State = State<T::Point, T::Cache>;
}

/// A target whose cache holds the gradient of its log density.
pub trait Gradient: Target {
    /// Adds `scale` times the gradient to `out`.
    fn add_gradient(&self, cache: &Self::Cache, scale: f64, out: &mut [f64]);
}

/// A small change to a point, such as flipping one spin.
pub trait Move<Point> {
    /// Makes the change.
    fn apply(&self, x: &mut Point);
}

/// A target that can price a [`Move`] without a full evaluation.
pub trait Local<M: Move<Self::Point>>: Target {
    /// What the move would do to the cache. Like the cache, it must not depend on temperature.
    type Delta;

    /// Prices `change` at `x`.
    fn delta(&self, x: &Self::Point, cache: &Self::Cache, change: &M) -> Result<Self::Delta>;

    /// The log density after the move minus that before.
    fn log_ratio(&self, delta: &Self::Delta) -> f64;

    /// Brings `cache` up to date for an accepted move. `x` is still the point before the move.
    fn commit(&self, x: &Self::Point, cache: &mut Self::Cache, change: &M, delta: Self::Delta);
}

/// A target that can be sampled exactly and whose normalising constant is known.
pub trait Base: Target {
    /// An exact draw.
    fn draw(&self, rng: &mut Stream) -> Self::Point;

    /// Overwrites `state` with an exact draw and its evaluation. Override it to reuse the memory.
    #[inline]
    fn redraw(&self, rng: &mut Stream, state: &mut State<Self::Point, Self::Cache>) -> Result<()> {
        state.point = self.draw(rng);
        self.eval(&state.point, &mut state.cache)
    }

    /// The log of the integral of the density as [`Target::log_density`] gives it.
    fn log_z(&self) -> f64 {
        0.0
    }
}

impl<T: Target> Target for &T {
    type Point = T::Point;
    type Cache = T::Cache;

    #[inline]
    fn eval(&self, x: &T::Point, cache: &mut T::Cache) -> Result<()> {
        T::eval(self, x, cache)
    }

    #[inline]
    fn log_density(&self, cache: &T::Cache) -> f64 {
        T::log_density(self, cache)
    }
}

impl<T: Gradient> Gradient for &T {
    #[inline]
    fn add_gradient(&self, cache: &T::Cache, scale: f64, out: &mut [f64]) {
        T::add_gradient(self, cache, scale, out);
    }
}

impl<M: Move<T::Point>, T: Local<M>> Local<M> for &T {
    type Delta = T::Delta;

    #[inline]
    fn delta(&self, x: &T::Point, cache: &T::Cache, change: &M) -> Result<T::Delta> {
        T::delta(self, x, cache, change)
    }

    #[inline]
    fn log_ratio(&self, delta: &T::Delta) -> f64 {
        T::log_ratio(self, delta)
    }

    #[inline]
    fn commit(&self, x: &T::Point, cache: &mut T::Cache, change: &M, delta: T::Delta) {
        T::commit(self, x, cache, change, delta);
    }
}

impl<T: Base> Base for &T {
    #[inline]
    fn draw(&self, rng: &mut Stream) -> T::Point {
        T::draw(self, rng)
    }

    #[inline]
    fn redraw(&self, rng: &mut Stream, state: &mut State<T::Point, T::Cache>) -> Result<()> {
        T::redraw(self, rng, state)
    }

    fn log_z(&self) -> f64 {
        T::log_z(self)
    }
}

/// A point with its evaluation: the state of a chain on a [`Target`].
///
/// A kernel that changes `point` must leave `cache` evaluated at the new point.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct State<P, C> {
    /// Where the chain is.
    pub point: P,
    /// The target's evaluation there.
    pub cache: C,
}

impl<P, C: Default> State<P, C> {
    /// A chain's start. Fails with [`Error::OutsideSupport`] where the density is zero.
    pub fn new<T: Target<Point = P, Cache = C>>(target: &T, point: P) -> Result<Self> {
        let state = Self::evaluated(target, point)?;
        match target.log_density(&state.cache) > f64::NEG_INFINITY {
            true => Ok(state),
            false => Err(Error::OutsideSupport),
        }
    }

    /// Evaluates `point`, which may be outside the support.
    pub fn evaluated<T: Target<Point = P, Cache = C>>(target: &T, point: P) -> Result<Self> {
        let mut cache = C::default();
        target.eval(&point, &mut cache)?;
        Ok(Self { point, cache })
    }
}

// Written out because the derived `clone_from` allocates.
impl<P: Clone, C: Clone> Clone for State<P, C> {
    fn clone(&self) -> Self {
        Self {
            point: self.point.clone(),
            cache: self.cache.clone(),
        }
    }

    #[inline]
    fn clone_from(&mut self, source: &Self) {
        self.point.clone_from(&source.point);
        self.cache.clone_from(&source.cache);
    }
}

impl<P: Clone, C: Clone> Lanes for State<P, C> {
    fn lanes(&self) -> usize {
        1
    }

    fn copy_lane(&mut self, _: usize, source: &Self, _: usize) {
        self.clone_from(source);
    }

    fn swap_lane(&mut self, _: usize, other: &mut Self) {
        std::mem::swap(self, other);
    }
}

//! Targets that need working space of their own, such as an ODE solver.

use std::borrow::Borrow;
use std::fmt;
use std::marker::PhantomData;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use crate::{Gradient, GradientCache, LogDensity, Result, Target};

/// As [`from_fn`](crate::from_fn), for a closure that needs mutable scratch space.
///
/// Each chain calls `build` for the few states that it holds, and reuses what it gets. The density
/// must not depend on what an earlier call left there.
///
/// ```
/// use mixwell_core::{State, from_fn_with};
///
/// let target = from_fn_with(Vec::new, |sorted: &mut Vec<f64>, x: &[f64]| {
///     x.clone_into(sorted);
///     sorted.sort_by(f64::total_cmp);
///     -sorted[1].abs()
/// });
/// assert_eq!(State::new(&target, vec![9.0, 1.0, 2.0])?.cache.value, -2.0);
/// # Ok::<(), mixwell_core::Error>(())
/// ```
pub fn from_fn_with<X, S, D, B, F>(build: B, log_density: F) -> FromFnWith<X, B, F>
where
    X: ?Sized,
    B: Fn() -> S,
    F: Fn(&mut S, &X) -> D,
{
    FromFnWith(build, log_density, PhantomData)
}

/// The target made by [`from_fn_with`].
pub struct FromFnWith<X: ?Sized, B, F>(B, F, PhantomData<fn(&X)>);

impl<X: ?Sized, B: Clone, F: Clone> Clone for FromFnWith<X, B, F> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), self.1.clone(), PhantomData)
    }
}

impl<X, S, D, B, F> Target for FromFnWith<X, B, F>
where
    X: ?Sized + ToOwned<Owned: Clone>,
    D: LogDensity,
    B: Fn() -> S,
    F: Fn(&mut S, &X) -> D,
{
    type Point = X::Owned;
    type Cache = WithScratch<f64, S>;

    #[inline]
    fn eval(&self, x: &X::Owned, cache: &mut Self::Cache) -> Result<()> {
        let (value, scratch) = cache.parts(&self.0);
        *value = self.1(scratch, x.borrow()).checked()?;
        Ok(())
    }

    #[inline]
    fn log_density(&self, cache: &Self::Cache) -> f64 {
        cache.value
    }
}

/// As [`from_gradient_fn`](crate::from_gradient_fn), with scratch space as in [`from_fn_with`].
pub fn from_gradient_fn_with<S, D, B, F>(build: B, log_density: F) -> FromGradientFnWith<B, F>
where
    B: Fn() -> S,
    F: Fn(&mut S, &[f64], &mut [f64]) -> D,
{
    FromGradientFnWith(build, log_density)
}

/// The target made by [`from_gradient_fn_with`].
#[derive(Clone)]
pub struct FromGradientFnWith<B, F>(B, F);

impl<S, D: LogDensity, B, F> Target for FromGradientFnWith<B, F>
where
    B: Fn() -> S,
    F: Fn(&mut S, &[f64], &mut [f64]) -> D,
{
    type Point = Vec<f64>;
    type Cache = WithScratch<GradientCache, S>;

    #[inline]
    fn eval(&self, x: &Vec<f64>, cache: &mut Self::Cache) -> Result<()> {
        let (value, scratch) = cache.parts(&self.0);
        value.fill(x.len(), |gradient| self.1(scratch, x, gradient))
    }

    #[inline]
    fn log_density(&self, cache: &Self::Cache) -> f64 {
        cache.value.log_density
    }
}

impl<S, D: LogDensity, B, F> Gradient for FromGradientFnWith<B, F>
where
    B: Fn() -> S,
    F: Fn(&mut S, &[f64], &mut [f64]) -> D,
{
    #[inline]
    fn add_gradient(&self, cache: &Self::Cache, scale: f64, out: &mut [f64]) {
        cache.value.add_to(scale, out);
    }
}

/// A cache with scratch space beside it, which is neither copied nor saved.
#[derive(Serialize, Deserialize)]
#[serde(bound(serialize = "C: Serialize", deserialize = "C: Deserialize<'de>"))]
pub struct WithScratch<C, S> {
    /// The cache proper.
    pub value: C,
    // Never locked: it is there so that states are `Sync` when the scratch space is only `Send`.
    #[serde(skip)]
    scratch: Mutex<Option<S>>,
}

impl<C, S> WithScratch<C, S> {
    fn new(value: C) -> Self {
        let scratch = Mutex::new(None);
        Self { value, scratch }
    }

    #[inline]
    fn parts(&mut self, build: impl FnOnce() -> S) -> (&mut C, &mut S) {
        let slot = self.scratch.get_mut();
        let slot = slot.unwrap_or_else(PoisonError::into_inner);
        (&mut self.value, slot.get_or_insert_with(build))
    }
}

impl<C: Default, S> Default for WithScratch<C, S> {
    fn default() -> Self {
        Self::new(C::default())
    }
}

impl<C: Clone, S> Clone for WithScratch<C, S> {
    fn clone(&self) -> Self {
        Self::new(self.value.clone())
    }

    #[inline]
    fn clone_from(&mut self, source: &Self) {
        self.value.clone_from(&source.value);
    }
}

impl<C: fmt::Debug, S> fmt::Debug for WithScratch<C, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

//! Closures as targets.

use std::borrow::Borrow;
use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use crate::{Error, Gradient, Result, Target};

/// What a caller's density may return: an `f64`, or a `Result` of one if it can fail.
pub trait LogDensity {
    /// The value, or an error for a failure, NaN or `+inf`.
    fn checked(self) -> Result<f64>;
}

impl LogDensity for f64 {
    #[inline]
    fn checked(self) -> Result<f64> {
        if self < f64::INFINITY {
            Ok(self)
        } else {
            Err(Error::BadDensity(self))
        }
    }
}

impl<E: Into<Box<dyn std::error::Error + Send + Sync>>> LogDensity for Result<f64, E> {
    #[inline]
    fn checked(self) -> Result<f64> {
        self.map_err(Error::user)?.checked()
    }
}

/// The target whose log density is `log_density`. A closure on `&[f64]` has `Vec<f64>` points.
///
/// ```
/// use mixwell_core::{State, from_fn};
///
/// let target = from_fn(|x: &[f64]| -0.5 * (x[0] * x[0] + x[1] * x[1]));
/// assert_eq!(State::new(&target, vec![3.0, 4.0])?.cache, -12.5);
/// # Ok::<(), mixwell_core::Error>(())
/// ```
pub fn from_fn<X: ?Sized, D: LogDensity, F: Fn(&X) -> D>(log_density: F) -> FromFn<X, F> {
    FromFn {
        log_density,
        argument: PhantomData,
    }
}

/// The target made by [`from_fn`].
pub struct FromFn<X: ?Sized, F> {
    log_density: F,
    argument: PhantomData<fn(&X)>,
}

impl<X: ?Sized, F: Clone> Clone for FromFn<X, F> {
    fn clone(&self) -> Self {
        Self {
            log_density: self.log_density.clone(),
            argument: PhantomData,
        }
    }
}

impl<X, D, F> Target for FromFn<X, F>
where
    X: ?Sized + ToOwned<Owned: Clone>,
    D: LogDensity,
    F: Fn(&X) -> D,
{
    type Point = X::Owned;
    type Cache = f64;

    #[inline]
    fn eval(&self, x: &X::Owned, cache: &mut f64) -> Result<()> {
        *cache = (self.log_density)(x.borrow()).checked()?;
        Ok(())
    }

    #[inline]
    fn log_density(&self, cache: &f64) -> f64 {
        *cache
    }
}

/// The target of a closure `(x, gradient) -> log density`, which must write all of `gradient`.
pub fn from_gradient_fn<D, F>(log_density: F) -> FromGradientFn<F>
where
    D: LogDensity,
    F: Fn(&[f64], &mut [f64]) -> D,
{
    FromGradientFn(log_density)
}

/// The target made by [`from_gradient_fn`].
#[derive(Clone)]
pub struct FromGradientFn<F>(F);

/// A log density and its gradient.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GradientCache {
    /// The log density.
    pub log_density: f64,
    /// Its gradient.
    pub gradient: Vec<f64>,
}

impl GradientCache {
    #[inline]
    pub(super) fn fill<D: LogDensity>(
        &mut self,
        dimension: usize,
        log_density: impl FnOnce(&mut [f64]) -> D,
    ) -> Result<()> {
        self.gradient.resize(dimension, 0.0);
        self.log_density = log_density(&mut self.gradient).checked()?;
        Ok(())
    }

    #[inline]
    pub(super) fn add_to(&self, scale: f64, out: &mut [f64]) {
        for (sum, slope) in out.iter_mut().zip(&self.gradient) {
            *sum += scale * slope;
        }
    }
}

// Written out because the derived `clone_from` allocates.
impl Clone for GradientCache {
    fn clone(&self) -> Self {
        Self {
            log_density: self.log_density,
            gradient: self.gradient.clone(),
        }
    }

    #[inline]
    fn clone_from(&mut self, source: &Self) {
        self.log_density = source.log_density;
        self.gradient.clone_from(&source.gradient);
    }
}

impl<D: LogDensity, F: Fn(&[f64], &mut [f64]) -> D> Target for FromGradientFn<F> {
    type Point = Vec<f64>;
    type Cache = GradientCache;

    #[inline]
    fn eval(&self, x: &Vec<f64>, cache: &mut GradientCache) -> Result<()> {
        cache.fill(x.len(), |gradient| self.0(x, gradient))
    }

    #[inline]
    fn log_density(&self, cache: &GradientCache) -> f64 {
        cache.log_density
    }
}

impl<D: LogDensity, F: Fn(&[f64], &mut [f64]) -> D> Gradient for FromGradientFn<F> {
    #[inline]
    fn add_gradient(&self, cache: &GradientCache, scale: f64, out: &mut [f64]) {
        cache.add_to(scale, out);
    }
}

/// The target of a closure `(point, gradient) -> log density` on any type of point, whose gradient
/// is with respect to one vector inside it, of `dimension(point)` coordinates. It lets a gradient
/// kernel move that field while other kernels move the rest.
pub fn from_partial_gradient_fn<P, D, N, F>(
    dimension: N,
    log_density: F,
) -> FromPartialGradientFn<P, N, F>
where
    D: LogDensity,
    N: Fn(&P) -> usize,
    F: Fn(&P, &mut [f64]) -> D,
{
    FromPartialGradientFn(dimension, log_density, PhantomData)
}

/// The target made by [`from_partial_gradient_fn`].
#[derive(Clone)]
pub struct FromPartialGradientFn<P, N, F>(N, F, PhantomData<fn(&P)>);

impl<P: Clone, D: LogDensity, N, F> Target for FromPartialGradientFn<P, N, F>
where
    N: Fn(&P) -> usize,
    F: Fn(&P, &mut [f64]) -> D,
{
    type Point = P;
    type Cache = GradientCache;

    #[inline]
    fn eval(&self, x: &P, cache: &mut GradientCache) -> Result<()> {
        cache.fill(self.0(x), |gradient| self.1(x, gradient))
    }

    #[inline]
    fn log_density(&self, cache: &GradientCache) -> f64 {
        cache.log_density
    }
}

impl<P: Clone, D: LogDensity, N, F> Gradient for FromPartialGradientFn<P, N, F>
where
    N: Fn(&P) -> usize,
    F: Fn(&P, &mut [f64]) -> D,
{
    #[inline]
    fn add_gradient(&self, cache: &GradientCache, scale: f64, out: &mut [f64]) {
        cache.add_to(scale, out);
    }
}

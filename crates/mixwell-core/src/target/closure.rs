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
        cache.gradient.resize(x.len(), 0.0);
        cache.log_density = self.0(x, &mut cache.gradient).checked()?;
        Ok(())
    }

    #[inline]
    fn log_density(&self, cache: &GradientCache) -> f64 {
        cache.log_density
    }
}

impl<D: LogDensity, F: Fn(&[f64], &mut [f64]) -> D> Gradient for FromGradientFn<F> {
    #[inline]
    fn add_gradient(&self, cache: &GradientCache, scale: f64, out: &mut [f64]) {
        for (sum, slope) in out.iter_mut().zip(&cache.gradient) {
            *sum += scale * slope;
        }
    }
}

//! The distributions of `statrs` as targets, bases and proposals.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use rand::distr::Distribution;
use statrs::distribution::{Continuous, Discrete};

use crate::{Base, Error, LogDensity, Result, State, Stream, Target};

/// A `statrs` distribution as a [`Target`], and as a [`Base`] if it can be sampled.
///
/// Points are `f64` for a continuous distribution, integers for a discrete one and `nalgebra`
/// vectors for a multivariate one. [`Independent`] joins several into one over `Vec<f64>`.
///
/// ```
/// use mixwell_core::statrs::distribution::{Exp, Poisson};
/// use mixwell_core::{State, from_distribution};
///
/// assert_eq!(State::new(&from_distribution(Exp::new(1.0)?), 3.0)?.cache, -3.0);
/// assert_eq!(State::new(&from_distribution(Poisson::new(2.0)?), 0)?.cache, -2.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn from_distribution<D: Density<Kind>, Kind>(distribution: D) -> FromDistribution<D, Kind> {
    FromDistribution(distribution, PhantomData)
}

/// The target made by [`from_distribution`].
#[derive(Clone, Copy, Debug)]
pub struct FromDistribution<D, Kind>(D, PhantomData<fn() -> Kind>);

/// A `statrs` distribution. `Kind` is inferred: it tells which of that crate's traits has the density.
pub trait Density<Kind> {
    /// What the distribution is over.
    type Point: Clone;

    /// The log of the density or mass at `x`.
    fn log_density_at(&self, x: &Self::Point) -> f64;
}

impl<D: Continuous<f64, f64>> Density<f64> for D {
    type Point = f64;

    #[inline]
    fn log_density_at(&self, x: &f64) -> f64 {
        self.ln_pdf(*x)
    }
}

impl<K: Copy, D: Discrete<K, f64>> Density<(K,)> for D {
    type Point = K;

    #[inline]
    fn log_density_at(&self, x: &K) -> f64 {
        self.ln_pmf(*x)
    }
}

impl<V: Clone, D: for<'a> Continuous<&'a V, f64>> Density<[V; 1]> for D {
    type Point = V;

    #[inline]
    fn log_density_at(&self, x: &V) -> f64 {
        self.ln_pdf(x)
    }
}

impl<D: Density<Kind>, Kind> Target for FromDistribution<D, Kind> {
    type Point = D::Point;
    type Cache = f64;

    #[inline]
    fn eval(&self, x: &D::Point, cache: &mut f64) -> Result<()> {
        *cache = self.0.log_density_at(x).checked()?;
        Ok(())
    }

    #[inline]
    fn log_density(&self, cache: &f64) -> f64 {
        *cache
    }
}

impl<D: Density<Kind> + Distribution<D::Point>, Kind> Base for FromDistribution<D, Kind> {
    #[inline]
    fn draw(&self, rng: &mut Stream) -> D::Point {
        self.0.sample(rng)
    }
}

/// A distribution over `Vec<f64>` whose coordinates are independent `statrs` distributions.
///
/// ```
/// use mixwell_core::statrs::distribution::{Gamma, Normal};
/// use mixwell_core::Independent;
///
/// let prior = Independent::new(3, Normal::new(0.0, 10.0)?).and(1, Gamma::new(2.0, 1.0)?);
/// assert_eq!(prior.dimension(), 4);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Independent(Vec<Arc<dyn Base<Point = f64, Cache = f64> + Send + Sync>>);

impl Independent {
    /// `count` coordinates with this distribution.
    pub fn new<D>(count: usize, distribution: D) -> Self
    where
        D: Continuous<f64, f64> + Distribution<f64> + Send + Sync + 'static,
    {
        Self(Vec::new()).and(count, distribution)
    }

    /// Appends `count` coordinates with this distribution.
    pub fn and<D>(mut self, count: usize, distribution: D) -> Self
    where
        D: Continuous<f64, f64> + Distribution<f64> + Send + Sync + 'static,
    {
        let marginal = Arc::new(from_distribution::<D, f64>(distribution));
        self.0.resize(self.0.len() + count, marginal);
        self
    }

    /// The number of coordinates.
    pub fn dimension(&self) -> usize {
        self.0.len()
    }
}

impl fmt::Debug for Independent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Independent({} coordinates)", self.0.len())
    }
}

impl Target for Independent {
    type Point = Vec<f64>;
    type Cache = f64;

    fn eval(&self, x: &Vec<f64>, cache: &mut f64) -> Result<()> {
        check_dimension("point", x.len(), self.0.len())?;
        *cache = 0.0;
        for (marginal, x) in self.0.iter().zip(x) {
            let mut term = 0.0;
            marginal.eval(x, &mut term)?;
            *cache += term;
        }
        Ok(())
    }

    #[inline]
    fn log_density(&self, cache: &f64) -> f64 {
        *cache
    }
}

impl Base for Independent {
    fn draw(&self, rng: &mut Stream) -> Vec<f64> {
        self.0.iter().map(|marginal| marginal.draw(rng)).collect()
    }

    fn redraw(&self, rng: &mut Stream, state: &mut State<Vec<f64>, f64>) -> Result<()> {
        state.point.clear();
        let draws = self.0.iter().map(|marginal| marginal.draw(rng));
        state.point.extend(draws);
        self.eval(&state.point, &mut state.cache)
    }
}

#[inline]
pub(super) fn check_dimension(name: &'static str, given: usize, needed: usize) -> Result<()> {
    match given == needed {
        true => Ok(()),
        false => Err(Error::invalid(
            name,
            format!("{given} values for a distribution in {needed} dimensions"),
        )),
    }
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use statrs::distribution::{Exp, Uniform};

    use super::*;

    #[test]
    fn independent_coordinates_add_their_log_densities() {
        let joint = Independent::new(2, Exp::new(1.0).unwrap());
        let joint = joint.and(1, Uniform::new(5.0, 7.0).unwrap());
        let at = |x: &[f64]| State::new(&joint, x.to_vec()).map(|state| state.cache);
        assert_eq!(at(&[1.0, 2.0, 6.0]).unwrap(), -3.0 - 2f64.ln());
        assert_matches!(at(&[1.0, 2.0, 0.0]), Err(Error::OutsideSupport));
        assert_matches!(at(&[1.0, 2.0]), Err(Error::Invalid { .. }));
        assert!(at(&joint.draw(&mut crate::Seed::from(1).stream(0))).is_ok());
    }
}

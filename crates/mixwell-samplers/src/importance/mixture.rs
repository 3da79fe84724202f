//! Several proposals as one.

use mixwell_core::Pair;
use mixwell_core::logspace::log_add_exp;
use serde::{Deserialize, Serialize};

use crate::weights::check_weights;
use crate::{Base, Result, Stream, Target};

/// The mixture `sum a[k] q[k]` of distributions, as a proposal or a base.
///
/// A draw is weighted by the whole mixture's density, whichever component made it. That is the
/// balance heuristic of Veach and Guibas (1995): its weight is at most `1 / a[k]` times what it
/// would be under component `k` alone, so one wide component keeps the variance finite.
///
/// ```
/// use mixwell_samplers::from_distribution;
/// use mixwell_samplers::importance::{Either, Mixture};
/// use mixwell_samplers::statrs::distribution::{Cauchy, Normal};
///
/// let narrow = Either::First(from_distribution(Normal::new(3.0, 0.1)?));
/// let wide = Either::Second(from_distribution(Cauchy::new(0.0, 1.0)?));
/// let defensive = Mixture::new([0.9, 0.1], [narrow, wide])?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mixture<B> {
    weights: Vec<f64>,
    components: Vec<B>,
    /// What turns each component's log density into its term of the mixture.
    offsets: Vec<f64>,
}

/// What a [`Mixture`] caches.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct MixtureCache<C> {
    log_density: f64,
    /// The components take turns with it.
    component: C,
}

// Written out because the derived `clone_from` allocates.
impl<C: Default> Clone for MixtureCache<C> {
    fn clone(&self) -> Self {
        Self {
            log_density: self.log_density,
            component: C::default(),
        }
    }

    fn clone_from(&mut self, source: &Self) {
        self.log_density = source.log_density;
    }
}

impl<B: Base> Mixture<B> {
    /// Mixes `components` in proportion to the positive `weights`.
    pub fn new(weights: impl Into<Vec<f64>>, components: impl Into<Vec<B>>) -> Result<Self> {
        let (weights, components) = (weights.into(), components.into());
        let total = check_weights(&weights, components.len())?;
        let offsets = weights.iter().zip(&components);
        Ok(Self {
            offsets: offsets.map(|(a, q)| (a / total).ln() - q.log_z()).collect(),
            weights,
            components,
        })
    }
}

impl<B: Base> Target for Mixture<B> {
    type Point = B::Point;
    type Cache = MixtureCache<B::Cache>;

    fn eval(&self, x: &B::Point, cache: &mut Self::Cache) -> Result<()> {
        cache.log_density = f64::NEG_INFINITY;
        for (component, offset) in self.components.iter().zip(&self.offsets) {
            component.eval(x, &mut cache.component)?;
            let term = offset + component.log_density(&cache.component);
            cache.log_density = log_add_exp(cache.log_density, term);
        }
        Ok(())
    }

    #[inline]
    fn log_density(&self, cache: &Self::Cache) -> f64 {
        cache.log_density
    }
}

impl<B: Base> Base for Mixture<B> {
    fn draw(&self, rng: &mut Stream) -> B::Point {
        self.components[rng.pick(&self.weights).unwrap_or(0)].draw(rng)
    }
}

/// A distribution of one of two types, so that a [`Mixture`] can hold both.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Either<A, B> {
    /// One of the first type.
    First(A),
    /// One of the second type.
    Second(B),
}

impl<A: Target, B: Target<Point = A::Point>> Target for Either<A, B> {
    type Point = A::Point;
    type Cache = Pair<A::Cache, B::Cache>;

    #[inline]
    fn eval(&self, x: &A::Point, cache: &mut Self::Cache) -> Result<()> {
        match self {
            Self::First(first) => first.eval(x, &mut cache.base),
            Self::Second(second) => second.eval(x, &mut cache.goal),
        }
    }

    #[inline]
    fn log_density(&self, cache: &Self::Cache) -> f64 {
        match self {
            Self::First(first) => first.log_density(&cache.base),
            Self::Second(second) => second.log_density(&cache.goal),
        }
    }
}

impl<A: Base, B: Base<Point = A::Point>> Base for Either<A, B> {
    fn draw(&self, rng: &mut Stream) -> A::Point {
        match self {
            Self::First(first) => first.draw(rng),
            Self::Second(second) => second.draw(rng),
        }
    }

    fn log_z(&self) -> f64 {
        match self {
            Self::First(first) => first.log_z(),
            Self::Second(second) => second.log_z(),
        }
    }
}

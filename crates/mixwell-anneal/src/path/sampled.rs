//! A base made of a density and a way to draw from it.

use mixwell_core::{Base, Gradient, Result, Stream, Target};

/// `density` as a base or a prior, with exact draws by `draw`. The density must be normalised.
///
/// ```
/// use mixwell_anneal::path::with_draws;
/// use mixwell_anneal::{Geometric, from_fn};
///
/// let uniform = from_fn(|p: &f64| if (0.0..=1.0).contains(p) { 0.0 } else { f64::NEG_INFINITY });
/// let likelihood = from_fn(|p: &f64| 7.0 * p.ln() + 3.0 * (1.0 - p).ln());
/// let bridge = Geometric::posterior(with_draws(uniform, |rng| rng.uniform()), likelihood);
/// ```
pub fn with_draws<T: Target, D: Fn(&mut Stream) -> T::Point>(
    density: T,
    draw: D,
) -> WithDraws<T, D> {
    WithDraws { density, draw }
}

/// The base made by [`with_draws`].
#[derive(Clone, Debug)]
pub struct WithDraws<T, D> {
    density: T,
    draw: D,
}

impl<T: Target, D> Target for WithDraws<T, D> {
    type Point = T::Point;
    type Cache = T::Cache;

    #[inline]
    fn eval(&self, x: &T::Point, cache: &mut T::Cache) -> Result<()> {
        self.density.eval(x, cache)
    }

    #[inline]
    fn log_density(&self, cache: &T::Cache) -> f64 {
        self.density.log_density(cache)
    }
}

impl<T: Gradient, D> Gradient for WithDraws<T, D> {
    #[inline]
    fn add_gradient(&self, cache: &T::Cache, scale: f64, out: &mut [f64]) {
        self.density.add_gradient(cache, scale, out);
    }
}

impl<T: Target, D: Fn(&mut Stream) -> T::Point> Base for WithDraws<T, D> {
    fn draw(&self, rng: &mut Stream) -> T::Point {
        (self.draw)(rng)
    }
}

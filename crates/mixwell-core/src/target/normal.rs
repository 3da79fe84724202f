//! The multivariate normal distribution.

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

use super::distribution::check_dimension;
use crate::{Base, Cholesky, Gradient, GradientCache, Result, State, Stream, Target};

/// A normal distribution over `Vec<f64>`: a target with a gradient, a base and a proposal.
///
/// ```
/// use mixwell_core::{MultivariateNormal, State};
///
/// let normal = MultivariateNormal::new(vec![1.0, 2.0], &[1.0, 0.5, 0.5, 2.0])?;
/// assert_eq!(State::new(&normal, vec![1.0, 2.0])?.cache.gradient, [0.0, 0.0]);
/// # Ok::<(), mixwell_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MultivariateNormal {
    mean: Vec<f64>,
    factor: Cholesky,
    /// The log density at the mean.
    log_peak: f64,
}

impl MultivariateNormal {
    /// From a mean and a covariance matrix, given row by row.
    pub fn new(mean: Vec<f64>, covariance: &[f64]) -> Result<Self> {
        let factor = Cholesky::new(covariance, mean.len())?;
        Self::checked(mean, factor)
    }

    /// Independent coordinates with these means and standard deviations.
    pub fn diagonal(mean: Vec<f64>, std_devs: Vec<f64>) -> Result<Self> {
        check_dimension("standard deviations", std_devs.len(), mean.len())?;
        Self::checked(mean, Cholesky::from_std_devs(std_devs)?)
    }

    /// Independent coordinates with mean 0 and variance 1.
    pub fn standard(dimension: usize) -> Self {
        Self::from_factor(vec![0.0; dimension], Cholesky::identity(dimension))
    }

    fn checked(mean: Vec<f64>, factor: Cholesky) -> Result<Self> {
        match mean.iter().all(|value| value.is_finite()) {
            true => Ok(Self::from_factor(mean, factor)),
            false => Err(crate::Error::invalid("mean", "it is not finite")),
        }
    }

    fn from_factor(mean: Vec<f64>, factor: Cholesky) -> Self {
        let log_peak = -0.5 * (mean.len() as f64 * TAU.ln() + factor.log_determinant());
        Self {
            mean,
            factor,
            log_peak,
        }
    }

    /// The number of coordinates.
    pub fn dimension(&self) -> usize {
        self.mean.len()
    }

    /// Turns standard normal draws into a draw from this distribution.
    #[inline]
    fn colour(&self, x: &mut [f64]) {
        self.factor.multiply(x);
        x.iter_mut().zip(&self.mean).for_each(|(x, m)| *x += m);
    }

    /// Completes a cache whose gradient holds `L^-1 (mean - x)`.
    #[inline]
    fn finish(&self, cache: &mut GradientCache) {
        let squares: f64 = cache.gradient.iter().map(|z| z * z).sum();
        cache.log_density = self.log_peak - 0.5 * squares;
        self.factor.solve_transposed(&mut cache.gradient);
    }
}

impl Target for MultivariateNormal {
    type Point = Vec<f64>;
    type Cache = GradientCache;

    #[inline]
    fn eval(&self, x: &Vec<f64>, cache: &mut GradientCache) -> Result<()> {
        check_dimension("point", x.len(), self.mean.len())?;
        cache.gradient.clear();
        let offsets = self.mean.iter().zip(x).map(|(mean, x)| mean - x);
        cache.gradient.extend(offsets);
        self.factor.solve(&mut cache.gradient);
        self.finish(cache);
        crate::LogDensity::checked(cache.log_density).map(drop)
    }

    #[inline]
    fn log_density(&self, cache: &GradientCache) -> f64 {
        cache.log_density
    }
}

impl Gradient for MultivariateNormal {
    #[inline]
    fn add_gradient(&self, cache: &GradientCache, scale: f64, out: &mut [f64]) {
        cache.add_to(scale, out);
    }
}

impl Base for MultivariateNormal {
    fn draw(&self, rng: &mut Stream) -> Vec<f64> {
        let mut x = vec![0.0; self.mean.len()];
        rng.fill_normal(&mut x);
        self.colour(&mut x);
        x
    }

    #[inline]
    fn redraw(&self, rng: &mut Stream, state: &mut State<Vec<f64>, GradientCache>) -> Result<()> {
        let State { point, cache } = state;
        point.resize(self.mean.len(), 0.0);
        rng.fill_normal(point);
        cache.gradient.clear();
        cache.gradient.extend(point.iter().map(|z| -z));
        self.finish(cache);
        self.colour(point);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Seed;

    fn correlated() -> MultivariateNormal {
        MultivariateNormal::new(vec![1.0, -1.0], &[2.0, 1.0, 1.0, 3.0]).unwrap()
    }

    #[test]
    fn density_and_gradient_match_the_closed_form() {
        // The precision is [3 -1; -1 2] / 5, and the offset is (1, 2).
        let cache = State::new(&correlated(), vec![2.0, 1.0]).unwrap().cache;
        assert!((cache.log_density + TAU.ln() + 0.5 * 5f64.ln() + 0.7).abs() < 1e-14);
        assert!((cache.gradient[0] + 0.2).abs() + (cache.gradient[1] + 0.6).abs() < 1e-14);
        assert!(State::new(&correlated(), vec![0.0]).is_err());
    }

    #[test]
    fn redrawing_is_drawing_and_evaluating() {
        let (normal, mut state) = (correlated(), State::default());
        let stream = || Seed::from(1).stream(0);
        normal.redraw(&mut stream(), &mut state).unwrap();
        let expected = State::new(&normal, normal.draw(&mut stream())).unwrap();
        assert_eq!(state.point, expected.point);
        assert!((state.cache.log_density - expected.cache.log_density).abs() < 1e-13);
        assert!((state.cache.gradient[1] - expected.cache.gradient[1]).abs() < 1e-13);
    }
}

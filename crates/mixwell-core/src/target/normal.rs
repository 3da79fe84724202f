//! Normal distributions, drawn by SIMD.

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

use super::distribution::check_dimension;
use crate::{Base, Cholesky, Gradient, GradientCache, LogDensity, Result, State, Stream, Target};

/// A normal distribution over `f64`. As a proposal or base it is quicker than that of `statrs`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnivariateNormal {
    mean: f64,
    std_dev: f64,
    /// The log density at the mean.
    log_peak: f64,
}

impl UnivariateNormal {
    /// From a finite mean and a positive, finite standard deviation.
    pub fn new(mean: f64, std_dev: f64) -> Result<Self> {
        let log_peak = MultivariateNormal::diagonal(vec![mean], vec![std_dev])?.log_peak;
        Ok(Self {
            mean,
            std_dev,
            log_peak,
        })
    }
}

impl Target for UnivariateNormal {
    type Point = f64;
    type Cache = f64;

    #[inline]
    fn eval(&self, x: &f64, cache: &mut f64) -> Result<()> {
        let z = (x - self.mean) / self.std_dev;
        *cache = (self.log_peak - 0.5 * z * z).checked()?;
        Ok(())
    }

    #[inline]
    fn log_density(&self, cache: &f64) -> f64 {
        *cache
    }
}

impl Base for UnivariateNormal {
    #[inline]
    fn draw(&self, rng: &mut Stream) -> f64 {
        self.mean + self.std_dev * rng.normal()
    }

    #[inline]
    fn redraw(&self, rng: &mut Stream, state: &mut State<f64, f64>) -> Result<()> {
        let z = rng.normal();
        state.point = self.mean + self.std_dev * z;
        state.cache = self.log_peak - 0.5 * z * z;
        Ok(())
    }
}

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
    /// Each coordinate's standard deviation and its reciprocal, if they are independent.
    scales: Option<Vec<[f64; 2]>>,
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
        let scale = |&std_dev: &f64| [std_dev, std_dev.recip()];
        Self {
            scales: factor.std_devs().map(|all| all.iter().map(scale).collect()),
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
        cache.gradient.resize(x.len(), 0.0);
        let offsets = self.mean.iter().zip(x).map(|(mean, x)| mean - x);
        let slots = cache.gradient.iter_mut().zip(offsets);
        if let Some(scales) = &self.scales {
            let mut squares = 0.0;
            for ((slope, offset), [_, inverse]) in slots.zip(scales) {
                let z = offset * inverse;
                (*slope, squares) = (z * inverse, squares + z * z);
            }
            cache.log_density = self.log_peak - 0.5 * squares;
        } else {
            slots.for_each(|(slope, offset)| *slope = offset);
            self.factor.solve(&mut cache.gradient);
            self.finish(cache);
        }
        cache.log_density.checked().map(drop)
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
        cache.gradient.resize(point.len(), 0.0);
        rng.fill_normal(point);
        let slots = cache.gradient.iter_mut().zip(point.iter_mut());
        if let Some(scales) = &self.scales {
            let mut squares = 0.0;
            for (((slope, x), [scale, inverse]), mean) in slots.zip(scales).zip(&self.mean) {
                let z = *x;
                (*x, *slope, squares) = (mean + scale * z, -z * inverse, squares + z * z);
            }
            cache.log_density = self.log_peak - 0.5 * squares;
        } else {
            slots.for_each(|(slope, z)| *slope = -*z);
            self.finish(cache);
            self.colour(point);
        }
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

    fn uncorrelated() -> MultivariateNormal {
        MultivariateNormal::diagonal(vec![1.0, -1.0], vec![2.0, 0.5]).unwrap()
    }

    #[test]
    fn independent_coordinates_match_the_closed_form() {
        let cache = State::new(&uncorrelated(), vec![2.0, 1.0]).unwrap().cache;
        assert!((cache.log_density + TAU.ln() + 8.125).abs() < 1e-14);
        assert_eq!(cache.gradient, [-0.25, -8.0]);
    }

    #[test]
    fn redrawing_is_drawing_and_evaluating() {
        let stream = || Seed::from(1).stream(0);
        for normal in [correlated(), uncorrelated()] {
            let mut state = State::default();
            normal.redraw(&mut stream(), &mut state).unwrap();
            let expected = State::new(&normal, normal.draw(&mut stream())).unwrap();
            assert_eq!(state.point, expected.point);
            assert!((state.cache.log_density - expected.cache.log_density).abs() < 1e-13);
            assert!((state.cache.gradient[1] - expected.cache.gradient[1]).abs() < 1e-13);
        }
    }

    #[test]
    fn one_dimension_agrees_with_statrs() {
        use statrs::distribution::{Continuous, Normal};

        let (ours, theirs) = (UnivariateNormal::new(3.0, 0.2), Normal::new(3.0, 0.2));
        let (ours, mut state) = (ours.unwrap(), State::default());
        ours.redraw(&mut Seed::from(1).stream(0), &mut state)
            .unwrap();
        assert_eq!(state.point, ours.draw(&mut Seed::from(1).stream(0)));
        for found in [state.cache, State::new(&ours, state.point).unwrap().cache] {
            assert!((found - theirs.unwrap().ln_pdf(state.point)).abs() < 1e-13);
        }
        assert!(UnivariateNormal::new(0.0, 0.0).is_err());
    }
}

//! The two benchmarks of Friel and Wyse (2012), each a normalised prior times a likelihood, over
//! unconstrained coordinates. Each is a bridge whose normalising constant is the evidence.

use std::f64::consts::TAU;

use anyhow::Result;
use mixwell_core::logspace::{sigmoid, softplus};
use mixwell_core::{
    Base, Geometric, Gradient, GradientCache, MultivariateNormal, Stream, Target, from_gradient_fn,
};
use serde_json::Value;

use super::models::field;

/// A likelihood with its gradient.
pub(crate) trait Likelihood:
    Gradient<Point = Vec<f64>, Cache = GradientCache> + Clone + Send + Sync
{
}

impl<T: Gradient<Point = Vec<f64>, Cache = GradientCache> + Clone + Send + Sync> Likelihood for T {}

/// Logistic regression of diabetes on five columns.
pub(crate) fn pima(data: &Value) -> Result<Geometric<MultivariateNormal, impl Likelihood + use<>>> {
    let (rows, y): (Vec<[f64; 5]>, Vec<f64>) = (field(data, "X")?, field(data, "y")?);
    let likelihood = from_gradient_fn(move |beta, gradient| {
        gradient.fill(0.0);
        let mut value = 0.0;
        for (row, y) in rows.iter().zip(&y) {
            let log_odds: f64 = row.iter().zip(beta).map(|(a, b)| a * b).sum();
            let residual = y - sigmoid(log_odds);
            value += y * log_odds - softplus(log_odds);
            gradient
                .iter_mut()
                .zip(row)
                .for_each(|(slope, a)| *slope += residual * a);
        }
        value
    });
    let prior = MultivariateNormal::diagonal(vec![0.0; 5], vec![10.0; 5])?;
    Ok(Geometric::posterior(prior, likelihood))
}

/// Linear regression of the strength of pine on its density, over `(alpha, beta, ln tau)`.
pub(crate) fn radiata(data: &Value) -> Result<Geometric<NormalGamma, impl Likelihood + use<>>> {
    let (x, y): (Vec<f64>, Vec<f64>) = (field(data, "x")?, field(data, "y")?);
    let (count, centre) = (y.len() as f64, x.iter().sum::<f64>() / x.len() as f64);
    let likelihood = from_gradient_fn(move |point, gradient| {
        let (tau, mut sums) = (point[2].exp(), [0.0; 3]);
        for (x, y) in x.iter().zip(&y) {
            let residual = y - point[0] - point[1] * (x - centre);
            sums = [
                sums[0] + residual,
                sums[1] + residual * (x - centre),
                sums[2] + residual * residual,
            ];
        }
        gradient.copy_from_slice(&[tau * sums[0], tau * sums[1], 0.5 * (count - tau * sums[2])]);
        0.5 * (count * (point[2] - TAU.ln()) - tau * sums[2])
    });
    Ok(Geometric::posterior(NormalGamma, likelihood))
}

/// The prior of [`radiata`]: `tau` is Gamma with shape 3, and the coefficients are normal given it.
#[derive(Clone)]
pub(crate) struct NormalGamma;

const RATE: f64 = 180_000.0;
/// Each coefficient's mean, and its precision over `tau`.
const COEFFICIENTS: [(f64, f64); 2] = [(3000.0, 0.06), (185.0, 6.0)];

impl Target for NormalGamma {
    type Point = Vec<f64>;
    /// The log density and its gradient.
    type Cache = (f64, [f64; 3]);

    fn eval(&self, point: &Vec<f64>, cache: &mut Self::Cache) -> mixwell_core::Result<()> {
        let (log_tau, tau) = (point[2], point[2].exp());
        let mut value = 3.0 * (RATE.ln() + log_tau) - RATE * tau - 2f64.ln();
        cache.1[2] = 3.0 - RATE * tau;
        for (k, (mean, weight)) in COEFFICIENTS.into_iter().enumerate() {
            let square = weight * tau * (point[k] - mean).powi(2);
            value += 0.5 * ((weight / TAU).ln() + log_tau - square);
            cache.1[k] = weight * tau * (mean - point[k]);
            cache.1[2] += 0.5 * (1.0 - square);
        }
        cache.0 = mixwell_core::LogDensity::checked(value)?;
        Ok(())
    }

    fn log_density(&self, cache: &Self::Cache) -> f64 {
        cache.0
    }
}

impl Gradient for NormalGamma {
    fn add_gradient(&self, cache: &Self::Cache, scale: f64, out: &mut [f64]) {
        out.iter_mut()
            .zip(cache.1)
            .for_each(|(sum, slope)| *sum += scale * slope);
    }
}

impl Base for NormalGamma {
    fn draw(&self, rng: &mut Stream) -> Vec<f64> {
        let tau = (0..3).map(|_| rng.exponential()).sum::<f64>() / RATE;
        let [alpha, beta] =
            COEFFICIENTS.map(|(mean, weight)| mean + rng.normal() / (weight * tau).sqrt());
        vec![alpha, beta, tau.ln()]
    }
}

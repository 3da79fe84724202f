//! A metric from draws and gradients together.
//!
//! With `X` the covariance of the draws and `G` that of their gradients, the solution of
//! `S G S = X` brings the target nearest to a standard normal in Fisher divergence, an idea
//! that comes from nuts-rs. For a normal target it is the covariance itself, even from draws
//! that have explored very little.

use mixwell_core::Cholesky;

use super::moments::Moments;
use crate::gradient::Metric;

pub(super) struct Fit {
    pub(super) metric: Metric,
    /// The mean curvature under the new metric over that under the old.
    pub(super) stiffening: f64,
}

/// Fits a metric to `window`, with `old` worth `prior_draws`. There is none if the chain did not
/// move, or ran off towards infinity.
pub(super) fn refit(old: &Metric, window: &Moments, prior_draws: f64, dense: bool) -> Option<Fit> {
    let (metric, [before, after]) = match dense {
        true => fit_dense(old, window, prior_draws)?,
        false => fit_diagonal(old, window, prior_draws)?,
    };
    let stiffening = Some(after / before).filter(|ratio| ratio.is_normal());
    Some(Fit {
        metric,
        stiffening: stiffening.unwrap_or(1.0),
    })
}

/// The metric, and the variance of the force under the old and the new.
type Fitted = Option<(Metric, [f64; 2])>;

fn fit_diagonal(old: &Metric, window: &Moments, prior_draws: f64) -> Fitted {
    let draws = window.count() as f64;
    // At equilibrium `X G >= 1`, so `S <= X`, unless the support has walls, which no gradient shows.
    // The slack allows for a short window that has not yet crossed the target.
    let slack = (2.0 + 1000.0 / (draws * draws)).powi(2);
    let (mut forces, mut moved) = ([0.0; 2], false);
    let variances = (0..window.dim()).map(|i| {
        let ([of_draws, of_gradients], before) = (window.covariances(i, i), old.covariance(i, i));
        let fitted = (of_draws.sqrt() / of_gradients.sqrt()).min(slack * of_draws);
        let after = match fitted.is_normal() {
            true => fitted * (before / fitted).powf(prior_draws / (prior_draws + draws)),
            false => before,
        };
        moved |= fitted.is_normal();
        forces[0] += before * of_gradients;
        forces[1] += after * of_gradients;
        after
    });
    let metric = Metric::from_variances(&variances.collect::<Vec<_>>()).ok()?;
    if old.is_dense() && window.is_dense() {
        forces[0] = trace_of_product(&old.covariance_matrix(window.dim()), &window.matrix(1));
    }
    moved.then_some((metric, forces))
}

fn fit_dense(old: &Metric, window: &Moments, prior_draws: f64) -> Fitted {
    let dim = window.dim();
    let (draws, gradients) = (window.matrix(0), window.matrix(1));
    let covariance = old.covariance_matrix(dim);
    let precision = inverse(&covariance, dim)?;

    // Shrinking `X` towards the old metric and `G` towards its inverse leaves it unchanged in the
    // directions that the window has not seen. A window of small moves is shrunk in proportion.
    let force_before = trace_of_product(&covariance, &gradients);
    let reach = (force_before * trace_of_product(&precision, &draws)).sqrt() / dim as f64;
    let shrinkage = reach.min(1.0) * (prior_draws + 0.1 * dim as f64) / window.count() as f64;
    let fitted = solve_riccati(
        blend(&draws, shrinkage, &covariance, 1.0),
        blend(&gradients, shrinkage, &precision, 1.0),
        dim,
    )?;
    let forces = [force_before, trace_of_product(&fitted, &gradients)];
    Some((Metric::from_covariance(&fitted).ok()?, forces))
}

/// The positive definite `S` with `S g S = x`, by the iteration of Denman and Beavers (1976), in
/// which `x` tends to `S` and `g` to its inverse. Convergence is quadratic; a round costs `O(d^3)`.
fn solve_riccati(mut x: Vec<f64>, mut g: Vec<f64>, dim: usize) -> Option<Vec<f64>> {
    for _ in 0..100 {
        (x, g) = (
            blend(&x, 1.0, &inverse(&g, dim)?, 0.5),
            blend(&g, 1.0, &inverse(&x, dim)?, 0.5),
        );
        // No eigenvalue of `x g` is now below one, so the trace bounds them all.
        if trace_of_product(&x, &g) < dim as f64 + 1e-3 {
            return Some(x);
        }
    }
    None
}

/// `(a + weight b) scale`.
fn blend(a: &[f64], weight: f64, b: &[f64], scale: f64) -> Vec<f64> {
    a.iter()
        .zip(b)
        .map(|(a, b)| (a + weight * b) * scale)
        .collect()
}

/// The trace of the product of two symmetric matrices.
fn trace_of_product(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The inverse of a positive definite matrix, made exactly symmetric.
fn inverse(matrix: &[f64], dim: usize) -> Option<Vec<f64>> {
    let cholesky = Cholesky::new(matrix, dim).ok()?;
    let mut inverse = vec![0.0; dim * dim];
    for i in 0..dim {
        let (above, rest) = inverse.split_at_mut(i * dim);
        let row = &mut rest[..dim];
        row[i] = 1.0;
        cholesky.solve(row);
        cholesky.solve_transposed(row);
        for (entry, earlier_row) in row.iter_mut().zip(above.chunks_exact(dim)) {
            *entry = earlier_row[i];
        }
    }
    Some(inverse)
}

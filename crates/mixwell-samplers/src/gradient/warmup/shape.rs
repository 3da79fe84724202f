//! Whether a metric should hold correlations.

use serde::{Deserialize, Serialize};

use super::moments::Moments;

/// Above this, a dense metric can cost more than the gradients that it saves.
const MAX_AUTOMATIC_DIM: usize = 64;
/// Smaller windows give scales alone, which correlations are then learnt around.
const MIN_DENSE_DRAWS: u64 = 8;
/// A Fisher divergence that leaves every variance within a factor of 2 of the metric's.
const SMALL_MISFIT: f64 = 0.5;

/// Which metric is learnt.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::gradient) enum Learning {
    Nothing,
    Automatic,
    Diagonal,
    Dense,
}

impl Learning {
    /// Whether the metric fitted to `window` is to be dense.
    pub(super) fn fits_dense(self, window: &Moments, was_dense: bool) -> bool {
        let draws = window.count();
        window.is_dense()
            && match self {
                Self::Dense => was_dense || draws >= MIN_DENSE_DRAWS,
                Self::Nothing | Self::Diagonal => false,
                _ if draws < MIN_DENSE_DRAWS.max(window.dim() as u64) => was_dense,
                _ => correlations_matter(window),
            }
    }

    /// Whether the window after this one should gather correlations, in case they matter.
    pub(super) fn suspects_correlations(self, window: &Moments) -> bool {
        self == Self::Automatic
            && window.dim() <= MAX_AUTOMATIC_DIM
            && misfit(window) > SMALL_MISFIT
    }
}

/// The Fisher divergence `E |z + g|^2` from a standard normal that the best diagonal metric leaves.
fn misfit(window: &Moments) -> f64 {
    let of_coordinate = |i| {
        let [of_draws, of_gradients] = window.covariances(i, i);
        2.0 * ((of_draws * of_gradients).sqrt() + window.cross_covariance(i))
    };
    (0..window.dim()).map(of_coordinate).sum()
}

/// Whether correlations explain over half of a misfit that is not small. In the coordinates of the
/// best diagonal metric, they show as a difference between the covariances of draws and gradients.
fn correlations_matter(window: &Moments) -> bool {
    let (dim, misfit) = (window.dim(), misfit(window));
    let scale = |i| {
        let [of_draws, of_gradients] = window.covariances(i, i);
        (of_draws / of_gradients).sqrt().sqrt()
    };
    let scales: Vec<f64> = (0..dim).map(scale).collect();
    let pairs = (0..dim).flat_map(|i| (0..i).map(move |j| (i, j)));
    let explained = pairs.map(|(i, j)| {
        let ([of_draws, of_gradients], scale) = (window.covariances(i, j), scales[i] * scales[j]);
        0.5 * (of_draws / scale - of_gradients * scale).powi(2)
    });
    // What that sum would be without correlations, if two draws are worth one.
    let noise = misfit * (4.0 * dim as f64 + misfit) / (4.0 * window.count() as f64);
    misfit > SMALL_MISFIT && explained.sum::<f64>() - noise > 0.5 * misfit
}

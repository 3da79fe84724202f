//! The spread of the draws in a window, and of their gradients.

use serde::{Deserialize, Serialize};

/// Running means and covariances of positions and of gradients (Welford 1962).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Moments {
    count: u64,
    dense: bool,
    series: [Series; 2],
    /// For each coordinate, the sum of the products of the two series' deviations.
    cross: Vec<f64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Series {
    mean: Vec<f64>,
    /// Sums of squared deviations; if dense, of their products, in the lower half of a square.
    scatter: Vec<f64>,
}

impl Moments {
    pub(super) fn count(&self) -> u64 {
        self.count
    }

    pub(super) fn dim(&self) -> usize {
        self.series[0].mean.len()
    }

    pub(super) fn is_dense(&self) -> bool {
        self.dense
    }

    /// Adds `[position, gradient]`.
    pub(super) fn add(&mut self, draw: [&[f64]; 2], dense: bool) {
        let dim = draw[0].len();
        if (self.dim(), self.dense) != (dim, dense) {
            let series = || Series {
                mean: vec![0.0; dim],
                scatter: vec![0.0; if dense { dim * dim } else { dim }],
            };
            (self.count, self.dense, self.series) = (0, dense, [series(), series()]);
            self.cross = vec![0.0; dim];
        }
        self.count += 1;
        let share = (self.count as f64).recip();
        let [positions, gradients] = [0, 1].map(|k| draw[k].iter().zip(&self.series[k].mean));
        for ((sum, (x, x_mean)), (g, g_mean)) in self.cross.iter_mut().zip(positions).zip(gradients)
        {
            *sum += (1.0 - share) * (x - x_mean) * (g - g_mean);
        }
        for (Series { mean, scatter }, values) in self.series.iter_mut().zip(draw) {
            if dense {
                for (i, row) in scatter.chunks_exact_mut(dim).enumerate() {
                    let scale = (1.0 - share) * (values[i] - mean[i]);
                    for ((sum, value), mean) in row[..=i].iter_mut().zip(values).zip(&*mean) {
                        *sum += scale * (value - mean);
                    }
                }
            } else {
                for ((sum, value), mean) in scatter.iter_mut().zip(values).zip(&*mean) {
                    *sum += (1.0 - share) * (value - mean) * (value - mean);
                }
            }
            for (mean, value) in mean.iter_mut().zip(values) {
                *mean += share * (value - *mean);
            }
        }
    }

    /// The covariance of coordinate `i` with its own gradient, which is -1 at equilibrium.
    pub(super) fn cross_covariance(&self, i: usize) -> f64 {
        self.cross[i] / (self.count - 1) as f64
    }

    /// The covariance matrix of the positions (series 0) or gradients (1). The moments must be dense.
    pub(super) fn matrix(&self, series: usize) -> Vec<f64> {
        let dim = self.dim();
        (0..dim * dim)
            .map(|k| self.covariances(k / dim, k % dim)[series])
            .collect()
    }

    /// The covariance of coordinates `i` and `j` of the positions, and that of the gradients. Unless
    /// the moments are dense, `i` must equal `j`.
    pub(super) fn covariances(&self, i: usize, j: usize) -> [f64; 2] {
        let index = match self.dense {
            true => i.max(j) * self.dim() + i.min(j),
            false => i,
        };
        let series = self.series.each_ref();
        series.map(|series| series.scatter[index] / (self.count - 1) as f64)
    }
}

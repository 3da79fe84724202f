//! The linear change of variables in which trajectories are run.

use fearless_simd::{f64x8, prelude::*};
use mixwell_core::{Cholesky, Error, Result};
use serde::{Deserialize, Serialize};

use super::vector::{LANES, dot, lanes, lanes_mut, padded};

/// A guess `L L'` at the target's covariance: the inverse of the mass matrix.
///
/// Momenta live in the coordinates `z` of `x = L z`, where a good guess makes the target round.
/// Applying `L` costs `O(d)` for a diagonal metric and `O(d^2)` for a dense one.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Metric {
    shape: Shape,
    dim: usize,
    /// The diagonal of `L`, or its columns one after another. Each is padded.
    factor: Vec<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Shape {
    #[default]
    Unit,
    Diagonal,
    Dense,
}

// Written out because the derived `clone_from` allocates.
impl Clone for Metric {
    fn clone(&self) -> Self {
        Self {
            factor: self.factor.clone(),
            ..*self
        }
    }

    fn clone_from(&mut self, source: &Self) {
        (self.shape, self.dim) = (source.shape, source.dim);
        self.factor.clone_from(&source.factor);
    }
}

impl Metric {
    /// The identity, in any dimension.
    pub fn unit() -> Self {
        Self::default()
    }

    /// The diagonal metric with these variances.
    pub fn diagonal(variances: &[f64]) -> Result<Self> {
        match variances.iter().position(|v| !(v.is_finite() && *v > 0.0)) {
            Some(i) => Err(Error::invalid(
                "metric",
                format!("variance {i} is {}, not positive and finite", variances[i]),
            )),
            None => Ok(Self::from_scales(variances.iter().map(|v| v.sqrt()))),
        }
    }

    /// The dense metric with this positive definite covariance, given by rows.
    pub fn dense(covariance: &[f64], dim: usize) -> Result<Self> {
        if dim == 0 {
            return Err(Error::invalid("metric", "it has no dimensions"));
        }
        let cholesky = Cholesky::new(covariance, dim)?;
        let mut factor = vec![0.0; dim * padded(dim)];
        for (j, column) in factor.chunks_exact_mut(padded(dim)).enumerate() {
            column[j] = 1.0;
            cholesky.multiply(&mut column[..dim]);
        }
        Ok(Self {
            shape: Shape::Dense,
            dim,
            factor,
        })
    }

    pub(super) fn from_scales(scales: impl ExactSizeIterator<Item = f64>) -> Self {
        let dim = scales.len();
        Self {
            shape: Shape::Diagonal,
            dim,
            factor: scales
                .chain(std::iter::repeat(0.0))
                .take(padded(dim))
                .collect(),
        }
    }

    /// Whether the metric holds correlations.
    pub fn is_dense(&self) -> bool {
        self.shape == Shape::Dense
    }

    /// The covariance of coordinates `i` and `j`, which is zero beyond the metric's dimension.
    pub fn covariance(&self, i: usize, j: usize) -> f64 {
        match self.shape {
            Shape::Unit => f64::from(i == j),
            _ if i.max(j) >= self.dim => 0.0,
            Shape::Diagonal => f64::from(i == j) * self.factor[i] * self.factor[i],
            Shape::Dense => self.columns().map(|column| column[i] * column[j]).sum(),
        }
    }

    /// The whole of `L L'`, by rows.
    pub(super) fn covariance_matrix(&self, dim: usize) -> Vec<f64> {
        let mut matrix = vec![0.0; dim * dim];
        for (i, row) in matrix.chunks_exact_mut(dim).enumerate() {
            if !self.is_dense() {
                row[i] = self.covariance(i, i);
                continue;
            }
            for column in self.columns().take(i + 1) {
                for (sum, entry) in row.iter_mut().zip(column) {
                    *sum += column[i] * entry;
                }
            }
        }
        matrix
    }

    /// Fails unless the metric can be applied in `dim` dimensions.
    pub(super) fn check(&self, dim: usize) -> Result<()> {
        let columns = match self.shape {
            Shape::Unit => return Ok(()),
            Shape::Diagonal => 1,
            Shape::Dense => dim,
        };
        match self.dim == dim && self.factor.len() == columns * padded(dim) {
            true => Ok(()),
            false => Err(Error::invalid(
                "metric",
                format!("it has {} dimensions and the point has {dim}", self.dim),
            )),
        }
    }

    #[inline(always)]
    fn columns(&self) -> std::slice::ChunksExact<'_, f64> {
        self.factor.chunks_exact(padded(self.dim))
    }

    /// Sets `force` to `L' gradient`.
    #[inline(always)]
    pub(super) fn whiten<S: Simd>(&self, simd: S, gradient: &[f64], force: &mut [f64]) {
        match self.shape {
            Shape::Unit => force.copy_from_slice(gradient),
            Shape::Diagonal => {
                let terms = lanes(gradient).iter().zip(lanes(&self.factor));
                for (force, (slope, scale)) in lanes_mut(force).iter_mut().zip(terms) {
                    *force = std::array::from_fn(|k| slope[k] * scale[k]);
                }
            }
            Shape::Dense => {
                for (j, (force, column)) in force.iter_mut().zip(self.columns()).enumerate() {
                    let from = j / LANES * LANES;
                    *force = dot(simd, &column[from..], &gradient[from..]);
                }
            }
        }
    }

    /// Adds `time L momentum` to `position`. `spare` is padded, and may be overwritten.
    #[inline(always)]
    pub(super) fn drift<S: Simd>(
        &self,
        simd: S,
        position: &mut [f64],
        time: f64,
        momentum: &[f64],
        spare: &mut [f64],
    ) {
        let velocity = match self.shape {
            Shape::Unit => momentum,
            Shape::Diagonal => {
                let (whole, rest) = position.as_chunks_mut::<LANES>();
                let done = whole.len() * LANES;
                for ((x, p), scale) in whole
                    .iter_mut()
                    .zip(lanes(momentum))
                    .zip(lanes(&self.factor))
                {
                    *x = std::array::from_fn(|k| x[k] + time * scale[k] * p[k]);
                }
                for ((x, p), scale) in rest
                    .iter_mut()
                    .zip(&momentum[done..])
                    .zip(&self.factor[done..])
                {
                    *x += time * scale * p;
                }
                return;
            }
            Shape::Dense => {
                for (block, sums) in lanes_mut(spare).iter_mut().enumerate() {
                    let mut sum = f64x8::splat(simd, 0.0);
                    let terms = momentum
                        .iter()
                        .zip(self.columns())
                        .take((block + 1) * LANES);
                    for (&speed, column) in terms {
                        sum += f64x8::load_array_ref(simd, &lanes(column)[block]) * speed;
                    }
                    sum.store_array(sums);
                }
                spare
            }
        };
        for (x, v) in position.iter_mut().zip(velocity) {
            *x += time * v;
        }
    }
}

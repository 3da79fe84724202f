//! The linear change of variables in which trajectories are run.

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};
use mixwell_core::{Cholesky, Error, Result};
use serde::{Deserialize, Serialize};

use super::vector::{LANES, lanes, load, padded};

/// A guess `L L'` at the target's covariance: the inverse of the mass matrix.
///
/// Momenta live in the coordinates `z` of `x = L z`, where a good guess makes the target round.
/// Applying `L` costs `O(d)` for a diagonal metric and `O(d^2)` for a dense one.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Metric {
    shape: Shape,
    dim: usize,
    /// The diagonal of `L`, padded. If dense, `L` and then `L'`, each cut into panels of as many rows
    /// as there are lanes, with a panel's columns one after another.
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
    pub fn from_variances(variances: &[f64]) -> Result<Self> {
        match variances.iter().position(|v| !(v.is_finite() && *v > 0.0)) {
            Some(i) => Err(Error::invalid(
                "metric",
                format!("variance {i} is {}, not positive and finite", variances[i]),
            )),
            None => Ok(Self::from_scales(variances.iter().map(|v| v.sqrt()))),
        }
    }

    /// The dense metric with this positive definite covariance, given by rows.
    pub fn from_covariance(covariance: &[f64]) -> Result<Self> {
        let dim = covariance.len().isqrt();
        if dim == 0 {
            return Err(Error::invalid("metric", "it has no dimensions"));
        }
        let cholesky = Cholesky::new(covariance, dim)?;
        let mut factor = vec![0.0; 2 * dim * padded(dim)];
        let (lower, upper) = factor.split_at_mut(dim * padded(dim));
        for j in 0..dim {
            let mut column: Vec<f64> = (0..dim).map(|i| f64::from(i == j)).collect();
            cholesky.multiply(&mut column);
            for (i, entry) in column.into_iter().enumerate() {
                (lower[place(dim, i, j)], upper[place(dim, j, i)]) = (entry, entry);
            }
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
            Shape::Dense => {
                let entry = |row, k| self.factor[place(self.dim, row, k)];
                (0..=i.min(j)).map(|k| entry(i, k) * entry(j, k)).sum()
            }
        }
    }

    /// The whole of `L L'`, by rows.
    pub(super) fn covariance_matrix(&self, dim: usize) -> Vec<f64> {
        (0..dim * dim)
            .map(|k| self.covariance(k / dim, k % dim))
            .collect()
    }

    /// Fails unless the metric can be applied in `dim` dimensions.
    pub(super) fn check(&self, dim: usize) -> Result<()> {
        let columns = match self.shape {
            Shape::Unit => return Ok(()),
            Shape::Diagonal => 1,
            Shape::Dense => 2 * dim,
        };
        match self.dim == dim && self.factor.len() == columns * padded(dim) {
            true => Ok(()),
            false => Err(Error::invalid(
                "metric",
                format!("it has {} dimensions and the point has {dim}", self.dim),
            )),
        }
    }

    /// Panel `block` of `L` (matrix 0) or of `L'` (matrix 1).
    #[inline(always)]
    fn panel(&self, matrix: usize, block: usize) -> &[[f64; LANES]] {
        let index = matrix * self.dim.div_ceil(LANES) + block;
        &lanes(&self.factor)[index * self.dim..][..self.dim]
    }

    /// One SIMD vector of `L' gradient`. It reads no part of `gradient` before that vector's.
    #[inline(always)]
    pub(super) fn force<S: Simd>(&self, simd: S, gradient: &[f64], block: usize) -> f64x8<S> {
        match self.shape {
            Shape::Dense => product(
                simd,
                self.panel(1, block),
                gradient,
                block * LANES..self.dim,
            ),
            _ => self.scaled(simd, gradient, block),
        }
    }

    /// One SIMD vector of `L momentum`.
    #[inline(always)]
    pub(super) fn velocity<S: Simd>(&self, simd: S, momentum: &[f64], block: usize) -> f64x8<S> {
        match self.shape {
            Shape::Dense => {
                let columns = 0..self.dim.min((block + 1) * LANES);
                product(simd, self.panel(0, block), momentum, columns)
            }
            _ => self.scaled(simd, momentum, block),
        }
    }

    #[inline(always)]
    fn scaled<S: Simd>(&self, simd: S, vector: &[f64], block: usize) -> f64x8<S> {
        let values = load(simd, &lanes(vector)[block]);
        match lanes(&self.factor).get(block) {
            Some(scales) => values * load(simd, scales),
            None => values,
        }
    }
}

/// Where entry `(i, j)` of a matrix is among its panels.
fn place(dim: usize, i: usize, j: usize) -> usize {
    (i / LANES * dim + j) * LANES + i % LANES
}

/// The product of `columns` of a panel with the same entries of `vector`.
#[inline(always)]
fn product<S: Simd>(
    simd: S,
    panel: &[[f64; LANES]],
    vector: &[f64],
    columns: Range<usize>,
) -> f64x8<S> {
    let mut sum = f64x8::splat(simd, 0.0);
    for (column, &value) in panel[columns.clone()].iter().zip(&vector[columns]) {
        sum += load(simd, column) * value;
    }
    sum
}

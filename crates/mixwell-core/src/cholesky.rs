//! The one matrix factorisation that samplers need, without a linear algebra library.

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The lower triangular `L` with `L L' = C`, for a covariance matrix `C`.
///
/// Factorising costs `n^3 / 3` operations, and a product or a solve `n^2`, or `n` if `C` is diagonal.
/// Vectors must have length [`dimension`](Self::dimension).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cholesky {
    diagonal: Vec<f64>,
    /// Each column below the diagonal. There are none if they are all zero.
    columns: Vec<Vec<f64>>,
}

impl Cholesky {
    /// Factorises a symmetric, positive definite matrix, given row by row.
    pub fn new(covariance: &[f64], dimension: usize) -> Result<Self> {
        let invalid = |problem: String| Err(Error::invalid("covariance", problem));
        if Some(covariance.len()) != dimension.checked_mul(dimension) {
            let entries = covariance.len();
            return invalid(format!("{entries} entries for {dimension} dimensions"));
        }
        let entry = |i: usize, j: usize| covariance[i * dimension + j];
        let mut diagonal = Vec::with_capacity(dimension);
        let mut columns: Vec<Vec<f64>> = Vec::with_capacity(dimension);
        for j in 0..dimension {
            let mut column: Vec<f64> = (j..dimension).map(|i| entry(i, j)).collect();
            for (k, earlier) in columns.iter().enumerate() {
                let earlier = &earlier[j - k - 1..];
                add_scaled(&mut column, -earlier[0], earlier);
            }
            let pivot = column.remove(0).sqrt();
            if !(pivot > 0.0 && pivot.is_finite()) {
                return invalid(format!("it is not positive definite (see row {j})"));
            }
            let symmetric = |i: usize| {
                (entry(i, j) - entry(j, i)).abs() <= 1e-8 * entry(i, i).sqrt() * entry(j, j).sqrt()
            };
            if let Some(i) = (0..j).find(|&i| !symmetric(i)) {
                return invalid(format!("entries ({i}, {j}) and ({j}, {i}) differ"));
            }
            column.iter_mut().for_each(|value| *value /= pivot);
            diagonal.push(pivot);
            columns.push(column);
        }
        if columns.iter().flatten().all(|&value| value == 0.0) {
            columns.clear();
        }
        Ok(Self { diagonal, columns })
    }

    /// The factor of a diagonal covariance with these standard deviations.
    pub fn from_std_devs(std_devs: Vec<f64>) -> Result<Self> {
        match std_devs.iter().find(|sd| !(**sd > 0.0 && sd.is_finite())) {
            Some(sd) => Err(Error::invalid(
                "standard deviation",
                format!("{sd} is not positive and finite"),
            )),
            None => Ok(Self {
                diagonal: std_devs,
                columns: Vec::new(),
            }),
        }
    }

    /// The factor of the identity matrix.
    pub fn identity(dimension: usize) -> Self {
        Self {
            diagonal: vec![1.0; dimension],
            columns: Vec::new(),
        }
    }

    /// The number of rows.
    #[inline]
    pub fn dimension(&self) -> usize {
        self.diagonal.len()
    }

    /// The standard deviations, if `C` is known to be diagonal.
    pub(crate) fn std_devs(&self) -> Option<&[f64]> {
        self.columns.is_empty().then_some(&self.diagonal)
    }

    /// Entry `(i, j)` of `C`.
    pub fn covariance(&self, i: usize, j: usize) -> f64 {
        let (i, j) = (i.max(j), i.min(j));
        if self.columns.is_empty() && i != j {
            return 0.0;
        }
        let entry = |row: usize, k: usize| match row == k {
            true => self.diagonal[k],
            false => self.columns[k][row - k - 1],
        };
        let first = if self.columns.is_empty() { j } else { 0 };
        (first..=j).map(|k| entry(i, k) * entry(j, k)).sum()
    }

    /// `ln det C`.
    pub fn log_determinant(&self) -> f64 {
        2.0 * self.diagonal.iter().map(|pivot| pivot.ln()).sum::<f64>()
    }

    /// Replaces `x` by `L x`, which has covariance `C` if `x` is standard normal.
    #[inline]
    pub fn multiply(&self, x: &mut [f64]) {
        if self.columns.is_empty() {
            return x.iter_mut().zip(&self.diagonal).for_each(|(x, d)| *x *= d);
        }
        for (j, column) in self.columns.iter().enumerate().rev() {
            let value = x[j];
            add_scaled(&mut x[j + 1..], value, column);
            x[j] = value * self.diagonal[j];
        }
    }

    /// Replaces `x` by the solution `y` of `L y = x`.
    #[inline]
    pub fn solve(&self, x: &mut [f64]) {
        if self.columns.is_empty() {
            return x.iter_mut().zip(&self.diagonal).for_each(|(x, d)| *x /= d);
        }
        for (j, column) in self.columns.iter().enumerate() {
            let value = x[j] / self.diagonal[j];
            add_scaled(&mut x[j + 1..], -value, column);
            x[j] = value;
        }
    }

    /// Replaces `x` by the solution `y` of `L' y = x`.
    #[inline]
    pub fn solve_transposed(&self, x: &mut [f64]) {
        if self.columns.is_empty() {
            return self.solve(x);
        }
        for (j, column) in self.columns.iter().enumerate().rev() {
            let known: f64 = column.iter().zip(&x[j + 1..]).map(|(l, y)| l * y).sum();
            x[j] = (x[j] - known) / self.diagonal[j];
        }
    }
}

#[inline]
fn add_scaled(sums: &mut [f64], scale: f64, values: &[f64]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += scale * value;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const COVARIANCE: [f64; 9] = [4.0, 12.0, -16.0, 12.0, 37.0, -43.0, -16.0, -43.0, 98.0];

    #[test]
    fn products_and_solves_use_the_known_factor() {
        // L = [2 0 0; 6 1 0; -8 5 3].
        let factor = Cholesky::new(&COVARIANCE, 3).unwrap();
        let mut x = [1.0, 2.0, 3.0];
        factor.multiply(&mut x);
        assert_eq!(x, [2.0, 8.0, 11.0]);
        factor.solve(&mut x);
        assert_eq!(x, [1.0, 2.0, 3.0]);
        let mut x = [-10.0, 17.0, 9.0];
        factor.solve_transposed(&mut x);
        assert_eq!(x, [1.0, 2.0, 3.0]);
        assert!((0..9).all(|k| factor.covariance(k / 3, k % 3) == COVARIANCE[k]));
        assert!((factor.log_determinant() - 36f64.ln()).abs() < 1e-14);
    }

    #[test]
    fn what_is_no_covariance_is_refused() {
        for matrix in [
            &[1.0, 2.0, 2.0, 1.0][..],
            &[1.0, 0.5, 0.0, 1.0],
            &[1.0, f64::NAN, 0.0, 1.0],
            &[1.0, 0.0, 0.0],
        ] {
            assert!(Cholesky::new(matrix, 2).is_err(), "{matrix:?}");
        }
    }
}

//! The square matrix behind chains, counts and solvers: dense or sparse, with one view of a row.

use std::ops::Range;

use crate::vector::{add_scaled, dot, sum};

/// Marks a missing index.
pub(crate) const NONE: u32 = u32::MAX;

/// A square matrix stored by rows.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Matrix {
    dense: bool,
    offsets: Vec<usize>,
    /// Ascending within a row. The rows of a dense matrix share one copy of `0..n`.
    columns: Vec<u32>,
    values: Vec<f64>,
}

impl Matrix {
    /// `values` holds `size` rows of `size`.
    pub(crate) fn dense(size: usize, values: Vec<f64>) -> Self {
        Self {
            dense: true,
            offsets: (0..=size).map(|row| row * size).collect(),
            columns: (0..size as u32).collect(),
            values,
        }
    }

    /// A matrix whose rows `fill` lists as (column, value), in any order. Repeats add up.
    pub(crate) fn build(
        size: usize,
        dense: bool,
        mut fill: impl FnMut(usize, &mut Vec<(u32, f64)>),
    ) -> Self {
        let mut matrix = match dense {
            true => Self::dense(size, vec![0.0; size * size]),
            false => Self {
                dense,
                offsets: vec![0],
                columns: Vec::new(),
                values: Vec::new(),
            },
        };
        let mut entries = Vec::new();
        for row in 0..size {
            entries.clear();
            fill(row, &mut entries);
            if dense {
                for &(column, value) in &entries {
                    matrix.values[row * size + column as usize] += value;
                }
                continue;
            }
            entries.sort_by_key(|&(column, _)| column);
            for repeats in entries.chunk_by(|a, b| a.0 == b.0) {
                let value: f64 = repeats.iter().map(|&(_, value)| value).sum();
                if value != 0.0 {
                    matrix.columns.push(repeats[0].0);
                    matrix.values.push(value);
                }
            }
            matrix.offsets.push(matrix.values.len());
        }
        matrix
    }

    /// A sparse matrix from (row, column, value), all in range. Repeats add up.
    pub(crate) fn from_triplets(
        size: usize,
        triplets: impl Iterator<Item = (usize, usize, f64)> + Clone,
    ) -> Self {
        let rows = Groups::new(size, triplets.map(|(i, j, value)| (i, (j as u32, value))));
        Self::build(size, false, |i, row| row.extend_from_slice(rows.get(i)))
    }

    pub(crate) fn size(&self) -> usize {
        self.offsets.len() - 1
    }

    pub(crate) fn is_dense(&self) -> bool {
        self.dense
    }

    /// Every stored value, row after row.
    pub(crate) fn values(&self) -> &[f64] {
        &self.values
    }

    pub(crate) fn values_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }

    /// Where a row lies in [`values`](Self::values).
    #[inline(always)]
    pub(crate) fn span(&self, row: usize) -> Range<usize> {
        self.offsets[row]..self.offsets[row + 1]
    }

    /// The columns and values that a row stores, which may include zeros.
    #[inline(always)]
    pub(crate) fn stored(&self, row: usize) -> (&[u32], &[f64]) {
        let span = self.span(row);
        match self.dense {
            true => (&self.columns, &self.values[span]),
            false => (&self.columns[span.clone()], &self.values[span]),
        }
    }

    /// The non-zero entries of a row, by ascending column.
    #[inline]
    pub(crate) fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> + Clone + '_ {
        let (columns, values) = self.stored(row);
        let entries = columns.iter().zip(values);
        entries.filter_map(|(&column, &value)| (value != 0.0).then_some((column as usize, value)))
    }

    /// The non-zero entries of a row that are off the diagonal.
    #[inline]
    pub(crate) fn moves(&self, row: usize) -> impl Iterator<Item = (usize, f64)> + Clone + '_ {
        self.row(row).filter(move |&(column, _)| column != row)
    }

    pub(crate) fn triplets(&self) -> impl Iterator<Item = (usize, usize, f64)> + Clone + '_ {
        (0..self.size()).flat_map(|i| self.row(i).map(move |(j, value)| (i, j, value)))
    }

    /// Where an entry lies in [`values`](Self::values), if it is stored.
    #[inline]
    pub(crate) fn position(&self, row: usize, column: usize) -> Option<usize> {
        let within = match self.dense {
            true => column,
            false => self.stored(row).0.binary_search(&(column as u32)).ok()?,
        };
        Some(self.offsets[row] + within)
    }

    #[inline]
    pub(crate) fn get(&self, row: usize, column: usize) -> f64 {
        self.position(row, column).map_or(0.0, |at| self.values[at])
    }

    pub(crate) fn row_sum(&self, row: usize) -> f64 {
        sum(self.stored(row).1)
    }

    /// The sum of a row off the diagonal: the chance of leaving, without forming `1 - P[i][i]`.
    #[inline]
    pub(crate) fn leaving(&self, row: usize) -> f64 {
        let (columns, values) = self.stored(row);
        let entries = columns.iter().zip(values);
        entries.fold(0.0, |sum, (&column, value)| {
            sum + if column as usize == row { 0.0 } else { *value }
        })
    }

    pub(crate) fn divide_row(&mut self, row: usize, divisor: f64) {
        let span = self.span(row);
        self.values[span]
            .iter_mut()
            .for_each(|value| *value /= divisor);
    }

    /// The matrix with `change(row, column, value)` in place of each non-zero entry.
    pub(crate) fn map(&self, change: impl Fn(usize, usize, f64) -> f64) -> Self {
        Self::build(self.size(), self.dense, |i, row| {
            row.extend(
                self.row(i)
                    .map(|(j, value)| (j as u32, change(i, j, value))),
            );
        })
    }

    pub(crate) fn with_layout(&self, dense: bool) -> Self {
        Self::build(self.size(), dense, |i, row| {
            row.extend(self.row(i).map(|(j, value)| (j as u32, value)));
        })
    }

    pub(crate) fn transposed(&self) -> Self {
        let size = self.size();
        match self.dense {
            true => {
                let columns = (0..size).flat_map(|j| (0..size).map(move |i| i * size + j));
                Self::dense(size, columns.map(|at| self.values[at]).collect())
            }
            false => Self::from_triplets(size, self.triplets().map(|(i, j, value)| (j, i, value))),
        }
    }

    /// Sets `out` to `A x`.
    pub(crate) fn apply(&self, x: &[f64], out: &mut [f64]) {
        for (row, out) in out.iter_mut().enumerate() {
            let (columns, values) = self.stored(row);
            *out = match self.dense {
                true => dot(values, x),
                false => columns
                    .iter()
                    .zip(values)
                    .map(|(&j, a)| a * x[j as usize])
                    .sum(),
            };
        }
    }

    /// Sets `out` to `x A`.
    pub(crate) fn apply_left(&self, x: &[f64], out: &mut [f64]) {
        out.fill(0.0);
        for (row, &x) in x.iter().enumerate().filter(|(_, x)| **x != 0.0) {
            let (columns, values) = self.stored(row);
            match self.dense {
                true => add_scaled(out, x, values),
                false => columns
                    .iter()
                    .zip(values)
                    .for_each(|(&j, a)| out[j as usize] += x * a),
            }
        }
    }
}

/// Items sorted into numbered groups, each in its original order.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Groups<T> {
    offsets: Vec<usize>,
    items: Vec<T>,
}

impl<T: Copy + Default> Groups<T> {
    /// A counting sort of (group, item).
    pub(crate) fn new(count: usize, keyed: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        let mut offsets = vec![0; count + 2];
        keyed.clone().for_each(|(group, _)| offsets[group + 2] += 1);
        for group in 2..offsets.len() {
            offsets[group] += offsets[group - 1];
        }
        let mut items = vec![T::default(); offsets[count + 1]];
        keyed.for_each(|(group, item)| {
            items[offsets[group + 1]] = item;
            offsets[group + 1] += 1;
        });
        offsets.pop();
        Self { offsets, items }
    }

    pub(crate) fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline]
    pub(crate) fn get(&self, group: usize) -> &[T] {
        &self.items[self.offsets[group]..self.offsets[group + 1]]
    }
}

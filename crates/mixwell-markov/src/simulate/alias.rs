//! Alias tables (Walker 1977; Vose 1991): one random word and one memory access for each step.

use std::hint::select_unpredictable;

use crate::matrix::Matrix;

/// One of a row's equally likely slots, shared between two successors.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(16))]
struct Cell {
    /// `own` takes this many 2^-64ths of the slot.
    threshold: u64,
    own: u32,
    alias: u32,
}

#[derive(Debug)]
pub(crate) struct AliasTables {
    cells: Vec<Cell>,
    rows: Rows,
}

#[derive(Debug)]
enum Rows {
    /// Padded to one width, which saves looking up where a row starts.
    Even {
        width: usize,
    },
    Ragged {
        offsets: Vec<usize>,
    },
}

/// Runs `$body` with `$step(state, bits)` compiled for the layout of `$tables`.
macro_rules! with_step {
    ($tables:expr, $step:ident => $body:expr) => {
        match $tables.even() {
            Some($step) => $body,
            None => {
                let $step = |state: u32, bits: u64| $tables.step(state, bits);
                $body
            }
        }
    };
}
pub(super) use with_step;

impl AliasTables {
    pub(crate) fn new(matrix: &Matrix) -> Self {
        let degrees: Vec<_> = (0..matrix.size())
            .map(|state| matrix.row(state).count())
            .collect();
        let widest = degrees.iter().copied().max().unwrap_or(1);
        let entries: usize = degrees.iter().sum();
        let is_even = widest.saturating_mul(degrees.len()) <= entries + entries / 2;
        let mut cells = Vec::with_capacity(if is_even {
            widest * degrees.len()
        } else {
            entries
        });
        let (mut offsets, mut shares) = (vec![0], Vec::new());
        let (mut poor, mut rich) = (Vec::new(), Vec::new());
        for (state, degree) in degrees.into_iter().enumerate() {
            let (start, width) = (cells.len(), if is_even { widest } else { degree });
            // Padding repeats a real successor with no share, so no cell can name an impossible move.
            let padding = matrix.row(state).take(1).map(|(to, _)| (to, 0.0)).cycle();
            shares.clear();
            for (slot, (to, p)) in matrix.row(state).chain(padding).take(width).enumerate() {
                cells.push(Cell {
                    threshold: u64::MAX,
                    own: to as u32,
                    alias: to as u32,
                });
                shares.push(p * width as f64);
                if shares[slot] < 1.0 {
                    poor.push(slot)
                } else {
                    rich.push(slot)
                }
            }
            let row = &mut cells[start..];
            while let (Some(slot), Some(&donor)) = (poor.pop(), rich.last()) {
                row[slot].threshold = (shares[slot] * 2f64.powi(64)) as u64;
                row[slot].alias = row[donor].own;
                shares[donor] = (shares[donor] + shares[slot]) - 1.0;
                if shares[donor] < 1.0 {
                    poor.extend(rich.pop());
                }
            }
            poor.clear();
            rich.clear();
            offsets.push(cells.len());
        }
        let rows = if is_even {
            Rows::Even { width: widest }
        } else {
            Rows::Ragged { offsets }
        };
        Self { cells, rows }
    }

    /// The successor of `state` that 64 random bits select.
    #[inline(always)]
    pub(super) fn step(&self, state: u32, bits: u64) -> u32 {
        let state = state as usize;
        match &self.rows {
            Rows::Even { width } => pick(&self.cells, state * width, *width, bits),
            Rows::Ragged { offsets } => pick(
                &self.cells,
                offsets[state],
                offsets[state + 1] - offsets[state],
                bits,
            ),
        }
    }

    /// [`step`](Self::step) with no test of the layout, if the rows are even.
    #[inline(always)]
    pub(super) fn even(&self) -> Option<impl Fn(u32, u64) -> u32 + Copy> {
        let (cells, Rows::Even { width }) = (&self.cells[..], &self.rows) else {
            return None;
        };
        let width = *width;
        Some(move |state: u32, bits: u64| pick(cells, state as usize * width, width, bits))
    }
}

/// The whole part of `bits * width / 2^64` picks a cell, and the fraction one of its two states.
#[inline(always)]
fn pick(cells: &[Cell], start: usize, width: usize, bits: u64) -> u32 {
    let scaled = u128::from(bits) * width as u128;
    let cell = cells[start + (scaled >> 64) as usize];
    select_unpredictable((scaled as u64) < cell.threshold, cell.own, cell.alias)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tables_hold_each_probability_to_its_last_digits() {
        let even = [
            [0.5, 0.5 - 1e-12, 1e-12, 0.0],
            [0.0, 0.1, 0.2, 0.7],
            [0.25; 4],
            [0.0, 0.0, 1.0, 0.0],
        ];
        let ragged = [
            [0.0, 1.0, 0.0, 0.0],
            [0.1, 0.2, 0.3, 0.4],
            [1.0, 0.0, 0.0, 0.0],
            [0.0, 0.0, 1.0, 0.0],
        ];
        for (rows, is_even) in [(even, true), (ragged, false)] {
            let tables = AliasTables::new(&Matrix::dense(4, rows.concat()));
            assert_eq!(tables.even().is_some(), is_even);
            for (state, row) in rows.into_iter().enumerate() {
                let cells = match &tables.rows {
                    Rows::Even { width } => &tables.cells[state * width..][..*width],
                    Rows::Ragged { offsets } => &tables.cells[offsets[state]..offsets[state + 1]],
                };
                let mut held = [0.0; 4];
                for cell in cells {
                    let unit = 2f64.powi(-64) / cells.len() as f64;
                    held[cell.own as usize] += cell.threshold as f64 * unit;
                    held[cell.alias as usize] += (u64::MAX - cell.threshold) as f64 * unit;
                }
                for (held, p) in held.into_iter().zip(row) {
                    assert!((held - p).abs() <= 1e-15 * p + 1e-19, "{held} for {p}");
                }
                for bits in [0, u64::MAX] {
                    assert!(row[tables.step(state as u32, bits) as usize] > 0.0);
                }
            }
        }
    }
}

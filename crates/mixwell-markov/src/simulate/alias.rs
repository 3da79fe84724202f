//! Alias tables (Walker 1977; Vose 1991): one random word and one memory access for each step.

use std::hint::select_unpredictable;

use mixwell_core::memory::with_huge_pages;

use crate::matrix::Matrix;

/// One of a row's equally likely slots, shared between two successors.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(16))]
struct Cell {
    /// The first successor takes this many 2^-64ths of the slot.
    threshold: u64,
    /// The first in the low half and the second in the high. As two fields, the compiler loads only
    /// the chosen one, after the comparison, which makes a step half as slow again.
    successors: u64,
}

impl Cell {
    #[inline(always)]
    fn choose(self, fraction: u64) -> u32 {
        select_unpredictable(
            fraction < self.threshold,
            self.successors,
            self.successors >> 32,
        ) as u32
    }
}

#[derive(Debug)]
pub(crate) struct AliasTables {
    cells: Vec<Cell>,
    rows: Rows,
}

#[derive(Debug)]
enum Rows {
    /// Padded to one width and stored slot by slot, so that a step waits for the state only to add
    /// it to an address.
    Even {
        width: usize,
        size: usize,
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
        let size = degrees.len();
        let length = if is_even { widest * size } else { entries };
        let mut cells = with_huge_pages(Vec::with_capacity(length));
        cells.resize(length, Cell::default());
        let (mut offsets, mut shares, mut row) = (vec![0], Vec::new(), Vec::new());
        let (mut poor, mut rich) = (Vec::new(), Vec::new());
        for (state, degree) in degrees.into_iter().enumerate() {
            let width = if is_even { widest } else { degree };
            // Padding repeats a real successor with no share, so no cell can name an impossible move.
            let padding = matrix.row(state).take(1).map(|(to, _)| (to, 0.0)).cycle();
            shares.clear();
            row.clear();
            for (slot, (to, p)) in matrix.row(state).chain(padding).take(width).enumerate() {
                row.push((u64::MAX, to as u64, to as u64));
                shares.push(p * width as f64);
                if shares[slot] < 1.0 {
                    poor.push(slot);
                } else {
                    rich.push(slot);
                }
            }

            while let (Some(slot), Some(&donor)) = (poor.pop(), rich.last()) {
                row[slot] = (
                    (shares[slot] * 2f64.powi(64)) as u64,
                    row[slot].1,
                    row[donor].1,
                );
                shares[donor] = (shares[donor] + shares[slot]) - 1.0;
                if shares[donor] < 1.0 {
                    poor.extend(rich.pop());
                }
            }
            poor.clear();
            rich.clear();
            for (slot, &(threshold, own, alias)) in row.iter().enumerate() {
                let at = if is_even {
                    slot * size + state
                } else {
                    offsets[state] + slot
                };
                cells[at] = Cell {
                    threshold,
                    successors: alias << 32 | own,
                };
            }
            offsets.push(offsets[state] + width);
        }
        let rows = if is_even {
            Rows::Even {
                width: widest,
                size,
            }
        } else {
            Rows::Ragged { offsets }
        };
        Self { cells, rows }
    }

    /// The successor of `state` that 64 random bits select.
    #[inline(always)]
    pub(super) fn step(&self, state: u32, bits: u64) -> u32 {
        match self.rows {
            Rows::Even { width, size } => step_even(&self.cells, width, size, state, bits),
            Rows::Ragged { ref offsets } => {
                let (start, end) = (offsets[state as usize], offsets[state as usize + 1]);
                let (slot, fraction) = split(bits, end - start);
                self.cells[start + slot].choose(fraction)
            }
        }
    }

    /// [`step`](Self::step) with no test of the layout, if the rows are even.
    #[inline(always)]
    pub(super) fn even(&self) -> Option<impl Fn(u32, u64) -> u32 + Copy> {
        let (cells, &Rows::Even { width, size }) = (&self.cells[..], &self.rows) else {
            return None;
        };
        Some(move |state: u32, bits: u64| step_even(cells, width, size, state, bits))
    }
}

#[inline(always)]
fn step_even(cells: &[Cell], width: usize, size: usize, state: u32, bits: u64) -> u32 {
    let (slot, fraction) = split(bits, width);
    cells[slot * size + state as usize].choose(fraction)
}

/// The whole part of `bits * width / 2^64`, which picks a slot, and the fraction, which picks within it.
#[inline(always)]
fn split(bits: u64, width: usize) -> (usize, u64) {
    let scaled = u128::from(bits) * width as u128;
    ((scaled >> 64) as usize, scaled as u64)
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
                let cells: Vec<_> = match &tables.rows {
                    Rows::Even { .. } => tables.cells[state..].iter().step_by(4).collect(),
                    Rows::Ragged { offsets } => tables.cells[offsets[state]..offsets[state + 1]]
                        .iter()
                        .collect(),
                };
                let mut held = [0.0; 4];
                for cell in &cells {
                    let unit = 2f64.powi(-64) / cells.len() as f64;
                    held[cell.successors as u32 as usize] += cell.threshold as f64 * unit;
                    held[(cell.successors >> 32) as usize] +=
                        (u64::MAX - cell.threshold) as f64 * unit;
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

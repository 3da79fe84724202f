//! A segment of one plane's rows, laid out for summing.

use std::ops::Range;

use mixwell_core::simd::{self, Aligned, aligned, dispatch};

use super::LINE;
use super::rounding::Integers;

/// Columns are stored in tiles this wide, except that the last may be one line.
pub(super) const TILE: usize = 2 * LINE;

#[derive(Debug)]
pub(super) struct Part {
    /// The words of the input that select this part's rows.
    pub(super) words: Range<usize>,
    /// The number of rows, padded to a multiple of four.
    pub(super) rows: usize,
    pub(super) step: f64,
    /// By tile, row and column, so that the rows of one tile stay in cache together.
    values: Aligned<i16>,
    /// The middle of each column's possible sums. A sum less this fits an `i16`.
    pub(super) middle: Vec<i32>,
    /// The stored sums of no rows: minus `middle`, wrapped.
    pub(super) empty: Aligned<i16>,
}

impl Part {
    pub(super) fn cut(matrix: &Integers) -> Vec<Self> {
        let segments = matrix
            .values
            .chunks(matrix.segment_rows * matrix.columns)
            .enumerate();
        segments
            .map(|(index, values)| Self::new(matrix, index * matrix.segment_rows, values))
            .collect()
    }

    fn new(matrix: &Integers, first_row: usize, segment: &[i16]) -> Self {
        let rows = (segment.len() / matrix.columns).next_multiple_of(4);
        let width = matrix.columns.next_multiple_of(LINE);
        let (mut values, mut totals) = (aligned(0, rows * width), vec![0; width]);
        dispatch!(simd::level(), _ => for (row, source) in segment.chunks(matrix.columns).enumerate() {
            for (total, &value) in totals.iter_mut().zip(source) {
                *total += i32::from(value);
            }
            // Copies of a fixed length need no call.
            let (whole, rest) = source.as_chunks::<TILE>();
            for (tile, source) in whole.iter().enumerate() {
                values[(tile * rows + row) * TILE..][..TILE].copy_from_slice(source);
            }
            let start = whole.len() * rows * TILE + row * rest.len().next_multiple_of(LINE);
            values[start..][..rest.len()].copy_from_slice(rest);
        });
        let middle: Vec<i32> = totals.iter().map(|total| total / 2).collect();
        Self {
            words: first_row / 64..(first_row + rows).div_ceil(64),
            rows,
            step: matrix.step,
            values,
            empty: Aligned::from_iter(64, middle.iter().map(|&middle| -middle as i16)),
            middle,
        }
    }

    /// The rows of the tile of `N` lines that starts at `column`.
    #[inline(always)]
    pub(super) fn tile<const N: usize>(&self, column: usize) -> &[[[i16; LINE]; N]] {
        self.values[column * self.rows..][..N * LINE * self.rows]
            .as_chunks()
            .0
            .as_chunks()
            .0
    }
}

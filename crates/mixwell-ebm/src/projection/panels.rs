//! Linear combinations of the rows of a real matrix.

use fearless_simd::{f32x16, i16x16, prelude::*};
use mixwell_core::simd::{self, Aligned, aligned, dispatch};

use super::Real;

/// The columns whose running sums stay in registers.
const PANEL: usize = 64;

/// A matrix stored by panel, row and column, so that the rows of one panel stay in cache together.
#[derive(Clone, Debug)]
pub(crate) struct Panels<T = f32> {
    rows: usize,
    values: Aligned<T>,
}

impl<T: Copy + Default> Panels<T> {
    /// `rows` must not be zero.
    pub(crate) fn zeros(rows: usize, columns: usize) -> Self {
        Self {
            rows,
            values: aligned(T::default(), rows * columns.next_multiple_of(PANEL)),
        }
    }

    /// The number of columns, padded with zeros.
    #[inline(always)]
    pub(crate) fn width(&self) -> usize {
        self.values.len() / self.rows
    }

    /// The entries of one row, a panel at a time.
    #[inline(always)]
    fn row_mut(&mut self, row: usize) -> impl Iterator<Item = &mut [T; PANEL]> {
        self.values.as_chunks_mut().0[row..]
            .iter_mut()
            .step_by(self.rows)
    }
}

impl Panels<i16> {
    /// Rounds `values` to multiples of `step`, and stores them as one row. They are padded.
    #[inline(always)]
    pub(crate) fn round_into_row(&mut self, row: usize, values: &mut [f32], step: f32) {
        // Adding this leaves a float's nearest integer in the low bits.
        const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
        let scale = step.recip();
        for (stored, values) in self.row_mut(row).zip(values.as_chunks_mut::<PANEL>().0) {
            for (stored, value) in stored.iter_mut().zip(values) {
                let shifted = *value * scale + ROUNDER;
                (*stored, *value) = (shifted.to_bits() as i16, (shifted - ROUNDER) * step);
            }
        }
    }

    /// Sets each row `k` of `out` to `step` times the sum of the `rows(k)`, which must fit 16 bits.
    pub(crate) fn add_rows<I: Iterator<Item = usize>>(
        &self,
        rows: impl Fn(usize) -> I,
        step: f32,
        out: &mut [f32],
    ) {
        let (width, panels) = (
            self.width(),
            self.values.as_chunks::<PANEL>().0.chunks(self.rows),
        );
        dispatch!(simd::level(), simd => for (index, panel) in panels.enumerate() {
            for (row, out) in out.chunks_exact_mut(width).enumerate() {
                add_integers(simd, panel, rows(row), step, &mut out.as_chunks_mut().0[index]);
            }
        });
    }
}

#[inline(always)]
fn add_integers<S: Simd>(
    simd: S,
    panel: &[[i16; PANEL]],
    rows: impl Iterator<Item = usize>,
    step: f32,
    out: &mut [f32; PANEL],
) {
    let mut sums = [i16x16::splat(simd, 0); PANEL / 16];
    for row in rows {
        for (sum, values) in sums.iter_mut().zip(panel[row].as_chunks().0) {
            *sum += i16x16::load_array_ref(simd, values);
        }
    }
    for (sum, out) in sums.into_iter().zip(out.as_chunks_mut().0) {
        let (low, high) = sum.widen();
        (low.combine(high).to_float::<f32x16<S>>() * step).store_array(out);
    }
}

impl Panels<f32> {
    #[inline(always)]
    pub(crate) fn set_row(&mut self, row: usize, values: &[impl Real]) {
        for (stored, values) in self.row_mut(row).zip(values.chunks(PANEL)) {
            for (stored, &value) in stored.iter_mut().zip(values) {
                *stored = value.into() as f32;
            }
        }
    }

    /// Sets each row `k` of `out`, of [`width`](Self::width) columns, to the sum over `terms(k)` of
    /// a row of this matrix times a factor. Terms are added in order.
    pub(crate) fn combine<I>(&self, terms: impl Fn(usize) -> I, out: &mut [f32])
    where
        I: Iterator<Item = (usize, f32)>,
    {
        let (width, panels) = (
            self.width(),
            self.values.as_chunks::<PANEL>().0.chunks(self.rows),
        );
        dispatch!(simd::level(), simd => for (index, panel) in panels.enumerate() {
            for (row, out) in out.chunks_exact_mut(width).enumerate() {
                add_up(simd, panel, terms(row), &mut out.as_chunks_mut().0[index]);
            }
        });
    }
}

#[inline(always)]
fn add_up<S: Simd>(
    simd: S,
    panel: &[[f32; PANEL]],
    terms: impl Iterator<Item = (usize, f32)>,
    out: &mut [f32; PANEL],
) {
    let mut sums = [f32x16::splat(simd, 0.0); PANEL / 16];
    for (row, factor) in terms {
        let factor = f32x16::splat(simd, factor);
        for (sum, values) in sums.iter_mut().zip(panel[row].as_chunks().0) {
            *sum = f32x16::load_array_ref(simd, values).mul_add_precise(factor, *sum);
        }
    }
    for (sum, out) in sums.into_iter().zip(out.as_chunks_mut().0) {
        sum.store_array(out);
    }
}

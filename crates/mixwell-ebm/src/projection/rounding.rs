//! Writing a real matrix as planes of 16-bit integers.

use fearless_simd::{f64x8, i16x8, prelude::*};
use mixwell_core::memory::with_huge_pages;
use mixwell_core::simd::{self, dispatch};

/// A float of either width.
pub(crate) trait Real: Copy + Into<f64> {}
impl<T: Copy + Into<f64>> Real for T {}

/// A borrowed matrix, row by row.
#[derive(Clone, Copy)]
pub(crate) struct Matrix<'a, T> {
    pub(crate) values: &'a [T],
    pub(crate) columns: usize,
}

/// A matrix as a sum of planes. It and its transpose are projected from the same integers, so both
/// conditionals of a model belong to one joint distribution.
pub(crate) struct Digits {
    pub(super) rows: usize,
    pub(super) columns: usize,
    pub(super) planes: Vec<Plane>,
}

pub(super) struct Plane {
    pub(super) by_rows: Integers,
    /// How many columns may be summed without leaving a 16-bit window.
    segment_columns: usize,
}

/// A matrix of multiples of `step`. Within a segment of rows, a column's sizes add up to under 2^16.
pub(super) struct Integers {
    pub(super) values: Vec<i16>,
    pub(super) columns: usize,
    pub(super) step: f64,
    pub(super) segment_rows: usize,
}

/// Segments are whole words of input bits, and short enough to index with a `u16`.
const SEGMENT: std::ops::RangeInclusive<usize> = 64..=4096;

impl Digits {
    /// Planes that give every entry to within 2e-6.
    pub(crate) fn precise(matrix: Matrix<'_, impl Real>) -> Self {
        const FINEST_STEP: f64 = 4e-6;
        const SEGMENT_LENGTH: usize = 256;
        let mut rest: Vec<f64> = matrix.values.iter().map(|&value| value.into()).collect();
        let mut planes: Vec<Plane> = Vec::new();
        while planes
            .last()
            .is_none_or(|plane| plane.by_rows.step > FINEST_STEP)
        {
            let remaining = Matrix {
                values: &rest,
                columns: matrix.columns,
            };
            let step = remaining
                .step_down(SEGMENT_LENGTH)
                .max(remaining.step_across(SEGMENT_LENGTH));
            let plane = remaining.plane(step, SEGMENT_LENGTH, SEGMENT_LENGTH);
            for (rest, &digit) in rest.iter_mut().zip(&plane.by_rows.values) {
                *rest -= plane.by_rows.step * f64::from(digit);
            }
            planes.push(plane);
        }
        Self {
            rows: matrix.rows(),
            columns: matrix.columns,
            planes,
        }
    }

    /// One plane of one segment, if its step is at most `coarsest`, for a caller who knows the `span`:
    /// the largest sum of sizes in any row or column, or twice the largest size if that is more.
    pub(crate) fn within(matrix: Matrix<'_, impl Real>, span: f64, coarsest: f64) -> Option<Self> {
        // Room for the error of a span that was summed in single precision.
        const MARGIN: f64 = 1.001;
        let longest = matrix.rows().max(matrix.columns).next_multiple_of(64);
        let step = SEGMENT
            .contains(&longest)
            .then(|| window_step(MARGIN * span, longest))?;
        (step <= coarsest).then(|| Self {
            rows: matrix.rows(),
            columns: matrix.columns,
            planes: vec![matrix.plane(step, longest, longest)],
        })
    }

    /// One plane with a step of at most `coarsest`, in as few segments as will do, if there is one.
    pub(crate) fn rounded(matrix: Matrix<'_, impl Real>, coarsest: f64) -> Option<Self> {
        let longest_segment = |length: usize, step_for: &dyn Fn(usize) -> f64| {
            let mut segment = length.next_multiple_of(64).min(*SEGMENT.end());
            loop {
                let step = step_for(segment);
                if step <= coarsest {
                    return Some((segment, step));
                }
                // The step shrinks at best in proportion to the segment.
                let shorter = ((segment as f64 * coarsest / step) as usize).min(segment - 1);
                let count = length.div_ceil(shorter.max(1));
                segment = length
                    .div_ceil(count)
                    .next_multiple_of(64)
                    .min(segment - 64);
                SEGMENT.contains(&segment).then_some(())?;
            }
        };
        let (segment_rows, down) = longest_segment(matrix.rows(), &|rows| matrix.step_down(rows))?;
        let (segment_columns, across) =
            longest_segment(matrix.columns, &|n| matrix.step_across(n))?;
        let plane = matrix.plane(down.max(across), segment_rows, segment_columns);
        Some(Self {
            rows: matrix.rows(),
            columns: matrix.columns,
            planes: vec![plane],
        })
    }
}

impl<T: Real> Matrix<'_, T> {
    fn rows(self) -> usize {
        self.values.len() / self.columns
    }

    /// The finest step at which segments of this many rows have 16-bit sums.
    fn step_down(self, segment_rows: usize) -> f64 {
        let mut sizes = vec![0.0; self.columns];
        let mut largest = 0f64;
        dispatch!(simd::level(), _ => for segment in self.values.chunks(segment_rows * self.columns) {
            sizes.fill(0.0);
            for row in segment.chunks(self.columns) {
                for (size, &value) in sizes.iter_mut().zip(row) {
                    *size += value.into().abs();
                }
            }
            largest = sizes.iter().copied().fold(largest, f64::max);
        });
        window_step(largest, segment_rows)
    }

    /// The finest step at which segments of this many columns have 16-bit sums, and every entry is
    /// itself a 16-bit integer.
    fn step_across(self, segment_columns: usize) -> f64 {
        let mut largest = 0f64;
        dispatch!(simd::level(), simd => for row in self.values.chunks(self.columns) {
            for segment in row.chunks(segment_columns) {
                largest = largest.max(span(simd, segment));
            }
        });
        window_step(largest, segment_columns)
    }

    fn plane(self, step: f64, segment_rows: usize, segment_columns: usize) -> Plane {
        // Adding this leaves a double's nearest integer in the low bits.
        const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
        let (mut values, scale) = (with_huge_pages(vec![0; self.values.len()]), step.recip());
        dispatch!(simd::level(), _ => for (digit, &value) in values.iter_mut().zip(self.values) {
            *digit = (value.into() * scale + ROUNDER).to_bits() as i16;
        });
        Plane {
            by_rows: Integers {
                values,
                columns: self.columns,
                step,
                segment_rows,
            },
            segment_columns,
        }
    }
}

/// The sum of the sizes of `values`, or twice the largest size if that is more.
#[inline(always)]
fn span<S: Simd>(simd: S, values: &[impl Real]) -> f64 {
    let (whole, tail) = values.as_chunks::<8>();
    let (mut totals, mut peaks) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
    for values in whole {
        let mut doubles = [0.0; 8];
        for (double, &value) in doubles.iter_mut().zip(values) {
            *double = value.into();
        }
        let sizes = f64x8::load_array(simd, doubles).abs();
        (totals, peaks) = (totals + sizes, peaks.max(sizes));
    }
    let (mut total, mut peak) = (totals.reduce_sum(), peaks.reduce_max());
    for size in tail.iter().map(|&value| value.into().abs()) {
        (total, peak) = (total + size, peak.max(size));
    }
    total.max(2.0 * peak)
}

/// The step that fits `size` into 2^16 steps, with room for rounding `terms` terms up.
fn window_step(size: f64, terms: usize) -> f64 {
    (size / (65534 - terms / 2) as f64).max(1e-30)
}

impl Plane {
    pub(super) fn transposed(&self) -> Integers {
        let Integers {
            ref values,
            columns,
            step,
            ..
        } = self.by_rows;
        let rows = values.len() / columns;
        let mut transposed = with_huge_pages(vec![0; values.len()]);
        let (whole_rows, whole_columns) = (rows / 8 * 8, columns / 8 * 8);
        // A band of 32 rows fills whole cache lines of the result.
        dispatch!(simd::level(), simd => for band in (0..whole_rows).step_by(32) {
            for column in (0..whole_columns).step_by(8) {
                for row in (band..whole_rows.min(band + 32)).step_by(8) {
                    let target = &mut transposed[column * rows + row..];
                    transpose_block(simd, &values[row * columns + column..], columns, target, rows);
                }
            }
        });
        for (row, source) in values.chunks(columns).enumerate() {
            let first = if row < whole_rows { whole_columns } else { 0 };
            for column in first..columns {
                transposed[column * rows + row] = source[column];
            }
        }
        Integers {
            values: transposed,
            columns: rows,
            step,
            segment_rows: self.segment_columns,
        }
    }
}

/// Transposes eight rows of eight, in three rounds of interleaving.
#[inline(always)]
fn transpose_block<S: Simd>(
    simd: S,
    source: &[i16],
    source_stride: usize,
    target: &mut [i16],
    target_stride: usize,
) {
    let mut rows = [i16x8::splat(simd, 0); 8];
    for (index, row) in rows.iter_mut().enumerate() {
        *row = i16x8::from_slice(simd, &source[index * source_stride..][..8]);
    }
    for _ in 0..3 {
        let before = rows;
        for index in 0..4 {
            (rows[2 * index], rows[2 * index + 1]) = before[index].interleave(before[index + 4]);
        }
    }
    for (index, row) in rows.into_iter().enumerate() {
        row.store_slice(&mut target[index * target_stride..][..8]);
    }
}

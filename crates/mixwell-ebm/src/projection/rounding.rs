//! Writing a real matrix as planes of 16-bit integers.

use mixwell_core::simd::{self, dispatch};

/// A borrowed matrix, row by row.
#[derive(Clone, Copy)]
pub(crate) struct Matrix<'a> {
    pub(crate) values: &'a [f64],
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
    pub(crate) fn precise(matrix: Matrix<'_>) -> Self {
        const FINEST_STEP: f64 = 4e-6;
        const SEGMENT_LENGTH: usize = 256;
        let mut rest = matrix.values.to_vec();
        let mut planes: Vec<Plane> = Vec::new();
        while planes
            .last()
            .is_none_or(|plane| plane.by_rows.step > FINEST_STEP)
        {
            let remaining = Matrix {
                values: &rest,
                ..matrix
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

    /// One plane with a step of at most `coarsest`, in as few segments as will do, if there is one.
    pub(crate) fn rounded(matrix: Matrix<'_>, coarsest: f64) -> Option<Self> {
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

impl Matrix<'_> {
    fn rows(self) -> usize {
        self.values.len() / self.columns
    }

    /// The finest step at which segments of this many rows have 16-bit sums.
    fn step_down(self, segment_rows: usize) -> f64 {
        let mut sizes = vec![0.0; self.columns];
        let mut largest = 0f64;
        for segment in self.values.chunks(segment_rows * self.columns) {
            sizes.fill(0.0);
            for row in segment.chunks(self.columns) {
                sizes
                    .iter_mut()
                    .zip(row)
                    .for_each(|(size, value)| *size += value.abs());
            }
            largest = sizes.iter().copied().fold(largest, f64::max);
        }
        window_step(largest, segment_rows)
    }

    /// The finest step at which segments of this many columns have 16-bit sums, and every entry is
    /// itself a 16-bit integer.
    fn step_across(self, segment_columns: usize) -> f64 {
        let (mut largest, mut peaks) = (0f64, [0.0; 8]);
        for segment in self
            .values
            .chunks(self.columns)
            .flat_map(|row| row.chunks(segment_columns))
        {
            let mut sizes = [0.0; 8];
            let mut add = |values: &[f64]| {
                for ((size, peak), value) in sizes.iter_mut().zip(&mut peaks).zip(values) {
                    *size += value.abs();
                    *peak = if value.abs() > *peak {
                        value.abs()
                    } else {
                        *peak
                    };
                }
            };
            let (whole, tail) = segment.as_chunks::<8>();
            whole.iter().for_each(|values| add(values));
            add(tail);
            largest = largest.max(sizes.iter().sum());
        }
        window_step(
            largest.max(2.0 * peaks.into_iter().fold(0.0, f64::max)),
            segment_columns,
        )
    }

    fn plane(self, step: f64, segment_rows: usize, segment_columns: usize) -> Plane {
        // Adding this leaves a double's nearest integer in the low bits.
        const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
        let (mut values, scale) = (vec![0; self.values.len()], step.recip());
        dispatch!(simd::level(), _ => for (digit, value) in values.iter_mut().zip(self.values) {
            *digit = (value * scale + ROUNDER).to_bits() as i16;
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
        let mut transposed = vec![0; values.len()];
        for (band, source) in values.chunks(32 * columns).enumerate() {
            for (column, target) in transposed.chunks_mut(rows).enumerate() {
                for (target, row) in target[32 * band..]
                    .iter_mut()
                    .zip(source.chunks_exact(columns))
                {
                    *target = row[column];
                }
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

//! Products of bit vectors with a real matrix, as exact sums of 16-bit integers.
//!
//! Bits need no multiplication, and 16-bit integers add four times as fast as doubles. A matrix is
//! written as a sum of *planes*, each a step times a matrix of integers, and each plane's rows are cut
//! into *parts* whose sums always fit in 16 bits. One plane is the matrix rounded; each further plane
//! adds about three digits. A plane of many parts keeps only their total, as two 16-bit digits.
//! Integer sums are exact, so updates never drift, and neither the method nor the SIMD level changes a
//! bit of the result.

mod dot;
mod panels;
mod part;
mod readout;
mod rounding;
mod sums;

use mixwell_core::simd::{Aligned, aligned};
use serde::{Deserialize, Serialize};

pub(crate) use dot::BitDot;
pub(crate) use panels::Panels;
pub(crate) use readout::{Chunk, Readout, Term};
pub(crate) use rounding::{Digits, Matrix, Real};
pub(crate) use sums::Workspace;

use crate::BinaryData;
use part::Part;

/// The 16-bit integers in a cache line. Columns are padded to a multiple of it.
pub(crate) const LINE: usize = 32;

/// A matrix prepared for multiplying by rows of bits.
#[derive(Debug)]
pub(crate) struct Projection {
    /// The number of columns, padded.
    width: usize,
    planes: Vec<Vec<Part>>,
    /// What one unit is worth in each of the rows of sums that a lane keeps.
    steps: Vec<f64>,
    /// For each column, the product less the scaled sums of the parts.
    centre: Vec<f64>,
    /// No product is larger in size than this.
    reach: f64,
}

impl Projection {
    /// The product `x -> x M`.
    pub(crate) fn of(digits: &Digits) -> Self {
        Self::from_planes(
            digits.columns,
            digits.planes.iter().map(|plane| Part::cut(&plane.by_rows)),
        )
    }

    /// The product `x -> x M'`.
    pub(crate) fn of_transpose(digits: &Digits) -> Self {
        Self::from_planes(
            digits.rows,
            digits
                .planes
                .iter()
                .map(|plane| Part::cut(&plane.transposed())),
        )
    }

    fn from_planes(columns: usize, planes: impl Iterator<Item = Vec<Part>>) -> Self {
        let width = columns.next_multiple_of(LINE);
        let planes: Vec<_> = planes.collect();
        let (mut centre, mut steps, mut reach) = (vec![0.0; width], Vec::new(), 0.0);
        for part in planes.iter().flatten() {
            for (total, &middle) in centre.iter_mut().zip(&part.middle) {
                *total += part.step * f64::from(middle);
            }
            reach += 65536.0 * part.step;
        }
        for parts in &planes {
            match is_totalled(parts) {
                true => steps.extend([parts[0].step, 65536.0 * parts[0].step]),
                false => steps.extend(parts.iter().map(|part| part.step)),
            }
        }
        Self {
            width,
            planes,
            steps,
            centre,
            reach,
        }
    }

    /// Multiplies every row of `inputs`, from scratch.
    pub(crate) fn apply(&self, inputs: &BinaryData, sums: &mut Sums, workspace: &mut Workspace) {
        // An odd number of lines between lanes spreads them over all the sets of the cache.
        let stride = ((self.steps.len() * self.width / LINE) | 1) * LINE;
        if (sums.stride, sums.values.len()) != (stride, stride * inputs.rows()) {
            *sums = Sums {
                stride,
                values: aligned(0, stride * inputs.rows()),
            };
        }
        workspace.multiply(self, inputs, None, sums);
    }

    /// Turns the `sums` of `previous` into those of `inputs`, which is quick where few bits differ.
    pub(crate) fn update(
        &self,
        previous: &BinaryData,
        inputs: &BinaryData,
        sums: &mut Sums,
        workspace: &mut Workspace,
    ) {
        workspace.multiply(self, inputs, Some(previous), sums);
    }
}

/// Whether a plane has so many parts that keeping each one's sums would cost more than redoing them.
fn is_totalled(parts: &[Part]) -> bool {
    parts.len() > 4
}

/// The integer sums of a [`Projection`], by lane, step and column. A [`Readout`] makes them numbers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sums {
    stride: usize,
    values: Aligned<i16>,
}

impl Default for Sums {
    fn default() -> Self {
        Self {
            stride: 0,
            values: aligned(0, 0),
        }
    }
}

impl Sums {
    #[inline]
    pub(crate) fn lane(&self, lane: usize) -> &[i16] {
        &self.values[lane * self.stride..][..self.stride]
    }

    #[inline]
    pub(crate) fn lane_mut(&mut self, lane: usize) -> &mut [i16] {
        &mut self.values[lane * self.stride..][..self.stride]
    }
}

#[cfg(test)]
mod tests {
    use mixwell_core::Seed;
    use mixwell_core::simd::{self, dispatch};

    use super::*;

    #[test]
    fn planes_of_many_parts_give_the_product_by_either_method() {
        let (rows, columns) = (1500, 70);
        let (mut values, mut rng) = (vec![0.0; rows * columns], Seed::from(1).stream(0));
        // All of one sign, so that totals leave the 16 bits of a part.
        rng.fill_uniform(&mut values);
        let projection = Projection::of(&Digits::precise(Matrix {
            values: &values,
            columns,
        }));
        assert!(projection.planes.iter().all(|parts| is_totalled(parts)));
        let mut readout = Readout::default();
        readout.prepare((0..columns).map(|_| 0.0), [(&projection, 1.0)].into_iter());

        // One lane adds its own rows, and many share tables.
        for (lanes, period) in [(1, 9), (40, 2)] {
            let inputs = BinaryData::from_fn(lanes, rows, |lane, row| {
                (row + lane) % period == 0 || row < lane * lane
            });
            let mut sums = Sums::default();
            projection.apply(&inputs, &mut sums, &mut Workspace::default());
            for lane in 0..lanes {
                let term = Term {
                    projection: &projection,
                    factor: 1.0,
                    sums: sums.lane(lane),
                };
                let chunk = &mut Chunk::new();
                let (found, _) = dispatch!(simd::level(), simd => readout.read(simd, [term].into_iter(), 0, chunk));
                for (column, &found) in found.as_flattened()[..columns].iter().enumerate() {
                    let expected: f64 = inputs
                        .row(lane)
                        .ones()
                        .map(|row| values[row * columns + column])
                        .sum();
                    assert!(
                        (f64::from(found) - expected).abs() < 1e-3,
                        "{found} is not {expected}"
                    );
                }
            }
        }
    }
}

//! Products of bit vectors with a real matrix, as exact sums of 16-bit integers.
//!
//! Bits need no multiplication, and 16-bit integers add four times as fast as doubles. A matrix is
//! written as a sum of *planes*, each a step times a matrix of integers, and each plane's rows are cut
//! into *parts* whose sums always fit in 16 bits. One plane is the matrix rounded; each further plane
//! adds about three digits. Integer sums are exact, so updates never drift, and neither the method nor
//! the SIMD level changes a bit of the result.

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
    parts: Vec<Part>,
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
        let parts: Vec<Part> = planes.flatten().collect();
        let mut centre = vec![0.0; width];
        for part in &parts {
            for (total, &middle) in centre.iter_mut().zip(&part.middle) {
                *total += part.step * f64::from(middle);
            }
        }
        let reach = parts.iter().map(|part| 65536.0 * part.step).sum();
        Self {
            width,
            parts,
            centre,
            reach,
        }
    }

    /// Multiplies every row of `inputs`, from scratch.
    pub(crate) fn apply(&self, inputs: &BinaryData, sums: &mut Sums, workspace: &mut Workspace) {
        // An odd number of lines between lanes spreads them over all the sets of the cache.
        let stride = ((self.parts.len() * self.width / LINE) | 1) * LINE;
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

/// The integer sums of a [`Projection`], by lane, part and column. A [`Readout`] makes them numbers.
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

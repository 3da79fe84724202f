//! Vectors padded to whole SIMD vectors. The number of lanes is fixed, so that sums have the same
//! bits at every SIMD level.

use fearless_simd::{f64x8, prelude::*};
use mixwell_core::simd::{self, Aligned};

pub(super) const LANES: usize = 8;

/// `dim` rounded up to whole SIMD vectors.
pub(super) fn padded(dim: usize) -> usize {
    dim.next_multiple_of(LANES)
}

/// A vector of `dim` zeros, and then padding that must stay zero.
pub(super) fn zeros(dim: usize) -> Aligned<f64> {
    simd::aligned(0.0, padded(dim))
}

#[inline(always)]
pub(super) fn lanes(values: &[f64]) -> &[[f64; LANES]] {
    values.as_chunks().0
}

#[inline(always)]
pub(super) fn lanes_mut(values: &mut [f64]) -> &mut [[f64; LANES]] {
    values.as_chunks_mut().0
}

#[inline(always)]
pub(super) fn load<S: Simd>(simd: S, values: &[f64; LANES]) -> f64x8<S> {
    f64x8::load_array_ref(simd, values)
}

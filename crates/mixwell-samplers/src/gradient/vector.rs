//! The vector arithmetic of a trajectory. Sums run over eight fixed lanes, so that their bits are
//! the same at every SIMD level.

use fearless_simd::{f64x8, prelude::*};
use mixwell_core::simd::{self, Aligned, dispatch};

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

/// The dot product of padded vectors.
#[inline(always)]
pub(super) fn dot<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let mut sums = f64x8::splat(simd, 0.0);
    for (a, b) in lanes(a).iter().zip(lanes(b)) {
        sums += f64x8::load_array_ref(simd, a) * f64x8::load_array_ref(simd, b);
    }
    sums.reduce_sum()
}

/// Adds `scale` times `term` to `sum`, both padded, and gives the result's squared length.
#[inline(always)]
pub(super) fn add_scaled<S: Simd>(simd: S, sum: &mut [f64], scale: f64, term: &[f64]) -> f64 {
    let mut squares = f64x8::splat(simd, 0.0);
    for (sum, term) in lanes_mut(sum).iter_mut().zip(lanes(term)) {
        let result = f64x8::load_array_ref(simd, sum) + f64x8::load_array_ref(simd, term) * scale;
        result.store_array(sum);
        squares += result * result;
    }
    squares.reduce_sum()
}

/// The squared length of a padded vector.
pub(super) fn squared_norm(values: &[f64]) -> f64 {
    dispatch!(simd::level(), simd => dot(simd, values, values))
}

/// Whether every value is finite. It never stops early, so that it vectorises.
pub(super) fn all_finite(values: &[f64]) -> bool {
    values
        .iter()
        .fold(true, |all, value| all & value.is_finite())
}

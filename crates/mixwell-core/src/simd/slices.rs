//! Elementary functions over slices, dispatched at run time.

use fearless_simd::{dispatch, f64x8, prelude::*};

use super::{exp, exp_each, level, ln, ln_each};

/// `tail` followed by copies of `padding`.
#[inline(always)]
fn padded<S: Simd>(simd: S, tail: &[f64], padding: f64) -> f64x8<S> {
    let mut values = [padding; 8];
    values[..tail.len()].copy_from_slice(tail);
    f64x8::load_array(simd, values)
}

/// The vectors that are worked on side by side.
const ABREAST: usize = 4;

/// Applies one function to `values`, in its forms for several vectors and for one.
#[inline(always)]
fn map_in_place<S: Simd>(
    simd: S,
    values: &mut [f64],
    several: impl Fn([f64x8<S>; ABREAST]) -> [f64x8<S>; ABREAST],
    one: impl Fn(f64x8<S>) -> f64x8<S>,
) {
    let (chunks, tail) = values.as_chunks_mut::<8>();
    let (groups, chunks) = chunks.as_chunks_mut::<ABREAST>();
    for group in groups {
        let mut vectors = [f64x8::splat(simd, 0.0); ABREAST];
        for (vector, chunk) in vectors.iter_mut().zip(&*group) {
            *vector = f64x8::load_array_ref(simd, chunk);
        }
        for (vector, chunk) in several(vectors).iter().zip(group) {
            vector.store_array(chunk);
        }
    }
    for chunk in chunks {
        one(f64x8::load_array_ref(simd, chunk)).store_array(chunk);
    }
    if !tail.is_empty() {
        let results = one(padded(simd, tail, 1.0));
        tail.copy_from_slice(&results.as_slice()[..tail.len()]);
    }
}

/// Replaces each value by its [`exp`].
pub fn exp_in_place(values: &mut [f64]) {
    dispatch!(level(), simd => map_in_place(
        simd,
        values,
        #[inline(always)] |x| exp_each(simd, x),
        #[inline(always)] |x| exp(simd, x),
    ));
}

/// Replaces each value by its [`ln`], whose domain applies.
pub fn ln_in_place(values: &mut [f64]) {
    dispatch!(level(), simd => map_in_place(
        simd,
        values,
        #[inline(always)] |x| ln_each(simd, x),
        #[inline(always)] |x| ln(simd, x),
    ));
}

/// The sum of `exp(x - shift)` over `values`.
pub fn sum_exp(values: &[f64], shift: f64) -> f64 {
    #[inline(always)]
    fn kernel<S: Simd>(simd: S, values: &[f64], shift: f64) -> f64 {
        let (chunks, tail) = values.as_chunks::<8>();
        let mut sums = exp(simd, padded(simd, tail, f64::NEG_INFINITY) - shift);
        for chunk in chunks {
            sums += exp(simd, f64x8::load_array_ref(simd, chunk) - shift);
        }
        sums.reduce_sum()
    }
    dispatch!(level(), simd => kernel(simd, values, shift))
}

//! Normal steps in single precision, at twice the speed.
//!
//! A random walk is exact if its steps are symmetric, whatever their law. These have a random sign
//! each, so the symmetry is exact, and they are normal to about 1e-5.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_PI_2, LN_2};

use fearless_simd::{f32x16, prelude::*, u32x16};
use mixwell_core::simd::{self, dispatch, polynomial};

use crate::Stream;

/// Below this many coordinates most of a batch would be wasted.
pub(super) const MIN_BATCH: usize = 12;

/// Fills `out` with symmetric, nearly standard normal draws.
#[inline(always)]
pub(super) fn fill_steps(rng: &mut Stream, out: &mut [f64]) {
    match out.len() < MIN_BATCH {
        true => out.fill_with(|| rng.normal()),
        false => fill_in_batches(rng, out),
    }
}

#[inline(never)]
fn fill_in_batches(rng: &mut Stream, out: &mut [f64]) {
    dispatch!(simd::level(), simd => {
        let mut rng = rng.vector(simd);
        for chunk in out.chunks_mut(32) {
            let batch = box_muller(simd, rng.next_u32s(), rng.next_u32s());
            let widen = |(out, &z): (&mut f64, &f32)| *out = z.into();
            match <&mut [f64; 32]>::try_from(&mut *chunk) {
                Ok(whole) => whole.iter_mut().zip(batch.as_flattened()).for_each(widen),
                Err(_) => chunk.iter_mut().zip(batch.as_flattened()).for_each(widen),
            }
        }
    });
}

#[inline(always)]
fn box_muller<S: Simd>(simd: S, radius_bits: u32x16<S>, angle_bits: u32x16<S>) -> [[f32; 16]; 2] {
    let radius = (-ln(simd, open_unit(radius_bits))).sqrt();
    // An angle in the first quadrant, as an offset from its middle.
    let angle = (open_unit(angle_bits) - 0.5) * FRAC_PI_2;
    let square = angle * angle;
    let cos = polynomial(simd, square, [1.0, -0.5, 1.0 / 24.0, -1.0 / 720.0]);
    let sin = angle * polynomial(simd, square, [1.0, -1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0]);
    let (x, y) = (radius * (cos - sin), radius * (cos + sin));
    [
        f32x16::from_bits(x.to_bits() ^ (radius_bits << 31)).to_array(),
        f32x16::from_bits(y.to_bits() ^ (angle_bits << 31)).to_array(),
    ]
}

/// The top 23 bits as the midpoint of one of 2^23 equal parts of (0, 1).
#[inline(always)]
fn open_unit<S: Simd>(bits: u32x16<S>) -> f32x16<S> {
    f32x16::from_bits((bits >> 9) | 1f32.to_bits()) - (1.0 - 0.5 * f32::EPSILON)
}

/// Writes `x = m 2^e` with `m` near 1, and sums three terms of `ln m = 2 atanh((m - 1) / (m + 1))`.
#[inline(always)]
fn ln<S: Simd>(simd: S, x: f32x16<S>) -> f32x16<S> {
    const ROUNDER: f32 = (1 << 23) as f32;
    let biased = (x.to_bits() + (1f32.to_bits() - FRAC_1_SQRT_2.to_bits())) >> 23;
    let mantissa = f32x16::from_bits(x.to_bits() + 1f32.to_bits() - (biased << 23));
    let exponent = f32x16::from_bits(biased | ROUNDER.to_bits()) - (ROUNDER + 127.0);
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    exponent * LN_2 + ratio * polynomial(simd, ratio * ratio, [2.0, 2.0 / 3.0, 0.4])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_have_the_moments_of_independent_normals() {
        let (mut rng, mut z, mut sums) = (crate::Seed::from(1).stream(0), [0.0; 45], [0.0; 5]);
        let rounds = 20_000;
        for _ in 0..rounds {
            fill_steps(&mut rng, &mut z);
            for (a, b) in z.iter().zip(z.iter().cycle().skip(16)) {
                let terms = [
                    *a,
                    a * a - 1.0,
                    a.powi(4) - 3.0,
                    a * b,
                    (a * b).powi(2) - 1.0,
                ];
                sums.iter_mut()
                    .zip(terms)
                    .for_each(|(sum, term)| *sum += term);
            }
        }
        for (sum, variance) in sums.into_iter().zip([1.0, 2.0, 96.0, 1.0, 12.0]) {
            assert!(
                sum.abs() < 4.0 * (variance * 45.0 * f64::from(rounds)).sqrt(),
                "{sums:?}"
            );
        }
    }
}

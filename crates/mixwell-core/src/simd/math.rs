//! Elementary functions on vectors of any width.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, TAU};

use fearless_simd::prelude::*;

/// Adding this rounds a double to an integer, which is left in the low bits of the sum.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
/// `ln 2` minus its nearest double.
const LN_2_REMAINDER: f64 = 2.319_046_813_846_299_6e-17;

/// `x^k / k!` for `k = first, first + stride, ...`, with alternating signs if `stride` is 2.
const fn taylor_terms<const N: usize>(x: f64, first: usize, stride: usize) -> [f64; N] {
    let (mut terms, mut term, mut k) = ([0.0; N], 1.0, 0);
    while k < first + stride * N {
        if k >= first && (k - first).is_multiple_of(stride) {
            let index = (k - first) / stride;
            terms[index] = if stride == 2 && index % 2 == 1 {
                -term
            } else {
                term
            };
        }
        k += 1;
        term *= x / k as f64;
    }
    terms
}

/// The polynomial with these coefficients, constant term first, by Horner's rule.
#[inline(always)]
pub fn polynomial<S: Simd, V: SimdFloat<S>, const N: usize>(
    simd: S,
    x: V,
    coefficients: [V::Element; N],
) -> V {
    polynomial_each(simd, [x], coefficients)[0]
}

/// [`polynomial`] of several vectors, stage by stage. One alone waits on its own results and leaves
/// half the processor idle.
#[inline(always)]
fn polynomial_each<S: Simd, V: SimdFloat<S>, const N: usize, const TERMS: usize>(
    simd: S,
    x: [V; N],
    coefficients: [V::Element; TERMS],
) -> [V; N] {
    let mut sums = [V::splat(simd, coefficients[TERMS - 1]); N];
    for degree in (0..TERMS - 1).rev() {
        let coefficient = V::splat(simd, coefficients[degree]);
        for k in 0..N {
            sums[k] = sums[k].mul_add_precise(x[k], coefficient);
        }
    }
    sums
}

/// `exp(x)` to a relative 4e-16. It is zero below -708 and infinite above 709; NaN stays NaN.
#[inline(always)]
pub fn exp<S: Simd, V: SimdFloat<S, Element = f64>>(simd: S, x: V) -> V {
    exp_each(simd, [x])[0]
}

/// [`exp`] of several vectors, which is quicker than one after another.
#[inline(always)]
pub(crate) fn exp_each<S: Simd, V: SimdFloat<S, Element = f64>, const N: usize>(
    simd: S,
    x: [V; N],
) -> [V; N] {
    let (mut shifted, mut rests) = (x, x);
    for k in 0..N {
        shifted[k] = x[k].mul_add_precise(V::splat(simd, LOG2_E), V::splat(simd, ROUNDER));
        let exponent = shifted[k] - ROUNDER;
        let rest = exponent.mul_add_precise(V::splat(simd, -LN_2), x[k]);
        rests[k] = exponent.mul_add_precise(V::splat(simd, -LN_2_REMAINDER), rest);
    }
    let mut values = polynomial_each(simd, rests, const { taylor_terms::<14>(1.0, 0, 1) });
    for k in 0..N {
        let value = values[k] * V::from_bits((shifted[k].to_bits() + 1023) << 52);
        let value = x[k]
            .simd_lt(V::splat(simd, -708.0))
            .select(V::splat(simd, 0.0), value);
        values[k] = x[k]
            .simd_gt(V::splat(simd, 709.0))
            .select(V::splat(simd, f64::INFINITY), value);
    }
    values
}

/// `exp(x)` to a relative `2e-7 (1 + |x|)`, for `x` in `[-87, 88]`. The caller clamps.
#[inline(always)]
pub fn exp_f32<S: Simd, V: SimdFloat<S, Element = f32>>(simd: S, x: V) -> V {
    exp_f32_each(simd, [x])[0]
}

/// [`exp_f32`] of several vectors, which is quicker than one after another.
#[inline(always)]
pub fn exp_f32_each<S: Simd, V: SimdFloat<S, Element = f32>, const N: usize>(
    simd: S,
    x: [V; N],
) -> [V; N] {
    // A minimax fit of 2^t on [-1/2, 1/2] that is exact at 0.
    #[expect(
        clippy::approx_constant,
        reason = "the linear coefficient is fitted, and is not ln 2"
    )]
    const POWER_OF_TWO: [f32; 6] = [
        1.0,
        0.693_147,
        0.240_222_42,
        0.055_507_336,
        0.009_671_513,
        0.001_326_472_7,
    ];
    const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
    let log2_e = V::splat(simd, std::f32::consts::LOG2_E);
    let (mut shifted, mut fractions) = (x, x);
    for k in 0..N {
        shifted[k] = x[k].mul_add_precise(log2_e, V::splat(simd, ROUNDER));
    }
    for k in 0..N {
        fractions[k] = x[k].mul_sub_precise(log2_e, shifted[k] - ROUNDER);
    }
    let mut powers = polynomial_each(simd, fractions, POWER_OF_TWO);
    for k in 0..N {
        powers[k] = V::from_bits(powers[k].to_bits() + (shifted[k].to_bits() << 23));
    }
    powers
}

/// `ln(x)` to a relative 5e-16, for positive, finite `x` that is not subnormal.
#[inline(always)]
pub fn ln<S: Simd, V: SimdFloat<S, Element = f64>>(simd: S, x: V) -> V {
    ln_each(simd, [x])[0]
}

/// [`ln`] of several vectors, which is quicker than one after another.
#[inline(always)]
pub(crate) fn ln_each<S: Simd, V: SimdFloat<S, Element = f64>, const N: usize>(
    simd: S,
    x: [V; N],
) -> [V; N] {
    const TWO_ATANH: [f64; 10] = {
        let (mut terms, mut k) = ([0.0; 10], 0);
        while k < terms.len() {
            terms[k] = 2.0 / (2 * k + 1) as f64;
            k += 1;
        }
        terms
    };
    // Writes x = m 2^e with m in [sqrt(1/2), sqrt(2)); then ln m = 2 atanh((m - 1) / (m + 1)).
    let (mut exponents, mut ratios, mut squares) = (x, x, x);
    for k in 0..N {
        let biased = (x[k].to_bits() + (1f64.to_bits() - FRAC_1_SQRT_2.to_bits())) >> 52;
        let mantissa = V::from_bits(x[k].to_bits() + 1f64.to_bits() - (biased << 52));
        exponents[k] = V::from_bits(biased | ROUNDER.to_bits()) - (ROUNDER + 1023.0);
        ratios[k] = (mantissa - 1.0) / (mantissa + 1.0);
        squares[k] = ratios[k] * ratios[k];
    }
    let mut logs = polynomial_each(simd, squares, TWO_ATANH);
    for k in 0..N {
        logs[k] = exponents[k].mul_add_precise(V::splat(simd, LN_2), ratios[k] * logs[k]);
    }
    logs
}

/// `ln(1 + exp(x))` to an absolute 3e-16 plus the rounding of the result.
#[inline(always)]
pub fn softplus<S: Simd, V: SimdFloat<S, Element = f64>>(simd: S, x: V) -> V {
    x.max(V::splat(simd, 0.0)) + ln(simd, exp(simd, -x.abs()) + 1.0)
}

/// The cosine and sine of `2 pi turns`, to an absolute 1e-15, for `turns` in `[-1/8, 1/8]`.
#[inline(always)]
pub fn cos_sin_turns<S: Simd, V: SimdFloat<S, Element = f64>>(simd: S, turns: V) -> (V, V) {
    let square = turns * turns;
    let cos = polynomial(simd, square, const { taylor_terms::<9>(TAU, 0, 2) });
    (
        cos,
        turns * polynomial(simd, square, const { taylor_terms::<8>(TAU, 1, 2) }),
    )
}

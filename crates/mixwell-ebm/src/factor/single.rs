//! The single-precision arithmetic of the Gibbs kernel.

use fearless_simd::{f32x8, prelude::*};
use mixwell_core::simd::{exp_f32, polynomial};
use mixwell_core::{Error, Result};

/// Stands for the infinite energy of a zero, so that a chain outside the support still has a
/// distribution to draw from. As a power of two it adds up without rounding.
const FORBIDDEN: f32 = (1u128 << 100) as f32;
/// Tempered log values stop here, so that no sum of them rivals [`FORBIDDEN`].
const COLDEST: f32 = (1u128 << 76) as f32;
/// A value this far below the best is never drawn: no uniform draw is as small as its exponential.
const NEGLIGIBLE: f32 = -40.0;

/// How a path weighs its tables at one temperature.
#[derive(Clone, Copy)]
pub(super) struct Blend {
    pub(super) goal: Gain,
    pub(super) base: Gain,
}

/// What turns a table's log values into its part of the log density.
#[derive(Clone, Copy)]
pub(super) struct Gain {
    exponent: f32,
    /// The energy of a zero.
    penalty: f32,
}

impl Blend {
    /// The goal to the power `beta`, with this energy for its zeros, and the base to the rest.
    pub(super) fn new(beta: f64, penalty: f64) -> Self {
        let gain = |exponent: f64, penalty: f64| Gain {
            exponent: (exponent as f32).min(f32::MAX),
            penalty: (penalty as f32).min(FORBIDDEN),
        };
        Self {
            goal: gain(beta, penalty),
            base: gain(1.0 - beta, f64::INFINITY),
        }
    }

    pub(super) fn check(beta: f64, most: f64) -> Result<()> {
        if (0.0..=most).contains(&beta) {
            return Ok(());
        }
        let problem = format!("{beta} is not on the path");
        Err(Error::invalid("inverse temperature", problem))
    }
}

impl Gain {
    #[inline(always)]
    pub(super) fn apply<S: Simd>(self, simd: S, logs: f32x8<S>) -> f32x8<S> {
        let tempered = (logs * self.exponent).max(f32x8::splat(simd, -COLDEST));
        let is_zero = logs.simd_eq(f32x8::splat(simd, f32::NEG_INFINITY));
        is_zero.select(f32x8::splat(simd, -self.penalty), tempered)
    }
}

/// `exp(x)` for `x <= 0`, kept from the subnormal numbers, which are slow.
#[inline(always)]
pub(super) fn relative_weight<S: Simd>(simd: S, x: f32x8<S>) -> f32x8<S> {
    exp_f32(simd, x.max(f32x8::splat(simd, NEGLIGIBLE)))
}

/// `ln(1 + x)` to an absolute 2e-7, for `x` in `[0, 1]`.
#[inline(always)]
pub(super) fn ln_1p<S: Simd>(simd: S, x: f32x8<S>) -> f32x8<S> {
    // A Chebyshev fit of ln(1 + x) / x.
    const RATIO: [f32; 9] = [
        0.999_999_94,
        -0.499_994_46,
        0.333_181_2,
        -0.248_353_99,
        0.190_768_81,
        -0.136_022_48,
        0.077_516_09,
        -0.029_074_065,
        0.005_126_102,
    ];
    x * polynomial(simd, x, RATIO)
}

/// `ln(x)` for finite `x >= 1`.
#[inline(always)]
pub(super) fn ln<S: Simd>(simd: S, x: f32x8<S>) -> f32x8<S> {
    const TWO_TO_23: f32 = (1 << 23) as f32;
    let bits = x.to_bits();
    let exponent = f32x8::from_bits((bits >> 23) | TWO_TO_23.to_bits()) - (TWO_TO_23 + 127.0);
    let mantissa = f32x8::from_bits((bits & 0x007f_ffff) | 1f32.to_bits());
    exponent * std::f32::consts::LN_2 + ln_1p(simd, mantissa - 1.0)
}

#[cfg(test)]
mod tests {
    use mixwell_core::simd::{dispatch, level};

    use super::*;

    #[test]
    fn logarithms_are_accurate() {
        for step in 0..=20_000 {
            let x = 1.0 + step as f32 / 1024.0;
            let got = dispatch!(level(), simd => ln(simd, f32x8::splat(simd, x)).to_array()[0]);
            assert!((f64::from(got) - f64::from(x).ln()).abs() < 4e-7, "{x}");
        }
    }
}

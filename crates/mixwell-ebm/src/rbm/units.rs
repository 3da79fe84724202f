//! What binary units do with their activations, sixteen at a time.

use fearless_simd::{f32x16, f64x8, i32x16, prelude::*};
use mixwell_core::Stream;
use mixwell_core::simd::exp_f32;

/// Sets bit `i` of `words` with probability `sigmoid(gain * activation[i])`, for `i < units`, and
/// clears the other bits. Probabilities are resolved to 5e-10 near zero and 6e-8 near one.
#[inline(always)]
pub(super) fn sample<S: Simd>(
    simd: S,
    activations: &[[f32; 16]],
    gain: f32,
    units: usize,
    rng: &mut Stream,
    words: &mut [u64],
) {
    let activations = &activations[..units.div_ceil(16).min(activations.len())];
    let mut generator = rng.vector(simd);
    for (index, (word, activations)) in words.iter_mut().zip(activations.chunks(4)).enumerate() {
        let mut bits = 0;
        for (quarter, activations) in activations.iter().enumerate() {
            let log_odds = f32x16::load_array_ref(simd, activations) * -gain;
            let odds_against = exp_f32(simd, log_odds.max(-40.0).min(40.0));
            let uniform: i32x16<S> = ((generator.next_u32s() >> 1) | 1).bitcast();
            let uniform: f32x16<S> = uniform.to_float();
            // u < 1 / (1 + odds), without dividing.
            let on = uniform
                .mul_add_precise(odds_against, uniform)
                .simd_le((1u32 << 31) as f32);
            bits |= on.to_bitmask() << (16 * quarter);
        }
        *word = bits & (u64::MAX >> 64usize.saturating_sub(units - 64 * index));
    }
}

/// The sum of `softplus(to * a) - softplus(from * a)` over at most 512 activations `a`, for
/// non-negative gains.
#[inline(always)]
pub(super) fn softplus_change<S: Simd>(
    simd: S,
    activations: &[[f32; 16]],
    from: f64,
    to: f64,
) -> f64 {
    // softplus(x) = max(x, 0) + ln(1 + exp(-|x|)), and one logarithm of a product serves for all.
    let mut positive = f64x8::splat(simd, 0.0);
    let (mut before, mut after) = (f32x16::splat(simd, 1.0), f32x16::splat(simd, 1.0));
    for activations in activations {
        let activations = f32x16::load_array_ref(simd, activations);
        let (low, high) = activations.max(0.0).widen();
        positive += low + high;
        let size = activations.abs();
        before = before.mul_add_precise(exp_f32(simd, (size * -from as f32).max(-40.0)), before);
        after = after.mul_add_precise(exp_f32(simd, (size * -to as f32).max(-40.0)), after);
    }
    let ((before_low, before_high), (after_low, after_high)) = (before.widen(), after.widen());
    let ratio =
        (after_low * after_high).reduce_product() / (before_low * before_high).reduce_product();
    (to - from) * positive.reduce_sum() + ratio.ln()
}

/// Writes `sigmoid(activation)` for as many units as `out` has room for.
#[inline(always)]
pub(super) fn means<S: Simd>(simd: S, activations: &[[f32; 16]], out: &mut [f32]) {
    for (activations, out) in activations.iter().zip(out.chunks_mut(16)) {
        let log_odds = -f32x16::load_array_ref(simd, activations);
        let means = (exp_f32(simd, log_odds.max(-40.0).min(40.0)) + 1.0).recip();
        out.copy_from_slice(&means.as_slice()[..out.len()]);
    }
}

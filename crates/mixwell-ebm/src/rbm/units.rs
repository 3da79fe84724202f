//! What units do with their activations, sixteen at a time.

use fearless_simd::{f32x16, f64x8, i32x16, prelude::*};
use mixwell_core::Stream;
use mixwell_core::simd::{exp_f32, exp_f32_each};

use crate::projection::Chunk;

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
    uniforms: &mut Chunk,
) {
    // The generators and the exponential each need most of the registers, so they take turns.
    let uniforms = &mut uniforms.rows()[..activations.len()];
    let mut generator = rng.vector(simd);
    for uniforms in uniforms.iter_mut() {
        let odd: i32x16<S> = ((generator.next_u32s() >> 1) | 1).bitcast();
        odd.to_float::<f32x16<S>>().store_array(uniforms);
    }
    drop(generator);
    let ((whole, half), (for_whole, for_half)) =
        (activations.as_chunks::<4>(), uniforms.as_chunks::<4>());
    for ((word, activations), uniforms) in words.iter_mut().zip(whole).zip(for_whole) {
        *word = draw_bits(simd, activations, gain, uniforms);
    }
    if let (Some(activations), Some(uniforms)) = (half.first_chunk::<2>(), for_half.first_chunk()) {
        words[whole.len()] = draw_bits(simd, activations, gain, uniforms);
    }
    if units < 16 * activations.len() {
        words[units / 64] &= (1 << (units % 64)) - 1;
    }
}

/// The bits of `16 N` units, from uniforms that run up to 2^31.
#[inline(always)]
fn draw_bits<S: Simd, const N: usize>(
    simd: S,
    activations: &[[f32; 16]; N],
    gain: f32,
    uniforms: &[[f32; 16]; N],
) -> u64 {
    let mut log_odds = [f32x16::splat(simd, 0.0); N];
    for k in 0..N {
        log_odds[k] = clamped(f32x16::load_array_ref(simd, &activations[k]) * -gain);
    }
    let (odds_against, mut bits) = (exp_f32_each(simd, log_odds), 0);
    for k in 0..N {
        // u < 1 / (1 + odds), without dividing.
        let uniform = f32x16::load_array_ref(simd, &uniforms[k]);
        let on = uniform
            .mul_add_precise(odds_against[k], uniform)
            .simd_le((1u32 << 31) as f32);
        bits |= on.to_bitmask() << (16 * k);
    }
    bits
}

/// Sets one bit of `words` in each group of `levels` among the first `codes`, with probability
/// proportional to the exponential of its activation. It overwrites the padded `activations`.
#[inline(always)]
pub(super) fn sample_categories<S: Simd>(
    simd: S,
    activations: &mut [f32],
    codes: usize,
    levels: usize,
    rng: &mut Stream,
    words: &mut [u64],
) {
    for group in activations[..codes].chunks_exact_mut(levels) {
        let largest = group.iter().copied().fold(f32::MIN, f32::max);
        group
            .iter_mut()
            .for_each(|activation| *activation -= largest);
    }
    for activations in activations.as_chunks_mut::<16>().0 {
        exp_f32(simd, clamped(f32x16::load_array_ref(simd, activations))).store_array(activations);
    }
    words.fill(0);
    for (variable, odds) in activations[..codes].chunks_exact(levels).enumerate() {
        let odds = odds.iter().map(|&odds| f64::from(odds));
        let (mut left, mut code) = (rng.uniform() * odds.clone().sum::<f64>(), variable * levels);
        for odds in odds.take(levels - 1) {
            left -= odds;
            code += usize::from(left > 0.0);
        }
        words[code / 64] |= 1 << (code % 64);
    }
}

/// Log odds beyond 40 change no probability in single precision.
#[inline(always)]
fn clamped<S: Simd>(log_odds: f32x16<S>) -> f32x16<S> {
    log_odds.max(-40.0).min(40.0)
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
        let tails = exp_f32_each(
            simd,
            [
                (size * -from as f32).max(-40.0),
                (size * -to as f32).max(-40.0),
            ],
        );
        before = before.mul_add_precise(tails[0], before);
        after = after.mul_add_precise(tails[1], after);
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
        let means = (exp_f32(simd, clamped(log_odds)) + 1.0).recip();
        out.copy_from_slice(&means.as_slice()[..out.len()]);
    }
}

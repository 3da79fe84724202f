//! Eight xoshiro256++ generators (Blackman and Vigna 2021), stepped together.

use fearless_simd::{f64x8, prelude::*, u32x16, u64x8};
use rand::Rng;
use serde::{Deserialize, Serialize};

use crate::simd::{cos_sin_turns, ln};

/// Word `i` of generator `lane` is at `[i][lane]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[repr(align(64))]
pub(super) struct VectorState([[u64; 8]; 4]);

impl VectorState {
    pub(super) fn keyed_by(cipher: &mut impl Rng) -> Self {
        Self(std::array::from_fn(|_| {
            std::array::from_fn(|_| cipher.next_u64())
        }))
    }
}

/// A [`Stream`](crate::Stream)'s vector generators in registers. Dropping it stores them back.
pub struct VectorStream<'a, S: Simd> {
    simd: S,
    words: [u64x8<S>; 4],
    home: &'a mut VectorState,
}

impl<'a, S: Simd> VectorStream<'a, S> {
    #[inline(always)]
    pub(super) fn new(simd: S, home: &'a mut VectorState) -> Self {
        let [a, b, c, d] = &home.0;
        let words = [
            u64x8::load_array_ref(simd, a),
            u64x8::load_array_ref(simd, b),
            u64x8::load_array_ref(simd, c),
            u64x8::load_array_ref(simd, d),
        ];
        Self { simd, words, home }
    }

    /// 512 random bits.
    #[inline(always)]
    pub fn next_u64s(&mut self) -> u64x8<S> {
        let [a, b, c, d] = self.words;
        let sum = a + d;
        let (c, d) = (c ^ a, d ^ b);
        self.words = [a ^ d, b ^ c, c ^ (b << 17), (d << 45) | (d >> 19)];
        ((sum << 23) | (sum >> 41)) + a
    }

    /// 512 random bits, as sixteen words.
    #[inline(always)]
    pub fn next_u32s(&mut self) -> u32x16<S> {
        self.next_u64s().bitcast()
    }

    /// Eight uniform draws from the open interval (0, 1).
    #[inline(always)]
    pub fn uniforms(&mut self) -> f64x8<S> {
        open_unit(self.next_u64s())
    }

    /// Eight positive draws from the exponential distribution with mean 1.
    #[inline(always)]
    pub fn exponentials(&mut self) -> f64x8<S> {
        -ln(self.simd, self.uniforms())
    }

    /// Sixteen standard normal draws, by the method of Box and Muller (1958).
    #[inline(always)]
    pub fn normals(&mut self) -> [f64x8<S>; 2] {
        let radius = self.exponentials().sqrt();
        let bits = self.next_u64s();
        // An angle in the first quadrant, as an offset from its middle, and two random signs.
        let (cos, sin) = cos_sin_turns(self.simd, (open_unit(bits) - 0.5) * 0.25);
        let (x, y) = (radius * (cos - sin), radius * (cos + sin));
        [
            f64x8::from_bits(x.to_bits() ^ (bits << 63)),
            f64x8::from_bits(y.to_bits() ^ ((bits >> 1) << 63)),
        ]
    }

    #[inline(always)]
    pub(super) fn fill_uniform(mut self, out: &mut [f64]) {
        let (chunks, tail) = out.as_chunks_mut::<8>();
        for chunk in chunks {
            self.uniforms().store_array(chunk);
        }
        if !tail.is_empty() {
            tail.copy_from_slice(&self.uniforms().as_slice()[..tail.len()]);
        }
    }

    /// Fills the whole batches of sixteen in `out`.
    #[inline(always)]
    pub(super) fn fill_normal(mut self, out: &mut [f64]) {
        for [first, second] in out.as_chunks_mut::<8>().0.as_chunks_mut::<2>().0 {
            let [x, y] = self.normals();
            x.store_array(first);
            y.store_array(second);
        }
    }
}

impl<S: Simd> Drop for VectorStream<'_, S> {
    #[inline(always)]
    fn drop(&mut self) {
        let [a, b, c, d] = self.words;
        self.home.0 = [a.to_array(), b.to_array(), c.to_array(), d.to_array()];
    }
}

/// The top 52 bits as the midpoint of one of 2^52 equal parts of (0, 1).
#[inline(always)]
fn open_unit<S: Simd>(bits: u64x8<S>) -> f64x8<S> {
    f64x8::from_bits((bits >> 12) | 1f64.to_bits()) - (1.0 - 0.5 * f64::EPSILON)
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;
    use rand::SeedableRng;
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    #[test]
    fn each_lane_is_the_reference_generator() {
        for (name, level) in crate::simd::levels() {
            let mut state = VectorState::keyed_by(&mut crate::Seed::from(1).stream(0));
            let mut references: [_; 8] = std::array::from_fn(|lane| {
                Xoshiro256PlusPlus::from_seed(std::array::from_fn(|byte| {
                    state.0[byte / 8][lane].to_le_bytes()[byte % 8]
                }))
            });
            for _ in 0..100 {
                let ours = dispatch!(level, simd => VectorStream::new(simd, &mut state).next_u64s().to_array());
                assert_eq!(ours, references.each_mut().map(Rng::next_u64), "{name}");
            }
        }
    }
}

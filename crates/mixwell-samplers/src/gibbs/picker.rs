//! Drawing one of a few values from their log weights.

use crate::Stream;

const SLOTS: usize = 64;

/// Draws from log weights, and remembers their exponentials: the conditionals of a finite model
/// often take only a few distinct values. The memory never changes a result.
#[derive(Clone, Debug)]
pub(super) struct Picker {
    weights: Vec<f64>,
    /// Pairs `[x, exp(x)]`, each at a hash of `x`.
    known: Box<[[f64; 2]; SLOTS]>,
}

impl Default for Picker {
    fn default() -> Self {
        Self {
            weights: Vec::new(),
            known: Box::new([[0.0, 1.0]; SLOTS]),
        }
    }
}

impl Picker {
    /// The `count` log weights of the next draw, to be filled in.
    #[inline(always)]
    pub(super) fn log_weights(&mut self, count: usize) -> &mut [f64] {
        if self.weights.len() != count {
            self.weights.resize(count, 0.0);
        }
        &mut self.weights
    }

    /// An index drawn in proportion to the weights; none if all are zero.
    #[inline(always)]
    pub(super) fn pick(&mut self, rng: &mut Stream) -> Option<usize> {
        let larger = |a: f64, &b: &f64| if b > a { b } else { a };
        let largest = self.weights.iter().fold(f64::NEG_INFINITY, larger);
        for weight in &mut self.weights {
            let x = *weight - largest;
            let hash = x.to_bits().wrapping_mul(0x9E37_79B9_7F4A_7C15);
            let slot = &mut self.known[(hash >> (64 - SLOTS.ilog2())) as usize];
            if slot[0].to_bits() != x.to_bits() {
                *slot = [x, x.exp()];
            }
            *weight = slot[1];
        }
        rng.pick(&self.weights)
    }
}

//! Keys from which streams are derived.

use std::ops::Range;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::{Result, Stream, Streams};

/// A 256-bit key for a family of streams. Functions that take `impl Into<Seed>` accept a `u64`.
///
/// Every derivation goes through ChaCha, so neighbouring seeds, purposes and indices share nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Seed([u8; 32]);

/// Keeps the three kinds of derivation in separate parts of a ChaCha stream.
#[derive(Clone, Copy)]
enum Derivation {
    Stream,
    Purpose,
    Index,
}

impl From<u64> for Seed {
    fn from(seed: u64) -> Self {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&seed.to_le_bytes());
        Self(key)
    }
}

impl Seed {
    /// A seed drawn from the caller's generator.
    pub fn from_rng<R: Rng + ?Sized>(rng: &mut R) -> Self {
        let mut key = [0; 32];
        rng.fill_bytes(&mut key);
        Self(key)
    }

    /// An independent seed for a named purpose.
    pub fn child(self, purpose: &str) -> Self {
        let derive = |seed: Self, word| Self::from_rng(&mut seed.cipher(Derivation::Purpose, word));
        purpose
            .as_bytes()
            .chunks(8)
            .fold(derive(self, purpose.len() as u64), |seed, bytes| {
                derive(
                    seed,
                    bytes
                        .iter()
                        .fold(0, |word, &byte| word << 8 | u64::from(byte)),
                )
            })
    }

    /// An independent seed for each `index`, such as a round or an epoch.
    pub fn nth(self, index: u64) -> Self {
        Self::from_rng(&mut self.cipher(Derivation::Index, index))
    }

    /// The stream of chain or run `index`.
    pub fn stream(self, index: u64) -> Stream {
        Stream::keyed_by(&mut self.cipher(Derivation::Stream, index))
    }

    /// The streams of a block that holds the chains in `indices`, which must not be empty.
    pub fn streams(self, indices: Range<u64>) -> Result<Streams> {
        indices
            .map(|index| self.stream(index))
            .collect::<Vec<_>>()
            .try_into()
    }

    fn cipher(self, derivation: Derivation, index: u64) -> ChaCha8Rng {
        let mut cipher = ChaCha8Rng::from_seed(self.0);
        cipher.set_stream(index);
        cipher.set_word_pos((derivation as u128) << 32);
        cipher
    }
}

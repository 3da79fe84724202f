//! One chain's source of randomness, and a block's.

use std::ops::{Deref, DerefMut};

use fearless_simd::{Simd, dispatch};
use rand::{Rng, SeedableRng, TryRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};

use super::choice::Script;
use super::vector::{VectorState, VectorStream};
use crate::{Error, simd};

/// The random numbers of one chain. Make one with [`Seed::stream`](crate::Seed::stream).
///
/// It is a [`rand::Rng`], and also fills buffers by SIMD from eight further generators. That number
/// is fixed, so the values are the same at every SIMD level.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stream {
    scalar: Xoshiro256PlusPlus,
    vector: VectorState,
    normals: Reserve,
    exponentials: Reserve,
    gumbels: Reserve,
    /// Makes the discrete choices during [`Streams::enumerate`].
    #[serde(skip)]
    pub(super) script: Option<Box<Script>>,
}

/// Variates made ahead by SIMD, to be handed out one at a time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Reserve {
    values: [f64; 32],
    left: usize,
}

impl Reserve {
    #[inline]
    fn take(&mut self, refill: impl FnOnce(&mut [f64])) -> f64 {
        if self.left == 0 {
            std::hint::cold_path();
            refill(&mut self.values);
            self.left = self.values.len();
        }
        self.left -= 1;
        self.values[self.left % self.values.len()]
    }
}

impl Stream {
    pub(super) fn keyed_by(cipher: &mut impl Rng) -> Self {
        Self {
            scalar: Xoshiro256PlusPlus::from_rng(cipher),
            vector: VectorState::keyed_by(cipher),
            normals: Reserve::default(),
            exponentials: Reserve::default(),
            gumbels: Reserve::default(),
            script: None,
        }
    }

    /// A uniform draw from the open interval (0, 1).
    #[inline]
    pub fn uniform(&mut self) -> f64 {
        // The midpoint of one of 2^52 equal parts, with no conversion from an integer.
        f64::from_bits(self.scalar.next_u64() >> 12 | 1f64.to_bits()) - (1.0 - 0.5 * f64::EPSILON)
    }

    /// A standard normal draw.
    #[inline]
    pub fn normal(&mut self) -> f64 {
        self.normals
            .take(|values| fill_normal(&mut self.vector, values))
    }

    /// A positive draw from the exponential distribution with mean 1.
    #[inline]
    pub fn exponential(&mut self) -> f64 {
        self.exponentials
            .take(|values| fill_exponential(&mut self.vector, values))
    }

    /// A standard Gumbel draw: minus the logarithm of an exponential one.
    #[inline]
    pub(super) fn gumbel(&mut self) -> f64 {
        self.gumbels
            .take(|values| fill_gumbel(&mut self.vector, values))
    }

    /// Fills `out` with uniform draws from the open interval (0, 1).
    pub fn fill_uniform(&mut self, out: &mut [f64]) {
        dispatch!(simd::level(), simd => self.vector(simd).fill_uniform(out));
    }

    /// Fills `out` with standard normal draws.
    #[inline]
    pub fn fill_normal(&mut self, out: &mut [f64]) {
        let (batches, rest) = out.split_at_mut(out.len() / 16 * 16);
        if !batches.is_empty() {
            fill_normal(&mut self.vector, batches);
        }
        rest.fill_with(|| self.normal());
    }

    /// Fills `out` with positive draws from the exponential distribution with mean 1.
    pub fn fill_exponential(&mut self, out: &mut [f64]) {
        fill_exponential(&mut self.vector, out);
    }

    /// The eight vector generators, held in registers, for use inside a SIMD kernel.
    #[inline(always)]
    pub fn vector<S: Simd>(&mut self, simd: S) -> VectorStream<'_, S> {
        VectorStream::new(simd, &mut self.vector)
    }
}

#[inline(never)]
fn fill_normal(state: &mut VectorState, out: &mut [f64]) {
    dispatch!(simd::level(), simd => VectorStream::new(simd, state).fill_normal(out));
}

#[inline(never)]
fn fill_exponential(state: &mut VectorState, out: &mut [f64]) {
    dispatch!(simd::level(), simd => VectorStream::new(simd, state).fill_uniform(out));
    negate_logs(out);
}

#[inline(never)]
fn fill_gumbel(state: &mut VectorState, out: &mut [f64]) {
    fill_exponential(state, out);
    negate_logs(out);
}

#[inline(always)]
fn negate_logs(values: &mut [f64]) {
    simd::ln_in_place(values);
    values.iter_mut().for_each(|value| *value = -*value);
}

impl TryRng for Stream {
    type Error = !;

    #[inline]
    fn try_next_u32(&mut self) -> Result<u32, !> {
        self.scalar.try_next_u32()
    }

    #[inline]
    fn try_next_u64(&mut self) -> Result<u64, !> {
        self.scalar.try_next_u64()
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), !> {
        self.scalar.try_fill_bytes(bytes)
    }
}

/// A [`Stream`] for each lane of a block.
///
/// It dereferences to the first lane's, so a kernel for a single chain uses it as a stream.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Stream>", into = "Vec<Stream>")]
pub struct Streams(Vec<Stream>);

impl Streams {
    /// How many lanes there are: at least one.
    pub fn lanes(&self) -> usize {
        self.0.len()
    }

    /// Each lane's stream.
    #[inline]
    pub fn lanes_mut(&mut self) -> &mut [Stream] {
        &mut self.0
    }
}

impl From<Stream> for Streams {
    fn from(stream: Stream) -> Self {
        Self(vec![stream])
    }
}

impl From<Streams> for Vec<Stream> {
    fn from(streams: Streams) -> Self {
        streams.0
    }
}

impl TryFrom<Vec<Stream>> for Streams {
    type Error = Error;

    fn try_from(streams: Vec<Stream>) -> Result<Self, Error> {
        match streams.is_empty() {
            true => Err(Error::invalid("block", "it needs at least one lane")),
            false => Ok(Self(streams)),
        }
    }
}

impl Deref for Streams {
    type Target = Stream;

    #[inline]
    fn deref(&self) -> &Stream {
        &self.0[0]
    }
}

impl DerefMut for Streams {
    #[inline]
    fn deref_mut(&mut self) -> &mut Stream {
        &mut self.0[0]
    }
}

//! Turning integer sums into activations.

use fearless_simd::{f32x16, i16x16, prelude::*};
use mixwell_core::simd::{Aligned, aligned};

use super::{LINE, Projection};

/// Activations are read this many at a time, into a buffer that stays in first-level cache.
const CHUNK: usize = 512;

/// Room for [`CHUNK`] activations.
#[repr(align(64))]
pub(crate) struct Chunk([[f32; 16]; CHUNK / 16]);

impl Chunk {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self([[0.0; 16]; CHUNK / 16])
    }

    #[inline(always)]
    pub(crate) fn rows(&mut self) -> &mut [[f32; 16]] {
        &mut self.0
    }
}

/// `factor` times the product whose sums, for one lane, are `sums`.
#[derive(Clone, Copy)]
pub(crate) struct Term<'a> {
    pub(crate) projection: &'a Projection,
    pub(crate) factor: f64,
    pub(crate) sums: &'a [i16],
}

/// A bias plus scaled products.
#[derive(Clone, Debug)]
pub(crate) struct Readout {
    /// The bias plus the products' centres, padded with zeros.
    offset: Vec<f64>,
    single_offset: Aligned<f32>,
    /// Whether the terms are so large that adding them in single precision would lose the sum.
    needs_double: bool,
}

impl Default for Readout {
    fn default() -> Self {
        Self {
            offset: Vec::new(),
            single_offset: aligned(0.0, 0),
            needs_double: false,
        }
    }
}

impl Readout {
    /// Sets the bias, and the projections and factors that [`read`](Self::read) will be given.
    pub(crate) fn prepare<'a>(
        &mut self,
        bias: impl Iterator<Item = f64>,
        terms: impl Iterator<Item = (&'a Projection, f64)>,
    ) {
        self.offset.clear();
        self.offset.extend(bias);
        self.offset
            .resize(self.offset.len().next_multiple_of(LINE), 0.0);
        let mut reach = 0.0;
        for (projection, factor) in terms {
            reach += factor.abs() * projection.reach;
            for (offset, centre) in self.offset.iter_mut().zip(&projection.centre) {
                *offset += factor * centre;
            }
        }
        // Single precision resolves numbers up to 4,096 to 2.4e-4 at worst.
        self.needs_double = self
            .offset
            .iter()
            .fold(false, |any, x| any | (x.abs() + reach > 4096.0));
        self.single_offset.resize(self.offset.len(), 0.0);
        for (single, &offset) in self.single_offset.iter_mut().zip(&self.offset) {
            *single = offset as f32;
        }
    }

    /// The first unit of each chunk.
    #[inline(always)]
    pub(crate) fn chunk_starts(&self) -> impl Iterator<Item = usize> + use<> {
        (0..self.offset.len()).step_by(CHUNK)
    }

    /// The padded number of units in the chunk that begins at `start`.
    #[inline(always)]
    pub(crate) fn chunk_len(&self, start: usize) -> usize {
        CHUNK.min(self.offset.len() - start)
    }

    /// The activations of one chunk, zero past the last unit, and how much of the sum of the positive
    /// ones was lost in rounding them to single precision.
    #[inline(always)]
    pub(crate) fn read<'a, 'c, S: Simd>(
        &self,
        simd: S,
        terms: impl Iterator<Item = Term<'a>>,
        start: usize,
        chunk: &'c mut Chunk,
    ) -> (&'c [[f32; 16]], f64) {
        let len = self.chunk_len(start);
        let out = &mut chunk.0[..len / 16];
        if self.needs_double {
            let lost = self.read_double(terms, start, out.as_flattened_mut());
            return (out, lost);
        }
        let mut offset = Some(self.single_offset[start..start + len].as_chunks::<16>().0);
        for term in terms {
            for (index, step) in term.projection.steps.iter().enumerate() {
                let scale = f32x16::splat(simd, (term.factor * step) as f32);
                let sums = term.sums[index * term.projection.width + start..][..len]
                    .as_chunks::<16>()
                    .0;
                if let Some(offset) = offset.take() {
                    for ((out, sums), offset) in out.iter_mut().zip(sums).zip(offset) {
                        scaled_onto(simd, sums, scale, offset).store_array(out);
                    }
                } else {
                    for (out, sums) in out.iter_mut().zip(sums) {
                        scaled_onto(simd, sums, scale, out).store_array(out);
                    }
                }
            }
        }
        if let Some(offset) = offset {
            out.copy_from_slice(offset);
        }
        (out, 0.0)
    }

    #[inline(never)]
    fn read_double<'a>(
        &self,
        terms: impl Iterator<Item = Term<'a>>,
        start: usize,
        out: &mut [f32],
    ) -> f64 {
        let activations = &mut [0.0; CHUNK][..out.len()];
        activations.copy_from_slice(&self.offset[start..][..out.len()]);
        for term in terms {
            for (step, sums) in term
                .projection
                .steps
                .iter()
                .zip(term.sums.chunks(term.projection.width))
            {
                for (activation, &sum) in activations.iter_mut().zip(&sums[start..]) {
                    *activation += term.factor * step * f64::from(sum);
                }
            }
        }
        let narrow = |(out, activation): (&mut f32, &f64)| {
            *out = *activation as f32;
            activation.max(0.0) - f64::from(out.max(0.0))
        };
        out.iter_mut().zip(&*activations).map(narrow).sum()
    }
}

#[inline(always)]
fn scaled_onto<S: Simd>(
    simd: S,
    sums: &[i16; 16],
    scale: f32x16<S>,
    onto: &[f32; 16],
) -> f32x16<S> {
    let (low, high) = i16x16::load_array_ref(simd, sums).widen();
    low.combine(high)
        .to_float::<f32x16<S>>()
        .mul_add_precise(scale, f32x16::load_array_ref(simd, onto))
}

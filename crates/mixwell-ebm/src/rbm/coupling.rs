//! A hidden layer with its weights, prepared for fast sweeps.

use std::iter::once;

use fearless_simd::Simd;
use mixwell_core::simd::{self, dispatch};
use mixwell_core::{Error, Result, Stream};

use super::units;
use crate::projection::{Chunk, Digits, Projection, Readout, Sums, Term};
use crate::{BinaryData, Rbm};

/// The way from visible states to hidden activations.
#[derive(Debug)]
pub(super) struct HiddenLayer {
    pub(super) units: usize,
    pub(super) projection: Projection,
    readout: Readout,
}

/// Both ways between the layers.
#[derive(Debug)]
pub(super) struct Coupling {
    pub(super) hidden: HiddenLayer,
    pub(super) down: Projection,
}

impl Coupling {
    pub(super) fn new(rbm: &Rbm, digits: &Digits) -> Self {
        let (hidden, down) = rayon::join(
            || HiddenLayer::new(rbm, digits),
            || Projection::of_transpose(digits),
        );
        Self { hidden, down }
    }
}

/// Refuses parameters so large that a log weight would have no digits after the point.
pub(super) fn check_size(name: &'static str, values: &[f64]) -> Result<()> {
    match values.iter().find(|value| value.abs() > 1e12) {
        Some(value) => Err(Error::invalid(
            name,
            format!("{value:e} is too large to sample; the limit is 1e12"),
        )),
        None => Ok(()),
    }
}

impl HiddenLayer {
    pub(super) fn new(rbm: &Rbm, digits: &Digits) -> Self {
        let (projection, mut readout) = (Projection::of(digits), Readout::default());
        readout.prepare(rbm.hidden_bias.iter().copied(), once((&projection, 1.0)));
        Self {
            units: rbm.hidden_units(),
            projection,
            readout,
        }
    }

    #[inline(always)]
    fn term<'a>(&'a self, sums: &'a Sums, lane: usize) -> impl Iterator<Item = Term<'a>> {
        once(Term {
            projection: &self.projection,
            factor: 1.0,
            sums: sums.lane(lane),
        })
    }

    /// Draws each lane's hidden units with their activations multiplied by `gain`.
    pub(super) fn sample(
        &self,
        sums: &Sums,
        gain: f64,
        streams: &mut [Stream],
        hidden: &mut BinaryData,
    ) {
        hidden.reshape(streams.len(), self.units);
        let (chunk, uniforms) = (&mut Chunk::new(), &mut Chunk::new());
        dispatch!(simd::level(), simd => for (lane, rng) in streams.iter_mut().enumerate() {
            for start in self.readout.chunk_starts() {
                let (activations, _) = self.readout.read(simd, self.term(sums, lane), start, chunk);
                let words = &mut hidden.words_mut(lane)[start / 64..];
                units::sample(simd, activations, gain as f32, self.units - start, rng, words, uniforms);
            }
        });
    }

    /// Adds to `out[lane]` the change in the log of the sum over hidden states as the gain changes.
    pub(super) fn add_log_ratio(&self, sums: &Sums, from: f64, to: f64, out: &mut [f64]) {
        #[inline(always)]
        fn kernel<S: Simd>(
            simd: S,
            layer: &HiddenLayer,
            sums: &Sums,
            from: f64,
            to: f64,
            out: &mut [f64],
        ) {
            let chunk = &mut Chunk::new();
            for (lane, out) in out.iter_mut().enumerate() {
                for start in layer.readout.chunk_starts() {
                    let (activations, lost) =
                        layer
                            .readout
                            .read(simd, layer.term(sums, lane), start, chunk);
                    *out +=
                        units::softplus_change(simd, activations, from, to) + (to - from) * lost;
                }
            }
        }
        dispatch!(simd::level(), simd => kernel(simd, self, sums, from, to, out));
    }

    /// Writes `p(h_j = 1 | v)` for each lane in turn.
    pub(super) fn means(&self, sums: &Sums, out: &mut [f32]) {
        let chunk = &mut Chunk::new();
        dispatch!(simd::level(), simd => for (lane, out) in out.chunks_mut(self.units).enumerate() {
            for start in self.readout.chunk_starts() {
                let (activations, _) = self.readout.read(simd, self.term(sums, lane), start, chunk);
                units::means(simd, activations, &mut out[start..]);
            }
        });
    }
}

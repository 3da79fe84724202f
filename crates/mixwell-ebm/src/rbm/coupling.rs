//! A hidden layer with its weights, prepared for fast sweeps.

use std::iter::once;
use std::ops::Range;

use fearless_simd::Simd;
use mixwell_core::simd::{self, dispatch};
use mixwell_core::{Error, Result, Stream};
use serde::{Deserialize, Serialize};

use super::{Visible, units};
use crate::BinaryData;
use crate::projection::{
    Chunk, Digits, Matrix, Panels, Projection, Readout, Real, Sums, Term, Workspace,
};

/// The way from visible states to hidden activations.
#[derive(Debug)]
pub(super) struct HiddenLayer {
    pub(super) units: usize,
    weights: Upward,
    readout: Readout,
}

#[derive(Debug)]
enum Upward {
    FromBits(Projection),
    /// The weights, and below them the bias.
    FromReals(Panels),
}

/// What a block of visible states sends up. The part for the other kind of code is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Inputs {
    sums: Sums,
    /// By lane and padded hidden unit.
    activations: Vec<f32>,
}

impl Inputs {
    pub(super) fn lane(&self, lane: usize, lanes: usize) -> (&[i16], &[f32]) {
        (
            self.sums.lane(lane),
            &self.activations[share(self.activations.len(), lane, lanes)],
        )
    }

    pub(super) fn lane_mut(&mut self, lane: usize, lanes: usize) -> (&mut [i16], &mut [f32]) {
        let range = share(self.activations.len(), lane, lanes);
        (self.sums.lane_mut(lane), &mut self.activations[range])
    }
}

/// One lane's part of `len` values.
pub(super) fn share(len: usize, lane: usize, lanes: usize) -> Range<usize> {
    lane * (len / lanes)..(lane + 1) * (len / lanes)
}

/// Both ways between the layers.
#[derive(Debug)]
pub(super) struct Coupling {
    pub(super) hidden: HiddenLayer,
    pub(super) down: Projection,
}

impl Coupling {
    /// Fewer weights than this are prepared sooner than another thread can be woken.
    const PARALLEL_WEIGHTS: usize = 1 << 16;

    pub(super) fn new(
        visible: &Visible,
        weights: Matrix<'_, impl Real + Sync>,
        hidden_bias: &[f64],
        digits: &Digits,
    ) -> Self {
        let up = || match visible.is_real() {
            true => HiddenLayer::from_reals(weights, hidden_bias),
            false => HiddenLayer::from_bits(digits, hidden_bias),
        };
        let down = || Projection::of_transpose(digits);
        let (hidden, down) = match weights.values.len() < Self::PARALLEL_WEIGHTS {
            true => (up(), down()),
            false => rayon::join(up, down),
        };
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
    fn from_bits(digits: &Digits, bias: &[f64]) -> Self {
        let (projection, mut readout) = (Projection::of(digits), Readout::default());
        readout.prepare(bias.iter().copied(), once((&projection, 1.0)));
        Self {
            units: bias.len(),
            weights: Upward::FromBits(projection),
            readout,
        }
    }

    fn from_reals(weights: Matrix<'_, impl Real>, bias: &[f64]) -> Self {
        let rows = weights.values.len() / bias.len();
        let (mut panels, mut readout) = (
            Panels::<f32>::zeros(rows + 1, bias.len()),
            Readout::default(),
        );
        for (index, row) in weights.values.chunks(bias.len()).enumerate() {
            panels.set_row(index, row);
        }
        panels.set_row(rows, bias);
        readout.prepare(bias.iter().copied(), std::iter::empty());
        Self {
            units: bias.len(),
            weights: Upward::FromReals(panels),
            readout,
        }
    }

    /// Makes `inputs` those of the codes `bits` or `reals`. That is quicker if they are now those
    /// of `previous`, and few bits differ.
    pub(super) fn receive(
        &self,
        previous: Option<&BinaryData>,
        (bits, reals): (&BinaryData, &[f32]),
        inputs: &mut Inputs,
        workspace: &mut Workspace,
    ) {
        match (&self.weights, previous) {
            (Upward::FromBits(weights), None) => weights.apply(bits, &mut inputs.sums, workspace),
            (Upward::FromBits(weights), Some(previous)) => {
                weights.update(previous, bits, &mut inputs.sums, workspace);
            }
            (Upward::FromReals(weights), _) => {
                inputs
                    .activations
                    .resize(bits.rows() * weights.width(), 0.0);
                let row = |lane| {
                    let values = &reals[share(reals.len(), lane, bits.rows())];
                    values
                        .iter()
                        .copied()
                        .enumerate()
                        .chain(once((values.len(), 1.0)))
                };
                weights.combine(row, &mut inputs.activations);
            }
        }
    }

    /// One chunk of a lane's activations: see [`Readout::read`].
    #[inline(always)]
    fn read<'a, S: Simd>(
        &self,
        simd: S,
        inputs: &'a Inputs,
        lane: usize,
        start: usize,
        chunk: &'a mut Chunk,
    ) -> (&'a [[f32; 16]], f64) {
        match &self.weights {
            Upward::FromBits(projection) => {
                let term = Term {
                    projection,
                    factor: 1.0,
                    sums: inputs.sums.lane(lane),
                };
                self.readout.read(simd, once(term), start, chunk)
            }
            Upward::FromReals(weights) => {
                let rest = &inputs.activations[lane * weights.width() + start..];
                (rest[..self.readout.chunk_len(start)].as_chunks().0, 0.0)
            }
        }
    }

    /// Draws each lane's hidden units with their activations multiplied by `gain`.
    pub(super) fn sample(
        &self,
        inputs: &Inputs,
        gain: f64,
        streams: &mut [Stream],
        hidden: &mut BinaryData,
    ) {
        hidden.reshape(streams.len(), self.units);
        let (chunk, uniforms) = (&mut Chunk::new(), &mut Chunk::new());
        dispatch!(simd::level(), simd => for (lane, rng) in streams.iter_mut().enumerate() {
            for start in self.readout.chunk_starts() {
                let (activations, _) = self.read(simd, inputs, lane, start, chunk);
                let words = &mut hidden.words_mut(lane)[start / 64..];
                units::sample(simd, activations, gain as f32, self.units - start, rng, words, uniforms);
            }
        });
    }

    /// Adds to `out[lane]` the change in the log of the sum over hidden states as the gain changes.
    pub(super) fn add_log_ratio(&self, inputs: &Inputs, from: f64, to: f64, out: &mut [f64]) {
        #[inline(always)]
        fn kernel<S: Simd>(
            simd: S,
            layer: &HiddenLayer,
            inputs: &Inputs,
            from: f64,
            to: f64,
            out: &mut [f64],
        ) {
            let chunk = &mut Chunk::new();
            for (lane, out) in out.iter_mut().enumerate() {
                for start in layer.readout.chunk_starts() {
                    let (activations, lost) = layer.read(simd, inputs, lane, start, chunk);
                    *out +=
                        units::softplus_change(simd, activations, from, to) + (to - from) * lost;
                }
            }
        }
        dispatch!(simd::level(), simd => kernel(simd, self, inputs, from, to, out));
    }

    /// Writes `p(h_j = 1 | v)` for each lane in turn.
    pub(super) fn means(&self, inputs: &Inputs, out: &mut [f32]) {
        let chunk = &mut Chunk::new();
        dispatch!(simd::level(), simd => for (lane, out) in out.chunks_mut(self.units).enumerate() {
            for start in self.readout.chunk_starts() {
                let (activations, _) = self.read(simd, inputs, lane, start, chunk);
                units::means(simd, activations, &mut out[start..]);
            }
        });
    }
}

//! The block Gibbs sweep.

use mixwell_core::logspace::log_add_exp;
use mixwell_core::simd::{self, dispatch};
use mixwell_core::{Kernel, Lanes, Result, Stream, Streams};
use serde::{Deserialize, Serialize};

use super::{RbmPath, RbmState, check_streams, units};
use crate::BinaryData;
use crate::projection::{Chunk, Readout, Sums, Term, Workspace};

/// One sweep of an [`RbmPath`]: all hidden units given the visible ones, then the reverse.
///
/// A sweep costs at most one 16-bit addition for every four weights in each direction, and less
/// where few visible units change. Lanes share work, so blocks of 64 to 128 are quickest.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct BlockGibbs {
    #[serde(skip)]
    scratch: Scratch,
}

#[derive(Clone, Debug, Default)]
struct Scratch {
    hidden: BinaryData,
    /// The visible units being drawn.
    visible: BinaryData,
    /// What each hidden layer sends down.
    sums: Vec<Sums>,
    /// The visible activations for each component of the start.
    readouts: Vec<Readout>,
    workspace: Workspace,
}

impl Kernel<RbmPath<'_>> for BlockGibbs {
    type Info = ();

    fn step(&mut self, path: &RbmPath<'_>, state: &mut RbmState, rng: &mut Streams) -> Result<()> {
        check_streams(rng, state.lanes())?;
        let scratch = &mut self.scratch;
        scratch.sums.resize_with(state.sums.len(), Sums::default);
        for (((coupling, gain), up), down) in path
            .gains(path.beta)
            .zip(&state.sums)
            .zip(&mut scratch.sums)
        {
            coupling
                .hidden
                .sample(up, gain, rng.lanes(), &mut scratch.hidden);
            coupling
                .down
                .apply(&scratch.hidden, down, &mut scratch.workspace);
        }
        scratch.sample_visible(path, path.beta, &state.tilts, rng.lanes());
        for (coupling, sums) in path.prepared.couplings.iter().zip(&mut state.sums) {
            coupling.hidden.projection.update(
                &state.visible,
                &scratch.visible,
                sums,
                &mut scratch.workspace,
            );
        }
        std::mem::swap(&mut state.visible, &mut scratch.visible);
        path.refresh_tilts(state);
        Ok(())
    }
}

impl BlockGibbs {
    /// Exact draws from the start of a path that has no hidden units there.
    pub(super) fn draw_base(mut self, path: &RbmPath<'_>, rng: &mut Streams) -> BinaryData {
        let no_evidence = vec![0.0; rng.lane_count() * path.prepared.components.len()];
        self.scratch
            .sample_visible(path, 0.0, &no_evidence, rng.lanes());
        self.scratch.visible
    }
}

impl Scratch {
    /// Draws each lane's component given its `tilts`, then its visible units given that and `sums`.
    fn sample_visible(
        &mut self,
        path: &RbmPath<'_>,
        beta: f64,
        tilts: &[f64],
        streams: &mut [Stream],
    ) {
        let (bias, components) = (&path.prepared.goal.visible_bias, &path.prepared.components);
        let layers = path
            .gains(beta)
            .map(|(coupling, gain)| (&coupling.down, gain))
            .zip(&self.sums);
        self.readouts
            .resize_with(components.len(), Readout::default);
        for (readout, component) in self.readouts.iter_mut().zip(components) {
            let bias = bias
                .iter()
                .zip(&component.tilt)
                .map(|(bias, tilt)| bias + (1.0 - beta) * tilt);
            readout.prepare(bias, layers.clone().map(|(layer, _)| layer));
        }
        self.visible.reshape(streams.len(), bias.len());
        let (chunk, uniforms) = (&mut Chunk::new(), &mut Chunk::new());
        let lanes = streams
            .iter_mut()
            .zip(tilts.chunks(components.len()))
            .enumerate();
        dispatch!(simd::level(), simd => for (lane, (rng, tilts)) in lanes {
            let readout = match &self.readouts[..] {
                [only] => only,
                several => &several[choose(path.component_log_weights(tilts, beta), rng)],
            };
            for start in readout.chunk_starts() {
                let terms = layers.clone().map(|((projection, factor), sums)| {
                    Term { projection, factor, sums: sums.lane(lane) }
                });
                let (activations, _) = readout.read(simd, terms, start, chunk);
                let words = &mut self.visible.words_mut(lane)[start / 64..];
                units::sample(simd, activations, 1.0, bias.len() - start, rng, words, uniforms);
            }
        });
    }
}

/// An index drawn with probability proportional to the exponential of its log weight.
#[inline(never)]
fn choose(log_weights: impl Iterator<Item = f64> + Clone, rng: &mut Stream) -> usize {
    let total = log_weights.clone().fold(f64::NEG_INFINITY, log_add_exp);
    let mut left = rng.uniform();
    let mut chosen = 0;
    for (index, log_weight) in log_weights.enumerate() {
        if left > 0.0 {
            chosen = index;
        }
        left -= (log_weight - total).exp();
    }
    chosen
}

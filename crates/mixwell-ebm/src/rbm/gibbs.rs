//! The block Gibbs sweep.

use mixwell_core::logspace::log_add_exp;
use mixwell_core::simd::{self, dispatch};
use mixwell_core::{Kernel, Lanes, Result, Stream, Streams};
use serde::{Deserialize, Serialize};

use super::coupling::share;
use super::{RbmPath, RbmState, Visible, check_streams, units};
use crate::BinaryData;
use crate::projection::{Chunk, Readout, Sums, Term, Workspace};

/// One sweep of an [`RbmPath`]: all hidden units given the visible ones, then the reverse.
///
/// A sweep costs at most one 16-bit addition for every four weights in each direction, and less
/// where few visible units change. Lanes share work, so blocks of 64 to 128 are quickest.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct BlockGibbs {
    /// One row, with a one for each visible code that keeps its value.
    clamped: Option<BinaryData>,
    #[serde(skip)]
    scratch: Scratch,
}

#[derive(Clone, Debug, Default)]
struct Scratch {
    hidden: BinaryData,
    /// The visible units being drawn.
    visible: BinaryData,
    reals: Vec<f32>,
    /// One lane's visible activations, for units that are not drawn sixteen at a time.
    activations: Vec<f32>,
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
        scratch.sums.resize_with(state.inputs.len(), Sums::default);
        for (((coupling, gain), up), down) in path
            .gains(path.beta)
            .zip(&state.inputs)
            .zip(&mut scratch.sums)
        {
            coupling
                .hidden
                .sample(up, gain, rng.lanes_mut(), &mut scratch.hidden);
            coupling
                .down
                .apply(&scratch.hidden, down, &mut scratch.workspace);
        }
        scratch.sample_visible(path, path.beta, &state.tilts, rng.lanes_mut());
        if let Some(clamped) = &self.clamped {
            path.check_codes(clamped.columns())?;
            scratch.restore(clamped, state);
        }
        for (coupling, inputs) in path.prepared.couplings.iter().zip(&mut state.inputs) {
            let codes = (&scratch.visible, &scratch.reals[..]);
            coupling
                .hidden
                .receive(Some(&state.visible), codes, inputs, &mut scratch.workspace);
        }
        std::mem::swap(&mut state.visible, &mut scratch.visible);
        std::mem::swap(&mut state.reals, &mut scratch.reals);
        path.refresh_tilts(state);
        Ok(())
    }
}

impl BlockGibbs {
    /// A sweep that leaves alone each variable for which `is_known` is true, and so samples the
    /// others given those.
    pub fn clamped(visible: &Visible, is_known: &[bool]) -> Self {
        let codes = visible.codes_per_variable();
        let clamped =
            BinaryData::from_fn(1, is_known.len() * codes, |_, code| is_known[code / codes]);
        Self {
            clamped: Some(clamped),
            ..Self::default()
        }
    }

    /// Exact draws from the start of a path that has no hidden units there.
    pub(super) fn draw_base(mut self, path: &RbmPath<'_>, rng: &mut Streams) -> RbmState {
        let no_evidence = vec![0.0; rng.lanes() * path.prepared.components.len()];
        self.scratch
            .sample_visible(path, 0.0, &no_evidence, rng.lanes_mut());
        path.state_of(self.scratch.visible, self.scratch.reals)
    }
}

impl Scratch {
    /// Puts the `clamped` codes back to their values in `state`.
    fn restore(&mut self, clamped: &BinaryData, state: &RbmState) {
        for lane in 0..state.lanes() {
            let old = state.visible.words(lane).iter().zip(clamped.words(0));
            for (new, (old, keep)) in self.visible.words_mut(lane).iter_mut().zip(old) {
                *new = *new & !keep | old & keep;
            }
        }
        let width = clamped.columns();
        for (new, old) in self.reals.chunks_mut(width).zip(state.reals.chunks(width)) {
            clamped.row(0).ones().for_each(|code| new[code] = old[code]);
        }
    }

    /// Draws each lane's component given its `tilts`, then its visible units given that and `sums`.
    fn sample_visible(
        &mut self,
        path: &RbmPath<'_>,
        beta: f64,
        tilts: &[f64],
        streams: &mut [Stream],
    ) {
        let (bias, components) = (&path.prepared.visible_bias, &path.prepared.components);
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
        let (visible, lanes) = (&path.prepared.visible, streams.len());
        let reals = if visible.is_real() { bias.len() } else { 0 };
        self.visible.reshape(lanes, bias.len() - reals);
        self.reals.resize(lanes * reals, 0.0);
        let is_two_valued = visible.is_two_valued();
        let (chunk, uniforms) = (&mut Chunk::new(), &mut Chunk::new());
        let draws = streams
            .iter_mut()
            .zip(tilts.chunks(components.len()))
            .enumerate();
        dispatch!(simd::level(), simd => for (lane, (rng, tilts)) in draws {
            let readout = match &self.readouts[..] {
                [only] => only,
                several => &several[choose(path.component_log_weights(tilts, beta), rng)],
            };
            self.activations.clear();
            for start in readout.chunk_starts() {
                let terms = layers.clone().map(|((projection, factor), sums)| {
                    Term { projection, factor, sums: sums.lane(lane) }
                });
                let (activations, _) = readout.read(simd, terms, start, chunk);
                if is_two_valued {
                    let words = &mut self.visible.words_mut(lane)[start / 64..];
                    units::sample(simd, activations, 1.0, bias.len() - start, rng, words, uniforms);
                } else {
                    self.activations.extend_from_slice(activations.as_flattened());
                }
            }
            match *visible {
                Visible::Binary | Visible::Spin => {}
                Visible::Categorical { levels } => {
                    let words = self.visible.words_mut(lane);
                    units::sample_categories(simd, &mut self.activations, bias.len(), levels, rng, words);
                }
                Visible::Gaussian { .. } => {
                    let codes = &mut self.reals[share(lanes * reals, lane, lanes)];
                    for (code, mean) in codes.iter_mut().zip(&self.activations) {
                        *code = mean + rng.normal() as f32;
                    }
                }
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

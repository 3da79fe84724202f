//! The marginal of the hidden units, in double precision, for visible units of any type.

use std::f64::consts::LN_2;
use std::sync::Arc;

use mixwell_core::acceptance::{AcceptanceRule, Metropolis};
use mixwell_core::{Bridge, Kernel, Lanes, Model, Result, Streams, Tempered};
use serde::{Deserialize, Serialize};

use super::TypedRbm;
use crate::Rbm;
use crate::rbm::Visible;

/// The bridge `p_beta(h) ∝ exp(beta F(h))` from uniform `h`, where `F` is the log marginal. It is
/// the [`MarginalPath`](crate::rbm::MarginalPath) of units that do not sum to a softplus each.
#[derive(Clone, Debug)]
pub(super) struct HiddenPath<'a> {
    visible: &'a Visible,
    /// The model with its layers exchanged, so that each hidden unit's weights are a row.
    exchanged: Arc<Rbm>,
    beta: f64,
}

/// One chain on a [`HiddenPath`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct HiddenState {
    pub(super) units: Vec<bool>,
    /// `b + Wh`.
    activations: Vec<f64>,
    /// `c'h`.
    linear: f64,
    pub(super) log_marginal: f64,
}

impl<'a> HiddenPath<'a> {
    pub(super) fn new(model: &'a TypedRbm) -> Self {
        Self {
            visible: model.visible(),
            exchanged: Arc::new(model.coded().transposed()),
            beta: 1.0,
        }
    }

    /// Roughly the nanoseconds that trying one flip takes.
    pub(super) fn flip_cost(model: &TypedRbm) -> f64 {
        let per_code = if model.visible().is_real() { 1.2 } else { 3.5 };
        40.0 + per_code * model.visible_bias().len() as f64
    }

    pub(super) fn state(&self, units: Vec<bool>, scratch: &mut Vec<f64>) -> HiddenState {
        let on = || (0..units.len()).filter(|&unit| units[unit]);
        let activations = self.exchanged.activations_for(on().map(|unit| (unit, 1.0)));
        let linear: f64 = on().map(|unit| self.exchanged.visible_bias[unit]).sum();
        scratch.clone_from(&activations);
        let log_marginal = linear + self.visible.log_normaliser(scratch);
        HiddenState {
            units,
            activations,
            linear,
            log_marginal,
        }
    }

    /// Flips `unit` if `accept(the change in F)`.
    pub(super) fn flip_if(
        &self,
        state: &mut HiddenState,
        unit: usize,
        scratch: &mut Vec<f64>,
        accept: impl FnOnce(f64) -> bool,
    ) {
        let sign = if state.units[unit] { -1.0 } else { 1.0 };
        let weights = &self.exchanged.weights[unit * state.activations.len()..];
        let add_weights = |sums: &mut [f64]| {
            sums.iter_mut()
                .zip(weights)
                .for_each(|(sum, weight)| *sum += sign * weight);
        };
        scratch.clone_from(&state.activations);
        add_weights(scratch);
        let linear = state.linear + sign * self.exchanged.visible_bias[unit];
        let log_marginal = linear + self.visible.log_normaliser(scratch);
        if accept(log_marginal - state.log_marginal) {
            add_weights(&mut state.activations);
            state.units[unit] ^= true;
            (state.linear, state.log_marginal) = (linear, log_marginal);
        }
    }
}

impl Model for HiddenPath<'_> {
    type State = HiddenState;
}

impl Tempered for HiddenPath<'_> {
    fn beta(&self) -> f64 {
        self.beta
    }

    fn set_beta(&mut self, beta: f64) {
        self.beta = beta;
    }

    fn add_log_ratio(&self, state: &HiddenState, to: f64, out: &mut [f64]) {
        out[0] += (to - self.beta) * state.log_marginal;
    }
}

impl Bridge for HiddenPath<'_> {
    fn draw_base(&self, rng: &mut Streams) -> Result<HiddenState> {
        let units = (0..self.exchanged.visible_units()).map(|_| rng.chance(0.5));
        Ok(self.state(units.collect(), &mut Vec::new()))
    }

    fn log_z_base(&self) -> f64 {
        self.exchanged.visible_units() as f64 * LN_2
    }
}

impl Lanes for HiddenState {
    fn lanes(&self) -> usize {
        1
    }

    fn copy_lane(&mut self, _: usize, source: &Self, _: usize) {
        self.units.clone_from(&source.units);
        self.activations.clone_from(&source.activations);
        (self.linear, self.log_marginal) = (source.linear, source.log_marginal);
    }

    fn swap_lane(&mut self, _: usize, other: &mut Self) {
        std::mem::swap(self, other);
    }
}

/// A Metropolis flip of each hidden unit in turn.
#[derive(Clone, Debug, Default)]
pub(super) struct HiddenFlips {
    scratch: Vec<f64>,
}

impl Kernel<HiddenPath<'_>> for HiddenFlips {
    type Info = ();

    fn step(
        &mut self,
        path: &HiddenPath<'_>,
        state: &mut HiddenState,
        rng: &mut Streams,
    ) -> Result<()> {
        // Were every flip offered, a hot chain would only alternate between two states.
        const OFFERED: f64 = 0.9;
        for unit in 0..state.units.len() {
            path.flip_if(state, unit, &mut self.scratch, |change| {
                rng.chance(OFFERED * Metropolis.probability((path.beta * change).exp()))
            });
        }
        Ok(())
    }
}

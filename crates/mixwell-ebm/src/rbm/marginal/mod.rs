//! Annealing the smaller layer's marginal, one unit at a time.
//!
//! Block Gibbs on the usual path passes through sharp transitions, where runs lose modes for good.
//! This path keeps the larger layer summed out at full strength, and has found them on every model
//! tried that can be enumerated. Below, "hidden" is the smaller layer, whichever that is.

mod flips;

use std::f64::consts::LN_2;
use std::sync::Arc;

use mixwell_core::simd::{Aligned, aligned};
use mixwell_core::{Bridge, Error, Lanes, Model, Result, Streams, Tempered};
use serde::{Deserialize, Serialize};

use super::model::{check_width, sum_softplus};
use crate::{BinaryData, Rbm};
pub use flips::UnitFlips;
use flips::{PANEL, SLOTS};

/// The bridge `p_beta(h) ∝ exp(beta F(h))` from uniform `h`, where `h` is the smaller layer and
/// `F(h) = c'h + sum_i softplus(b + Wh)_i` its log marginal. [`UnitFlips`] is its kernel.
///
/// It is made at `beta = 1`. Clones share the prepared weights.
#[derive(Clone, Debug)]
pub struct MarginalPath {
    tables: Arc<Tables>,
    beta: f64,
}

#[derive(Debug)]
struct Tables {
    /// Activations are whole multiples of this, so that flips never make them drift.
    step: f64,
    /// The summed layer's biases, in steps, padded with units that are never on.
    bias: Aligned<i32>,
    units: Vec<Unit>,
}

/// One unit of the smaller layer.
#[derive(Debug)]
struct Unit {
    bias: f64,
    /// In steps.
    weights: Aligned<i32>,
    /// `exp(weight)`.
    factors: Aligned<f32>,
    /// The sum of the logarithms of `factors`.
    log_factors: f64,
    /// The share of single precision's range that flipping this unit can use up.
    strain: f64,
}

impl MarginalPath {
    /// Activations must stay below this for 32 bits to resolve them to 1e-4.
    const MAX_ACTIVATION: f64 = 1e5;

    /// The bridge to `rbm`. It fails if a unit of the larger layer can have an activation over 1e5.
    pub fn new(rbm: &Rbm) -> Result<Self> {
        let rbm = rbm.with_smaller_layer_hidden();
        let reach = |(row, bias): (&[f64], &f64)| {
            row.iter()
                .fold(bias.abs(), |sum, weight| sum + weight.abs())
        };
        let reach = rbm
            .weight_rows()
            .zip(&rbm.visible_bias)
            .map(reach)
            .fold(100.0, f64::max);
        if reach > Self::MAX_ACTIVATION {
            let problem =
                format!("activations reach {reach:.3e}, and the marginal path's limit is 1e5");
            return Err(Error::invalid("weights", problem));
        }
        let step = reach / f64::from(1 << 30);
        let width = rbm.visible_units().next_multiple_of(SLOTS);
        let in_steps = |values: &mut dyn Iterator<Item = f64>, padding: f64| {
            let padded = values.chain(std::iter::repeat(padding)).take(width);
            Aligned::from_iter(64, padded.map(|value| (value / step).round() as i32))
        };
        let unit = |(index, &bias): (usize, &f64)| {
            Unit::new(
                bias,
                in_steps(&mut rbm.weight_rows().map(|row| row[index]), 0.0),
                step,
            )
        };
        let units = rbm.hidden_bias.iter().enumerate().map(unit).collect();
        let bias = in_steps(&mut rbm.visible_bias.iter().copied(), -reach);
        Ok(Self {
            tables: Arc::new(Tables { step, bias, units }),
            beta: 1.0,
        })
    }

    /// A block with one lane at each row of `units`, which are states of the smaller layer.
    pub fn state(&self, units: BinaryData) -> Result<MarginalState> {
        let tables = &*self.tables;
        check_width("smaller-layer", units.columns(), tables.units.len())?;
        let mut activations = aligned(0, units.rows() * tables.bias.len());
        let mut log_marginals = Vec::new();
        for (row, activations) in units.iter().zip(activations.chunks_mut(tables.bias.len())) {
            activations.copy_from_slice(&tables.bias);
            let mut linear = 0.0;
            for unit in row.ones().map(|index| &tables.units[index]) {
                linear += unit.bias;
                activations
                    .iter_mut()
                    .zip(&*unit.weights)
                    .for_each(|(sum, weight)| *sum += weight);
            }
            let values: Vec<f64> = activations
                .iter()
                .map(|&steps| tables.step * f64::from(steps))
                .collect();
            log_marginals.push(linear + sum_softplus(&values));
        }
        Ok(MarginalState {
            units,
            activations,
            log_marginals,
        })
    }

    /// Roughly the nanoseconds that a sweep of one lane takes.
    pub fn sweep_cost(&self) -> f64 {
        let Tables { bias, units, .. } = &*self.tables;
        let per_unit = |unit: &Unit| match unit.strain {
            ..=1.0 => 40.0 + bias.len() as f64 * (0.16 + 0.3 * unit.strain),
            _ => 40.0 + 0.65 * bias.len() as f64,
        };
        0.6 * bias.len() as f64 + units.iter().map(per_unit).sum::<f64>()
    }
}

impl Unit {
    fn new(bias: f64, weights: Aligned<i32>, step: f64) -> Self {
        let values = || weights.iter().map(|&steps| step * f64::from(steps));
        let mut slot_sizes = vec![0.0; weights.len().div_ceil(PANEL) * SLOTS];
        for (index, weight) in values().enumerate() {
            slot_sizes[index / PANEL * SLOTS + index % SLOTS] += weight.abs();
        }
        let largest = values().map(f64::abs).fold(0.0, f64::max);
        Self {
            bias,
            factors: Aligned::from_iter(64, values().map(|weight| weight.exp() as f32)),
            log_factors: values().sum(),
            strain: flips::strain(largest, slot_sizes.into_iter().fold(0.0, f64::max)),
            weights,
        }
    }
}

impl Model for MarginalPath {
    type State = MarginalState;
}

impl Tempered for MarginalPath {
    fn beta(&self) -> f64 {
        self.beta
    }

    fn set_beta(&mut self, beta: f64) {
        self.beta = beta;
    }

    fn add_log_ratio(&self, state: &MarginalState, to: f64, out: &mut [f64]) {
        for (out, log_marginal) in out.iter_mut().zip(&state.log_marginals) {
            *out += (to - self.beta) * log_marginal;
        }
    }
}

impl Bridge for MarginalPath {
    fn draw_base(&self, rng: &mut Streams) -> Result<MarginalState> {
        let (streams, units) = (rng.lanes_mut(), self.tables.units.len());
        self.state(BinaryData::from_fn(streams.len(), units, |lane, _| {
            streams[lane].uniform() < 0.5
        }))
    }

    fn log_z_base(&self) -> f64 {
        self.tables.units.len() as f64 * LN_2
    }

    /// Lanes take turns at each unit, so that its weights are fetched once for all of them.
    fn max_lanes(&self) -> usize {
        4
    }
}

/// A block of chains on a [`MarginalPath`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MarginalState {
    units: BinaryData,
    /// By lane and unit of the larger layer, in steps.
    activations: Aligned<i32>,
    log_marginals: Vec<f64>,
}

impl MarginalState {
    /// The smaller layer, one row for each lane.
    pub fn units(&self) -> &BinaryData {
        &self.units
    }

    /// `F(h)` for each lane.
    pub fn log_marginals(&self) -> &[f64] {
        &self.log_marginals
    }

    fn activation_range(&self, lane: usize) -> std::ops::Range<usize> {
        let width = self.activations.len() / self.lanes();
        lane * width..(lane + 1) * width
    }
}

impl Lanes for MarginalState {
    fn lanes(&self) -> usize {
        self.units.rows()
    }

    fn copy_lane(&mut self, lane: usize, source: &Self, source_lane: usize) {
        let range = self.activation_range(lane);
        self.units
            .words_mut(lane)
            .copy_from_slice(source.units.words(source_lane));
        self.activations[range]
            .copy_from_slice(&source.activations[source.activation_range(source_lane)]);
        self.log_marginals[lane] = source.log_marginals[source_lane];
    }

    fn swap_lane(&mut self, lane: usize, other: &mut Self) {
        let range = self.activation_range(lane);
        self.units
            .words_mut(lane)
            .swap_with_slice(other.units.words_mut(lane));
        self.activations[range.clone()].swap_with_slice(&mut other.activations[range]);
        std::mem::swap(
            &mut self.log_marginals[lane],
            &mut other.log_marginals[lane],
        );
    }
}

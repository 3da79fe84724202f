//! The mean-field lower bound on log Z.

use fearless_simd::{f32x16, prelude::*};
use mixwell_core::logspace::softplus;
use mixwell_core::simd::{self, Aligned, aligned, dispatch};
use serde::{Deserialize, Serialize};

use super::model::sum_softplus;
use super::units;
use crate::Rbm;

/// Independent visible units at a local maximum of the bound `log Z >= E[log p*] + entropy`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Mode {
    pub(super) log_odds: Vec<f64>,
    pub(super) log_z_bound: f64,
}

impl Mode {
    /// Whether the two differ by no more than ascent leaves unsettled.
    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        let pairs = self.log_odds.iter().zip(&other.log_odds);
        let distance = |(a, b): (&f64, &f64)| (a.clamp(-3.0, 3.0) - b.clamp(-3.0, 3.0)).powi(2);
        (self.log_z_bound - other.log_z_bound).abs() < 0.3 && pairs.map(distance).sum::<f64>() < 4.0
    }
}

/// Coordinate ascent on the bound, in single precision.
pub(super) struct MeanField<'a> {
    rbm: &'a Rbm,
    up: Layer,
    down: Layer,
}

/// The way from one layer's means to the other's log odds.
struct Layer {
    bias: Aligned<f32>,
    /// A padded row for each input.
    weights: Aligned<f32>,
}

impl Layer {
    fn to_hidden(rbm: &Rbm) -> Self {
        let width = rbm.hidden_units().next_multiple_of(16);
        let padded = |rows: std::slice::ChunksExact<'_, f64>| {
            let mut values = aligned(0.0, rows.len() * width);
            for (values, row) in values.chunks_mut(width).zip(rows) {
                values
                    .iter_mut()
                    .zip(row)
                    .for_each(|(value, &given)| *value = given as f32);
            }
            values
        };
        Self {
            bias: padded(rbm.hidden_bias.chunks_exact(rbm.hidden_units())),
            weights: padded(rbm.weight_rows()),
        }
    }
}

/// One layer's log odds and means, with the other layer's means that the log odds now reflect.
struct Side {
    log_odds: Aligned<f32>,
    means: Vec<f32>,
    inputs: Vec<f32>,
}

impl Side {
    fn new(layer: &Layer, units: usize) -> Self {
        let inputs = vec![0.0; layer.weights.len() / layer.bias.len()];
        Self {
            log_odds: layer.bias.clone(),
            means: vec![0.0; units],
            inputs,
        }
    }

    /// Takes in the inputs that have moved, and says whether any had. Most soon stop moving.
    #[inline(always)]
    fn follow<S: Simd>(&mut self, simd: S, layer: &Layer, inputs: &[f32]) -> bool {
        const NEGLIGIBLE: f32 = 0.003;
        let mut moved = false;
        for ((seen, &input), row) in self
            .inputs
            .iter_mut()
            .zip(inputs)
            .zip(layer.weights.chunks(layer.bias.len()))
        {
            if (input - *seen).abs() > NEGLIGIBLE {
                let change = f32x16::splat(simd, input - std::mem::replace(seen, input));
                for (sums, row) in self
                    .log_odds
                    .as_chunks_mut()
                    .0
                    .iter_mut()
                    .zip(row.as_chunks().0)
                {
                    let sum = f32x16::load_array_ref(simd, sums);
                    f32x16::load_array_ref(simd, row)
                        .mul_add_precise(change, sum)
                        .store_array(sums);
                }
                moved = true;
            }
        }
        units::means(simd, self.log_odds.as_chunks().0, &mut self.means);
        moved
    }
}

impl<'a> MeanField<'a> {
    const MAX_ITERATIONS: usize = 200;

    pub(super) fn new(rbm: &'a Rbm) -> Self {
        Self {
            rbm,
            up: Layer::to_hidden(rbm),
            down: Layer::to_hidden(&rbm.transposed()),
        }
    }

    /// The mode that ascent reaches from a visible state.
    pub(super) fn relax(&self, start: impl Iterator<Item = bool>) -> Mode {
        let mut visible = Side::new(&self.down, self.rbm.visible_units());
        let mut hidden = Side::new(&self.up, self.rbm.hidden_units());
        visible.means = start.map(f32::from).collect();
        dispatch!(simd::level(), simd => for _ in 0..Self::MAX_ITERATIONS {
            hidden.follow(simd, &self.up, &visible.means);
            if !visible.follow(simd, &self.down, &hidden.means) {
                break;
            }
        });
        let log_odds: Vec<f64> = visible.log_odds[..visible.means.len()]
            .iter()
            .map(|&x| x.into())
            .collect();
        Mode {
            log_z_bound: self.rbm.mean_field_bound(&log_odds),
            log_odds,
        }
    }
}

impl Rbm {
    /// The bound for independent visible units with these log odds, and the best hidden means for
    /// them. It is in double precision, so it holds however roughly the log odds were found.
    fn mean_field_bound(&self, log_odds: &[f64]) -> f64 {
        let (mut activations, mut bound) = (self.hidden_bias.clone(), 0.0);
        dispatch!(simd::level(), _ => for ((row, bias), &log_odds) in self.weight_rows().zip(&self.visible_bias).zip(log_odds) {
            let log_normaliser = softplus(log_odds);
            let mean = (log_odds - log_normaliser).exp();
            bound += mean * (bias - log_odds) + log_normaliser;
            activations.iter_mut().zip(row).for_each(|(activation, weight)| *activation += mean * weight);
        });
        bound + sum_softplus(&activations)
    }
}

//! The parameters, and what follows from them in closed form.

use fearless_simd::{f64x8, prelude::*};
use mixwell_core::logspace::{sigmoid, softplus};
use mixwell_core::simd::{self, dispatch};
use mixwell_core::{Error, Result};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::BinaryData;
use crate::projection::Matrix;

/// A binary restricted Boltzmann machine, `p(v, h) ∝ exp(v'Wh + b'v + c'h)`.
///
/// Its own methods work in double precision. For sampling, see [`RbmPath`](super::RbmPath); for
/// other types of unit, features and inpainting, see [`TypedRbm`](super::TypedRbm).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rbm {
    pub(super) weights: Vec<f64>,
    pub(super) visible_bias: Vec<f64>,
    pub(super) hidden_bias: Vec<f64>,
}

impl Rbm {
    /// A model from finite parameters. `weights` is visible by hidden, row by row.
    pub fn new(weights: Vec<f64>, visible_bias: Vec<f64>, hidden_bias: Vec<f64>) -> Result<Self> {
        let (visible, hidden) = (visible_bias.len(), hidden_bias.len());
        if visible == 0 || hidden == 0 {
            return Err(Error::invalid("RBM", "each layer needs at least one unit"));
        }
        if Some(weights.len()) != visible.checked_mul(hidden) {
            let problem = format!(
                "{} given for {visible} visible and {hidden} hidden units",
                weights.len()
            );
            return Err(Error::invalid("weights", problem));
        }
        let not_finite = |values: &[f64]| values.iter().position(|value| !value.is_finite());
        if let Some(at) = not_finite(&weights) {
            let problem = format!(
                "entry ({}, {}) is {}",
                at / hidden,
                at % hidden,
                weights[at]
            );
            return Err(Error::invalid("weights", problem));
        }
        for (name, bias) in [
            ("visible bias", &visible_bias),
            ("hidden bias", &hidden_bias),
        ] {
            if let Some(at) = not_finite(bias) {
                return Err(Error::invalid(name, format!("entry {at} is {}", bias[at])));
            }
        }
        Ok(Self {
            weights,
            visible_bias,
            hidden_bias,
        })
    }

    /// The number of visible units.
    pub fn visible_units(&self) -> usize {
        self.visible_bias.len()
    }

    /// The number of hidden units.
    pub fn hidden_units(&self) -> usize {
        self.hidden_bias.len()
    }

    /// `W`, visible by hidden, row by row.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// `b`.
    pub fn visible_bias(&self) -> &[f64] {
        &self.visible_bias
    }

    /// `c`.
    pub fn hidden_bias(&self) -> &[f64] {
        &self.hidden_bias
    }

    /// The model with its layers exchanged, which has the same Z.
    pub fn transposed(&self) -> Self {
        let hidden = self.hidden_units();
        let weights = (0..hidden).flat_map(|unit| self.weights[unit..].iter().step_by(hidden));
        Self {
            weights: weights.copied().collect(),
            visible_bias: self.hidden_bias.clone(),
            hidden_bias: self.visible_bias.clone(),
        }
    }

    /// `E(v, h) = -(v'Wh + b'v + c'h)`.
    pub fn energy(&self, visible: &[bool], hidden: &[bool]) -> Result<f64> {
        self.check_visible(visible.len())?;
        self.check_hidden(hidden.len())?;
        let activations = self.hidden_activations(ones(visible));
        Ok(-(sum_at(&self.visible_bias, ones(visible)) + sum_at(&activations, ones(hidden))))
    }

    /// `F(v) = -log sum_h exp(-E(v, h))`, so that `log p(v) = -F(v) - log Z`.
    pub fn free_energy(&self, visible: &[bool]) -> Result<f64> {
        self.check_visible(visible.len())?;
        let activations = self.hidden_activations(ones(visible));
        Ok(-(sum_at(&self.visible_bias, ones(visible)) + sum_softplus(&activations)))
    }

    /// `p(h_j = 1 | v)` for each hidden unit.
    pub fn hidden_probabilities(&self, visible: &[bool]) -> Result<Vec<f64>> {
        self.check_visible(visible.len())?;
        Ok(self
            .hidden_activations(ones(visible))
            .into_iter()
            .map(sigmoid)
            .collect())
    }

    /// `p(v_i = 1 | h)` for each visible unit.
    pub fn visible_probabilities(&self, hidden: &[bool]) -> Result<Vec<f64>> {
        self.check_hidden(hidden.len())?;
        let units = self.weight_rows().zip(&self.visible_bias);
        Ok(units
            .map(|(row, bias)| sigmoid(bias + sum_at(row, ones(hidden))))
            .collect())
    }

    /// The unnormalised log probability `-F(v)` of each row, in parallel.
    pub fn log_marginals(&self, data: &BinaryData) -> Result<Vec<f64>> {
        self.check_visible(data.columns())?;
        let log_marginal = |index| {
            let row = data.row(index);
            sum_at(&self.visible_bias, row.ones())
                + sum_softplus(&self.hidden_activations(row.ones()))
        };
        Ok((0..data.rows()).into_par_iter().map(log_marginal).collect())
    }

    /// The mean of [`log_marginals`](Self::log_marginals). Less log Z, it is the log likelihood per row.
    pub fn mean_log_marginal(&self, data: &BinaryData) -> Result<f64> {
        if data.rows() == 0 {
            return Err(Error::invalid("data", "there are no rows"));
        }
        Ok(self.log_marginals(data)?.iter().sum::<f64>() / data.rows() as f64)
    }

    pub(super) fn matrix(&self) -> Matrix<'_, f64> {
        Matrix {
            values: &self.weights,
            columns: self.hidden_units(),
        }
    }

    /// Each visible unit's weights.
    pub(super) fn weight_rows(&self) -> std::slice::ChunksExact<'_, f64> {
        self.weights.chunks_exact(self.hidden_units())
    }

    pub(super) fn check_visible(&self, given: usize) -> Result<()> {
        check_width("visible", given, self.visible_units())
    }

    fn check_hidden(&self, given: usize) -> Result<()> {
        check_width("hidden", given, self.hidden_units())
    }

    pub(super) fn hidden_activations(&self, units_on: impl Iterator<Item = usize>) -> Vec<f64> {
        self.activations_for(units_on.map(|unit| (unit, 1.0)))
    }

    /// The hidden activations, given the visible units that are not zero and their values.
    pub(super) fn activations_for(&self, inputs: impl Iterator<Item = (usize, f64)>) -> Vec<f64> {
        let mut activations = self.hidden_bias.clone();
        dispatch!(simd::level(), _ => for (unit, value) in inputs {
            let row = &self.weights[unit * activations.len()..];
            activations.iter_mut().zip(row).for_each(|(activation, weight)| *activation += value * weight);
        });
        activations
    }
}

pub(super) fn check_width(layer: &str, given: usize, units: usize) -> Result<()> {
    if given == units {
        return Ok(());
    }
    Err(Error::invalid(
        "data",
        format!("{given} values to a row, but the model has {units} {layer} units"),
    ))
}

fn ones(bits: &[bool]) -> impl Iterator<Item = usize> {
    (0..bits.len()).filter(|&unit| bits[unit])
}

fn sum_at(values: &[f64], indices: impl Iterator<Item = usize>) -> f64 {
    indices.map(|index| values[index]).sum()
}

pub(super) fn sum_softplus(values: &[f64]) -> f64 {
    #[inline(always)]
    fn kernel<S: Simd>(simd: S, chunks: &[[f64; 8]]) -> f64 {
        let mut sums = f64x8::splat(simd, 0.0);
        for chunk in chunks {
            sums += simd::softplus(simd, f64x8::load_array_ref(simd, chunk));
        }
        sums.reduce_sum()
    }
    let (chunks, tail) = values.as_chunks();
    dispatch!(simd::level(), simd => kernel(simd, chunks))
        + tail.iter().copied().map(softplus).sum::<f64>()
}

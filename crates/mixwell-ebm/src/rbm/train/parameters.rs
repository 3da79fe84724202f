//! The parameters in training, and the step that they take.

use mixwell_core::simd::{self, dispatch};
use mixwell_core::{Error, Result, Seed};
use serde::{Deserialize, Serialize};

use super::ascent::{Rule, Tensor};
use super::gradient::{Row, Statistics, WeightStep, add_scaled, dot};
use super::settings::Plan;
use crate::Rbm;
use crate::projection::Matrix;
use crate::rbm::{BaseRates, RbmPath, Visible};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Parameters {
    pub(super) visible: Visible,
    /// The data's base rates, at which every path starts.
    pub(super) base: BaseRates,
    weights: Tensor,
    visible_bias: Tensor,
    hidden_bias: Tensor,
    /// For Gaussian units, the log of each deviation over its first value.
    log_scales: Tensor,
    visible_centre: Vec<f32>,
    hidden_centre: Vec<f32>,
    /// The [span](crate::projection::Digits::within) of the weights, as the last step left them.
    span: Option<f32>,
}

impl Parameters {
    /// Small random weights, and the biases of independent units with these means.
    pub(super) fn new(visible: Visible, code_means: &[f64], plan: &Plan, seed: Seed) -> Self {
        let base = visible.base_from(code_means, plan.shape[0]);
        let (codes, mut rng) = (code_means.len(), seed.child("weights").stream(0));
        let tensor = |values: &mut dyn Iterator<Item = f64>| Tensor::new(values, plan.optimizer);
        let centre = |mean: f64| if plan.centring { mean as f32 } else { 0.0 };
        Self {
            weights: tensor(&mut (0..codes * plan.hidden).map(|_| 0.01 * rng.normal())),
            visible_bias: tensor(&mut base.log_odds().iter().copied()),
            hidden_bias: tensor(&mut std::iter::repeat_n(0.0, plan.hidden)),
            log_scales: tensor(&mut std::iter::repeat_n(
                0.0,
                if visible.is_real() { codes } else { 0 },
            )),
            visible_centre: code_means.iter().copied().map(centre).collect(),
            hidden_centre: vec![centre(0.5); plan.hidden],
            span: None,
            visible,
            base,
        }
    }

    pub(super) fn weight_count(&self) -> usize {
        self.weights.values.len()
    }

    pub(super) fn coded(&self) -> Result<Rbm> {
        Rbm::new(
            self.weights.doubles(),
            self.visible_bias.doubles(),
            self.hidden_bias.doubles(),
        )
    }

    pub(super) fn path(&self) -> Result<RbmPath<'static>> {
        let biases = [self.visible_bias.doubles(), self.hidden_bias.doubles()];
        // Every step of a weight passes through a bias.
        if !biases.iter().flatten().all(|bias| bias.abs() < 1e9) {
            return Err(Error::invalid(
                "learning rate",
                "training diverged; try a lower one",
            ));
        }
        let weights = Matrix {
            values: &self.weights.values[..],
            columns: self.hidden_centre.len(),
        };
        RbmPath::in_training(&self.visible, (weights, self.span), biases, &self.base)
    }

    /// One step. `rows` are the batch and then the chains.
    pub(super) fn ascend(&mut self, rows: &[Row<'_>], rule: Rule, plan: &Plan, in_parallel: bool) {
        const CENTRE_RATE: f32 = 0.05;
        self.rescale(&rows[..plan.batch], rule);
        let statistics = Statistics::new(rows, &self.hidden_centre);
        let step = WeightStep {
            statistics: &statistics,
            visible_centre: &self.visible_centre,
            hidden_centre: &self.hidden_centre,
            rule,
            decay: plan.weight_decay as f32,
        };
        let bands = step.take(&mut self.weights, in_parallel);

        let (mut slopes, mut visible_shift, mut span) = (Vec::new(), Vec::new(), 0f32);
        let (mut hidden_shift, mut column_sizes) = (vec![0.0; plan.hidden], vec![0.0; plan.hidden]);
        for band in bands {
            slopes.extend(band.slopes);
            visible_shift.extend(band.visible_shift);
            add_scaled(&mut hidden_shift, 1.0, &band.hidden_shift);
            add_scaled(&mut column_sizes, 1.0, &band.column_sizes);
            span = span.max(band.row_span);
        }
        self.span = Some(column_sizes.into_iter().fold(span, f32::max));
        self.visible_bias.ascend(rule, slopes, &visible_shift);
        self.hidden_bias
            .ascend(rule, statistics.total, &hidden_shift);
        if plan.centring {
            add_scaled(
                &mut self.hidden_centre,
                CENTRE_RATE,
                &statistics.batch_total,
            );
        }
    }

    /// Steps the deviations of Gaussian units. The distribution of the codes does not depend on them,
    /// so the gradient of each logarithm is the batch's mean of `x (x - b - Wh) - 1`.
    fn rescale(&mut self, batch: &[Row<'_>], rule: Rule) {
        // Without a floor, a column with few distinct values would have an unbounded density.
        const SMALLEST_LOG_SCALE: f32 = -3.0;
        let Visible::Gaussian { std_dev, .. } = &mut self.visible else {
            return;
        };
        let mut steps = vec![-1.0; std_dev.len()];
        let units = self
            .weights
            .values
            .chunks(self.hidden_centre.len())
            .zip(&self.visible_bias.values);
        dispatch!(simd::level(), simd => for (unit, (weights, bias)) in units.enumerate() {
            for row in batch {
                let code = row.reals[unit];
                steps[unit] += row.share * code * (code - bias - dot(simd, weights, row.hidden_means));
            }
        });
        rule.make_steps(&mut steps, &mut self.log_scales.averages);
        for ((std_dev, log_scale), step) in std_dev
            .iter_mut()
            .zip(&mut self.log_scales.values)
            .zip(steps)
        {
            let next = (*log_scale + step).clamp(SMALLEST_LOG_SCALE, -SMALLEST_LOG_SCALE);
            *std_dev *= (f64::from(next) - f64::from(*log_scale)).exp();
            *log_scale = next;
        }
    }
}

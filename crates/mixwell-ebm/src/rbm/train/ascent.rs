//! Turning gradients into steps.

use serde::{Deserialize, Serialize};

use super::Optimizer;

/// The shares of their past that Adam's two averages keep.
const ADAM_MEMORY: [f32; 2] = [0.9, 0.999];
/// Adam treats gradients below this as noise, and does not blow them up to a whole step.
const ADAM_FLOOR: f32 = 1e-3;

/// Parameters, with the optimizer's moving averages for each.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Tensor {
    pub(super) values: Vec<f32>,
    /// [`Rule::averages`] for each value.
    pub(super) averages: Vec<f32>,
}

impl Tensor {
    pub(super) fn new(values: impl Iterator<Item = f64>, optimizer: Optimizer) -> Self {
        let values: Vec<f32> = values.map(|value| value as f32).collect();
        let averages = vec![0.0; values.len() * Rule::new(optimizer, 0.0, 0).averages()];
        Self { values, averages }
    }

    pub(super) fn doubles(&self) -> Vec<f64> {
        self.values.iter().map(|&value| value.into()).collect()
    }

    /// Steps up `gradient`, and then takes away `shift`.
    pub(super) fn ascend(&mut self, rule: Rule, mut gradient: Vec<f32>, shift: &[f32]) {
        rule.make_steps(&mut gradient, &mut self.averages);
        for ((value, step), shift) in self.values.iter_mut().zip(gradient).zip(shift) {
            *value += step - shift;
        }
    }
}

/// An optimizer at one update.
#[derive(Clone, Copy)]
pub(super) enum Rule {
    Plain { rate: f32 },
    Momentum { rate: f32, memory: f32 },
    Adam { rate: f32, floor: f32 },
}

impl Rule {
    pub(super) fn new(optimizer: Optimizer, rate: f64, update: u64) -> Self {
        let rate = rate as f32;
        match optimizer {
            Optimizer::Momentum(0.0) => Self::Plain { rate },
            Optimizer::Momentum(memory) => Self::Momentum {
                rate,
                memory: memory as f32,
            },
            Optimizer::Adam => {
                // Both averages start at zero, and have reached these shares of their targets.
                let [first, second] =
                    ADAM_MEMORY.map(|memory| 1.0 - f64::from(memory).powf(update as f64 + 1.0));
                Self::Adam {
                    rate: rate * (second.sqrt() / first) as f32,
                    floor: ADAM_FLOOR * second.sqrt() as f32,
                }
            }
        }
    }

    /// How many moving averages each parameter has.
    pub(super) fn averages(self) -> usize {
        match self {
            Self::Plain { .. } => 0,
            Self::Momentum { .. } => 1,
            Self::Adam { .. } => 2,
        }
    }

    /// Replaces each entry of `gradient` by its step.
    #[inline(always)]
    pub(super) fn make_steps(self, gradient: &mut [f32], averages: &mut [f32]) {
        match self {
            Self::Plain { rate } => {
                for slope in gradient {
                    *slope *= rate;
                }
            }
            Self::Momentum { rate, memory } => {
                for (slope, mean) in gradient.iter_mut().zip(averages) {
                    *slope = rate * follow(mean, *slope, memory);
                }
            }
            Self::Adam { rate, floor } => {
                let (means, squares) = averages.split_at_mut(gradient.len());
                for ((slope, mean), square) in gradient.iter_mut().zip(means).zip(squares) {
                    let size = follow(square, *slope * *slope, ADAM_MEMORY[1]).sqrt();
                    *slope = rate * follow(mean, *slope, ADAM_MEMORY[0]) / (size + floor);
                }
            }
        }
    }
}

#[inline(always)]
fn follow(average: &mut f32, value: f32, memory: f32) -> f32 {
    // The last term keeps an idle average out of the subnormal numbers, which are slow.
    *average = memory * *average + (1.0 - memory) * value + 1e-25;
    *average
}

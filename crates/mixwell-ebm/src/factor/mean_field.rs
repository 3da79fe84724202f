//! The naive mean-field approximation, and its lower bound on log Z.

use mixwell_core::logspace::{log_power, log_sum_exp};
use mixwell_core::{Error, Result};
use serde::{Deserialize, Serialize};

use super::FactorGraph;

const MOST_SWEEPS: usize = 50;
/// The ascent ends when a sweep moves no probability by more than this.
const SETTLED: f64 = 1e-3;

/// Independent variables `q` fitted to one mode of a [`FactorGraph`].
///
/// For any `q`, `log Z >= E_q[log p*(x)] + H(q)`. Coordinate ascent raises that bound, at the cost
/// of a pass over the tables for each variable in them and each sweep.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MeanField {
    /// The probability of each value of each variable.
    pub marginals: Vec<Vec<f64>>,
    /// A proven lower bound on log Z.
    pub lower_bound: f64,
}

impl MeanField {
    /// The ascent from certainty of `assignment`, which must have positive weight. No step gives
    /// probability to a zero, so the bound stays finite.
    pub fn new(graph: &FactorGraph, assignment: &[usize]) -> Result<Self> {
        if graph.log_weight(assignment)? == f64::NEG_INFINITY {
            return Err(Error::OutsideSupport);
        }
        let certain = |(&size, &chosen): (&usize, &usize)| {
            (0..size).map(|value| f64::from(value == chosen)).collect()
        };
        let variables = graph.cardinalities.iter().zip(assignment);
        let mut marginals: Vec<Vec<f64>> = variables.map(certain).collect();
        let mut logs = Vec::new();
        for _ in 0..MOST_SWEEPS {
            let mut change = 0f64;
            for variable in graph.free_variables() {
                logs.clone_from(&graph.factors[variable].log_values);
                for &factor in &graph.factors_of[variable] {
                    let factor = &graph.factors[factor];
                    for (value, log) in logs.iter_mut().enumerate() {
                        let held = Some((variable, value));
                        *log += mean(&factor.scope, &factor.log_values, &marginals, held);
                    }
                }
                let total = log_sum_exp(&logs);
                for (probability, log) in marginals[variable].iter_mut().zip(&logs) {
                    let updated = (log - total).exp();
                    change = change.max((updated - *probability).abs());
                    *probability = updated;
                }
            }
            if change < SETTLED {
                break;
            }
        }
        let factors = graph.factors.iter();
        let means = factors.map(|each| mean(&each.scope, &each.log_values, &marginals, None));
        let probabilities = marginals.iter().flatten();
        let entropy: f64 = probabilities.map(|&p| -log_power(p.ln(), p)).sum();
        Ok(Self {
            lower_bound: graph.constant + means.sum::<f64>() + entropy,
            marginals,
        })
    }
}

/// The mean of a log table under `marginals`, with one variable perhaps `held` at a value.
fn mean(
    scope: &[usize],
    logs: &[f64],
    marginals: &[Vec<f64>],
    held: Option<(usize, usize)>,
) -> f64 {
    let Some((&first, rest)) = scope.split_first() else {
        return logs[0];
    };
    let length = logs.len() / marginals[first].len();
    let given = |value: usize| mean(rest, &logs[value * length..][..length], marginals, held);
    match held {
        Some((variable, value)) if variable == first => given(value),
        _ => {
            let likely = marginals[first]
                .iter()
                .enumerate()
                .filter(|(_, p)| **p > 0.0);
            likely.map(|(value, p)| p * given(value)).sum()
        }
    }
}

//! A goal's factors and a base's, laid out for the kernel.

use fearless_simd::{f64x8, prelude::*};
use mixwell_core::simd::{self, dispatch};

use super::state::{GROUP, Score, Values, places_of_lanes};
use super::table::Layout;
use super::{Factor, FactorGraph, FactorState};

/// The tables of a path.
#[derive(Debug)]
pub(super) struct Tables<'a> {
    pub(super) goal: &'a FactorGraph,
    /// Each variable's distribution given earlier ones, as a factor whose last variable it is. There
    /// are none on a path that has no base.
    pub(super) base: Vec<Factor>,
    /// The log values of the goal's factors and then the base's, in single precision.
    pub(super) logs: Vec<Vec<f32>>,
    /// The variables of those factors, with their strides.
    strides: Vec<Vec<(u32, u32)>>,
    /// Where the base joins variables: the graph with its factors too, from which blocks are made.
    joined: Option<FactorGraph>,
    /// Otherwise, for each variable: the base's log probabilities in single precision.
    pub(super) independent: Vec<Vec<f32>>,
}

impl<'a> Tables<'a> {
    /// A `base` of independent variables must list them in order.
    pub(super) fn new(goal: &'a FactorGraph, base: Vec<Factor>) -> Self {
        let factors = || goal.factors.iter().chain(&base);
        let logs = |factor: &Factor| factor.log_values.iter().map(|&log| log as f32).collect();
        let strides =
            |Factor { scope, .. }: &Factor| Layout::new(scope, &goal.cardinalities).strides(scope);
        let is_independent = (0..).zip(&base).all(|(index, each)| each.scope == [index]);
        let mut logs: Vec<Vec<f32>> = factors().map(logs).collect();
        Self {
            goal,
            strides: factors().map(strides).collect(),
            joined: (!is_independent).then(|| goal.joined_with(&base)),
            independent: match is_independent {
                true => logs.split_off(goal.factors.len()),
                false => Vec::new(),
            },
            logs,
            base,
        }
    }

    /// The graph whose blocks suit these tables.
    pub(super) fn structure(&self) -> &FactorGraph {
        self.joined.as_ref().unwrap_or(self.goal)
    }

    /// Roughly the nanoseconds that [`rescore`](Self::rescore) takes for each lane.
    pub(super) fn cost(&self) -> f64 {
        let costs = self
            .strides
            .iter()
            .map(|each| 1.2 + 0.15 * each.len() as f64);
        costs.sum()
    }

    /// Brings every lane's score up to date with its values.
    pub(super) fn rescore(&self, state: &mut FactorState) {
        let (goal, base) = self.strides.split_at(self.goal.factors.len());
        let groups = state.values.chunks(self.goal.variables());
        for (values, scores) in groups.zip(state.scores.chunks_mut(GROUP)) {
            let ((log_weights, zeros), (log_bases, _)) = dispatch!(simd::level(), simd => (
                sum_factors(simd, &self.goal.factors, goal, values),
                sum_factors(simd, &self.base, base, values),
            ));
            for (lane, score) in scores.iter_mut().enumerate() {
                *score = Score {
                    log_weight: self.goal.constant + log_weights[lane],
                    zeros: zeros[lane] as u32,
                    log_base: log_bases[lane],
                };
            }
        }
    }
}

/// For each chain, the sum of the finite log values and the number of the others.
#[inline(always)]
fn sum_factors<S: Simd>(
    simd: S,
    factors: &[Factor],
    strides: &[Vec<(u32, u32)>],
    values: &[Values],
) -> ([f64; GROUP], [f64; GROUP]) {
    let (none, one) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 1.0));
    let (mut sums, mut zeros) = (none, none);
    for (factor, strides) in factors.iter().zip(strides) {
        let (places, mut logs) = (places_of_lanes(simd, strides, values), [0.0; GROUP]);
        for lane in 0..GROUP {
            logs[lane] = factor.log_values[places[lane] as usize];
        }
        let logs = f64x8::load_array(simd, logs);
        let is_zero = logs.simd_eq(f64x8::splat(simd, f64::NEG_INFINITY));
        sums += is_zero.select(none, logs);
        zeros += is_zero.select(one, none);
    }
    (sums.to_array(), zeros.to_array())
}

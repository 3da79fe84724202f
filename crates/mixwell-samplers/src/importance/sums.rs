//! What is kept of weighted values, and the estimates that follow from it.

use std::f64::consts::LN_2;

use fearless_simd::prelude::*;
use mixwell_core::simd::{self, dispatch};
use mixwell_diagnostics::Undefined;
use mixwell_diagnostics::weights::judge_largest;
use serde::{Deserialize, Serialize};

use super::Estimates;
use crate::monte_carlo::effort::Merge;
use crate::monte_carlo::moments::{Moments, judged, lane_sums};
use crate::monte_carlo::{CHUNK, not_finite};
use crate::{Error, Estimate, Result};

/// Sums over weights `w` and values `f`, and the largest weights.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Sums {
    weights: Moments,
    products: Moments,
    /// The mean and variance of `f` under the weights `w^2`.
    centre: f64,
    spread: f64,
    zeros: u64,
    /// The largest `tail_length` log weights, among others. Later ones must pass `floor` to join them.
    largest: Vec<f64>,
    floor: f64,
    tail_length: usize,
}

impl Sums {
    /// Sums that can fit the tail of up to `most_draws` weights.
    pub(super) fn new(most_draws: u64) -> Self {
        Self::above(f64::MIN, 3 * (most_draws.isqrt() as usize + 2))
    }

    /// Sums for later draws, which need not keep weights too small for these.
    pub(super) fn sequel(&self) -> Self {
        Self::above(self.floor, self.tail_length)
    }

    fn above(floor: f64, tail_length: usize) -> Self {
        Self {
            weights: Moments::default(),
            products: Moments::default(),
            centre: 0.0,
            spread: 0.0,
            zeros: 0,
            largest: Vec::new(),
            floor,
            tail_length,
        }
    }

    /// Adds the draws numbered from `first`, at most a [`CHUNK`]. It overwrites both slices.
    pub(super) fn add(
        &mut self,
        first: u64,
        log_weights: &mut [f64],
        values: &mut [f64],
    ) -> Result<()> {
        let (mut passed, mut count) = ([0.0; CHUNK + 1], 0);
        let (peak, zeros) = dispatch!(simd::level(), _simd => {
            for group in log_weights.chunks(8) {
                if group.iter().fold(false, |any, &x| any | (x > self.floor)) {
                    for &x in group {
                        passed[count] = x;
                        count += usize::from(x > self.floor);
                    }
                }
            }
            (largest(log_weights), log_weights.iter().filter(|&&x| x == f64::NEG_INFINITY).count())
        });
        if peak == f64::INFINITY {
            return Err(Error::invalid(
                "proposal",
                "it drew a point where its own density is zero",
            ));
        }
        let exponent = (peak.max(-1e300) / LN_2).round();
        // Beyond 1e15 the product would miss the peak by more than a factor of two.
        let shift = if peak.abs() < 1e15 {
            exponent * LN_2
        } else {
            peak.max(f64::MIN)
        };
        log_weights.iter_mut().for_each(|x| *x -= shift);
        simd::exp_in_place(log_weights);
        let (centre, spread) =
            dispatch!(simd::level(), simd => centre_and_spread(simd, log_weights, values));
        values
            .iter_mut()
            .zip(&*log_weights)
            .for_each(|(f, w)| *f *= w);
        let moments =
            |values: &[f64]| Moments::of(values, exponent).ok_or_else(|| not_finite(values, first));
        self.largest.extend(&passed[..count]);
        self.merge(Self {
            weights: moments(log_weights)?,
            products: moments(values)?,
            centre,
            spread,
            zeros: zeros as u64,
            ..self.sequel()
        });
        Ok(())
    }

    /// The estimates, judged on their variances alone.
    pub(super) fn quick_estimates(&self) -> Estimates {
        let Self {
            weights, products, ..
        } = *self;
        let mut estimates = Estimates {
            expectation: Estimate::normal(0.0, f64::INFINITY),
            plain: products.estimate(),
            log_z: Estimate::normal(f64::NEG_INFINITY, f64::INFINITY),
            ess: 0.0,
            pareto_k: Err(Undefined::TooFew),
            draws: weights.count as u64,
        };
        if weights.mean > 0.0 {
            estimates.ess = (weights.count * weights.mean).powi(2) / sum_of_squares(weights);
            let ratio = products.in_units(weights.exponent).mean / weights.mean;
            let variance = (self.spread + (self.centre - ratio).powi(2)) / estimates.ess;
            // Rounding in the ratio is no sign that the values varied.
            let error = if self.spread > 0.0 {
                variance.sqrt()
            } else {
                0.0
            };
            estimates.expectation = judged(ratio, error, products.erratic().or(weights.erratic()));
            let log_z = weights.mean.ln() + weights.exponent * LN_2;
            estimates.log_z = Estimate::normal(log_z, weights.scaled_error() / weights.mean);
            estimates.log_z.verdict.failures.extend(weights.erratic());
        }
        estimates
    }

    /// The estimates with the verdict on the weights' tail.
    pub(super) fn estimates(&self) -> Result<Estimates> {
        let mut estimates = self.quick_estimates();
        let (draws, zeros) = (estimates.draws as usize, self.zeros as usize);
        let (pareto_k, verdict) = judge_largest(&self.largest, draws, zeros, estimates.ess)?;
        estimates.add_tail(pareto_k, verdict);
        Ok(estimates)
    }
}

impl Merge for Sums {
    fn merge(&mut self, later: Self) {
        let exponent = self.weights.exponent.max(later.weights.exponent);
        let [a, b] = [self.weights, later.weights].map(|w| sum_of_squares(w.in_units(exponent)));
        if b > 0.0 {
            let (p, q, gap) = (a / (a + b), b / (a + b), later.centre - self.centre);
            self.centre += q * gap;
            self.spread = p * self.spread + q * later.spread + p * q * gap * gap;
        }
        self.weights.merge(later.weights);
        self.products.merge(later.products);
        self.zeros += later.zeros;
        self.largest.extend(later.largest);
        if self.largest.len() >= 2 * self.tail_length {
            let descending = |a: &f64, b: &f64| b.total_cmp(a);
            let (_, last, _) = self
                .largest
                .select_nth_unstable_by(self.tail_length - 1, descending);
            self.floor = self.floor.max(*last);
            self.largest.truncate(self.tail_length);
        }
    }
}

fn sum_of_squares(moments: Moments) -> f64 {
    moments.sums[0] + moments.count * moments.mean * moments.mean
}

/// The largest of values that are not NaN, in lanes so that it vectorises.
#[inline(always)]
fn largest(values: &[f64]) -> f64 {
    let (groups, rest) = values.as_chunks::<16>();
    let mut lanes = [f64::NEG_INFINITY; 16];
    for group in groups {
        for (lane, &x) in lanes.iter_mut().zip(group) {
            *lane = if x > *lane { x } else { *lane };
        }
    }
    lanes
        .iter()
        .chain(rest)
        .copied()
        .fold(f64::NEG_INFINITY, f64::max)
}

/// The mean and variance of `values` under the squares of `weights`.
#[inline(always)]
fn centre_and_spread<S: Simd>(simd: S, weights: &[f64], values: &[f64]) -> (f64, f64) {
    // Offsets from one of the values keep the spread of equal values at zero.
    let Some(origin) = weights.iter().position(|&w| w > 0.0).map(|k| values[k]) else {
        return (0.0, 0.0);
    };
    let columns = [weights, values];
    let [total, offset] = lane_sums(
        simd,
        columns,
        [0.0; 2],
        #[inline(always)]
        |[w, f]| [w * w, w * w * (f - origin)],
    );
    let centre = origin + offset / total;
    let [squares] = lane_sums(
        simd,
        columns,
        [0.0; 2],
        #[inline(always)]
        |[w, f]| {
            let deviation = w * (f - centre);
            [deviation * deviation]
        },
    );
    (centre, squares / total)
}

//! The sweep of single-unit flips.
//!
//! For each summed unit a lane keeps two weights, `off` and `on`, whose ratio is `exp(activation)`.
//! Turning a unit on multiplies `on` by `exp(w)`, and turning it off multiplies `off` instead, so a
//! flip is priced by one product of sums of positive numbers. Nothing cancels, and the only danger in
//! single precision is range, which is bounded in advance: each flip adds its *strain*, and the weights
//! are made afresh from the exact activations before the strain can pass 1.

use std::f64::consts::LN_2;

use fearless_simd::{f32x16, i32x16, prelude::*, u32x16};
use mixwell_core::acceptance::{AcceptanceRule, Metropolis};
use mixwell_core::simd::{self, Aligned, aligned, dispatch, exp_f32_each};
use mixwell_core::{Kernel, Lanes, Result, Stream, Streams};
use serde::{Deserialize, Serialize};

use super::{MarginalPath, MarginalState, Tables, Unit};
use crate::rbm::check_streams;

/// The running products that are kept side by side.
pub(super) const SLOTS: usize = 32;
/// The summed units whose factors share one set of running products.
pub(super) const PANEL: usize = 26 * SLOTS;
/// Fresh weights are no smaller than `exp(-FLOOR)`.
const FLOOR: f32 = 50.0;
/// The chance of trying a unit. Were it 1, a sweep at `beta = 0` would flip every unit, every time.
const ATTEMPT: f64 = 0.9;

/// The strain of a unit, given its largest weight and the largest sum of sizes in one slot.
pub(super) fn strain(largest: f64, slot_size: f64) -> f64 {
    // A weight at the floor may move by 33 and neither matter nor become subnormal. A slot's product
    // starts between 1 and 2^26, and may move by 68 without leaving single precision.
    (largest / 33.0).max(slot_size / 68.0)
}

/// One sweep of a [`MarginalPath`]: each unit in turn is flipped with probability
/// `0.9 min(1, exp(beta dF))`. It costs about two operations for each weight.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct UnitFlips {
    #[serde(skip)]
    lanes: Vec<Odds>,
}

/// One lane's weights for the summed units being off and on.
#[derive(Clone, Debug)]
struct Odds {
    weights: [Aligned<f32>; 2],
    /// `sum ln(off + on)`.
    log_product: f64,
    /// `sum softplus(activation)`.
    softplus: f64,
    strain: f64,
}

impl Kernel<MarginalPath> for UnitFlips {
    type Info = ();

    fn step(
        &mut self,
        path: &MarginalPath,
        state: &mut MarginalState,
        rng: &mut Streams,
    ) -> Result<()> {
        check_streams(rng, state.lanes())?;
        let width = path.tables.bias.len();
        self.lanes.retain(|odds| odds.weights[0].len() == width);
        self.lanes.resize_with(state.lanes(), || Odds {
            weights: [aligned(0.0, width), aligned(0.0, width)],
            log_product: 0.0,
            softplus: 0.0,
            strain: 0.0,
        });
        dispatch!(simd::level(), simd => self.sweep(simd, path, state, rng.lanes_mut()));
        Ok(())
    }
}

impl UnitFlips {
    #[inline(always)]
    fn sweep<S: Simd>(
        &mut self,
        simd: S,
        path: &MarginalPath,
        state: &mut MarginalState,
        streams: &mut [Stream],
    ) {
        let Tables {
            step,
            ref bias,
            ref units,
        } = *path.tables;
        for (lane, activations) in state.activations.chunks(bias.len()).enumerate() {
            // Starting each sweep from the exact value keeps rounding errors from adding up.
            let linear: f64 = state
                .units
                .row(lane)
                .ones()
                .map(|index| units[index].bias)
                .sum();
            self.lanes[lane].refresh(simd, activations, step);
            state.log_marginals[lane] = linear + self.lanes[lane].softplus;
        }
        for (index, unit) in units.iter().enumerate() {
            let lanes = self
                .lanes
                .iter_mut()
                .zip(state.activations.chunks_mut(bias.len()));
            for (lane, ((odds, activations), rng)) in lanes.zip(&mut *streams).enumerate() {
                if rng.uniform() > ATTEMPT {
                    continue;
                }
                let word = &mut state.units.words_mut(lane)[index / 64];
                let turns_on = *word >> (index % 64) & 1 == 0;
                let linear = if turns_on { unit.bias } else { -unit.bias };
                let mut accepted =
                    |change: f64| Metropolis.accepts(path.beta * (change + linear), rng);
                let before = odds.softplus;
                if unit.strain > 1.0 {
                    // Too steep to price from the weights: make the flip, and undo it if need be.
                    shift(activations, unit, turns_on);
                    odds.refresh(simd, activations, step);
                    if !accepted(odds.softplus - before) {
                        shift(activations, unit, !turns_on);
                        (odds.softplus, odds.strain) = (before, f64::INFINITY);
                        continue;
                    }
                } else {
                    if odds.strain + unit.strain > 1.0 {
                        odds.refresh(simd, activations, step);
                    }
                    let log_product = odds.log_product_after(simd, unit, turns_on);
                    let change = log_product
                        - odds.log_product
                        - if turns_on { 0.0 } else { unit.log_factors };
                    if !accepted(change) {
                        continue;
                    }
                    shift(activations, unit, turns_on);
                    odds.scale(unit, turns_on);
                    (odds.log_product, odds.softplus) = (log_product, odds.softplus + change);
                }
                *word ^= 1 << (index % 64);
                state.log_marginals[lane] += linear + (odds.softplus - before);
            }
        }
    }
}

impl Odds {
    /// Makes the weights from the activations.
    #[inline(always)]
    fn refresh<S: Simd>(&mut self, simd: S, activations: &[i32], step: f64) {
        let [off, on] = &mut self.weights;
        let (mut positive, one) = (0, f32x16::splat(simd, 1.0));
        (self.log_product, self.strain) = (0.0, 0.0);
        for ((activations, off), on) in activations
            .chunks(PANEL)
            .zip(off.chunks_mut(PANEL))
            .zip(on.chunks_mut(PANEL))
        {
            positive += activations
                .iter()
                .map(|&steps| u64::from(steps.max(0) as u32))
                .sum::<u64>();
            let mut products = [one; 2];
            for ((activations, off), on) in rows(activations)
                .iter()
                .zip(rows_mut(off))
                .zip(rows_mut(on))
            {
                let mut steps = [one; 2];
                let mut exponents = [one; 2];
                for half in 0..2 {
                    steps[half] = i32x16::load_array_ref(simd, &activations[half]).to_float();
                    exponents[half] = (steps[half].abs() * -step as f32).max(-FLOOR);
                }
                let smaller = exp_f32_each(simd, exponents);
                for half in 0..2 {
                    let is_on = steps[half].simd_gt(0.0);
                    is_on.select(smaller[half], one).store_array(&mut off[half]);
                    is_on.select(one, smaller[half]).store_array(&mut on[half]);
                    products[half] *= smaller[half] + 1.0;
                }
            }
            self.log_product += log_of_product(products);
        }
        self.softplus = step * positive as f64 + self.log_product;
    }

    /// What `log_product` would be after flipping `unit`.
    #[inline(always)]
    fn log_product_after<S: Simd>(&self, simd: S, unit: &Unit, turns_on: bool) -> f64 {
        let (scaled, kept) = (
            &self.weights[usize::from(turns_on)],
            &self.weights[usize::from(!turns_on)],
        );
        let mut log_product = 0.0;
        for ((scaled, kept), factors) in scaled
            .chunks(PANEL)
            .zip(kept.chunks(PANEL))
            .zip(unit.factors.chunks(PANEL))
        {
            let mut products = [f32x16::splat(simd, 1.0); 2];
            for ((scaled, kept), factors) in rows(scaled).iter().zip(rows(kept)).zip(rows(factors))
            {
                for half in 0..2 {
                    products[half] *= f32x16::load_array_ref(simd, &scaled[half]).mul_add_precise(
                        f32x16::load_array_ref(simd, &factors[half]),
                        f32x16::load_array_ref(simd, &kept[half]),
                    );
                }
            }
            log_product += log_of_product(products);
        }
        log_product
    }

    #[inline(always)]
    fn scale(&mut self, unit: &Unit, turns_on: bool) {
        let scaled = &mut self.weights[usize::from(turns_on)];
        scaled
            .iter_mut()
            .zip(&*unit.factors)
            .for_each(|(weight, factor)| *weight *= factor);
        self.strain += unit.strain;
    }
}

#[inline(always)]
fn shift(activations: &mut [i32], unit: &Unit, turns_on: bool) {
    let changes = activations.iter_mut().zip(&*unit.weights);
    match turns_on {
        true => changes.for_each(|(activation, weight)| *activation += weight),
        false => changes.for_each(|(activation, weight)| *activation -= weight),
    }
}

#[inline(always)]
fn rows<T>(values: &[T]) -> &[[[T; 16]; 2]] {
    values.as_chunks().0.as_chunks().0
}

#[inline(always)]
fn rows_mut<T>(values: &mut [T]) -> &mut [[[T; 16]; 2]] {
    values.as_chunks_mut().0.as_chunks_mut().0
}

/// The logarithm of the product of all the slots, whose exponents are added apart from their mantissas.
#[inline(always)]
fn log_of_product<S: Simd>([first, second]: [f32x16<S>; 2]) -> f64 {
    let (first, second): (u32x16<S>, u32x16<S>) = (first.to_bits(), second.to_bits());
    let exponent = ((first >> 23) + (second >> 23)).reduce_sum() as i32 - 127 * SLOTS as i32;
    let mantissas = f32x16::from_bits((first & 0x007f_ffff) | 1f32.to_bits())
        * f32x16::from_bits((second & 0x007f_ffff) | 1f32.to_bits());
    f64::from(exponent) * LN_2 + f64::from(mantissas.reduce_product()).ln()
}

//! Exact log Z, by summing over the smaller layer.
//!
//! A state's term is `exp(c'h) prod_i (1 + exp(a_i))`. Its bits are split into low, middle and high
//! ones, so that `a_i = low + rest` and each factor is `exp(rest) (exp(low) + exp(-rest))`: one addition
//! and one multiplication of tabulated numbers, shared across a tile of states.

use std::borrow::Cow;
use std::f64::consts::LN_2;

use fearless_simd::{f64x8, prelude::*};
use mixwell_core::logspace::{log_add_exp, log_sum_exp};
use mixwell_core::simd::{self, Aligned, aligned, dispatch};
use mixwell_core::{Error, Observer, Result, Tracker};
use rayon::prelude::*;

use crate::Rbm;

const LOW_BITS: usize = 6;
const MIDDLE_BITS: usize = 5;
const LOW: usize = 1 << LOW_BITS;
const MIDDLE: usize = 1 << MIDDLE_BITS;
/// The log of a running product stays within this, short of overflow at 709.
const LOG_RANGE: f64 = 700.0;
/// The most units in one product, which keeps their tables in first-level cache.
const GROUP: usize = 64;

impl Rbm {
    /// The most units in the smaller layer that [`exact_log_z`](Self::exact_log_z) takes on.
    pub const MAX_ENUMERATED_UNITS: usize = 40;

    /// Roughly the seconds that [`exact_log_z`](Self::exact_log_z) takes on one core. It comes from
    /// the layer sizes alone, so choices that rest on it reproduce.
    pub fn enumeration_seconds(&self) -> f64 {
        let (visible, hidden) = (self.visible_units(), self.hidden_units());
        (visible.min(hidden) as f64).exp2() * (visible.max(hidden) + 100) as f64 * 5e-11
    }

    /// Log Z to double precision, by enumerating the smaller layer with SIMD and threads.
    ///
    /// It costs two operations for each state of that layer and unit of the other. No finite weights
    /// overflow it, short of those whose sums are themselves beyond a double.
    pub fn exact_log_z(&self, observer: &dyn Observer) -> Result<f64> {
        let units = self.visible_units().min(self.hidden_units());
        if units > Self::MAX_ENUMERATED_UNITS {
            let limit = Self::MAX_ENUMERATED_UNITS;
            let problem = format!("its smaller layer has {units} units, and the limit is {limit}");
            return Err(Error::invalid("model to enumerate", problem));
        }
        let enumeration = Enumeration::new(self.with_smaller_layer_hidden());
        let high_bits = units.saturating_sub(LOW_BITS + MIDDLE_BITS);
        // The pieces are fixed, whatever the number of threads, and so is the order of their sum.
        let mut pieces = vec![f64::NEG_INFINITY; 1 << high_bits.saturating_sub(3).min(12)];
        let per_piece = (1u64 << high_bits) / pieces.len() as u64;
        let tracker = Tracker::new(observer, "enumeration", 0, 1 << high_bits);
        tracker.for_each(pieces.par_iter_mut().enumerate(), |(index, sum)| {
            let mut tile = Tile::new(enumeration.rbm.visible_units());
            let first = index as u64 * per_piece;
            tracker.in_pieces(first..first + per_piece, 1, |highs| {
                highs.for_each(|high| {
                    *sum = log_add_exp(*sum, enumeration.log_sum(high, &mut tile));
                });
                Ok(())
            })
        })?;
        match log_sum_exp(&pieces) {
            log_z if log_z.is_finite() => Ok(log_z),
            _ => Err(Error::invalid(
                "model to enumerate",
                "its energies are beyond the range of a double",
            )),
        }
    }

    pub(super) fn with_smaller_layer_hidden(&self) -> Cow<'_, Self> {
        match self.hidden_units() <= self.visible_units() {
            true => Cow::Borrowed(self),
            false => Cow::Owned(self.transposed()),
        }
    }
}

struct Enumeration<'a> {
    rbm: Cow<'a, Rbm>,
    /// Visible units whose factors can be multiplied together without overflow.
    groups: Vec<Group>,
    /// Visible units whose factors can overflow alone, and are taken in log space.
    steep: Vec<usize>,
    /// The low and middle bits' share of `c'h`, and of the `exp(rest)` taken out of each factor.
    low_linear: [f64; LOW],
    middle_linear: [f64; MIDDLE],
}

struct Group {
    units: Vec<usize>,
    /// `exp(low)`, by sixteen low states, then unit.
    low: Aligned<f64>,
    /// `exp(-middle)`, by unit.
    middle: Vec<[f64; MIDDLE]>,
}

/// The terms of all the states that share their high bits, by middle and low state.
struct Tile {
    /// Each visible unit's bias plus its input from the high bits.
    high: Vec<f64>,
    /// A term is `mantissa * 2^exponent`, times the exponential of its linear part.
    mantissas: Aligned<f64>,
    exponents: Aligned<u64>,
    /// `exp(-rest)` for one group, by four middle states, then unit.
    rest: Vec<[[f64; 4]; GROUP]>,
}

impl Tile {
    fn new(units: usize) -> Self {
        Self {
            high: vec![0.0; units],
            mantissas: aligned(0.0, MIDDLE * LOW),
            exponents: aligned(0, MIDDLE * LOW),
            rest: vec![[[0.0; 4]; GROUP]; MIDDLE / 4],
        }
    }
}

/// The sums of all subsets of the entries from `first` on, with `missing` for those past the end.
fn subset_sums<const N: usize>(entries: &[f64], first: usize, missing: f64) -> [f64; N] {
    let mut sums = [0.0; N];
    for subset in 1..N {
        let entry = entries.get(first + subset.trailing_zeros() as usize);
        sums[subset] = sums[subset & (subset - 1)] + entry.unwrap_or(&missing);
    }
    sums
}

fn high_sum(entries: &[f64], high: u64) -> f64 {
    let bits = entries.iter().skip(LOW_BITS + MIDDLE_BITS).enumerate();
    bits.map(|(bit, entry)| if high >> bit & 1 == 1 { *entry } else { 0.0 })
        .sum()
}

impl<'a> Enumeration<'a> {
    fn new(rbm: Cow<'a, Rbm>) -> Self {
        let (mut grouped, mut steep, mut room) = (Vec::<Vec<usize>>::new(), Vec::new(), 0.0);
        let size = |weights: &[f64]| weights.iter().map(|weight| weight.abs()).sum::<f64>();
        for (unit, (row, bias)) in rbm.weight_rows().zip(&rbm.visible_bias).enumerate() {
            let (low, rest) = row.split_at(LOW_BITS.min(row.len()));
            let range = size(low).max(bias.abs() + size(rest)) + LN_2;
            match grouped.last_mut() {
                _ if range > LOG_RANGE => steep.push(unit),
                Some(group) if range <= room && group.len() < GROUP => {
                    room -= range;
                    group.push(unit);
                }
                _ => {
                    room = LOG_RANGE - range;
                    grouped.push(vec![unit]);
                }
            }
        }
        // A layer with fewer units than a tile has bits is padded with units that are never on.
        let low_linear = subset_sums(&rbm.hidden_bias, 0, f64::NEG_INFINITY);
        let mut middle_linear = subset_sums(&rbm.hidden_bias, LOW_BITS, f64::NEG_INFINITY);
        let tabulate = |units: Vec<usize>| {
            let (mut low, mut middle) = (aligned(0.0, units.len() * LOW), Vec::new());
            for (position, &unit) in units.iter().enumerate() {
                let row = &rbm.weights[unit * rbm.hidden_units()..][..rbm.hidden_units()];
                for (strip, sums) in subset_sums::<LOW>(row, 0, 0.0).chunks(16).enumerate() {
                    low[16 * (strip * units.len() + position)..][..16].copy_from_slice(sums);
                }
                let sums = subset_sums::<MIDDLE>(row, LOW_BITS, 0.0);
                middle_linear
                    .iter_mut()
                    .zip(sums)
                    .for_each(|(linear, sum)| *linear += sum);
                middle.push(sums.map(|sum| -sum));
            }
            simd::exp_in_place(&mut low);
            simd::exp_in_place(middle.as_flattened_mut());
            Group { units, low, middle }
        };
        let groups = grouped.into_iter().map(tabulate).collect();
        Self {
            rbm,
            groups,
            steep,
            low_linear,
            middle_linear,
        }
    }

    /// The log of the sum of the terms whose high bits are `high`.
    fn log_sum(&self, high: u64, tile: &mut Tile) -> f64 {
        let rbm = &*self.rbm;
        for ((sum, row), bias) in tile
            .high
            .iter_mut()
            .zip(rbm.weight_rows())
            .zip(&rbm.visible_bias)
        {
            *sum = bias + high_sum(row, high);
        }
        tile.mantissas.fill(1.0);
        tile.exponents.fill(0);
        let mut linear = high_sum(&rbm.hidden_bias, high);
        for group in &self.groups {
            let factors = &mut [0.0; GROUP][..group.units.len()];
            for (factor, &unit) in factors.iter_mut().zip(&group.units) {
                linear += tile.high[unit];
                *factor = -tile.high[unit];
            }
            simd::exp_in_place(factors);
            dispatch!(simd::level(), simd => group.multiply_into(simd, factors, tile));
        }
        dispatch!(simd::level(), simd => self.take_logs(simd, linear, tile));
        log_sum_exp(&tile.mantissas)
    }

    /// Replaces each mantissa by the log of its whole term.
    #[inline(always)]
    fn take_logs<S: Simd>(&self, simd: S, linear: f64, tile: &mut Tile) {
        simd::ln_in_place(&mut tile.mantissas);
        let rows = tile.mantissas.as_chunks_mut::<LOW>().0;
        let exponent_bias = 1023 * self.groups.len() as i64;
        for ((row, exponents), middle) in rows
            .iter_mut()
            .zip(tile.exponents.chunks(LOW))
            .zip(self.middle_linear)
        {
            for ((term, &exponent), low) in row.iter_mut().zip(exponents).zip(self.low_linear) {
                *term += f64::from((exponent as i64 - exponent_bias) as i32) * LN_2
                    + low
                    + (middle + linear);
            }
        }
        for &unit in &self.steep {
            let weights =
                &self.rbm.weights[unit * self.rbm.hidden_units()..][..self.rbm.hidden_units()];
            let low = subset_sums::<LOW>(weights, 0, 0.0);
            for (row, middle) in rows
                .iter_mut()
                .zip(subset_sums::<MIDDLE>(weights, LOW_BITS, 0.0))
            {
                for (terms, low) in row
                    .as_chunks_mut::<8>()
                    .0
                    .iter_mut()
                    .zip(low.as_chunks::<8>().0)
                {
                    let activations = f64x8::load_array_ref(simd, low) + (middle + tile.high[unit]);
                    (f64x8::load_array_ref(simd, terms) + simd::softplus(simd, activations))
                        .store_array(terms);
                }
            }
        }
    }
}

impl Group {
    /// Multiplies every term by this group's factors, given `exp(-high)` for its units.
    #[inline(always)]
    fn multiply_into<S: Simd>(&self, simd: S, high: &[f64], tile: &mut Tile) {
        for (unit, (middle, high)) in self.middle.iter().zip(high).enumerate() {
            for (rest, middle) in tile.rest.iter_mut().zip(middle.as_chunks::<4>().0) {
                rest[unit] = [
                    middle[0] * high,
                    middle[1] * high,
                    middle[2] * high,
                    middle[3] * high,
                ];
            }
        }
        // Four middle states by two vectors of low ones: eight products in registers.
        let width = S::f64s::LEN;
        for first_low in (0..LOW).step_by(2 * width) {
            let strip = &self.low.as_chunks::<16>().0[first_low / 16 * high.len()..][..high.len()];
            let within = first_low % 16 / (2 * width) * (2 * width);
            for (quad, rest) in tile.rest.iter().enumerate() {
                let place =
                    |index: usize| (4 * quad + index / 2) * LOW + first_low + index % 2 * width;
                let mut products = [S::f64s::splat(simd, 0.0); 8];
                for (index, product) in products.iter_mut().enumerate() {
                    *product = S::f64s::from_slice(simd, &tile.mantissas[place(index)..][..width]);
                }
                for (low, rest) in strip.iter().zip(rest) {
                    let first = S::f64s::from_slice(simd, &low[within..][..width]);
                    let second = S::f64s::from_slice(simd, &low[within + width..][..width]);
                    for middle in 0..4 {
                        products[2 * middle] *= first + rest[middle];
                        products[2 * middle + 1] *= second + rest[middle];
                    }
                }
                for (index, product) in products.into_iter().enumerate() {
                    let exponents = &mut tile.exponents[place(index)..][..width];
                    (S::u64s::from_slice(simd, exponents) + (product.to_bits() >> 52))
                        .store_slice(exponents);
                    let mantissa =
                        S::f64s::from_bits((product.to_bits() & (u64::MAX >> 12)) | 1f64.to_bits());
                    mantissa.store_slice(&mut tile.mantissas[place(index)..][..width]);
                }
            }
        }
    }
}

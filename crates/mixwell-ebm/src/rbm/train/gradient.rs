//! The centred gradient of the weights, and their step along it.
//!
//! Every row `n` of either phase has a share `s_n`, which is negative for a chain. With `y_n = s_n
//! (h_n - lambda)`, the gradient of row `i` of the weights is `sum_n (x_ni - mu_i) y_n`, where `mu` and
//! `lambda` are the layers' means. Codes that are zero add nothing to the first term, so its cost is
//! one row of additions for each code that is on.

use fearless_simd::{f32x16, prelude::*};
use mixwell_core::simd::{self, dispatch};
use rayon::prelude::*;

use super::ascent::{Rule, Tensor};
use crate::projection::Panels;

/// The rows of weights that are updated together: one word of each state's bits.
const BAND: usize = 64;

/// One row of either phase.
pub(super) struct Row<'a> {
    pub(super) words: &'a [u64],
    pub(super) reals: &'a [f32],
    pub(super) hidden_means: &'a [f32],
    pub(super) share: f32,
}

/// The rows of one update, with their `y_n`.
pub(super) struct Statistics<'a> {
    rows: &'a [Row<'a>],
    deviations: Deviations,
    /// The sum of `y_n` over all the rows, which is the gradient of the hidden bias.
    pub(super) total: Vec<f32>,
    /// Its sum over the batch alone.
    pub(super) batch_total: Vec<f32>,
}

enum Deviations {
    /// In multiples of [`STEP`], which add twice as fast and stay in first-level cache.
    Rounded(Panels<i16>),
    Real(Panels<f32>),
}

/// A sum of some of the `y_n` lies between -1 and 1, so in these steps it fits 16 bits.
const STEP: f32 = 1.0 / 32_000.0;
/// With no more rows than this, the error of a rounded hidden mean is at most 0.004.
const MOST_ROUNDED_ROWS: usize = 512;

/// For each code of a band, the rows in which it is not zero, with its value there.
type Terms = Vec<Vec<(u32, f32)>>;

impl<'a> Statistics<'a> {
    pub(super) fn new(rows: &'a [Row<'a>], hidden_centre: &[f32]) -> Self {
        let hidden = hidden_centre.len();
        let mut deviations = match rows.len() <= MOST_ROUNDED_ROWS && rows[0].reals.is_empty() {
            true => Deviations::Rounded(Panels::zeros(rows.len(), hidden)),
            false => Deviations::Real(Panels::zeros(rows.len(), hidden)),
        };
        let mut deviation = vec![0.0; deviations.width()];
        let (mut total, mut batch_total) = (vec![0.0; hidden], Vec::new());
        dispatch!(simd::level(), _ => for (index, row) in rows.iter().enumerate() {
            if 2 * index == rows.len() {
                batch_total.clone_from(&total);
            }
            let (pairs, share) = (row.hidden_means.iter().zip(hidden_centre), row.share);
            for (deviation, (mean, centre)) in deviation.iter_mut().zip(pairs) {
                *deviation = share * (mean - centre);
            }
            match &mut deviations {
                Deviations::Rounded(panels) => panels.round_into_row(index, &mut deviation, STEP),
                Deviations::Real(panels) => panels.set_row(index, &deviation),
            }
            add_scaled(&mut total, 1.0, &deviation);
        });
        Self {
            rows,
            deviations,
            total,
            batch_total,
        }
    }

    /// Sets `products` to `sum_n x_ni y_n` for the `codes` of one band, and returns `sum_n x_ni s_n`.
    fn multiply(
        &self,
        band: usize,
        codes: usize,
        terms: &mut Terms,
        products: &mut Vec<f32>,
    ) -> Vec<f32> {
        terms.resize_with(codes, || Vec::with_capacity(self.rows.len()));
        terms.iter_mut().for_each(Vec::clear);
        let mut slopes = vec![0.0; codes];
        for (index, row) in (0..).zip(self.rows) {
            let mut add = |code: usize, value: f32| {
                terms[code].push((index, value));
                slopes[code] += value * row.share;
            };
            let mut word = row.words.get(band).copied().unwrap_or(0);
            while word != 0 {
                add(word.trailing_zeros() as usize, 1.0);
                word &= word - 1;
            }
            for (code, &value) in row.reals.iter().skip(BAND * band).take(codes).enumerate() {
                add(code, value);
            }
        }
        products.resize(codes * self.deviations.width(), 0.0);
        let terms = |code: usize| {
            terms[code]
                .iter()
                .map(|&(row, value)| (row as usize, value))
        };
        match &self.deviations {
            Deviations::Rounded(panels) => {
                panels.add_rows(|code| terms(code).map(|(row, _)| row), STEP, products);
            }
            Deviations::Real(panels) => panels.combine(terms, products),
        }
        slopes
    }
}

impl Deviations {
    fn width(&self) -> usize {
        match self {
            Self::Rounded(panels) => panels.width(),
            Self::Real(panels) => panels.width(),
        }
    }
}

/// All that one step of the weights depends on.
pub(super) struct WeightStep<'a> {
    pub(super) statistics: &'a Statistics<'a>,
    pub(super) visible_centre: &'a [f32],
    pub(super) hidden_centre: &'a [f32],
    pub(super) rule: Rule,
    pub(super) decay: f32,
}

/// What one band's step leaves for the biases, and for rounding the weights.
pub(super) struct BandSums {
    /// For each code, the gradient of its bias.
    pub(super) slopes: Vec<f32>,
    /// For each code, its row of steps times the hidden centre.
    pub(super) visible_shift: Vec<f32>,
    /// For each hidden unit, its column of steps times the visible centre.
    pub(super) hidden_shift: Vec<f32>,
    /// For each hidden unit, the sum of the sizes of its new weights.
    pub(super) column_sizes: Vec<f32>,
    /// The largest such sum along a row, or twice the largest size.
    pub(super) row_span: f32,
}

impl WeightStep<'_> {
    /// Steps every band. The bands are fixed, so threads change no sum.
    pub(super) fn take(&self, weights: &mut Tensor, in_parallel: bool) -> Vec<BandSums> {
        let mut averages = &mut weights.averages[..];
        let bands = weights.values.chunks_mut(BAND * self.hidden_centre.len());
        let bands = bands.enumerate().map(|(band, weights)| {
            let own = averages.split_off_mut(..self.rule.averages() * weights.len());
            (band, weights, own.unwrap_or_default())
        });
        if in_parallel {
            let bands = bands.collect::<Vec<_>>().into_par_iter();
            return bands
                .map_init(Default::default, |scratch, band| {
                    self.step_band(scratch, band)
                })
                .collect();
        }
        let scratch = &mut Default::default();
        bands.map(|band| self.step_band(scratch, band)).collect()
    }

    fn step_band(
        &self,
        (terms, products): &mut (Terms, Vec<f32>),
        (band, weights, averages): (usize, &mut [f32], &mut [f32]),
    ) -> BandSums {
        let (hidden, rule, decay) = (self.hidden_centre.len(), self.rule, self.decay);
        let codes = weights.len() / hidden;
        let mut sums = BandSums {
            slopes: self.statistics.multiply(band, codes, terms, products),
            visible_shift: Vec::with_capacity(codes),
            hidden_shift: vec![0.0; hidden],
            column_sizes: vec![0.0; hidden],
            row_span: 0.0,
        };
        let (width, per_row) = (products.len() / codes, rule.averages() * hidden);
        dispatch!(simd::level(), simd => for (code, weights) in weights.chunks_mut(hidden).enumerate() {
            let steps = &mut products[code * width..][..hidden];
            let centre = self.visible_centre[BAND * band + code];
            for ((slope, total), weight) in steps.iter_mut().zip(&self.statistics.total).zip(&*weights) {
                *slope -= centre * total + decay * weight;
            }
            rule.make_steps(steps, &mut averages[code * per_row..][..per_row]);
            sums.add_row(simd, weights, steps, centre, self.hidden_centre);
        });
        sums
    }
}

impl BandSums {
    /// Adds `steps` to one row of `weights`, and takes note of both.
    #[inline(always)]
    fn add_row<S: Simd>(
        &mut self,
        simd: S,
        weights: &mut [f32],
        steps: &[f32],
        centre: f32,
        hidden_centre: &[f32],
    ) {
        let [mut shift, mut span, mut peak] = [f32x16::splat(simd, 0.0); 3];
        let (weights, last_weights) = weights.as_chunks_mut::<16>();
        let (steps, last_steps) = steps.as_chunks::<16>();
        let (centres, last_centres) = hidden_centre.as_chunks::<16>();
        let (shifts, last_shifts) = self.hidden_shift.as_chunks_mut::<16>();
        let (sizes, last_sizes) = self.column_sizes.as_chunks_mut::<16>();
        for index in 0..weights.len() {
            let step = f32x16::load_array_ref(simd, &steps[index]);
            let weight = f32x16::load_array_ref(simd, &weights[index]) + step;
            weight.store_array(&mut weights[index]);
            (f32x16::load_array_ref(simd, &shifts[index]) + step * centre)
                .store_array(&mut shifts[index]);
            (f32x16::load_array_ref(simd, &sizes[index]) + weight.abs())
                .store_array(&mut sizes[index]);
            shift += step * f32x16::load_array_ref(simd, &centres[index]);
            (span, peak) = (span + weight.abs(), peak.max(weight.abs()));
        }
        let (mut shift, mut span, mut peak) =
            (shift.reduce_sum(), span.reduce_sum(), peak.reduce_max());
        for (index, (weight, step)) in last_weights.iter_mut().zip(last_steps).enumerate() {
            *weight += step;
            last_shifts[index] += step * centre;
            last_sizes[index] += weight.abs();
            shift += step * last_centres[index];
            (span, peak) = (span + weight.abs(), peak.max(weight.abs()));
        }
        self.visible_shift.push(shift);
        self.row_span = self.row_span.max(span).max(2.0 * peak);
    }
}

#[inline(always)]
pub(super) fn add_scaled(sums: &mut [f32], factor: f32, values: &[f32]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += factor * value;
    }
}

/// For slices of one length.
#[inline(always)]
pub(super) fn dot<S: Simd>(simd: S, left: &[f32], right: &[f32]) -> f32 {
    let ((left, left_tail), (right, right_tail)) = (left.as_chunks(), right.as_chunks());
    let mut sums = f32x16::splat(simd, 0.0);
    for (left, right) in left.iter().zip(right) {
        sums += f32x16::load_array_ref(simd, left) * f32x16::load_array_ref(simd, right);
    }
    let tail = left_tail.iter().zip(right_tail);
    tail.fold(sums.reduce_sum(), |sum, (left, right)| sum + left * right)
}

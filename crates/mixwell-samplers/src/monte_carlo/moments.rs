//! The first four moments of a stream of values, and the estimate of their mean.

use fearless_simd::{f64x8, prelude::*};
use mixwell_core::simd::{self, dispatch};
use serde::{Deserialize, Serialize};

use super::Reason;
use crate::Estimate;

/// How many draws must carry the variance before the standard error is believed.
pub(super) const MIN_CARRIERS: f64 = 30.0;
/// A standard deviation below this fraction of the mean is rounding.
const ROUNDING: f64 = 1e-13;

/// The mean and central sums of values, in units of `2^exponent` so that none underflows or overflows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Moments {
    pub(crate) count: f64,
    pub(crate) exponent: f64,
    pub(crate) mean: f64,
    /// The sums of the deviations' squares, cubes and fourth powers.
    pub(crate) sums: [f64; 3],
}

impl Default for Moments {
    fn default() -> Self {
        Self {
            count: 0.0,
            exponent: f64::MIN,
            mean: 0.0,
            sums: [0.0; 3],
        }
    }
}

/// Sums `terms` over eight lanes, so that the bits are the same at every SIMD level. The columns are
/// padded with values at which the terms are zero.
#[inline(always)]
pub(crate) fn lane_sums<S: Simd, const C: usize, const N: usize>(
    simd: S,
    columns: [&[f64]; C],
    padding: [f64; C],
    terms: impl Fn([f64x8<S>; C]) -> [f64x8<S>; N],
) -> [f64; N] {
    let (whole, mut lanes) = (columns[0].len() / 8, [f64x8::splat(simd, 0.0); C]);
    for c in 0..C {
        let (mut tail, rest) = ([padding[c]; 8], &columns[c][8 * whole..]);
        tail[..rest.len()].copy_from_slice(rest);
        lanes[c] = f64x8::load_array(simd, tail);
    }
    let mut sums = terms(lanes);
    for k in 0..whole {
        for c in 0..C {
            lanes[c] = f64x8::load_array_ref(simd, &columns[c].as_chunks().0[k]);
        }
        let terms = terms(lanes);
        for n in 0..N {
            sums[n] += terms[n];
        }
    }
    let mut totals = [0.0; N];
    for n in 0..N {
        totals[n] = sums[n].reduce_sum();
    }
    totals
}

impl Moments {
    /// The moments of `values`, which are in units of `2^exponent`; none if some are not finite.
    pub(crate) fn of(values: &[f64], exponent: f64) -> Option<Self> {
        dispatch!(simd::level(), simd => Self::of_lanes(simd, values, exponent))
    }

    #[inline(always)]
    fn of_lanes<S: Simd>(simd: S, values: &[f64], exponent: f64) -> Option<Self> {
        let count = values.len() as f64;
        // Offsets from the first value keep the mean of equal values exact.
        let first = values.first().copied().unwrap_or_default();
        let [sum, spread] = lane_sums(
            simd,
            [values],
            [first],
            #[inline(always)]
            |[x]| [x - first, (x - first).abs()],
        );
        let (mean, size) = (first + sum / count, first.abs() + spread);
        if size == 0.0 {
            return Some(Self {
                count,
                ..Self::default()
            });
        }
        let power = size.log2().floor().max(-1000.0);
        let scale = (-power).exp2();
        let sums = lane_sums(
            simd,
            [values],
            [mean],
            #[inline(always)]
            |[x]| {
                let deviation = (x - mean) * scale;
                let square = deviation * deviation;
                [square, square * deviation, square * square]
            },
        );
        size.is_finite().then_some(Self {
            count,
            exponent: exponent + power,
            mean: mean * scale,
            sums,
        })
    }

    /// The same moments in units of `2^exponent`.
    pub(crate) fn in_units(self, exponent: f64) -> Self {
        let scale = (self.exponent - exponent).exp2();
        let ([squares, cubes, fourths], square) = (self.sums, scale * scale);
        Self {
            count: self.count,
            exponent,
            mean: self.mean * scale,
            sums: [
                squares * square,
                cubes * square * scale,
                fourths * square * square,
            ],
        }
    }

    /// Pools two samples (Pébay 2008).
    pub(crate) fn merge(&mut self, later: Self) {
        if later.count == 0.0 {
            return;
        }
        let exponent = self.exponent.max(later.exponent);
        let (a, b) = (self.in_units(exponent), later.in_units(exponent));
        let (count, gap) = (a.count + b.count, b.mean - a.mean);
        let (p, q) = (a.count / count, b.count / count);
        let between = count * p * q * gap * gap;
        let ([a2, a3, a4], [b2, b3, b4]) = (a.sums, b.sums);
        *self = Self {
            count,
            exponent,
            mean: a.mean + q * gap,
            sums: [
                a2 + b2 + between,
                a3 + b3 + gap * (between * (p - q) + 3.0 * (p * b2 - q * a2)),
                a4 + b4
                    + gap
                        * gap
                        * (between * (p * p - p * q + q * q) + 6.0 * (p * p * b2 + q * q * a2))
                    + 4.0 * gap * (p * b3 - q * a3),
            ],
        };
    }

    /// `x`, which is in these moments' units, in ordinary ones.
    pub(crate) fn unscaled(self, x: f64) -> f64 {
        let half = (0.5 * self.exponent).floor();
        x * half.exp2() * (self.exponent - half).exp2()
    }

    /// The standard error of the mean, in these moments' units.
    pub(crate) fn scaled_error(self) -> f64 {
        match self.count > 1.0 {
            true => (self.sums[0] / (self.count * (self.count - 1.0))).sqrt(),
            false => f64::INFINITY,
        }
    }

    /// Why the variance cannot be believed, if a few draws carry it.
    ///
    /// `(sum d^2)^2 / sum d^4` counts the hits of a rare event, is about a third of the draws for
    /// normal values, and stays small however many are made when the variance is infinite.
    pub(crate) fn erratic(self) -> Option<Reason> {
        let [squares, _, fourths] = self.sums;
        let is_rounding = squares <= self.count * (ROUNDING * self.mean).powi(2);
        let carriers = squares * squares / fourths;
        (!is_rounding && carriers < MIN_CARRIERS).then_some(Reason::Erratic { carriers })
    }

    /// The mean, with its error and verdict.
    pub(crate) fn estimate(self) -> Estimate<Reason> {
        let error = self.unscaled(self.scaled_error());
        judged(self.unscaled(self.mean), error, self.erratic())
    }
}

/// An estimate with a normal error. An error of zero means only that nothing was seen to vary.
pub(crate) fn judged(value: f64, std_error: f64, doubt: Option<Reason>) -> Estimate<Reason> {
    let (std_error, doubt) = match std_error > 0.0 && std_error.is_finite() && value.is_finite() {
        true => (std_error, doubt),
        false if value.is_finite() => (f64::INFINITY, Some(Reason::NoVariation)),
        false => (f64::INFINITY, Some(Reason::Overflow)),
    };
    let mut estimate = Estimate::normal(value, std_error);
    estimate.verdict.failures.extend(doubt);
    estimate
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn merging_gives_the_moments_of_the_whole(
            values in prop::collection::vec(-1.0..9.0f64, 2..60),
            cut in any::<prop::sample::Index>(),
            power in -900..900,
        ) {
            let scaled: Vec<f64> = values.iter().map(|x| x * 2f64.powi(power)).collect();
            let (first, second) = scaled.split_at(cut.index(values.len()));
            let mut merged = Moments::of(first, 0.0).unwrap();
            merged.merge(Moments::of(second, 0.0).unwrap());
            let merged = merged.in_units(power.into());
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            prop_assert!((merged.mean - mean).abs() < 1e-12);
            for (sum, order) in merged.sums.into_iter().zip(2..) {
                let direct: f64 = values.iter().map(|x| (x - mean).powi(order)).sum();
                prop_assert!((sum - direct).abs() < 1e-8);
            }
        }
    }
}

//! Passes over a slice, in vectors of fixed width so that every SIMD level gives the same bits.

use fearless_simd::{dispatch, f64x4, f64x8, prelude::*};
use mixwell_core::simd::level;

/// How many lags [`lag_products`] takes at once: enough sums to keep the multipliers busy.
pub(super) const LAGS: usize = 8;

/// The least and greatest of some values, both NaN if any value is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Extent {
    pub(crate) low: f64,
    pub(crate) high: f64,
}

impl Extent {
    pub(crate) fn is_finite(self) -> bool {
        self.low.is_finite() && self.high.is_finite()
    }

    pub(crate) fn is_point(self) -> bool {
        self.low == self.high
    }
}

pub(crate) fn extent(values: &[f64]) -> Extent {
    #[inline(always)]
    fn kernel<S: Simd>(simd: S, values: &[f64]) -> Extent {
        let splat = |x| f64x8::splat(simd, x);
        let (mut low, mut high) = (splat(f64::INFINITY), splat(f64::NEG_INFINITY));
        // A sum of magnitudes is NaN only if a value is.
        let mut magnitudes = splat(0.0);
        let (chunks, tail) = values.as_chunks::<8>();
        for chunk in chunks {
            let x = f64x8::load_array_ref(simd, chunk);
            (low, high, magnitudes) = (low.min(x), high.max(x), magnitudes + x.abs());
        }
        let has_nan = magnitudes.reduce_sum().is_nan() || tail.iter().any(|x| x.is_nan());
        let finish = |lanes: f64x8<S>, pick: fn(f64, f64) -> f64| match has_nan {
            true => f64::NAN,
            false => lanes
                .as_slice()
                .iter()
                .chain(tail)
                .copied()
                .fold(f64::NAN, pick),
        };
        Extent {
            low: finish(low, f64::min),
            high: finish(high, f64::max),
        }
    }
    dispatch!(level(), simd => kernel(simd, values))
}

/// The mean of at least one value. It is exact if they are all equal.
pub(super) fn mean(values: &[f64]) -> f64 {
    #[inline(always)]
    fn kernel<S: Simd>(simd: S, values: &[f64]) -> f64 {
        let (pivot, (chunks, tail)) = (values[0], values.as_chunks::<8>());
        let mut sums = f64x8::splat(simd, 0.0);
        for chunk in chunks {
            sums += f64x8::load_array_ref(simd, chunk) - pivot;
        }
        let sum = sums.reduce_sum() + tail.iter().map(|x| x - pivot).sum::<f64>();
        pivot + sum / values.len() as f64
    }
    dispatch!(level(), simd => kernel(simd, values))
}

/// Subtracts `mean` from each value, and returns the sum of their squares.
pub(super) fn centre(values: &mut [f64], mean: f64) -> f64 {
    #[inline(always)]
    fn kernel<S: Simd>(simd: S, values: &mut [f64], mean: f64) -> f64 {
        let (chunks, tail) = values.as_chunks_mut::<8>();
        let mut squares = f64x8::splat(simd, 0.0);
        for chunk in chunks {
            let deviation = f64x8::load_array_ref(simd, chunk) - mean;
            squares += deviation * deviation;
            deviation.store_array(chunk);
        }
        tail.iter_mut().for_each(|x| *x -= mean);
        squares.reduce_sum() + tail.iter().map(|x| x * x).sum::<f64>()
    }
    dispatch!(level(), simd => kernel(simd, values, mean))
}

/// `sum(x[t] x[t + lag])` for [`LAGS`] lags from `first` on.
pub(super) fn lag_products(x: &[f64], first: usize) -> [f64; LAGS] {
    #[inline(always)]
    fn kernel<S: Simd>(simd: S, x: &[f64], later: &[f64]) -> [f64; LAGS] {
        let mut sums = [f64x4::splat(simd, 0.0); LAGS];
        let mut previous = f64x4::splat(simd, 0.0);
        let steps = later.len().saturating_sub(3) / 4;
        // Each unaligned load serves two lags four apart, against this block and the one before.
        for (early, late) in x.as_chunks::<4>().0[..steps]
            .iter()
            .zip(later.windows(7).step_by(4))
        {
            let early = f64x4::load_array_ref(simd, early);
            for lag in 0..4 {
                let late = f64x4::from_slice(simd, &late[lag..lag + 4]);
                sums[lag] = early.mul_add_precise(late, sums[lag]);
                sums[lag + 4] = previous.mul_add_precise(late, sums[lag + 4]);
            }
            previous = early;
        }
        let mut totals = [0.0; LAGS];
        for (lag, total) in totals.iter_mut().enumerate() {
            let done = 4 * steps.saturating_sub(lag / 4);
            let rest = x[done..]
                .iter()
                .zip(later.get(done + lag..).unwrap_or_default());
            *total = sums[lag].reduce_sum() + rest.map(|(a, b)| a * b).sum::<f64>();
        }
        totals
    }
    let later = x.get(first..).unwrap_or_default();
    dispatch!(level(), simd => kernel(simd, x, later))
}

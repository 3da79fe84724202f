//! Autocovariances, computed only as far as they are asked for.

use rayon::prelude::*;
use realfft::RealFftPlanner;

use super::kernels::{LAGS, lag_products};

/// Past this lag it is cheaper to take all the rest from a Fourier transform.
const LAST_DIRECT_LAG: usize = 320;
/// The fewest values that are worth handing to another thread.
pub(super) const PARALLEL_VALUES: usize = 1 << 15;

/// The mean autocovariance of centred series of one length, with that length as divisor.
pub(crate) struct Autocovariance<'a> {
    series: &'a [&'a [f64]],
    /// The lagged products known so far, summed over the series.
    products: Vec<f64>,
}

impl<'a> Autocovariance<'a> {
    pub(crate) fn new(series: &'a [&'a [f64]]) -> Self {
        Self {
            series,
            products: Vec::with_capacity(8 * LAGS),
        }
    }

    /// The value at a `lag` below the series' length. All lags up to `k` cost
    /// `O(n min(k, log n))`.
    pub(crate) fn at(&mut self, lag: usize) -> f64 {
        while self.products.len() <= lag {
            match self.is_worth_extending() {
                true => self.extend(),
                false => self.transform(),
            }
        }
        self.products[lag] / (self.series.len() * self.series[0].len()) as f64
    }

    /// False once the last direct lag is reached, or a slow decay shows that it will be.
    fn is_worth_extending(&self) -> bool {
        match self.products[..] {
            [first, .., last] if self.products.len() >= 4 * LAGS && last > 0.8 * first => false,
            _ => self.products.len() < LAST_DIRECT_LAG,
        }
    }

    fn extend(&mut self) {
        let first = self.products.len();
        let of_series = |series: &&[f64]| lag_products(series, first);
        let parts: Vec<_> = match self.series[0].len() < PARALLEL_VALUES {
            true => self.series.iter().map(of_series).collect(),
            false => self.series.par_iter().map(of_series).collect(),
        };
        let total = |lag| {
            parts
                .iter()
                .map(|part: &[f64; LAGS]| part[lag])
                .sum::<f64>()
        };
        self.products.extend((0..LAGS).map(total));
    }

    /// Sums the series' power spectra. That sum is real and even, so the same forward transform
    /// turns it into the products.
    fn transform(&mut self) {
        let length = self.series[0].len();
        // The least size with small prime factors that keeps the series' ends from wrapping round.
        let fitting = |odd: usize| 2 * odd * length.div_ceil(odd).next_power_of_two();
        let size = [3, 5, 9, 15, 25]
            .map(fitting)
            .into_iter()
            .fold(fitting(1), usize::min);
        let fft = RealFftPlanner::<f64>::new().plan_fft_forward(size);
        let (mut input, mut spectrum) = (fft.make_input_vec(), fft.make_output_vec());
        let mut scratch = fft.make_scratch_vec();
        let mut forward = |input: &mut [f64], spectrum: &mut [_]| {
            fft.process_with_scratch(input, spectrum, &mut scratch)
                .expect("the plan made the buffers");
        };
        let mut power = vec![0.0; spectrum.len()];
        for series in self.series {
            input[..length].copy_from_slice(series);
            input[length..].fill(0.0);
            forward(&mut input, &mut spectrum);
            for (sum, term) in power.iter_mut().zip(&spectrum) {
                *sum += term.norm_sqr();
            }
        }
        for (k, value) in input.iter_mut().enumerate() {
            *value = power[k.min(size - k)] / size as f64;
        }
        forward(&mut input, &mut spectrum);
        let rest = &spectrum[self.products.len()..length];
        self.products.extend(rest.iter().map(|term| term.re));
    }
}

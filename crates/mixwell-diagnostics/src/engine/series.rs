//! R-hat and effective sample size of a column, as it stands.

use super::Autocovariance;
use super::kernels::{Extent, centre, mean};
use crate::statistic::finite;
use crate::{Statistic, Undefined};

/// The first and last half of each chain. An odd chain's middle draw is in neither.
pub(crate) fn halves(column: &[f64], length: usize) -> impl Iterator<Item = &[f64]> + Clone {
    let split = column.chunks_exact(length);
    split.flat_map(move |chain| [&chain[..length / 2], &chain[length.div_ceil(2)..]])
}

/// The mean of `values`, and their variance with divisor `n - 1`, or zero for one value.
pub(crate) fn mean_and_variance(values: &[f64]) -> (f64, f64) {
    let mean = mean(values);
    let squares: f64 = values.iter().map(|x| (x - mean).powi(2)).sum();
    (mean, squares / (values.len() - 1).max(1) as f64)
}

/// A finite column's mean and spread, and the unit in which its deviations were written out.
pub(crate) struct Standardized {
    pub(crate) mean: f64,
    pub(crate) sd: Statistic,
    pub(crate) unit: f64,
}

impl Standardized {
    /// Fills `out` with deviations from the mean, scaled so that their powers stay in range.
    pub(crate) fn new(column: &[f64], extent: Extent, out: &mut [f64]) -> Result<Self, Undefined> {
        if !extent.is_finite() {
            return Err(Undefined::NonFinite);
        }
        // A power of two scales exactly.
        let exponent = (extent.high.abs().max(extent.low.abs()).log2()).clamp(-1000.0, 1000.0);
        let (unit, scale) = (2f64.powi(exponent as i32), 2f64.powi(-exponent as i32));
        let pivot = column[0] * scale;
        for (out, x) in out.iter_mut().zip(column) {
            *out = x * scale - pivot;
        }
        let offset = mean(out);
        let squares = centre(out, offset);
        let sd = match column.len() {
            1 => Err(Undefined::TooFew),
            count => finite((squares / (count - 1) as f64).sqrt() * unit),
        };
        Ok(Self {
            mean: (pivot + offset) * unit,
            sd,
            unit,
        })
    }
}

/// Chains or half-chains, each less its own mean.
pub(crate) struct Centred<'a> {
    pub(crate) series: Vec<&'a [f64]>,
    pub(crate) means: Vec<f64>,
    /// The mean of the series' variances, with divisor `n`.
    pub(crate) within: f64,
}

impl<'a> Centred<'a> {
    /// Centres each half of each chain of a finite column.
    pub(crate) fn split(column: &'a mut [f64], length: usize) -> Result<Self, Undefined> {
        if length < 4 {
            return Err(Undefined::TooFew);
        }
        Ok(Self::new(column.chunks_exact_mut(length).flat_map(
            |chain| {
                let (first, rest) = chain.split_at_mut(length / 2);
                [first, &mut rest[length % 2..]]
            },
        )))
    }

    /// Centres finite series of one length.
    pub(crate) fn new(pieces: impl Iterator<Item = &'a mut [f64]>) -> Self {
        let (mut series, mut means, mut squares) = (Vec::new(), Vec::new(), 0.0);
        for piece in pieces {
            let mean = mean(piece);
            squares += centre(piece, mean);
            means.push(mean);
            series.push(&*piece);
        }
        Self {
            within: squares / (series.len() * series[0].len()) as f64,
            series,
            means,
        }
    }

    /// `W`, the mean of the unbiased variances, and `var+`, which adds the spread of the means.
    fn variances(&self) -> Result<(f64, f64), Undefined> {
        let length = self.series[0].len() as f64;
        match self.within + mean_and_variance(&self.means).1 {
            0.0 => Err(Undefined::Constant),
            pooled => Ok((self.within * length / (length - 1.0), pooled)),
        }
    }

    pub(crate) fn rhat(&self) -> Statistic {
        match self.variances()? {
            (0.0, _) => Err(Undefined::Frozen),
            (within, pooled) => finite((pooled / within).sqrt()),
        }
    }

    /// The integrated autocorrelation time, by Geyer's initial monotone sequence: sums of pairs of
    /// autocorrelations, made non-increasing and cut at the first that is not positive.
    pub(crate) fn autocorrelation_time(&self) -> Statistic {
        let length = self.series[0].len();
        if length < 3 {
            return Err(Undefined::TooFew);
        }
        let (within, pooled) = self.variances()?;
        let mut autocovariance = Autocovariance::new(&self.series);
        let mut correlation = |lag| 1.0 - (within - autocovariance.at(lag)) / pooled;
        let mut bound = 1.0 + correlation(1);
        let mut time = 2.0 * bound - 1.0;
        for lag in (2..length - 3).step_by(2) {
            let even = correlation(lag);
            let pair = even + correlation(lag + 1);
            if pair <= 0.0 || lag + 5 >= length {
                // Half of the last pair steadies the estimate for antithetic chains.
                time += if pair >= 0.0 { even } else { even.max(0.0) };
                break;
            }
            bound = bound.min(pair);
            time += 2.0 * bound;
        }
        finite(time.max(1.0 / self.count().log10()))
    }

    pub(crate) fn ess(&self) -> Statistic {
        Ok(self.count() / self.autocorrelation_time()?)
    }

    fn count(&self) -> f64 {
        (self.series.len() * self.series[0].len()) as f64
    }
}

//! Counts in bins of equal width.

use mixwell_core::{Error, Result};
use serde::{Deserialize, Serialize};

const MAX_BINS: usize = 1 << 24;

/// A histogram with equal bins. Each holds its lower edge, and the last its upper edge too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Histogram {
    low: f64,
    high: f64,
    counts: Vec<u64>,
    outside: u64,
}

impl Histogram {
    /// An empty histogram from `low` to `high`.
    pub fn new(low: f64, high: f64, bins: usize) -> Result<Self> {
        if !(1..=MAX_BINS).contains(&bins) {
            let problem = format!("{bins} is not from 1 to {MAX_BINS}");
            return Err(Error::invalid("number of bins", problem));
        }
        if !(low < high && (high - low).is_finite()) {
            let problem = format!("{low:e} to {high:e} has no finite, positive width");
            return Err(Error::invalid("histogram range", problem));
        }
        Ok(Self {
            low,
            high,
            counts: vec![0; bins],
            outside: 0,
        })
    }

    /// The histogram of `values` over the range of the finite ones, or around their one value.
    pub fn of(values: &[f64], bins: usize) -> Result<Self> {
        let finite = values.iter().copied().filter(|x| x.is_finite());
        let (Some(low), Some(high)) = (finite.clone().reduce(f64::min), finite.reduce(f64::max))
        else {
            return Err(Error::invalid("values", "none is finite"));
        };
        let margin = if low == high {
            0.5f64.max(1e-9 * low.abs())
        } else {
            0.0
        };
        let mut histogram = Self::new(low - margin, high + margin, bins)?;
        histogram.extend(values.iter().copied());
        Ok(histogram)
    }

    /// Counts one value.
    pub fn push(&mut self, value: f64) {
        if (self.low..=self.high).contains(&value) {
            let bins = self.counts.len();
            let bin = (value - self.low) / (self.high - self.low) * bins as f64;
            self.counts[(bin as usize).min(bins - 1)] += 1;
        } else {
            self.outside += 1;
        }
    }

    /// How many values fell in each bin.
    pub fn counts(&self) -> &[u64] {
        &self.counts
    }

    /// How many values fell in no bin, NaN included.
    pub fn outside(&self) -> u64 {
        self.outside
    }

    /// The edges of the bins, of which there is one more than bins.
    pub fn edges(&self) -> impl ExactSizeIterator<Item = f64> {
        (0..self.counts.len() + 1).map(|k| self.low + k as f64 * self.bin_width())
    }

    /// Each bin's share of all values counted, per unit of width.
    pub fn densities(&self) -> impl ExactSizeIterator<Item = f64> {
        let total = (self.counts.iter().sum::<u64>() + self.outside).max(1) as f64;
        self.counts
            .iter()
            .map(move |&count| count as f64 / total / self.bin_width())
    }

    fn bin_width(&self) -> f64 {
        (self.high - self.low) / self.counts.len() as f64
    }
}

impl Extend<f64> for Histogram {
    fn extend<I: IntoIterator<Item = f64>>(&mut self, values: I) {
        values.into_iter().for_each(|value| self.push(value));
    }
}

//! Statistics of runs that store nothing. Each takes constant memory and merges across threads;
//! merge in a fixed order to get the same bits every time.

use mixwell_core::Estimate;
use serde::{Deserialize, Serialize};

use crate::{Statistic, Undefined, student_t_95};

/// The running mean and variance, by Welford's (1962) update and the merge of Chan, Golub and
/// LeVeque (1983). Neither loses digits to a large mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    count: u64,
    mean: f64,
    /// The sum of squared deviations from the mean.
    squares: f64,
}

impl Moments {
    /// The moments of no values.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds one value.
    #[inline]
    pub fn push(&mut self, value: f64) {
        self.count += 1;
        let deviation = value - self.mean;
        self.mean += deviation / self.count as f64;
        self.squares += deviation * (value - self.mean);
    }

    /// Adds all the values that `other` has seen.
    pub fn merge(&mut self, other: &Self) {
        if self.count == 0 {
            *self = *other;
        } else if other.count > 0 {
            let share = other.count as f64 / (self.count + other.count) as f64;
            let gap = other.mean - self.mean;
            self.mean += gap * share;
            self.squares += other.squares + gap * gap * self.count as f64 * share;
            self.count += other.count;
        }
    }

    /// How many values were added.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Their mean.
    pub fn mean(&self) -> Statistic {
        match self.count {
            0 => Err(Undefined::TooFew),
            _ if self.mean.is_finite() => Ok(self.mean),
            _ => Err(Undefined::NonFinite),
        }
    }

    /// Their variance, with divisor `n - 1`.
    pub fn variance(&self) -> Statistic {
        self.mean()?;
        match self.count {
            1 => Err(Undefined::TooFew),
            count => crate::statistic::finite(self.squares / (count - 1) as f64),
        }
    }

    /// The standard error of their mean, if they are independent.
    pub fn std_error(&self) -> Statistic {
        Ok((self.variance()? / self.count as f64).sqrt())
    }
}

/// Why the error from [`BatchMeans`] is in doubt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(tag = "reason", rename_all = "snake_case")]
#[non_exhaustive]
pub enum BatchReason {
    /// There is no error to give.
    #[error("the error cannot be estimated: {cause}")]
    NoError {
        /// Why not.
        cause: Undefined,
    },
    /// Batches are not long enough to be independent, so the error is understated.
    #[error(
        "the run is too short for its autocorrelation: it is worth {ess:.0} independent draws, and {needed:.0} are needed"
    )]
    ShortBatches {
        /// The effective sample size that the batches imply.
        ess: f64,
        /// The least that makes them long enough.
        needed: f64,
    },
    /// A warning: the error is zero because nothing varied.
    #[error("every value was the same")]
    Constant,
}

/// The mean of a correlated series, with an error from the spread of the means of 32 to 63
/// consecutive batches. Whenever there are 64, neighbours join.
///
/// Flegal, Haran and Jones (2008), *Markov chain Monte Carlo: can we trust the third significant
/// figure?*
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BatchMeans {
    /// The moments of all values but the pending ones.
    settled: Moments,
    batch_size: u64,
    means: Vec<f64>,
    pending: Pending,
}

/// The batch being filled, as sums about its first value: a push needs no division.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Pending {
    count: u64,
    pivot: f64,
    sum: f64,
    squares: f64,
}

impl Pending {
    fn moments(&self) -> Moments {
        let offset = self.sum / self.count.max(1) as f64;
        Moments {
            count: self.count,
            mean: self.pivot + offset,
            squares: (self.squares - self.sum * offset).abs(),
        }
    }
}

impl Default for BatchMeans {
    fn default() -> Self {
        Self {
            settled: Moments::new(),
            batch_size: 1,
            means: Vec::with_capacity(Self::MAX_BATCHES),
            pending: Pending::default(),
        }
    }
}

impl BatchMeans {
    const MAX_BATCHES: usize = 64;
    /// With this many effective draws in a batch, the error is at most about 5% too small.
    const MIN_ESS_PER_BATCH: f64 = 5.0;

    /// A series with no values yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the series' next value. It never allocates.
    #[inline]
    pub fn push(&mut self, value: f64) {
        let pending = &mut self.pending;
        if pending.count == 0 {
            pending.pivot = value;
        }
        let deviation = value - pending.pivot;
        pending.count += 1;
        pending.sum += deviation;
        pending.squares += deviation * deviation;
        if pending.count >= self.batch_size {
            self.close_batch();
        }
    }

    #[cold]
    fn close_batch(&mut self) {
        let batch = std::mem::take(&mut self.pending).moments();
        self.settled.merge(&batch);
        self.means.push(batch.mean);
        if self.means.len() >= Self::MAX_BATCHES {
            self.join_neighbours();
        }
    }

    /// Doubles the batches' size. An odd one out still counts in the mean, but not in its error.
    fn join_neighbours(&mut self) {
        let pairs = self.means.len() / 2;
        for pair in 0..pairs {
            self.means[pair] = self.means[2 * pair].midpoint(self.means[2 * pair + 1]);
        }
        self.means.truncate(pairs);
        self.batch_size *= 2;
    }

    /// Adds an independent series, such as another chain. Chains that disagree widen the error.
    pub fn merge(&mut self, other: &Self) {
        self.settled.merge(&other.moments());
        let mut other = other.clone();
        while self.batch_size != other.batch_size {
            match self.batch_size < other.batch_size {
                true => self.join_neighbours(),
                false => other.join_neighbours(),
            }
        }
        self.means.append(&mut other.means);
        if self.means.len() >= Self::MAX_BATCHES {
            self.join_neighbours();
        }
    }

    /// The count, mean and variance of all values.
    pub fn moments(&self) -> Moments {
        let mut moments = self.settled;
        moments.merge(&self.pending.moments());
        moments
    }

    /// The standard error of the mean.
    pub fn std_error(&self) -> Statistic {
        let moments = self.moments();
        moments.variance()?;
        let batches: Moments = self.means.iter().copied().collect();
        Ok((batches.variance()? * self.batch_size as f64 / moments.count as f64).sqrt())
    }

    /// The number of independent values that would give the same error.
    pub fn ess(&self) -> Statistic {
        match self.moments().variance()? {
            0.0 => Err(Undefined::Constant),
            variance => crate::statistic::finite(variance / self.std_error()?.powi(2)),
        }
    }

    /// The mean with Student's interval. It is unreliable until a batch is worth five independent
    /// values, and is not finite if there is no value or some value was not.
    pub fn estimate(&self) -> Estimate<BatchReason> {
        let moments = self.moments();
        let value = if moments.count == 0 {
            f64::NAN
        } else {
            moments.mean
        };
        let mut estimate = Estimate::normal(value, self.std_error().unwrap_or(f64::INFINITY));
        let failures = &mut estimate.verdict.failures;
        if let Err(cause) = self.std_error() {
            failures.push(BatchReason::NoError { cause });
            return estimate;
        }
        let batches = self.means.len() as f64;
        let needed = Self::MIN_ESS_PER_BATCH * batches.max(Self::MAX_BATCHES as f64 / 2.0);
        match self.ess() {
            Ok(ess) if ess < needed => failures.push(BatchReason::ShortBatches { ess, needed }),
            Err(Undefined::Constant) => estimate.verdict.warnings.push(BatchReason::Constant),
            _ => {}
        }
        let reach = student_t_95(batches - 1.0) * estimate.std_error;
        estimate.interval = [value - reach, value + reach];
        estimate
    }
}

/// Lets an iterator of values extend an accumulator, or be collected into one.
macro_rules! accumulate_by_push {
    ($($accumulator:ty),*) => {$(
        impl Extend<f64> for $accumulator {
            fn extend<I: IntoIterator<Item = f64>>(&mut self, values: I) {
                values.into_iter().for_each(|value| self.push(value));
            }
        }

        impl FromIterator<f64> for $accumulator {
            fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
                let mut accumulator = Self::new();
                accumulator.extend(values);
                accumulator
            }
        }
    )*};
}

accumulate_by_push!(Moments, BatchMeans);

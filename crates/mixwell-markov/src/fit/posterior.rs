//! The Dirichlet posterior of a transition matrix.

use mixwell_core::logspace::sigmoid;
use mixwell_core::rand::RngExt;
use mixwell_core::{Estimate, Observer, Seed, Stream, Tracker, Verdict};
use rand_distr::Gamma;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use statrs::function::beta::beta_reg;

use super::Counts;
use crate::matrix::Matrix;
use crate::{Error, MAX_DENSE_STATES, MarkovChain, Result};

/// What is believed about each row after the counts: a Dirichlet law, independent of the others.
#[derive(Clone, Debug)]
pub struct Posterior<'a> {
    counts: &'a Counts,
    prior: f64,
    row_totals: Vec<f64>,
}

/// A doubt about an estimate from a [`Posterior`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum PosteriorReason {
    /// A row has no counts.
    #[error("state {state} was never left, so its row is the prior's alone")]
    NoData {
        /// The first such state.
        state: String,
    },
    /// The prior weighs more in a row than its counts do.
    #[error("the prior outweighs the counts from state {state}")]
    PriorDominates {
        /// The first such state.
        state: String,
    },
}

impl Counts {
    /// One transition probability with no prior on the rest of its row: the share of the counts, and
    /// Jeffreys' 95% interval (Brown, Cai and DasGupta 2001), with the counts divided by the lag.
    pub fn probability(&self, from: usize, to: usize) -> Result<Estimate<PosteriorReason>> {
        let mut estimate = self.beta_estimate(from, to, 0.5, 0.5)?;
        match self.matrix().row_sum(from) {
            0.0 => estimate.verdict.failures.push(PosteriorReason::NoData {
                state: self.states().name(from),
            }),
            total => estimate.value = self.matrix().get(from, to) / total,
        }
        Ok(estimate)
    }

    /// An entry's Beta posterior, when the prior gives `own` counts to it and `rest` to the rest of its row.
    fn beta_estimate(
        &self,
        from: usize,
        to: usize,
        own: f64,
        rest: f64,
    ) -> Result<Estimate<PosteriorReason>> {
        self.states().check(from.max(to))?;
        let (count, lag) = (self.matrix().get(from, to), self.lag() as f64);
        let (seen, others) = (
            count / lag,
            (self.matrix().row_sum(from) - count).max(0.0) / lag,
        );
        let (a, b) = (seen + own, others + rest);
        if self.states().count() == 1 {
            return Ok(Estimate::exact(1.0));
        }
        let low = if seen == 0.0 {
            0.0
        } else {
            lower_quantile(a, b)
        };
        let high = if others == 0.0 {
            1.0
        } else {
            1.0 - lower_quantile(b, a)
        };
        Ok(Estimate {
            interval: [low, high],
            ..Estimate::normal(a / (a + b), deviation(a, b))
        })
    }

    /// The posterior when each row has a Dirichlet prior worth `prior` counts in every entry: 1 is
    /// uniform, 1/2 is Jeffreys', and 1/states weighs as one observation.
    ///
    /// Pairs at a lag overlap, so the counts are divided by the lag, or intervals would be too narrow.
    pub fn posterior(&self, prior: f64) -> Result<Posterior<'_>> {
        if !(1e-9..=1e9).contains(&prior) {
            return Err(Error::invalid(
                "prior",
                format!("{prior} is not from 1e-9 to 1e9"),
            ));
        }
        let rows = 0..self.states().count();
        let row_totals = rows
            .map(|row| self.matrix().row_sum(row) / self.lag() as f64)
            .collect();
        Ok(Posterior {
            counts: self,
            prior,
            row_totals,
        })
    }
}

impl Posterior<'_> {
    /// The posterior mean, which is dense and has no zeros.
    pub fn mean(&self) -> Result<MarkovChain> {
        self.chain(|_| ())
    }

    /// A chain drawn from the posterior, which is dense.
    pub fn draw(&self, rng: &mut Stream) -> Result<MarkovChain> {
        self.chain(|row| {
            // Gamma(a) is Gamma(a + 1) U^(1/a), whose logarithm does not underflow for a small a.
            for shape in &mut *row {
                let boosted =
                    Gamma::new(*shape + 1.0, 1.0).map_or(f64::NAN, |gamma| rng.sample(gamma));
                *shape = boosted.ln() - rng.exponential() / *shape;
            }
            let top = row.iter().copied().fold(f64::MIN, f64::max);
            row.iter_mut()
                .for_each(|log| *log = (*log - top).exp().max(1e-100));
        })
    }

    /// One transition probability: its mean, standard deviation and central 95% interval. The
    /// interval reaches 0 for a move that was never seen, and 1 for the only one that was.
    pub fn probability(&self, from: usize, to: usize) -> Result<Estimate<PosteriorReason>> {
        let others = self.prior * (self.row_totals.len() - 1) as f64;
        let estimate = self.counts.beta_estimate(from, to, self.prior, others)?;
        Ok(Estimate {
            verdict: self.verdict(from..from + 1),
            ..estimate
        })
    }

    /// The posterior mean, standard deviation and central 95% interval of any finite `quantity` of
    /// the chain, such as a stationary probability, from `draws` sampled chains (at least 100).
    pub fn estimate(
        &self,
        quantity: impl Fn(&MarkovChain) -> Result<f64> + Sync,
        draws: usize,
        seed: impl Into<Seed>,
        observer: &dyn Observer,
    ) -> Result<Estimate<PosteriorReason>> {
        if !(100..=100_000_000).contains(&draws) {
            return Err(Error::invalid(
                "number of draws",
                format!("{draws} is not from 100 to 100000000"),
            ));
        }
        let (seed, tracker) = (
            seed.into().child("posterior"),
            Tracker::new(observer, "posterior", 0, draws as u64),
        );
        let mut values = vec![0.0; draws];
        tracker.for_each(values.par_iter_mut().enumerate(), |(draw, value)| {
            *value = quantity(&self.draw(&mut seed.stream(draw as u64))?)?;
            match value.is_finite() {
                true => tracker.add(1),
                false => {
                    Err(Error::invalid("quantity", format!("it is {value} in draw {draw}")).into())
                }
            }
        })?;
        values.sort_by(f64::total_cmp);
        let value = values.iter().sum::<f64>() / draws as f64;
        let variance = values
            .iter()
            .map(|draw| (draw - value).powi(2))
            .sum::<f64>()
            / (draws - 1) as f64;
        let tail = (draws + 1) / 40 - 1;
        let interval = [values[tail], values[draws - 1 - tail]];
        Ok(Estimate {
            value,
            std_error: variance.sqrt(),
            interval,
            verdict: self.verdict(0..self.row_totals.len()),
        })
    }

    /// The chain whose rows are in proportion to what `reweigh` makes of their Dirichlet parameters.
    fn chain(&self, reweigh: impl FnMut(&mut [f64])) -> Result<MarkovChain> {
        let size = self.row_totals.len();
        Error::check_size("a dense matrix", size, MAX_DENSE_STATES, "states")?;
        let mut shapes = vec![self.prior; size * size];
        for (from, to, count) in self.counts.transitions() {
            shapes[from * size + to] += count / self.counts.lag() as f64;
        }
        shapes.chunks_mut(size).for_each(reweigh);
        self.counts.chain(Matrix::dense(size, shapes))
    }

    fn verdict(&self, rows: std::ops::Range<usize>) -> Verdict<PosteriorReason> {
        let first_below = |limit: f64| {
            let row = rows.clone().find(|&row| self.row_totals[row] < limit)?;
            Some(self.counts.states().name(row))
        };
        let mut verdict = Verdict::default();
        if let Some(state) = first_below(f64::MIN_POSITIVE) {
            verdict.failures.push(PosteriorReason::NoData { state });
        } else if let Some(state) = first_below(self.prior * self.row_totals.len() as f64) {
            verdict
                .warnings
                .push(PosteriorReason::PriorDominates { state });
        }
        verdict
    }
}

fn deviation(a: f64, b: f64) -> f64 {
    (a / (a + b) * b / (a + b) / (a + b + 1.0)).sqrt()
}

/// The 2.5% point of Beta(a, b).
fn lower_quantile(a: f64, b: f64) -> f64 {
    if a.min(b) > 2000.0 {
        // statrs cuts its continued fraction off too early here, and one Cornish-Fisher term suffices.
        let (z, skewness) = (
            -Estimate::<()>::Z_95,
            2.0 * (b - a) / ((a + b) * (a + b + 2.0) * deviation(a, b)),
        );
        return a / (a + b) + deviation(a, b) * (z + skewness * (z * z - 1.0) / 6.0);
    }
    let (mut low, mut high) = (-700.0, 40.0);
    for _ in 0..45 {
        let logit = 0.5 * (low + high);
        *(if beta_reg(a, b, sigmoid(logit)) < 0.025 {
            &mut low
        } else {
            &mut high
        }) = logit;
    }
    sigmoid(high)
}

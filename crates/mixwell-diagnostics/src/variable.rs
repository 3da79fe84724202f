//! The diagnostics of one parameter, one at a time.

use mixwell_core::{Error, Estimate, Result};

use crate::distributions::beta_one_sigma;
use crate::engine::{
    Autocovariance, Centred, NormalScores, Ranked, SortSpace, Standardized, extent,
    mean_and_variance,
};
use crate::statistic::finite;
use crate::{BatchMeans, BatchReason, Draws, Histogram, Statistic, Undefined, equilibration};

/// The chains of one parameter.
///
/// Unless stated, the definitions are those of Vehtari, Gelman, Simpson, Carpenter and Bürkner
/// (2021), *Rank-normalization, folding, and localization*, as R's posterior package computes them.
/// Chains are split in half, so one chain is enough. Each method costs at most `O(n log n)`;
/// [`summarize`](crate::summarize) is faster than calling several, since it sorts only once.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    /// Chain after chain.
    pub(crate) values: Vec<f64>,
    pub(crate) length: usize,
}

fn check_probability(probability: f64) -> Result<()> {
    match (0.0..=1.0).contains(&probability) {
        true => Ok(()),
        false => Err(Error::invalid(
            "probability",
            format!("{probability} is not in [0, 1]"),
        )),
    }
}

impl Variable {
    /// Copies chains of equal length.
    pub fn from_chains<'a, C: AsRef<[f64]> + ?Sized + 'a>(
        chains: impl IntoIterator<Item = &'a C>,
    ) -> Result<Self> {
        Draws::from_chains(chains, 1)?.variable(0)
    }

    /// Each chain's draws.
    pub fn chains(&self) -> impl ExactSizeIterator<Item = &[f64]> + Clone {
        self.values.chunks_exact(self.length)
    }

    /// The mean of all draws.
    pub fn mean(&self) -> Statistic {
        Ok(self.standardized()?.0.mean)
    }

    /// The standard deviation of all draws, with divisor `n - 1`.
    pub fn sd(&self) -> Statistic {
        self.standardized()?.0.sd
    }

    /// Quantiles of all draws, interpolated between order statistics (Hyndman and Fan's type 7).
    pub fn quantiles(&self, probabilities: &[f64]) -> Result<Vec<Statistic>> {
        probabilities
            .iter()
            .copied()
            .try_for_each(check_probability)?;
        let found =
            self.ranked(|ranked| Ok(probabilities.iter().map(|&p| ranked.quantile(p)).collect()));
        Ok(found.unwrap_or_else(|cause| vec![Err(cause); probabilities.len()]))
    }

    /// The larger of the basic R-hats of the draws' normal scores and of the normal scores of their
    /// distances from the median. It sees chains that differ in location or in spread, and needs no
    /// finite moments.
    pub fn rhat(&self) -> Statistic {
        let scores = self.scores();
        self.ranked(|ranked| {
            let bulk = ranked.bulk(&scores)?.rhat()?;
            ranked.rhat_given(bulk, &scores)
        })
    }

    /// `sqrt(((n - 1) W / n + B / n) / W)`, where half-chains of `n` draws have mean variance `W`
    /// and their means have variance `B / n`.
    pub fn rhat_basic(&self) -> Statistic {
        Centred::split(&mut self.standardized()?.1, self.length)?.rhat()
    }

    /// R-hat for many short chains, in `superchains` equal groups of consecutive chains that shared
    /// a starting point: `sqrt(1 + B / W)`, where `B` is the variance of the groups' means and `W`
    /// the mean over groups of the variance between and within their chains. Chains are not split.
    ///
    /// Margossian et al. (2024), *Nested R-hat: assessing the convergence of Markov chain Monte
    /// Carlo when running many short chains*.
    pub fn rhat_nested(&self, superchains: usize) -> Result<Statistic> {
        let chains = self.chains().len();
        if superchains < 2 || !chains.is_multiple_of(superchains) {
            let problem =
                format!("{chains} chains do not make {superchains} equal groups, or two or more");
            return Err(Error::invalid("number of superchains", problem));
        }
        Ok(self.standardized().and_then(|(_, mut deviations)| {
            let centred = Centred::new(deviations.chunks_exact_mut(self.length));
            let groups = centred
                .means
                .chunks(chains / superchains)
                .map(mean_and_variance);
            let (means, variances): (Vec<f64>, Vec<f64>) = groups.unzip();
            let within_chains =
                centred.within * self.length as f64 / (self.length - 1).max(1) as f64;
            match (
                mean_and_variance(&means).1,
                mean_and_variance(&variances).0 + within_chains,
            ) {
                (0.0, 0.0) => Err(Undefined::Constant),
                (_, 0.0) => Err(Undefined::Frozen),
                (between, within) => finite((1.0 + between / within).sqrt()),
            }
        }))
    }

    /// The effective sample size of the draws' normal scores.
    pub fn ess_bulk(&self) -> Statistic {
        self.ranked(|ranked| ranked.bulk(&self.scores())?.ess())
    }

    /// The smaller of the effective sample sizes for the 5% and 95% quantiles.
    pub fn ess_tail(&self) -> Statistic {
        self.ranked(|ranked| ranked.ess_tail())
    }

    /// The effective sample size for the mean: the number of draws over their
    /// [autocorrelation time](Self::autocorrelation_time).
    pub fn ess_mean(&self) -> Statistic {
        Centred::split(&mut self.standardized()?.1, self.length)?.ess()
    }

    /// The effective sample size for the standard deviation: that of the squared deviations.
    pub fn ess_sd(&self) -> Statistic {
        self.squared_deviations()?.1.ess_mean()
    }

    /// The effective sample size for a quantile: that of the indicator of not exceeding it.
    pub fn ess_quantile(&self, probability: f64) -> Result<Statistic> {
        check_probability(probability)?;
        Ok(self.ranked(|ranked| ranked.ess_quantile(probability)))
    }

    /// The Monte Carlo standard error of the mean: `sd / sqrt(ess_mean)`.
    pub fn mcse_mean(&self) -> Statistic {
        Ok(self.sd()? / self.ess_mean()?.sqrt())
    }

    /// The Monte Carlo standard error of the standard deviation:
    /// `sqrt((m4 - m2^2) / (4 m2 ess_sd))` for central moments `m2` and `m4`.
    pub fn mcse_sd(&self) -> Statistic {
        let (unit, squares) = self.squared_deviations()?;
        let count = self.values.len() as f64;
        let variance_of_m2 = squares.mcse_mean()?.powi(2) * (count - 1.0) / count;
        finite(unit * (variance_of_m2 / (4.0 * squares.mean()?)).sqrt())
    }

    /// The Monte Carlo standard error of a quantile: half the distance between the draws that lie
    /// one standard error of the probability below and above it.
    pub fn mcse_quantile(&self, probability: f64) -> Result<Statistic> {
        check_probability(probability)?;
        let count = self.values.len() as f64;
        Ok(self.ranked(|ranked| {
            let ess = ranked.ess_quantile(probability)?;
            let [low, high] =
                beta_one_sigma(ess * probability + 1.0, ess * (1.0 - probability) + 1.0);
            let draw = |rank: f64| ranked.order_statistic(rank.clamp(1.0, count) as usize - 1);
            finite((draw((high * count).ceil()) - draw((low * count).floor())) / 2.0)
        }))
    }

    /// The autocorrelation within chains at lags from zero to `max_lag`, or as far as the chains
    /// reach: their mean autocovariance, with the length as divisor, over their mean variance.
    pub fn autocorrelation(&self, max_lag: usize) -> Result<Vec<f64>, Undefined> {
        let mut deviations = self.standardized()?.1;
        let centred = Centred::new(deviations.chunks_exact_mut(self.length));
        let mut autocovariance = Autocovariance::new(&centred.series);
        let lags = 0..=max_lag.min(self.length - 1);
        match autocovariance.at(0) {
            0.0 => Err(Undefined::Constant),
            variance => Ok(lags.map(|lag| autocovariance.at(lag) / variance).collect()),
        }
    }

    /// The integrated autocorrelation time `1 + 2 sum(rho)`, in draws, with the sum cut by Geyer's
    /// (1992) initial monotone sequence. Disagreement between chains counts as correlation. For `n`
    /// draws in all it is at least `1 / log10(n)`, because smaller estimates are unstable.
    pub fn autocorrelation_time(&self) -> Statistic {
        Centred::split(&mut self.standardized()?.1, self.length)?.autocorrelation_time()
    }

    /// The mean with its error by [batch means](BatchMeans).
    pub fn batch_means(&self) -> Estimate<BatchReason> {
        let mut all = BatchMeans::new();
        for chain in self.chains() {
            all.merge(&chain.iter().copied().collect());
        }
        all.estimate()
    }

    /// How many draws to drop from the start of each chain: the number that leaves the smallest
    /// `variance / count` in the rest, which is White's (1997) marginal standard error rule. It is
    /// [`Undefined::Drifting`] if that is more than half of them. It costs `O(n)`.
    pub fn equilibration(&self) -> Result<usize, Undefined> {
        equilibration::end(&self.standardized()?.1, self.length)
    }

    /// For each chain, a histogram of its draws' ranks among all chains, scaled to lie between 0
    /// and 1. They are flat if the chains agree.
    pub fn rank_histograms(&self, bins: usize) -> Result<Vec<Histogram>> {
        let mut histograms = vec![Histogram::new(0.0, 1.0, bins)?; self.chains().len()];
        let kept = (histograms.len() * (self.length - self.length % 2)) as f64;
        let counted = self.ranked(|ranked| {
            for (rank, index) in ranked.ranks() {
                histograms[index / self.length].push((rank + 0.5) / kept);
            }
            Ok(())
        });
        counted.map_err(|_| Error::invalid("draws", "NaN has no rank"))?;
        Ok(histograms)
    }

    fn standardized(&self) -> Result<(Standardized, Vec<f64>), Undefined> {
        let mut deviations = vec![0.0; self.values.len()];
        let moments = Standardized::new(&self.values, extent(&self.values), &mut deviations)?;
        Ok((moments, deviations))
    }

    /// The unit of the deviations, and their squares.
    fn squared_deviations(&self) -> Result<(f64, Self), Undefined> {
        let (moments, mut values) = self.standardized()?;
        values.iter_mut().for_each(|x| *x *= *x);
        Ok((moments.unit, Self { values, ..*self }))
    }

    fn scores(&self) -> NormalScores {
        NormalScores::new(self.chains().len(), self.length)
    }

    fn ranked<T>(
        &self,
        compute: impl FnOnce(&mut Ranked) -> Result<T, Undefined>,
    ) -> Result<T, Undefined> {
        let (mut column, mut space) = (self.values.clone(), SortSpace::new(self.values.len()));
        compute(&mut Ranked::new(
            &mut column,
            self.length,
            extent(&self.values),
            &mut space,
        )?)
    }
}

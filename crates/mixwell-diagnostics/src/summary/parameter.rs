//! One row of the summary.

use serde::{Deserialize, Serialize};

use crate::engine::{Centred, NormalScores, Ranked, SortSpace, Standardized, extent, halves};
use crate::{Statistic, Undefined};

/// One parameter's diagnostics. The methods of [`Variable`](crate::Variable) define them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ParameterSummary {
    /// The parameter's name.
    pub name: String,
    /// The mean.
    pub mean: Statistic,
    /// The standard deviation.
    pub sd: Statistic,
    /// The Monte Carlo standard error of the mean.
    pub mcse_mean: Statistic,
    /// The 5% quantile.
    pub q5: Statistic,
    /// The median.
    pub median: Statistic,
    /// The 95% quantile.
    pub q95: Statistic,
    /// The bulk effective sample size.
    pub ess_bulk: Statistic,
    /// The tail effective sample size.
    pub ess_tail: Statistic,
    /// The rank-normalised, folded, split R-hat.
    pub rhat: Statistic,
    /// The first chain that stands still for half its length when it should not.
    pub stuck_chain: Option<usize>,
    /// Whether this parameter is among those that failed the verdict.
    pub flagged: bool,
}

impl ParameterSummary {
    /// Summarises `column`, and overwrites it.
    pub(super) fn new(
        name: String,
        column: &mut [f64],
        length: usize,
        scores: &NormalScores,
        space: &mut SortSpace,
    ) -> Self {
        let extent = extent(column);
        let moments = Standardized::new(column, extent, &mut space.spare);
        let (mean, sd) = match moments {
            Ok(moments) => (Ok(moments.mean), moments.sd),
            Err(cause) => (Err(cause), Err(cause)),
        };
        let mcse_mean =
            sd.and_then(|sd| Ok(sd / Centred::split(&mut space.spare, length)?.ess()?.sqrt()));
        let unranked = Err(Undefined::NonFinite);
        let mut summary = Self {
            name,
            mean,
            sd,
            mcse_mean,
            q5: unranked,
            median: unranked,
            q95: unranked,
            ess_bulk: unranked,
            ess_tail: unranked,
            rhat: unranked,
            stuck_chain: (!extent.is_point())
                .then(|| stuck_chain(column, length))
                .flatten(),
            flagged: false,
        };
        if let Ok(mut ranked) = Ranked::new(column, length, extent, space) {
            [summary.q5, summary.median, summary.q95] =
                [0.05, 0.5, 0.95].map(|p| ranked.quantile(p));
            let bulk_rhat;
            (bulk_rhat, summary.ess_bulk) = match ranked.bulk(scores) {
                Ok(bulk) => (bulk.rhat(), bulk.ess()),
                Err(cause) => (Err(cause), Err(cause)),
            };
            summary.rhat = bulk_rhat.and_then(|bulk| ranked.rhat_given(bulk, scores));
            summary.ess_tail = ranked.ess_tail();
        }
        summary
    }

    /// Whether every draw is the same finite number.
    pub fn is_constant(&self) -> bool {
        self.sd == Ok(0.0)
    }

    /// Whether the verdict looks at this column: it is not a sampler's record of its own workings.
    pub fn is_judged(&self) -> bool {
        self.name == "lp__" || !self.name.ends_with("__")
    }

    /// The smaller of the bulk and tail effective sample sizes that are defined.
    pub fn least_ess(&self) -> Option<f64> {
        self.ess_bulk
            .into_iter()
            .chain(self.ess_tail)
            .reduce(f64::min)
    }
}

/// The first chain with a half that never moves, in a column that is not constant.
///
/// A half of a rare event's indicator may stand still by chance, so it counts only if the halves
/// that move do so often, or if none moves.
fn stuck_chain(column: &[f64], length: usize) -> Option<usize> {
    /// Ten visits to another value: a Poisson count with that mean is zero once in 22,000 times.
    const OFTEN: usize = 20;
    if length < 4 {
        return None;
    }
    let halves = halves(column, length);
    let still = halves
        .clone()
        .position(|half| half.iter().all(|&x| x == half[0]))?;
    let moves = halves.map(|half| half.windows(2).filter(|pair| pair[0] != pair[1]).count());
    let (moving, total) = moves.fold((0, 0), |(moving, total), moves| {
        (moving + moves.min(1), total + moves)
    });
    (total >= moving * OFTEN.min(length / 4 + 1)).then_some(still / 2)
}

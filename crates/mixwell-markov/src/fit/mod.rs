//! Chains fitted to observed sequences.

mod counts;
mod posterior;
mod reversible;

use serde::{Deserialize, Serialize};

pub use self::counts::{Counts, MISSING, Sequences};
pub use self::posterior::{Posterior, PosteriorReason};
use crate::matrix::Matrix;
use crate::{Error, MarkovChain, Result};

/// What a fit makes of a state that was never seen to be left, and so has no counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum NeverLeft {
    /// It is absorbing, which invents no move. [`Counts::largest_class`] drops it instead.
    #[default]
    Absorb,
    /// It moves to every state alike.
    Uniform,
    /// The fit fails, and names it.
    Refuse,
}

/// A fitted chain, whose step time is the lag.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fit {
    /// The chain.
    pub chain: MarkovChain,
    /// The states whose rows come from the [`NeverLeft`] policy and not from data.
    pub never_left: Vec<usize>,
    /// The sum of `count[i][j] ln P[i][j]`.
    pub log_likelihood: f64,
}

impl Counts {
    /// The maximum-likelihood chain: each row of counts divided by its sum.
    pub fn fit(&self, policy: NeverLeft) -> Result<Fit> {
        let (counts, size) = (self.matrix(), self.states().count());
        let never_left = self.never_left();
        let filled = match policy {
            NeverLeft::Refuse if !never_left.is_empty() => {
                let states = self.states().describe(&never_left);
                return Err(Error::invalid(
                    "sequences",
                    format!("the states {states} are never left, so their rows are unknown"),
                ));
            }
            NeverLeft::Uniform => {
                Error::check_size(
                    "uniform rows",
                    never_left.len().saturating_mul(size),
                    100_000_000,
                    "entries",
                )?;
                Matrix::build(size, counts.is_dense(), |from, row| {
                    row.extend(counts.row(from).map(|(to, count)| (to as u32, count)));
                    if row.is_empty() {
                        row.extend((0..size as u32).map(|to| (to, 1.0)));
                    }
                })
            }
            _ => counts.clone(),
        };
        self.fitted(filled)
    }

    fn never_left(&self) -> Vec<usize> {
        (0..self.states().count())
            .filter(|&state| self.matrix().row_sum(state) == 0.0)
            .collect()
    }

    /// The chain whose rows are in proportion to those of `weights`.
    fn chain(&self, weights: Matrix) -> Result<MarkovChain> {
        MarkovChain::rescaled(weights, self.states().clone().into())
            .with_step_time(self.lag() as f64)
    }

    fn fitted(&self, weights: Matrix) -> Result<Fit> {
        let chain = self.chain(weights)?;
        let terms = self
            .matrix()
            .triplets()
            .map(|(from, to, count)| count * chain.probability(from, to).ln());
        Ok(Fit {
            log_likelihood: terms.sum(),
            never_left: self.never_left(),
            chain,
        })
    }
}

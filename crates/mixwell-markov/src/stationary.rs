//! Stationary laws.

use std::fmt;

use mixwell_core::{Observer, Silent};
use serde::{Deserialize, Serialize};

use crate::number::{Number, Wide};
use crate::solve::{Block, Solution, stationary_weights};
use crate::vector::total_variation;
use crate::{Distribution, MarkovChain, Result, Structure};

/// Which kind of method may be used for a stationary law.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Solver {
    /// Elimination for a dense or small chain. For a large sparse one: sweeps if it mixes fast,
    /// elimination if the fill-in allows, and otherwise aggregation.
    #[default]
    Automatic,
    /// Elimination only.
    Direct,
    /// Sweeps, and aggregation if they are too slow.
    Iterative,
}

/// How a stationary law was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "name")]
#[non_exhaustive]
pub enum Method {
    /// Blocked Grassmann-Taksar-Heyman elimination, which never subtracts: `2n³/3` operations when
    /// dense, and multifrontal when sparse.
    Elimination,
    /// Gauss-Seidel sweeps from two starts, until they agreed in every entry.
    GaussSeidel {
        /// How many sweeps that took.
        sweeps: usize,
    },
    /// Multilevel aggregation from two starts, which agreed in every entry.
    Aggregation {
        /// How many cycles that took.
        cycles: usize,
    },
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Elimination => write!(f, "GTH elimination"),
            Self::GaussSeidel { sweeps } => write!(f, "Gauss-Seidel, {sweeps} sweeps"),
            Self::Aggregation { cycles } => write!(f, "multilevel aggregation, {cycles} cycles"),
        }
    }
}

/// The stationary law that lives on one recurrent class.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StationaryLaw {
    /// The states of the class, in order.
    pub states: Vec<usize>,
    /// Their probabilities, each with a small relative error unless it is too small for an `f64`.
    pub probabilities: Vec<f64>,
    /// How it was found.
    pub method: Method,
    /// The sum of the magnitudes of `pi P - pi`.
    pub residual: f64,
    /// The probabilities before underflow.
    pub(crate) weights: Vec<Wide>,
    chain_size: usize,
}

impl StationaryLaw {
    /// The law on all the chain's states, with zeros outside the class.
    pub fn to_distribution(&self) -> Distribution {
        let mut all = vec![0.0; self.chain_size];
        self.states
            .iter()
            .zip(&self.probabilities)
            .for_each(|(&state, &p)| all[state] = p);
        Distribution(all)
    }
}

impl MarkovChain {
    /// The stationary law. If there are several, the error names their classes.
    pub fn stationary(&self) -> Result<Distribution> {
        Ok(self.sole_law(&Silent)?.to_distribution())
    }

    /// One stationary law for each recurrent class, ordered by smallest state. Every other is a
    /// mixture of these.
    pub fn stationary_laws(&self, observer: &dyn Observer) -> Result<&[StationaryLaw]> {
        if let Some(laws) = self.shared.laws.get() {
            return Ok(laws);
        }
        let laws = self.solve_classes(self.structure(), Solver::Automatic, observer)?;
        Ok(self.shared.laws.get_or_init(|| laws))
    }

    /// As [`stationary_laws`](Self::stationary_laws), by the given kind of method and with nothing
    /// remembered from earlier calls.
    pub fn stationary_laws_by(
        &self,
        solver: Solver,
        observer: &dyn Observer,
    ) -> Result<Vec<StationaryLaw>> {
        self.solve_classes(&Structure::new(self.matrix()), solver, observer)
    }

    fn solve_classes(
        &self,
        structure: &Structure,
        solver: Solver,
        observer: &dyn Observer,
    ) -> Result<Vec<StationaryLaw>> {
        let laws = structure.recurrent_classes().map(|class| {
            let block = Block::of(self.matrix(), class.states());
            let Solution { weights, method } = stationary_weights(&block.rates, solver, observer)?;
            let probabilities: Vec<_> = weights.iter().map(|weight| weight.to_f64()).collect();
            let mut moved = vec![0.0; block.size()];
            block.rates.apply_left(&probabilities, &mut moved);
            Ok(StationaryLaw {
                states: class.states().to_vec(),
                residual: 2.0 * total_variation(&moved, &probabilities),
                probabilities,
                method,
                weights,
                chain_size: self.size(),
            })
        });
        laws.collect()
    }

    pub(crate) fn sole_law(&self, observer: &dyn Observer) -> Result<&StationaryLaw> {
        self.structure().sole_recurrent_class(self.states())?;
        Ok(&self.stationary_laws(observer)?[0])
    }

    /// The entropy of one step in the long run, in nats: `-sum pi[i] P[i][j] ln P[i][j]`.
    pub fn entropy_rate(&self) -> Result<f64> {
        let law = self.sole_law(&Silent)?;
        let entropy = |state: usize| -> f64 {
            let leaving = self.matrix().leaving(state);
            let log = |to, p: f64| {
                if to == state && leaving < 0.5 {
                    (-leaving).ln_1p()
                } else {
                    p.ln()
                }
            };
            self.matrix()
                .row(state)
                .map(|(to, p)| -p * log(to, p))
                .sum()
        };
        Ok(law
            .states
            .iter()
            .zip(&law.probabilities)
            .fold(0.0, |rate, (&state, p)| rate + p * entropy(state)))
    }
}

//! Detailed balance and time reversal.

use mixwell_core::Silent;
use serde::{Deserialize, Serialize};

use crate::matrix::Matrix;
use crate::number::{Number, Wide};
use crate::solve::Block;
use crate::{Distribution, MarkovChain, Result};

/// The relative difference up to which two flows or probabilities count as equal.
pub const BALANCE_TOLERANCE: f64 = 1e-9;

/// The pair of states whose opposite flows differ most, relative to their size.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Imbalance {
    /// The state that the larger flow leaves.
    pub from: usize,
    /// The state that it enters.
    pub to: usize,
    /// `pi[from] P[from][to]`.
    pub forward: f64,
    /// `pi[to] P[to][from]`.
    pub backward: f64,
}

impl MarkovChain {
    /// Where `pi[i] P[i][j] = pi[j] P[j][i]` fails worst for `pi = law`, or `None` if it holds
    /// everywhere within [`BALANCE_TOLERANCE`].
    pub fn detailed_imbalance(&self, law: &Distribution) -> Result<Option<Imbalance>> {
        self.states().check_length("distribution", law.len())?;
        let flows = self.transitions().map(|(from, to, p)| Imbalance {
            from,
            to,
            forward: law[from] * p,
            backward: law[to] * self.probability(to, from),
        });
        let unequal = flows.filter(|flow| {
            flow.forward * (1.0 - BALANCE_TOLERANCE) > flow.backward + f64::MIN_POSITIVE
        });
        Ok(unequal.min_by(|a, b| (a.backward / a.forward).total_cmp(&(b.backward / b.forward))))
    }

    /// Whether every stationary law is in detailed balance. Transient states carry no flow, and so
    /// do not count. It takes O(entries) and solves nothing.
    pub fn is_reversible(&self) -> bool {
        let mut classes = self.structure().recurrent_classes();
        classes.all(|class| {
            balancing_weights(
                &Block::of(self.matrix(), class.states()).rates,
                BALANCE_TOLERANCE,
            )
            .is_some()
        })
    }

    /// The irreducible chain run backwards in time: `pi[j] P[j][i] / pi[i]` from i to j.
    pub fn reversed(&self) -> Result<Self> {
        self.structure()
            .require_irreducible("time reversal", self.states())?;
        let pi = &self.sole_law(&Silent)?.weights;
        let reversed = self
            .matrix()
            .transposed()
            .map(|i, j, p| (pi[j] * Wide::from(p) / pi[i]).to_f64());
        Ok(self.with_matrix(reversed))
    }
}

/// Weights in detailed balance with the connected `rates`, if any are: they are fixed along a
/// spanning tree, and tested on every other move (Kolmogorov's criterion).
pub(crate) fn balancing_weights(rates: &Matrix, tolerance: f64) -> Option<Vec<Wide>> {
    let mut weights = vec![Wide::ZERO; rates.size()];
    weights[0] = Wide::ONE;
    let mut queue = std::collections::VecDeque::from([0]);
    while let Some(from) = queue.pop_front() {
        for (to, forward) in rates.moves(from) {
            let backward = Some(rates.get(to, from)).filter(|&rate| rate > 0.0)?;
            let implied = weights[from] * Wide::from(forward) / Wide::from(backward);
            if weights[to] == Wide::ZERO {
                weights[to] = implied;
                queue.push_back(to);
            } else if ((implied / weights[to]).to_f64() - 1.0).abs() > tolerance {
                return None;
            }
        }
    }
    Some(weights)
}

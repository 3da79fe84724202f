//! Elimination in `f64` where its range is enough, and in wide numbers where it is not.

use mixwell_core::Observer;

use super::factors::Factors;
use super::{Block, Plan, all_but};
use crate::Result;
use crate::matrix::Matrix;
use crate::number::{Number, Wide};
use crate::vector::largest;

/// Underflow changes a reduced rate by about 1e-308, which is harmless while times and ratios of
/// weights stay below this.
const SAFE_RANGE: f64 = 1e140;

/// `M^-1` on the free states of a block, every one of which must lead to an exit or a held state.
pub(crate) struct Elimination {
    plan: Plan,
    factors: Precision,
    /// `M^-1 1`, if the check of range has found it.
    stays: Option<Vec<f64>>,
}

enum Precision {
    Plain(Factors<f64>),
    Wide(Factors<Wide>),
}

impl Elimination {
    /// Factors for right-hand sides whose entries differ in scale by up to `spread`.
    pub(crate) fn new(
        block: &Block<'_>,
        plan: Plan,
        spread: f64,
        observer: &dyn Observer,
    ) -> Result<Self> {
        if spread < SAFE_RANGE {
            let factors = Factors::new(block, &plan, observer)?;
            let stays = factors.solve(&plan, &vec![1.0; block.size()]);
            if largest(stays.iter().copied()) < SAFE_RANGE {
                return Ok(Self {
                    plan,
                    factors: Precision::Plain(factors),
                    stays: Some(stays),
                });
            }
        }
        let factors = Precision::Wide(Factors::new(block, &plan, observer)?);
        Ok(Self {
            plan,
            factors,
            stays: None,
        })
    }

    /// The expected number of steps until an exit or a held state is reached.
    pub(crate) fn stays(&self) -> Vec<f64> {
        let solve = || self.solve(&vec![1.0; self.plan.place.len()]);
        self.stays.clone().unwrap_or_else(solve)
    }

    /// Solves `M x = b` on the free states; the held ones get zero.
    pub(crate) fn solve(&self, b: &[f64]) -> Vec<f64> {
        match &self.factors {
            Precision::Plain(factors) => factors.solve(&self.plan, b),
            Precision::Wide(factors) => {
                let b: Vec<_> = b.iter().copied().map(Wide::from).collect();
                factors
                    .solve(&self.plan, &b)
                    .into_iter()
                    .map(Wide::to_f64)
                    .collect()
            }
        }
    }

    /// The trace of `M^-1`.
    pub(crate) fn trace(&self) -> f64 {
        let diagonal = |&state: &usize| {
            let mut unit = vec![0.0; self.plan.place.len()];
            unit[state] = 1.0;
            self.solve(&unit)[state]
        };
        match &self.factors {
            Precision::Plain(factors) => factors.trace_of_inverse(&self.plan),
            Precision::Wide(_) => self.plan.order.iter().map(diagonal).sum(),
        }
    }

    /// Solves `S M S^-1 x = b`, where `S` has `scales` on its diagonal.
    pub(crate) fn solve_scaled(&self, b: &[f64], scales: &[Wide]) -> Vec<f64> {
        let b = b
            .iter()
            .zip(scales)
            .map(|(&b, &scale)| Wide::from(b) / scale);
        match &self.factors {
            Precision::Plain(factors) => {
                let x = factors.solve(&self.plan, &Vec::from_iter(b.map(Wide::to_f64)));
                x.into_iter()
                    .zip(scales)
                    .map(|(x, scale)| x * scale.to_f64())
                    .collect()
            }
            Precision::Wide(factors) => {
                let x = factors.solve(&self.plan, &Vec::from_iter(b));
                x.into_iter()
                    .zip(scales)
                    .map(|(x, &scale)| (x * scale).to_f64())
                    .collect()
            }
        }
    }
}

/// The stationary weights of an irreducible chain, as the expected visits to each state between two
/// visits to the last.
pub(super) fn eliminate_stationary(rates: &Matrix, observer: &dyn Observer) -> Result<Vec<Wide>> {
    let (block, last) = (Block::closed(rates), rates.size() - 1);
    let plan = Plan::new(rates, all_but(rates.size(), last))?;
    let entering: Vec<_> = (0..rates.size())
        .map(|state| rates.get(last, state))
        .collect();
    let plain = Factors::new(&block, &plan, observer)?;
    let mut visits = plain.solve_left(&plan, &entering);
    visits[last] = 1.0;
    let range =
        largest(visits.iter().copied()) * largest(visits.iter().map(|visits| visits.recip()));
    if range < SAFE_RANGE && plain.longest_stay < SAFE_RANGE {
        return Ok(visits.into_iter().map(Wide::from).collect());
    }
    drop(plain);
    let entering: Vec<_> = entering.into_iter().map(Wide::from).collect();
    let mut visits = Factors::new(&block, &plan, observer)?.solve_left(&plan, &entering);
    visits[last] = Wide::ONE;
    Ok(visits)
}

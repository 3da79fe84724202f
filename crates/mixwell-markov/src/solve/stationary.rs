//! The choice of a method for the stationary law of one irreducible chain.

use mixwell_core::Observer;

use super::aggregation::aggregate_stationary;
use super::elimination::eliminate_stationary;
use super::gauss_seidel::sweep_stationary;
use crate::matrix::Matrix;
use crate::number::Wide;
use crate::vector::{divide, sum};
use crate::{Error, Method, Result, Solver};

/// Up to this many states, elimination is quick however much it fills in.
pub(super) const ALWAYS_ELIMINATE: usize = 1500;

pub(crate) struct Solution {
    /// The stationary probabilities.
    pub(crate) weights: Vec<Wide>,
    pub(crate) method: Method,
}

/// Solves `x M = 0` for the rates of an irreducible chain.
pub(crate) fn stationary_weights(
    rates: &Matrix,
    solver: Solver,
    observer: &dyn Observer,
) -> Result<Solution> {
    let solution = |mut weights: Vec<Wide>, method| {
        let total = sum(&weights);
        divide(&mut weights, total);
        Solution { weights, method }
    };
    let widened = |weights: Vec<f64>| weights.into_iter().map(Wide::from).collect();
    let eliminate = || {
        eliminate_stationary(rates, observer).map(|weights| solution(weights, Method::Elimination))
    };
    let is_direct = match solver {
        Solver::Automatic => rates.is_dense() || rates.size() <= ALWAYS_ELIMINATE,
        Solver::Direct => true,
        Solver::Iterative => rates.size() == 1,
    };
    if is_direct {
        return eliminate();
    }
    if let Some((weights, sweeps)) = sweep_stationary(rates, observer)? {
        return Ok(solution(widened(weights), Method::GaussSeidel { sweeps }));
    }
    if solver == Solver::Automatic {
        match eliminate() {
            Err(Error::TooLarge { .. }) => {}
            outcome => return outcome,
        }
    }
    let (weights, cycles) = aggregate_stationary(rates, observer)?;
    Ok(solution(widened(weights), Method::Aggregation { cycles }))
}

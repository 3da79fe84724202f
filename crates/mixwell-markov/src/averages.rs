//! Quantities that come from the fundamental matrix.
//!
//! Both use the inverse `N` of `I - P` with its heaviest state struck out, which differs from the
//! fundamental matrix only by terms that cancel.

use mixwell_core::Silent;

use crate::solve::{Block, Elimination, LinearSolver, Plan, all_but};
use crate::vector::{dot, heaviest};
use crate::{Error, MarkovChain, Result};

impl MarkovChain {
    /// The limit of `n` times the variance of the mean of `values[state]` over `n` steps.
    ///
    /// With `f` the values less their stationary mean, and `(I - P) g = f`, it is the stationary mean
    /// of `(g(Y) - g(X) + f(X))²` over one step from `X` to `Y`, which cannot come out negative.
    pub fn asymptotic_variance(&self, values: &[f64]) -> Result<f64> {
        self.states().check_length("function", values.len())?;
        if !values.iter().all(|value| value.is_finite()) {
            return Err(Error::invalid("function", "its values must be finite"));
        }
        let law = self.sole_law(&Silent)?;
        let (block, pi) = (Block::of(self.matrix(), &law.states), &law.probabilities);
        let held = heaviest(pi);
        let mut f: Vec<_> = law
            .states
            .iter()
            .map(|&state| values[state] - values[law.states[held]])
            .collect();
        let mean = dot(pi, &f);
        f.iter_mut().for_each(|value| *value -= mean);
        let g = LinearSolver::new(&block.rates, all_but(pi.len(), held), &Silent)?.solve(&f)?;
        Ok(block
            .rates
            .triplets()
            .map(|(x, y, p)| pi[x] * p * (g[y] - g[x] + f[x]).powi(2))
            .sum())
    }

    /// Kemeny's constant: the mean time to reach a state drawn from the stationary law, which is the
    /// same from every start. A start that is its own target takes no time; some authors add one step.
    ///
    /// It is `trace(N) - pi N 1`, and costs three eliminations.
    pub fn kemeny_constant(&self) -> Result<f64> {
        self.structure()
            .require_irreducible("Kemeny's constant", self.states())?;
        let pi = &self.sole_law(&Silent)?.probabilities;
        let plan = Plan::new(self.matrix(), all_but(self.size(), heaviest(pi)))?;
        let inverse = Elimination::new(&Block::closed(self.matrix()), plan, 1.0, &Silent)?;
        let steps = match inverse.trace() {
            f64::INFINITY => f64::INFINITY,
            trace => trace - dot(pi, &inverse.stays()),
        };
        Ok(steps * self.step_time())
    }
}

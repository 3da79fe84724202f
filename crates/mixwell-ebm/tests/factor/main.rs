//! Factor graphs against enumeration of the tables that they were given.

mod annealing;
mod exact;
mod gibbs;
mod model;

use mixwell_ebm::core::logspace::log_sum_exp;
use mixwell_ebm::factor::Factor;
use mixwell_ebm::{FactorGraph, Seed};

/// A model as its user wrote it, before any simplification.
#[derive(Clone, Debug)]
struct Written {
    cardinalities: Vec<usize>,
    factors: Vec<Factor>,
}

impl Written {
    /// Factors of up to three variables in any order, with this share of zeros. Some assignment is
    /// always allowed.
    fn random(seed: u64, variables: usize, factors: usize, zeros: f64) -> Self {
        let rng = &mut Seed::from(seed).stream(0);
        let size = |_| [1, 2, 2, 2, 2, 3, 3, 4][rng.below(8)];
        let cardinalities: Vec<usize> = (0..variables).map(size).collect();
        let allowed: Vec<usize> = cardinalities.iter().map(|&size| rng.below(size)).collect();
        let factor = |_| {
            let mut others: Vec<usize> = (0..variables).collect();
            let length = [0, 1, 2, 2, 2, 2, 3, 3][rng.below(8)].min(variables);
            let pick = |_| others.swap_remove(rng.below(others.len()));
            let scope: Vec<usize> = (0..length).map(pick).collect();
            let kept = place(&scope, &cardinalities, &allowed);
            let log = |entry| match entry != kept && rng.chance(zeros) {
                true => f64::NEG_INFINITY,
                false => rng.normal(),
            };
            let entries = scope.iter().map(|&each| cardinalities[each]).product();
            Factor::from_logs(scope, (0..entries).map(log).collect::<Vec<_>>())
        };
        Self {
            factors: (0..factors).map(factor).collect(),
            cardinalities,
        }
    }

    /// A square lattice of spins, with a field for each site and a coupling for each edge.
    fn grid(side: usize, field: impl Fn(usize) -> f64, mut coupling: impl FnMut() -> f64) -> Self {
        let mut factors = Vec::new();
        for site in 0..side * side {
            factors.push(Factor::from_logs([site], [-field(site), field(site)]));
            let right = Some(site + 1).filter(|next| next % side > 0);
            let below = Some(site + side).filter(|&next| next < side * side);
            for next in right.into_iter().chain(below) {
                let j = coupling();
                factors.push(Factor::from_logs([site, next], [j, -j, -j, j]));
            }
        }
        Self {
            cardinalities: vec![2; side * side],
            factors,
        }
    }

    fn spin_glass(side: usize) -> Self {
        let rng = &mut Seed::from(7).stream(0);
        Self::grid(side, |site| (site as f64).sin(), || rng.normal())
    }

    fn graph(&self) -> FactorGraph {
        FactorGraph::new(self.cardinalities.clone(), self.factors.clone()).unwrap()
    }

    fn log_weight(&self, assignment: &[usize]) -> f64 {
        let at =
            |each: &Factor| each.log_values()[place(each.scope(), &self.cardinalities, assignment)];
        self.factors.iter().map(at).sum()
    }

    /// Every assignment, with the last variable changing fastest.
    fn assignments(&self) -> Vec<Vec<usize>> {
        self.cardinalities
            .iter()
            .fold(vec![vec![]], |heads, &size| {
                let extend = |head: &Vec<usize>, value| [&head[..], &[value]].concat();
                let all = heads
                    .iter()
                    .flat_map(|head| (0..size).map(move |value| extend(head, value)));
                all.collect()
            })
    }

    /// Log Z, and the probability of each of the [`assignments`](Self::assignments).
    fn enumerate(&self) -> (f64, Vec<f64>) {
        let logs: Vec<f64> = self
            .assignments()
            .iter()
            .map(|each| self.log_weight(each))
            .collect();
        let log_z = log_sum_exp(&logs);
        (log_z, logs.iter().map(|log| (log - log_z).exp()).collect())
    }
}

fn place(scope: &[usize], cardinalities: &[usize], assignment: &[usize]) -> usize {
    let step = |place, &each: &usize| place * cardinalities[each] + assignment[each];
    scope.iter().fold(0, step)
}

#[track_caller]
fn assert_close(got: f64, expected: f64, tolerance: f64) {
    assert!(
        got == expected || (got - expected).abs() <= tolerance,
        "{got} is not {expected} within {tolerance}"
    );
}

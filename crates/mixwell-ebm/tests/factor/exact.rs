//! Variable elimination.

use std::assert_matches;
use std::ops::ControlFlow;

use mixwell_ebm::core::{Progress, simd};
use mixwell_ebm::factor::{Elimination, Factor};
use mixwell_ebm::{Error, FactorGraph, Seed, Silent};

use crate::{Written, assert_close};

fn log_z(graph: &FactorGraph) -> f64 {
    Elimination::new(graph).unwrap().log_z(&Silent).unwrap()
}

#[test]
fn log_z_and_marginals_are_those_of_enumeration() {
    for seed in 0..150 {
        let written = Written::random(seed, 1 + seed as usize % 8, 14, 0.1 * (seed % 3) as f64);
        let (graph, (expected, law)) = (written.graph(), written.enumerate());
        assert_close(log_z(&graph), expected, 1e-11);
        let mut left = Elimination::new(&graph)
            .unwrap()
            .marginals(&Silent)
            .unwrap();
        for (assignment, probability) in written.assignments().iter().zip(law) {
            for (left, &value) in left.iter_mut().zip(assignment) {
                left[value] -= probability;
            }
        }
        left.concat()
            .iter()
            .for_each(|&left| assert_close(left, 0.0, 1e-11));
    }
}

/// The graphs are large enough for many tiles, and the lattice for messages to be computed again.
#[test]
fn a_marginal_is_the_probability_of_that_evidence() {
    for written in [Written::spin_glass(19), Written::random(3, 40, 110, 0.02)] {
        let graph = written.graph();
        let plan = Elimination::new(&graph).unwrap();
        assert!(plan.largest_table() > 10_000, "{}", plan.largest_table());
        let (marginals, total) = (plan.marginals(&Silent).unwrap(), log_z(&graph));
        for marginal in &marginals {
            assert_close(marginal.iter().sum(), 1.0, 1e-10);
        }
        let first = graph.free_variables().next().unwrap();
        let observed = graph.with_evidence(&[(first, 0)]).unwrap();
        assert_close(marginals[first][0], (log_z(&observed) - total).exp(), 1e-10);
    }
}

#[test]
fn weights_far_beyond_a_double_are_summed() {
    // Every assignment of a frustrated triangle pays for one edge, and six pay for no more.
    let edge = |scope| Factor::from_logs(scope, [-5000.0, 2000.0, 2000.0, -5000.0]);
    let graph = FactorGraph::new([2; 3], [[0, 1], [1, 2], [2, 0]].map(edge)).unwrap();
    assert_close(log_z(&graph), 6f64.ln() - 1000.0, 1e-10);
}

#[test]
fn a_shuffled_lattice_gets_tables_no_wider_than_its_side() {
    let (rng, mut written) = (&mut Seed::from(1).stream(0), Written::spin_glass(20));
    let mut left: Vec<usize> = (0..400).collect();
    let names: Vec<usize> = (0..400)
        .map(|_| left.swap_remove(rng.below(left.len())))
        .collect();
    for factor in &mut written.factors {
        let scope: Vec<usize> = factor.scope().iter().map(|&each| names[each]).collect();
        *factor = Factor::from_logs(scope, factor.log_values());
    }
    assert_eq!(
        Elimination::new(&written.graph()).unwrap().largest_table(),
        1 << 20
    );
}

#[test]
fn a_wide_graph_is_refused_before_any_work() {
    let error = Elimination::new(&Written::spin_glass(40).graph()).unwrap_err();
    assert!(
        error.to_string().contains("over 67108864 entries"),
        "{error}"
    );
}

#[test]
fn a_contradiction_that_takes_a_search_is_an_error() {
    let differ = |scope| Factor::new(scope, [0.0, 1.0, 1.0, 0.0]);
    let graph = FactorGraph::new([2; 3], [[0, 1], [1, 2], [2, 0]].map(differ)).unwrap();
    let plan = Elimination::new(&graph).unwrap();
    for error in [
        plan.log_z(&Silent).unwrap_err(),
        plan.marginals(&Silent).unwrap_err(),
    ] {
        assert!(error.to_string().contains("Z is zero"), "{error}");
    }
}

#[test]
fn threads_and_levels_change_no_bit_and_an_observer_can_stop_it() {
    let graph = Written::random(3, 40, 110, 0.02).graph();
    let plan = Elimination::new(&graph).unwrap();
    let solve = || {
        (
            plan.log_z(&Silent).unwrap(),
            plan.marginals(&Silent).unwrap(),
        )
    };
    let expected = solve();
    for ((name, level), threads) in simd::levels().into_iter().zip([3, 1, 2, 5]) {
        assert!(
            simd::with_level(level, threads, solve).unwrap() == expected,
            "{name}"
        );
    }
    let stop = |_: Progress<'_>| ControlFlow::Break(());
    assert_matches!(plan.log_z(&stop), Err(Error::Stopped));
}

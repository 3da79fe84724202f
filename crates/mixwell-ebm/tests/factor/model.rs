//! Building a graph keeps its weights, and refuses what is not a model.

use std::assert_matches;

use mixwell_ebm::factor::Factor;
use mixwell_ebm::{Error, FactorGraph};

use crate::{Written, assert_close};

#[test]
fn simplifying_changes_no_weight() {
    for seed in 0..200 {
        let written = Written::random(seed, 5, 8, 0.3);
        let graph = written.graph();
        for assignment in written.assignments() {
            let got = graph.log_weight(&assignment).unwrap();
            assert_close(got, written.log_weight(&assignment), 1e-12);
        }
    }
}

#[test]
fn conditionals_are_those_of_enumeration_for_scopes_in_any_order() {
    let (a, b, c) = (0, 1, 2);
    let table = |entries: u32| {
        (1..=entries)
            .map(|k| f64::from(k * k % 19 + 1))
            .collect::<Vec<_>>()
    };
    for scope in [
        [a, b, c],
        [a, c, b],
        [b, a, c],
        [b, c, a],
        [c, a, b],
        [c, b, a],
    ] {
        let mut written = Written {
            cardinalities: vec![3, 2, 3],
            factors: vec![Factor::new([c, a], table(9)), Factor::new(scope, table(18))],
        };
        for _ in 0..2 {
            written.factors.reverse();
            check_conditionals(&written);
        }
        crate::gibbs::check_kernels(&written);
    }
}

fn check_conditionals(written: &Written) {
    let graph = written.graph();
    for assignment in written.assignments() {
        for (variable, &size) in written.cardinalities.iter().enumerate() {
            let weight = |value| {
                let mut changed = assignment.clone();
                changed[variable] = value;
                written.log_weight(&changed).exp()
            };
            let total: f64 = (0..size).map(weight).sum();
            let got = graph.conditional(variable, &assignment).unwrap();
            (0..size).for_each(|value| assert_close(got[value], weight(value) / total, 1e-14));
        }
    }
}

fn equal(a: usize, b: usize) -> Factor {
    Factor::new([a, b], [1.0, 0.0, 0.0, 1.0])
}

#[test]
fn evidence_spreads_through_constraints() {
    let graph = FactorGraph::new([2; 4], [equal(0, 1), equal(1, 2)]).unwrap();
    assert!(graph.has_constraints());
    let observed = graph.clone().with_evidence(&[(2, 1), (2, 1)]).unwrap();
    assert!(observed.free_variables().eq([3]) && !observed.has_constraints());
    for evidence in [[(0, 0), (2, 1)], [(3, 0), (3, 1)]] {
        let error = graph.clone().with_evidence(&evidence).unwrap_err();
        assert!(error.to_string().contains("impossible"), "{error}");
    }
    let stuck = graph.conditional(1, &[0, 0, 1, 0]);
    assert_matches!(stuck, Err(Error::OutsideSupport));
}

#[test]
fn bad_models_are_refused_by_name() {
    let refuse = |sizes: &[usize], factor| FactorGraph::new(sizes, [factor]).unwrap_err();
    let graph = || FactorGraph::new([2, 3], []).unwrap();
    let cases = [
        (refuse(&[], Factor::new([], [1.0])), "there are 0"),
        (refuse(&[2, 0], Factor::new([], [1.0])), "1 has 0 values"),
        (refuse(&[1 << 16; 1000], Factor::new([], [1.0])), "in all"),
        (refuse(&[2], Factor::new([1], [1.0; 2])), "has variable 1"),
        (refuse(&[2], Factor::new([0, 0], [1.0; 4])), "0 twice"),
        (refuse(&[2], Factor::new([0], [1.0; 3])), "needs 2"),
        (refuse(&[2], Factor::new([0], [1.0, -1.0])), "at entry 1"),
        (
            refuse(&[2], Factor::new([0], [f64::INFINITY; 2])),
            "infinite",
        ),
        (refuse(&[2], Factor::from_logs([0], [1e300; 2])), "beyond"),
        (refuse(&[2], Factor::new([0], [0.0; 2])), "Z is zero"),
        (refuse(&[2], Factor::new([], [0.0])), "Z is zero"),
        (
            refuse(&[2; 70], Factor::new(Vec::from_iter(0..70), [])),
            "the limit",
        ),
        (
            graph().with_evidence(&[(2, 0)]).unwrap_err(),
            "no variable 2",
        ),
        (graph().with_evidence(&[(1, 3)]).unwrap_err(), "and not 3"),
        (graph().log_weight(&[0]).unwrap_err(), "1 values for 2"),
    ];
    for (error, expected) in cases {
        assert!(error.to_string().contains(expected), "{error}");
    }
}

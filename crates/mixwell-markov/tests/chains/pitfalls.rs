//! Inputs on which other tools have given wrong answers, and input that must be refused.

use std::assert_matches;

use mixwell_markov::nalgebra::DMatrix;
use mixwell_markov::{Counts, Distribution, Error, MarkovChain, NeverLeft, Silent, Weights};

use crate::{assert_close, birth_death, both_layouts, sparse, weather};

#[test]
fn the_largest_draw_gives_a_possible_state() {
    let chain =
        MarkovChain::new([[0.5, 0.5 - 1e-12, 0.0], [0.0, 0.0, 1.0], [1.0, 0.0, 0.0]]).unwrap();
    for chain in both_layouts(&chain) {
        assert_eq!(chain.update(0, 1f64.next_down()).unwrap(), 1);
        assert_eq!(chain.update(0, 1.0).unwrap(), 1);
        assert_eq!(chain.update(1, 0.0).unwrap(), 2);
        assert!(chain.update(0, f64::NAN).is_err() && chain.update(3, 0.5).is_err());
    }
}

#[test]
fn chances_of_leaving_below_rounding_still_count() {
    for chain in both_layouts(&MarkovChain::new([[1.0, 1e-17], [3e-17, 1.0]]).unwrap()) {
        assert_close(&chain.stationary().unwrap(), &[0.75, 0.25], 1e-15);
        assert_close(&[chain.spectral_gap().unwrap()], &[4e-17], 1e-12);
        assert_close(&chain.hitting_times(&[1]).unwrap(), &[1e17, 0.0], 1e-15);
    }
}

#[test]
fn a_law_wider_than_f64_is_finite_in_either_order() {
    let expected: Vec<_> = (0..30)
        .map(|state| (1.0 - 1e-10) * 1e-10f64.powi(state))
        .collect();
    for (up, down) in [(5e-11, 0.5), (0.5, 5e-11)] {
        for chain in both_layouts(&birth_death(40, up, down)) {
            let mut law = chain.stationary().unwrap().to_vec();
            if up > down {
                law.reverse();
            }
            assert_close(&law[..30], &expected, 1e-13);
            assert_eq!(law[39], 0.0);
            assert!(chain.is_reversible());
            assert_close(
                &[chain.reversed().unwrap().probability(38, 39)],
                &[up],
                1e-12,
            );
        }
    }
}

#[test]
fn two_wells_are_weighed_across_a_barrier_beyond_f64() {
    // Each well is 1e-400 below the top, and the states are listed in a scattered order.
    let name = |position: usize| position * 7 % 81;
    let uphill = |position: usize| if position == 80 { 1e-10 } else { 0.5e-10 };
    let moves = (0..40).flat_map(|k| [(k, k + 1), (80 - k, 79 - k)]);
    let moves = moves.flat_map(|(low, high)| {
        [
            (name(low), name(high), uphill(low)),
            (name(high), name(low), 0.5),
        ]
    });
    let stays = (0..81).filter(|&k| k != 40).map(|k| {
        (
            name(k),
            name(k),
            if k % 80 == 0 { 1.0 } else { 0.5 } - uphill(k),
        )
    });
    for chain in both_layouts(&sparse(81, moves.chain(stays))) {
        let law = chain.stationary().unwrap();
        assert_close(&[law[name(0)] / law[name(80)]], &[2.0], 1e-12);
        assert_close(
            &[chain.committor(&[name(0)], &[name(80)]).unwrap()[name(40)]],
            &[0.5],
            1e-9,
        );
    }
}

#[test]
fn the_identity_has_a_law_for_each_state() {
    let chain = MarkovChain::new([[1.0, 0.0], [0.0, 1.0]])
        .unwrap()
        .with_labels(["a", "b"])
        .unwrap();
    let laws = chain.stationary_laws(&Silent).unwrap();
    assert_eq!(
        Vec::from_iter(laws.iter().map(|law| law.to_distribution().to_vec())),
        [[1.0, 0.0], [0.0, 1.0]]
    );
    assert!(
        chain
            .stationary()
            .unwrap_err()
            .to_string()
            .ends_with("2 recurrent classes: {a}, {b}")
    );
    assert_eq!(chain.slem().unwrap(), 1.0);
}

#[test]
fn rounded_rows_are_rescaled_and_reported() {
    for entry in [0.33333, 0.333] {
        let chain = MarkovChain::new([[entry; 3]; 3]).unwrap();
        assert_eq!(
            (chain.rescaling().rows, chain.structure().period()),
            (3, Some(1))
        );
        assert_close(&chain.stationary().unwrap(), &[1.0 / 3.0; 3], 1e-15);
        assert!(chain.slem().unwrap() < 1e-14);
    }
    assert_eq!(weather().rescaling().rows, 0);
}

#[test]
fn a_class_that_leaks_is_transient() {
    let chain = MarkovChain::new([[0.0, 1.0, 0.0], [0.9, 0.0, 0.1], [0.0, 0.0, 1.0]]).unwrap();
    let transient: Vec<_> = chain
        .structure()
        .transient_classes()
        .map(|class| class.states())
        .collect();
    assert_eq!(transient, [[0, 1]]);
    assert_eq!(chain.structure().absorbing_states(), [2]);
    assert_close(&[chain.slem().unwrap()], &[0.9f64.sqrt()], 1e-13);
}

#[test]
fn absorption_is_split_between_tiny_exits() {
    for scale in [1e-130, 1e-310] {
        let chain = sparse(
            4,
            [(0, 1, 1.0), (1, 0, 1.0), (0, 2, scale), (0, 3, 3.0 * scale)],
        );
        for chain in both_layouts(&chain) {
            let absorption = chain.absorption().unwrap();
            assert_close(&absorption.probabilities[0], &[0.25, 0.25, 1.0, 0.0], 1e-12);
            assert_close(
                &chain.long_run_law(1).unwrap(),
                &[0.0, 0.0, 0.25, 0.75],
                1e-12,
            );
        }
    }
}

#[test]
fn each_cycle_has_its_period_and_labels_are_not_indices() {
    let chain = sparse(
        5,
        [(0, 1), (1, 0), (2, 4), (4, 3), (3, 2)].map(|(from, to)| (from, to, 1.0)),
    );
    let chain = chain
        .with_labels((10..15).map(|label| label.to_string()))
        .unwrap();
    let classes: Vec<_> = chain.structure().classes().collect();
    assert_eq!(
        [
            classes[0].period(),
            classes[1].period(),
            chain.structure().period()
        ],
        [Some(2), Some(3), None]
    );
    assert_eq!(classes[1].cyclic_classes(), [[2], [4], [3]]);
    assert_eq!(chain.states().find("12").unwrap(), 2);
    assert_matches!(chain.states().find("2"), Err(Error::UnknownState { .. }));
}

#[test]
fn a_state_that_was_never_left_follows_the_policy() {
    let counts = Counts::from_labels([["x", "y", "z"].map(Some)], 1).unwrap();
    let fit = counts.fit(NeverLeft::default()).unwrap();
    assert_eq!(
        (fit.never_left, fit.chain.probability(2, 2)),
        (vec![2], 1.0)
    );
    assert_eq!(
        counts
            .fit(NeverLeft::Uniform)
            .unwrap()
            .chain
            .probability(2, 0),
        1.0 / 3.0
    );
    assert!(
        counts
            .fit(NeverLeft::Refuse)
            .unwrap_err()
            .to_string()
            .contains("{z}")
    );
    assert_matches!(counts.fit_reversible(&Silent), Err(Error::Reducible { .. }));
}

#[test]
fn nothing_is_counted_across_a_gap_or_between_sequences() {
    let sequences = [
        vec![Some("x"), None, Some("y")],
        vec![Some("z"), Some("z"), Some("x")],
    ];
    let counted = |lag| {
        Vec::from_iter(
            Counts::from_labels(sequences.clone(), lag)
                .unwrap()
                .transitions(),
        )
    };
    assert_eq!(counted(1), [(2, 0, 1.0), (2, 2, 1.0)]);
    assert_eq!(counted(2), [(2, 0, 1.0)]);
    assert!(Counts::from_labels(sequences, 3).is_err());
}

#[test]
fn times_after_a_fit_at_a_lag_are_in_the_original_unit() {
    let truth = MarkovChain::new([[0.998, 0.002], [0.004, 0.996]]).unwrap();
    let path = truth.simulate(0, 3_000_000, 1, &Silent).unwrap();
    let fitted = Counts::from_paths(&[path], 2, 10)
        .unwrap()
        .fit(NeverLeft::Refuse)
        .unwrap()
        .chain;
    // 4000 passages give 1.6%, and a lag of 10 misses 3% of them.
    assert_close(&[fitted.passage_time(&[0], &[1]).unwrap()], &[500.0], 0.1);
    assert_close(
        &fitted.slow_modes(1, &Silent).unwrap().timescales(),
        &[1.0 / 0.006],
        0.1,
    );
}

#[test]
fn bad_matrices_are_refused_with_the_place() {
    let message = |outcome: Result<MarkovChain, Error>| outcome.unwrap_err().to_string();
    assert_eq!(
        message(MarkovChain::new([[0.5, 0.5], [0.7, 0.1]])),
        "the row of state 1 sums to 0.8, not 1"
    );
    assert!(message(MarkovChain::new([[0.5, 0.1], [0.5, 0.9]])).contains("looks transposed"));
    assert!(
        message(MarkovChain::new([[1.5, -0.5], [0.0, 1.0]]))
            .contains("from state 0 to state 1 is -0.5")
    );
    assert!(message(MarkovChain::normalized([[f64::NAN]])).contains("NaN"));
    assert!(message(MarkovChain::new(vec![vec![1.0, 0.0]])).contains("not square"));
    assert!(message(MarkovChain::new(Vec::new())).contains("no states"));
    assert!(message(weather().with_labels(["a", "a"])).contains("two states"));
    assert!(
        Weights::from_triplets(2, [(0, 2, 1.0)]).is_err()
            && Weights::from_triplets(usize::MAX, []).is_err()
    );
    assert!(
        Distribution::new([0.5, 0.4]).is_err()
            && Distribution::from_log_weights(&[f64::NAN]).is_err()
    );
    assert!(weather().simulate(0, usize::MAX, 1, &Silent).is_err());
}

#[test]
fn conversions_keep_rows_as_rows() {
    let matrix = DMatrix::from_row_slice(2, 2, &[0.5, 0.5, 0.1, 0.9]);
    let dense = MarkovChain::new(&matrix)
        .unwrap()
        .with_labels(["a", "b"])
        .unwrap()
        .with_step_time(3.0)
        .unwrap();
    let sparse = MarkovChain::new(&dense.to_csr()).unwrap();
    assert!(sparse.is_sparse() && !dense.is_sparse());
    assert_eq!(
        (sparse.to_dmatrix().unwrap(), dense.probability(1, 0)),
        (matrix, 0.1)
    );
    for chain in [dense, sparse] {
        let copy: MarkovChain =
            serde_json::from_str(&serde_json::to_string(&chain).unwrap()).unwrap();
        assert!(copy.transitions().eq(chain.transitions()));
        assert_eq!(
            (copy.states(), copy.step_time(), copy.is_sparse()),
            (chain.states(), chain.step_time(), chain.is_sparse())
        );
    }
}

#[test]
fn one_state_is_a_chain() {
    for chain in both_layouts(&MarkovChain::new([[1.0]]).unwrap()) {
        assert_eq!(chain.stationary().unwrap()[..], [1.0]);
        assert_eq!(
            [
                chain.slem(),
                chain.kemeny_constant(),
                chain.mixing_time(0.25, &Silent),
                chain.asymptotic_variance(&[3.0])
            ]
            .map(Result::unwrap),
            [0.0; 4]
        );
        assert_eq!(chain.sample_exact(2, 1, &Silent).unwrap(), [0, 0]);
    }
}

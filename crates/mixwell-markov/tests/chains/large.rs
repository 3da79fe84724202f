//! The solvers against each other, on chains large enough to need them.

use std::assert_matches;
use std::ops::ControlFlow;

use mixwell_core::{Progress, simd};
use mixwell_markov::{MarkovChain, Method, Silent, Solver, StationaryLaw};

use crate::{assert_close, birth_death, random_chain, rough_lattice, sparse};

fn solve(chain: &MarkovChain, solver: Solver) -> StationaryLaw {
    let law = chain.stationary_laws_by(solver, &Silent).unwrap().remove(0);
    assert!(law.residual < 1e-10);
    law
}

/// Fast chains side by side, each joined to the next by a line of `barrier` steep steps up and down.
fn wells(count: usize, size: usize, barrier: usize, coupling: f64) -> MarkovChain {
    let (mut moves, mut next) = (Vec::new(), count * size);
    for well in 0..count {
        let inside = random_chain(size, 4, well as u64);
        moves.extend(
            inside
                .transitions()
                .map(|(from, to, p)| (well * size + from, well * size + to, p)),
        );
        let mut ends = [well * size, (well + 1) % count * size + 1];
        for _ in 0..barrier {
            for end in &mut ends {
                moves.extend([(*end, next, 0.05), (next, *end, 1.0)]);
                (*end, next) = (next, next + 1);
            }
        }
        moves.extend([
            (ends[0], ends[1], coupling * (1 + well) as f64),
            (ends[1], ends[0], coupling),
        ]);
    }
    sparse(next, moves)
}

#[test]
fn sparse_and_dense_elimination_agree() {
    for chain in [
        random_chain(500, 3, 1),
        rough_lattice(&[23, 31], 2),
        rough_lattice(&[7, 8, 9], 3),
    ] {
        let dense = chain.to_dense().unwrap();
        assert_close(
            &solve(&chain, Solver::Direct).probabilities,
            &solve(&dense, Solver::Direct).probabilities,
            1e-12,
        );
        assert_close(
            &chain.hitting_times(&[5, 77]).unwrap(),
            &dense.hitting_times(&[5, 77]).unwrap(),
            1e-12,
        );
        assert_close(
            &[chain.kemeny_constant().unwrap()],
            &[dense.kemeny_constant().unwrap()],
            1e-11,
        );
    }
}

#[test]
fn a_fast_chain_is_swept_and_a_slow_one_eliminated() {
    let fast = random_chain(2000, 5, 1);
    let law = solve(&fast, Solver::Automatic);
    assert_matches!(law.method, Method::GaussSeidel { .. });
    assert_close(
        &law.probabilities,
        &solve(&fast, Solver::Direct).probabilities,
        1e-10,
    );
    assert_eq!(
        solve(&rough_lattice(&[50, 60], 1), Solver::Automatic).method,
        Method::Elimination
    );
}

#[test]
fn iteration_is_not_fooled_by_a_nearly_decomposable_chain() {
    for chain in [
        wells(2, 900, 0, 1e-15),
        wells(12, 200, 0, 1e-30),
        wells(3, 600, 12, 0.05),
    ] {
        let exact = solve(&chain, Solver::Direct).probabilities;
        assert_close(
            &solve(&chain, Solver::Automatic).probabilities,
            &exact,
            1e-10,
        );
        let law = solve(&chain, Solver::Iterative);
        assert_matches!(law.method, Method::Aggregation { .. });
        assert_close(&law.probabilities, &exact, 1e-10);
    }
}

#[test]
fn aggregation_solves_a_slow_lattice() {
    let chain = rough_lattice(&[14, 15, 30], 1);
    assert_close(
        &solve(&chain, Solver::Iterative).probabilities,
        &solve(&chain, Solver::Direct).probabilities,
        1e-10,
    );
}

#[test]
fn iterated_passage_times_match_eliminated_ones() {
    for chain in [random_chain(1600, 4, 1), wells(2, 800, 0, 1e-15)] {
        let dense = chain.to_dense().unwrap();
        assert_close(
            &chain.hitting_times(&[3]).unwrap(),
            &dense.hitting_times(&[3]).unwrap(),
            1e-8,
        );
        assert_close(
            &chain.committor(&[3], &[9]).unwrap(),
            &dense.committor(&[3], &[9]).unwrap(),
            1e-7,
        );
    }
}

#[test]
fn a_long_path_needs_no_deep_stack() {
    let states = 300_000;
    let chain = birth_death(states, 0.5, 0.5);
    assert_eq!(chain.structure().period(), Some(1));
    assert_close(
        &chain.stationary().unwrap(),
        &vec![1.0 / states as f64; states],
        1e-10,
    );
    assert_eq!(
        birth_death(states, 0.5, 0.0).structure().classes().len(),
        states
    );
}

#[test]
fn threads_and_simd_levels_give_the_same_bits() {
    let chain = random_chain(620, 30, 1).to_dense().unwrap();
    let reference = solve(&chain, Solver::Direct).probabilities;
    for (threads, (name, level)) in [3, 1].into_iter().cycle().zip(simd::levels()) {
        assert_eq!(
            simd::with_level(level, threads, || solve(&chain, Solver::Direct))
                .unwrap()
                .probabilities,
            reference,
            "{name}"
        );
    }
}

#[test]
fn an_observer_stops_a_solve() {
    let stop = |_: Progress<'_>| ControlFlow::Break(());
    for chain in [
        random_chain(2000, 5, 1),
        random_chain(300, 5, 1).to_dense().unwrap(),
    ] {
        assert!(chain.stationary_laws(&stop).unwrap_err().is_stopped());
        assert!(chain.stationary().is_ok());
    }
}

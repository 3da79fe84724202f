//! What must hold of every chain.

use mixwell_markov::acceptance::{Barker, Metropolis};
use mixwell_markov::{Distribution, MarkovChain, Silent, metropolize, verify_recipe};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{assert_close, both_layouts, sparse};

/// A small chain with any structure and weights over twelve orders of magnitude, and a shuffle of its states.
fn chain_and_shuffle() -> impl Strategy<Value = (MarkovChain, Vec<usize>)> {
    (1..10usize).prop_flat_map(|states| {
        let weight = prop_oneof![0.1..1.0, (-12.0..0.0).prop_map(|power| 10f64.powf(power))];
        let moves = prop::collection::vec((0..states, 0..states, weight), 0..5 * states);
        (
            moves.prop_map(move |moves| sparse(states, moves)),
            Just(Vec::from_iter(0..states)).prop_shuffle(),
        )
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn relabelling_only_moves_the_answers((chain, new) in chain_and_shuffle()) {
        let moved = sparse(chain.size(), chain.transitions().map(|(from, to, p)| (new[from], new[to], p)));
        let back = |values: &[f64]| Vec::from_iter(new.iter().map(|&state| values[state]));
        for moved in both_layouts(&moved) {
            for (state, &renamed) in new.iter().enumerate() {
                let (a, b) = (chain.structure().class_of(state).unwrap(), moved.structure().class_of(renamed).unwrap());
                prop_assert_eq!((a.states().len(), a.period(), a.is_recurrent()), (b.states().len(), b.period(), b.is_recurrent()));
            }
            assert_close(&back(&moved.long_run_law(new[0]).unwrap()), &chain.long_run_law(0).unwrap(), 1e-12);
            assert_close(&back(&moved.hitting_times(&new[..1]).unwrap()), &chain.hitting_times(&[0]).unwrap(), 1e-12);
            assert_close(&back(&moved.hitting_probabilities(&new[..1]).unwrap()), &chain.hitting_probabilities(&[0]).unwrap(), 1e-12);
            prop_assert!((moved.slem().unwrap() - chain.slem().unwrap()).abs() < 1e-6);
            prop_assert_eq!(moved.is_reversible(), chain.is_reversible());
        }
    }

    #[test]
    fn classes_are_those_of_the_transitive_closure((chain, _) in chain_and_shuffle()) {
        let lazy = sparse(chain.size(), chain.transitions().flat_map(|(from, to, _)| [(from, to, 1.0), (from, from, 1.0)]));
        let reach = lazy.power(16).unwrap();
        for from in 0..chain.size() {
            let (class, leads) = (chain.structure().class_of(from).unwrap(), |a, b| reach.probability(a, b) > 0.0);
            prop_assert_eq!(class.states(), Vec::from_iter((0..chain.size()).filter(|&to| leads(from, to) && leads(to, from))));
            prop_assert_eq!(class.is_recurrent(), (0..chain.size()).all(|to| !leads(from, to) || leads(to, from)));
        }
        for law in chain.stationary_laws(&Silent).unwrap() {
            prop_assert!(chain.verify_invariance(&law.to_distribution()).unwrap().passed());
        }
    }

    #[test]
    fn every_metropolis_matrix_keeps_its_target((selection, ranks) in chain_and_shuffle(), base in 1.0..1e6f64, hole in 0..20usize) {
        let weights = ranks.iter().map(|&rank| if rank == hole + 1 { 0.0 } else { base.powi(rank as i32) });
        let target = Distribution::from_weights(Vec::from_iter(weights)).unwrap();
        let barker = metropolize(&target, &selection, &Barker).unwrap();
        let metropolis = metropolize(&target, &selection, &Metropolis).unwrap();
        if verify_recipe(&target, &selection, |u| u.min(1.0)).unwrap().passed() {
            prop_assert!(metropolis.verify_convergence(&target).unwrap().passed());
        }
        for chain in [barker, metropolis] {
            assert_close(&chain.law_after(&target, 1).unwrap(), &target, 1e-13);
            prop_assert_eq!(chain.detailed_imbalance(&target).unwrap(), None);
        }
    }
}

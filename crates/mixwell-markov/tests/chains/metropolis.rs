//! The Metropolis matrix, and each way in which convergence can fail.

use std::assert_matches;

use mixwell_markov::acceptance::{Barker, Metropolis};
use mixwell_markov::{Distribution, Fault, MarkovChain, metropolize, verify_recipe};

use crate::{assert_close, weather};

fn min_one(ratio: f64) -> f64 {
    ratio.min(1.0)
}

#[test]
fn the_matrix_has_the_hastings_term() {
    let (target, selection) = (
        Distribution::uniform(2).unwrap(),
        MarkovChain::new([[0.9, 0.1], [0.9, 0.1]]).unwrap(),
    );
    let entries = |chain: MarkovChain| Vec::from_iter(chain.transitions().map(|(_, _, p)| p));
    assert_close(
        &entries(metropolize(&target, &selection, &Metropolis).unwrap()),
        &[0.9, 0.1, 0.1, 0.9],
        1e-15,
    );
    assert_close(
        &entries(metropolize(&target, &selection, &Barker).unwrap()),
        &[0.91, 0.09, 0.09, 0.91],
        1e-15,
    );
    assert!(
        verify_recipe(&target, &selection, min_one)
            .unwrap()
            .passed()
    );
}

#[test]
fn a_sound_recipe_can_still_be_periodic() {
    let (target, flip) = (
        Distribution::uniform(2).unwrap(),
        MarkovChain::new([[0.0, 1.0], [1.0, 0.0]]).unwrap(),
    );
    let periodic = [Fault::Periodic {
        period: 2,
        state: "0".into(),
    }];
    assert_eq!(
        verify_recipe(&target, &flip, min_one).unwrap().failures,
        periodic
    );
    assert_eq!(
        metropolize(&target, &flip, &Metropolis)
            .unwrap()
            .verify_convergence(&target)
            .unwrap()
            .failures,
        periodic
    );
    assert!(
        verify_recipe(&target, &flip, |u| u / (1.0 + u))
            .unwrap()
            .passed()
    );
}

#[test]
fn each_fault_of_a_recipe_is_placed() {
    let faults = |target: [f64; 3], selection: [[f64; 3]; 3], h: fn(f64) -> f64| {
        let selection = MarkovChain::normalized(selection)
            .unwrap()
            .with_labels(["a", "b", "c"])
            .unwrap();
        verify_recipe(&Distribution::from_weights(target).unwrap(), &selection, h)
            .unwrap()
            .failures
    };
    let (target, anywhere) = ([1.0, 2.0, 3.0], [[1.0; 3]; 3]);
    assert_eq!(
        faults(target, [[1.0; 3], [1.0; 3], [0.0, 1.0, 1.0]], min_one),
        [Fault::OneWay {
            from: "a".into(),
            to: "c".into()
        }]
    );
    let split = [[1.0, 1.0, 0.0], [1.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
    assert_eq!(
        faults(target, split, min_one),
        [Fault::Disconnected {
            from: "a".into(),
            to: "c".into()
        }]
    );
    assert_eq!(
        faults([1.0, 0.0, 1.0], anywhere, min_one),
        [Fault::ZeroTarget { state: "b".into() }]
    );
    assert_matches!(
        faults(target, anywhere, |u| (u * u).min(1.0))[..],
        [Fault::Rule(_)]
    );
    assert_matches!(faults(target, anywhere, f64::sqrt)[..], [Fault::Rule(_)]);
}

#[test]
fn a_wrong_target_is_caught_even_when_one_step_hides_it() {
    let half = Distribution::uniform(2).unwrap();
    assert_matches!(
        weather().verify_convergence(&half).unwrap().failures[..],
        [Fault::NotInvariant { .. }]
    );
    let imbalance = weather().detailed_imbalance(&half).unwrap().unwrap();
    assert_eq!(
        (imbalance.from, imbalance.forward, imbalance.backward),
        (0, 0.25, 0.05)
    );

    let parts = [
        [0.5, 0.5, 0.0, 0.0],
        [0.5, 0.5, 1e-15, 0.0],
        [0.0, 3e-15, 0.5, 0.5],
        [0.0, 0.0, 0.5, 0.5],
    ];
    let verdict = MarkovChain::new(parts)
        .unwrap()
        .verify_convergence(&Distribution::uniform(4).unwrap())
        .unwrap();
    assert_matches!(verdict.failures[..], [Fault::OtherLaw { .. }]);
}

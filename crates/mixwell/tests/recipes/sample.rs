//! Draws against enumeration, and the verdict on chains that cannot mix.

use mixwell::ebm::factor::Factor;
use mixwell::ebm::{FactorGraph, Rbm};
use mixwell::sample::{Samples, Settings, sample};
use mixwell::{Silent, simd};

use crate::{bits, random_rbm};

fn assert_mean(samples: &Samples, variable: usize, expected: f64) {
    let column = samples.draws().unwrap().variable(variable).unwrap();
    let (mean, error) = (column.mean().unwrap(), column.mcse_mean().unwrap());
    assert!(
        (mean - expected).abs() < 4.0 * error,
        "variable {variable}: {mean} ± {error} for {expected}"
    );
}

#[test]
fn an_rbm_is_drawn_from_at_the_temperature_asked_for() {
    let rbm = random_rbm(4, 3, 0.8, 1);
    for beta in [0.3, 1.0, 1.7] {
        let weight = |state: usize| {
            (-beta * rbm.energy(&bits(state, 4), &bits(state >> 4, 3)).unwrap()).exp()
        };
        let samples = sample(&rbm, &Settings::new().beta(beta), 1, &Silent).unwrap();
        assert!(samples.summary.is_converged());
        for unit in 0..4 {
            let on: f64 = (0..128)
                .filter(|state| state >> unit & 1 == 1)
                .map(weight)
                .sum();
            assert_mean(&samples, unit, on / (0..128).map(weight).sum::<f64>());
        }
    }
}

#[test]
fn a_network_is_drawn_from_given_its_evidence() {
    let factors = [
        Factor::new([0], [0.8, 0.2]),
        Factor::new([0, 1], [1.0, 0.0, 0.1, 0.9]),
    ];
    let graph = FactorGraph::new([2, 2], factors)
        .unwrap()
        .with_evidence(&[(1, 0)])
        .unwrap();
    let samples = sample(&graph, &Settings::new(), 1, &Silent).unwrap();
    assert_mean(&samples, 0, 0.02 / 0.82);
    assert!(samples.values.chunks(2).all(|draw| draw[1] == 0.0));
}

#[test]
fn chains_frozen_in_mirrored_modes_are_not_converged() {
    let rbm = Rbm::new(vec![2.0; 400], vec![-20.0; 20], vec![-20.0; 20]).unwrap();
    let samples = sample(&rbm, &Settings::new().chains(16).thin(2), 1, &Silent).unwrap();
    assert!(!samples.summary.is_converged());
}

#[test]
fn slow_chains_are_spaced_more_widely_and_few_draws_are_still_judged() {
    let rbm = Rbm::new(vec![1.6; 16], vec![-3.2; 4], vec![-3.2; 4]).unwrap();
    let slow = sample(&rbm, &Settings::new(), 1, &Silent).unwrap();
    assert!(slow.summary.is_converged() && slow.thin > 1);
    let few = sample(&rbm, &Settings::new().draws(3), 1, &Silent).unwrap();
    assert!(few.summary.is_converged() && few.values.len() == 8 * 3 * 4);
}

#[test]
fn draws_do_not_depend_on_threads_and_absurd_sizes_are_refused() {
    let rbm = random_rbm(70, 5, 0.2, 1);
    let draw = || {
        sample(&rbm, &Settings::new().chains(5).draws(20), 1, &Silent)
            .unwrap()
            .values
    };
    let [one, seven] =
        [1, 7].map(|threads| simd::with_level(simd::level(), threads, draw).unwrap());
    assert_eq!(one, seven);
    for settings in [
        Settings::new().draws(1 << 26),
        Settings::new().chains(0),
        Settings::new().beta(-1.0),
    ] {
        assert!(sample(&rbm, &settings, 1, &Silent).is_err());
    }
}

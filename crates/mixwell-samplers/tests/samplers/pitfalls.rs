//! Faults that other samplers have shipped.

use std::assert_matches;
use std::collections::HashSet;

use mixwell_samplers::metropolis::{Barker, RandomValue, Selection, from_delta_fn};
use mixwell_samplers::statrs::distribution::{Binomial, Uniform};
use mixwell_samplers::*;

use crate::support::{assert_near, run};

#[test]
fn a_start_outside_the_support_is_an_error_before_the_first_step() {
    let target = from_distribution(Uniform::standard());
    let error = Run::new(
        &target,
        MetropolisHastings::random_walk(),
        5.0,
        &Settings::new(),
        1,
    )
    .unwrap_err();
    assert_matches!(error.root_cause(), Error::OutsideSupport);
}

#[test]
fn nan_is_never_accepted() {
    let target = from_fn(|x: &f64| if *x > 1.0 { f64::NAN } else { -x * x });
    let settings = Settings::new().chains(1);
    for error in [
        sample(
            &target,
            MetropolisHastings::random_walk(),
            0.0,
            &settings,
            1,
            &Silent,
        ),
        sample(
            &target,
            MetropolisHastings::random_walk().rule(Barker),
            0.0,
            &settings,
            1,
            &Silent,
        ),
        sample(&target, Slice::new(), 0.0, &settings, 1, &Silent),
    ] {
        let error = error.unwrap_err();
        assert_matches!(error.root_cause(), Error::BadDensity(_));
        assert!(error.to_string().starts_with("chain 0, step "), "{error}");
    }

    let nan_ratio = MetropolisHastings::with_ratio(|_: &mut f64, _| f64::NAN);
    assert!(sample(&target, nan_ratio, 0.0, &settings, 1, &Silent).is_err());
    let nan_difference = from_delta_fn(|_: &u8| 0.0, |_, _: &Set<u8>| f64::NAN);
    let kernel = LocalMetropolis::new(RandomValue::new([0, 1]).unwrap());
    assert!(sample(&nan_difference, kernel, 0, &settings, 1, &Silent).is_err());
}

#[test]
fn a_failing_target_reports_its_own_error() {
    let target = from_fn(|x: &f64| {
        if *x > 1.0 {
            Err("the solver diverged")
        } else {
            Ok(-x * x)
        }
    });
    let error = sample(&target, Slice::new(), 0.0, &Settings::new(), 1, &Silent).unwrap_err();
    assert!(
        error.to_string().ends_with("the solver diverged"),
        "{error}"
    );
}

#[test]
fn a_lopsided_independent_proposal_keeps_two_states_equal() {
    let coin = from_distribution(Binomial::new(0.1, 1).unwrap());
    let draws = run(
        &from_fn(|_: &u64| 0.0),
        MetropolisHastings::independence(coin),
        0,
    );
    assert_near(&draws.mean("0").unwrap(), 0.5, 0.01);

    let kernel = MetropolisHastings::new(Selection::new(vec![vec![0.9, 0.1]; 2]).unwrap());
    assert!(
        check::exact(&from_fn(|_: &usize| 0.0), kernel, 0..2)
            .unwrap()
            .verdict
            .passed()
    );
}

#[test]
fn metropolis_after_gibbs_sees_no_stale_density() {
    let target = from_fn(|[x, y]: &[f64; 2]| -(x * x - 1.6 * x * y + y * y) / 0.72);
    let kernel = (
        Gibbs::draw(1, |_, [x, y]: &mut [f64; 2], _, rng| {
            *x = 0.8 * *y + 0.6 * rng.normal();
        }),
        OnField::new(
            |point: &mut [f64; 2]| &mut point[1],
            MetropolisHastings::random_walk(),
        ),
    );
    let draws = run(&target, kernel, [0.0, 0.0]);
    assert_near(&draws.expectation(|x| x[0] * x[1]).unwrap(), 0.8, 0.02);
    assert_near(&draws.expectation(|x| x[1] * x[1]).unwrap(), 1.0, 0.025);
}

#[test]
fn no_two_chains_share_a_stream() {
    // On a flat target every proposal is accepted, so the draws are the proposal's own numbers.
    let (target, settings) = (from_fn(|_: &f64| 0.0), Settings::new().warmup(0).draws(500));
    let mut seen = HashSet::new();
    for seed in [7, 8] {
        let kernel = MetropolisHastings::symmetric(|x: &mut f64, rng| *x = rng.uniform());
        let draws = sample(&target, kernel, 0.0, &settings, seed, &Silent).unwrap();
        seen.extend(draws.rows().map(|row| row[0].to_bits()));
        let draws = sample(
            &target,
            MetropolisHastings::random_walk(),
            0.0,
            &settings,
            seed,
            &Silent,
        )
        .unwrap();
        seen.extend(draws.rows().map(|row| row[0].to_bits()));
    }
    assert_eq!(seen.len(), 2 * 2 * 4 * 500);
}

#[test]
fn fixed_order_metropolis_sweeps_mix_on_a_flat_target() {
    let kernel = Gibbs::within_each(
        2,
        MetropolisHastings::new(RandomValue::new([-1, 1]).unwrap()),
    )
    .unwrap();
    let spins = [[-1, -1], [-1, 1], [1, -1], [1, 1]];
    assert!(
        check::exact(&from_fn(|_: &[i8; 2]| 0.0), kernel, spins)
            .unwrap()
            .verdict
            .passed()
    );
}

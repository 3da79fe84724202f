use std::assert_matches;
use std::f64::consts::{PI, TAU};

use mixwell_anneal::path::Tilted;
use mixwell_anneal::samplers::{MetropolisHastings, RandomWalk};
use mixwell_anneal::statrs::distribution::{Cauchy, ContinuousCDF, Normal};
use mixwell_anneal::{
    Bridged, Error, Geometric, MultivariateNormal, Resampling, Schedule, Silent, Smc, SmcSettings,
    from_distribution, from_fn, smc,
};

use crate::support::{
    BROKEN, HEAT_BATH, MAGNET, Magnet, assert_right, json, magnetisation, miss, on_threads,
    with_restarts,
};

#[test]
fn lanes_give_log_z_and_expectations_and_a_broken_kernel_does_not() {
    for scheme in [Resampling::Systematic, Resampling::Multinomial] {
        let settings = SmcSettings::new().resampling(scheme);
        let result = smc(&MAGNET, &HEAT_BATH, &settings, 1, &Silent).unwrap();
        assert_right(&result.log_z, MAGNET.log_z(), 0.04);
        let up = result.expectation(|spins, lane| f64::from(magnetisation(spins.0[lane]) > 0.0));
        assert_right(&up.unwrap(), MAGNET.chance_up(), 0.02);
    }
    let broken = smc(&MAGNET, &BROKEN, &SmcSettings::new(), 1, &Silent).unwrap();
    assert!(miss(&broken.log_z, MAGNET.log_z()) > 5.0);
}

#[test]
fn the_intervals_of_small_populations_cover() {
    let (settings, truth) = (
        SmcSettings::new().particles(48).replicates(10).moves(6),
        MAGNET.log_z(),
    );
    let estimate = |seed| {
        smc(&MAGNET, &HEAT_BATH, &settings, seed, &Silent)
            .unwrap()
            .log_z
    };
    let reliable: Vec<_> = (0..100)
        .map(estimate)
        .filter(|log_z| log_z.is_reliable())
        .collect();
    let covered = reliable.iter().filter(|log_z| log_z.covers(truth)).count();
    assert!(
        reliable.len() >= 80 && 10 * covered >= 9 * reliable.len(),
        "{covered} of {}",
        reliable.len()
    );
}

#[test]
fn populations_are_the_same_in_any_lanes_on_any_threads_and_after_restarts() {
    let settings = SmcSettings::new().particles(20).replicates(3).moves(3);
    let outcome = |job: Smc<_>| {
        let result = job.finish().unwrap();
        assert!(!result.log_z.is_reliable(), "three replicates are too few");
        json(&(result.log_z, result.log_weights, result.stages))
    };
    let unbroken = |threads, max_lanes| {
        let magnet = Magnet {
            max_lanes,
            ..MAGNET
        };
        let mut job = on_threads(threads, || Smc::new(&magnet, &settings, 1)).unwrap();
        on_threads(threads, || job.run(&magnet, &HEAT_BATH, &Silent)).unwrap();
        outcome(job)
    };
    assert_eq!(unbroken(1, 1), unbroken(3, 64));
    let job = Smc::new(&MAGNET, &settings, 1).unwrap();
    assert_eq!(
        outcome(with_restarts(job, 1, |job, observer| job
            .run(&MAGNET, &HEAT_BATH, observer))),
        unbroken(1, 1)
    );
}

#[test]
fn a_heavy_tailed_prior_and_a_narrow_likelihood_get_the_ess_asked_for() {
    let prior = from_distribution(Cauchy::new(0.0, 1.0).unwrap());
    let model = Bridged::random_walk(Geometric::posterior(
        prior,
        from_fn(|x: &f64| -0.5 * ((x - 5.0) / 0.01).powi(2)),
    ));
    let kernel = model.tune(1, &Silent).unwrap().kernel;
    for aim in [0.5, 0.9] {
        let result = smc(
            model.bridge(),
            &kernel,
            &SmcSettings::new().target_ess(aim),
            1,
            &Silent,
        )
        .unwrap();
        let (last, stages) = result.stages.split_last().unwrap();
        assert!(
            stages.iter().all(|stage| (stage.ess - aim).abs() < 0.01) && last.ess > aim - 0.01,
            "{stages:?}"
        );
        assert_right(&result.log_z, (0.01 * TAU.sqrt() / (26.0 * PI)).ln(), 0.1);
    }
}

#[test]
fn log_likelihoods_spread_over_1e15_are_crossed() {
    let likelihood = from_fn(|x: &[f64]| -0.5e15 * x[0] * x[0]);
    let model = Bridged::random_walk(Geometric::posterior(
        MultivariateNormal::standard(1),
        likelihood,
    ));
    let kernel = model.tune(1, &Silent).unwrap().kernel;
    let result = smc(model.bridge(), &kernel, &SmcSettings::new(), 1, &Silent).unwrap();
    assert_right(&result.log_z, -0.5 * 1e15f64.ln(), 0.1);
}

#[test]
fn a_rising_threshold_finds_a_rare_event() {
    let tilt = |x: &f64, beta: f64| {
        if *x > 5.0 + beta.ln() {
            0.0
        } else {
            f64::NEG_INFINITY
        }
    };
    let path = Tilted::new(MultivariateNormal::standard(1), |x| x[0], tilt);
    let kernel = MetropolisHastings::new(RandomWalk::fixed(0.5).unwrap());
    let result = smc(&path, &kernel, &SmcSettings::new(), 1, &Silent).unwrap();
    assert_right(&result.log_z, Normal::standard().sf(5.0).ln(), 0.1);
}

#[test]
fn a_likelihood_of_zero_and_bad_settings_are_errors() {
    let nowhere = Geometric::posterior(
        MultivariateNormal::standard(1),
        from_fn(|_: &[f64]| f64::NEG_INFINITY),
    );
    let outcome = smc(
        &nowhere,
        &MetropolisHastings::random_walk(),
        &SmcSettings::new(),
        1,
        &Silent,
    );
    assert_matches!(outcome, Err(Error::Invalid { .. }));
    let new = SmcSettings::new;
    let backwards = new().schedule(Schedule::linear(5).unwrap().reversed());
    for bad in [
        new().particles(1),
        new().particles(u64::MAX),
        new().replicates(0),
        new().moves(0),
        new().target_ess(1.0),
        backwards,
    ] {
        assert_matches!(Smc::new(&MAGNET, &bad, 1), Err(Error::Invalid { .. }));
    }
}

use std::assert_matches;
use std::f64::consts::{LN_2, TAU};

use mixwell_anneal::bridged::PerTemperature;
use mixwell_anneal::path::with_draws;
use mixwell_anneal::replicates::{Method, ReplicateEstimator};
use mixwell_anneal::statrs::distribution::{Gamma, Normal, Uniform};
use mixwell_anneal::{
    Annealable, Bridged, Error, Geometric, Independent, MultivariateNormal, Observer, Reason,
    Report, Result, Settings, Silent, from_distribution, from_fn, from_gradient_fn, log_z,
    pt_log_z, smc_log_z,
};

use crate::support::{HEAT_BATH, MAGNET, assert_right, bell, json, on_threads, stop_after};

fn by_every_method(model: &impl Annealable, observer: &dyn Observer) -> [Result<Report>; 3] {
    let settings = &Settings::new();
    [
        log_z(model, settings, 1, observer),
        smc_log_z(model, settings, 1, observer),
        pt_log_z(model, settings, 1, observer),
    ]
}

#[track_caller]
fn assert_found(model: &impl Annealable, truth: f64) {
    for report in by_every_method(model, &Silent) {
        let log_z = report.unwrap().log_z;
        assert_right(&log_z, truth, 0.055);
        assert!(log_z.half_width() <= 0.1, "{log_z}");
    }
}

#[test]
fn neals_gaussian_needs_no_tuning_and_a_fitted_base_needs_less_work() {
    let goal = from_gradient_fn(|x: &[f64], gradient: &mut [f64]| {
        gradient
            .iter_mut()
            .zip(x)
            .for_each(|(slope, x)| *slope = -100.0 * (x - 1.0));
        bell(x, 1.0, 0.1)
    });
    let truth = 3.0 * (TAU * 0.01).ln();
    let model = Bridged::langevin(Geometric::new(MultivariateNormal::standard(6), &goal));
    assert_found(&model, truth);
    let refitted = Bridged::langevin(Geometric::new(model.fit_normal(1, &Silent).unwrap(), &goal));
    assert_right(
        &log_z(&refitted, &Settings::new(), 1, &Silent)
            .unwrap()
            .log_z,
        truth,
        0.005,
    );
}

#[test]
fn skewed_parameters_of_very_different_sizes_need_no_gradient() {
    // Five Poisson counts that sum to 40, each over an exposure of 1e6, and one normal reading.
    let prior =
        Independent::new(1, Gamma::new(2.0, 1e5).unwrap()).and(1, Normal::new(0.0, 1e3).unwrap());
    let likelihood = from_fn(|x: &[f64]| 40.0 * x[0].ln() - 5e6 * x[0] + bell(&x[1..], 0.0, 100.0));
    let log_gamma_42: f64 = (1..42).map(|k| f64::from(k).ln()).sum();
    let truth = 2.0 * 1e5f64.ln() + log_gamma_42 - 42.0 * 5.1e6f64.ln() - 0.5 * 101f64.ln();
    assert_found(
        &Bridged::random_walk(Geometric::posterior(prior, likelihood)),
        truth,
    );
}

#[test]
fn zero_likelihood_on_half_of_a_prior_made_of_closures() {
    let uniform = from_fn(|p: &f64| {
        if (0.0..1.0).contains(p) {
            0.0
        } else {
            f64::NEG_INFINITY
        }
    });
    let likelihood = from_fn(|p: &f64| if *p < 0.5 { p.ln() } else { f64::NEG_INFINITY });
    let bridge = Geometric::posterior(with_draws(uniform, |rng| rng.uniform()), likelihood);
    assert_found(&Bridged::random_walk(bridge), -3.0 * LN_2);
}

#[test]
fn the_callers_own_bridge_and_kernel_reach_every_method() {
    assert_found(&Bridged::new(MAGNET, HEAT_BATH), MAGNET.log_z());
}

#[test]
fn faults_in_the_model_are_errors_of_every_method() {
    let uncovered = Geometric::new(
        from_distribution(Uniform::standard()),
        from_fn(|x: &f64| -x * x),
    );
    for outcome in by_every_method(&Bridged::random_walk(uncovered), &Silent) {
        assert_matches!(outcome.unwrap_err().root_cause(), Error::BaseMissesGoal);
    }
    let undefined = Geometric::new(
        MultivariateNormal::standard(1),
        from_fn(|x: &[f64]| x[0].ln()),
    );
    for outcome in by_every_method(&Bridged::random_walk(undefined), &Silent) {
        assert_matches!(outcome.unwrap_err().root_cause(), Error::BadDensity(_));
    }
    for outcome in by_every_method(&Bridged::new(MAGNET, HEAT_BATH), &stop_after(1)) {
        assert_matches!(outcome, Err(Error::Stopped));
    }
}

#[test]
fn replicates_are_the_same_on_any_threads_and_after_restarts() {
    // So costly a step makes the ceiling low, and the populations small.
    let (model, settings) = (
        Bridged::new(MAGNET, HEAT_BATH).cost(1e9),
        Settings::new().tolerance(0.01).effort(0.1),
    );
    for method in [Method::Smc, Method::ParallelTempering] {
        let fresh = || ReplicateEstimator::new(&model, method, &settings, 1, &Silent).unwrap();
        let mut unbroken = on_threads(3, fresh);
        on_threads(3, || unbroken.run(&Silent)).unwrap();
        let report = unbroken.report().unwrap();
        assert!(
            report.sweeps <= 110_000 && report.bridges[0].passes.len() > 1,
            "{}",
            report.sweeps
        );
        assert_matches!(
            report.log_z.verdict.warnings[..],
            [Reason::ToleranceMissed { .. }]
        );

        let (mut broken, mut stops) = (fresh(), 0);
        while on_threads(1, || broken.run(&stop_after(4))).is_err() {
            let saved = serde_json::from_str(&json(&broken.save().unwrap())).unwrap();
            broken = fresh();
            broken.restore(saved).unwrap();
            stops += 1;
        }
        assert!(stops > 1 && broken.report().unwrap() == report);
    }
}

#[test]
fn the_nearest_frozen_copy_is_used() {
    let copies = PerTemperature::new(vec![(0.0, 'a'), (0.01, 'b'), (1.0, 'c')]).unwrap();
    assert_eq!(
        [0.0, 0.002, 0.005, 0.09, 0.11, 7.0].map(|beta| *copies.at(beta)),
        ['a', 'a', 'b', 'b', 'c', 'c']
    );
    assert!(PerTemperature::<char>::new(Vec::new()).is_err());
}

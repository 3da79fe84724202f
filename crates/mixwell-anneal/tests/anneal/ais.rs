use std::assert_matches;
use std::f64::consts::{LN_2, TAU};

use mixwell_anneal::path::Tilted;
use mixwell_anneal::samplers::{MetropolisHastings, RandomWalk, Repeat};
use mixwell_anneal::statrs::distribution::Uniform;
use mixwell_anneal::{
    Ais, AisResult, Error, Geometric, MultivariateNormal, Reason, Schedule, Silent, State, Streams,
    ais, ais_ratio, from_distribution, from_fn,
};

use crate::support::{
    BROKEN, HEAT_BATH, MAGNET, Magnet, Spins, assert_right, bell, magnetisation, miss, on_threads,
    stop_after, with_restarts,
};

fn linear(steps: usize) -> Schedule {
    Schedule::linear(steps).unwrap()
}

/// A pass in one dimension from the standard normal to `goal`.
fn from_normal(
    goal: impl Fn(&[f64]) -> f64 + Clone + Sync,
    steps: usize,
    runs: u64,
) -> AisResult<impl Sized> {
    let bridge = Geometric::new(MultivariateNormal::standard(1), from_fn(goal));
    ais(
        &bridge,
        &MetropolisHastings::random_walk(),
        linear(steps),
        runs,
        1,
        &Silent,
    )
    .unwrap()
}

#[test]
fn lanes_give_log_z_and_expectations_and_broken_estimators_do_not() {
    let result = ais(&MAGNET, &HEAT_BATH, linear(100), 2000, 1, &Silent).unwrap();
    assert_right(&result.log_z, MAGNET.log_z(), 0.03);
    let up = result.expectation(|spins, lane| f64::from(magnetisation(spins.0[lane]) > 0.0));
    assert_right(&up.unwrap(), MAGNET.chance_up(), 0.02);

    let without_correction = Magnet {
        late_field: 0.0,
        ..MAGNET
    }
    .log_z();
    let mean_of_logs =
        result.log_weights.values.iter().sum::<f64>() / 2000.0 + result.log_weights.log_z_start;
    assert!(
        miss(&result.log_z, without_correction) > 5.0 && miss(&result.log_z, mean_of_logs) > 5.0
    );
    let broken = ais(&MAGNET, &BROKEN, linear(100), 2000, 1, &Silent).unwrap();
    assert!(miss(&broken.log_z, MAGNET.log_z()) > 5.0);
}

#[test]
fn runs_are_the_same_in_any_lanes_threads_or_ranges_and_after_restarts() {
    let job = |magnet: &Magnet, runs| Ais::new(magnet, linear(50), runs, 1).unwrap().traced(7);
    let unbroken = |threads, max_lanes, runs| {
        let magnet = Magnet {
            max_lanes,
            ..MAGNET
        };
        let mut job = on_threads(threads, || job(&magnet, runs));
        on_threads(threads, || job.run(&magnet, &HEAT_BATH, &Silent)).unwrap();
        job.log_weights()
    };
    let (whole, mut parts) = (unbroken(1, 1, 0..30), unbroken(3, 64, 0..11));
    parts.append(unbroken(2, 4, 11..30));
    assert_eq!(whole, parts);
    assert_eq!(
        (whole.trace.len(), &whole.trace[6]),
        (7, &(1.0, whole.values.clone()))
    );
    let broken = with_restarts(job(&MAGNET, 0..30), 1, |job, observer| {
        job.run(&MAGNET, &HEAT_BATH, observer)
    });
    assert_eq!(whole, broken.log_weights());
}

#[test]
fn a_stopped_pass_gives_the_runs_that_finished() {
    let single = Magnet {
        max_lanes: 1,
        ..MAGNET
    };
    let mut job: Ais<Spins> = Ais::new(&single, linear(5), 0..100, 1).unwrap();
    assert_matches!(job.clone().finish(), Err(Error::Stopped));
    assert!(on_threads(1, || job.run(&single, &HEAT_BATH, &stop_after(40))).is_err());
    let result = job.finish().unwrap();
    let finished = result.states.len() as u64;
    assert!(
        finished <= 40
            && result
                .log_z
                .verdict
                .warnings
                .contains(&Reason::Stopped { finished })
    );
}

#[test]
fn neals_gaussian_has_his_z_and_his_variance_of_weights() {
    let bridge = Geometric::new(
        MultivariateNormal::standard(6),
        from_fn(|x: &[f64]| bell(x, 1.0, 0.1)),
    );
    let walk = |size| MetropolisHastings::new(RandomWalk::fixed(size).unwrap());
    let kernel = Repeat::new(10, (walk(0.05), walk(0.15), walk(0.5))).unwrap();
    let schedule = Schedule::starting_at(0.0)
        .unwrap()
        .then_linear(0.01, 40)
        .unwrap()
        .then_geometric(1.0, 160)
        .unwrap();
    let result = ais(&bridge, &kernel, schedule, 1000, 1, &Silent).unwrap();
    assert_right(&result.log_z, 3.0 * (TAU * 0.01).ln(), 0.05);
    assert_right(
        &result.expectation(|state, _| state.point[0]).unwrap(),
        1.0,
        0.006,
    );
    let variance = 1000.0 / result.ess - 1.0;
    assert!((0.8..1.6).contains(&variance), "{variance}");
}

#[test]
fn the_ratio_of_two_unnormalised_densities_is_found() {
    let path = Geometric::new(
        from_fn(|x: &f64| 3.0 - 0.5 * x * x),
        from_fn(|x: &f64| -(x - 2.0).abs()),
    );
    let draw = |_, rng: &mut Streams| State::new(&path, rng.normal());
    let result = ais_ratio(
        &path,
        &MetropolisHastings::random_walk(),
        linear(200),
        1000,
        draw,
        1,
        &Silent,
    );
    assert_right(&result.unwrap().log_z, LN_2 - 3.0 - 0.5 * TAU.ln(), 0.03);
}

#[test]
fn a_path_of_the_callers_own_has_the_same_end() {
    // A power of 1 + x^2, whose exponent is not linear in beta.
    let path = Tilted::new(
        MultivariateNormal::standard(1),
        |x| (x[0] * x[0]).ln_1p(),
        |log, beta| 2.0 * beta.sqrt() * log,
    );
    let result = ais(
        &path,
        &MetropolisHastings::random_walk(),
        linear(200),
        1000,
        1,
        &Silent,
    );
    assert_right(&result.unwrap().log_z, 6f64.ln(), 0.03);
}

#[test]
fn a_constant_added_to_the_goal_is_added_to_log_z() {
    let [low, plain, high] = [-100.0, 0.0, 100.0]
        .map(|constant| from_normal(move |x| constant + bell(x, 1.0, 0.5), 50, 100).log_z);
    assert!(
        (low.value + 100.0 - plain.value).abs() < 1e-10
            && (high.value - 100.0 - plain.value).abs() < 1e-10
    );
    assert!((low.std_error - high.std_error).abs() < 1e-10);
}

#[test]
fn the_base_plus_seven_gives_exactly_seven_and_equal_weights_are_benign() {
    for runs in [3, 200] {
        let log_z = from_normal(|x| 7.0 + bell(x, 0.0, 1.0) - 0.5 * TAU.ln(), 50, runs).log_z;
        assert!(
            (log_z.value - 7.0).abs() < 1e-12 && log_z.verdict.reasons().count() == 0,
            "{log_z}"
        );
    }
}

#[test]
fn runs_of_zero_weight_count_in_the_mean() {
    let likelihood = from_fn(|x: &[f64]| if x[0] > 0.0 { 0.0 } else { f64::NEG_INFINITY });
    let bridge = Geometric::posterior(MultivariateNormal::standard(1), likelihood);
    let result = ais(
        &bridge,
        &MetropolisHastings::random_walk(),
        linear(10),
        2000,
        1,
        &Silent,
    )
    .unwrap();
    assert_right(&result.log_z, -LN_2, 0.03);
    assert!(
        result
            .log_weights
            .values
            .iter()
            .all(|weight| [0.0, f64::NEG_INFINITY].contains(weight))
    );
    let root = result.expectation(|state, _| state.point[0].sqrt().powi(4));
    assert_right(&root.unwrap(), 1.0, 0.06);
}

#[test]
fn a_base_that_does_not_cover_the_goal_is_an_error() {
    let bridge = Geometric::new(
        from_distribution(Uniform::standard()),
        from_fn(|x: &f64| -x * x),
    );
    let outcome = ais(
        &bridge,
        &MetropolisHastings::random_walk(),
        linear(10),
        10,
        1,
        &Silent,
    );
    assert_matches!(outcome.unwrap_err().root_cause(), Error::BaseMissesGoal);
}

#[test]
fn one_step_between_distant_gaussians_is_unreliable_and_its_error_grows() {
    let [near, far] =
        [10.0, 50.0].map(|distance| from_normal(move |x| bell(x, distance, 1.0), 1, 1000).log_z);
    assert!(!near.is_reliable() && !far.is_reliable());
    assert!(
        far.std_error > near.std_error && far.std_error > 1.0,
        "{near} and {far}"
    );
}

#[test]
fn a_resized_schedule_keeps_its_shape() {
    let schedule = Schedule::new(vec![0.0, 0.01, 1.0])
        .unwrap()
        .resized(4)
        .unwrap();
    let mut pairs = schedule.betas().iter().zip([0.0, 0.005, 0.01, 0.1, 1.0]);
    assert!(schedule.steps() == 4 && pairs.all(|(found, wanted)| (found - wanted).abs() < 1e-15));
    assert!(schedule.resized(0).is_err() && schedule.resized(usize::MAX).is_err());
}

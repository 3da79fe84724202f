//! Averages of independent draws, and exact draws by inversion and rejection.

use std::assert_matches;
use std::f64::consts::{E, EULER_GAMMA, FRAC_PI_4};

use mixwell_samplers::direct::{InverseCdf, Rejection};
use mixwell_samplers::monte_carlo::{
    Controlled, Experiment, Integral, MonteCarlo, Reason, Stratified, estimate,
};
use mixwell_samplers::statrs::distribution::{DiscreteUniform, Exp};
use mixwell_samplers::*;
use rand_distr::Distribution;

use crate::support::{assert_coverage, assert_near, assert_portable, with_interruptions};

fn short(experiment: &impl Experiment, seed: u64) -> Estimate<Reason> {
    estimate(experiment, &Effort::new().draws(5000), seed, &Silent).unwrap()
}

#[test]
fn intervals_cover_and_variance_reduction_narrows_them() {
    let truth = (E - 1.0) * (E.powi(3) - E);
    let plain = Integral::over_box(|x| (x[0] + x[1]).exp(), &[[0.0, 1.0], [1.0, 3.0]]).unwrap();
    let antithetic = plain.clone().antithetic();
    let stratified = plain.clone().stratified(20).unwrap();
    let both = stratified.clone().antithetic();
    let controlled = |seed| {
        let draw = |rng: &mut Stream| {
            let (x, y) = (rng.uniform(), 1.0 + 2.0 * rng.uniform());
            (2.0 * (x + y).exp(), [x, y, 2.0 * x, 7.0])
        };
        short(
            &Controlled::fit(draw, [0.5, 2.0, 1.0, 7.0], seed).unwrap(),
            seed,
        )
    };
    type Method<'a> = &'a dyn Fn(u64) -> Estimate<Reason>;
    let methods: [(Method, f64); 5] = [
        (&|seed| short(&plain, seed), 1.0),
        (&|seed| short(&antithetic, seed), 0.4),
        (&|seed| short(&stratified, seed), 0.07),
        (&|seed| short(&both, seed), 0.002),
        (&controlled, 0.4),
    ];
    for (method, share) in methods {
        assert_coverage(truth, method);
        assert!(method(0).std_error <= share * short(&plain, 0).std_error);
    }
}

#[test]
fn skewed_discrete_and_stratified_expectations_cover() {
    assert_coverage(1.0, |seed| {
        short(&|rng: &mut Stream| rng.exponential(), seed)
    });
    assert_coverage(1.0 / 36.0, |seed| {
        short(&|rng: &mut Stream| rng.below(6) + rng.below(6) == 10, seed)
    });
    let lognormal = Integral::over_normals(|z| (0.3 * z[0]).exp(), 1)
        .unwrap()
        .antithetic();
    assert_coverage(0.045f64.exp(), |seed| short(&lognormal, seed));
    let strata = Stratified::new(
        |k, rng| 100.0 * k as f64 + rng.exponential(),
        &[7.0, 2.0, 1.0],
    )
    .unwrap();
    assert_coverage(41.0, |seed| short(&strata, seed));
    assert!(short(&strata, 0).std_error < 0.03);
}

#[test]
fn stopping_at_a_tolerance_keeps_the_coverage() {
    let hit = |rng: &mut Stream| rng.uniform().hypot(rng.uniform()) < 1.0;
    assert_coverage(FRAC_PI_4, |seed| {
        let found =
            expectation(hit, &Effort::new().relative_tolerance(0.01), seed, &Silent).unwrap();
        assert!((0.007..=0.01).contains(&(found.half_width() / found.value)));
        found
    });
    let capped = expectation(
        hit,
        &Effort::new().tolerance(1e-4).draws(10_000),
        1,
        &Silent,
    )
    .unwrap();
    assert_matches!(capped.verdict.warnings[..], [Reason::ToleranceNotReached { factor }] if (6000.0..7000.0).contains(&factor)
    );
}

#[test]
fn error_bars_that_cannot_be_believed_are_flagged() {
    let unseen = short(&|rng: &mut Stream| rng.normal() > 6.0, 1);
    assert_eq!(
        (unseen.std_error, &unseen.verdict.failures[..]),
        (f64::INFINITY, &[Reason::NoVariation][..])
    );
    for seed in 0..20 {
        assert!(!short(&|rng: &mut Stream| rng.chance(1e-3), seed).is_reliable());
        assert!(!short(&|rng: &mut Stream| rng.uniform().powf(-0.8), seed).is_reliable());
    }
}

#[test]
fn the_scale_and_offset_of_the_values_do_not_matter() {
    let unit = short(&|rng: &mut Stream| rng.exponential(), 1);
    for (scale, offset) in [(1e-250, 0.0), (1e250, 0.0), (1.0, 1e9)] {
        let found = short(&|rng: &mut Stream| offset + scale * rng.exponential(), 1);
        assert!(
            found.is_reliable() && (found.std_error / scale / unit.std_error - 1.0).abs() < 1e-6
        );
        assert!(((found.value - offset) / scale - unit.value).abs() < 1e-6);
    }
}

#[test]
fn results_depend_on_the_seed_alone() {
    let (integral, effort) = (
        Integral::over_box(|x| x[0] * x[2], &[[0.0, 2.0]; 3]).unwrap(),
        Effort::new().draws(700_001),
    );
    let integral = integral.stratified(3).unwrap();
    let unbroken = || estimate(&integral, &effort, 1, &Silent).unwrap();
    assert_portable(unbroken);
    assert_eq!(
        with_interruptions(MonteCarlo::new(&effort, 1), |job, observer| job
            .run(&integral, observer)),
        unbroken()
    );
}

#[test]
fn bad_input_is_an_error() {
    let run = |bounds: &[[f64; 2]], effort: Effort| {
        integrate(|x| x[0].sqrt(), bounds, &effort, 1, &Silent)
    };
    for bounds in [
        &[][..],
        &[[1.0, 0.0]],
        &[[0.0, f64::INFINITY]],
        &[[0.0, f64::NAN]],
    ] {
        assert!(run(bounds, Effort::new()).is_err());
    }
    for effort in [
        Effort::new().draws(0),
        Effort::new().draws(u64::MAX),
        Effort::new().tolerance(f64::NAN),
    ] {
        assert!(run(&[[0.0, 1.0]], effort).is_err());
    }
    assert!(
        run(&[[-1.0, 1.0]], Effort::new())
            .unwrap_err()
            .to_string()
            .contains("NaN at draw")
    );
    assert!(
        !run(&[[0.0, 1.0]], Effort::new().draws(1))
            .unwrap()
            .is_reliable()
    );
}

#[test]
fn inversion_is_exact_for_densities_and_for_atoms() {
    let gumbel =
        InverseCdf::new(|x| (-(-x).exp()).exp(), [f64::NEG_INFINITY, f64::INFINITY]).unwrap();
    assert_near(
        &short(&|rng: &mut Stream| gumbel.sample(rng), 1),
        EULER_GAMMA,
        0.02,
    );
    let die = InverseCdf::new(|x| x.floor() / 6.0, [1.0, 6.0]).unwrap();
    assert_eq!(
        [1e-9, 0.5, 0.500_001, 1.0].map(|p| die.quantile(p)),
        [1.0, 3.0, 4.0, 6.0]
    );
    for wrong in [
        |x| 0.5 * x,
        |x| 1.0 - x,
        |x: f64| x + (x * std::f64::consts::TAU).sin(),
        |_| f64::NAN,
    ] {
        assert!(InverseCdf::<fn(f64) -> f64>::new(wrong, [0.0, 1.0]).is_err());
    }
}

#[test]
fn rejection_gives_the_target_and_refuses_a_broken_envelope() {
    let gamma = from_fn(|x: &f64| 2.0 * x.ln() - x);
    let envelope = from_distribution(Exp::new(1.0 / 3.0).unwrap());
    let tight = 27f64.ln() - 2.0;
    let sampler = Rejection::new(&gamma, envelope, tight).unwrap();
    let third_moment = |rng: &mut Stream| sampler.draw(rng).map(|(x, _)| (x - 3.0).powi(3));
    assert_near(
        &expectation(third_moment, &Effort::new(), 1, &Silent).unwrap(),
        6.0,
        0.2,
    );
    let accepted = sampler.sample(20_000, 1, &Silent).unwrap();
    assert!((20_000.0 / accepted.proposals as f64 - 2.0 / tight.exp()).abs() < 0.011);
    let error = Rejection::new(&gamma, envelope, tight - 0.1)
        .unwrap()
        .sample(1000, 1, &Silent)
        .unwrap_err();
    assert!(error.to_string().contains("rises above"), "{error}");

    let loaded = from_fn(|face: &i64| (*face as f64).ln());
    let sampler = Rejection::new(
        loaded,
        from_distribution(DiscreteUniform::new(1, 6).unwrap()),
        36f64.ln(),
    )
    .unwrap();
    assert_near(
        &short(
            &|rng: &mut Stream| sampler.draw(rng).map(|(face, _)| face == 6),
            1,
        ),
        6.0 / 21.0,
        0.01,
    );
}

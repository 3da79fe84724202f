//! Kernels on real vectors recover the moments of a skewed target.

use mixwell_samplers::gibbs::{Scan, from_conditionals};
use mixwell_samplers::metropolis::{Adapt, Barker, CustomRule};
use mixwell_samplers::statrs::distribution::{Cauchy, Exp};
use mixwell_samplers::*;
use rand_distr::{Distribution, Gamma};

use crate::support::{assert_near, assert_skewed, run, skewed};

#[test]
fn random_walks_with_each_rule_and_adaptation() {
    let target = from_fn(skewed);
    let walk = |adapt| MetropolisHastings::new(RandomWalk::new().adapt(adapt));
    for adapt in [Adapt::Nothing, Adapt::Scale, Adapt::Diagonal, Adapt::Dense] {
        assert_skewed(&run(&target, walk(adapt), Start::random(2)));
    }
    assert_skewed(&run(
        &target,
        walk(Adapt::Auto).rule(Barker),
        Start::random(2),
    ));
    let rule = CustomRule::new(|u: f64| u / (1.0 + u * u).sqrt()).unwrap();
    assert_skewed(&run(
        &target,
        walk(Adapt::Auto).rule(rule),
        Start::random(2),
    ));
    assert!(CustomRule::new(|u: f64| (u * u).min(1.0)).is_err());
}

#[test]
fn a_random_walk_steps_with_the_covariance_that_it_is_given() {
    let (covariance, steps) = ([4.0, 3.0, 3.0, 9.0], 40_000);
    let mut kernel = MetropolisHastings::new(RandomWalk::fixed_covariance(&covariance).unwrap());
    // A flat target accepts every step.
    let (flat, mut rng) = (from_fn(|_: &[f64]| 0.0), Seed::from(1).stream(0).into());
    let mut found = [0.0; 4];
    for _ in 0..steps {
        let mut state = State::new(&flat, vec![0.0; 2]).unwrap();
        kernel.step(&flat, &mut state, &mut rng).unwrap();
        for (at, mean) in found.iter_mut().enumerate() {
            *mean += state.point[at / 2] * state.point[at % 2] / f64::from(steps);
        }
    }
    for (at, (found, given)) in found.into_iter().zip(covariance).enumerate() {
        let variance = covariance[at / 2 * 3] * covariance[at % 2 * 3] + given * given;
        assert!((found - given).abs() < 4.0 * (variance / f64::from(steps)).sqrt());
    }
    assert!(RandomWalk::fixed_covariance(&[1.0, 2.0, 2.0, 1.0]).is_err());
}

#[test]
fn proposals_that_are_not_symmetric() {
    let target = from_fn(skewed);
    let wide = Independent::new(1, Exp::new(0.3).unwrap()).and(1, Cauchy::new(3.0, 2.0).unwrap());
    assert_skewed(&run(
        &target,
        MetropolisHastings::independence(wide),
        vec![1.0, 1.0],
    ));

    let scale = |x: &mut Vec<f64>, rng: &mut Stream| {
        let (old, log_factor) = (x[0], 0.8 * rng.normal());
        x[0] *= log_factor.exp();
        x[1] += x[0] - old + rng.normal();
        log_factor
    };
    assert_skewed(&run(
        &target,
        MetropolisHastings::with_ratio(scale),
        vec![1.0, 1.0],
    ));

    let drift = MetropolisHastings::with_density(
        |x: &mut Vec<f64>, rng| x.iter_mut().for_each(|x| *x += 0.5 + 2.0 * rng.normal()),
        |x, y| {
            -x.iter()
                .zip(y)
                .map(|(x, y)| (y - x - 0.5).powi(2))
                .sum::<f64>()
                / 8.0
        },
    );
    assert_skewed(&run(&target, drift, vec![1.0, 1.0]));
}

#[test]
fn slice_sampling_learns_its_widths() {
    assert_skewed(&run(&from_fn(skewed), Slice::new(), Start::random(2)));
    for width in [1e-8, 1e8] {
        let draws = run(
            &from_fn(skewed),
            Slice::with_width(width).unwrap(),
            vec![1.0, 1.0],
        );
        assert_skewed(&draws);
        assert!(draws.statistic("evaluations per update").unwrap().mean() < 6.0);
    }
}

#[test]
fn ensemble_moves() {
    let ensemble = Ensemble::new(from_fn(skewed), 11).unwrap();
    assert_skewed(&run(&ensemble, EnsembleMove::stretch(), Start::random(2)));
    let wider = EnsembleMove::stretch_by(3.0).unwrap();
    assert_skewed(&run(&ensemble, wider, Start::random(2)));
    assert!(EnsembleMove::<()>::stretch_by(1.0).is_err());
    assert_skewed(&run(
        &ensemble,
        EnsembleMove::differential_evolution(),
        Start::random(2),
    ));

    let short = |kernel, start| {
        sample(
            &ensemble,
            kernel,
            start,
            &Settings::new().warmup(0).draws(50),
            1,
            &Silent,
        )
    };
    let serial = short(EnsembleMove::stretch(), Start::random(2)).unwrap();
    assert!(serial == short(EnsembleMove::stretch().parallel(), Start::random(2)).unwrap());
    assert_eq!(serial.draws().unwrap().shape(), [44, 50, 2]);
    let on_a_line = Start::drawn(|rng| vec![rng.uniform(); 2]);
    for flat in [vec![1.0, 1.0].into(), on_a_line] {
        let error = short(EnsembleMove::stretch(), flat).unwrap_err();
        assert!(error.to_string().contains("flat subspace"), "{error}");
    }
}

#[test]
fn gibbs_from_conditionals_alone() {
    // x ~ Gamma(3, 1) and y ~ Exp(x), so x given y is Gamma(4, 1 + y).
    let gamma = Gamma::new(4.0, 1.0).unwrap();
    let model = from_conditionals(2, |[x, y]: &mut [f64; 2], block, rng| match block {
        0 => *x = gamma.sample(rng) / (1.0 + *y),
        _ => *y = rng.exponential() / *x,
    });
    for scan in [Scan::Systematic, Scan::Random] {
        let draws = run(&model, Gibbs::default().scan(scan), [1.0, 1.0]);
        assert_near(&draws.mean("0").unwrap(), 3.0, 0.04);
        assert_near(&draws.expectation(|x| x[0] * x[1]).unwrap(), 1.0, 0.02);
    }
}

#[test]
fn kernels_within_gibbs_and_in_combination() {
    let target = from_fn(skewed);
    let within = Gibbs::within_each(2, MetropolisHastings::random_walk()).unwrap();
    assert_skewed(&run(&target, within.scan(Scan::Random), Start::random(2)));

    let walks = [0.3, 3.0].map(|sd| MetropolisHastings::new(RandomWalk::fixed(sd).unwrap()));
    assert_skewed(&run(&target, Cycle(walks.to_vec()), Start::random(2)));
    assert_skewed(&run(
        &target,
        Mix::new([1.0, 2.0], walks.to_vec()).unwrap(),
        Start::random(2),
    ));
    let repeated = Repeat::new(3, MetropolisHastings::random_walk()).unwrap();
    let draws = run(
        &target,
        Mix::new([2.0, 1.0], (repeated, Slice::new())).unwrap(),
        Start::random(2),
    );
    assert_skewed(&draws);
    assert!((draws.statistic("0.acceptance").unwrap().mean() - 0.337).abs() < 0.06);
}

#[test]
fn a_scalar_target_with_scratch_space_of_its_own() {
    // A `Cell` is not `Sync`, as a solver's workspace need not be.
    let target = from_fn_with(
        std::cell::Cell::default,
        |scratch: &mut std::cell::Cell<f64>, x: &f64| {
            scratch.set(x - x.exp());
            scratch.get()
        },
    );
    let euler = std::f64::consts::EULER_GAMMA;
    assert_near(
        &run(&target, MetropolisHastings::random_walk(), 0.0)
            .mean("0")
            .unwrap(),
        -euler,
        0.02,
    );
}

#[test]
fn warm_up_learns_scales_and_correlations_then_freezes() {
    let target = from_fn(|x: &[f64]| {
        let z = [
            x[0] / 1e-6,
            x[1] / 1e4,
            (x[2] - x[1] / 1e4) / 1e-2,
            x[3] - 1e3,
        ];
        -0.5 * z.iter().map(|z| z * z).sum::<f64>()
    });
    let kernel = MetropolisHastings::random_walk();
    let mut run = Run::new(&target, kernel, Start::random(4), &Settings::new(), 1).unwrap();
    let draws = run.run(&target, &Silent).unwrap();
    assert!(
        draws.is_converged() && draws.warmup + draws.steps < 100_000,
        "{draws}"
    );
    assert_near(
        &draws.expectation(|x| (x[1] / 1e4).powi(2)).unwrap(),
        1.0,
        0.1,
    );
    assert_near(&draws.mean("3").unwrap(), 1e3, 0.06);

    let learnt = run.chains().blocks()[0].kernel.proposal().clone();
    let correlation =
        learnt.covariance(1, 2) / (learnt.covariance(1, 1) * learnt.covariance(2, 2)).sqrt();
    assert!(correlation > 0.999, "{correlation}");
    run.extend(1000).unwrap();
    run.run(&target, &Silent).unwrap();
    assert_eq!(*run.chains().blocks()[0].kernel.proposal(), learnt);
}

#[test]
fn fifty_dimensions_need_no_tuning() {
    let target = from_fn(|x: &[f64]| {
        -0.5 * x
            .iter()
            .zip(1..)
            .map(|(x, k)| (x * f64::from(k)).powi(2))
            .sum::<f64>()
    });
    let draws = sample(
        &target,
        MetropolisHastings::random_walk(),
        Start::random(50),
        &Settings::new(),
        1,
        &Silent,
    )
    .unwrap();
    assert_near(&draws.expectation(|x| x[0] * x[0]).unwrap(), 1.0, 0.1);
    assert_near(
        &draws.expectation(|x| (50.0 * x[49]).powi(2)).unwrap(),
        1.0,
        0.1,
    );
}

#[test]
fn kernels_run_on_a_tempered_path() {
    // Halfway from N(0, 1) to N(4, 1/3) lies N(3, 1/2).
    let goal = from_fn(|x: &[f64]| -1.5 * (x[0] - 4.0).powi(2));
    let mut path = Geometric::new(MultivariateNormal::standard(1), goal);
    path.set_beta(0.5);
    let draws = run(
        &path,
        (MetropolisHastings::random_walk(), Slice::new()),
        vec![0.0],
    );
    assert_near(&draws.mean("0").unwrap(), 3.0, 0.015);
    assert_near(
        &draws.expectation(|x| (x[0] - 3.0).powi(2)).unwrap(),
        0.5,
        0.015,
    );
}

#[test]
fn many_short_warm_ups_track_a_shrinking_target() {
    let goal = from_fn(|x: &[f64]| -0.5e6 * x.iter().map(|x| x * x).sum::<f64>());
    let mut path = Geometric::new(MultivariateNormal::standard(6), goal);
    let (mut kernel, mut rng) = (
        MetropolisHastings::random_walk(),
        Seed::from(1).streams(0..1).unwrap(),
    );
    let mut state = State::new(&path, vec![0.5; 6]).unwrap();
    for rung in 0..=60 {
        path.set_beta(10f64.powf(f64::from(rung - 60) / 10.0));
        for step in 0..30 {
            kernel
                .tune(&path, &mut state, &mut rng, Warmup { step, steps: 30 })
                .unwrap();
        }
    }
    let accepted: u64 = (0..2000)
        .map(|_| kernel.step(&path, &mut state, &mut rng).unwrap().accepted)
        .sum();
    assert!((200..1000).contains(&accepted), "{accepted}");
}

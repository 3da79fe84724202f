//! Whole runs: verdicts, transforms, and a discrete parameter beside the continuous ones.

use std::assert_matches;

use mixwell_samplers::gibbs::Finite;
use mixwell_samplers::gradient::{GradientReason, Nuts};
use mixwell_samplers::run::Reason;
use mixwell_samplers::{
    Constrained, Constraint, Gibbs, OnField, Parameters, Repeat, Sample, Settings, Silent, Start,
    Transform, from_gradient_fn, from_partial_gradient_fn, sample,
};

use crate::support::{Smooth, normals};

fn run(target: &impl Smooth, kernel: Nuts, dim: usize, seed: u64) -> Sample {
    let settings = Settings::new().warmup(500).draws(2000);
    sample(target, kernel, Start::random(dim), &settings, seed, &Silent).unwrap()
}

fn gradient_reasons(reasons: &[Reason]) -> Vec<GradientReason> {
    let own = |reason: &Reason| match reason {
        Reason::Gradient(reason) => Some(*reason),
        _ => None,
    };
    reasons.iter().filter_map(own).collect()
}

fn assert_mean(draws: &Sample, function: impl Fn(&[f64]) -> f64, expected: f64) {
    let estimate = draws.expectation(function).unwrap();
    assert!(estimate.is_reliable(), "{estimate}");
    assert!(
        (estimate.value - expected).abs() < 4.0 * estimate.std_error,
        "{estimate}"
    );
}

#[test]
fn a_healthy_run_has_figures_and_no_reasons() {
    let draws = run(&normals(vec![0.1, 1.0, 10.0, 100.0]), Nuts::new(), 4, 1);
    assert_eq!(draws.verdict.reasons().count(), 0, "{draws}");
    let figure = |name| draws.statistic(name).unwrap().mean();
    // On a normal target the energy has variance d, and so has its change from one step to the next.
    assert!((figure("e_bfmi") - 1.0).abs() < 0.15);
    assert!((1.0..3.0).contains(&figure("depth")) && figure("gradients") >= figure("depth"));
    assert_eq!(figure("divergences"), 0.0);
}

#[test]
fn neals_funnel_is_not_converged() {
    let funnel = from_gradient_fn(|x, gradient| {
        let precision = (-x[0]).exp();
        let spread = 0.5 * precision * x[1..].iter().map(|x| x * x).sum::<f64>();
        gradient
            .iter_mut()
            .zip(x)
            .for_each(|(slope, x)| *slope = -x * precision);
        gradient[0] = spread - x[0] / 9.0 - 4.5;
        -x[0] * x[0] / 18.0 - 4.5 * x[0] - spread
    });
    for seed in 0..3 {
        let failures = gradient_reasons(&run(&funnel, Nuts::new(), 10, seed).verdict.failures);
        assert_matches!(failures[..], [.., GradientReason::LowEnergyMixing { .. }]);
    }
}

#[test]
fn a_wall_fails_until_a_transform_removes_it() {
    let exponential = from_gradient_fn(|x, gradient| {
        gradient[0] = -1.0;
        if x[0] > 0.0 { -x[0] } else { f64::NEG_INFINITY }
    });
    // A divergence in any of the repeated steps counts.
    let (kernel, settings) = (Repeat::new(2, Nuts::new()), Settings::new());
    let walled = sample(
        &exponential,
        kernel.unwrap(),
        vec![1.0],
        &settings,
        1,
        &Silent,
    )
    .unwrap();
    let failures = gradient_reasons(&walled.verdict.failures);
    assert_matches!(failures[..], [GradientReason::Divergences { .. }]);
    assert!(walled.to_string().contains("`Constrained`"));

    let kernel = Constrained::new(
        Transform::new([Constraint::Positive(1)]).unwrap(),
        Nuts::new(),
    );
    let draws = sample(&exponential, kernel, vec![1.0], &settings, 1, &Silent).unwrap();
    assert_mean(&draws, |x| x[0], 1.0);
}

#[test]
fn trajectories_that_are_cut_short_are_a_warning() {
    let draws = run(&normals(vec![1.0; 5]), Nuts::new().max_depth(1), 5, 1);
    let warnings = gradient_reasons(&draws.verdict.warnings);
    assert_matches!(
        warnings[..],
        [GradientReason::Truncated { steps: 8000, .. }]
    );
}

#[test]
fn gradients_pass_through_simplex_and_ordered_transforms() {
    // Dirichlet(2, 3, 5), then two standard normals in order.
    let target = from_gradient_fn(|x, gradient| {
        gradient.copy_from_slice(&[1.0 / x[0], 2.0 / x[1], 4.0 / x[2], -x[3], -x[4]]);
        x[0].ln() + 2.0 * x[1].ln() + 4.0 * x[2].ln() - 0.5 * (x[3] * x[3] + x[4] * x[4])
    });
    let transform = Transform::new([Constraint::Simplex(3), Constraint::Ordered(2)]).unwrap();
    let (start, kernel) = (
        Start::inside(&transform),
        Constrained::new(transform.clone(), Nuts::new()),
    );
    let draws = sample(&target, kernel, start, &Settings::new(), 1, &Silent).unwrap();
    assert_mean(&draws, |x| x[0], 0.2);
    assert_mean(&draws, |x| x[2], 0.5);
    assert_mean(&draws, |x| x[4], std::f64::consts::PI.sqrt().recip());
    assert!(draws.statistic("gradients").unwrap().mean() < 12.0);
}

#[test]
fn gibbs_moves_a_label_between_trajectories() {
    #[derive(Clone)]
    struct Point {
        label: usize,
        position: Vec<f64>,
    }

    impl Parameters for Point {
        fn write(&self, row: &mut Vec<f64>) {
            row.extend([self.label as f64, self.position[0]]);
        }
    }

    // The label is 0, 1 or 2 in the ratio 1 : 2 : 3, and the position is normal around it.
    let target = from_partial_gradient_fn(
        |_: &Point| 1,
        |point: &Point, gradient: &mut [f64]| {
            gradient[0] = point.label as f64 - point.position[0];
            (point.label as f64).ln_1p() - 0.5 * gradient[0] * gradient[0]
        },
    );
    let kernel = (
        OnField::new(
            |p: &mut Point| &mut p.label,
            Gibbs::finite(Finite::sizes(&[3]).unwrap()),
        ),
        OnField::new(|p: &mut Point| &mut p.position, Nuts::new()),
    );
    let start = Point {
        label: 0,
        position: vec![0.0],
    };
    let draws = sample(
        &target,
        kernel,
        start,
        &Settings::new().draws(5000),
        1,
        &Silent,
    )
    .unwrap();
    assert_mean(&draws, |x| x[0], 4.0 / 3.0);
    assert_mean(&draws, |x| x[0] * x[1], 7.0 / 3.0);
    assert_mean(&draws, |x| (x[1] - x[0]).powi(2), 1.0);
}

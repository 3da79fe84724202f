//! Exact draws stay exact, and chains forget their start.

use mixwell_core::acceptance::{AcceptanceRule, Barker};
use mixwell_samplers::gradient::{HamiltonianInfo, Hmc, Integrator, Mala, Metric, Nuts};
use mixwell_samplers::{Kernel, State, from_gradient_fn};

use crate::support::{Chain, Smooth, mean, skewed, z_score};

/// Functions of a draw from [`skewed`] whose means are zero.
fn residuals(x: &[f64]) -> [f64; 5] {
    let (gamma, normal) = (x[0].exp(), x[1] - 3.0 * x[0]);
    let digamma_2 = 1.0 - std::f64::consts::EULER_GAMMA;
    [
        x[0] - digamma_2,
        gamma - 2.0,
        gamma * gamma - 6.0,
        normal,
        normal * normal - 1.0,
    ]
}

fn worst_z(rows: &[[f64; 5]]) -> f64 {
    let z = |k| {
        z_score(
            &rows.iter().map(|row: &[f64; 5]| row[k]).collect::<Vec<_>>(),
            0.0,
        )
    };
    (0..5).map(|k| z(k).abs()).fold(0.0, f64::max)
}

/// Tunes `kernel`, then takes three steps from each of many exact draws.
fn drift_from_exact<T: Smooth>(target: &T, kernel: impl Kernel<T, Info = HamiltonianInfo>) -> f64 {
    let mut chain = Chain::new(target, kernel, vec![0.0, 0.0]);
    chain.warm_up(target, 200);
    let mut moves = 0;
    let rows = std::iter::repeat_with(|| {
        let first = (chain.rng.exponential() + chain.rng.exponential()).ln();
        chain.state = State::new(target, vec![first, 3.0 * first + chain.rng.normal()]).unwrap();
        moves += (0..3).filter(|_| chain.step(target).accepted).count();
        residuals(&chain.state.point)
    });
    let rows: Vec<_> = rows.take(40_000).collect();
    assert!(
        moves > rows.len() / 2,
        "a chain that stands still proves nothing"
    );
    worst_z(&rows)
}

#[test]
fn every_kernel_keeps_a_skewed_target() {
    let target = skewed();
    let metric = Metric::from_covariance(&[1.0, 2.0, 2.0, 9.0]).unwrap();
    // Long steps make the weights along a trajectory unequal, which shows any fault in their use.
    let scores = [
        drift_from_exact(&target, Nuts::new()),
        drift_from_exact(&target, Nuts::new().target_acceptance(0.5)),
        drift_from_exact(&target, Nuts::new().dense_metric().target_acceptance(0.6)),
        drift_from_exact(&target, Nuts::new().fixed_metric(metric).max_depth(2)),
        drift_from_exact(&target, Nuts::new().integrator(Integrator::Leapfrog)),
        drift_from_exact(&target, Hmc::new()),
        drift_from_exact(
            &target,
            Hmc::new().steps(3).jitter(0.0).dense_metric().rule(Barker),
        ),
        drift_from_exact(&target, Mala::new()),
        drift_from_exact(&target, Mala::new().dense_metric().rule(Barker)),
    ];
    assert!(scores.iter().all(|z| *z < 4.0), "{scores:?}");
}

#[test]
fn a_kernel_that_accepts_everything_is_caught() {
    #[derive(Clone)]
    struct Always;

    impl AcceptanceRule for Always {
        fn probability(&self, _: f64) -> f64 {
            1.0
        }
    }

    assert!(drift_from_exact(&skewed(), Mala::new().target_acceptance(0.9).rule(Always)) > 6.0);
}

fn batch_means<T: Smooth>(target: &T, kernel: impl Kernel<T, Info = HamiltonianInfo>) -> f64 {
    let mut chain = Chain::new(target, kernel, vec![4.0, -50.0]);
    chain.warm_up(target, 500);
    let batch = || {
        let rows = std::iter::repeat_with(|| {
            chain.step(target);
            residuals(&chain.state.point)
        });
        let rows: Vec<_> = rows.take(1000).collect();
        std::array::from_fn(|k| mean(rows.iter().map(|row| row[k])))
    };
    worst_z(&std::iter::repeat_with(batch).take(60).collect::<Vec<_>>())
}

#[test]
fn chains_from_a_distant_start_find_the_moments() {
    let target = skewed();
    let scores = [
        batch_means(&target, Nuts::new()),
        batch_means(&target, Nuts::new().dense_metric()),
        batch_means(&target, Hmc::new()),
        batch_means(&target, Mala::new()),
    ];
    assert!(scores.iter().all(|z| *z < 4.0), "{scores:?}");
}

#[test]
fn walls_and_nan_are_divergences_that_leave_the_draws_right() {
    for outside in [f64::NEG_INFINITY, f64::NAN, f64::INFINITY] {
        let exponential = from_gradient_fn(|x, gradient| {
            gradient[0] = -1.0;
            if x[0] > 0.0 { -x[0] } else { outside }
        });
        let mut chain = Chain::new(&exponential, Nuts::new(), vec![1.0]);
        chain.warm_up(&exponential, 300);
        let mut divergences = 0;
        let mut draw = || {
            divergences += u32::from(chain.step(&exponential).divergent);
            assert!(chain.state.point[0] > 0.0);
            chain.state.point[0]
        };
        let batches: Vec<_> = (0..50).map(|_| mean((0..500).map(|_| draw()))).collect();
        assert!(z_score(&batches, 1.0).abs() < 4.0);
        assert!(divergences > 1000);
    }
}

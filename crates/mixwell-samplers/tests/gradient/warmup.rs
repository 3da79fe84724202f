//! What warm-up learns, and how quickly.

use mixwell_core::Tempered;
use mixwell_samplers::gradient::{Hmc, Integrator, Mala, Metric, Nuts};
use mixwell_samplers::{Geometric, from_gradient_fn};

use crate::support::{Chain, mean, normals, skewed};

#[test]
fn scales_over_sixteen_orders_of_magnitude_are_learnt_in_few_gradients() {
    let scales: Vec<f64> = (0..33)
        .map(|i| 10f64.powf(f64::from(i) / 2.0 - 8.0))
        .collect();
    let target = normals(scales.clone());
    let mut chain = Chain::new(&target, Nuts::new(), vec![1.0; 33]);
    let gradients = chain.warm_up(&target, 400);
    assert!(gradients < 4000, "{gradients}");
    for (i, scale) in scales.iter().enumerate() {
        let ratio = chain.kernel.tuning().metric.covariance(i, i).sqrt() / scale;
        assert!((ratio - 1.0).abs() < 0.02, "{i}: {ratio}");
    }
}

#[test]
fn a_dense_metric_learns_strong_correlations() {
    // A random walk from zero, whose covariance is min(i, j) + 1.
    let walk = from_gradient_fn(|x, gradient| {
        let jump = |i: usize| {
            x.get(i)
                .map_or(0.0, |to| to - if i == 0 { 0.0 } else { x[i - 1] })
        };
        (0..x.len()).for_each(|i| gradient[i] = jump(i + 1) - jump(i));
        (0..x.len()).map(|i| -0.5 * jump(i).powi(2)).sum::<f64>()
    });
    let mut chain = Chain::new(&walk, Nuts::new().dense_metric(), vec![1.0; 21]);
    chain.warm_up(&walk, 400);
    for (i, j) in [(0, 0), (0, 20), (9, 12), (20, 20)] {
        let ratio = chain.kernel.tuning().metric.covariance(i, j) / (i + 1) as f64;
        assert!((ratio - 1.0).abs() < 0.05, "{i}, {j}: {ratio}");
    }
    assert!(mean((0..200).map(|_| chain.step(&walk).gradients.into())) < 5.0);
}

#[test]
fn the_fitted_integrator_keeps_its_stride_in_high_dimensions() {
    let target = normals(vec![5.0; 2000]);
    let cost = |integrator| {
        let mut chain = Chain::new(&target, Nuts::new().integrator(integrator), vec![0.0; 2000]);
        chain.warm_up(&target, 150);
        mean((0..20).map(|_| chain.step(&target).gradients.into()))
    };
    let (fitted, plain) = (cost(Integrator::Fitted), cost(Integrator::Leapfrog));
    assert!(fitted < 4.0 && plain > 14.0, "{fitted}, {plain}");
}

#[test]
fn acceptance_reaches_its_target() {
    let target = skewed();
    for wanted in [0.6, 0.8, 0.95] {
        // A fitted integrator stops at a quarter turn, however high acceptance still is.
        let kernel = Mala::new().integrator(Integrator::Leapfrog);
        let mut chain = Chain::new(&target, kernel.target_acceptance(wanted), vec![0.0; 2]);
        chain.warm_up(&target, 4000);
        let got = mean((0..20_000).map(|_| chain.step(&target).acceptance));
        assert!((got - wanted).abs() < 0.05, "{got} for {wanted}");
    }
}

#[test]
fn short_warm_ups_follow_a_path_that_narrows_unevenly() {
    let mut path = Geometric::new(
        normals(vec![100.0; 4]),
        normals(vec![100.0, 10.0, 1.0, 0.1]),
    );
    path.set_beta(0.0);
    let mut chain = Chain::new(&path, Hmc::new(), vec![300.0; 4]);
    for rung in (0..=40).rev() {
        path.set_beta(0.7f64.powi(rung));
        chain.warm_up(&path, 15);
        let infos: Vec<_> = (0..100).map(|_| chain.step(&path)).collect();
        let accepted = mean(infos.iter().map(|info| info.accepted.into()));
        let gradients = mean(infos.iter().map(|info| info.gradients.into()));
        assert!(
            accepted > 0.5 && gradients < 8.0,
            "{rung}: {accepted}, {gradients}"
        );
    }
    let narrowest = chain.kernel.tuning().metric.covariance(3, 3).sqrt();
    assert!((0.08..0.15).contains(&narrowest), "{narrowest}");
}

#[test]
fn steps_never_adapt_and_a_fixed_metric_stays() {
    let (target, metric) = (skewed(), Metric::from_variances(&[0.5, 4.0]).unwrap());
    let mut chain = Chain::new(
        &target,
        Nuts::new().fixed_metric(metric.clone()),
        vec![0.0; 2],
    );
    chain.warm_up(&target, 100);
    let tuning = chain.kernel.tuning().clone();
    assert_eq!(tuning.metric, metric);
    (0..100).for_each(|_| assert_eq!(chain.step(&target).step_size, tuning.step_size));
    assert_eq!(*chain.kernel.tuning(), tuning);
}

#[test]
fn a_start_without_a_finite_gradient_is_retried() {
    let cone = from_gradient_fn(|x, gradient| {
        let radius = x[0].hypot(x[1]);
        gradient.copy_from_slice(&[-x[0] / radius, -x[1] / radius]);
        -radius
    });
    let mut chain = Chain::new(&cone, Nuts::new(), vec![0.0; 2]);
    assert!(chain.step(&cone).divergent);
    chain.warm_up(&cone, 100);
    assert!(mean((0..100).map(|_| chain.step(&cone).accepted.into())) > 0.7);
}

#[test]
fn correlations_are_learnt_by_default_only_where_they_matter() {
    let correlated = skewed();
    let is_dense = |kernel| {
        let mut chain = Chain::new(&correlated, kernel, vec![0.0; 2]);
        chain.warm_up(&correlated, 400);
        Nuts::tuning(&chain.kernel).metric.is_dense()
    };
    assert!(is_dense(Nuts::new()) && !is_dense(Nuts::new().diagonal_metric()));

    let independent = from_gradient_fn(|x, gradient| {
        gradient
            .iter_mut()
            .zip(x)
            .for_each(|(slope, x)| *slope = 2.0 - x.exp());
        x.iter().map(|x| 2.0 * x - x.exp()).sum::<f64>()
    });
    let mut chain = Chain::new(&independent, Nuts::new(), vec![0.0; 20]);
    chain.warm_up(&independent, 400);
    assert!(!chain.kernel.tuning().metric.is_dense());
}

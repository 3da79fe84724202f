//! Importance sampling: its estimates, its error bars and its verdicts.

use std::f64::consts::{LN_2, TAU};

use mixwell_samplers::importance::{Aim, Either, Estimates, Importance, Mixture, Weighted};
use mixwell_samplers::statrs::distribution::{Binomial, Cauchy, ContinuousCDF, Exp, Normal};
use mixwell_samplers::*;

use crate::support::{assert_coverage, assert_near, assert_portable, with_interruptions};

fn normal(mean: f64, sd: f64) -> impl Base<Point = f64> + Clone + Sync {
    from_distribution(Normal::new(mean, sd).unwrap())
}

/// The second moment of Gamma(3, 1), whose density as given integrates to 2 times `exp(shift)`.
fn gamma_moment(shift: f64, seed: u64) -> Estimates {
    let target = from_fn(|x: &f64| 2.0 * x.ln() - x + shift);
    let proposal = from_distribution(Exp::new(0.25).unwrap());
    importance::estimate(
        &target,
        &proposal,
        |x| x * x,
        &Effort::new().draws(4000),
        seed,
        &Silent,
    )
    .unwrap()
}

#[test]
fn all_three_intervals_cover_on_a_skewed_target() {
    let all: Vec<_> = (0..200).map(|seed| gamma_moment(0.0, seed)).collect();
    assert_coverage(12.0, |seed| all[seed as usize].expectation.clone());
    assert_coverage(24.0, |seed| all[seed as usize].plain.clone());
    assert_coverage(LN_2, |seed| all[seed as usize].log_z.clone());
}

#[test]
fn a_rare_event_is_reliable_although_its_weights_are_not() {
    let tail = |seed| {
        importance::estimate(
            &normal(0.0, 1.0),
            &normal(6.0, 1.0),
            |x| *x > 6.0,
            &Effort::new().draws(4000),
            seed,
            &Silent,
        )
        .unwrap()
    };
    assert_coverage(Normal::standard().sf(6.0), |seed| tail(seed).plain);
    assert!(!tail(0).expectation.is_reliable() && !tail(0).log_z.is_reliable());
}

#[test]
fn a_constant_in_the_log_density_moves_only_log_z() {
    let unshifted = gamma_moment(0.0, 1);
    for shift in [100.0, -100.0, 1e5, -1e5] {
        let shifted = gamma_moment(shift, 1);
        assert!((shifted.log_z.value - shift - unshifted.log_z.value).abs() < 1e-9);
        assert!((shifted.expectation.value - unshifted.expectation.value).abs() < 1e-8);
        assert!(
            (shifted.expectation.std_error / unshifted.expectation.std_error - 1.0).abs() < 1e-8
        );
        assert!(shifted.expectation.is_reliable());
    }
    assert!(
        !gamma_moment(1e5, 1).plain.is_reliable() && !gamma_moment(-1e5, 1).plain.is_reliable()
    );
}

#[test]
fn equal_weights_are_benign_and_zero_weights_count() {
    let run = |density: fn(&f64) -> f64| {
        importance::estimate(
            &from_fn(density),
            &normal(0.0, 1.0),
            |x| x.sqrt().max(0.0),
            &Effort::new(),
            1,
            &Silent,
        )
        .unwrap()
    };
    let same = run(|x| 7.0 - 0.5 * (x * x + TAU.ln()));
    assert!(
        same.log_z.is_reliable() && (same.log_z.value - 7.0).abs() < 1e-12,
        "{}",
        same.log_z
    );
    assert!((same.ess / 1e5 - 1.0).abs() < 1e-12 && same.expectation.is_reliable());
    let half = run(|x| {
        if *x > 0.0 {
            -0.5 * (x * x + TAU.ln())
        } else {
            f64::NEG_INFINITY
        }
    });
    assert_near(&half.log_z, -LN_2, 0.004);
    let nothing = run(|_| f64::NEG_INFINITY);
    assert!(
        ![nothing.expectation, nothing.plain, nothing.log_z]
            .iter()
            .any(Estimate::is_reliable)
    );
}

#[test]
fn a_narrow_proposal_is_flagged_and_a_defensive_mixture_mends_it() {
    let (target, effort) = (normal(0.0, 3.0), Effort::new().draws(20_000));
    for seed in 0..20 {
        let narrow = importance::estimate(
            &target,
            &normal(0.0, 1.0),
            |x| x * x,
            &effort,
            seed,
            &Silent,
        )
        .unwrap();
        assert!(
            ![narrow.expectation, narrow.plain, narrow.log_z]
                .iter()
                .any(Estimate::is_reliable)
        );
        assert!(narrow.pareto_k.unwrap() > 0.5);
    }
    let wide = from_distribution(Cauchy::new(0.0, 2.0).unwrap());
    let mixture = Mixture::new(
        [3.0, 1.0],
        [Either::First(normal(0.0, 1.0)), Either::Second(wide)],
    )
    .unwrap();
    let mended = importance::estimate(&target, &mixture, |x| x * x, &effort, 1, &Silent).unwrap();
    assert_near(&mended.expectation, 9.0, 0.4);
    assert_near(&mended.log_z, 0.0, 0.02);
}

#[test]
fn a_discrete_target_matches_its_enumeration() {
    let (target, proposal) = (
        from_fn(|k: &u64| -0.4 * *k as f64),
        from_distribution(Binomial::new(0.35, 4).unwrap()),
    );
    let sum = |power| {
        (0..5)
            .map(|k| f64::from(k).powi(power) * (-0.4 * f64::from(k)).exp())
            .sum::<f64>()
    };
    let found = importance::estimate(
        &target,
        &proposal,
        |k| *k as f64,
        &Effort::new(),
        1,
        &Silent,
    )
    .unwrap();
    assert_near(&found.expectation, sum(1) / sum(0), 0.01);
    assert_near(&found.log_z, sum(0).ln(), 0.005);
}

#[test]
fn stored_draws_give_the_textbook_formulas_and_can_be_smoothed_and_resampled() {
    let target = MultivariateNormal::new(vec![0.5, 0.0], &[1.0, 0.3, 0.3, 1.0]).unwrap();
    let proposal = MultivariateNormal::diagonal(vec![0.0; 2], vec![1.3; 2]).unwrap();
    let weighted = importance::sample(&target, &proposal, 20_000, 1, &Silent).unwrap();
    let found = weighted.estimate(|x| 1e6 + x[0] * x[1]).unwrap();
    let pairs = || {
        weighted
            .points()
            .iter()
            .zip(weighted.log_weights())
            .map(|(x, w)| (x[0] * x[1], w.exp()))
    };
    let total: f64 = pairs().map(|(_, w)| w).sum();
    let mean = pairs().map(|(f, w)| f * w).sum::<f64>() / total;
    let error = pairs()
        .map(|(f, w)| (w * (f - mean)).powi(2))
        .sum::<f64>()
        .sqrt()
        / total;
    assert!(
        (found.expectation.value - 1e6 - mean).abs() < 1e-7
            && (found.expectation.std_error / error - 1.0).abs() < 1e-6
    );
    assert!((found.ess / weighted.summary().ess_raw - 1.0).abs() < 1e-12);
    assert!((found.log_z.value - weighted.summary().log_mean.value).abs() < 1e-12);

    let smoothed = weighted.clone().smoothed().unwrap();
    assert_ne!(smoothed.log_weights(), weighted.log_weights());
    assert_near(
        &smoothed.estimate(|x| x[0] * x[1]).unwrap().plain,
        0.3,
        0.02,
    );
    let equal = weighted.resample(5000, Resampling::Residual, 1).unwrap();
    assert!((equal.iter().map(|x| x[0]).sum::<f64>() / 5000.0 - 0.5).abs() < 0.07);
    assert!(Weighted::new(vec![1, 2], vec![0.0]).is_err());
}

#[test]
fn a_job_reaches_the_tolerance_that_it_aims_at_however_it_is_run() {
    let (target, proposal) = (normal(0.0, 1.0), normal(3.0, 1.0));
    let job = Importance::new(&Effort::new().relative_tolerance(0.01), 1).aim(Aim::Plain);
    let run = |job: &mut Importance, observer: &dyn Observer| {
        job.run(&target, &proposal, |x| *x > 3.0, observer)
    };
    let unbroken = run(&mut job.clone(), &Silent).unwrap();
    assert_near(
        &unbroken.plain,
        Normal::standard().sf(3.0),
        0.0052 * unbroken.plain.value,
    );
    assert!(unbroken.draws < 300_000);
    assert_portable(|| run(&mut job.clone(), &Silent).unwrap());
    assert_eq!(with_interruptions(job, run), unbroken);
}

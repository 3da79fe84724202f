use mixwell_core::logspace::log_sum_exp;
use mixwell_diagnostics::weights::{self, WeightReason};
use mixwell_diagnostics::{Undefined, student_t_95};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{assert_close, normals};

const ZERO: f64 = f64::NEG_INFINITY;

/// Log-normal weights whose mean is one.
fn log_normal(count: usize, sd: f64, seed: u64) -> Vec<f64> {
    let shift = |z: f64| sd * z - sd * sd / 2.0;
    normals(count, seed).into_iter().map(shift).collect()
}

/// Evenly spaced quantiles of a Pareto distribution.
fn pareto(count: usize, shape: f64) -> Vec<f64> {
    let quantile = |k| -shape * ((k as f64 + 0.5) / count as f64).ln();
    (0..count).map(quantile).collect()
}

#[test]
fn equal_weights_are_benign_even_when_few_or_rounded() {
    for log_weights in [vec![7.0; 200], vec![7.0, 7.0 + 4e-15, 7.0 - 9e-15]] {
        let summary = weights::summarize(&log_weights).unwrap();
        assert_eq!(summary.pareto_k, Err(Undefined::Constant));
        assert_eq!(summary.log_mean.verdict.reasons().count(), 0);
        assert_close(summary.log_mean.value, 7.0, 1e-15);
        assert!(summary.log_mean.std_error < 1e-14);
    }
}

#[test]
fn zero_weights_count_in_the_mean_and_its_error() {
    for (zeros, ones) in [(500, 500), (99_900, 100)] {
        let log_weights = [vec![ZERO; zeros], vec![0.0; ones]].concat();
        let estimate = weights::log_mean(&log_weights).unwrap();
        let share = ones as f64 / log_weights.len() as f64;
        assert_close(estimate.value, share.ln(), 1e-14);
        assert_close(
            estimate.std_error,
            ((1.0 - share) / ones as f64).sqrt(),
            0.01,
        );
        assert!(estimate.is_reliable());
    }
}

#[test]
fn one_weight_or_none_gives_an_infinite_error() {
    for log_weights in [&[3.0][..], &[ZERO, 3.0, ZERO], &[ZERO, ZERO]] {
        let estimate = weights::log_mean(log_weights).unwrap();
        assert_eq!(estimate.std_error, f64::INFINITY);
        assert_eq!(estimate.interval, [ZERO, f64::INFINITY]);
        assert!(!estimate.is_reliable());
    }
    let failures = weights::log_mean(&[ZERO]).unwrap().verdict.failures;
    assert_eq!(failures, [WeightReason::AllZero]);
}

#[test]
fn the_error_bar_grows_as_one_weight_comes_to_dominate() {
    let mut log_weights = log_normal(1000, 0.5, 1);
    let mut last = weights::log_mean(&log_weights).unwrap();
    for lead in (2..40).chain([100, 1000, 1_000_000]) {
        log_weights[17] = f64::from(lead);
        let next = weights::log_mean(&log_weights).unwrap();
        assert!(next.std_error > last.std_error && next.half_width() > last.half_width());
        assert!(lead < 6 || !next.is_reliable());
        last = next;
    }
}

#[test]
fn vanishing_overlap_is_unreliable() {
    let estimates = [5.0, 50.0, 5000.0].map(|sd| weights::log_mean(&log_normal(1000, sd, 2)));
    let estimates = estimates.map(Result::unwrap);
    assert!(estimates.iter().all(|estimate| !estimate.is_reliable()));
    assert!(estimates.is_sorted_by_key(|estimate| estimate.std_error));
}

#[test]
fn intervals_cover_the_mean_of_skewed_weights() {
    let (mut too_high, mut too_low) = (0, 0);
    for seed in 0..4000 {
        let estimate = weights::log_mean(&log_normal(200, 1.0, seed)).unwrap();
        too_high += u32::from(estimate.interval[0] > 0.0);
        too_low += u32::from(estimate.interval[1] < 0.0);
    }
    // Each side may miss 100 times, give or take 10. A symmetric interval is too low 160 times.
    assert!(too_high <= 130, "{too_high}");
    assert!((70..=130).contains(&too_low), "{too_low}");
}

#[test]
fn pareto_k_finds_the_shape_and_sets_the_verdict() {
    for (shape, failures, warnings) in [(0.2, 0, 0), (0.6, 0, 1), (0.8, 1, 0)] {
        let summary = weights::summarize(&pareto(100_000, shape)).unwrap();
        assert!((summary.pareto_k.unwrap() - shape).abs() < 0.01);
        let verdict = summary.log_mean.verdict;
        assert_eq!(verdict.failures.len(), failures);
        assert_eq!(verdict.warnings.len(), warnings);
    }
}

#[test]
fn smoothing_tames_an_outlier_and_leaves_the_bulk() {
    let mut log_weights = pareto(1000, 0.3);
    let (typical, outlier) = (log_weights[0], 6.0);
    log_weights[0] = outlier;
    let smoothed = weights::smooth(&log_weights).unwrap();
    assert_eq!(smoothed.tail_length, 95);
    assert!(log_sum_exp(&smoothed.log_weights).abs() < 1e-12);
    assert!(smoothed.log_weights[0] + smoothed.log_sum < (typical + outlier) / 2.0);
    let kept = smoothed.log_weights[95] + smoothed.log_sum;
    assert_close(kept, log_weights[95], 1e-12);
}

#[test]
fn the_largest_weights_are_enough_for_the_verdict() {
    let half_zero = [vec![0.0; 500], vec![ZERO; 500]].concat();
    for log_weights in [pareto(1000, 0.9), vec![2.0; 1000], half_zero] {
        let all = weights::summarize(&log_weights).unwrap();
        let judge =
            |kept| weights::judge_largest(&log_weights[..kept], 1000, all.zeros, all.ess_raw);
        assert_eq!(judge(96).unwrap(), (all.pareto_k, all.log_mean.verdict));
        assert!(judge(95).is_err());
    }
}

#[test]
fn bad_weights_are_errors() {
    for log_weights in [&[][..], &[0.0, f64::NAN], &[f64::INFINITY]] {
        assert!(weights::summarize(log_weights).is_err());
    }
    assert!(weights::smooth(&[ZERO]).is_err());
}

#[test]
fn student_quantiles_match_tables() {
    for (freedom, quantile) in [(1.0, 12.706_205), (30.0, 2.042_272), (1000.0, 1.962_339)] {
        assert_close(student_t_95(freedom), quantile, 1e-6);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_constant_factor_moves_only_the_log_mean(
        log_weights in prop::collection::vec(prop_oneof![9 => -9.0..9.0, 1 => Just(ZERO)], 8..300),
        shift in -5000.0..5000.0,
    ) {
        let shifted: Vec<f64> = log_weights.iter().map(|x| x + shift).collect();
        let [before, after] = [log_weights, shifted].map(|x| weights::summarize(&x).unwrap());
        for (before, after) in [
            (before.log_mean.value + shift, after.log_mean.value),
            (before.log_mean.half_width(), after.log_mean.half_width()),
            (before.ess_smoothed, after.ess_smoothed),
            (before.pareto_k.unwrap_or(0.0), after.pareto_k.unwrap_or(0.0)),
        ] {
            prop_assert!((before - after).abs() < 1e-7);
        }
    }
}

/// The expected value is from ArviZ 0.23.4.
#[test]
fn the_shape_of_a_short_tail_is_shrunk_towards_a_half() {
    let quantile = |rank| -0.9 * ((f64::from(rank) + 0.5) / 100.0).ln();
    let shape = weights::pareto_k(&Vec::from_iter((0..100).map(quantile)));
    assert_close(shape.unwrap().unwrap(), 0.720_596_743_489_737_9, 1e-9);
}

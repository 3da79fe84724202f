//! Log Z by default, on models where plain AIS goes wrong.

use std::assert_matches;
use std::ops::ControlFlow;

use mixwell::anneal::Reason;
use mixwell::ebm::{BinaryData, Rbm};
use mixwell::logz::{Base, Method, Settings, log_z};
use mixwell::score::log_likelihood;
use mixwell::{Progress, Silent, simd};

use crate::random_rbm;

/// A wide mode with every hidden unit off, and a narrow one with all on that has 150 times its mass.
fn two_phases() -> Rbm {
    let (visible, hidden, weight) = (60, 6, 2.0);
    let visible_bias = 0.0;
    let gain = visible as f64 * ((hidden as f64 * weight).exp().ln_1p() - 2f64.ln());
    let hidden_bias = (5.0 - gain) / hidden as f64;
    Rbm::new(
        vec![weight; visible * hidden],
        vec![visible_bias; visible],
        vec![hidden_bias; hidden],
    )
    .unwrap()
}

fn annealed() -> Settings {
    Settings::new().method(Method::Ais)
}

#[test]
fn the_default_is_right_where_block_gibbs_is_confidently_wrong() {
    let rbm = two_phases();
    let exact = rbm.exact_log_z(&Silent).unwrap();
    let plain = log_z(
        &rbm,
        None,
        &Settings::new().base(Base::Uniform).pass(100, 1000),
        1,
        &Silent,
    )
    .unwrap();
    assert!(plain.log_z.interval[1] < exact - 4.0 && plain.ess.unwrap() > 90.0);
    assert_matches!(
        plain.log_z.verdict.failures[..],
        [Reason::UncheckedBase { .. }]
    );

    let found = log_z(&rbm, None, &annealed(), 1, &Silent).unwrap();
    assert!(
        found.log_z.is_reliable() && (found.log_z.value - exact).abs() < 0.15,
        "{}",
        found.log_z
    );
    assert!((exact - 0.1..=exact + 1e-9).contains(&found.lower_bound.unwrap()));
}

#[test]
fn estimates_match_enumeration_at_any_scale_and_either_way_round() {
    for (seed, scale) in (0..).zip([0.0, 0.3, 1.5, 6.0]) {
        let rbm = if seed % 2 == 0 {
            random_rbm(30, 7, scale, seed)
        } else {
            random_rbm(7, 30, scale, seed)
        };
        let exact = rbm.exact_log_z(&Silent).unwrap();
        let found = log_z(&rbm, None, &annealed().effort(0.05), seed, &Silent).unwrap();
        let estimate = found.log_z;
        assert!(
            estimate.is_reliable() && (estimate.value - exact).abs() < 2.0 * estimate.half_width(),
            "{estimate} for {exact}"
        );
        assert!(found.lower_bound.unwrap() <= exact + 1e-9);
    }
}

#[test]
fn the_estimate_depends_on_neither_threads_nor_level() {
    let (rbm, data) = (
        random_rbm(20, 4, 1.0, 1),
        BinaryData::from_fn(10, 20, |row, column| row < column),
    );
    let estimate = || log_z(&rbm, Some(&data), &annealed().effort(0.002), 1, &Silent).unwrap();
    let levels = simd::levels().into_iter().cycle().zip([1, 2, 7]);
    let found: Vec<_> = levels
        .map(|((_, level), threads)| simd::with_level(level, threads, estimate).unwrap())
        .collect();
    assert_eq!(found[0].bridges.len(), 3);
    assert!(found.iter().all(|other| *other == found[0]));
}

#[test]
fn work_stopped_during_the_search_gives_a_rough_and_unreliable_estimate() {
    let rbm = random_rbm(30, 7, 0.3, 1);
    let estimate = log_z(&rbm, None, &annealed(), 1, &|_: Progress<'_>| {
        ControlFlow::Break(())
    })
    .unwrap()
    .log_z;
    assert!(
        !estimate.is_reliable() && (estimate.value - rbm.exact_log_z(&Silent).unwrap()).abs() < 0.3
    );
}

#[test]
fn the_likelihood_carries_the_interval_and_the_verdict() {
    let (rbm, data) = (
        random_rbm(6, 3, 1.0, 1),
        BinaryData::from_fn(64, 6, |row, column| row >> column & 1 == 1),
    );
    let rough = log_z(
        &rbm,
        None,
        &Settings::new().base(Base::Bias).pass(50, 20),
        1,
        &Silent,
    )
    .unwrap()
    .log_z;
    let score = log_likelihood(&rbm, &data, &rough).unwrap();
    let mean = rbm.mean_log_marginal(&data).unwrap();
    assert_eq!(
        score.interval,
        [mean - rough.interval[1], mean - rough.interval[0]]
    );
    assert!(!score.is_reliable() && score.verdict == rough.verdict);
}

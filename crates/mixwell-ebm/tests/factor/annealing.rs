//! The bridges give unbiased weights, and the bounds hold.

use std::assert_matches;
use std::ops::Range;

use mixwell_ebm::core::logspace::log_mean_exp;
use mixwell_ebm::core::{Annealable, Candidate, Offers, Role, simd};
use mixwell_ebm::factor::{Elimination, Factor, FactorBridge, Gibbs, MeanField};
use mixwell_ebm::{Bridge, Error, FactorGraph, Kernel, Seed, Silent};

use crate::{Written, assert_close};

fn log_weights<B: Bridge + Clone>(
    bridge: &B,
    mut kernel: impl Kernel<B>,
    runs: Range<u64>,
    steps: u32,
) -> Vec<f64> {
    let (mut bridge, rng) = (bridge.clone(), &mut Seed::from(1).streams(runs).unwrap());
    let mut log_weights = vec![bridge.log_z_base(); rng.lanes()];
    bridge.set_beta(0.0);
    let mut state = bridge.draw_base(rng).unwrap();
    for step in 1..=steps {
        let beta = (f64::from(step) / f64::from(steps)).powi(2);
        bridge.add_log_ratio(&state, beta, &mut log_weights);
        bridge.set_beta(beta);
        kernel.step(&bridge, &mut state, rng).unwrap();
    }
    log_weights
}

/// What each of a model's offers gave.
#[derive(Default)]
struct Trials {
    /// The name, role, estimate and standard error.
    bridges: Vec<(String, Role, f64, f64)>,
    lower_bound: Option<f64>,
}

impl Offers<'_> for Trials {
    fn bridge<B: Bridge + Clone, K: Kernel<B>>(&mut self, offer: Candidate<B, K>) {
        assert!(offer.cost > 0.0 && offer.cost.is_finite());
        let logs = log_weights(&offer.bridge, offer.kernel, 0..200, 150);
        let log_z = log_mean_exp(&logs);
        let squares: f64 = logs.iter().map(|log| (log - log_z).exp_m1().powi(2)).sum();
        let error = squares.sqrt() / logs.len() as f64;
        self.bridges.push((offer.name, offer.role, log_z, error));
    }

    fn lower_bound(&mut self, log_z: f64) {
        self.lower_bound = Some(log_z);
    }
}

fn trials(graph: &FactorGraph) -> (Trials, f64) {
    let mut trials = Trials::default();
    graph.offer(&mut trials, 1.into(), &Silent).unwrap();
    (
        trials,
        Elimination::new(graph).unwrap().log_z(&Silent).unwrap(),
    )
}

#[test]
fn every_offer_finds_log_z_with_and_without_zeros() {
    for seed in 0..12 {
        let variables = [1, 2, 20, 20][seed as usize % 4];
        let written = Written::random(seed, variables, 2 * variables, 0.1 * (seed % 3) as f64);
        let (trials, log_z) = trials(&written.graph());
        assert_eq!(trials.bridges.len(), 3);
        assert!(trials.lower_bound.unwrap() <= log_z + 1e-12);
        for (name, _, estimate, error) in trials.bridges {
            let is_right = (estimate - log_z).abs() <= 4.0 * error + 1e-3 && error < 0.15;
            assert!(
                is_right,
                "{seed}, {name}: {estimate} ± {error}, not {log_z}"
            );
        }
    }
}

#[test]
fn a_graph_with_everything_observed_has_its_one_weight() {
    let written = Written::spin_glass(2);
    let evidence = [(0, 1), (1, 0), (2, 0), (3, 1)];
    let (trials, log_z) = trials(&written.graph().with_evidence(&evidence).unwrap());
    assert_close(log_z, written.log_weight(&[1, 0, 0, 1]), 1e-12);
    trials
        .bridges
        .iter()
        .for_each(|each| assert_close(each.2, log_z, 1e-12));
}

/// Neighbours agree on a phase. One phase has two values and wins by entropy while it is hot; the
/// other has one value of a little over twice the weight, and wins by 3.2 nats in the end.
#[test]
fn the_mini_bucket_base_finds_a_mode_that_a_flat_one_passes_by() {
    let mut written = Written::grid(8, |_| 0.0, || 0.0);
    written.cardinalities.fill(3);
    for factor in &mut written.factors {
        let logs: &[f64] = match factor.scope() {
            [_] => &[0.0, 0.0, 2f64.ln() + 0.05],
            _ => &[0.0, 0.0, -4.0, 0.0, 0.0, -4.0, -4.0, -4.0, 0.0],
        };
        *factor = Factor::from_logs(factor.scope(), logs);
    }
    let (trials, log_z) = trials(&written.graph());
    let [(_, _, flat, _), (name, role, estimate, _), _] = &trials.bridges[..] else {
        panic!("there should be three bridges");
    };
    assert!(*flat < log_z - 1.0, "{flat} against {log_z}");
    assert_eq!((&name[..], *role), ("mini-bucket", Role::Primary));
    assert_close(*estimate, log_z, 0.1);
    assert_close(trials.lower_bound.unwrap(), log_z, 0.5);
}

#[test]
fn a_constant_factor_moves_every_weight_by_itself() {
    let mut written = Written::random(4, 12, 24, 0.0);
    let weights = |each: &Written| {
        log_weights(
            &FactorBridge::uniform(&each.graph()),
            Gibbs::default(),
            0..8,
            20,
        )
    };
    let before = weights(&written);
    written.factors.push(Factor::from_logs([], [100.0]));
    for (after, before) in weights(&written).into_iter().zip(before) {
        assert_close(after, before + 100.0, 1e-10);
    }
}

#[test]
fn blocks_of_lanes_and_levels_change_no_bit() {
    let graph = Written::random(8, 30, 70, 0.05).graph();
    let weights = |runs| {
        let bridge = FactorBridge::mini_bucket(&graph);
        log_weights(&bridge, Gibbs::blocked(3).unwrap(), runs, 30)
    };
    let expected = weights(0..19);
    for (name, level) in simd::levels() {
        let parts = || [0..1, 1..12, 12..19].map(weights).concat();
        assert_eq!(
            simd::with_level(level, 2, parts).unwrap(),
            expected,
            "{name}"
        );
    }
}

#[test]
fn the_mean_field_of_independent_variables_is_exact() {
    let factors = [
        Factor::new([0], [1.0, 3.0]),
        Factor::new([1], [2.0, 0.0, 3.0]),
    ];
    let graph = FactorGraph::new([2, 3], factors).unwrap();
    let fitted = MeanField::new(&graph, &[0, 0]).unwrap();
    assert_close(fitted.lower_bound, 20f64.ln(), 1e-14);
    assert_matches!(MeanField::new(&graph, &[0, 1]), Err(Error::OutsideSupport));

    let perfect = FactorBridge::independent(&graph, &fitted.marginals).unwrap();
    for log_weight in log_weights(&perfect, Gibbs::single_site(), 0..3, 50) {
        assert_close(log_weight, 20f64.ln(), 1e-13);
    }
    let narrow = FactorBridge::independent(&graph, &[vec![1.0, 0.0], vec![1.0; 3]]);
    assert_matches!(narrow, Err(Error::BaseMissesGoal));
}

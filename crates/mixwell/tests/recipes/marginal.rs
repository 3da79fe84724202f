//! The marginal bridge's sweep, against double precision and enumeration.

use mixwell::ebm::Rbm;
use mixwell::ebm::rbm::{MarginalPath, MarginalState, UnitFlips};
use mixwell::{Bridge, Chains, Silent, Tempered, simd};

use crate::{bits, random_rbm};

fn run(rbm: &Rbm, beta: f64, chains: u64, max_lanes: usize, sweeps: u64) -> Vec<MarginalState> {
    let mut path = MarginalPath::new(rbm).unwrap();
    path.set_beta(beta);
    let mut chains = Chains::in_blocks(0..chains, max_lanes, UnitFlips::default(), 1, |_, rng| {
        path.draw_base(rng)
    })
    .unwrap();
    chains.advance(&path, sweeps, &Silent).unwrap();
    chains.states().cloned().collect()
}

fn lanes(states: &[MarginalState]) -> Vec<(Vec<bool>, f64)> {
    let lanes = states
        .iter()
        .flat_map(|state| state.units().iter().zip(state.log_marginals()));
    lanes
        .map(|(units, &log_marginal)| (units.to_vec(), log_marginal))
        .collect()
}

/// Near `beta = 0` most flips are made, so any error in pricing one ends up in the cached value.
#[test]
fn flips_are_priced_as_in_double_precision_at_any_scale_and_level() {
    for (visible, hidden) in [(1, 1), (17, 9), (784, 70), (5000, 20)] {
        for scale in [1e-6, 0.1, 0.5, 2.0, 8.0, 300.0] {
            let rbm = random_rbm(visible, hidden, scale, 2);
            let by_level = simd::levels()
                .into_iter()
                .zip([(1, 4), (2, 1), (7, 3), (2, 4)])
                .map(|((_, level), (threads, max_lanes))| {
                    simd::with_level(level, threads, || lanes(&run(&rbm, 1e-7, 5, max_lanes, 2)))
                        .unwrap()
                });
            let (by_level, transposed): (Vec<_>, _) = (by_level.collect(), rbm.transposed());
            assert!(by_level.iter().all(|lanes| *lanes == by_level[0]));
            for (units, found) in &by_level[0] {
                let expected = -transposed.free_energy(units).unwrap();
                let tolerance = 1e-3 * scale.max(1.0);
                assert!(
                    (found - expected).abs() < tolerance,
                    "{visible} x {hidden} at {scale}: {found} for {expected}"
                );
            }
        }
    }
}

#[test]
fn sweeps_reach_the_tempered_marginal() {
    const CHAINS: u64 = 20_000;
    // The second has weights too steep for the running products, and its smaller layer is the visible.
    for (rbm, beta) in [
        (random_rbm(40, 3, 0.5, 3), 0.4),
        (random_rbm(40, 3, 30.0, 4).transposed(), 0.004),
        (random_rbm(9, 3, 1.0, 5), 0.0),
    ] {
        let smaller = if rbm.visible_units() == 3 {
            rbm.clone()
        } else {
            rbm.transposed()
        };
        let weights: Vec<f64> = (0..8)
            .map(|index| (-beta * smaller.free_energy(&bits(index, 3)).unwrap()).exp())
            .collect();
        let found = lanes(&run(&rbm, beta, CHAINS, 4, 20));
        for (index, weight) in weights.iter().enumerate() {
            let chance = weight / weights.iter().sum::<f64>();
            let count = found
                .iter()
                .filter(|(units, _)| *units == bits(index, 3))
                .count() as f64;
            let error = (CHAINS as f64 * chance * (1.0 - chance)).sqrt();
            assert!(
                (count - CHAINS as f64 * chance).abs() <= 4.0 * error + 1.0,
                "state {index} at {beta}"
            );
        }
    }
}

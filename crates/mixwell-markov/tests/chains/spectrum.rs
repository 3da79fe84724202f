//! Eigenvalues against closed forms.

use std::f64::consts::{PI, TAU};

use mixwell_markov::nalgebra::Complex;
use mixwell_markov::{MarkovChain, Silent, Spectrum};

use crate::{
    assert_close, birth_death, both_layouts, lattice, random_chain, rough_lattice, sparse,
};

/// The slow modes, after checking that they are eigenpairs of unit norm.
#[track_caller]
fn checked_modes(chain: &MarkovChain, count: usize) -> Spectrum {
    let (spectrum, law) = (
        chain.slow_modes(count, &Silent).unwrap(),
        chain.stationary().unwrap(),
    );
    assert!(spectrum.verdict.passed(), "{:?}", spectrum.verdict);
    assert_eq!(spectrum.modes.len(), count);
    for mode in &spectrum.modes {
        let f = &mode.eigenvector;
        let moved = |state| {
            chain
                .successors(state)
                .unwrap()
                .map(|(to, p)| f[to] * p)
                .sum::<Complex<f64>>()
        };
        let mean_square = |g: &dyn Fn(usize) -> Complex<f64>| {
            (0..law.len())
                .map(|state| law[state] * g(state).norm_sqr())
                .sum::<f64>()
        };
        assert_close(&[mean_square(&|state| f[state])], &[1.0], 1e-9);
        let residual = mean_square(&|state| moved(state) - mode.eigenvalue * f[state]).sqrt();
        assert!(
            residual < 1e-7,
            "residual {residual} for {}",
            mode.eigenvalue
        );
    }
    spectrum
}

fn gaps(spectrum: &Spectrum) -> Vec<f64> {
    spectrum.modes.iter().map(|mode| mode.gap).collect()
}

#[test]
fn a_steep_birth_and_death_chain_has_its_closed_form() {
    for (states, up, down) in [(20, 1e-6, 0.5), (300, 0.1, 0.4), (20_000, 0.3, 0.4)] {
        let spectrum = birth_death(states, up, down)
            .slow_modes(2, &Silent)
            .unwrap();
        let gap = |k: f64| up + down - 2.0 * f64::sqrt(up * down) * (k * PI / states as f64).cos();
        assert!(
            spectrum.verdict.passed(),
            "{states}: {:?}",
            spectrum.verdict
        );
        assert_close(&gaps(&spectrum), &[gap(1.0), gap(2.0)], 1e-8);
    }
}

#[test]
fn repeated_eigenvalues_of_a_square_are_all_found() {
    for side in [8, 70] {
        let lazy = (0..side * side).map(|state| (state, state, 4.0));
        let chain = sparse(side * side, lattice(&[side, side]).into_iter().chain(lazy));
        let gap = |k: f64| (1.0 - (k * PI / side as f64).cos()) / 4.0;
        assert_close(
            &gaps(&checked_modes(&chain, 5)),
            &[gap(1.0), gap(1.0), 2.0 * gap(1.0), gap(2.0), gap(2.0)],
            1e-9,
        );
    }
}

#[test]
fn an_odd_ring_is_slowest_near_minus_one() {
    for states in [7, 3001] {
        let chain = sparse(
            states,
            (0..states).flat_map(|i| [(i, (i + 1) % states, 1.0), ((i + 1) % states, i, 1.0)]),
        );
        let slowest = &checked_modes(&chain, 1).modes[0];
        assert_close(
            &[slowest.eigenvalue.re, slowest.gap],
            &[
                -(PI / states as f64).cos(),
                1.0 - (PI / states as f64).cos(),
            ],
            1e-8,
        );
    }
}

#[test]
fn a_lazy_cycle_has_complex_modes() {
    for states in [3, 4, 50, 2000] {
        let chain = sparse(
            states,
            (0..states).flat_map(|i| [(i, i, 1.0), (i, (i + 1) % states, 1.0)]),
        );
        let spectrum = checked_modes(&chain, 2);
        assert_close(
            &gaps(&spectrum),
            &[1.0 - (PI / states as f64).cos(); 2],
            1e-8,
        );
        assert_close(
            &[spectrum.modes[0].eigenvalue.im.abs()],
            &[0.5 * (TAU / states as f64).sin()],
            1e-8,
        );
    }
}

#[test]
fn random_chains_match_the_full_spectrum() {
    for chain in [
        random_chain(12, 2, 1),
        random_chain(200, 3, 2),
        random_chain(180, 100, 3),
        rough_lattice(&[15, 14], 4),
    ] {
        let mut moduli: Vec<_> = chain
            .to_dmatrix()
            .unwrap()
            .complex_eigenvalues()
            .iter()
            .map(|value| 1.0 - value.norm())
            .collect();
        moduli.sort_by(f64::total_cmp);
        for chain in both_layouts(&chain) {
            assert_close(&gaps(&checked_modes(&chain, 4)), &moduli[1..5], 1e-8);
        }
    }
}

#[test]
fn a_large_slow_chain_is_split_by_its_slowest_mode() {
    let chain = rough_lattice(&[40, 250], 1);
    let spectrum = checked_modes(&chain, 3);
    let f = &spectrum.modes[0].eigenvector;
    assert!(f[0].re * f[chain.size() - 1].re < 0.0);
    assert!(spectrum.timescales().is_sorted_by(|a, b| a > b));
}

#[test]
fn periods_give_exact_roots_and_the_rest_follow() {
    let urn = sparse(
        11,
        (0..10).flat_map(|k| [(k, k + 1, (10 - k) as f64), (k + 1, k, (k + 1) as f64)]),
    );
    let spectrum = checked_modes(&urn, 3);
    assert_eq!(
        (spectrum.slem(), spectrum.modes[0].timescale),
        (1.0, f64::INFINITY)
    );
    assert_close(&gaps(&spectrum), &[0.0, 0.2, 0.2], 1e-12);
}

#[test]
fn a_pure_birth_chain_is_not_blurred_by_its_jordan_block() {
    assert_eq!(birth_death(60, 0.25, 0.0).slem().unwrap(), 0.75);
}

#[test]
fn gaps_of_very_different_sizes_keep_their_digits() {
    let chain = MarkovChain::new([
        [0.7, 0.3, 0.0, 0.0],
        [0.3, 0.7, 1e-20, 0.0],
        [0.0, 1e-20, 1.0, 1e-9],
        [0.0, 0.0, 1e-9, 1.0],
    ]);
    assert_close(
        &gaps(&chain.unwrap().slow_modes(3, &Silent).unwrap()),
        &[1e-20, 2e-9, 0.6],
        1e-7,
    );
}

#[test]
fn a_web_like_chain_with_few_distinct_rows_settles() {
    // Most eigenvalues are zero, and the Krylov space soon stops growing.
    for (states, hubs) in [(60, 5), (340, 7), (400, 30)] {
        let moves = (0..states).flat_map(|i| {
            [
                (i, i % hubs, 1.0),
                (i, (i + 1) % hubs, 3.0),
                (i % hubs, i, 0.1),
            ]
        });
        let chain = sparse(states, moves);
        let distances = chain.distances(0, [20, 120], &Silent).unwrap();
        let slem = checked_modes(&chain, 3).slem();
        assert!(distances[1] <= 10.0 * distances[0] * slem.powi(100) + 1e-13);
    }
}

#[test]
fn the_sides_of_the_slowest_mode_meet_at_the_bottleneck() {
    let bond = |i: usize| {
        let weight = if i == 2 { 1e-4 } else { 1.0 };
        [(i, i + 1, weight), (i + 1, i, weight), (i, i, 1.0)]
    };
    let spectrum = sparse(8, (0..7).flat_map(bond))
        .slow_modes(1, &Silent)
        .unwrap();
    let mut sides = spectrum.modes[0].sides();
    sides.sort();
    assert_eq!(sides, [vec![0, 1, 2], vec![3, 4, 5, 6, 7]]);
}

#[test]
fn only_a_recurrent_cycle_makes_a_chain_periodic() {
    let transient_cycle = [(0, 1, 1.0), (1, 0, 1.0), (1, 2, 1.0), (2, 2, 1.0)];
    assert!(sparse(3, transient_cycle).structure().is_aperiodic());
    let recurrent_cycle = [(0, 1, 1.0), (1, 0, 1.0), (2, 2, 1.0)];
    assert!(!sparse(3, recurrent_cycle).structure().is_aperiodic());
}

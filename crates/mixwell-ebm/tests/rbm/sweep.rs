//! The tuned sweep and its log ratios against a plain reference, at every SIMD level.

use mixwell_ebm::core::Stream;
use mixwell_ebm::core::logspace::{sigmoid, softplus};
use mixwell_ebm::core::simd::{self, dispatch};
use mixwell_ebm::rbm::{BaseRates, BlockGibbs, RbmPath};
use mixwell_ebm::{BinaryData, Kernel, Rbm, Seed, Tempered};

use crate::{assert_close, normals, random_bits, random_rbm};

const SHAPES: [(usize, usize); 8] = [
    (1, 1),
    (1, 5000),
    (17, 17),
    (17, 784),
    (17, 5000),
    (784, 17),
    (784, 784),
    (5000, 17),
];
const SCALES: [f64; 5] = [1e-6, 1e-2, 1.0, 30.0, 1e4];
const BETA: f64 = 0.7;

/// The path's density and conditionals, in loops over doubles.
struct Reference {
    rbm: Rbm,
    base: BaseRates,
}

impl Reference {
    fn hidden_activations(&self, visible: &[bool]) -> Vec<f64> {
        let mut activations = self.rbm.hidden_bias().to_vec();
        let rows = self.rbm.weights().chunks(activations.len());
        for (row, _) in rows.zip(visible).filter(|(_, on)| **on) {
            for (activation, weight) in activations.iter_mut().zip(row) {
                *activation += weight;
            }
        }
        activations
    }

    fn bias(&self, unit: usize, beta: f64) -> f64 {
        (1.0 - beta) * self.base.log_odds()[unit] + beta * self.rbm.visible_bias()[unit]
    }

    fn log_ratio(&self, visible: &[bool], from: f64, to: f64) -> f64 {
        let on = (0..visible.len()).filter(|&unit| visible[unit]);
        let linear = on.map(|unit| self.bias(unit, to) - self.bias(unit, from));
        let activations = self.hidden_activations(visible).into_iter();
        let hidden = activations.map(|a| softplus(to * a) - softplus(from * a));
        let log_z_base: f64 = self.base.log_odds().iter().copied().map(softplus).sum();
        linear.chain(hidden).sum::<f64>() + (to - from) * log_z_base
    }

    /// The next visible state, and whether every draw was clear of its threshold.
    fn sweep(&self, visible: &[bool], rng: &mut Stream) -> (Vec<bool>, bool) {
        let activations = self.hidden_activations(visible);
        let (hidden, up_is_clear) = draw(activations.iter().map(|a| BETA * a).collect(), rng);
        let activation = |(unit, row): (usize, &[f64])| {
            let inputs = row.iter().zip(&hidden).map(|(w, &on)| w * f64::from(on));
            self.bias(unit, BETA) + BETA * inputs.sum::<f64>()
        };
        let rows = self.rbm.weights().chunks(hidden.len()).enumerate();
        let (visible, down_is_clear) = draw(rows.map(activation).collect(), rng);
        (visible, up_is_clear && down_is_clear)
    }
}

/// Uses the uniforms that the kernel would: sixteen to a vector, with layers padded to 32 units.
fn draw(log_odds: Vec<f64>, rng: &mut Stream) -> (Vec<bool>, bool) {
    use fearless_simd::prelude::*;
    let words: Vec<u32> = (0..log_odds.len().next_multiple_of(32) / 16)
        .flat_map(|_| dispatch!(simd::level(), simd => rng.vector(simd).next_u32s().to_array()))
        .collect();
    let with_shift = |shift: f64| -> Vec<bool> {
        let pairs = log_odds.iter().zip(&words);
        pairs
            .map(|(a, &word)| f64::from(word | 2) / 2f64.powi(32) < sigmoid(a + shift))
            .collect()
    };
    (with_shift(0.0), with_shift(-1e-4) == with_shift(1e-4))
}

/// Runs `check(case, reference, starting states)` for each shape and scale.
fn for_each_case(check: impl Fn(&str, &Reference, &BinaryData) + Sync) {
    for ((visible, hidden), scale) in SHAPES.into_iter().flat_map(|s| SCALES.map(|x| (s, x))) {
        let reference = Reference {
            rbm: random_rbm(visible, hidden, scale),
            base: BaseRates::new(normals(visible, 1.0, 5)).unwrap(),
        };
        for (name, level) in simd::levels() {
            // Few lanes add rows one by one, and many share tables.
            let lanes = if visible == hidden { 3 } else { 40 };
            let case = format!("{visible} x {hidden}, weights of {scale}, {name}");
            let start = random_bits(lanes, visible);
            simd::with_level(level, 1, || check(&case, &reference, &start)).unwrap();
        }
    }
}

#[test]
fn sweeps_draw_what_the_reference_draws() {
    for_each_case(|case, reference, start| {
        let (rbm, base, lanes) = (&reference.rbm, &reference.base, start.rows());
        for (is_rounded, path) in [
            (false, RbmPath::new(rbm, base)),
            (true, RbmPath::rounded(rbm, base)),
        ] {
            let mut path = path.unwrap();
            path.set_beta(BETA);
            let mut state = path.state(start.clone()).unwrap();
            let mut streams = Seed::from(6).streams(0..lanes as u64).unwrap();
            let (mut kernel, mut compared, mut wrong) = (BlockGibbs::default(), 0, 0);
            for _ in 0..2 {
                let (before, mut copies) = (state.visible().clone(), streams.clone());
                kernel.step(&path, &mut state, &mut streams).unwrap();
                for (lane, rng) in copies.lanes_mut().iter_mut().enumerate() {
                    let (expected, is_clear) = reference.sweep(&before.row(lane).to_vec(), rng);
                    if is_clear {
                        let pairs = state.visible().row(lane).iter().zip(expected);
                        wrong += pairs.filter(|(found, expected)| found != expected).count();
                        compared += start.columns();
                    }
                }
                assert!(
                    state == path.state(state.visible().clone()).unwrap(),
                    "{case}: stale sums"
                );
            }
            assert!(
                compared >= lanes * start.columns(),
                "{case}: too few clear draws"
            );
            // Rounding moves a few thresholds; an unrelated draw would get a third of the bits wrong.
            let allowed = if is_rounded { compared / 20 } else { 0 };
            assert!(
                wrong <= allowed,
                "{case}: {wrong} of {compared} bits differ"
            );
        }
    });
}

#[test]
fn log_ratios_match_the_reference() {
    for_each_case(|case, reference, start| {
        let (rbm, base) = (&reference.rbm, &reference.base);
        let precise = RbmPath::new(rbm, base).unwrap();
        let rounded = RbmPath::rounded(rbm, base).unwrap();
        // Each weight is held to 2e-6, and the errors of its terms add like noise.
        let tolerance = 2e-5 * (rbm.weights().len() as f64).sqrt();
        for (mut path, from, to) in [
            (precise.clone(), 0.0, 1e-4),
            (precise.clone(), 0.3, 0.301),
            (precise, 1.0, 0.0),
            (rounded, 0.0, 1.0),
        ] {
            path.set_beta(from);
            let (state, mut found) = (path.state(start.clone()).unwrap(), vec![0.0; start.rows()]);
            path.add_log_ratio(&state, to, &mut found);
            path.add_log_correction(&state, &mut found);
            for (row, found) in start.iter().zip(found).take(4) {
                let expected = reference.log_ratio(&row.to_vec(), from, to);
                assert_close(
                    found,
                    expected,
                    tolerance,
                    &format!("{case}, {from} to {to}"),
                );
            }
        }
    });
}

#[test]
fn rounding_is_used_and_its_correction_is_small() {
    let rbm = random_rbm(784, 500, 0.1);
    let path = RbmPath::rounded(&rbm, &BaseRates::bias(&rbm)).unwrap();
    let mut corrections = [0.0; 16];
    path.add_log_correction(&path.state(random_bits(16, 784)).unwrap(), &mut corrections);
    let largest = corrections.iter().fold(0f64, |most, x| most.max(x.abs()));
    assert!((1e-3..0.5).contains(&largest), "{corrections:?}");
}

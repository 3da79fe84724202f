//! A chain depends on the seed and its index alone.

use mixwell_ebm::core::simd;
use mixwell_ebm::ising::{IsingPath, Lattice, SpinModel, Spins, Sweep, SwendsenWang, Wolff};
use mixwell_ebm::{Bridge, Kernel, Lanes};

use crate::{models, streams};

/// The spins of `chains` after a few steps of each kernel, with a save and a load between them.
fn run<M: SpinModel>(model: &M, beta: f64, chains: std::ops::Range<u64>) -> Vec<Vec<i8>> {
    let (path, rng) = (IsingPath::at(model, beta), &mut streams(chains));
    let mut state = path.draw_base(rng).unwrap();
    let mut kernel = (
        Wolff::default(),
        SwendsenWang::default(),
        Sweep::Metropolis,
        Sweep::HeatBath,
    );
    for _ in 0..3 {
        kernel.step(&path, &mut state, rng).unwrap();
        (state, kernel) =
            rmp_serde::from_slice(&rmp_serde::to_vec_named(&(state, kernel)).unwrap()).unwrap();
    }
    (0..state.lanes())
        .map(|lane| state.spins(lane).collect())
        .collect()
}

fn check(name: &str, model: &impl SpinModel, beta: f64) {
    let together = run(model, beta, 0..37);
    for (level_name, level) in simd::levels() {
        let apart = || {
            [0..1, 1..19, 19..37]
                .map(|chains| run(model, beta, chains))
                .concat()
        };
        assert!(
            simd::with_level(level, 1, apart).unwrap() == together,
            "{name} at {level_name}"
        );
    }
}

#[test]
fn blocks_and_simd_levels_change_nothing() {
    for (name, model, beta) in models(140) {
        check(name, &model, 0.2 * beta);
    }
    check("lattice", &Lattice::new(&[35, 71], 1.0, 0.1).unwrap(), 0.3);
}

fn check_lanes(model: &impl SpinModel) {
    let path = IsingPath::new(model);
    let [first, second] =
        [0..40, 40..80].map(|chains| path.draw_base(&mut streams(chains)).unwrap());
    let (mut left, mut right) = (first.clone(), second.clone());
    left.copy_lane(33, &second, 2);
    left.swap_lane(34, &mut right);
    assert!(left.spins(33).eq(second.spins(2)) && left.spins(32).eq(first.spins(32)));
    assert!(left.spins(34).eq(second.spins(34)) && right.spins(34).eq(first.spins(34)));
}

#[test]
fn lanes_are_copied_and_swapped_whole() {
    let lattice = Lattice::new(&[5, 9], 1.0, 0.0).unwrap();
    check_lanes(&lattice);
    check_lanes(lattice.graph().unwrap());
}

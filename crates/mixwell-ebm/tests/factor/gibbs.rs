//! The kernels leave the model's distribution invariant.

use std::assert_matches;

use mixwell_ebm::factor::{Factor, FactorPath, FactorState, Gibbs};
use mixwell_ebm::{Error, FactorGraph, Kernel, Lanes, Seed, Tempered};

use crate::{Written, assert_close, place};

const CHAINS: usize = 10_000;

fn kernels() -> [Gibbs; 3] {
    [
        Gibbs::single_site(),
        Gibbs::blocked(1).unwrap(),
        Gibbs::default(),
    ]
}

/// Starts independent chains at exact draws of `written`, and moves them at `beta`. The result is
/// Pearson's statistic for where they end, as a normal score, and the share of them that moved.
fn departure(written: &Written, kernel: &mut Gibbs, beta: f64) -> (f64, f64) {
    let (graph, assignments, (_, law)) =
        (written.graph(), written.assignments(), written.enumerate());
    let rng = &mut Seed::from(2).streams(0..CHAINS as u64).unwrap();
    let starts: Vec<usize> = (0..CHAINS).map(|_| rng.pick(&law).unwrap()).collect();
    let mut path = FactorPath::new(&graph);
    let points: Vec<_> = starts.iter().map(|&start| &assignments[start]).collect();
    let mut state = path.state(&points).unwrap();
    path.set_beta(beta);
    (0..3).for_each(|_| kernel.step(&path, &mut state, rng).unwrap());

    let everything: Vec<usize> = (0..graph.variables()).collect();
    let (mut counts, mut moved) = (vec![0.0; law.len()], 0.0);
    for (lane, energy) in state.energies().enumerate() {
        let assignment: Vec<usize> = state.assignment(lane).collect();
        assert!(energy.is_finite());
        assert_close(-energy, written.log_weight(&assignment), 1e-11);
        let end = place(&everything, &written.cardinalities, &assignment);
        counts[end] += 1.0;
        moved += f64::from(end != starts[lane]);
    }
    // Rare assignments are pooled with those after them.
    let (mut statistic, mut cells, mut pooled) = (0.0, -1.0, (0.0, 0.0));
    for (count, probability) in counts.iter().zip(&law) {
        pooled = (pooled.0 + count, pooled.1 + probability * CHAINS as f64);
        if pooled.1 >= 10.0 {
            statistic += (pooled.0 - pooled.1).powi(2) / pooled.1;
            (cells, pooled) = (cells + 1.0, (0.0, 0.0));
        }
    }
    (
        (statistic - cells) / f64::sqrt(2.0 * cells),
        moved / CHAINS as f64,
    )
}

pub(crate) fn check_kernels(written: &Written) {
    for mut kernel in kernels() {
        let (score, moved) = departure(written, &mut kernel, 1.0);
        assert!(score < 4.5 && moved > 0.3, "{score}, {moved}: {written:?}");
    }
}

#[test]
fn exact_draws_stay_exact() {
    (0..6).for_each(|seed| check_kernels(&Written::random(seed, 9, 16, 0.1 * (seed % 2) as f64)));
    check_kernels(&Written::spin_glass(3));
}

#[test]
fn that_test_notices_a_wrong_temperature() {
    for mut kernel in kernels() {
        assert!(departure(&Written::spin_glass(3), &mut kernel, 0.85).0 > 4.5);
    }
}

/// Variables that must be equal, with a preference of three to one for the value 1.
fn locked(variables: usize) -> FactorGraph {
    let equal = (1..variables).map(|each| Factor::new([each - 1, each], [1.0, 0.0, 0.0, 1.0]));
    FactorGraph::new(
        vec![2; variables],
        equal.chain([Factor::new([0], [1.0, 3.0])]),
    )
    .unwrap()
}

#[test]
fn blocks_cross_the_zeros_that_trap_one_site_at_any_temperature() {
    let graph = locked(30);
    let (mut path, rng) = (
        FactorPath::new(&graph),
        &mut Seed::from(1).streams(0..2000).unwrap(),
    );
    for (beta, expected) in [(0.0, 0.5), (1.0, 0.75), (2.0, 0.9), (1e300, 1.0)] {
        path.set_beta(beta);
        for (mut kernel, expected) in [(Gibbs::single_site(), 0.0), (Gibbs::default(), expected)] {
            let mut state = path.state(&[[0; 30]; 2000]).unwrap();
            kernel.step(&path, &mut state, rng).unwrap();
            let ones: usize = (0..2000).flat_map(|lane| state.assignment(lane)).sum();
            assert_close(ones as f64 / 60_000.0, expected, 0.04);
            assert!(state.energies().all(f64::is_finite));
        }
    }
}

#[test]
fn starts_are_allowed_and_do_not_depend_on_the_block() {
    let written = Written::random(5, 60, 130, 0.25);
    let graph = written.graph();
    let path = FactorPath::new(&graph);
    let start = |chains| {
        path.start(&mut Seed::from(1).streams(chains).unwrap())
            .unwrap()
    };
    let together = start(0..11);
    for lane in 0..11 {
        let assignment: Vec<usize> = together.assignment(lane).collect();
        assert!(written.log_weight(&assignment).is_finite());
        assert!(
            start(lane as u64..lane as u64 + 1)
                .assignment(0)
                .eq(assignment)
        );
    }

    let differ = |scope| Factor::new(scope, [0.0, 1.0, 1.0, 0.0]);
    let graph = FactorGraph::new([2; 3], [[0, 1], [1, 2], [2, 0]].map(differ)).unwrap();
    let error = FactorPath::new(&graph).start(&mut Seed::from(1).streams(0..1).unwrap());
    assert!(error.unwrap_err().to_string().contains("no assignment"));
}

#[test]
fn lanes_carry_their_energies() {
    let graph = Written::spin_glass(4).graph();
    let mut path = FactorPath::new(&graph);
    let start = |seed| {
        path.start(&mut Seed::from(seed).streams(0..10).unwrap())
            .unwrap()
    };
    let (mut first, mut second, before) = (start(1), start(2), start(2));
    first.swap_lane(9, &mut second);
    second.copy_lane(2, &first, 9);
    assert!(second.assignment(2).eq(before.assignment(9)));
    path.set_beta(0.5);
    for state in [first, second] {
        let mut ratios = [0.0; 10];
        path.add_log_ratio(&state, 2.5, &mut ratios);
        for (lane, ratio) in ratios.into_iter().enumerate() {
            let assignment: Vec<usize> = state.assignment(lane).collect();
            assert_close(ratio, 2.0 * graph.log_weight(&assignment).unwrap(), 1e-12);
        }
    }
}

#[test]
fn a_step_allocates_nothing_and_a_saved_chain_continues() {
    let graph = Written::spin_glass(8).graph();
    let (path, mut kernel) = (FactorPath::new(&graph), Gibbs::blocked(2).unwrap());
    let mut rng = Seed::from(1).streams(0..5).unwrap();
    let mut state = path.start(&mut rng).unwrap();
    let run = |kernel: &mut Gibbs, state: &mut FactorState, rng: &mut _| {
        (0..21).for_each(|_| kernel.step(&path, state, rng).unwrap());
    };
    run(&mut kernel, &mut state, &mut rng);
    let saved = rmp_serde::to_vec_named(&(&kernel, &state, &rng)).unwrap();
    let counts = allocation_counter::measure(|| run(&mut kernel, &mut state, &mut rng));
    assert_eq!(counts.count_total, 0);
    let (mut kernel, mut restored, mut rng) = rmp_serde::from_slice(&saved).unwrap();
    run(&mut kernel, &mut restored, &mut rng);
    assert_eq!(restored, state);
}

#[test]
fn misuse_is_an_error() {
    let (graph, other) = (locked(3), locked(4));
    let (mut path, rng) = (
        FactorPath::new(&graph),
        &mut Seed::from(1).streams(0..1).unwrap(),
    );
    assert_matches!(path.state(&[[0, 1, 0]]), Err(Error::OutsideSupport));
    assert!(Gibbs::blocked(0).is_err() && Gibbs::blocked(13).is_err());
    let mut state = path.state(&[[0; 3]]).unwrap();
    assert!(
        Gibbs::default()
            .step(&FactorPath::new(&other), &mut state, rng)
            .is_err()
    );
    path.set_beta(f64::NAN);
    assert!(Gibbs::default().step(&path, &mut state, rng).is_err());
}

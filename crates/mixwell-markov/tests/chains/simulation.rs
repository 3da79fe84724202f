//! Paths and exact draws, within five standard errors.

use mixwell_core::{Chains, simd};
use mixwell_markov::{Counts, Distribution, MarkovChain, Silent, Walk};

use crate::{birth_death, random_chain, sparse};

/// Whether independent `draws` could have come from `law`.
fn follows(draws: impl IntoIterator<Item = u32>, law: &[f64]) -> bool {
    let mut counts = vec![0.0; law.len()];
    draws
        .into_iter()
        .for_each(|state| counts[state as usize] += 1.0);
    let total: f64 = counts.iter().sum();
    counts
        .iter()
        .zip(law)
        .all(|(count, p)| (count - total * p).abs() <= 5.0 * (total * p * (1.0 - p)).sqrt())
}

#[test]
fn a_path_moves_with_the_chains_probabilities() {
    let star = sparse(
        9,
        (1..9).flat_map(|leaf| [(0, leaf, leaf as f64), (leaf, 0, 1.0)]),
    );
    for chain in [random_chain(7, 20, 1), star] {
        let path = chain.simulate(0, 400_000, 1, &Silent).unwrap();
        assert_eq!(
            Counts::from_paths(&[&path], chain.size(), 1)
                .unwrap()
                .total(),
            400_000.0
        );
        for from in 0..chain.size() {
            let next = path
                .windows(2)
                .filter(|pair| pair[0] as usize == from)
                .map(|pair| pair[1]);
            assert!(follows(next, &chain.law_after(from, 1).unwrap()));
        }
    }
}

#[test]
fn many_paths_have_the_law_of_their_step() {
    let (chain, start) = (
        random_chain(5, 2, 1),
        Distribution::new([0.0, 0.7, 0.0, 0.3, 0.0]).unwrap(),
    );
    let paths = chain.simulate_many(&start, 20_000, 3, 1, &Silent).unwrap();
    assert!(follows(paths.iter().map(|path| path[0]), &start));
    assert!(follows(
        paths.iter().map(|path| path[3]),
        &chain.law_after(&start, 3).unwrap()
    ));
    assert!(!follows(
        paths.iter().map(|path| path[1]),
        &chain.law_after(&start, 3).unwrap()
    ));
}

#[test]
fn a_path_depends_only_on_the_seed_and_its_index() {
    let chain = random_chain(50, 3, 1);
    let many = |threads| {
        simd::with_level(simd::level(), threads, || {
            chain.simulate_many(4, 19, 1000, 7, &Silent).unwrap()
        })
        .unwrap()
    };
    let paths = many(1);
    assert_eq!(paths, many(5));
    assert_ne!(paths[0], paths[1]);
    assert_eq!(
        paths[0],
        chain
            .to_dense()
            .unwrap()
            .simulate(4, 1000, 7, &Silent)
            .unwrap()
    );

    let (mut walk, mut rest) = (Walk::new(&chain, 4, 7).unwrap(), [0; 990]);
    walk.advance(&chain, &mut [0; 10]).unwrap();
    let mut resumed: Walk = serde_json::from_str(&serde_json::to_string(&walk).unwrap()).unwrap();
    resumed.advance(&chain, &mut rest).unwrap();
    assert_eq!(rest, paths[0][11..]);

    let mut runner = Chains::new(0..19, chain.clone(), 7, |_, _| Ok(4)).unwrap();
    runner.advance(&chain, 1000, &Silent).unwrap();
    assert!(
        runner
            .states()
            .copied()
            .eq(paths.iter().map(|path| path[1000] as usize))
    );
}

#[test]
fn coupling_from_the_past_is_exact() {
    // Stopping when forward paths meet would always give state 0 in the first chain.
    let biased_forward = MarkovChain::new([[0.5, 0.5], [1.0, 0.0]]).unwrap();
    for chain in [
        biased_forward,
        random_chain(6, 1, 2),
        birth_death(8, 0.3, 0.5),
    ] {
        assert!(follows(
            chain.sample_exact(20_000, 1, &Silent).unwrap(),
            &chain.stationary().unwrap()
        ));
    }
    assert!(
        MarkovChain::new([[0.0, 1.0], [1.0, 0.0]])
            .unwrap()
            .sample_exact(1, 1, &Silent)
            .is_err()
    );
}

#[test]
fn frequencies_count_the_path_of_the_same_seed() {
    // Small chains and large ones are tallied in different ways.
    for states in [3, 100] {
        let chain = random_chain(states, 2, 1);
        let path = chain
            .simulate_many(1, 1, 999, 5, &Silent)
            .unwrap()
            .into_states();
        let share = |state| path.iter().filter(|&&seen| seen == state).count() as f64 / 1000.0;
        let mut walk = Walk::new(&chain, 1, 5).unwrap();
        assert_eq!(
            walk.frequencies(&chain, 999, |_| Ok(()), &Silent).unwrap(),
            Vec::from_iter((0..states as u32).map(share))
        );
    }
}

//! Finite chains, against closed forms, dense linear algebra and their own invariances.

mod fitting;
mod large;
mod metropolis;
mod passage;
mod pitfalls;
mod properties;
mod simulation;
mod spectrum;

use mixwell_markov::{MarkovChain, Seed, Weights};

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], relative: f64) {
    assert_eq!(found.len(), expected.len());
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        let is_close = found == expected
            || (found - expected).abs() <= relative * expected.abs().min(f64::MAX);
        assert!(is_close, "entry {index} is {found:e}, not {expected:e}");
    }
}

fn sparse(states: usize, weights: impl IntoIterator<Item = (usize, usize, f64)>) -> MarkovChain {
    MarkovChain::normalized(Weights::from_triplets(states, weights).unwrap()).unwrap()
}

fn both_layouts(chain: &MarkovChain) -> [MarkovChain; 2] {
    [chain.to_dense().unwrap(), chain.to_sparse()]
}

fn weather() -> MarkovChain {
    MarkovChain::new([[0.5, 0.5], [0.1, 0.9]]).unwrap()
}

/// A walk on a line that stays put instead of leaving it.
fn birth_death(states: usize, up: f64, down: f64) -> MarkovChain {
    let moves = |i: usize| {
        [
            (i, (i + 1).min(states - 1), up),
            (i, i.saturating_sub(1), down),
            (i, i, 1.0 - up - down),
        ]
    };
    sparse(states, (0..states).flat_map(moves))
}

/// An irreducible chain that is not reversible: a cycle, and `degree` random moves from each state.
fn random_chain(states: usize, degree: usize, seed: u64) -> MarkovChain {
    let mut rng = Seed::from(seed).stream(0);
    let moves = (0..states * (degree + 1)).map(|k| {
        let to = if k < states {
            (k + 1) % states
        } else {
            (rng.uniform() * states as f64) as usize
        };
        (k % states, to, 0.5 + rng.uniform())
    });
    sparse(states, moves)
}

/// The moves of a walk on a box with these sides, each with weight 1, staying put at a wall.
fn lattice(sides: &[usize]) -> Vec<(usize, usize, f64)> {
    let (states, mut stride, mut moves) = (sides.iter().product(), 1, Vec::new());
    for &side in sides {
        for state in 0..states {
            let at = state / stride % side;
            moves.push((state, if at > 0 { state - stride } else { state }, 1.0));
            moves.push((
                state,
                if at + 1 < side { state + stride } else { state },
                1.0,
            ));
        }
        stride *= side;
    }
    moves
}

/// A lattice walk with random weights, which is not reversible.
fn rough_lattice(sides: &[usize], seed: u64) -> MarkovChain {
    let mut rng = Seed::from(seed).stream(0);
    sparse(
        sides.iter().product(),
        lattice(sides)
            .into_iter()
            .map(|(from, to, _)| (from, to, 0.5 + rng.uniform())),
    )
}

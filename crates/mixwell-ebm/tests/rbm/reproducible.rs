//! A chain's bits depend on the seed and its index alone, and a step allocates nothing.

use std::fmt::Write;

use mixwell_ebm::core::{block_ranges, simd};
use mixwell_ebm::rbm::{BaseRates, BlockGibbs, RbmPath, RbmState};
use mixwell_ebm::{Bridge, Kernel, Seed, Streams, Tempered};
use rayon::prelude::*;

use crate::random_rbm;

fn anneal_to(
    beta: f64,
    path: &mut RbmPath<'_>,
    kernel: &mut BlockGibbs,
    (state, streams, log_weights): &mut (RbmState, Streams, Vec<f64>),
) {
    path.add_log_ratio(state, beta, log_weights);
    path.set_beta(beta);
    kernel.step(path, state, streams).unwrap();
}

fn start(path: &mut RbmPath<'_>, chains: std::ops::Range<u64>) -> (RbmState, Streams, Vec<f64>) {
    let mut streams = Seed::from(1).streams(chains).unwrap();
    path.set_beta(0.0);
    let log_weights = vec![0.0; streams.lanes()];
    (path.draw_base(&mut streams).unwrap(), streams, log_weights)
}

/// Each of 70 chains' log weight and final state.
fn anneal(path: &RbmPath<'_>, max_lanes: usize) -> Vec<(f64, Vec<bool>)> {
    let blocks: Vec<_> = block_ranges(0..70, max_lanes).collect();
    let run = |chains| {
        let (mut path, mut kernel) = (path.clone(), BlockGibbs::default());
        let mut block = start(&mut path, chains);
        for step in 1..=20 {
            anneal_to(f64::from(step) / 20.0, &mut path, &mut kernel, &mut block);
        }
        let (state, _, mut log_weights) = block;
        path.add_log_correction(&state, &mut log_weights);
        let rows = state.visible().iter().map(|row| row.to_vec());
        log_weights.into_iter().zip(rows).collect::<Vec<_>>()
    };
    blocks.into_par_iter().flat_map(run).collect()
}

#[test]
fn threads_blocks_and_levels_change_no_bit() {
    let rbm = random_rbm(150, 70, 0.5);
    let (base, mut pinned) = (BaseRates::uniform(&rbm), String::new());
    for path in [RbmPath::new(&rbm, &base), RbmPath::rounded(&rbm, &base)] {
        let path = path.unwrap();
        let expected = anneal(&path, 128);
        for (name, level) in simd::levels() {
            for (threads, lanes) in [(1, 128), (1, 1), (2, 16), (7, 128)] {
                let found = simd::with_level(level, threads, || anneal(&path, lanes)).unwrap();
                assert!(
                    found == expected,
                    "{name}, {threads} threads, {lanes} lanes"
                );
            }
        }
        // Logarithms are the platform's, so the last digits are not pinned.
        for (log_weight, visible) in expected.iter().step_by(23) {
            let bits = visible[..64].iter().map(|&on| if on { '1' } else { '0' });
            writeln!(pinned, "{log_weight:.8} {}", bits.collect::<String>()).unwrap();
        }
    }
    insta::assert_snapshot!(pinned);
}

#[test]
fn a_step_allocates_nothing() {
    // Strong weights freeze the chains as they cool, so both ways of summing are used.
    let rbm = random_rbm(300, 100, 1.0);
    let mut path = RbmPath::rounded(&rbm, &BaseRates::uniform(&rbm)).unwrap();
    let (mut block, mut kernel) = (start(&mut path, 0..64), BlockGibbs::default());
    anneal_to(0.01, &mut path, &mut kernel, &mut block);
    let allocations = allocation_counter::measure(|| {
        for step in 2..=100 {
            anneal_to(f64::from(step) / 100.0, &mut path, &mut kernel, &mut block);
        }
    });
    assert_eq!(allocations.count_total, 0);
}

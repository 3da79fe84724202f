//! The crate's behaviour, through its public interface.

mod streaming;
mod summary;
mod variable;
mod weights;

use mixwell_core::Seed;

/// Independent standard normal draws.
fn normals(count: usize, seed: u64) -> Vec<f64> {
    let mut draws = vec![0.0; count];
    Seed::from(seed).stream(0).fill_normal(&mut draws);
    draws
}

/// Stationary AR(1) chains of unit variance, whose autocorrelation time is `(1 + r) / (1 - r)`.
fn autoregressions(chains: u64, length: usize, r: f64, seed: u64) -> Vec<Vec<f64>> {
    let chain = |k| {
        let mut draws = normals(length, 1000 * seed + k);
        for t in 1..length {
            draws[t] = r * draws[t - 1] + (1.0 - r * r).sqrt() * draws[t];
        }
        draws
    };
    (0..chains).map(chain).collect()
}

fn mapped(chains: &[Vec<f64>], map: impl Fn(f64) -> f64) -> Vec<Vec<f64>> {
    let apply = |chain: &Vec<f64>| chain.iter().copied().map(&map).collect();
    chains.iter().map(apply).collect()
}

#[track_caller]
fn assert_close(found: f64, expected: f64, relative: f64) {
    assert!(
        (found - expected).abs() <= relative * expected.abs(),
        "{found} is not within {relative} of {expected}"
    );
}

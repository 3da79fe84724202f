//! The crate's behaviour, through its public interface.

mod weights;

use mixwell_core::Seed;

/// Independent standard normal draws.
fn normals(count: usize, seed: u64) -> Vec<f64> {
    let mut draws = vec![0.0; count];
    Seed::from(seed).stream(0).fill_normal(&mut draws);
    draws
}

#[track_caller]
fn assert_close(found: f64, expected: f64, relative: f64) {
    assert!(
        (found - expected).abs() <= relative * expected.abs(),
        "{found} is not within {relative} of {expected}"
    );
}

//! Restricted Boltzmann machines against plain double-precision sums and enumeration.

mod exact;
mod reproducible;
mod sweep;
mod training;
mod unit_types;

use mixwell_ebm::{BinaryData, Rbm, Seed};

fn normals(len: usize, scale: f64, seed: u64) -> Vec<f64> {
    let mut rng = Seed::from(seed).stream(0);
    (0..len).map(|_| scale * rng.normal()).collect()
}

/// Normal weights of this scale, and standard normal biases.
fn random_rbm(visible: usize, hidden: usize, scale: f64) -> Rbm {
    let weights = normals(visible * hidden, scale, 1);
    Rbm::new(weights, normals(visible, 1.0, 2), normals(hidden, 1.0, 3)).unwrap()
}

fn random_bits(rows: usize, columns: usize) -> BinaryData {
    let mut rng = Seed::from(4).stream(0);
    BinaryData::from_fn(rows, columns, |_, _| rng.uniform() < 0.4)
}

/// Every row of this many bits, in counting order.
fn all_bits(columns: usize) -> BinaryData {
    BinaryData::from_fn(1 << columns, columns, |row, column| row >> column & 1 == 1)
}

#[track_caller]
fn assert_close(found: f64, expected: f64, tolerance: f64, case: &str) {
    assert!(
        (found - expected).abs() <= tolerance,
        "{case}: {found} is not within {tolerance:e} of {expected}"
    );
}

//! The same input streams as `xtask/peers/harness.py`. The Rust peers compile this file too.

use std::f64::consts::TAU;

/// The first `n` SplitMix64 outputs `z` from state `seed`, as `((z >> 12) + 0.5) / 2^52`.
pub fn uniforms(seed: u64, n: usize) -> Vec<f64> {
    (1..=n as u64)
        .map(|k| {
            let z = k.wrapping_mul(0x9E37_79B9_7F4A_7C15).wrapping_add(seed);
            let z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
            let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
            (((z ^ (z >> 31)) >> 12) as f64 + 0.5) / (1u64 << 52) as f64
        })
        .collect()
}

/// Box-Muller on consecutive pairs of `uniforms(seed, 2 n)`.
pub fn normals(seed: u64, n: usize) -> Vec<f64> {
    uniforms(seed, 2 * n)
        .as_chunks()
        .0
        .iter()
        .map(|[u, v]| (-2.0 * u.ln()).sqrt() * (TAU * v).cos())
        .collect()
}

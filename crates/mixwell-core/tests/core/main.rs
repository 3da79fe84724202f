//! The core, through its public interface.

mod acceptance;
mod estimate;
mod geometric;
mod logspace;
mod runner;
mod simd;
mod streams;

use std::fmt::Debug;

use mixwell_core::simd::{levels, with_level};

/// What `work` gives, having checked that it gives the same at every SIMD level of this host.
fn same_at_every_level<T: PartialEq + Debug + Send>(work: impl Fn() -> T + Sync) -> T {
    let reference = work();
    for (name, level) in levels() {
        assert!(
            with_level(level, 1, &work).unwrap() == reference,
            "{name} differs"
        );
    }
    reference
}

/// [`same_at_every_level`] for floats, compared by their bits.
fn same_bits_at_every_level(work: impl Fn() -> Vec<f64> + Sync) -> Vec<f64> {
    let bits: Vec<_> = same_at_every_level(|| work().into_iter().map(f64::to_bits).collect());
    bits.into_iter().map(f64::from_bits).collect()
}

#[track_caller]
fn assert_close(got: f64, expected: f64, tolerance: f64) {
    assert!(
        got == expected || (got - expected).abs() <= tolerance,
        "{got} is not {expected} within {tolerance:e}"
    );
}

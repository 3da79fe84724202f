//! What every benchmark shares: the peers' inputs, their way of timing, and the record that
//! `cargo xtask bench` reads. `docs/development.md` shows how to add a benchmark.

#[cfg(feature = "harness")]
mod harness;
mod inputs;
mod record;

#[cfg(feature = "harness")]
pub use harness::{Bench, Job};
pub use inputs::{normals, uniforms};
pub use record::{Record, Run, Score, Timing, fastest};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inputs_are_those_that_the_python_harness_gives() {
        assert_eq!(
            uniforms(8, 3),
            [0.6185046250316945, 0.6119480962583931, 0.6890293541563554]
        );
        for (ours, theirs) in normals(11, 2)
            .into_iter()
            .zip([-0.11777151165953581, -0.9476002029820435])
        {
            assert!((ours - theirs).abs() < 1e-15);
        }
    }
}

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

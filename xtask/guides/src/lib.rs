//! Makes every Rust block of the README and the guides a doc test.

#![cfg(doctest)]

#[doc = include_str!("../../../README.md")]
mod readme {}

#[doc = include_str!("../../../docs/annealing.md")]
mod annealing {}

#[doc = include_str!("../../../docs/chains.md")]
mod chains {}

#[doc = include_str!("../../../docs/diagnostics.md")]
mod diagnostics {}

#[doc = include_str!("../../../docs/factor-graphs.md")]
mod factor_graphs {}

#[doc = include_str!("../../../docs/gradients.md")]
mod gradients {}

#[doc = include_str!("../../../docs/ising.md")]
mod ising {}

#[doc = include_str!("../../../docs/long-runs.md")]
mod long_runs {}

#[doc = include_str!("../../../docs/partition-functions.md")]
mod partition_functions {}

#[doc = include_str!("../../../docs/rbm.md")]
mod rbm {}

#[doc = include_str!("../../../docs/sampling.md")]
mod sampling {}

#![doc = include_str!("../README.md")]

pub mod acceptance;
mod cholesky;
mod error;
mod estimate;
mod kernel;
pub mod logspace;
// Shared by the mixwell crates, and no part of the API.
#[doc(hidden)]
pub mod memory;
mod observer;
mod random;
mod runner;
pub mod simd;
mod target;
mod tempering;

pub use {rand, statrs};

pub use cholesky::Cholesky;
pub use error::{Error, Result};
pub use estimate::{Estimate, Verdict};
pub use kernel::{Kernel, Lanes, Model, Warmup};
pub use observer::{Observer, Progress, Silent, Tracker};
pub use random::{Seed, Stream, Streams, VectorStream};
pub use runner::{Block, Chains, Recorder, block_ranges};
pub use target::{
    Base, Density, FromDistribution, FromFn, FromFnWith, FromGradientFn, FromGradientFnWith,
    FromPartialGradientFn, Geometric, Gradient, GradientCache, Independent, Local, LogDensity,
    Move, MultivariateNormal, Pair, State, Target, UnivariateNormal, WithScratch,
    from_distribution, from_fn, from_fn_with, from_gradient_fn, from_gradient_fn_with,
    from_partial_gradient_fn,
};
pub use tempering::{Annealable, Bridge, Candidate, Offers, Role, Tempered};

#![doc = include_str!("../README.md")]

pub mod acceptance;
mod error;
mod estimate;
mod kernel;
pub mod logspace;
mod observer;
mod random;
mod runner;
pub mod simd;
mod target;
mod tempering;

pub use rand;

pub use error::{Error, Result};
pub use estimate::{Estimate, Verdict};
pub use kernel::{Kernel, Lanes, Model, Warmup};
pub use observer::{Observer, Progress, Silent, Tracker};
pub use random::{Seed, Stream, Streams, VectorStream};
pub use runner::{Block, Chains, Recorder, block_ranges};
pub use target::{
    Base, FromFn, FromGradientFn, Geometric, Gradient, GradientCache, Local, LogDensity, Move,
    Pair, State, Target, from_fn, from_gradient_fn,
};
pub use tempering::{Annealable, Bridge, Candidate, Offers, Tempered};

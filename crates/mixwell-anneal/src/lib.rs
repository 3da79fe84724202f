#![doc = include_str!("../README.md")]

mod ais;
pub mod estimator;
mod reason;
mod schedule;
mod weighted;

pub use mixwell_core::{
    self as core, Annealable, Bridge, Error, Estimate, Geometric, Kernel, Observer, Result, Seed,
    Silent, Tempered, Verdict, from_fn, from_gradient_fn,
};
pub use mixwell_diagnostics::weights::WeightReason;

pub use ais::{Ais, ais};
pub use estimator::log_z;
pub use reason::Reason;
pub use schedule::Schedule;
pub use weighted::{AisResult, LogWeights};

#![doc = include_str!("../README.md")]

mod ais;
pub mod estimator;
mod parallel;
pub mod path;
mod reason;
mod schedule;
mod simulated;
mod walkers;
mod weighted;

pub use mixwell_core::{
    self as core, Annealable, Bridge, Chains, Error, Estimate, Geometric, Independent, Kernel,
    Lanes, MultivariateNormal, Observer, Result, Seed, Silent, State, Stream, Streams, Tempered,
    Verdict, from_fn, from_gradient_fn, statrs,
};
pub use mixwell_diagnostics::weights::WeightReason;

pub use ais::{Ais, ais, ais_ratio};
pub use estimator::log_z;
pub use parallel::{ParallelTempering, Replicated, Rungs};
pub use reason::Reason;
pub use schedule::Schedule;
pub use simulated::{Cooling, Minimum, SimulatedAnnealing, minimize};
pub use weighted::{AisResult, LogWeights};

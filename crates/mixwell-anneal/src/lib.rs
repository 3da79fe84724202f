#![doc = include_str!("../README.md")]

mod ais;
mod bennett;
pub mod bridged;
pub mod estimator;
mod offered;
mod packing;
mod parallel;
pub mod path;
mod reason;
pub mod replicates;
mod reverse;
mod schedule;
mod simulated;
mod smc;
mod walkers;
mod weighted;

pub use mixwell_core::{
    self as core, Annealable, Bridge, Chains, Error, Estimate, Geometric, Independent, Kernel,
    Lanes, MultivariateNormal, Observer, Result, Seed, Silent, State, Stream, Streams, Tempered,
    UnivariateNormal, Verdict, from_distribution, from_fn, from_gradient_fn, statrs,
};
pub use mixwell_diagnostics::weights::WeightReason;
pub use mixwell_samplers::{self as samplers, Resampling};

pub use ais::{Ais, ais, ais_ratio};
pub use bennett::bennett;
pub use bridged::Bridged;
pub use estimator::{Estimator, Report, Settings, log_z};
pub use parallel::{
    LadderResult, Ladders, ParallelTempering, Replicated, Rungs, thermodynamic_integration,
};
pub use reason::Reason;
pub use replicates::{ReplicateEstimator, pt_log_z, smc_log_z};
pub use reverse::{Origin, ReverseAis, TwoSided};
pub use schedule::Schedule;
pub use simulated::{Cooling, Minimum, SimulatedAnnealing, minimize};
pub use smc::{Smc, SmcResult, SmcSettings, Stage, smc};
pub use weighted::{AisResult, LogWeights};

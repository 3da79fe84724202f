#![doc = include_str!("../README.md")]

mod averages;
mod balance;
mod chain;
mod diagram;
mod distribution;
mod error;
mod fit;
mod hitting;
mod labels;
mod matrix;
mod metropolis;
mod mixing;
mod number;
mod simulate;
mod solve;
mod spectrum;
mod states;
mod stationary;
mod structure;
mod vector;
mod weights;

pub use mixwell_core::{Estimate, Observer, Seed, Silent, Verdict, acceptance, rand};
pub use {nalgebra, nalgebra_sparse};

pub use balance::{BALANCE_TOLERANCE, Imbalance};
pub use chain::{MarkovChain, ROUNDING_TOLERANCE, Rescaling};
pub use distribution::{Distribution, Start};
pub use error::{Error, Result};
pub use fit::{Counts, Fit, MISSING, NeverLeft, Posterior, PosteriorReason, Sequences};
pub use hitting::Absorption;
pub use metropolis::{Fault, metropolize, verify_recipe};
pub use simulate::{MAX_PATH_STATES, Paths, Walk};
pub use spectrum::{Mode, Spectrum, SpectrumReason};
pub use states::{MAX_STATES, States};
pub use stationary::{Method, Solver, StationaryLaw};
pub use structure::{Class, Structure};
pub use weights::{MAX_DENSE_STATES, Weights};

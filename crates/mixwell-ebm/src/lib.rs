#![doc = include_str!("../README.md")]

mod bits;
mod data;
pub mod factor;
pub mod ising;
mod projection;
pub mod rbm;

pub use mixwell_core::{
    self as core, Bridge, Error, Kernel, Lanes, Observer, Result, Seed, Silent, Streams, Tempered,
};

pub use bits::{BinaryData, BitRow};
pub use data::{Data, Examples, RealData};
pub use factor::FactorGraph;
pub use ising::Ising;
pub use rbm::Rbm;

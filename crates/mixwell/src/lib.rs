#![doc = include_str!("../README.md")]

pub mod prelude;

pub use mixwell_core::*;
#[cfg(feature = "io")]
pub use mixwell_io as io;
#[cfg(feature = "samplers")]
pub use mixwell_samplers as samplers;

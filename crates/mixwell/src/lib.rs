#![doc = include_str!("../README.md")]

#[cfg(all(feature = "anneal", feature = "ebm"))]
pub mod logz;
#[cfg(all(feature = "anneal", feature = "ebm"))]
pub mod minimum;
pub mod prelude;
#[cfg(all(feature = "diagnostics", feature = "ebm"))]
pub mod sample;
#[cfg(feature = "ebm")]
pub mod score;
#[cfg(all(feature = "anneal", feature = "ebm"))]
pub mod train;

#[cfg(feature = "anneal")]
pub use mixwell_anneal as anneal;
pub use mixwell_core::*;
#[cfg(feature = "diagnostics")]
pub use mixwell_diagnostics as diagnostics;
#[cfg(feature = "ebm")]
pub use mixwell_ebm as ebm;
#[cfg(feature = "io")]
pub use mixwell_io as io;
#[cfg(feature = "markov")]
pub use mixwell_markov as markov;
#[cfg(feature = "samplers")]
pub use mixwell_samplers as samplers;

//! The traits and types that most programs need: `use mixwell::prelude::*`.

pub use mixwell_core::{
    Chains, Estimate, Gradient, Kernel, Model, Observer, Seed, Silent, Target, from_fn,
    from_gradient_fn,
};

#[cfg(feature = "anneal")]
pub use mixwell_anneal::{Schedule, ais};
#[cfg(feature = "ebm")]
pub use mixwell_ebm::{BinaryData, Rbm};
#[cfg(feature = "markov")]
pub use mixwell_markov::MarkovChain;

#![doc = include_str!("../README.md")]

pub mod check;
pub mod compose;
mod coordinates;
pub mod direct;
mod ensemble;
pub mod gibbs;
pub mod gradient;
pub mod importance;
mod memory;
pub mod metropolis;
pub mod monte_carlo;
mod resample;
pub mod run;
mod slice;
mod spare;
pub mod transform;
mod weights;

pub use mixwell_core::{
    Base, Chains, Error, Estimate, Geometric, Gradient, Independent, Kernel, Local, LogDensity,
    Model, Move, MultivariateNormal, Observer, Progress, Result, Seed, Silent, State, Stream,
    Streams, Target, Tempered, UnivariateNormal, Verdict, Warmup, from_distribution, from_fn,
    from_fn_with, from_gradient_fn, from_gradient_fn_with, from_partial_gradient_fn, rand, statrs,
};
pub use mixwell_diagnostics as diagnostics;
#[cfg(feature = "markov")]
pub use mixwell_markov as markov;

pub use compose::{Cycle, Mix, OnField, Repeat};
pub use coordinates::{Coordinates, Set, Swap};
pub use ensemble::{Ensemble, EnsembleMove};
pub use gibbs::Gibbs;
pub use metropolis::{LocalMetropolis, MetropolisHastings, RandomWalk};
pub use monte_carlo::{Effort, expectation, integrate};
pub use resample::Resampling;
pub use run::{Parameters, Run, Sample, Settings, Start, sample};
pub use slice::{Slice, SliceInfo};
pub use transform::{Constrained, Constraint, Transform};

#![doc = include_str!("../README.md")]

pub mod gradient;

pub use mixwell_core::{
    Base, Chains, Error, Estimate, Geometric, Gradient, Kernel, Local, Model, Move, Observer,
    Result, Seed, Silent, State, Stream, Streams, Target, Verdict, Warmup, from_fn,
    from_gradient_fn, rand,
};

//! The annealers, through their public interface.

mod parallel;
mod simulated;
mod support;

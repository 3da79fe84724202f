//! The annealers, through their public interface.

mod ais;
mod continuous;
mod parallel;
mod simulated;
mod smc;
mod support;
mod two_sided;

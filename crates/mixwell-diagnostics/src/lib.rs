#![doc = include_str!("../README.md")]

mod distributions;
mod statistic;
pub mod weights;

pub use mixwell_core::{Error, Estimate, Result, Verdict};

pub use distributions::student_t_95;
pub use statistic::{Statistic, Undefined};

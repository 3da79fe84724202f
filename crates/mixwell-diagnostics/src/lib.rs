#![doc = include_str!("../README.md")]

mod distributions;
mod draws;
mod engine;
mod equilibration;
mod histogram;
mod statistic;
mod streaming;
mod summary;
mod variable;
pub mod weights;

pub use mixwell_core::{Error, Estimate, Observer, Result, Silent, Verdict};

pub use distributions::student_t_95;
pub use draws::Draws;
pub use histogram::Histogram;
pub use statistic::{Statistic, Undefined};
pub use streaming::{BatchMeans, BatchReason, Moments};
pub use summary::{Affected, Criteria, DrawsReason, ParameterSummary, Summary, summarize};
pub use variable::Variable;

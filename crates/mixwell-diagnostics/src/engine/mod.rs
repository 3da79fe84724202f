//! The arithmetic behind [`Variable`](crate::Variable) and [`summarize`](crate::summarize), on
//! buffers that are reused from one parameter to the next.
//!
//! A *column* is one parameter's draws, chain after chain, and `length` is that of one chain.

mod autocovariance;
mod kernels;
mod ranks;
mod series;
mod sort;

pub(crate) use autocovariance::Autocovariance;
pub(crate) use kernels::{Extent, extent};
pub(crate) use ranks::{NormalScores, Ranked, SortSpace};
pub(crate) use series::{Centred, Standardized, halves, mean_and_variance};

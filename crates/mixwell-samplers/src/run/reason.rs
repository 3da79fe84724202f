//! Why a run is in doubt.

use mixwell_diagnostics::{DrawsReason, Undefined};
use serde::{Deserialize, Serialize};

use crate::gradient::GradientReason;

/// Why the draws of a run are in doubt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// The draws failed a diagnostic.
    #[error("{0}")]
    Draws(DrawsReason),
    /// Every draw is the same point.
    #[error("no chain ever moved")]
    NeverMoved,
    /// The error of an average could not be estimated.
    #[error("the error cannot be estimated: {cause}")]
    NoError {
        /// Why not.
        cause: Undefined,
    },
    /// A warning: a parameter is constant, which is a fault unless it is meant to be.
    #[error("parameter {name} never changed: check that some kernel moves it")]
    Constant {
        /// The first such parameter.
        name: String,
    },
    /// A warning: the ceiling came before the criteria were met.
    #[error("the run stopped at its ceiling of {draws} draws per chain")]
    CeilingReached {
        /// The ceiling.
        draws: u64,
    },
    /// A warning: a kernel, or one part of it, did nothing.
    #[error("a kernel accepted none of its proposals")]
    NeverAccepted,
    /// A gradient kernel met trouble.
    #[error("{0}")]
    Gradient(GradientReason),
    /// What a caller's own kernel holds against the run.
    #[error("{0}")]
    Kernel(String),
}

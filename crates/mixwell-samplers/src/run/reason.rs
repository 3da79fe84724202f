//! Why a run is in doubt.

use serde::{Deserialize, Serialize};

/// Why the draws of a run are in doubt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// A warning: a kernel, or one part of it, did nothing.
    #[error("a kernel accepted none of its proposals")]
    NeverAccepted,
    /// What a caller's own kernel holds against the run.
    #[error("{0}")]
    Kernel(String),
}

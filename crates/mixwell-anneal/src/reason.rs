//! Why an estimate of log Z is in doubt.

use mixwell_diagnostics::weights::WeightReason;
use serde::{Deserialize, Serialize};

/// A failure or warning in the verdict on a normalising constant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// The importance weights look unhealthy.
    #[error(transparent)]
    Weights(#[from] WeightReason),
    /// One pass was made from a base that is known to miss modes without any sign in the weights.
    #[error(
        "one pass from the {base} base can miss a mode and be far too low with a small error bar"
    )]
    UncheckedBase {
        /// The base's name.
        base: String,
    },
    /// The observer stopped the work. It is a warning if the runs that finished give an estimate.
    #[error("stopped early, with {finished} runs finished")]
    Stopped {
        /// How many runs the estimate rests on.
        finished: u64,
    },
}

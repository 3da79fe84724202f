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
    /// The weights are worth too small a share of their number for their error to be believed.
    #[error(
        "the {runs} weights are worth only {ess:.0} equal ones; 100, or 45% of them, are needed"
    )]
    UnevenWeights {
        /// The effective sample size.
        ess: f64,
        /// How many runs there were.
        runs: u64,
    },
    /// Longer runs gave a higher estimate than the error of shorter ones allowed for.
    #[error(
        "the estimate rose by {rise:.2} from {from_steps} steps to {to_steps}, and may rise further"
    )]
    StillRising {
        /// The difference, in nats.
        rise: f64,
        /// The steps in the shorter runs.
        from_steps: usize,
        /// The steps in the longer ones.
        to_steps: usize,
    },
    /// Another pass found clearly more mass.
    #[error("a pass along the `{bridge}` bridge gave {log_z:.2}, which is clearly higher")]
    Contradicted {
        /// That pass's bridge.
        bridge: String,
        /// Its estimate.
        log_z: f64,
    },
    /// Many short runs were made to weigh a rare mode, and they reached it too seldom.
    #[error("shorter runs lost the rare mode with which longer ones gave {log_z:.2}")]
    LostMode {
        /// The estimate of the longer runs.
        log_z: f64,
    },
    /// The estimate comes from a bridge that reached mass which the usual one missed. It is a warning
    /// if that mass dwarfs the rest.
    #[error(
        "the `{found_by}` bridge found a mode that the `{missed_by}` bridge, at {log_z:.2}, missed"
    )]
    HiddenMode {
        /// The bridge that gave the estimate.
        found_by: String,
        /// The primary bridge.
        missed_by: String,
        /// The primary bridge's estimate.
        log_z: f64,
    },
    /// Annealing fell short of a proven lower bound, which is given in its place.
    #[error("annealing gave {estimate:.2}, but log Z is proven to be at least {bound:.2}")]
    BelowBound {
        /// What annealing gave.
        estimate: f64,
        /// The bound.
        bound: f64,
    },
    /// The work ended before a full pass was made.
    #[error("only pilot runs were made")]
    OnlyPiloted,
    /// A warning: the interval is wider than was asked for.
    #[error(
        "the interval is ±{half_width:.3}; ±{tolerance} needs about {work_factor:.1} times the work"
    )]
    ToleranceMissed {
        /// Half the width reached.
        half_width: f64,
        /// Half the width asked for.
        tolerance: f64,
        /// How many times the work would reach it.
        work_factor: f64,
    },
    /// One pass was made from a base that is known to miss modes without any sign in the weights.
    #[error(
        "one pass from the {base} base can miss a mode and be far too low with a small error bar"
    )]
    UncheckedBase {
        /// The base's name.
        base: String,
    },
    /// There are too few replicates for their spread to give an error.
    #[error("{count} replicates are too few to give an error; {needed} are needed")]
    FewReplicates {
        /// How many there are.
        count: usize,
        /// How many would do.
        needed: usize,
    },
    /// Independent populations or ladders gave very different answers.
    #[error("the {count} replicates disagree: they are worth only {ess:.1} equal ones")]
    ReplicatesDisagree {
        /// The effective sample size of their estimates of Z.
        ess: f64,
        /// How many there are.
        count: usize,
    },
    /// Too few states went from the base to the goal and back for the modes to have been weighed.
    #[error("the ladders made {round_trips} round trips, and {needed} are needed")]
    FewRoundTrips {
        /// How many were made.
        round_trips: u64,
        /// How many would do.
        needed: u64,
    },
    /// The forward and reverse weights have too little in common.
    #[error("the forward and reverse weights overlap in only {runs:.1} runs")]
    PoorOverlap {
        /// How many runs could have come from the other direction.
        runs: f64,
    },
    /// Annealing back from the goal showed mass that annealing towards it missed.
    #[error("a reverse pass gave {log_z:.2}, which is clearly higher")]
    ReverseIsHigher {
        /// The reverse estimate.
        log_z: f64,
    },
    /// The observer stopped the work. It is a warning if the runs that finished give an estimate.
    #[error("stopped early, with {finished} runs finished")]
    Stopped {
        /// How many runs the estimate rests on.
        finished: u64,
    },
}

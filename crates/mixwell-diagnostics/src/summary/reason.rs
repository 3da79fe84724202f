//! What can be wrong with a run.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The parameters that a reason applies to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Affected {
    /// The name of the worst, or else the first. The reason's figures are its own.
    pub worst: String,
    /// How many there are.
    pub count: usize,
}

impl fmt::Display for Affected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.count {
            0 | 1 => write!(f, "parameter {}", self.worst),
            count => write!(f, "parameter {} and {} more", self.worst, count - 1),
        }
    }
}

/// Why draws may not represent their target. Chains are counted from zero.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(tag = "reason", rename_all = "snake_case")]
#[non_exhaustive]
pub enum DrawsReason {
    /// Chains, or their halves, disagree.
    #[error("the chains have not mixed: R-hat is up to {rhat:.3}, above {limit}, for {parameters}")]
    NotMixed {
        /// Those whose R-hat is too large.
        parameters: Affected,
        /// The largest R-hat.
        rhat: f64,
        /// The largest allowed.
        limit: f64,
    },
    /// The bulk or tail effective sample size is too small.
    #[error(
        "too few effective draws: as few as {ess:.0}, below {needed}, for {parameters}; each chain needs about {more_draws} more draws"
    )]
    TooFewEffectiveDraws {
        /// Those that fall short.
        parameters: Affected,
        /// The smallest effective sample size.
        ess: f64,
        /// The least allowed.
        needed: f64,
        /// The further draws per chain that would reach it at the present rate. Chains that have
        /// not mixed may need far more.
        more_draws: u64,
    },
    /// A chain stands still for at least half its length.
    #[error("chain {chain} is stuck: it does not move in {parameters}")]
    StuckChain {
        /// Those in which some chain is stuck.
        parameters: Affected,
        /// The chain.
        chain: usize,
    },
    /// Two chains are the same, so their agreement shows nothing.
    #[error("chains {first} and {second} are identical: give each its own seed")]
    DuplicateChains {
        /// The earlier chain.
        first: usize,
        /// The later chain.
        second: usize,
    },
    /// Some draws are NaN or infinite.
    #[error("some draws are NaN or infinite, in {parameters}")]
    NonFinite {
        /// Those with such draws.
        parameters: Affected,
    },
    /// The chains are too short to have an effective sample size.
    #[error("chains of {draws} draws are too short to judge")]
    TooShort {
        /// The number of draws in each.
        draws: usize,
    },
    /// R-hat or the bulk effective sample size is undefined for a parameter that varies.
    #[error("R-hat cannot be computed for {parameters}")]
    Unjudged {
        /// Those without one.
        parameters: Affected,
    },
    /// A Hamiltonian sampler met curvature that it could not follow. By default it is a warning.
    #[error("{count} of {total} transitions diverged, so a region may have been missed")]
    Divergences {
        /// The number of divergent transitions.
        count: usize,
        /// The number of draws in all chains.
        total: usize,
    },
    /// A warning: R-hat could compare only the halves of one chain.
    #[error("one chain cannot show that other starting points lead to the same place")]
    SingleChain,
    /// A warning: every parameter is constant everywhere.
    #[error("no parameter varies, so there was nothing to check")]
    NothingVaries,
}

//! The error of models, kernels and the code that drives them.

/// A result whose error is, unless stated, the core's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a model, kernel or run could not go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument or setting is not usable.
    #[error("invalid {name}: {problem}")]
    Invalid {
        /// What the argument is called.
        name: &'static str,
        /// What is wrong with it.
        problem: String,
    },
    /// A log density came out as NaN or `+inf`.
    #[error("the log density is {0}; outside the support it must be -inf")]
    BadDensity(f64),
    /// A chain was started where the density is zero.
    #[error("the starting point is outside the support: its log density is -inf")]
    OutsideSupport,
    /// A path met a point that its goal allows and its base does not, so annealing would miss mass.
    #[error(
        "the base does not cover the goal: it has zero density at a point where the goal has not"
    )]
    BaseMissesGoal,
    /// A function supplied by the caller failed.
    #[error("{0}")]
    User(Box<dyn std::error::Error + Send + Sync>),
    /// Another error, with the place in a run where it happened.
    #[error("chain {chain}, step {step}: {cause}")]
    InChain {
        /// The chain's index; for a block of lanes, that of its first chain.
        chain: u64,
        /// How many steps the chain had completed.
        step: u64,
        /// What went wrong.
        cause: Box<Error>,
    },
    /// The [`Observer`](crate::Observer) stopped the run. A job that is held as a value can be
    /// saved or continued after this.
    #[error("stopped before the end")]
    Stopped,
}

impl Error {
    /// An [`Error::Invalid`].
    pub fn invalid(name: &'static str, problem: impl Into<String>) -> Self {
        Self::Invalid {
            name,
            problem: problem.into(),
        }
    }

    /// Wraps the failure of a caller's function.
    pub fn user(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::User(cause.into())
    }

    /// Adds the chain and step at which this error happened.
    #[cold]
    pub fn in_chain(self, chain: u64, step: u64) -> Self {
        match self {
            Self::Stopped => self,
            _ => Self::InChain {
                chain,
                step,
                cause: Box::new(self),
            },
        }
    }

    /// This error without the places added by [`Error::in_chain`].
    pub fn root_cause(&self) -> &Self {
        match self {
            Self::InChain { cause, .. } => cause.root_cause(),
            _ => self,
        }
    }
}

//! What can go wrong with a finite chain. States are named by label, or else by index from 0.

/// A result whose error is, unless stated, this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a chain could not be built, or a question about it has no answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A bad argument, or a run that its observer stopped.
    #[error(transparent)]
    Core(mixwell_core::Error),
    /// An entry is negative or not finite.
    #[error(
        "the entry from state {from} to state {to} is {value}; it must be finite and not negative"
    )]
    BadEntry {
        /// The entry's row.
        from: String,
        /// Its column.
        to: String,
        /// Its value.
        value: f64,
    },
    /// A row misses 1 by more than rounding explains.
    #[error("the row of state {state} sums to {}, not 1{}", rounded(*.sum), transposed_hint(*.looks_transposed))]
    RowSum {
        /// The first such row.
        state: String,
        /// Its sum.
        sum: f64,
        /// Whether every column sums to 1 instead.
        looks_transposed: bool,
    },
    /// No state has this label or index.
    #[error("there is no state {name}; the states are {known}")]
    UnknownState {
        /// What was asked for.
        name: String,
        /// The first few states that exist.
        known: String,
    },
    /// There is more than one stationary law.
    #[error(
        "there is no single stationary law, but one for each of {count} recurrent classes: {classes}"
    )]
    SeveralLaws {
        /// How many recurrent classes there are.
        count: usize,
        /// The first few of them.
        classes: String,
    },
    /// The question needs every state to lead to every other.
    #[error("{what} needs states that all communicate, but these form {count} classes: {classes}")]
    Reducible {
        /// What was asked for.
        what: &'static str,
        /// How many communicating classes there are.
        count: usize,
        /// The first few of them.
        classes: String,
    },
    /// The question needs a chain that converges.
    #[error("the chain has period {0}, so it never forgets where it started")]
    Periodic(usize),
    /// An iteration ended short of its tolerance.
    #[error("{what} did not converge: its relative error is still about {error:.1e}")]
    NotConverged {
        /// What was being computed.
        what: &'static str,
        /// The error reached.
        error: f64,
    },
    /// The work or the result is past a stated limit.
    #[error("{what} is past the limit of {limit}")]
    TooLarge {
        /// What is too large.
        what: String,
        /// The limit, with its unit.
        limit: String,
    },
}

impl Error {
    /// True when an observer stopped the call.
    pub fn is_stopped(&self) -> bool {
        matches!(self, Self::Core(mixwell_core::Error::Stopped))
    }

    pub(crate) fn invalid(name: &'static str, problem: impl Into<String>) -> Self {
        mixwell_core::Error::invalid(name, problem).into()
    }

    /// Fails when `count` of `unit` is over `limit`.
    pub(crate) fn check_size(what: &str, count: usize, limit: usize, unit: &str) -> Result<()> {
        match count <= limit {
            true => Ok(()),
            false => Err(Self::TooLarge {
                what: format!("{what} of {count} {unit}"),
                limit: format!("{limit} {unit}"),
            }),
        }
    }
}

impl From<mixwell_core::Error> for Error {
    /// Takes back an error of this crate that passed through a driver of the core.
    fn from(error: mixwell_core::Error) -> Self {
        match error {
            mixwell_core::Error::User(cause) => match cause.downcast() {
                Ok(own) => *own,
                Err(cause) => Self::Core(mixwell_core::Error::User(cause)),
            },
            _ => Self::Core(error),
        }
    }
}

impl From<!> for Error {
    fn from(never: !) -> Self {
        match never {}
    }
}

impl From<Error> for mixwell_core::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Core(cause) => cause,
            _ => Self::user(error),
        }
    }
}

/// Ten significant digits, which hides the rounding of a sum.
fn rounded(value: f64) -> f64 {
    format!("{value:.9e}").parse().unwrap_or(value)
}

fn transposed_hint(looks_transposed: bool) -> &'static str {
    match looks_transposed {
        true => {
            "; the columns do sum to 1, so the matrix looks transposed (entry (i, j) must be the chance of moving from i to j)"
        }
        false => "",
    }
}

//! A diagnostic's value, or why it has none.

use serde::{Deserialize, Serialize};

/// A finite number, or the reason why these data do not define it.
pub type Statistic = Result<f64, Undefined>;

/// Why a [`Statistic`] has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Undefined {
    /// There are too few values.
    #[error("there are too few values")]
    TooFew,
    /// Some value is NaN or infinite.
    #[error("some values are NaN or infinite")]
    NonFinite,
    /// All values are equal.
    #[error("all values are equal")]
    Constant,
    /// The chains differ, but no half of a chain varies, so R-hat would divide by zero.
    #[error("the chains differ, but none varies")]
    Frozen,
    /// Too many of the extreme values are equal, as is usual when they are discrete.
    #[error("the most extreme values are tied")]
    TiedTail,
    /// The chains had not settled by their midpoint.
    #[error("the chains were still drifting halfway through")]
    Drifting,
    /// The result, or a step towards it, is beyond the range of a double.
    #[error("the values span too wide a range")]
    Overflow,
}

/// `value`, unless arithmetic on finite data has left the range of a double.
pub(crate) fn finite(value: f64) -> Statistic {
    match value.is_finite() {
        true => Ok(value),
        false => Err(Undefined::Overflow),
    }
}

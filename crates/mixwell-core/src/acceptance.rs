//! Acceptance rules `h(u)`, where `u = pi(y) Q(y, x) / (pi(x) Q(x, y))` for a move from `x` to `y`.
//!
//! A rule keeps `pi` invariant when `h(u) = u h(1/u)` and `0 < h(u) <= 1` (Hastings 1970).

use serde::{Deserialize, Serialize};

use crate::Stream;

/// The probability of accepting a proposed move.
pub trait AcceptanceRule {
    /// `h(ratio)`, for a ratio from 0 to infinity inclusive.
    fn probability(&self, ratio: f64) -> f64;

    /// The accept step: true with probability `h(exp(log_ratio))`, and never for NaN.
    #[inline]
    fn accepts(&self, log_ratio: f64, rng: &mut Stream) -> bool {
        rng.chance(self.probability(log_ratio.exp())) && !log_ratio.is_nan()
    }
}

/// `h(u) = min(u, 1)`, which accepts most often of all valid rules (Peskun 1973).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Metropolis;

impl AcceptanceRule for Metropolis {
    #[inline]
    fn probability(&self, ratio: f64) -> f64 {
        ratio.clamp(0.0, 1.0)
    }

    #[inline]
    fn accepts(&self, log_ratio: f64, rng: &mut Stream) -> bool {
        rng.log_chance(log_ratio)
    }
}

/// `h(u) = u / (1 + u)` (Barker 1965).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Barker;

impl AcceptanceRule for Barker {
    #[inline]
    fn probability(&self, ratio: f64) -> f64 {
        if ratio == f64::INFINITY {
            1.0
        } else {
            ratio / (1.0 + ratio)
        }
    }
}

/// The caller's own rule, which has passed [`check_rule`].
#[derive(Clone, Copy, Debug)]
pub struct CustomRule<H>(H);

impl<H: Fn(f64) -> f64> CustomRule<H> {
    /// Checks `h` at ratios from 1e-12 to 1e12.
    pub fn new(h: H) -> Result<Self, RuleFault> {
        check_rule(&h, (0..=240).map(|k| 10f64.powf(f64::from(k) / 20.0)))?;
        Ok(Self(h))
    }
}

impl<H: Fn(f64) -> f64> AcceptanceRule for CustomRule<H> {
    #[inline]
    fn probability(&self, ratio: f64) -> f64 {
        // A formula such as u / (1 + u) is NaN at infinity, so large ratios go through the balance
        // condition instead.
        match ratio {
            0.0 => 0.0,
            ..=1.0 => self.0(ratio),
            _ => {
                let ratio = ratio.clamp(1.0, 1e100);
                ratio * self.0(ratio.recip())
            }
        }
    }
}

/// Why a function is not an acceptance rule.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum RuleFault {
    /// `h` is not in `(0, 1]`.
    #[error("h({ratio}) = {value}, which is not in (0, 1]")]
    OutOfRange {
        /// The argument `u`.
        ratio: f64,
        /// `h(u)`.
        value: f64,
    },
    /// `h(u)` is not `u h(1/u)`.
    #[error("h(u) = {value} but u h(1/u) = {mirrored} at u = {ratio}")]
    Unbalanced {
        /// The argument `u`.
        ratio: f64,
        /// `h(u)`.
        value: f64,
        /// `u h(1/u)`.
        mirrored: f64,
    },
}

impl From<RuleFault> for crate::Error {
    fn from(fault: RuleFault) -> Self {
        Self::invalid("acceptance rule", fault.to_string())
    }
}

/// Checks the range of `h`, and `h(u) = u h(1/u)` to a relative 1e-9, at each of the positive,
/// finite `ratios` and at its reciprocal.
pub fn check_rule(
    h: impl Fn(f64) -> f64,
    ratios: impl IntoIterator<Item = f64>,
) -> Result<(), RuleFault> {
    let in_range = |ratio: f64| match h(ratio) {
        value if value > 0.0 && value <= 1.0 => Ok(value),
        value => Err(RuleFault::OutOfRange { ratio, value }),
    };
    ratios.into_iter().try_for_each(|ratio| {
        let (value, mirrored) = (in_range(ratio)?, ratio * in_range(ratio.recip())?);
        match (value - mirrored).abs() <= 1e-9 * value {
            true => Ok(()),
            false => Err(RuleFault::Unbalanced {
                ratio,
                value,
                mirrored,
            }),
        }
    })
}

//! Floating point with an exponent that cannot overflow, for laws that span more than `f64` does.

use std::ops::{Add, Div, Mul};

/// The arithmetic that elimination needs.
pub(crate) trait Number:
    Copy
    + PartialEq
    + Send
    + Sync
    + From<f64>
    + Add<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
    const ZERO: Self;

    /// The nearest `f64`, which may be zero or infinite.
    fn to_f64(self) -> f64;
}

impl Number for f64 {
    const ZERO: Self = 0.0;

    #[inline]
    fn to_f64(self) -> f64 {
        self
    }
}

/// `mantissa * 2^(512 * exponent)`, with the mantissa's magnitude within `2^±256`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Wide {
    mantissa: f64,
    exponent: i64,
}

const fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

const STEP: f64 = power_of_two(512);

impl Wide {
    pub(crate) const ONE: Self = Self {
        mantissa: 1.0,
        exponent: 0,
    };

    #[inline]
    fn new(mantissa: f64, exponent: i64) -> Self {
        let magnitude = mantissa.abs();
        if magnitude < power_of_two(-256) {
            match magnitude == 0.0 {
                true => Self::ZERO,
                false => Self {
                    mantissa: mantissa * STEP,
                    exponent: exponent - 1,
                },
            }
        } else if magnitude >= power_of_two(256) {
            Self {
                mantissa: mantissa / STEP,
                exponent: exponent + 1,
            }
        } else {
            Self { mantissa, exponent }
        }
    }

    pub(crate) fn sqrt(self) -> Self {
        let odd = if self.exponent & 1 == 1 { STEP } else { 1.0 };
        Self::new((self.mantissa * odd).sqrt(), self.exponent >> 1)
    }
}

impl Number for Wide {
    // Below every other exponent, so that addition needs no test for zero.
    const ZERO: Self = Self {
        mantissa: 0.0,
        exponent: i64::MIN / 4,
    };

    #[inline]
    fn to_f64(self) -> f64 {
        let factor = if self.exponent < 0 {
            STEP.recip()
        } else {
            STEP
        };
        (0..self.exponent.abs().min(3)).fold(self.mantissa, |value, _| value * factor)
    }
}

impl From<f64> for Wide {
    #[inline]
    fn from(value: f64) -> Self {
        let once = Self::new(value, 0);
        Self::new(once.mantissa, once.exponent)
    }
}

impl Add for Wide {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        match self.exponent - other.exponent {
            0 => Self::new(self.mantissa + other.mantissa, self.exponent),
            1 => Self::new(self.mantissa + other.mantissa / STEP, self.exponent),
            -1 => Self::new(self.mantissa / STEP + other.mantissa, other.exponent),
            2.. => self,
            _ => other,
        }
    }
}

impl Mul for Wide {
    type Output = Self;

    #[inline]
    fn mul(self, other: Self) -> Self {
        Self::new(
            self.mantissa * other.mantissa,
            self.exponent + other.exponent,
        )
    }
}

impl Div for Wide {
    type Output = Self;

    #[inline]
    fn div(self, other: Self) -> Self {
        Self::new(
            self.mantissa / other.mantissa,
            self.exponent - other.exponent,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arithmetic_survives_far_outside_the_range_of_f64() {
        let tiny = (0..100).fold(Wide::ONE, |product, _| product * Wide::from(1e-300));
        assert_eq!(tiny.to_f64(), 0.0);
        assert_eq!((Wide::ONE / tiny).to_f64(), f64::INFINITY);
        assert_eq!(((tiny + tiny + Wide::ZERO) / tiny).to_f64(), 2.0);
        assert!((tiny.sqrt() * tiny.sqrt() / tiny).to_f64() - 1.0 < 1e-15);
        for value in [0.0, 5e-324, 1e-200, -3.5, 1e100, f64::MAX] {
            assert_eq!(Wide::from(value).to_f64(), value);
        }
    }
}

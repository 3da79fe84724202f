//! The shape that every estimate and every check shares.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Whether a result can be believed, with typed reasons `R`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict<R> {
    /// Reasons not to believe the result.
    pub failures: Vec<R>,
    /// Things to know that leave the result believable.
    pub warnings: Vec<R>,
}

impl<R> Default for Verdict<R> {
    fn default() -> Self {
        Self {
            failures: Vec::new(),
            warnings: Vec::new(),
        }
    }
}

impl<R> Verdict<R> {
    /// True when no check failed.
    pub fn passed(&self) -> bool {
        self.failures.is_empty()
    }

    /// The failures, then the warnings.
    pub fn reasons(&self) -> impl Iterator<Item = &R> {
        self.failures.iter().chain(&self.warnings)
    }

    /// The same verdict with its reasons converted.
    pub fn map<T>(self, mut convert: impl FnMut(R) -> T) -> Verdict<T> {
        Verdict {
            failures: self.failures.into_iter().map(&mut convert).collect(),
            warnings: self.warnings.into_iter().map(convert).collect(),
        }
    }
}

impl<R: fmt::Display> fmt::Display for Verdict<R> {
    /// Shows `passed` or `failed`, and then each reason.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.passed() { "passed" } else { "failed" })?;
        self.reasons()
            .try_for_each(|reason| write!(f, "; {reason}"))
    }
}

/// A number with its uncertainty and a [`Verdict`] on whether that uncertainty can be believed.
///
/// Where the error cannot be estimated it is infinite, and the verdict says why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate<R> {
    /// The estimate.
    pub value: f64,
    /// Its standard error.
    pub std_error: f64,
    /// A 95% interval, which need not be symmetric.
    pub interval: [f64; 2],
    /// Whether the interval can be believed.
    pub verdict: Verdict<R>,
}

impl<R> Estimate<R> {
    /// The 97.5% quantile of the standard normal distribution.
    pub const Z_95: f64 = 1.959_963_984_540_054;

    /// A value known without sampling error.
    pub fn exact(value: f64) -> Self {
        Self::normal(value, 0.0)
    }

    /// An estimate whose error is normal, with nothing yet held against it.
    pub fn normal(value: f64, std_error: f64) -> Self {
        let reach = Self::Z_95 * std_error;
        let interval = match reach.is_finite() {
            true => [value - reach, value + reach],
            false => [f64::NEG_INFINITY, f64::INFINITY],
        };
        Self {
            value,
            std_error,
            interval,
            verdict: Verdict::default(),
        }
    }

    /// True when the interval can be believed.
    pub fn is_reliable(&self) -> bool {
        self.verdict.passed()
    }

    /// Whether the interval holds `value`.
    pub fn covers(&self, value: f64) -> bool {
        self.interval[0] <= value && value <= self.interval[1]
    }

    /// Half the interval's width.
    pub fn half_width(&self) -> f64 {
        0.5 * (self.interval[1] - self.interval[0])
    }

    /// The estimate of this quantity plus a known constant.
    pub fn shifted(self, by: f64) -> Self {
        Self {
            value: self.value + by,
            interval: self.interval.map(|end| end + by),
            ..self
        }
    }

    /// The estimate of this quantity's negative.
    pub fn negated(self) -> Self {
        Self {
            value: -self.value,
            interval: [-self.interval[1], -self.interval[0]],
            ..self
        }
    }

    /// The estimate of this quantity less an independent one, such as a log Bayes factor. It has the
    /// reasons of both, and each side of its interval joins theirs in quadrature.
    ///
    /// Estimates that were made with one seed are not independent.
    pub fn minus(mut self, other: Self) -> Self {
        let (value, other) = (self.value - other.value, other.negated());
        let reach = |side: usize| {
            (self.interval[side] - self.value).hypot(other.interval[side] - other.value)
        };
        let interval = match value.is_finite() {
            true => [value - reach(0), value + reach(1)],
            false => [f64::NEG_INFINITY, f64::INFINITY],
        };
        self.verdict.failures.extend(other.verdict.failures);
        self.verdict.warnings.extend(other.verdict.warnings);
        Self {
            value,
            std_error: self.std_error.hypot(other.std_error),
            interval,
            verdict: self.verdict,
        }
    }

    /// The same estimate with its reasons converted.
    pub fn map_reasons<T>(self, convert: impl FnMut(R) -> T) -> Estimate<T> {
        let Self {
            value,
            std_error,
            interval,
            verdict,
        } = self;
        Estimate {
            value,
            std_error,
            interval,
            verdict: verdict.map(convert),
        }
    }
}

impl<R: fmt::Display> fmt::Display for Estimate<R> {
    /// Shows two significant digits of the error, unless the format gives a precision.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            value,
            std_error,
            interval: [low, high],
            verdict,
        } = self;
        let digits = f
            .precision()
            .unwrap_or_else(|| match std_error.is_normal() {
                true => (1.0 - std_error.log10().floor()).max(0.0) as usize,
                false => 6,
            });
        write!(f, "{value:.digits$}")?;
        if *std_error != 0.0 {
            write!(
                f,
                " ± {std_error:.digits$} (95%: {low:.digits$} to {high:.digits$})"
            )?;
        }
        verdict
            .failures
            .iter()
            .try_for_each(|reason| write!(f, "; unreliable: {reason}"))?;
        verdict
            .warnings
            .iter()
            .try_for_each(|reason| write!(f, "; {reason}"))
    }
}

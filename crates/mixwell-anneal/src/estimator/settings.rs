//! What is asked of the estimator.

use std::ops::Range;

use mixwell_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::Schedule;

/// How precise an estimate should be, and how hard to try.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub(super) tolerance: f64,
    pub(super) effort: f64,
    pub(super) fixed_pass: Option<FixedPass>,
}

/// A pass whose size the caller has chosen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct FixedPass {
    pub(super) runs: Range<u64>,
    pub(super) steps: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            tolerance: 0.1,
            effort: 1.0,
            fixed_pass: None,
        }
    }
}

impl Settings {
    /// The most runs in a pass.
    pub const MAX_RUNS: u64 = 1 << 20;

    /// A 95% interval of ±0.1 nat, within the default ceiling on work.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the half-width, in nats, of the 95% interval to aim for.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Multiplies the ceiling on work.
    ///
    /// The ceiling is counted in the bridges' own costs and not on a clock, so a seed reproduces. By
    /// default it is about 6 seconds of one core, rises to 75 as a step goes from 8 to 23 µs, and is
    /// never under 100,000 steps. A tolerance below 0.1 raises it up to tenfold.
    pub fn effort(self, effort: f64) -> Self {
        Self { effort, ..self }
    }

    /// Asks for no pilots and one pass, as a paper or a benchmark would: `runs` runs of `steps` even
    /// steps along the first primary bridge. The tolerance and the ceiling then play no part.
    pub fn pass(self, runs: u64, steps: usize) -> Self {
        Self {
            fixed_pass: Some(FixedPass {
                runs: 0..runs,
                steps,
            }),
            ..self
        }
    }

    /// Makes only these runs of a [`pass`](Self::pass), as one [`Part`](super::Part) of it.
    pub fn part(self, runs: Range<u64>) -> Self {
        Self {
            fixed_pass: self.fixed_pass.map(|pass| FixedPass { runs, ..pass }),
            ..self
        }
    }

    /// The runs of the [`pass`](Self::pass), if one was asked for.
    pub fn runs(&self) -> Option<Range<u64>> {
        self.fixed_pass.as_ref().map(|pass| pass.runs.clone())
    }

    /// Whether a [`pass`](Self::pass) of a given size was asked for.
    pub fn is_fixed_pass(&self) -> bool {
        self.fixed_pass.is_some()
    }

    /// Fails if a setting is out of range.
    pub fn check(&self) -> Result<()> {
        for (name, value) in [("tolerance", self.tolerance), ("effort", self.effort)] {
            if !(value > 0.0 && value.is_finite()) {
                return Err(Error::invalid(
                    name,
                    format!("{value} is not positive and finite"),
                ));
            }
        }
        let Some(FixedPass { runs, steps }) = &self.fixed_pass else {
            return Ok(());
        };
        for (name, value, most) in [
            ("number of runs", runs.end, Self::MAX_RUNS),
            (
                "number of runs",
                runs.end.saturating_sub(runs.start),
                Self::MAX_RUNS,
            ),
            ("number of steps", *steps as u64, Schedule::MAX_STEPS as u64),
        ] {
            if !(1..=most).contains(&value) {
                return Err(Error::invalid(
                    name,
                    format!("{value} is not between 1 and {most}"),
                ));
            }
        }
        Ok(())
    }
}

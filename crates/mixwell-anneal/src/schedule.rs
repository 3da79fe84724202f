//! The inverse temperatures that a run passes through.

use mixwell_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::walkers::check_count;

/// A monotonic sequence of inverse temperatures. A run makes one step to each after the first.
///
/// ```
/// use mixwell_anneal::Schedule;
///
/// // Neal's (2001): 40 even steps to 0.01, then 160 in geometric progression.
/// let schedule = Schedule::starting_at(0.0)?.then_linear(0.01, 40)?.then_geometric(1.0, 160)?;
/// assert_eq!(schedule.steps(), 200);
/// # Ok::<(), mixwell_anneal::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schedule(Vec<f64>);

impl Schedule {
    /// The most steps in a schedule.
    pub const MAX_STEPS: usize = 100_000_000;

    /// The caller's own temperatures: finite, not negative, and never turning back.
    pub fn new(betas: Vec<f64>) -> Result<Self> {
        if betas.is_empty() {
            return Err(Error::invalid("schedule", "it has no temperatures"));
        }
        if let Some(beta) = betas
            .iter()
            .find(|beta| !(beta.is_finite() && **beta >= 0.0))
        {
            return Err(Error::invalid(
                "schedule",
                format!("{beta} is not an inverse temperature"),
            ));
        }
        if !(betas.is_sorted() || betas.iter().rev().is_sorted()) {
            return Err(Error::invalid("schedule", "it must only rise or only fall"));
        }
        Ok(Self(betas))
    }

    /// Even steps from 0 to 1.
    pub fn linear(steps: usize) -> Result<Self> {
        Self::starting_at(0.0)?.then_linear(1.0, steps)
    }

    /// One step from 0 to `first`, and the rest in geometric progression from there to 1.
    pub fn geometric(first: f64, steps: usize) -> Result<Self> {
        Self::starting_at(0.0)?
            .then_linear(first, 1)?
            .then_geometric(1.0, steps.saturating_sub(1))
    }

    /// The start of a piecewise schedule.
    pub fn starting_at(beta: f64) -> Result<Self> {
        Self::new(vec![beta])
    }

    /// Goes on to `end` in even steps.
    pub fn then_linear(self, end: f64, steps: usize) -> Result<Self> {
        let start = self.end();
        self.then(end, steps, |share| start + (end - start) * share)
    }

    /// Goes on to `end` in steps of a constant ratio. Both ends must be positive.
    pub fn then_geometric(self, end: f64, steps: usize) -> Result<Self> {
        let start = self.end();
        if !(start > 0.0 && end > 0.0) {
            return Err(Error::invalid(
                "schedule",
                "a geometric piece must start and end above 0",
            ));
        }
        self.then(end, steps, |share| start * (end / start).powf(share))
    }

    fn then(mut self, end: f64, steps: usize, beta_at: impl Fn(f64) -> f64) -> Result<Self> {
        if steps == 0 || steps > Self::MAX_STEPS.saturating_sub(self.steps()) {
            let problem = format!("{steps} is not between 1 and {}", Self::MAX_STEPS);
            return Err(Error::invalid("number of steps", problem));
        }
        let (low, high) = (self.end().min(end), self.end().max(end));
        self.0.reserve_exact(steps);
        self.0
            .extend((1..steps).map(|step| beta_at(step as f64 / steps as f64).clamp(low, high)));
        self.0.push(end);
        Self::new(self.0)
    }

    /// The same curve in another number of steps: where this one's are short, so are the new ones.
    pub fn resized(&self, steps: usize) -> Result<Self> {
        check_count("number of steps", steps as u64, 1, Self::MAX_STEPS as u64)?;
        match self.steps() {
            0 => Err(Error::invalid("schedule", "it has no steps")),
            own => Self::new(equal_shares(&self.0, &vec![1.0; own], steps)),
        }
    }

    /// The same temperatures in the opposite order, for annealing from the goal back to the base.
    pub fn reversed(mut self) -> Self {
        self.0.reverse();
        self
    }

    /// Every temperature, the first included.
    pub fn betas(&self) -> &[f64] {
        &self.0
    }

    /// One less than the number of temperatures.
    pub fn steps(&self) -> usize {
        self.0.len() - 1
    }

    /// The first temperature.
    pub fn start(&self) -> f64 {
        self.0[0]
    }

    /// The last temperature.
    pub fn end(&self) -> f64 {
        self.0[self.steps()]
    }
}

/// Cuts the span of `betas` into `steps` parts of equal length, given each present step's positive
/// length. Within a step, length grows with `log beta`, or with `beta` if one end is 0.
pub(crate) fn equal_shares(betas: &[f64], lengths: &[f64], steps: usize) -> Vec<f64> {
    let part = lengths.iter().sum::<f64>() / steps as f64;
    let (mut index, mut passed) = (0, 0.0);
    let inner = (1..steps).map(|step| {
        let length = part * step as f64;
        while passed + lengths[index] < length && index + 1 < lengths.len() {
            passed += lengths[index];
            index += 1;
        }
        let (from, to) = (betas[index], betas[index + 1]);
        let share = (length - passed) / lengths[index];
        let beta = match from > 0.0 && to > 0.0 {
            true => from * (share * (to.ln() - from.ln())).exp(),
            false => from + (to - from) * share,
        };
        beta.clamp(from.min(to), from.max(to))
    });
    std::iter::once(betas[0])
        .chain(inner)
        .chain([betas[lengths.len()]])
        .collect()
}

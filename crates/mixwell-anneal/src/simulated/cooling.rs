//! The settings of simulated annealing.

use mixwell_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::Schedule;
use crate::walkers::{MAX_WALKERS, check_count};

/// The most temperatures in a range. Longer searches make several steps at each.
const MAX_LEVELS: u64 = 4096;
const MAX_STEPS: u64 = 1 << 43;

/// Settings for [`SimulatedAnnealing`](super::SimulatedAnnealing).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cooling {
    pub(super) reads: u64,
    pub(super) steps: u64,
    pub(super) watch_every: u64,
    temperatures: Temperatures,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Temperatures {
    Automatic,
    Range([f64; 2]),
    Given(Schedule),
}

impl Default for Cooling {
    fn default() -> Self {
        Self {
            reads: 8,
            steps: 100_000,
            watch_every: 1,
            temperatures: Temperatures::Automatic,
        }
    }
}

impl Cooling {
    /// 8 searches of 100,000 steps, over a range of temperatures that a pilot finds.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the number of independent searches.
    pub fn reads(self, reads: u64) -> Self {
        Self { reads, ..self }
    }

    /// Sets the kernel steps in each search, which are spread evenly over the temperatures.
    pub fn steps(self, steps: u64) -> Self {
        Self { steps, ..self }
    }

    /// Cools from the inverse temperature `hot` to `cold` in geometric progression, with no pilot.
    pub fn range(self, hot: f64, cold: f64) -> Self {
        Self {
            temperatures: Temperatures::Range([hot, cold]),
            ..self
        }
    }

    /// Makes one step to each temperature of `schedule` after its first, with no pilot.
    pub fn schedule(self, schedule: Schedule) -> Self {
        Self {
            steps: schedule.steps() as u64,
            temperatures: Temperatures::Given(schedule),
            ..self
        }
    }

    /// Looks for a new best state only at the start, the end and every `steps` steps between, for
    /// models whose energy costs as much as a step. The default is every step.
    pub fn watch_every(self, steps: u64) -> Self {
        Self {
            watch_every: steps,
            ..self
        }
    }

    /// Checks the settings and gives their schedule, calling `find_range` if it is automatic.
    pub(super) fn plan(&self, find_range: impl FnOnce() -> Result<[f64; 2]>) -> Result<Schedule> {
        check_count("number of reads", self.reads, 1, MAX_WALKERS)?;
        check_count("number of steps", self.steps, 1, MAX_STEPS)?;
        check_count("steps between looks", self.watch_every, 1, u64::MAX)?;
        let [hot, cold] = match &self.temperatures {
            Temperatures::Automatic => find_range()?,
            Temperatures::Range(range) => *range,
            Temperatures::Given(schedule) if schedule.steps() == 0 => {
                return Err(Error::invalid("schedule", "it has no steps"));
            }
            Temperatures::Given(schedule) => return Ok(schedule.clone()),
        };
        if !(0.0 < hot && hot <= cold && cold.is_finite()) {
            let problem = format!("{hot} to {cold} is not a rise between positive, finite values");
            return Err(Error::invalid("range of inverse temperatures", problem));
        }
        Schedule::starting_at(hot)?.then_geometric(cold, self.steps.min(MAX_LEVELS) as usize)
    }
}

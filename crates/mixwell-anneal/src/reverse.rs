//! Annealing from the goal back to the base, and what it adds to a forward pass.

use std::ops::Range;

use mixwell_core::{Bridge, Error, Estimate, Kernel, Lanes, Observer, Result, Seed, Streams};
use serde::{Deserialize, Serialize};

use crate::{Ais, LogWeights, Reason, Schedule, bennett};

/// The lead, in standard errors, by which a reverse pass shows that a forward one is too low.
const CLEAR_LEAD: f64 = 3.0;

/// Where the reverse runs start, which decides what they can show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// Exact, independent draws of the goal, such as the parameters that simulated a data set.
    ExactDraws,
    /// Points that are only thought typical of the goal, such as rows of training data.
    Data,
}

/// A reverse pass (Burda, Grosse and Salakhutdinov 2015), which can be stopped, saved and continued.
///
/// From exact draws its mean weight is unbiased for `Z_base / Z`, so its log Z errs upward where a
/// forward pass errs downward (Grosse, Ghahramani and Adams 2015). It costs what [`Ais`] does.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReverseAis<S> {
    pass: Ais<S>,
    origin: Origin,
}

/// What a forward and a reverse pass show together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TwoSided {
    /// From [`Origin::ExactDraws`].
    Bounds {
        /// The forward estimate, whose expectation is at most log Z.
        lower: Estimate<Reason>,
        /// The reverse estimate, whose expectation is at least log Z.
        upper: Estimate<Reason>,
        /// Those two moved apart by `ln 40`. By Markov's inequality this holds log Z with probability
        /// at least 95%, however badly the kernel mixes and whatever modes there are.
        guaranteed: [f64; 2],
        /// [Bennett's estimate](bennett) from both, which is the most precise.
        bennett: Estimate<Reason>,
    },
    /// From [`Origin::Data`]. It bounds nothing: it can show that the forward pass missed a mode that
    /// holds the data, and says nothing of modes that do not.
    Alarm {
        /// The forward estimate, which is unreliable if the alarm is raised.
        forward: Estimate<Reason>,
        /// The reverse estimate, which may lie on either side of log Z.
        reverse: Estimate<Reason>,
        /// Whether the reverse estimate is clearly the higher.
        raised: bool,
    },
}

impl<S: Lanes + Send> ReverseAis<S> {
    /// The `runs` that go back through `schedule`, which is the forward pass's: from 0 to 1.
    ///
    /// `draw(indices, streams)` makes the state for up to [`max_lanes`](Bridge::max_lanes) runs.
    pub fn new<B: Bridge<State = S>>(
        bridge: &B,
        schedule: Schedule,
        runs: Range<u64>,
        origin: Origin,
        seed: impl Into<Seed>,
        draw: impl Fn(Range<u64>, &mut Streams) -> Result<S> + Sync,
    ) -> Result<Self> {
        if schedule.start() != 0.0 {
            return Err(Error::invalid(
                "schedule",
                "it must be the forward one, which starts at 0",
            ));
        }
        let seed = seed.into().child("reverse");
        let pass = Ais::from_draws(schedule.reversed(), runs, bridge.max_lanes(), seed, draw)?;
        Ok(Self { pass, origin })
    }

    /// Takes every run back to the base, as [`Ais::run`] does.
    pub fn run<B, K>(&mut self, bridge: &B, kernel: &K, observer: &dyn Observer) -> Result<()>
    where
        B: Bridge<State = S> + Clone + Sync,
        K: Kernel<B> + Clone + Sync,
    {
        self.pass.run(bridge, kernel, observer)
    }

    /// The weights of the runs that have finished. Their mean estimates `Z_base / Z`.
    pub fn log_weights(&self) -> LogWeights {
        self.pass.log_weights()
    }

    /// Sets those runs against the `forward` weights of the same bridge, kernel and schedule.
    pub fn against(&self, forward: &LogWeights) -> Result<TwoSided> {
        TwoSided::new(forward, &self.log_weights(), self.origin)
    }
}

impl TwoSided {
    /// From the weights of two opposite passes. If the forward one started from the caller's own
    /// draws, as in [`ais_ratio`](crate::ais_ratio), the estimates are of `log(Z_last / Z_first)`.
    pub fn new(forward: &LogWeights, reverse: &LogWeights, origin: Origin) -> Result<Self> {
        let mut lower = forward.log_z()?;
        let upper = reverse
            .log_z()?
            .shifted(-reverse.log_z_start)
            .negated()
            .shifted(forward.log_z_start);
        let raised = upper.value - lower.value > CLEAR_LEAD * error(&lower).hypot(error(&upper));
        if raised {
            lower
                .verdict
                .failures
                .push(Reason::ReverseIsHigher { log_z: upper.value });
        }
        Ok(match origin {
            Origin::Data => Self::Alarm {
                forward: lower,
                reverse: upper,
                raised,
            },
            Origin::ExactDraws => Self::Bounds {
                guaranteed: [lower.value - 40f64.ln(), upper.value + 40f64.ln()],
                bennett: bennett(&forward.values, &reverse.values)?.shifted(forward.log_z_start),
                lower,
                upper,
            },
        })
    }
}

/// An error to judge a gap by: never just rounding, and never so wide as to hide tens of nats.
fn error(estimate: &Estimate<Reason>) -> f64 {
    estimate.std_error.clamp(1e-6, 2.0)
}

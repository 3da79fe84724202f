//! Checks that a sampler is right.
//!
//! | Check | Needs | Finds |
//! | --- | --- | --- |
//! | `exact` (feature `markov`) | A list of all states; discrete choices only | Any fault, and the states at fault |
//! | [`invariance`] | Exact draws from the target | A kernel that changes their law |
//! | [`local`] | A [`Local`](crate::Local) target | Differences that disagree with full evaluations |

#[cfg(feature = "markov")]
mod exact;
mod invariance;
mod local;

use serde::{Deserialize, Serialize};

#[cfg(feature = "markov")]
pub use exact::{Exact, exact};
pub use invariance::{Invariance, Trials, invariance};
pub use local::local;

use crate::{Result, State, Target};

/// What is wrong with a sampler. Points are shown as `Debug` shows them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Fault {
    /// The kernel's matrix does not converge to the target.
    #[cfg(feature = "markov")]
    #[error("{0}")]
    Chain(mixwell_markov::Fault),
    /// Detailed balance fails. It is only a warning if the target is invariant all the same, as it
    /// is under a systematic scan.
    #[error(
        "detailed balance fails: the flow from {from} to {to} is {forward:.3e}, and the flow back is {backward:.3e}"
    )]
    Unbalanced {
        /// The point that the larger flow leaves.
        from: String,
        /// The point that it enters.
        to: String,
        /// `pi(from) P(from, to)`.
        forward: f64,
        /// `pi(to) P(to, from)`.
        backward: f64,
    },
    /// A step ended where the target is zero.
    #[error("a step from {from} can end at {to}, where the target is zero")]
    LeavesSupport {
        /// Where it began.
        from: String,
        /// Where it ended.
        to: String,
    },
    /// The state's cache is not that of its point, so the next step would be wrong.
    #[error(
        "the cache is stale at {point}: it has log density {cached}, and the point has {fresh}"
    )]
    StaleCache {
        /// The point.
        point: String,
        /// The log density that the cache gives.
        cached: f64,
        /// That of a fresh evaluation.
        fresh: f64,
    },
    /// Exact draws crossed a level more often one way than the other.
    #[error(
        "exact draws do not stay exact: {statistic} rose past {level:.4} {rose} times and fell past it {fell} times (p = {p_value:.1e})"
    )]
    Drifts {
        /// Which parameter, or the log density.
        statistic: String,
        /// The level.
        level: f64,
        /// How many draws went from at most the level to above it.
        rose: u64,
        /// How many went the other way.
        fell: u64,
        /// The chance that a right kernel would show as much in any of the tests made.
        p_value: f64,
    },
    /// Too little moved for the check to show anything.
    #[error("the kernel hardly moved, so the check shows nothing")]
    HardlyMoved,
    /// A local difference disagrees with two full evaluations.
    #[error(
        "the move {change} from {point} is priced at {priced}, but changes the log density by {actual}"
    )]
    WrongDifference {
        /// The point before the move.
        point: String,
        /// The move.
        change: String,
        /// The difference that the target gave.
        priced: f64,
        /// The difference of full evaluations.
        actual: f64,
    },
}

/// Whether two log densities differ by no more than the rounding in terms of this `size`.
fn agree(a: f64, b: f64, size: f64) -> bool {
    a == b || (a - b).abs() <= 1e-9 * (1.0 + if size.is_finite() { size.abs() } else { 0.0 })
}

fn evaluate<T: Target>(target: &T, point: &T::Point) -> Result<f64> {
    let mut cache = T::Cache::default();
    target.eval(point, &mut cache)?;
    Ok(target.log_density(&cache))
}

/// What is wrong, if anything, with the state that a step from `from` left, whose point has the log
/// density `fresh`.
fn judge_state<T: Target<Point: std::fmt::Debug>>(
    target: &T,
    from: &State<T::Point, T::Cache>,
    state: &State<T::Point, T::Cache>,
    fresh: f64,
) -> Option<Fault> {
    let (cached, show) = (target.log_density(&state.cache), |point| {
        format!("{point:?}")
    });
    if fresh == f64::NEG_INFINITY {
        let (from, to) = (show(&from.point), show(&state.point));
        return Some(Fault::LeavesSupport { from, to });
    }
    let size = fresh.abs() + target.log_density(&from.cache).abs();
    (!agree(cached, fresh, size)).then(|| Fault::StaleCache {
        point: show(&state.point),
        cached,
        fresh,
    })
}

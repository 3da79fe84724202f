//! Local differences against full evaluations.

use std::fmt::Debug;

use super::{Fault, agree, evaluate};
use crate::metropolis::MoveProposal;
use crate::{Local, Move, Result, Seed, State, Target, Verdict};

/// Walks `steps` moves of `proposal` from `start`, taking all that stay in the support, and checks
/// each move's price and the cache that it leaves against full evaluations, to a relative 1e-9.
///
/// ```
/// use mixwell_samplers::metropolis::{RandomValue, from_delta_fn};
/// use mixwell_samplers::{Set, check};
///
/// // The difference forgets that the coordinate may have had the value already.
/// let wrong = from_delta_fn(|x: &[u8]| x[0] as f64, |_, set: &Set<u8>| 2.0 * set.value as f64 - 1.0);
/// assert!(!check::local(&wrong, RandomValue::new([0, 1])?, vec![0], 100, 1)?.passed());
/// # Ok::<(), mixwell_samplers::Error>(())
/// ```
pub fn local<T, Q>(
    target: &T,
    mut proposal: Q,
    start: <T as Target>::Point,
    steps: u64,
    seed: impl Into<Seed>,
) -> Result<Verdict<Fault>>
where
    T: Target<Point: Debug> + Local<Q::Move>,
    Q: MoveProposal<<T as Target>::Point, Move: Debug>,
{
    let failed = |fault| {
        let (failures, warnings) = (vec![fault], Vec::new());
        Ok(Verdict { failures, warnings })
    };
    let (mut state, mut rng) = (
        State::new(target, start)?,
        seed.into().child("local").stream(0),
    );
    let mut before = target.log_density(&state.cache);
    // A running sum keeps the rounding of the largest value that it has passed through.
    let (mut size, mut has_changed) = (before.abs(), false);
    for _ in 0..steps {
        let (change, _) = proposal.propose_move(&state.point, &mut rng)?;
        let delta = target.delta(&state.point, &state.cache, &change)?;
        let mut point = state.point.clone();
        change.apply(&mut point);
        let (priced, fresh) = (target.log_ratio(&delta), evaluate(target, &point)?);
        if !agree(priced, fresh - before, before.abs() + fresh.abs()) {
            return failed(Fault::WrongDifference {
                point: format!("{:?}", state.point),
                change: format!("{change:?}"),
                priced,
                actual: fresh - before,
            });
        }
        has_changed |= fresh != before;
        if fresh == f64::NEG_INFINITY {
            continue;
        }
        target.commit(&state.point, &mut state.cache, &change, delta);
        (state.point, before, size) = (point, fresh, size.max(fresh.abs()));
        let cached = target.log_density(&state.cache);
        if !agree(cached, fresh, size) {
            let point = format!("{:?}", state.point);
            return failed(Fault::StaleCache {
                point,
                cached,
                fresh,
            });
        }
    }
    match has_changed {
        true => Ok(Verdict::default()),
        false => failed(Fault::HardlyMoved),
    }
}

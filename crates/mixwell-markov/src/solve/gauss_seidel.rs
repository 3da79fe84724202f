//! The stationary law of a sparse chain that mixes fast, by Gauss-Seidel sweeps from two starts.
//!
//! A small change per sweep proves nothing: a nearly decomposable chain stands still with the wrong
//! weight on each part. Two starts that weigh the parts differently stay apart in that case, so
//! the test is that they agree in every entry.

use mixwell_core::{Observer, Seed, Tracker};

use crate::Result;
use crate::matrix::Matrix;

/// The relative disagreement between two starts at which an iteration has converged.
pub(super) const AGREEMENT: f64 = 2e-11;

const MAX_SWEEPS: usize = 300;

/// Weights with so heavy a tail that no set of states gets its even share.
pub(super) fn uneven_weights(size: usize) -> impl Iterator<Item = f64> {
    let mut rng = Seed::from(0).child("uneven start").stream(0);
    (0..size).map(move |_| rng.uniform().recip())
}

/// The stationary weights and the sweeps that they took, or `None` as soon as convergence is too slow.
pub(super) fn sweep_stationary(
    rates: &Matrix,
    observer: &dyn Observer,
) -> Result<Option<(Vec<f64>, usize)>> {
    const WINDOW: usize = 4;
    let size = rates.size();
    let tracker = Tracker::new(observer, "iteration", 0, MAX_SWEEPS as u64);
    let mut weights = vec![0.0; size];
    let stays: Vec<_> = (0..size)
        .map(|state| rates.leaving(state).recip())
        .collect();
    // What has flowed into each state since its last turn, which spares a transposed matrix.
    let mut inflows: Vec<_> = uneven_weights(size).map(|weight| [1.0, weight]).collect();
    let mut disagreements = Vec::new();
    for sweep in 1..=MAX_SWEEPS {
        let (mut low, mut high) = (f64::INFINITY, 0.0f64);
        for (state, (weight, stay)) in weights.iter_mut().zip(&stays).enumerate() {
            let [even, uneven] = inflows[state].map(|inflow| inflow * stay);
            let (columns, values) = rates.stored(state);
            for (&to, rate) in columns.iter().zip(values) {
                let inflow = &mut inflows[to as usize];
                *inflow = [inflow[0] + even * rate, inflow[1] + uneven * rate];
            }
            (inflows[state], *weight) = ([0.0; 2], even);
            let ratio = uneven / even;
            low = if ratio < low { ratio } else { low };
            high = if ratio > high { ratio } else { high };
        }
        let disagreement = (high / low).ln();
        if disagreement <= AGREEMENT {
            let in_range = weights
                .iter()
                .all(|weight| (1e-280..1e280).contains(weight));
            return Ok(in_range.then_some((weights, sweep)));
        }
        disagreements.push(disagreement);
        if sweep >= 2 * WINDOW {
            let rate = (disagreement / disagreements[sweep - 1 - WINDOW]).powf(1.0 / WINDOW as f64);
            let in_reach = disagreement * rate.powi((MAX_SWEEPS - sweep) as i32) <= AGREEMENT;
            if !in_reach {
                break;
            }
        }
        tracker.add(1)?;
    }
    Ok(None)
}

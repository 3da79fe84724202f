//! The stationary law of a sparse chain that mixes fast, by Gauss-Seidel sweeps.
//!
//! A small change per sweep proves nothing: a nearly decomposable chain stands still with the wrong
//! weight on each part. Two starts that weigh the parts differently stay apart in that case. So two
//! run until they agree in every entry, which shows that no mode is slow and gives the rate. Then
//! one goes on until its change, summed over all later sweeps at that rate, is within the tolerance.

use mixwell_core::memory::{prefetch, with_huge_pages};
use mixwell_core::{Observer, Seed, Tracker};

use crate::Result;
use crate::matrix::Matrix;

/// The range of the entries' relative errors at which an iteration has converged. They have both
/// signs, so each is about half of it.
const TOLERANCE: f64 = 8e-11;
/// The relative disagreement of two starts below which no slow mode can hide.
const AGREEMENT: f64 = 1e-6;
const MAX_SWEEPS: usize = 300;
/// The sweeps over which a rate is measured.
const WINDOW: usize = 4;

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
    let size = rates.size();
    let tracker = Tracker::new(observer, "iteration", 0, MAX_SWEEPS as u64);
    let stays: Vec<_> = (0..size)
        .map(|state| rates.leaving(state).recip())
        .collect();
    let mut weights = vec![0.0; size];

    let mut inflows = with_huge_pages(Vec::with_capacity(size));
    inflows.extend(uneven_weights(size).map(|weight| [1.0, weight]));
    let mut disagreements = Vec::new();
    let rate = loop {
        let disagreement = sweep(
            rates,
            &stays,
            &mut inflows,
            &mut weights,
            |[even, uneven], _| uneven / even,
        );
        disagreements.push(disagreement);
        tracker.add(1)?;
        let sweeps = disagreements.len();
        let earlier = disagreements[sweeps.saturating_sub(1 + WINDOW)];
        let rate = (disagreement / earlier).powf(1.0 / WINDOW as f64);
        if disagreement <= AGREEMENT {
            break rate.min(0.95);
        }
        let in_reach =
            disagreement * rate.powi((MAX_SWEEPS / 2).saturating_sub(sweeps) as i32) <= AGREEMENT;
        if sweeps >= 2 * WINDOW && !in_reach {
            return Ok(None);
        }
    };

    let mut inflows: Vec<_> = inflows.into_iter().map(|[even, _]| [even]).collect();
    let mut last_change = f64::INFINITY;
    for sweeps in disagreements.len() + 1..=MAX_SWEEPS {
        let change = sweep(rates, &stays, &mut inflows, &mut weights, |[new], old| {
            new / old
        });
        let rate = rate.max(change / last_change).min(0.999);
        if change * rate / (1.0 - rate) <= TOLERANCE {
            let in_range = weights
                .iter()
                .all(|weight| (1e-280..1e280).contains(weight));
            return Ok(in_range.then_some((weights, sweeps)));
        }
        last_change = change;
        tracker.add(1)?;
    }
    Ok(None)
}

/// One sweep of `N` iterations, the first of which leaves its `weights`. Returns how widely the
/// logarithm of `ratio(new weights, old weight)` varies.
///
/// `inflows` holds what has flowed into each state since its last turn, which spares a transposed matrix.
#[inline(never)]
fn sweep<const N: usize>(
    rates: &Matrix,
    stays: &[f64],
    inflows: &mut [[f64; N]],
    weights: &mut [f64],
    ratio: impl Fn([f64; N], f64) -> f64,
) -> f64 {
    const AHEAD: usize = 8;
    let is_large = size_of_val(inflows) > 1 << 20;
    let (mut low, mut high) = (f64::INFINITY, 0.0);
    for (state, (weight, stay)) in weights.iter_mut().zip(stays).enumerate() {
        if is_large && state + AHEAD < stays.len() {
            let later = rates.stored(state + AHEAD).0;
            later.iter().for_each(|&to| prefetch(&inflows[to as usize]));
        }
        let new = inflows[state].map(|inflow| inflow * stay);
        let (columns, values) = rates.stored(state);
        for (&to, rate) in columns.iter().zip(values) {
            let inflow = &mut inflows[to as usize];
            *inflow = std::array::from_fn(|lane| inflow[lane] + new[lane] * rate);
        }
        inflows[state] = [0.0; N];
        let ratio = ratio(new, std::mem::replace(weight, new[0]));
        low = if ratio < low { ratio } else { low };
        high = if ratio > high { ratio } else { high };
    }
    (high / low).ln()
}

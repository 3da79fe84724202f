//! Fitting a schedule to an earlier pass.
//!
//! A stretch of path crossed in `n` steps adds `C / n` to the variance of the log weights, so the total
//! is least when each stretch has steps in proportion to `sqrt(C)`.

use mixwell_core::Result;

use super::Pass;
use super::evidence::variance;
use crate::Schedule;

/// The stretches, of equally many steps, that a pass is traced in.
pub(super) const MARKS: usize = 32;

/// A schedule of `steps` steps: fitted to `earlier`, or `beta = t^2` for a first pass.
pub(super) fn schedule(earlier: Option<&Pass>, steps: usize) -> Result<Schedule> {
    let times = (0..steps).map(|step| step as f64 / steps as f64);
    let Some(earlier) = earlier else {
        return Schedule::new(times.map(|time| time * time).chain([1.0]).collect());
    };
    let mut stretches = earlier
        .weights
        .trace
        .iter()
        .map(|(beta, _)| *beta)
        .zip(shares(earlier));
    let (mut start, mut end, mut time_at_start, mut share) = (0.0, 0.0, 0.0, 0.0);
    let beta_at = |time: f64| {
        while time > time_at_start + share {
            let Some(next) = stretches.next() else { break };
            (start, time_at_start) = (end, time_at_start + share);
            (end, share) = next;
        }
        let along = if share > 0.0 {
            (time - time_at_start) / share
        } else {
            0.0
        };
        // Difficulty tends to fall as 1 / beta, which matters where a stretch spans a large ratio.
        let beta = if start > 0.0 {
            start * f64::powf(end / start, along)
        } else {
            end * along * along.sqrt()
        };
        beta.clamp(start, end)
    };
    Schedule::new(times.map(beta_at).chain([1.0]).collect())
}

/// Each stretch's share of the next schedule's steps.
pub(super) fn shares(pass: &Pass) -> Vec<f64> {
    let start = vec![0.0; pass.weights.values.len()];
    let marks = || pass.weights.trace.iter().map(|(_, weights)| weights);
    let deviation = |(before, after): (&Vec<f64>, &Vec<f64>)| {
        let increments = after
            .iter()
            .zip(before)
            .map(|(after, before)| after - before);
        variance(increments).map_or(0.0, |variance| variance.sqrt().min(1e150))
    };
    let deviations: Vec<f64> = [&start]
        .into_iter()
        .chain(marks())
        .zip(marks())
        .map(deviation)
        .collect();
    // Every stretch keeps some steps, since a few runs can miss what goes on there.
    let (total, count) = (deviations.iter().sum::<f64>(), deviations.len() as f64);
    let share = |deviation: &f64| {
        if total > 0.0 {
            0.9 * deviation / total + 0.1 / count
        } else {
            1.0 / count
        }
    };
    deviations.iter().map(share).collect()
}

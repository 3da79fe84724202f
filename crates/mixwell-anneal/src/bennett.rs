//! Bennett's acceptance ratio.

use mixwell_core::logspace::{log_sum_exp, sigmoid, softplus};
use mixwell_core::{Estimate, Result};
use mixwell_diagnostics::weights;

use crate::Reason;

/// The least overlap, in runs, at which the error can be believed.
const MIN_OVERLAP: f64 = 10.0;

/// `c = log(Z_1 / Z_0)` from the log weights `f` of independent runs from 0 to 1, and `r` of runs from
/// 1 to 0 through the same temperatures (Bennett 1976; Shirts, Bair, Hooker and Pande 2003).
///
/// It solves `sum sigmoid(f - c + m) = sum sigmoid(r + c - m)`, where `m = log(n_r / n_f)`, which has
/// the least variance of any such use of both. The reverse runs need exact draws, and a kernel that
/// is reversible or else is the forward one's reversal. With one step, the weights are the log ratios
/// of the two densities at draws of each, and no kernel matters.
///
/// Either side of the equation counts the runs that could have come from the other direction. With
/// fewer than 10 the estimate is unreliable, and its error grows without limit as they vanish.
pub fn bennett(forward: &[f64], reverse: &[f64]) -> Result<Estimate<Reason>> {
    let overlapping = weights::ess(forward)? > 0.0 && weights::ess(reverse)? > 0.0;
    let counts = [forward, reverse].map(|side| side.len() as f64);
    let offset = (counts[1] / counts[0]).ln();
    if !overlapping {
        let mut estimate = Estimate::normal(weights::log_mean(forward)?.value, f64::INFINITY);
        estimate
            .verdict
            .failures
            .push(Reason::PoorOverlap { runs: 0.0 });
        return Ok(estimate);
    }
    let log_total = |side: &[f64], shift: f64| {
        log_sum_exp(
            &side
                .iter()
                .map(|weight| -softplus(-weight - shift))
                .collect::<Vec<_>>(),
        )
    };
    // Beyond the extreme weights by this much, one side of the equation outweighs the other.
    let margin = (counts[0] + counts[1]).ln() + 2.0;
    let ratios = || {
        forward
            .iter()
            .copied()
            .chain(reverse.iter().map(|r| -r))
            .filter(|ratio| ratio.is_finite())
    };
    let mut low = ratios().fold(f64::MAX, f64::min) - margin;
    let mut high = ratios().fold(f64::MIN, f64::max) + margin;
    let mut root = low.midpoint(high);
    while low < root && root < high && high - low > 1e-13 {
        *(if log_total(forward, -root) > log_total(reverse, root) {
            &mut low
        } else {
            &mut high
        }) = root;
        root = low.midpoint(high);
    }

    let chances = [(forward, -root), (reverse, root)].map(|(side, shift)| {
        side.iter()
            .map(|weight| sigmoid(weight + shift))
            .collect::<Vec<_>>()
    });
    let overlap: f64 = chances[0].iter().sum();
    let information: f64 = chances.iter().flatten().map(|p| p * (1.0 - p)).sum();
    let asymptotic = information.recip() - counts[0].recip() - counts[1].recip();
    // The delta method sees a lone outlier, and the asymptotic formula sees the lack of any.
    let delta: f64 = chances.iter().map(|side| relative_variance(side)).sum();
    let mut estimate = Estimate::normal(root + offset, asymptotic.max(delta).max(0.0).sqrt());
    let is_exact = estimate.std_error < 1e-6 && counts.iter().all(|count| *count > 1.0);
    if overlap < MIN_OVERLAP && !is_exact {
        estimate
            .verdict
            .failures
            .push(Reason::PoorOverlap { runs: overlap });
    }
    Ok(estimate)
}

/// The squared relative error of the sum of `terms`.
fn relative_variance(terms: &[f64]) -> f64 {
    let total: f64 = terms.iter().sum();
    terms
        .iter()
        .map(|term| (term / total - (terms.len() as f64).recip()).powi(2))
        .sum()
}

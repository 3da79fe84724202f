//! The search for the next temperature.

use mixwell_core::Result;
use mixwell_diagnostics::weights;

/// How near the effective sample size must come to its aim, as a share of it.
const PRECISION: f64 = 0.005;
/// After this many guesses the search only bisects, which ends within 64 more.
const MAX_GUESSES: usize = 8;

/// The temperature in `(beta, 1]` at which the weights keep the share `aim` of the effective sample
/// size that the least possible step leaves. `weigh(to, out)` writes the log weights for a step.
///
/// The least step is the measure because zero likelihood costs its share however short the step is.
/// `log_weights` is left holding those of the temperature returned.
pub(super) fn next_beta(
    beta: f64,
    aim: f64,
    log_weights: &mut [f64],
    mut weigh: impl FnMut(f64, &mut [f64]) -> Result<()>,
) -> Result<f64> {
    let mut short = beta.next_up().max(f64::MIN_POSITIVE);
    weigh(short, log_weights)?;
    let survivors = log_weights
        .iter()
        .filter(|weight| weight.is_finite())
        .count() as f64;
    if survivors == 0.0 {
        return Ok(short);
    }
    let (mut long, mut trial) = (1.0f64, 1.0);
    for guesses in 0.. {
        weigh(trial, log_weights)?;
        let share = weights::ess(log_weights)? / survivors;
        if (share / aim - 1.0).abs() <= PRECISION || trial == 1.0 && share > aim {
            return Ok(trial);
        }
        *(if share > aim { &mut short } else { &mut long }) = trial;
        if long <= short.next_up() {
            break;
        }
        // For normal log weights, the log of the share goes as the square of the step.
        let guess = beta + (trial - beta) * (aim.ln() / share.ln()).sqrt();
        trial = match guesses < MAX_GUESSES && short < guess && guess < long {
            true => guess,
            // Positive doubles are ordered as their bits, so this halves the exponent's range first.
            false => f64::from_bits(short.to_bits().midpoint(long.to_bits())),
        };
    }
    // The share jumps past its aim. The step goes over the jump if any particle can follow it.
    weigh(long, log_weights)?;
    if weights::ess(log_weights)? > 0.0 {
        return Ok(long);
    }
    weigh(short, log_weights)?;
    Ok(short)
}

//! What comes before the first trajectory: a usable point, a metric and a step size.

use mixwell_core::{Error, Result, Stream};

use super::{Goals, Learning};
use crate::gradient::integrator::{Flow, Phase};
use crate::gradient::potential::Potential;
use crate::gradient::{Metric, Tuning};

const ATTEMPTS: i32 = 100;

/// Moves a chain whose density is positive but whose gradient is not finite, as at a cusp, to a
/// random point nearby where both are finite. The neighbourhood shrinks with each attempt.
pub(in crate::gradient) fn find_finite_gradient(
    potential: &mut dyn Potential,
    gradient: &mut [f64],
    rng: &mut Stream,
) -> Result<()> {
    let all_finite = |gradient: &[f64]| gradient.iter().all(|slope| slope.is_finite());
    gradient.fill(0.0);
    if potential.current(gradient) == f64::NEG_INFINITY || all_finite(gradient) {
        return Ok(());
    }
    for attempt in 0..ATTEMPTS {
        let radius = 2.0 * 0.8f64.powi(attempt);
        let nearby = |x: &f64| x + radius * (2.0 * rng.uniform() - 1.0);
        let point: Vec<f64> = potential.position().iter().map(nearby).collect();
        gradient.fill(0.0);
        if potential.evaluate(&point, gradient)?.is_finite() && all_finite(gradient) {
            potential.nominate(&point);
            potential.elect();
            return Ok(());
        }
    }
    let problem = format!("it is not finite at the start, nor at {ATTEMPTS} points near it");
    Err(Error::invalid("gradient", problem))
}

/// Guesses the metric from the first gradient, then doubles or halves the step size until one
/// step's acceptance crosses a half.
pub(in crate::gradient) fn first_guess(
    goals: &Goals,
    tuning: &mut Tuning,
    potential: &mut dyn Potential,
    phase: &mut Phase,
    gradient: &mut [f64],
    rng: &mut Stream,
) -> Result<()> {
    if !goals.search_step_size {
        return Ok(());
    }
    if goals.learning != Learning::Nothing {
        let gradient = &mut gradient[..phase.dim()];
        gradient.fill(0.0);
        potential.current(gradient);
        // Exact for a normal distribution, one unit from its mean.
        tuning.metric = Metric::from_scales(gradient.iter().map(|slope| match slope.is_normal() {
            true => slope.abs().clamp(1e-6, 1e100).sqrt().recip(),
            false => 1.0,
        }));
    }
    let mut growing = None;
    for _ in 0..ATTEMPTS {
        let Some(mut flow) = Flow::start(potential, tuning, phase, gradient, rng) else {
            break;
        };
        flow.advance(phase, 1)?;
        let easy = flow.log.mean_acceptance() > 0.5;
        let crossed = *growing.get_or_insert(easy) != easy;
        if !(crossed && easy) {
            tuning.step_size *= if easy { 2.0 } else { 0.5 };
        }
        if crossed {
            break;
        }
    }
    Ok(())
}

//! A test of a gradient against finite differences.

use mixwell_core::{Error, Gradient, Result, State, Verdict};
use serde::{Deserialize, Serialize};

/// The relative difference below which two slopes agree.
const TOLERANCE: f64 = 1e-5;

/// What [`check_gradient`] holds against a gradient.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum GradientFault {
    /// A component is not the slope of the log density.
    #[error("component {index} of the gradient is {claimed}, but differences give {measured}")]
    Mismatch {
        /// Which component.
        index: usize,
        /// What the target says.
        claimed: f64,
        /// What finite differences say.
        measured: f64,
    },
    /// A component is NaN or infinite.
    #[error("component {index} of the gradient is not finite")]
    NotFinite {
        /// Which component.
        index: usize,
    },
    /// A component changed when the same point was evaluated again.
    #[error(
        "component {index} of the gradient depends on earlier calls: assign it, do not add to it"
    )]
    Stale {
        /// Which component.
        index: usize,
    },
    /// Differences say too little: the point is on an edge of the support, or rounding hides the slope.
    #[error("component {index} of the gradient cannot be measured at this point; try another")]
    Unmeasured {
        /// Which component.
        index: usize,
    },
}

/// Compares the gradient at `x` with central differences of the log density.
///
/// The step shrinks until the two agree or rounding takes over, so scales need not be known. A right
/// gradient costs about four evaluations for each coordinate. Check a few typical points: a wrong
/// gradient leaves the kernels exact, but slow.
///
/// ```
/// use mixwell_samplers::from_gradient_fn;
/// use mixwell_samplers::gradient::check_gradient;
///
/// let target = from_gradient_fn(|x, gradient| {
///     gradient[0] = -x[0]; // The factor of 2 is missing.
///     -x[0] * x[0]
/// });
/// assert!(!check_gradient(&target, &[0.7])?.passed());
/// # Ok::<(), mixwell_samplers::Error>(())
/// ```
pub fn check_gradient<T>(target: &T, x: &[f64]) -> Result<Verdict<GradientFault>>
where
    T: Gradient<Point = Vec<f64>>,
{
    let State {
        mut point,
        mut cache,
    } = State::new(target, x.to_vec())?;
    let (mut gradient, mut again) = (vec![0.0; x.len()], vec![0.0; x.len()]);
    target.add_gradient(&cache, 1.0, &mut gradient);
    target.eval(&point, &mut cache)?;
    target.add_gradient(&cache, 1.0, &mut again);

    let mut verdict = Verdict::default();
    for (index, (&claimed, &repeated)) in gradient.iter().zip(&again).enumerate() {
        let along = |value: f64| {
            point[index] = value;
            let outcome = target.eval(&point, &mut cache);
            point[index] = x[index];
            match outcome {
                Ok(()) => Ok(target.log_density(&cache)),
                Err(Error::BadDensity(_)) => Ok(f64::NAN),
                Err(error) => Err(error),
            }
        };
        if !claimed.is_finite() {
            verdict.failures.push(GradientFault::NotFinite { index });
        } else if !agree(claimed, repeated) {
            verdict.failures.push(GradientFault::Stale { index });
        } else {
            let (measured, error) = measure_slope(along, x[index], claimed)?;
            if agree(claimed, measured) {
                continue;
            }
            if (claimed - measured).abs() > 10.0 * error {
                verdict.failures.push(GradientFault::Mismatch {
                    index,
                    claimed,
                    measured,
                });
            } else if error == f64::INFINITY || (claimed != 0.0 && error > 1e-3 * claimed.abs()) {
                verdict.warnings.push(GradientFault::Unmeasured { index });
            }
        }
    }
    Ok(verdict)
}

fn agree(a: f64, b: f64) -> bool {
    (a - b).abs() <= TOLERANCE * a.abs().max(b.abs())
}

/// The slope of `f` at `x` and its error: the first estimate that agrees with `claimed`, or else the
/// most accurate. Each is a Richardson extrapolation from two central differences.
fn measure_slope(
    mut f: impl FnMut(f64) -> Result<f64>,
    x: f64,
    claimed: f64,
) -> Result<(f64, f64)> {
    let (mut best, mut coarser) = ((0.0, f64::INFINITY), f64::NAN);
    let mut step = 1e-3 * x.abs().max(1.0);
    while step > 1e-12 * x.abs().max(1e-30) {
        let (above, below) = (f(x + step)?, f(x - step)?);
        let difference = (above - below) / ((x + step) - (x - step));
        let rounding = 8.0 * f64::EPSILON * above.abs().max(below.abs()) / step;
        let slope = difference + (difference - coarser) / 15.0;
        let error = (difference - coarser).abs() + rounding;
        if slope.is_finite() {
            if agree(claimed, slope) {
                return Ok((slope, error));
            } else if error < best.1 {
                best = (slope, error);
            } else if rounding > best.1 {
                break;
            }
        }
        (coarser, step) = (difference, step / 4.0);
    }
    Ok(best)
}

//! Control variates.

use mixwell_core::Cholesky;

use super::{Experiment, Value, not_finite};
use crate::{Error, Result, Seed, Stream};

/// The pilot has this many draws for each control, which costs about 0.2% in variance.
const PILOT_DRAWS_PER_CONTROL: usize = 500;

/// The experiment `y - b'(c - E c)`, for controls `c` of known mean that move with `y`.
///
/// The coefficients `b` come from least squares on a pilot of separate draws, so the estimate has no
/// bias. The variance falls by the factor `1 - R^2` (Lavenberg and Welch 1981).
///
/// ```
/// use mixwell_samplers::monte_carlo::{Controlled, estimate};
/// use mixwell_samplers::{Effort, Silent};
///
/// let controlled = Controlled::fit(|rng| { let u = rng.uniform(); (u.exp(), [u]) }, [0.5], 1)?;
/// let value = estimate(&controlled, &Effort::new(), 1, &Silent)?;
/// assert!((value.value - 1f64.exp_m1()).abs() < 1e-3);
/// # Ok::<(), mixwell_samplers::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Controlled<F, const N: usize> {
    draw: F,
    means: [f64; N],
    coefficients: [f64; N],
}

impl<V: Value, F: Fn(&mut Stream) -> (V, [f64; N]), const N: usize> Controlled<F, N> {
    /// Fits the coefficients for `draw`, which returns a value and its controls, given the controls'
    /// exact `means`. The seed may be the one that the estimate will use.
    pub fn fit(draw: F, means: [f64; N], seed: impl Into<Seed>) -> Result<Self> {
        let mut rng = seed.into().child("control variates").stream(0);
        let mut columns = vec![Vec::new(); N + 1];
        for _ in 0..PILOT_DRAWS_PER_CONTROL * N {
            let (value, controls) = draw(&mut rng);
            let row = controls.into_iter().chain([value.value()?]);
            columns
                .iter_mut()
                .zip(row)
                .for_each(|(column, x)| column.push(x));
        }
        let lengths = columns.iter_mut().map(|column| standardise(column));
        let lengths = lengths.collect::<Result<Vec<f64>>>()?;
        if !means.iter().all(|mean| mean.is_finite()) {
            return Err(Error::invalid("control means", "they must be finite"));
        }

        let product = |i: usize, j: usize| -> f64 {
            columns[i].iter().zip(&columns[j]).map(|(a, b)| a * b).sum()
        };
        // The ridge lets controls be constant or repeat one another.
        let entry = |k: usize| product(k / N, k % N) + if k / N == k % N { 1e-10 } else { 0.0 };
        let factor = Cholesky::new(&(0..N * N).map(entry).collect::<Vec<_>>(), N)?;
        let mut coefficients = std::array::from_fn(|i| product(i, N));
        factor.solve(&mut coefficients);
        factor.solve_transposed(&mut coefficients);
        for (coefficient, length) in coefficients.iter_mut().zip(&lengths) {
            *coefficient *= lengths[N] / length;
        }
        Ok(Self {
            draw,
            means,
            coefficients,
        })
    }

    /// The fitted coefficients `b`.
    pub fn coefficients(&self) -> [f64; N] {
        self.coefficients
    }
}

/// Centres `column` and divides it by its largest size, which it returns; or by 1 if it is constant.
fn standardise(column: &mut [f64]) -> Result<f64> {
    let first = column.first().copied().unwrap_or_default();
    let mean = first + column.iter().map(|x| x - first).sum::<f64>() / column.len().max(1) as f64;
    if !mean.is_finite() {
        return Err(not_finite(column, 0));
    }
    let size = column.iter().map(|x| (x - mean).abs()).fold(0.0, f64::max);
    let size = if size > 0.0 { size } else { 1.0 };
    column.iter_mut().for_each(|x| *x = (*x - mean) / size);
    Ok(size)
}

impl<V: Value, F: Fn(&mut Stream) -> (V, [f64; N]) + Sync, const N: usize> Experiment
    for Controlled<F, N>
{
    fn fill(&self, _: u64, rng: &mut Stream, values: &mut [f64]) -> Result<()> {
        for out in values {
            let (value, controls) = (self.draw)(rng);
            let terms = (0..N).map(|k| self.coefficients[k] * (controls[k] - self.means[k]));
            *out = value.value()? - terms.sum::<f64>();
        }
        Ok(())
    }
}

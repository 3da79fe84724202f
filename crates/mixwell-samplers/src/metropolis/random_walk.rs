//! Normal steps from the current point.

use mixwell_core::Cholesky;
use serde::{Deserialize, Serialize};

use super::adaptation::Adaptation;
use super::noise::{MIN_BATCH, fill_steps};
use super::{Feedback, Proposal};
use crate::{Coordinates, Error, Result, Stream};

/// What a [`RandomWalk`] learns in warm-up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Adapt {
    /// Nothing.
    Nothing,
    /// One size for the step.
    Scale,
    /// That, and each coordinate's variance.
    Diagonal,
    /// That, and the correlations. A step then costs the square of the dimension.
    Dense,
    /// `Dense` in up to 100 dimensions, and `Diagonal` in more.
    #[default]
    Auto,
}

/// The symmetric proposal `y = x + scale L z`, with `z` standard normal.
///
/// Warm-up brings `L L'` towards the target's covariance (Haario, Saksman and Tamminen 2001) and
/// `scale` to the acceptance rate that is best in that dimension, from 0.44 in one to 0.234 in many
/// (Roberts and Rosenthal 2001). Both are then frozen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RandomWalk {
    step: Step,
    adapt: Adapt,
    adaptation: Box<Adaptation>,
}

/// The size and shape of a step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Step {
    pub(super) scale: f64,
    /// The identity, if there is none.
    pub(super) factor: Option<Cholesky>,
}

impl Default for RandomWalk {
    fn default() -> Self {
        Self::new()
    }
}

impl RandomWalk {
    /// A walk that starts with unit steps and learns their size and covariance.
    pub fn new() -> Self {
        Self {
            step: Step {
                scale: 1.0,
                factor: None,
            },
            adapt: Adapt::Auto,
            adaptation: Box::default(),
        }
    }

    /// Steps with this standard deviation in every coordinate, which warm-up leaves alone.
    pub fn fixed(std_dev: f64) -> Result<Self> {
        if !(std_dev > 0.0 && std_dev.is_finite()) {
            let problem = format!("{std_dev} is not positive and finite");
            return Err(Error::invalid("step size", problem));
        }
        let mut walk = Self::new().adapt(Adapt::Nothing);
        walk.step.scale = std_dev;
        Ok(walk)
    }

    /// Steps with this covariance, given row by row, which warm-up leaves alone.
    pub fn fixed_covariance(covariance: &[f64]) -> Result<Self> {
        let mut walk = Self::new().adapt(Adapt::Nothing);
        walk.step.factor = Some(Cholesky::new(covariance, covariance.len().isqrt())?);
        Ok(walk)
    }

    /// Sets what warm-up learns. A fixed step then becomes the first guess.
    pub fn adapt(mut self, adapt: Adapt) -> Self {
        self.adapt = adapt;
        self
    }

    /// The covariance of coordinates `i` and `j` of a step.
    pub fn covariance(&self, i: usize, j: usize) -> f64 {
        self.step.covariance(i, j)
    }
}

impl Step {
    pub(super) fn covariance(&self, i: usize, j: usize) -> f64 {
        let shape = match &self.factor {
            Some(factor) if i.max(j) >= factor.dimension() => 0.0,
            Some(factor) => factor.covariance(i, j),
            None => f64::from(i == j),
        };
        self.scale * self.scale * shape
    }
}

#[cold]
fn wrong_dimension(point: usize, walk: usize) -> Error {
    let problem = format!("it has {point} coordinates, and the random walk has {walk}");
    Error::invalid("point", problem)
}

impl<P: Coordinates<Value = f64>> Proposal<P> for RandomWalk {
    #[inline(always)]
    fn propose(&mut self, from: &P, to: &mut P, rng: &mut Stream) -> Result<f64> {
        let from = from.values();
        to.set_len(from.len(), 0.0);
        let (to, scale) = (to.values_mut(), self.step.scale);
        if self.step.factor.is_none() && from.len() < MIN_BATCH {
            // A density that loads two coordinates at once stalls unless they were stored at once.
            let ((pairs, last), (from_pairs, from_last)) =
                (to.as_chunks_mut::<2>(), from.as_chunks::<2>());
            for (y, x) in pairs.iter_mut().zip(from_pairs) {
                let z = [rng.normal(), rng.normal()];
                *y = [x[0] + scale * z[0], x[1] + scale * z[1]];
            }
            if let ([y], [x]) = (last, from_last) {
                *y = x + scale * rng.normal();
            }
            return Ok(0.0);
        }
        fill_steps(rng, to);
        if let Some(factor) = &self.step.factor {
            if factor.dimension() != from.len() {
                return Err(wrong_dimension(from.len(), factor.dimension()));
            }
            factor.multiply(to);
        }
        for (y, x) in to.iter_mut().zip(from) {
            *y = x + scale * *y;
        }
        Ok(0.0)
    }

    fn adapt(&mut self, point: &P, feedback: Feedback) {
        self.adaptation
            .update(&mut self.step, self.adapt, point.values(), feedback);
    }
}

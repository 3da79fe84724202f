//! Positive, bounded, ordered and simplex parameters.
//!
//! The target is written on the parameters' own scale, with no Jacobian. [`Constrained`] runs a
//! kernel on free values behind the scenes, so starts, states and draws stay on that scale.

mod constraint;
mod kernel;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use constraint::Constraint;
pub use kernel::{Constrained, Transformed, TransformedCache};

use crate::{Error, Result};

/// A one-to-one map from free values onto parameters that meet a list of [`Constraint`]s.
///
/// ```
/// use mixwell_samplers::{Constraint, Transform};
///
/// let transform = Transform::new([Constraint::Positive(1), Constraint::Simplex(2)])?;
/// assert_eq!(transform.constrain(&[0.0, 0.0])?, [1.0, 0.5, 0.5]);
/// # Ok::<(), mixwell_samplers::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transform {
    constraints: Vec<Constraint>,
}

impl Transform {
    /// The parameters, in order, meet these constraints.
    pub fn new(constraints: impl Into<Vec<Constraint>>) -> Result<Self> {
        let constraints = constraints.into();
        match constraints.iter().find(|one| !one.is_satisfiable()) {
            Some(bad) => Err(Error::invalid(
                "constraint",
                format!("{bad:?} is empty or has a bound that is not finite"),
            )),
            None => Ok(Self { constraints }),
        }
    }

    /// The number of parameters.
    pub fn dimension(&self) -> usize {
        self.constraints.iter().map(|one| one.len()).sum()
    }

    /// The number of free values, which is one fewer for each simplex.
    pub fn free_dimension(&self) -> usize {
        self.constraints.iter().map(|one| one.free_len()).sum()
    }

    /// The parameters that these free values stand for.
    pub fn constrain(&self, free: &[f64]) -> Result<Vec<f64>> {
        check_length(free.len(), self.free_dimension())?;
        let mut point = vec![0.0; self.dimension()];
        self.constrain_into(free, &mut point);
        Ok(point)
    }

    /// The free values of a point, which must be strictly inside the constraints.
    pub fn unconstrain(&self, point: &[f64]) -> Result<Vec<f64>> {
        let mut free = Vec::new();
        self.unconstrain_into(point, &mut free)?;
        Ok(free)
    }

    /// Each constraint, with the places of its free values and of its parameters.
    fn parts(&self) -> impl Iterator<Item = (Constraint, Range<usize>, Range<usize>)> {
        self.constraints.iter().scan((0, 0), |ends, &one| {
            let starts = std::mem::replace(ends, (ends.0 + one.free_len(), ends.1 + one.len()));
            Some((one, starts.0..ends.0, starts.1..ends.1))
        })
    }

    /// Returns whether the point is strictly inside the constraints.
    fn constrain_into(&self, free: &[f64], point: &mut [f64]) -> bool {
        self.parts().fold(true, |inside, (one, y, x)| {
            one.constrain(&free[y], &mut point[x.clone()]);
            inside && one.holds(&point[x])
        })
    }

    fn unconstrain_into(&self, point: &[f64], free: &mut Vec<f64>) -> Result<()> {
        check_length(point.len(), self.dimension())?;
        free.resize(self.free_dimension(), 0.0);
        for (one, y, x) in self.parts() {
            if !one.holds(&point[x.clone()]) {
                let problem = format!("parameters {x:?} are not strictly inside {one:?}");
                return Err(Error::invalid("point", problem));
            }
            one.unconstrain(&point[x], &mut free[y]);
        }
        Ok(())
    }

    fn log_jacobian(&self, free: &[f64], point: &[f64]) -> f64 {
        let terms = self
            .parts()
            .map(|(one, y, x)| one.log_jacobian(&free[y], &point[x]));
        terms.sum()
    }
}

fn check_length(given: usize, needed: usize) -> Result<()> {
    match given == needed {
        true => Ok(()),
        false => Err(Error::invalid(
            "point",
            format!("it has {given} values, and the transform needs {needed}"),
        )),
    }
}

//! Anderson acceleration of a fixed-point iteration (Walker and Ni 2011).

use std::collections::VecDeque;

use crate::vector::{add_scaled, divide, dot, norm};

/// Extrapolates from the last few steps of `x <- g(x)`. On a linear map it acts as truncated GMRES.
pub(crate) struct Anderson {
    depth: usize,
    /// The last residual `g(x) - x` and image `g(x)`.
    last: Option<(Vec<f64>, Vec<f64>)>,
    /// Orthonormal changes of the residual, each with the change of the image that goes with it.
    history: VecDeque<(Vec<f64>, Vec<f64>)>,
}

impl Anderson {
    pub(crate) fn new(depth: usize) -> Self {
        Self {
            depth,
            last: None,
            history: VecDeque::new(),
        }
    }

    /// The next point, given the current one and its image.
    pub(crate) fn next(&mut self, x: &[f64], mut image: Vec<f64>) -> Vec<f64> {
        let residual = difference(&image, x);
        if let Some((last_residual, last_image)) = &self.last {
            let (mut change, mut step) = (
                difference(&residual, last_residual),
                difference(&image, last_image),
            );
            if self.history.len() == self.depth {
                self.history.pop_front();
            }
            let before = norm(&change);
            for (earlier_change, earlier_step) in &self.history {
                let overlap = dot(&change, earlier_change);
                add_scaled(&mut change, -overlap, earlier_change);
                add_scaled(&mut step, -overlap, earlier_step);
            }
            let length = norm(&change);
            if length > 1e-7 * before {
                divide(&mut change, length);
                divide(&mut step, length);
                self.history.push_back((change, step));
            } else {
                self.history.clear();
            }
        }
        let (residual, _) = self.last.insert((residual, image.clone()));
        for (change, step) in &self.history {
            add_scaled(&mut image, -dot(residual, change), step);
        }
        image
    }
}

fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

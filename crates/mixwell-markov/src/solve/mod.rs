//! Linear algebra on `I - P` that never subtracts, so that small probabilities keep their digits.

mod aggregation;
mod anderson;
mod elimination;
mod factors;
mod front;
mod gauss_seidel;
mod linear;
mod ordering;
mod product;
mod stationary;

use std::borrow::Cow;

pub(crate) use anderson::Anderson;
pub(crate) use elimination::Elimination;
pub(crate) use linear::LinearSolver;
pub(crate) use ordering::Plan;
pub(crate) use stationary::{Solution, stationary_weights};

use crate::matrix::Matrix;

/// Some states of a chain: the moves among them, and each one's chance of moving elsewhere.
///
/// It stands for the matrix `M` with `-rates` off the diagonal and row sums `exits`. The diagonal
/// of `rates` plays no part.
pub(crate) struct Block<'a> {
    pub(crate) rates: Cow<'a, Matrix>,
    pub(crate) exits: Vec<f64>,
}

impl<'a> Block<'a> {
    /// All the states, with no way out.
    pub(crate) fn closed(rates: &'a Matrix) -> Self {
        Self {
            exits: vec![0.0; rates.size()],
            rates: Cow::Borrowed(rates),
        }
    }

    /// The ascending `states` of `matrix`, numbered from 0.
    pub(crate) fn of(matrix: &'a Matrix, states: &[usize]) -> Self {
        if states.len() == matrix.size() {
            return Self::closed(matrix);
        }
        // A table is quicker, but one for each of many small classes would take quadratic time.
        let table = (states.len() * 64 >= matrix.size()).then(|| {
            let mut table = vec![None; matrix.size()];
            (0u32..)
                .zip(states)
                .for_each(|(index, &state)| table[state] = Some(index));
            table
        });
        let index_of = |state: usize| match &table {
            Some(table) => table[state],
            None => states.binary_search(&state).ok().map(|index| index as u32),
        };
        let mut exits = vec![0.0; states.len()];
        let rates = Matrix::build(states.len(), matrix.is_dense(), |i, row| {
            for (to, rate) in matrix.row(states[i]) {
                match index_of(to) {
                    Some(j) => row.push((j, rate)),
                    None => exits[i] += rate,
                }
            }
        });
        Self {
            rates: Cow::Owned(rates),
            exits,
        }
    }

    pub(crate) fn size(&self) -> usize {
        self.exits.len()
    }
}

/// Every state of `size` but `held`.
pub(crate) fn all_but(size: usize, held: usize) -> Vec<usize> {
    (0..size).filter(|&state| state != held).collect()
}

//! The validated transition matrix.

use std::sync::{Arc, OnceLock};

use nalgebra::DMatrix;
use nalgebra_sparse::{CooMatrix, CsrMatrix};
use serde::{Deserialize, Serialize};

use crate::matrix::Matrix;
use crate::simulate::AliasTables;
use crate::{Error, MAX_DENSE_STATES, Result, States, StationaryLaw, Structure, Weights};

/// How far the sum of a row, or of a distribution, may miss 1 and be taken for rounding.
pub const ROUNDING_TOLERANCE: f64 = 1e-3;

/// A sum this close to 1 is as close as division would bring it.
const EXACT: f64 = 1e-14;

pub(crate) fn is_rounded_one(sum: f64) -> bool {
    (sum - 1.0).abs() <= ROUNDING_TOLERANCE + EXACT
}

/// A Markov chain on finitely many states: entry (i, j) is the chance of moving from i to j.
///
/// It stays dense or sparse as it was given. Clones share the matrix, and also the classes,
/// stationary laws and sampling tables, each of which is worked out once, on first use.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Weights", into = "Weights")]
pub struct MarkovChain {
    pub(crate) shared: Arc<Shared>,
    states: Arc<States>,
    step_time: f64,
}

#[derive(Debug)]
pub(crate) struct Shared {
    matrix: Matrix,
    rescaling: Rescaling,
    pub(crate) structure: OnceLock<Structure>,
    pub(crate) laws: OnceLock<Vec<StationaryLaw>>,
    pub(crate) tables: OnceLock<AliasTables>,
}

/// What was changed to make every row sum to 1.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rescaling {
    /// How many rows were divided by their sum.
    pub rows: usize,
    /// The furthest that one of those sums was from 1.
    pub largest_miss: f64,
    /// The states whose row was all zeros, and which were made absorbing.
    pub made_absorbing: Vec<usize>,
}

impl MarkovChain {
    /// A chain from its transition matrix.
    ///
    /// Published tables are rounded, so a row that misses 1 by at most [`ROUNDING_TOLERANCE`] is
    /// divided by its sum; [`rescaling`](Self::rescaling) reports it.
    pub fn new<W: TryInto<Weights, Error: Into<Error>>>(matrix: W) -> Result<Self> {
        let weights = matrix.try_into().map_err(Into::into)?;
        weights.check_entries()?;
        let Weights {
            matrix,
            states,
            step_time,
        } = weights;
        let size = matrix.size();
        if let Some(row) = (0..size).find(|&row| !is_rounded_one(matrix.row_sum(row))) {
            let mut column_sums = vec![0.0; size];
            matrix.apply_left(&vec![1.0; size], &mut column_sums);
            return Err(Error::RowSum {
                state: states.name(row),
                sum: matrix.row_sum(row) + 0.0,
                looks_transposed: column_sums.into_iter().all(is_rounded_one),
            });
        }
        Self::rescaled(matrix, states.into()).with_step_time(step_time)
    }

    /// A chain from counts or other weights: each row is divided by its sum, and a state whose row
    /// is all zeros becomes absorbing.
    pub fn normalized<W: TryInto<Weights, Error: Into<Error>>>(weights: W) -> Result<Self> {
        let weights = weights.try_into().map_err(Into::into)?;
        weights.check_entries()?;
        let Weights {
            matrix,
            states,
            step_time,
        } = weights;
        match (0..matrix.size()).find(|&row| matrix.row_sum(row).is_infinite()) {
            Some(row) => Err(Error::invalid(
                "matrix",
                format!("the sum of the row of state {} overflows", states.name(row)),
            )),
            None => Self::rescaled(matrix, states.into()).with_step_time(step_time),
        }
    }

    pub(crate) fn rescaled(mut matrix: Matrix, states: Arc<States>) -> Self {
        let mut rescaling = Rescaling::default();
        for row in 0..matrix.size() {
            let sum = matrix.row_sum(row);
            if sum == 0.0 {
                rescaling.made_absorbing.push(row);
            } else if (sum - 1.0).abs() > EXACT {
                matrix.divide_row(row, sum);
                rescaling.rows += 1;
                rescaling.largest_miss = rescaling.largest_miss.max((sum - 1.0).abs());
            }
        }
        if !rescaling.made_absorbing.is_empty() {
            matrix = Matrix::build(matrix.size(), matrix.is_dense(), |i, row| {
                row.extend(matrix.row(i).map(|(j, value)| (j as u32, value)));
                if row.is_empty() {
                    row.push((i as u32, 1.0));
                }
            });
        }
        let (structure, laws, tables) = Default::default();
        let shared = Shared {
            matrix,
            rescaling,
            structure,
            laws,
            tables,
        };
        Self {
            shared: shared.into(),
            states,
            step_time: 1.0,
        }
    }

    /// A chain with these states and this step time, and another matrix.
    pub(crate) fn with_matrix(&self, matrix: Matrix) -> Self {
        Self {
            step_time: self.step_time,
            ..Self::rescaled(matrix, self.states.clone())
        }
    }

    /// Names the states, which must all differ.
    pub fn with_labels(self, labels: impl IntoIterator<Item: Into<String>>) -> Result<Self> {
        Ok(Self {
            states: self.states.labelled(labels)?.into(),
            ..self
        })
    }

    /// Sets how long one step takes. Every time that the chain reports is then in that unit.
    pub fn with_step_time(self, step_time: f64) -> Result<Self> {
        match step_time > 0.0 && step_time.is_finite() {
            true => Ok(Self { step_time, ..self }),
            false => Err(Error::invalid(
                "step time",
                format!("{step_time} is not a positive number"),
            )),
        }
    }

    /// How long one step takes: 1 unless set, and the lag for a fitted chain.
    pub fn step_time(&self) -> f64 {
        self.step_time
    }

    /// The states and their labels.
    pub fn states(&self) -> &States {
        &self.states
    }

    /// How many states there are.
    pub fn size(&self) -> usize {
        self.states.count()
    }

    /// What the constructor changed to make every row sum to 1.
    pub fn rescaling(&self) -> &Rescaling {
        &self.shared.rescaling
    }

    /// Whether only the non-zero entries are stored.
    pub fn is_sparse(&self) -> bool {
        !self.matrix().is_dense()
    }

    /// The chance of moving from one state to another: zero if either does not exist.
    pub fn probability(&self, from: usize, to: usize) -> f64 {
        match from.max(to) < self.size() {
            true => self.matrix().get(from, to),
            false => 0.0,
        }
    }

    /// The states that can follow `state`, in order, each with its probability.
    pub fn successors(&self, state: usize) -> Result<impl Iterator<Item = (usize, f64)> + '_> {
        self.states.check(state)?;
        Ok(self.matrix().row(state))
    }

    /// The non-zero entries as (from, to, probability), row after row.
    pub fn transitions(&self) -> impl Iterator<Item = (usize, usize, f64)> + Clone + '_ {
        self.matrix().triplets()
    }

    /// The same chain, stored dense. It may have up to [`MAX_DENSE_STATES`] states.
    pub fn to_dense(&self) -> Result<Self> {
        if !self.is_sparse() {
            return Ok(self.clone());
        }
        Error::check_size("a dense matrix", self.size(), MAX_DENSE_STATES, "states")?;
        Ok(self.with_matrix(self.matrix().with_layout(true)))
    }

    /// The same chain, stored sparse.
    pub fn to_sparse(&self) -> Self {
        self.with_matrix(self.matrix().with_layout(false))
    }

    /// The transition matrix as nalgebra's dense type, within the limit of [`to_dense`](Self::to_dense).
    pub fn to_dmatrix(&self) -> Result<DMatrix<f64>> {
        Ok(DMatrix::from_row_slice(
            self.size(),
            self.size(),
            self.to_dense()?.matrix().values(),
        ))
    }

    /// The transition matrix as nalgebra's sparse type.
    pub fn to_csr(&self) -> CsrMatrix<f64> {
        let mut entries = CooMatrix::new(self.size(), self.size());
        self.transitions()
            .for_each(|(from, to, value)| entries.push(from, to, value));
        CsrMatrix::from(&entries)
    }

    pub(crate) fn matrix(&self) -> &Matrix {
        &self.shared.matrix
    }
}

impl From<MarkovChain> for Weights {
    fn from(chain: MarkovChain) -> Self {
        Self::new(chain.matrix().clone(), chain.states().clone()).with_step_time(chain.step_time)
    }
}

impl TryFrom<Weights> for MarkovChain {
    type Error = Error;

    fn try_from(weights: Weights) -> Result<Self> {
        Self::new(weights)
    }
}

//! The matrices from which chains are made.

use nalgebra::DMatrix;
use nalgebra_sparse::{CooMatrix, CsrMatrix};
use serde::{Deserialize, Serialize};

use crate::labels::Numbering;
use crate::matrix::Matrix;
use crate::{Error, Result, States};

/// The most states for which a dense matrix is made from a sparse one.
pub const MAX_DENSE_STATES: usize = 20_000;

/// A square matrix, dense or sparse, with optional labels: the input of a
/// [`MarkovChain`](crate::MarkovChain), which checks its entries.
///
/// Arrays, nested vectors and nalgebra's `DMatrix`, `CsrMatrix` and `CooMatrix` convert to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Saved", into = "Saved")]
pub struct Weights {
    pub(crate) matrix: Matrix,
    pub(crate) states: States,
    pub(crate) step_time: f64,
}

impl Weights {
    pub(crate) fn new(matrix: Matrix, states: States) -> Self {
        Self {
            matrix,
            states,
            step_time: 1.0,
        }
    }

    /// A dense matrix from its entries, row after row.
    pub fn from_row_major(states: usize, values: Vec<f64>) -> Result<Self> {
        let states = States::numbered(states)?;
        let size = states.count();
        if Some(values.len()) != size.checked_mul(size) {
            let problem = format!("{} entries do not fill {size} rows of {size}", values.len());
            return Err(Error::invalid("matrix", problem));
        }
        Ok(Self::new(Matrix::dense(size, values), states))
    }

    /// A dense matrix from its rows.
    pub fn from_rows(rows: &[impl AsRef<[f64]>]) -> Result<Self> {
        rows.iter()
            .try_for_each(|row| check_square(rows.len(), row.as_ref().len()))?;
        Self::from_row_major(
            rows.len(),
            rows.iter().flat_map(AsRef::as_ref).copied().collect(),
        )
    }

    /// A sparse matrix from (from, to, weight) in any order. Repeats add up.
    pub fn from_triplets(
        states: usize,
        triplets: impl IntoIterator<Item = (usize, usize, f64)>,
    ) -> Result<Self> {
        Self::sparse(
            States::numbered(states)?,
            Vec::from_iter(triplets).iter().copied(),
        )
    }

    /// A sparse matrix from (from, to, weight) with the states given by label. They are sorted: by
    /// value if all are numbers, and otherwise as text. Repeats add up.
    pub fn from_edges<S: AsRef<str>>(edges: impl IntoIterator<Item = (S, S, f64)>) -> Result<Self> {
        let mut numbering = Numbering::default();
        let edges = edges.into_iter().map(|(from, to, weight)| {
            (
                numbering.number(from.as_ref()),
                numbering.number(to.as_ref()),
                weight,
            )
        });
        let edges: Vec<_> = edges.collect();
        let (labels, ranks) = numbering.sorted();
        let rank = |number: u32| ranks[number as usize] as usize;
        let triplets = edges
            .iter()
            .map(|&(from, to, weight)| (rank(from), rank(to), weight));
        Self::sparse(States::numbered(labels.len())?.labelled(labels)?, triplets)
    }

    fn sparse(
        states: States,
        triplets: impl Iterator<Item = (usize, usize, f64)> + Clone,
    ) -> Result<Self> {
        for (from, to, value) in triplets.clone() {
            states.check(from.max(to))?;
            // Before repeats are added, since a sum could hide a negative weight.
            check_entry(&states, from, to, value)?;
        }
        Ok(Self::new(
            Matrix::from_triplets(states.count(), triplets),
            states,
        ))
    }

    /// Names the states, which must all differ.
    pub fn with_labels(self, labels: impl IntoIterator<Item: Into<String>>) -> Result<Self> {
        Ok(Self {
            states: self.states.labelled(labels)?,
            ..self
        })
    }

    /// Sets the [`step_time`](crate::MarkovChain::step_time) of the chain that is made from this.
    pub fn with_step_time(self, step_time: f64) -> Self {
        Self { step_time, ..self }
    }

    /// The transpose, for a matrix whose columns are the states that moves start from.
    pub fn transposed(self) -> Self {
        Self {
            matrix: self.matrix.transposed(),
            ..self
        }
    }

    /// The states and their labels.
    pub fn states(&self) -> &States {
        &self.states
    }

    /// The non-zero entries as (from, to, weight), row after row.
    pub fn triplets(&self) -> impl Iterator<Item = (usize, usize, f64)> + '_ {
        self.matrix.triplets()
    }

    pub(crate) fn check_entries(&self) -> Result<()> {
        self.triplets()
            .try_for_each(|(from, to, value)| check_entry(&self.states, from, to, value))
    }
}

#[inline]
fn check_entry(states: &States, from: usize, to: usize, value: f64) -> Result<()> {
    match value >= 0.0 && value.is_finite() {
        true => Ok(()),
        false => Err(Error::BadEntry {
            from: states.name(from),
            to: states.name(to),
            value,
        }),
    }
}

fn check_square(rows: usize, columns: usize) -> Result<()> {
    match rows == columns {
        true => Ok(()),
        false => Err(Error::invalid(
            "matrix",
            format!("it is not square: {rows} rows, {columns} columns"),
        )),
    }
}

impl<const N: usize> TryFrom<[[f64; N]; N]> for Weights {
    type Error = Error;

    fn try_from(rows: [[f64; N]; N]) -> Result<Self> {
        Self::from_rows(&rows)
    }
}

impl TryFrom<Vec<Vec<f64>>> for Weights {
    type Error = Error;

    fn try_from(rows: Vec<Vec<f64>>) -> Result<Self> {
        Self::from_rows(&rows)
    }
}

impl TryFrom<&DMatrix<f64>> for Weights {
    type Error = Error;

    fn try_from(matrix: &DMatrix<f64>) -> Result<Self> {
        check_square(matrix.nrows(), matrix.ncols())?;
        Self::from_row_major(matrix.nrows(), matrix.transpose().data.into())
    }
}

impl TryFrom<&CsrMatrix<f64>> for Weights {
    type Error = Error;

    fn try_from(matrix: &CsrMatrix<f64>) -> Result<Self> {
        Self::try_from(&CooMatrix::from(matrix))
    }
}

impl TryFrom<&CooMatrix<f64>> for Weights {
    type Error = Error;

    fn try_from(matrix: &CooMatrix<f64>) -> Result<Self> {
        check_square(matrix.nrows(), matrix.ncols())?;
        Self::from_triplets(
            matrix.nrows(),
            matrix.triplet_iter().map(|(i, j, &value)| (i, j, value)),
        )
    }
}

/// The serialised form, which is checked again when it is read.
#[derive(Serialize, Deserialize)]
struct Saved {
    states: usize,
    labels: Option<Vec<String>>,
    step_time: f64,
    entries: Entries,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Entries {
    Dense(Vec<f64>),
    Sparse(Vec<(usize, usize, f64)>),
}

impl From<Weights> for Saved {
    fn from(
        Weights {
            matrix,
            states,
            step_time,
        }: Weights,
    ) -> Self {
        Self {
            step_time,
            states: states.count(),
            labels: states.labels().map(<[String]>::to_vec),
            entries: match matrix.is_dense() {
                true => Entries::Dense(matrix.values().to_vec()),
                false => Entries::Sparse(matrix.triplets().collect()),
            },
        }
    }
}

impl TryFrom<Saved> for Weights {
    type Error = Error;

    fn try_from(saved: Saved) -> Result<Self> {
        let weights = match saved.entries {
            Entries::Dense(values) => Self::from_row_major(saved.states, values),
            Entries::Sparse(triplets) => Self::from_triplets(saved.states, triplets),
        }?
        .with_step_time(saved.step_time);
        match saved.labels {
            Some(labels) => weights.with_labels(labels),
            None => Ok(weights),
        }
    }
}

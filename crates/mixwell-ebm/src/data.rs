//! Tables of examples that are not bits, and a view of either kind.

use mixwell_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::BinaryData;

/// A table of finite numbers with one example to a row: measurements, categories or spins.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RealData {
    columns: usize,
    values: Vec<f64>,
}

impl RealData {
    /// The table whose rows, one after another, are `values`.
    pub fn new(columns: usize, values: Vec<f64>) -> Result<Self> {
        if columns == 0 || !values.len().is_multiple_of(columns) {
            let problem = format!("{} values do not make rows of {columns}", values.len());
            return Err(Error::invalid("data", problem));
        }
        let data = Self { columns, values };
        data.check_each(f64::is_finite, "finite")?;
        Ok(data)
    }

    /// The number of examples.
    pub fn rows(&self) -> usize {
        self.values.len() / self.columns
    }

    /// The number of values in each.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// One row. Panics if there is none at `index`.
    pub fn row(&self, index: usize) -> &[f64] {
        &self.values[index * self.columns..][..self.columns]
    }

    /// The rows, one after another.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// A table of the rows at `indices`. Panics if one is out of range.
    pub fn select(&self, indices: impl IntoIterator<Item = usize>) -> Self {
        let rows = indices.into_iter().flat_map(|index| self.row(index));
        Self {
            columns: self.columns,
            values: rows.copied().collect(),
        }
    }

    /// Names the first value that is not `expected`.
    pub(crate) fn check_each(&self, is_good: impl Fn(f64) -> bool, expected: &str) -> Result<()> {
        let Some(at) = self.values.iter().position(|&value| !is_good(value)) else {
            return Ok(());
        };
        let (row, column, value) = (at / self.columns, at % self.columns, self.values[at]);
        Err(Error::invalid(
            "data",
            format!("entry ({row}, {column}) is {value}, and must be {expected}"),
        ))
    }
}

/// A table of either kind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Examples {
    /// See [`Data::Bits`].
    Bits(BinaryData),
    /// See [`Data::Reals`].
    Reals(RealData),
}

/// Borrowed examples. Functions that take `impl Into<Data>` accept a reference to any table.
#[derive(Clone, Copy, Debug)]
pub enum Data<'a> {
    /// Bits, for binary units, or for spins with 1 standing for +1.
    Bits(&'a BinaryData),
    /// The values themselves, for any type of unit.
    Reals(&'a RealData),
}

impl Data<'_> {
    /// A table of the rows at `indices`. Panics if one is out of range.
    pub fn select(self, indices: impl IntoIterator<Item = usize>) -> Examples {
        match self {
            Self::Bits(data) => Examples::Bits(data.select(indices)),
            Self::Reals(data) => Examples::Reals(data.select(indices)),
        }
    }

    /// The number of examples.
    pub fn rows(self) -> usize {
        match self {
            Self::Bits(data) => data.rows(),
            Self::Reals(data) => data.rows(),
        }
    }

    /// The number of values in each.
    pub fn columns(self) -> usize {
        match self {
            Self::Bits(data) => data.columns(),
            Self::Reals(data) => data.columns(),
        }
    }
}

impl<'a> From<&'a Examples> for Data<'a> {
    fn from(data: &'a Examples) -> Self {
        match data {
            Examples::Bits(data) => Self::Bits(data),
            Examples::Reals(data) => Self::Reals(data),
        }
    }
}

impl<'a> From<&'a BinaryData> for Data<'a> {
    fn from(data: &'a BinaryData) -> Self {
        Self::Bits(data)
    }
}

impl<'a> From<&'a RealData> for Data<'a> {
    fn from(data: &'a RealData) -> Self {
        Self::Reals(data)
    }
}

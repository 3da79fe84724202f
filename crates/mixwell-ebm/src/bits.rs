//! Rows of bits: data sets, and the layers of a block of chains.

use mixwell_core::{Error, Result};
use serde::{Deserialize, Serialize};

/// A table of zeros and ones with one example to a row, held as bits.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BinaryData {
    rows: usize,
    columns: usize,
    /// Each row starts a new word, lowest bit first. Bits past the last column are zero.
    words: Vec<u64>,
}

impl BinaryData {
    /// A table of zeros.
    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self {
            rows,
            columns,
            words: vec![0; rows * columns.div_ceil(64)],
        }
    }

    /// The table whose entries are `entry(row, column)`, asked for row by row.
    pub fn from_fn(
        rows: usize,
        columns: usize,
        mut entry: impl FnMut(usize, usize) -> bool,
    ) -> Self {
        let mut data = Self::zeros(rows, columns);
        for row in 0..rows {
            for (index, word) in data.words_mut(row).iter_mut().enumerate() {
                let first = 64 * index;
                for bit in 0..64.min(columns - first) {
                    *word |= u64::from(entry(row, first + bit)) << bit;
                }
            }
        }
        data
    }

    /// A table from packed rows: each starts a new word, lowest bit first, and ends in zeros.
    pub fn from_words(rows: usize, columns: usize, words: Vec<u64>) -> Result<Self> {
        let stride = columns.div_ceil(64);
        if Some(words.len()) != rows.checked_mul(stride) {
            let problem = format!(
                "{} words cannot hold {rows} rows of {columns} bits",
                words.len()
            );
            return Err(Error::invalid("packed rows", problem));
        }
        let used = columns % 64;
        if used > 0 && words.chunks(stride).any(|row| row[stride - 1] >> used != 0) {
            return Err(Error::invalid(
                "packed rows",
                "a bit past the last column is set",
            ));
        }
        Ok(Self {
            rows,
            columns,
            words,
        })
    }

    /// Appends a row, which must have one entry for each column.
    pub fn push_row(&mut self, row: &[bool]) -> Result<()> {
        if row.len() != self.columns {
            let problem = format!("it has {} entries, not {}", row.len(), self.columns);
            return Err(Error::invalid("row", problem));
        }
        let pack = |bits: &[bool]| {
            bits.iter()
                .rev()
                .fold(0, |word, &bit| word << 1 | u64::from(bit))
        };
        self.words.extend(row.chunks(64).map(pack));
        self.rows += 1;
        Ok(())
    }

    /// The number of examples.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of bits in each.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// One row. Panics if there is none at `index`.
    #[inline]
    pub fn row(&self, index: usize) -> BitRow<'_> {
        BitRow {
            words: self.words(index),
            len: self.columns,
        }
    }

    /// The rows, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = BitRow<'_>> {
        (0..self.rows).map(|index| self.row(index))
    }

    /// A table of the rows at `indices`. Panics if one is out of range.
    pub fn select(&self, indices: impl IntoIterator<Item = usize>) -> Self {
        let mut selected = Self::zeros(0, self.columns);
        for index in indices {
            selected.words.extend_from_slice(self.words(index));
            selected.rows += 1;
        }
        selected
    }

    /// How many rows have a one in each column.
    pub fn column_counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.columns];
        self.iter()
            .flat_map(BitRow::ones)
            .for_each(|column| counts[column] += 1);
        counts
    }

    #[inline]
    pub(crate) fn words(&self, row: usize) -> &[u64] {
        let stride = self.columns.div_ceil(64);
        &self.words[row * stride..][..stride]
    }

    /// The word at `index` of each row.
    #[inline]
    pub(crate) fn word_column(&self, index: usize) -> impl Iterator<Item = u64> {
        self.words[index..]
            .iter()
            .copied()
            .step_by(self.columns.div_ceil(64))
    }

    /// The caller leaves the bits past the last column zero.
    #[inline]
    pub(crate) fn words_mut(&mut self, row: usize) -> &mut [u64] {
        let stride = self.columns.div_ceil(64);
        &mut self.words[row * stride..][..stride]
    }

    /// Sets one entry to one.
    #[inline]
    pub(crate) fn set(&mut self, row: usize, column: usize) {
        self.words_mut(row)[column / 64] |= 1 << (column % 64);
    }

    /// Makes this scratch table the given shape, keeping its memory if it already is.
    pub(crate) fn reshape(&mut self, rows: usize, columns: usize) {
        if (self.rows, self.columns) != (rows, columns) {
            *self = Self::zeros(rows, columns);
        }
    }
}

/// One row of a [`BinaryData`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BitRow<'a> {
    words: &'a [u64],
    len: usize,
}

impl BitRow<'_> {
    /// The entry in `column`. Panics if it is out of range.
    #[inline]
    pub fn get(self, column: usize) -> bool {
        assert!(
            column < self.len,
            "column {column} of a row of {}",
            self.len
        );
        self.words[column / 64] >> (column % 64) & 1 == 1
    }

    /// The entries, in order.
    pub fn iter(self) -> impl ExactSizeIterator<Item = bool> {
        (0..self.len).map(move |column| self.get(column))
    }

    /// The entries as a vector.
    pub fn to_vec(self) -> Vec<bool> {
        self.iter().collect()
    }

    /// The columns that hold a one, in order.
    #[inline]
    pub fn ones(self) -> impl Iterator<Item = usize> {
        self.words.iter().enumerate().flat_map(|(index, &word)| {
            let mut rest = word;
            (0..word.count_ones()).map(move |_| {
                let bit = rest.trailing_zeros() as usize;
                rest &= rest - 1;
                64 * index + bit
            })
        })
    }
}

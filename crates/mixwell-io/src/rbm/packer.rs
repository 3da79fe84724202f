//! Packing a stream of zeros and ones into the rows of a [`BinaryData`].

use mixwell_ebm::BinaryData;

use crate::{Cause, limits};

/// Rows of bits that grow as bytes of 0 and 1 arrive. Each row starts a new word.
pub(super) struct Packer {
    columns: usize,
    words: Vec<u64>,
    /// The bits so far in the last row.
    column: usize,
}

impl Packer {
    /// `columns` must not be zero.
    pub(super) fn new(columns: usize) -> Self {
        Self {
            columns,
            words: Vec::new(),
            column: 0,
        }
    }

    /// Makes room for more rows, so that pushing them cannot abort.
    pub(super) fn reserve(&mut self, rows: usize) -> Result<(), Cause> {
        let words = rows * self.columns.div_ceil(64);
        self.words
            .try_reserve(words)
            .map_err(|_| limits::no_memory(rows * self.columns))
    }

    pub(super) fn push(&mut self, mut bits: &[u8]) {
        while !bits.is_empty() {
            let offset = self.column % 64;
            let count = (64 - offset)
                .min(self.columns - self.column)
                .min(bits.len());
            let word = pack(&bits[..count]) << offset;
            match self.words.last_mut() {
                Some(last) if offset > 0 => *last |= word,
                _ => self.words.push(word),
            }
            self.column += count;
            if self.column == self.columns {
                self.column = 0;
            }
            bits = &bits[count..];
        }
    }

    pub(super) fn finish(self) -> Result<BinaryData, Cause> {
        let rows = self.words.len() / self.columns.div_ceil(64);
        BinaryData::from_words(rows, self.columns, self.words).map_err(Cause::invalid)
    }
}

/// Up to 64 bytes of 0 and 1 as a word, lowest bit first.
fn pack(bits: &[u8]) -> u64 {
    // The product gathers the low bit of each of eight bytes in its top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let (eights, tail) = bits.as_chunks::<8>();
    let high = tail
        .iter()
        .rev()
        .fold(0, |word, &bit| word << 1 | u64::from(bit));
    eights.iter().rev().fold(high, |word, &eight| {
        word << 8 | u64::from_le_bytes(eight).wrapping_mul(GATHER) >> 56
    })
}

/// The table whose column `j` is row `source_of(j)` of `data`.
pub(super) fn transpose(
    data: &BinaryData,
    source_of: impl Fn(usize) -> usize,
) -> Result<BinaryData, Cause> {
    let (rows, columns) = (data.columns(), data.rows());
    let stride = columns.div_ceil(64);
    let mut words = limits::with_capacity(rows * stride)?;
    words.resize(rows * stride, 0u64);
    for column in 0..columns {
        for row in data.row(source_of(column)).ones() {
            words[row * stride + column / 64] |= 1 << (column % 64);
        }
    }
    BinaryData::from_words(rows, columns, words).map_err(Cause::invalid)
}

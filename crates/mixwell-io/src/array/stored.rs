//! An array as a file stores it, and its decoding.

use std::io::Read;

use super::{Array, element::Element};
use crate::{Cause, limits};

/// How an array's bytes are to be understood.
#[derive(Clone, Debug)]
pub(crate) struct Stored {
    pub(crate) shape: Vec<usize>,
    pub(crate) element: Element,
    pub(crate) big_endian: bool,
    /// Whether the first index changes fastest, as in Fortran and MATLAB.
    pub(crate) column_major: bool,
}

impl Stored {
    /// Small enough to stay in cache between being read and being converted.
    const CHUNK: usize = 1 << 16;

    /// A little-endian, row-major array, if the shape is within the limits.
    pub(super) fn new(shape: &[u64], element: Element) -> Result<Self, Cause> {
        limits::count_values(shape)?;
        let shape = shape.iter().map(|&length| length as usize).collect();
        Ok(Self {
            shape,
            element,
            big_endian: false,
            column_major: false,
        })
    }

    pub(crate) fn count(&self) -> usize {
        self.shape.iter().product()
    }

    pub(super) fn bytes(&self) -> usize {
        self.count() * self.element.size()
    }

    /// The index on each axis of the value stored at `position`.
    #[cfg(feature = "rbm")]
    pub(crate) fn index_of(&self, position: usize) -> Vec<usize> {
        if !self.column_major {
            return unravel(&self.shape, position);
        }
        let reversed: Vec<_> = self.shape.iter().rev().copied().collect();
        unravel(&reversed, position).into_iter().rev().collect()
    }

    /// Fails if the array needs more than the `available` bytes.
    pub(super) fn within(self, available: Option<u64>) -> Result<Self, Cause> {
        match available {
            Some(available) if self.bytes() as u64 > available => Err(Cause::CutOff),
            _ => Ok(self),
        }
    }

    /// Passes the values to `visit` as little-endian bytes, in stored order, some at a time.
    pub(crate) fn for_each_chunk(
        &self,
        reader: &mut dyn Read,
        mut visit: impl FnMut(&[u8]) -> Result<(), Cause>,
    ) -> Result<(), Cause> {
        let mut left = self.bytes();
        let mut buffer = vec![0; left.min(Self::CHUNK)];
        while left > 0 {
            let chunk = &mut buffer[..left.min(Self::CHUNK)];
            reader.read_exact(chunk)?;
            if self.big_endian {
                chunk
                    .chunks_exact_mut(self.element.size())
                    .for_each(<[u8]>::reverse);
            }
            visit(chunk)?;
            left -= chunk.len();
        }
        // A decompressor compares its checksum only on reaching the end.
        match reader.read(&mut [0])? {
            0 => Ok(()),
            _ => Err(Cause::invalid(
                "there is more data than the header describes",
            )),
        }
    }

    pub(super) fn read(&self, reader: &mut dyn Read) -> Result<Array, Cause> {
        let mut values = limits::with_capacity(self.count())?;
        self.for_each_chunk(reader, |bytes| {
            self.element.decode(bytes, &mut values);
            Ok(())
        })?;
        if self.column_major {
            values = to_row_major(&self.shape, values)?;
        }
        Ok(Array {
            shape: self.shape.clone(),
            values,
        })
    }
}

/// The index on each axis of a row-major position.
pub(crate) fn unravel(shape: &[usize], mut position: usize) -> Vec<usize> {
    let mut index = vec![0; shape.len()];
    for (index, &length) in index.iter_mut().zip(shape).rev() {
        (*index, position) = (position % length.max(1), position / length.max(1));
    }
    index
}

/// Where an index lies when the first axis changes fastest.
pub(crate) fn column_major_position(shape: &[usize], index: &[usize]) -> usize {
    index
        .iter()
        .zip(shape)
        .rev()
        .fold(0, |at, (index, length)| at * length + index)
}

/// Reorders values whose first index changes fastest.
pub(crate) fn to_row_major(shape: &[usize], values: Vec<f64>) -> Result<Vec<f64>, Cause> {
    const TILE: usize = 32;
    let shape: Vec<_> = shape
        .iter()
        .copied()
        .filter(|&length| length != 1)
        .collect();
    let &[first, ref middle @ .., last] = &shape[..] else {
        return Ok(values);
    };
    if values.is_empty() {
        return Ok(values);
    }
    let mut out = limits::with_capacity(values.len())?;
    out.resize(values.len(), 0.0);
    let planes: usize = middle.iter().product();
    // For each index on the middle axes, transpose the two outer axes in tiles that fit the cache.
    for plane in 0..planes {
        let source = column_major_position(middle, &unravel(middle, plane));
        for tile in (0..last).step_by(TILE) {
            for i in 0..first {
                let row = &mut out[(i * planes + plane) * last..][..last];
                for (j, value) in row.iter_mut().enumerate().skip(tile).take(TILE) {
                    *value = values[(j * planes + source) * first + i];
                }
            }
        }
    }
    Ok(out)
}

//! Numeric arrays. Each format only locates an array's bytes; one decoder reads them all.

mod archive;
pub(crate) mod element;
mod idx;
mod matlab;
mod npy;
pub(crate) mod stored;
mod write;

use std::path::Path;

pub use archive::{Archive, Entry};
pub use write::{NamedArray, write_npy, write_npz, write_safetensors};

use crate::{Input, Result};

/// An array of any stored type, byte order and layout, as `f64` in row-major order.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// The values, with the last index changing fastest. NaN and infinities are kept.
    pub values: Vec<f64>,
}

impl Array {
    /// Reads the only array of a file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_input(Input::open(path)?)
    }

    /// Reads the only array of an open file.
    pub fn from_input(input: Input) -> Result<Self> {
        let mut archive = Archive::from_input(input)?;
        let name = archive.only()?.name.clone();
        archive.read(&name)
    }

    /// The index on each axis of `values[position]`.
    pub fn index_of(&self, position: usize) -> Vec<usize> {
        stored::unravel(&self.shape, position)
    }
}

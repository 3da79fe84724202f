#![doc = include_str!("../README.md")]

#[cfg(feature = "array")]
mod array;
mod error;
mod input;
pub mod limits;
mod output;
#[cfg(feature = "table")]
mod table;

#[cfg(feature = "array")]
pub use array::{Archive, Array, Entry, NamedArray, write_npy, write_npz, write_safetensors};
pub use error::{Cause, Error, Place, Result};
pub use input::{Format, Input};
pub use output::{check_writable, extension, write_atomically};
#[cfg(feature = "table")]
pub use table::{CsvWriter, Layout, Row, Rows, Separator, Table, TextTable, write_csv};

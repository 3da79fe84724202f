//! Restricted Boltzmann machines and the binary data that they model.

mod data;
mod model;
mod names;
mod packer;

pub use data::{DataOptions, read_binary_data};
pub use model::{RbmFormat, RbmOptions, read_rbm, write_rbm};

//! Restricted Boltzmann machines and the binary data that they model.

mod data;
mod model;
mod names;
mod packer;

pub use data::{DataOptions, read_binary_data};
pub use model::{RbmFormat, RbmOptions, rbm_from_input, read_rbm, write_rbm};

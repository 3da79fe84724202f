//! Restricted Boltzmann machines and the data that they model.

mod data;
mod model;
mod names;
mod packer;
mod pictures;
mod unit_types;

pub use data::{DataOptions, read_binary_data, read_examples, read_real_data};
pub use model::{
    RbmFile, RbmFormat, RbmOptions, read_rbm, read_typed_rbm, write_rbm, write_typed_rbm,
};
pub use pictures::Pictures;

#![doc = include_str!("../README.md")]
#![cfg_attr(
    not(all(
        feature = "chain",
        feature = "draws",
        feature = "ising",
        feature = "rbm"
    )),
    allow(dead_code, unused_imports, reason = "the formats share their helpers")
)]

#[cfg(feature = "array")]
mod array;
#[cfg(feature = "chain")]
mod chain;
#[cfg(feature = "checkpoint")]
mod checkpoint;
#[cfg(feature = "draws")]
mod draws;
mod error;
#[cfg(feature = "image")]
mod image;
mod input;
#[cfg(feature = "ising")]
mod ising;
pub mod limits;
mod output;
#[cfg(feature = "rbm")]
mod rbm;
#[cfg(feature = "table")]
mod table;
#[cfg(feature = "uai")]
mod uai;

#[cfg(feature = "array")]
pub use array::{Archive, Array, Entry, NamedArray, write_npy, write_npz, write_safetensors};
#[cfg(feature = "chain")]
pub use chain::{
    ChainFormat, SequenceOptions, read_chain, read_distribution, read_edge_list, read_sequences,
    read_weights, write_chain, write_path,
};
#[cfg(feature = "checkpoint")]
pub use checkpoint::{Checkpoint, Fingerprint, Shard, read_shards};
#[cfg(feature = "draws")]
pub use draws::{
    Axis, DrawSet, DrawsNote, DrawsOptions, read_draws, read_log_weights, write_draws,
    write_stan_csv,
};
pub use error::{Cause, Error, Place, Result};
#[cfg(feature = "image")]
pub use image::ImageGrid;
pub use input::{Format, Input};
pub use mixwell_core as core;
#[cfg(feature = "draws")]
pub use mixwell_diagnostics::Draws;
#[cfg(feature = "rbm")]
pub use mixwell_ebm::{
    BinaryData, Examples, Rbm, RealData,
    rbm::{Hidden, TypedRbm, Visible},
};
#[cfg(feature = "chain")]
pub use mixwell_markov::{Distribution, MarkovChain, Sequences, States, Weights};
pub use output::{check_writable, extension, write_atomically};
#[cfg(feature = "rbm")]
pub use rbm::{
    DataOptions, Pictures, RbmFile, RbmFormat, RbmOptions, read_binary_data, read_examples,
    read_rbm, read_real_data, read_typed_rbm, write_rbm, write_typed_rbm,
};
#[cfg(feature = "table")]
pub use table::{CsvWriter, Layout, Table, write_csv};
#[cfg(feature = "table")]
use table::{Row, Separator, TextTable};
#[cfg(feature = "ising")]
pub use {
    ising::{parse_ising, read_ising},
    mixwell_ebm::ising::{Ising, Problem},
};
#[cfg(feature = "uai")]
pub use {
    mixwell_ebm::FactorGraph,
    uai::{is_uai, parse_uai, read_evidence, read_uai},
};

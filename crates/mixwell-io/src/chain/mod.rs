//! Files of finite Markov chains: transition matrices, distributions and observed sequences.

mod edges;
mod market;
mod matrix;
mod sequences;
mod target;
mod text;
mod write;

pub use matrix::{read_chain, read_edge_list, read_weights};
pub use sequences::{SequenceOptions, read_sequences};
pub use target::read_distribution;
pub use write::{ChainFormat, write_chain, write_path};

/// Precedes a step time other than 1, in the corner of a table or in a comment.
const STEP_TIME: &str = "step time ";

/// The step time that `text` declares, if it declares one.
fn declared_step_time(text: &str) -> Option<f64> {
    text.trim().strip_prefix(STEP_TIME)?.parse().ok()
}

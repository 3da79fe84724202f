//! Random streams: ChaCha derives the keys, and xoshiro256++ makes the numbers.

mod choice;
mod seed;
mod stream;
mod vector;

pub use seed::Seed;
pub use stream::{Stream, Streams};
pub use vector::VectorStream;

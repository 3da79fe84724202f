//! Paths beside the core's [`Geometric`](crate::Geometric), and bases made of closures.

mod powers;
mod sampled;
mod tilted;

pub use powers::{Flat, Powers, powers};
pub use sampled::{WithDraws, with_draws};
pub use tilted::Tilted;

//! The restricted Boltzmann machine: `log p*(v, h) = v'Wh + b'v + c'h`, with units in {0, 1}.

mod base;
mod coupling;
mod exact;
mod gibbs;
mod model;
mod path;
mod train;
mod units;

pub use base::BaseRates;
pub use gibbs::BlockGibbs;
pub use model::Rbm;
pub use path::{RbmPath, RbmState};
pub use train::{Method, Trainer, Training};

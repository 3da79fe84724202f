//! The restricted Boltzmann machine: `log p*(v, h) = v'Wh + b'v + c'h`, with units in {0, 1}.
//!
//! [`Rbm`] is that model, [`TypedRbm`] has other types of unit too, and a [`Trainer`] fits either.

mod base;
mod coupling;
mod exact;
mod gibbs;
mod marginal;
mod mean_field;
mod model;
mod modes;
mod offer;
mod path;
mod state;
mod train;
mod typed;
mod units;
mod visible;

pub use base::BaseRates;
pub use gibbs::BlockGibbs;
pub use marginal::{MarginalPath, MarginalState, UnitFlips};
pub use model::Rbm;
pub use offer::WithData;
pub use path::RbmPath;
pub use state::RbmState;
pub use train::{Method, NegativePhase, Optimizer, Trainer, Training};
pub use typed::{Hidden, TypedRbm};
pub use visible::Visible;

use mixwell_core::{Error, Result, Streams};

fn check_streams(rng: &Streams, lanes: usize) -> Result<()> {
    if rng.lanes() == lanes {
        return Ok(());
    }
    Err(Error::invalid(
        "streams",
        format!("{} for a state of {lanes} lanes", rng.lanes()),
    ))
}

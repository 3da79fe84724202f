//! The restricted Boltzmann machine: `log p*(v, h) = v'Wh + b'v + c'h`, with units in {0, 1}.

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
mod train;
mod units;

pub use base::BaseRates;
pub use gibbs::BlockGibbs;
pub use marginal::{MarginalPath, MarginalState, UnitFlips};
pub use model::Rbm;
pub use offer::WithData;
pub use path::{RbmPath, RbmState};
pub use train::{Method, Trainer, Training};

use mixwell_core::{Error, Result, Streams};

fn check_streams(rng: &Streams, lanes: usize) -> Result<()> {
    if rng.lane_count() == lanes {
        return Ok(());
    }
    Err(Error::invalid(
        "streams",
        format!("{} for a state of {lanes} lanes", rng.lane_count()),
    ))
}

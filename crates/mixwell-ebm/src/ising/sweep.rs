//! Single-spin updates.

use mixwell_core::{Kernel, Result, Streams, Tempered};
use serde::{Deserialize, Serialize};

use super::{IsingPath, SpinModel};

/// The most often that Metropolis proposes a flip.
const MOST_PROPOSED: f64 = 31.0 / 32.0;

/// One update of every spin, in a fixed order. Its cost is linear in the spins and couplings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sweep {
    /// Accepts a flip with probability `min(1, exp(-beta dE))` (Metropolis et al. 1953).
    ///
    /// In a fixed order, flips that cost nothing would happen every time, and the chain could cycle.
    /// So a flip is proposed with probability 1/2 at `beta = 0`, which rises to 31/32.
    #[default]
    Metropolis,
    /// Draws the spin given the others: a flip has probability `1 / (1 + exp(beta dE))` (Glauber 1963).
    HeatBath,
}

/// A [`Sweep`] at a temperature.
#[derive(Clone, Copy, Debug)]
pub struct FlipRule {
    pub(super) sweep: Sweep,
    pub(super) beta: f64,
    /// How often Metropolis proposes, times 256.
    pub(super) proposed: f64,
}

impl FlipRule {
    /// 256 times the probability of a flip that multiplies the density by `ratio`.
    #[inline(always)]
    pub(super) fn odds(self, ratio: f64) -> f64 {
        match self.sweep {
            Sweep::Metropolis => self.proposed * ratio.min(1.0),
            Sweep::HeatBath => 256.0 / (1.0 + ratio.recip()),
        }
    }
}

impl<M: SpinModel> Kernel<IsingPath<'_, M>> for Sweep {
    type Info = ();

    fn step(
        &mut self,
        path: &IsingPath<'_, M>,
        state: &mut M::State,
        rng: &mut Streams,
    ) -> Result<()> {
        path.check(state, rng)?;
        let (model, beta) = (path.model(), path.beta());
        let proposed = 256.0 * (0.5 + 2.0 * (beta * model.typical_field())).min(MOST_PROPOSED);
        model.sweep(
            FlipRule {
                sweep: *self,
                beta,
                proposed,
            },
            state,
            rng.lanes_mut(),
        );
        Ok(())
    }
}

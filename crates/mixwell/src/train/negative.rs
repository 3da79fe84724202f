//! The negative phases that training can have, parallel tempering among them.

use mixwell_anneal::{ParallelTempering, Replicated, Rungs, Schedule};
use mixwell_core::{Error, Kernel, Result, Streams};
use mixwell_ebm::rbm::{BlockGibbs, NegativePhase, RbmPath, RbmState};
use serde::{Deserialize, Serialize};

/// A tempered negative phase (Desjardins, Courville, Bengio, Vincent and Delalleau 2010).
///
/// Each chain is the cold end of its own ladder, whose even rungs run from exact draws at the data's
/// base rates to the model. A step costs one sweep for each rung. Chains change places, so train with
/// [`reweighting`](mixwell_ebm::rbm::Training::reweighting) off.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TemperedPhase {
    kernel: ParallelTempering<BlockGibbs>,
    rungs: Option<Rungs<RbmState>>,
}

impl TemperedPhase {
    /// Ladders of 2 to 256 rungs.
    pub fn new(rungs: usize) -> Result<Self> {
        if !(2..=256).contains(&rungs) {
            return Err(Error::invalid(
                "number of rungs",
                format!("{rungs} is not between 2 and 256"),
            ));
        }
        let kernel =
            ParallelTempering::fixed(BlockGibbs::default(), &Schedule::linear(rungs - 1)?)?;
        Ok(Self {
            kernel,
            rungs: None,
        })
    }
}

impl NegativePhase for TemperedPhase {
    fn advance(
        &mut self,
        path: &RbmPath<'_>,
        chains: &mut RbmState,
        steps: usize,
        rng: &mut Streams,
    ) -> Result<()> {
        let rungs = match &mut self.rungs {
            Some(rungs) => rungs,
            none => none.insert(self.kernel.start(|| Ok(chains.clone()))?),
        };
        // The hottest rung is drawn afresh, and the coldest is `chains`.
        if let [_, between @ .., cold] = rungs.states_mut() {
            between
                .iter_mut()
                .try_for_each(|state| path.refresh(state))?;
            cold.clone_from(chains);
        }
        let ladder = Replicated::from_bridge(path.clone());
        (0..steps).try_for_each(|_| self.kernel.step(&ladder, rungs, rng))?;
        chains.clone_from(rungs.cold());
        Ok(())
    }

    fn states_per_chain(&self) -> usize {
        self.kernel.betas().len() + 1
    }
}

/// Block Gibbs, unless it is tempered.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Negative {
    Gibbs(Box<BlockGibbs>),
    Tempered(TemperedPhase),
}

impl NegativePhase for Negative {
    fn advance(
        &mut self,
        path: &RbmPath<'_>,
        chains: &mut RbmState,
        steps: usize,
        rng: &mut Streams,
    ) -> Result<()> {
        match self {
            Self::Gibbs(kernel) => kernel.advance(path, chains, steps, rng),
            Self::Tempered(phase) => phase.advance(path, chains, steps, rng),
        }
    }

    fn states_per_chain(&self) -> usize {
        match self {
            Self::Gibbs(_) => 1,
            Self::Tempered(phase) => phase.states_per_chain(),
        }
    }
}

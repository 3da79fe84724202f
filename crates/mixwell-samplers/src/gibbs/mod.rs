//! Gibbs sampling: update one variable or block at a time, given the rest (Geman and Geman 1984).
//!
//! | What you have | Kernel |
//! | --- | --- |
//! | Conditionals and no density | [`Gibbs::default`], on the model made by [`from_conditionals`] |
//! | Conditionals of a target that other kernels also move | [`Gibbs::draw`] |
//! | A density over finite variables | [`Gibbs::finite`], or [`Gibbs::finite_local`] by differences |
//! | A density, and a kernel for each block | [`Gibbs::within`] |

mod conditionals;
mod finite;
mod within;

use serde::{Deserialize, Serialize};

pub use conditionals::{Conditionals, Draw, FromModel, Outcome, from_conditionals};
pub use finite::{ByDifference, ByEvaluation, Finite};
pub use within::{BlockView, Within};

use crate::compose::{merged, step_and_tune};
use crate::run::StepInfo;
use crate::{Error, Kernel, Model, Result, Streams, Warmup};

/// The order of the updates in a sweep.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scan {
    /// Each block once, in order. The chain is invariant but not reversible.
    #[default]
    Systematic,
    /// As many updates as there are blocks, each of a block drawn uniformly. It is reversible.
    Random,
}

/// The updates that a [`Gibbs`] sweep is made of.
pub trait Updates<M: Model> {
    /// What an update reports.
    type Info: StepInfo;

    /// How many blocks there are.
    fn blocks(&self, model: &M, state: &M::State) -> Result<usize>;

    /// Updates one block, leaving the model invariant. It may adapt if it is given a `warmup`.
    fn update(
        &mut self,
        model: &M,
        state: &mut M::State,
        block: usize,
        rng: &mut Streams,
        warmup: Option<Warmup>,
    ) -> Result<Self::Info>;

    /// Ends a sweep, after which whatever the state caches must be up to date.
    #[inline]
    fn finish(&mut self, model: &M, state: &mut M::State) -> Result<()> {
        let _ = (model, state);
        Ok(())
    }
}

/// The kernel whose step is one sweep of the updates `U`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Gibbs<U> {
    updates: U,
    scan: Scan,
}

impl<U> Gibbs<U> {
    /// Systematic sweeps of these updates.
    pub fn new(updates: U) -> Self {
        let scan = Scan::Systematic;
        Self { updates, scan }
    }

    /// Sets the order of the updates. Warm-up is always systematic.
    pub fn scan(self, scan: Scan) -> Self {
        Self { scan, ..self }
    }

    #[inline(always)]
    fn advance<M: Model>(
        &mut self,
        model: &M,
        state: &mut M::State,
        rng: &mut Streams,
        warmup: Option<Warmup>,
    ) -> Result<U::Info>
    where
        U: Updates<M>,
    {
        let blocks = self.updates.blocks(model, state)?;
        let is_random = self.scan == Scan::Random && warmup.is_none();
        let info = match (is_random, blocks) {
            (true, _) => self.sweep(model, state, rng, warmup, blocks, |_, rng| {
                rng.below(blocks)
            }),
            // With a constant count the sweep unrolls, and a pair of variables stays in registers.
            (false, 2) => self.sweep(model, state, rng, warmup, 2, |turn, _| turn),
            (false, _) => self.sweep(model, state, rng, warmup, blocks, |turn, _| turn),
        }?;
        self.updates.finish(model, state)?;
        Ok(info)
    }

    #[inline(always)]
    fn sweep<M: Model>(
        &mut self,
        model: &M,
        state: &mut M::State,
        rng: &mut Streams,
        warmup: Option<Warmup>,
        turns: usize,
        block_at: impl Fn(usize, &mut Streams) -> usize,
    ) -> Result<U::Info>
    where
        U: Updates<M>,
    {
        merged(
            turns,
            #[inline(always)]
            |turn| {
                let block = block_at(turn, rng);
                self.updates.update(model, state, block, rng, warmup)
            },
        )
    }
}

impl<M: Model, U: Updates<M>> Kernel<M> for Gibbs<U> {
    type Info = U::Info;

    step_and_tune!(M);
}

/// Checks that there are blocks, and that each names some coordinates, none twice. Returns how many
/// coordinates a point must have.
fn check_blocks(blocks: &[Vec<usize>]) -> Result<usize> {
    let is_faulty = |block: &Vec<usize>| {
        let mut sorted = block.clone();
        sorted.sort_unstable();
        sorted.is_empty() || !sorted.is_sorted_by(|a, b| a < b)
    };
    match (
        blocks.iter().position(is_faulty),
        blocks.iter().flatten().max(),
    ) {
        (Some(k), _) => Err(Error::invalid(
            "blocks",
            format!("block {k} is empty or repeats an index"),
        )),
        (None, None) => Err(Error::invalid("blocks", "there are none")),
        (None, Some(last)) => Ok(last.saturating_add(1)),
    }
}

#[cold]
fn too_short(given: usize, needed: usize) -> Error {
    let problem = format!("it has {given} coordinates, and the sweep needs {needed}");
    Error::invalid("point", problem)
}

//! Models, and the kernels that move their states.

use crate::{Result, Streams};

/// Something that a Markov chain runs on. It needs no density: a transition matrix is a model, and
/// so is a set of Gibbs conditionals. Every [`Target`](crate::Target) is one.
pub trait Model {
    /// A chain's position, or that of a block of chains (see [`Lanes`]), with whatever is cached.
    type State;
}

/// One transition of a Markov chain.
///
/// A kernel owns its tuning and scratch space and nothing that depends on the state, so kernels
/// compose: a tuple of kernels runs each in turn.
pub trait Kernel<M: Model> {
    /// What a step reports, such as whether it was accepted.
    type Info;

    /// Moves `state`, leaving the model's distribution invariant. It never adapts.
    fn step(&mut self, model: &M, state: &mut M::State, rng: &mut Streams) -> Result<Self::Info>;

    /// A step of warm-up, which may change the kernel's tuning. Drivers discard what it produces.
    ///
    /// It is called with `warmup.step` running from 0 to `warmup.steps - 1`. A later warm-up starts
    /// again at 0, from the tuning reached so far.
    #[inline]
    fn tune(
        &mut self,
        model: &M,
        state: &mut M::State,
        rng: &mut Streams,
        warmup: Warmup,
    ) -> Result<Self::Info> {
        let _ = warmup;
        self.step(model, state, rng)
    }
}

/// Where a call to [`Kernel::tune`] stands in the warm-up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Warmup {
    /// How many warm-up steps came before this one.
    pub step: u64,
    /// How many there are in all.
    pub steps: u64,
}

impl Warmup {
    /// True on the step after which tuning is frozen.
    pub fn is_last(self) -> bool {
        self.step + 1 == self.steps
    }
}

macro_rules! cycle {
    ($($kernel:ident $index:tt),+) => {
        impl<M: Model, $($kernel: Kernel<M>),+> Kernel<M> for ($($kernel,)+) {
            type Info = ($($kernel::Info,)+);

            #[inline]
            fn step(&mut self, model: &M, state: &mut M::State, rng: &mut Streams) -> Result<Self::Info> {
                Ok(($(self.$index.step(model, state, rng)?,)+))
            }

            #[inline]
            fn tune(
                &mut self,
                model: &M,
                state: &mut M::State,
                rng: &mut Streams,
                warmup: Warmup,
            ) -> Result<Self::Info> {
                Ok(($(self.$index.tune(model, state, rng, warmup)?,)+))
            }
        }
    };
}

cycle!(A 0, B 1);
cycle!(A 0, B 1, C 2);
cycle!(A 0, B 1, C 2, D 3);

/// A state that holds a block of chains, one to a lane, so that a kernel can share work among them.
///
/// A single chain is a block of one lane. Lane `i` draws from stream `i` of the block's
/// [`Streams`] alone, so no chain depends on which others share its block.
pub trait Lanes {
    /// How many chains the block holds.
    fn lanes(&self) -> usize;

    /// Overwrites `lane` with lane `source_lane` of `source`, caches included.
    fn copy_lane(&mut self, lane: usize, source: &Self, source_lane: usize);

    /// Exchanges `lane` with the same lane of `other`, caches included.
    fn swap_lane(&mut self, lane: usize, other: &mut Self);
}

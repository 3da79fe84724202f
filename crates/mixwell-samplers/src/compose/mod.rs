//! Kernels made of other kernels.
//!
//! A tuple of kernels is already one: it runs each in turn. Every combination here leaves invariant
//! what its parts do (Tierney 1994).

mod field;
mod mixture;

use serde::{Deserialize, Serialize};

pub use field::{Field, FieldView, OnField};
pub use mixture::{Choices, Mix};

use crate::run::StepInfo;
use crate::{Error, Kernel, Model, Result, Streams, Warmup};

/// One step of `kernel`: a step of warm-up, if there is one under way.
#[inline(always)]
pub(crate) fn advance<M: Model, K: Kernel<M>>(
    kernel: &mut K,
    model: &M,
    state: &mut M::State,
    rng: &mut Streams,
    warmup: Option<Warmup>,
) -> Result<K::Info> {
    match warmup {
        Some(warmup) => kernel.tune(model, state, rng, warmup),
        None => kernel.step(model, state, rng),
    }
}

/// Implements `step` and `tune` by the kernel's own `advance`, which takes an optional [`Warmup`].
macro_rules! step_and_tune {
    ($model:ty) => {
        #[inline]
        fn step(
            &mut self,
            model: &$model,
            state: &mut <$model as $crate::Model>::State,
            rng: &mut $crate::Streams,
        ) -> $crate::Result<Self::Info> {
            self.advance(model, state, rng, None)
        }

        fn tune(
            &mut self,
            model: &$model,
            state: &mut <$model as $crate::Model>::State,
            rng: &mut $crate::Streams,
            warmup: $crate::Warmup,
        ) -> $crate::Result<Self::Info> {
            self.advance(model, state, rng, Some(warmup))
        }
    };
}
pub(crate) use step_and_tune;

/// Takes `count` steps and merges what they report.
#[inline(always)]
pub(crate) fn merged<I: StepInfo>(
    count: usize,
    mut step: impl FnMut(usize) -> Result<I>,
) -> Result<I> {
    if count == 0 {
        return Err(Error::invalid("kernel", "it has no parts to run"));
    }
    let mut info = step(0)?;
    for index in 1..count {
        info.merge(step(index)?);
    }
    Ok(info)
}

/// Any number of kernels of one type, run in turn. For kernels of different types, use a tuple.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cycle<K>(pub Vec<K>);

impl<K> Cycle<K> {
    #[inline(always)]
    fn advance<M: Model>(
        &mut self,
        model: &M,
        state: &mut M::State,
        rng: &mut Streams,
        warmup: Option<Warmup>,
    ) -> Result<K::Info>
    where
        K: Kernel<M, Info: StepInfo>,
    {
        merged(self.0.len(), |k| {
            advance(&mut self.0[k], model, state, rng, warmup)
        })
    }
}

impl<M: Model, K: Kernel<M, Info: StepInfo>> Kernel<M> for Cycle<K> {
    type Info = K::Info;

    step_and_tune!(M);
}

/// Several steps of a kernel as one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Repeat<K> {
    times: usize,
    kernel: K,
}

impl<K> Repeat<K> {
    /// Runs `kernel` this many `times`, at least once, in each step.
    pub fn new(times: usize, kernel: K) -> Result<Self> {
        match times {
            0 => Err(Error::invalid("repeats", "at least one is needed")),
            _ => Ok(Self { times, kernel }),
        }
    }

    #[inline(always)]
    fn advance<M: Model>(
        &mut self,
        model: &M,
        state: &mut M::State,
        rng: &mut Streams,
        warmup: Option<Warmup>,
    ) -> Result<K::Info>
    where
        K: Kernel<M, Info: StepInfo>,
    {
        let times = self.times as u64;
        merged(self.times, |k| {
            let finer = warmup.map(|warmup| Warmup {
                step: warmup.step.saturating_mul(times).saturating_add(k as u64),
                steps: warmup.steps.saturating_mul(times),
            });
            advance(&mut self.kernel, model, state, rng, finer)
        })
    }
}

impl<M: Model, K: Kernel<M, Info: StepInfo>> Kernel<M> for Repeat<K> {
    type Info = K::Info;

    step_and_tune!(M);
}

//! Updates drawn by the caller's own conditionals.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use super::{Gibbs, Updates};
use crate::run::{Parameters, Sampled, Start};
use crate::{Error, Model, Result, State, Stream, Streams, Target, Warmup};

/// What a caller's conditional may return: nothing, or a `Result` of nothing if it can fail.
pub trait Outcome {
    /// The failure, if there was one.
    fn checked(self) -> Result<()>;
}

impl Outcome for () {
    #[inline]
    fn checked(self) -> Result<()> {
        Ok(())
    }
}

impl<E: Into<Box<dyn std::error::Error + Send + Sync>>> Outcome for Result<(), E> {
    #[inline]
    fn checked(self) -> Result<()> {
        self.map_err(Error::user)
    }
}

/// The model given by its conditionals alone: `draw(x, block, rng)` overwrites that block of `x`
/// with a draw given the rest. A block may be one variable or several.
///
/// ```
/// use mixwell_samplers::gibbs::from_conditionals;
/// use mixwell_samplers::{Gibbs, Kernel, Seed};
///
/// // Two standard normals with correlation 0.6.
/// let model = from_conditionals(2, |x: &mut [f64; 2], i, rng| x[i] = 0.6 * x[1 - i] + 0.8 * rng.normal());
/// let mut x = [0.0; 2];
/// Gibbs::default().step(&model, &mut x, &mut Seed::from(1).streams(0..1)?)?;
/// # Ok::<(), mixwell_samplers::Error>(())
/// ```
pub fn from_conditionals<P, O, F>(blocks: usize, draw: F) -> Conditionals<P, F>
where
    O: Outcome,
    F: Fn(&mut P, usize, &mut Stream) -> O,
{
    Conditionals {
        blocks,
        draw,
        point: PhantomData,
    }
}

/// The model made by [`from_conditionals`]. Its state is the bare point.
#[derive(Clone, Debug)]
pub struct Conditionals<P, F> {
    blocks: usize,
    draw: F,
    point: PhantomData<fn(&mut P)>,
}

impl<P, F> Model for Conditionals<P, F> {
    type State = P;
}

impl<P: Clone + Parameters, F> Sampled for Conditionals<P, F> {
    type Point = P;

    fn start(&self, start: &Start<P>, index: u64, rng: &mut Stream) -> Result<P> {
        start.point(index, rng)
    }

    #[inline]
    fn record(&self, point: &P, row: &mut Vec<f64>) {
        point.write(row);
    }
}

/// The updates that a [`Conditionals`] model brings with it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct FromModel;

impl Default for Gibbs<FromModel> {
    /// Sweeps of a model's own [`Conditionals`].
    fn default() -> Self {
        Self::new(FromModel)
    }
}

impl<P, O: Outcome, F: Fn(&mut P, usize, &mut Stream) -> O> Updates<Conditionals<P, F>>
    for FromModel
{
    type Info = ();

    #[inline]
    fn blocks(&self, model: &Conditionals<P, F>, _: &P) -> Result<usize> {
        Ok(model.blocks)
    }

    #[inline(always)]
    fn update(
        &mut self,
        model: &Conditionals<P, F>,
        point: &mut P,
        block: usize,
        rng: &mut Streams,
        _: Option<Warmup>,
    ) -> Result<()> {
        (model.draw)(point, block, rng).checked()
    }
}

/// The updates of [`Gibbs::draw`].
#[derive(Clone, Debug)]
pub struct Draw<F> {
    blocks: usize,
    draw: F,
}

impl<F> Gibbs<Draw<F>> {
    /// Sweeps on a target by `draw(target, x, block, rng)`, which overwrites that block of `x` with
    /// a draw given the rest. The target is evaluated once, after the sweep, for the next kernel.
    ///
    /// On a tempered path the conditionals change with the target's `beta`, so `draw` must read it.
    pub fn draw<T, P, O>(blocks: usize, draw: F) -> Self
    where
        F: Fn(&T, &mut P, usize, &mut Stream) -> O,
    {
        Self::new(Draw { blocks, draw })
    }
}

impl<T: Target, O: Outcome, F> Updates<T> for Draw<F>
where
    F: Fn(&T, &mut T::Point, usize, &mut Stream) -> O,
{
    type Info = ();

    #[inline]
    fn blocks(&self, _: &T, _: &State<T::Point, T::Cache>) -> Result<usize> {
        Ok(self.blocks)
    }

    #[inline]
    fn update(
        &mut self,
        target: &T,
        state: &mut State<T::Point, T::Cache>,
        block: usize,
        rng: &mut Streams,
        _: Option<Warmup>,
    ) -> Result<()> {
        (self.draw)(target, &mut state.point, block, rng).checked()
    }

    #[inline]
    fn finish(&mut self, target: &T, state: &mut State<T::Point, T::Cache>) -> Result<()> {
        let before = target.log_density(&state.cache);
        target.eval(&state.point, &mut state.cache)?;
        match target.log_density(&state.cache) == f64::NEG_INFINITY && before.is_finite() {
            true => Err(Error::invalid(
                "conditional",
                "it drew a point where the target is zero",
            )),
            false => Ok(()),
        }
    }
}

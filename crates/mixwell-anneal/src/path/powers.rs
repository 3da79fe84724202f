//! The powers of one density.

use std::fmt;
use std::marker::PhantomData;

use mixwell_core::{Geometric, Gradient, Local, Move, Result, Target};

/// The path `target^beta`, made by [`powers`].
pub type Powers<T> = Geometric<Flat<<T as Target>::Point>, T>;

/// The densities `target^beta`, for simulated annealing and parallel tempering. The path has no base
/// to draw from, and in an unbounded space no distribution at `beta = 0`.
pub fn powers<T: Target>(target: T) -> Powers<T> {
    Geometric::posterior(Flat(PhantomData), target)
}

/// The density that is 1 at every point `P`.
pub struct Flat<P>(PhantomData<fn(&P)>);

impl<P> Clone for Flat<P> {
    fn clone(&self) -> Self {
        Self(PhantomData)
    }
}

impl<P> fmt::Debug for Flat<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Flat")
    }
}

impl<P: Clone> Target for Flat<P> {
    type Point = P;
    type Cache = ();

    fn eval(&self, _: &P, _: &mut ()) -> Result<()> {
        Ok(())
    }

    fn log_density(&self, _: &()) -> f64 {
        0.0
    }
}

impl<P: Clone> Gradient for Flat<P> {
    fn add_gradient(&self, _: &(), _: f64, _: &mut [f64]) {}
}

impl<P: Clone, M: Move<P>> Local<M> for Flat<P> {
    type Delta = ();

    fn delta(&self, _: &P, _: &(), _: &M) -> Result<()> {
        Ok(())
    }

    fn log_ratio(&self, _: &()) -> f64 {
        0.0
    }

    fn commit(&self, _: &P, _: &mut (), _: &M, _: ()) {}
}

//! A target and a chain's state with their types erased, so that trajectories are compiled once.

use std::any::Any;
use std::mem::swap;

use mixwell_core::{Error, Gradient, Result, State};

/// What a trajectory needs of the target and the state. The state is consistent between any two
/// calls, so an error can end a trajectory anywhere.
pub(super) trait Potential {
    /// Where the chain is.
    fn position(&self) -> &[f64];

    /// The log density where the chain is, read from the cache. Its gradient is added to `gradient`.
    fn current(&self, gradient: &mut [f64]) -> f64;

    /// The log density at `x`, or `-inf` for NaN. Its gradient is added to `gradient`.
    #[expect(clippy::ptr_arg, reason = "targets take their own point type")]
    fn evaluate(&mut self, x: &Vec<f64>, gradient: &mut [f64]) -> Result<f64>;

    /// Makes `x`, which was the last point evaluated, the candidate.
    fn nominate(&mut self, x: &[f64]);

    /// Moves the chain to the candidate.
    fn elect(&mut self);
}

/// The evaluations held beside the state's, which spare the chosen point a second one.
struct Slots<C> {
    latest: C,
    candidate: State<Vec<f64>, C>,
}

/// Holds [`Slots`] for whichever type of cache was last seen, so that a kernel's type names none.
#[derive(Default)]
pub(super) struct AnySlots(Option<Box<dyn Any + Send + Sync>>);

impl AnySlots {
    pub(super) fn bind<'a, T>(
        &'a mut self,
        target: &'a T,
        state: &'a mut State<Vec<f64>, T::Cache>,
    ) -> impl Potential
    where
        T: Gradient<Point = Vec<f64>, Cache: Send + Sync + 'static>,
    {
        self.0.take_if(|slots| !slots.is::<Slots<T::Cache>>());
        let slots = self.0.get_or_insert_with(|| {
            Box::new(Slots {
                latest: state.cache.clone(),
                candidate: state.clone(),
            })
        });
        Bound {
            target,
            state,
            slots: slots.downcast_mut().expect("the type was just checked"),
        }
    }
}

struct Bound<'a, T: Gradient> {
    target: &'a T,
    state: &'a mut State<Vec<f64>, T::Cache>,
    slots: &'a mut Slots<T::Cache>,
}

#[inline]
fn read<T: Gradient>(target: &T, cache: &T::Cache, gradient: &mut [f64]) -> f64 {
    let log_density = target.log_density(cache);
    if log_density > f64::NEG_INFINITY {
        target.add_gradient(cache, 1.0, gradient);
    }
    log_density
}

impl<T: Gradient<Point = Vec<f64>>> Potential for Bound<'_, T> {
    fn position(&self) -> &[f64] {
        &self.state.point
    }

    fn current(&self, gradient: &mut [f64]) -> f64 {
        read(self.target, &self.state.cache, gradient)
    }

    fn evaluate(&mut self, x: &Vec<f64>, gradient: &mut [f64]) -> Result<f64> {
        match self.target.eval(x, &mut self.slots.latest) {
            Ok(()) => Ok(read(self.target, &self.slots.latest, gradient)),
            Err(Error::BadDensity(_)) => Ok(f64::NEG_INFINITY),
            Err(error) => Err(error),
        }
    }

    fn nominate(&mut self, x: &[f64]) {
        x.clone_into(&mut self.slots.candidate.point);
        swap(&mut self.slots.candidate.cache, &mut self.slots.latest);
    }

    fn elect(&mut self) {
        swap(self.state, &mut self.slots.candidate);
    }
}

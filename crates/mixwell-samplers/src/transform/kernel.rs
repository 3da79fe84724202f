//! A target seen through a transform, and the kernel that works there.

use std::cell::Cell;
use std::mem;

use serde::{Deserialize, Serialize};

use super::{Transform, check_length};
use crate::compose::{advance, step_and_tune};
use crate::spare::Spare;
use crate::{Coordinates, Gradient, Kernel, Result, State, Streams, Target, Warmup};

/// Runs a kernel on the free values of a [`Transform`], for a target on the constrained scale.
///
/// The chain's points stay on that scale, so it needs nothing of the code that drives it, and a
/// gradient is with respect to the constrained parameters.
///
/// ```
/// use mixwell_samplers::{Constrained, Constraint, Kernel, MetropolisHastings};
/// use mixwell_samplers::{Seed, State, Transform, from_fn};
///
/// let gamma = from_fn(|x: &f64| 2.0 * x.ln() - x);
/// let positive = Transform::new([Constraint::Positive(1)])?;
/// let mut kernel = Constrained::new(positive, MetropolisHastings::random_walk());
/// let mut state = State::new(&gamma, 1.0)?;
/// kernel.step(&gamma, &mut state, &mut Seed::from(1).streams(0..1)?)?;
/// assert!(state.point > 0.0);
/// # Ok::<(), mixwell_samplers::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Constrained<K, S> {
    transform: Transform,
    kernel: K,
    #[serde(skip, default = "Spare::default")]
    free: Spare<State<Vec<f64>, TransformedCache<S>>>,
}

impl<K, S> Constrained<K, S> {
    /// Runs `kernel` on the free values of `transform`.
    pub fn new(transform: Transform, kernel: K) -> Self {
        Self {
            transform,
            kernel,
            free: Spare::default(),
        }
    }

    /// The kernel, with its tuning.
    pub fn kernel(&self) -> &K {
        &self.kernel
    }
}

impl<K, P: Coordinates<Value = f64> + Default, C: Default> Constrained<K, State<P, C>> {
    #[inline]
    fn advance<T: Target<Point = P, Cache = C>, I>(
        &mut self,
        target: &T,
        state: &mut State<P, C>,
        rng: &mut Streams,
        warmup: Option<Warmup>,
    ) -> Result<I>
    where
        K: for<'a> Kernel<Transformed<'a, T>, Info = I>,
    {
        let free = self.free.or_else(State::default);
        let point = state.point.values();
        self.transform.unconstrain_into(point, &mut free.point)?;
        free.cache.log_jacobian = self.transform.log_jacobian(&free.point, point);
        mem::swap(&mut free.cache.constrained, state);
        let view = Transformed::new(target, &self.transform);
        let info = advance(&mut self.kernel, &view, free, rng, warmup);
        mem::swap(&mut free.cache.constrained, state);
        info
    }
}

impl<T, K, I> Kernel<T> for Constrained<K, State<T::Point, T::Cache>>
where
    T: Target<Point: Coordinates<Value = f64> + Default>,
    K: for<'a> Kernel<Transformed<'a, T>, Info = I>,
{
    type Info = I;

    step_and_tune!(T);
}

/// The law of the free values behind a target: `ln pi(x(y)) + ln |det dx/dy|`.
///
/// It has the same normalising constant, so it can be the goal of a path from a normal base. Its
/// points are free values: to sample on the constrained scale, use [`Constrained`].
#[derive(Debug)]
pub struct Transformed<'a, T> {
    target: &'a T,
    transform: &'a Transform,
}

impl<'a, T> Transformed<'a, T> {
    /// `target`, seen through `transform`.
    pub fn new(target: &'a T, transform: &'a Transform) -> Self {
        Self { target, transform }
    }
}

impl<T> Clone for Transformed<'_, T> {
    fn clone(&self) -> Self {
        Self::new(self.target, self.transform)
    }
}

/// What a [`Transformed`] target caches.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TransformedCache<S> {
    /// The state on the constrained scale.
    pub constrained: S,
    /// It is `-inf` where rounding put the point on a boundary, and the target was not called.
    log_jacobian: f64,
}

// Written out because the derived `clone_from` allocates.
impl<S: Clone> Clone for TransformedCache<S> {
    fn clone(&self) -> Self {
        Self {
            constrained: self.constrained.clone(),
            log_jacobian: self.log_jacobian,
        }
    }

    #[inline]
    fn clone_from(&mut self, source: &Self) {
        self.constrained.clone_from(&source.constrained);
        self.log_jacobian = source.log_jacobian;
    }
}

impl<T: Target<Point: Coordinates<Value = f64> + Default>> Target for Transformed<'_, T> {
    type Point = Vec<f64>;
    type Cache = TransformedCache<State<T::Point, T::Cache>>;

    #[inline]
    fn eval(&self, free: &Vec<f64>, cache: &mut Self::Cache) -> Result<()> {
        let (transform, state) = (self.transform, &mut cache.constrained);
        check_length(free.len(), transform.free_dimension())?;
        state.point.set_len(transform.dimension(), 0.0);
        check_length(state.point.values().len(), transform.dimension())?;
        if !transform.constrain_into(free, state.point.values_mut()) {
            cache.log_jacobian = f64::NEG_INFINITY;
            return Ok(());
        }
        cache.log_jacobian = transform.log_jacobian(free, state.point.values());
        self.target.eval(&state.point, &mut state.cache)
    }

    #[inline]
    fn log_density(&self, cache: &Self::Cache) -> f64 {
        match cache.log_jacobian {
            f64::NEG_INFINITY => f64::NEG_INFINITY,
            log_jacobian => log_jacobian + self.target.log_density(&cache.constrained.cache),
        }
    }
}

thread_local! {
    /// The inner gradient depends on temperature, so it has no place in the cache.
    static SLOPES: Cell<Vec<f64>> = const { Cell::new(Vec::new()) };
}

impl<T: Gradient<Point: Coordinates<Value = f64> + Default>> Gradient for Transformed<'_, T> {
    #[inline]
    fn add_gradient(&self, cache: &Self::Cache, scale: f64, out: &mut [f64]) {
        if cache.log_jacobian == f64::NEG_INFINITY {
            return;
        }
        let (point, mut slopes) = (cache.constrained.point.values(), SLOPES.take());
        slopes.clear();
        slopes.resize(point.len(), 0.0);
        self.target
            .add_gradient(&cache.constrained.cache, 1.0, &mut slopes);
        for (one, y, x) in self.transform.parts() {
            one.add_gradient(&point[x.clone()], &slopes[x], scale, &mut out[y]);
        }
        SLOPES.set(slopes);
    }
}

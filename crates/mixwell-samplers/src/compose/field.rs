//! A kernel that moves one part of a point.

use std::cell::{Cell, Ref, RefCell};
use std::mem;

use serde::{Deserialize, Serialize};

use super::{advance, step_and_tune};
use crate::spare::Spare;
use crate::{Gradient, Kernel, Local, Move, Result, State, Streams, Target, Warmup};

/// Picks a part of type `V` out of a point `P`.
///
/// A closure such as `|p: &mut P| &mut p.field` is one. A closure cannot be saved, so a run that is
/// to be checkpointed needs a serde type with this trait.
pub trait Field<P, V> {
    /// The part.
    fn of<'p>(&self, whole: &'p mut P) -> &'p mut V;
}

impl<P, V, F: Fn(&mut P) -> &mut V> Field<P, V> for F {
    #[inline]
    fn of<'p>(&self, whole: &'p mut P) -> &'p mut V {
        self(whole)
    }
}

/// Runs a kernel on one field of the point, under the conditional law given the rest.
///
/// A gradient kernel takes the target's gradient to be with respect to this field: see
/// [`from_partial_gradient_fn`](crate::from_partial_gradient_fn).
///
/// ```
/// use mixwell_samplers::metropolis::IntegerWalk;
/// use mixwell_samplers::{Kernel, MetropolisHastings, OnField, Seed, State, from_fn};
///
/// #[derive(Clone)]
/// struct Point { label: i32, position: Vec<f64> }
///
/// let target = from_fn(|p: &Point| -(p.position[0] - p.label as f64).powi(2) - p.label.abs() as f64);
/// let mut kernel = (
///     OnField::new(|p: &mut Point| &mut p.label, MetropolisHastings::new(IntegerWalk::new(1)?)),
///     OnField::new(|p: &mut Point| &mut p.position, MetropolisHastings::random_walk()),
/// );
/// let mut state = State::new(&target, Point { label: 0, position: vec![0.0] })?;
/// kernel.step(&target, &mut state, &mut Seed::from(1).streams(0..1)?)?;
/// # Ok::<(), mixwell_samplers::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OnField<F, K, V> {
    field: F,
    kernel: K,
    #[serde(skip, default = "Spare::default")]
    value: Spare<V>,
}

impl<F, K, V> OnField<F, K, V> {
    /// Runs `kernel` on the field that a closure picks.
    pub fn new<P>(field: F, kernel: K) -> Self
    where
        F: Fn(&mut P) -> &mut V,
    {
        Self::with_field(field, kernel)
    }

    /// Runs `kernel` on a [`Field`].
    pub fn with_field(field: F, kernel: K) -> Self {
        Self {
            field,
            kernel,
            value: Spare::default(),
        }
    }

    /// The kernel, with its tuning.
    pub fn kernel(&self) -> &K {
        &self.kernel
    }

    #[inline]
    fn advance<T: Target, I>(
        &mut self,
        target: &T,
        state: &mut State<T::Point, T::Cache>,
        rng: &mut Streams,
        warmup: Option<Warmup>,
    ) -> Result<I>
    where
        V: Clone,
        F: Field<T::Point, V>,
        K: for<'a> Kernel<FieldView<'a, T, F, V>, Info = I>,
    {
        let current = self.field.of(&mut state.point);
        let mut point = self.value.take().unwrap_or_else(|| current.clone());
        point.clone_from(current);
        let cache = mem::take(&mut state.cache);
        let mut part = State { point, cache };
        let view = FieldView {
            target,
            field: &self.field,
            whole: RefCell::new(&mut state.point),
            holds_trial: Cell::new(false),
            value: std::marker::PhantomData,
        };
        let info = advance(&mut self.kernel, &view, &mut part, rng, warmup);
        mem::swap(self.field.of(&mut state.point), &mut part.point);
        state.cache = part.cache;
        self.value.put(part.point);
        info
    }
}

impl<T: Target, F, K, V, I> Kernel<T> for OnField<F, K, V>
where
    V: Clone,
    F: Field<T::Point, V>,
    K: for<'a> Kernel<FieldView<'a, T, F, V>, Info = I>,
{
    type Info = I;

    step_and_tune!(T);
}

/// A target as a function of one field, the rest being held fixed. [`OnField`] makes it.
pub struct FieldView<'a, T: Target, F, V> {
    target: &'a T,
    field: &'a F,
    whole: RefCell<&'a mut T::Point>,
    /// Whether the field of `whole` may hold a value that was evaluated and not kept.
    holds_trial: Cell<bool>,
    value: std::marker::PhantomData<V>,
}

impl<'a, T: Target, F: Field<T::Point, V>, V: Clone> FieldView<'a, T, F, V> {
    /// The whole point of a chain whose field is `x`. Between local moves it copies nothing.
    #[inline]
    fn current(&self, x: &V) -> Ref<'_, &'a mut T::Point> {
        if self.holds_trial.replace(false) {
            self.field.of(&mut self.whole.borrow_mut()).clone_from(x);
        }
        self.whole.borrow()
    }
}

impl<T: Target, F: Field<T::Point, V>, V: Clone> Target for FieldView<'_, T, F, V> {
    type Point = V;
    type Cache = T::Cache;

    #[inline]
    fn eval(&self, x: &V, cache: &mut T::Cache) -> Result<()> {
        let mut whole = self.whole.borrow_mut();
        self.field.of(&mut whole).clone_from(x);
        self.holds_trial.set(true);
        self.target.eval(&whole, cache)
    }

    #[inline]
    fn log_density(&self, cache: &T::Cache) -> f64 {
        self.target.log_density(cache)
    }
}

impl<T: Gradient, F: Field<T::Point, V>, V: Clone> Gradient for FieldView<'_, T, F, V> {
    #[inline]
    fn add_gradient(&self, cache: &T::Cache, scale: f64, out: &mut [f64]) {
        self.target.add_gradient(cache, scale, out);
    }
}

/// A move on the field is priced by the target if it is also a move on the whole point.
impl<T, F, V, M> Local<M> for FieldView<'_, T, F, V>
where
    T: Local<M>,
    F: Field<T::Point, V>,
    V: Clone,
    M: Move<V> + Move<T::Point>,
{
    type Delta = T::Delta;

    #[inline]
    fn delta(&self, x: &V, cache: &T::Cache, change: &M) -> Result<T::Delta> {
        self.target.delta(&self.current(x), cache, change)
    }

    #[inline]
    fn log_ratio(&self, delta: &T::Delta) -> f64 {
        self.target.log_ratio(delta)
    }

    #[inline]
    fn commit(&self, x: &V, cache: &mut T::Cache, change: &M, delta: T::Delta) {
        self.target.commit(&self.current(x), cache, change, delta);
        Move::<T::Point>::apply(change, &mut self.whole.borrow_mut());
    }
}

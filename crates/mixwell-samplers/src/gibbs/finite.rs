//! Conditionals of finite variables, worked out from the density.

use std::mem;

use mixwell_core::LogDensity;
use serde::{Deserialize, Serialize};

use super::{Gibbs, Updates, check_blocks, too_short};
use crate::spare::Spare;
use crate::{Coordinates, Error, Local, Result, Set, State, Streams, Target, Warmup};

/// The most joint values that a block, or one variable, may have.
const MAX_JOINT_VALUES: usize = 1 << 20;

/// The values that each coordinate of a point can take.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finite<V> {
    values: Vec<Vec<V>>,
    /// Whether one list serves every coordinate.
    shared: bool,
}

impl Finite<usize> {
    /// Coordinate `i` takes the values `0..sizes[i]`.
    pub fn sizes(sizes: &[usize]) -> Result<Self> {
        Self::each(sizes.iter().map(|&size| 0..size))
    }
}

impl<V: Copy + Ord> Finite<V> {
    /// Every coordinate takes these values.
    pub fn all(values: impl IntoIterator<Item = V>) -> Result<Self> {
        let shared = true;
        Ok(Self {
            shared,
            ..Self::each([values])?
        })
    }

    /// Each coordinate takes the values of its own list.
    pub fn each(lists: impl IntoIterator<Item: IntoIterator<Item = V>>) -> Result<Self> {
        let mut values = Vec::new();
        for list in lists {
            let mut list: Vec<V> = list.into_iter().take(MAX_JOINT_VALUES + 1).collect();
            if !(1..=MAX_JOINT_VALUES).contains(&list.len()) {
                let problem = format!("a variable must have from 1 to {MAX_JOINT_VALUES}");
                return Err(Error::invalid("values", problem));
            }
            list.sort_unstable();
            list.dedup();
            values.push(list);
        }
        let shared = false;
        Ok(Self { values, shared })
    }

    #[inline]
    fn of(&self, index: usize) -> &[V] {
        &self.values[if self.shared { 0 } else { index }]
    }

    /// How many coordinates of `point` are variables.
    #[inline]
    fn count(&self, point: &[V]) -> Result<usize> {
        match self.shared || self.values.len() == point.len() {
            true => Ok(point.len()),
            false => Err(too_short(point.len(), self.values.len())),
        }
    }

    /// Where a coordinate's present value is in its list.
    #[inline]
    fn rank(&self, point: &[V], index: usize) -> Result<usize> {
        self.of(index).binary_search(&point[index]).map_err(|_| {
            let problem = format!("coordinate {index} has a value that was not listed");
            Error::invalid("point", problem)
        })
    }
}

/// The updates of [`Gibbs::finite`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ByEvaluation<V, C> {
    variables: Finite<V>,
    /// Each coordinate is its own block, if there are none.
    blocks: Vec<Vec<usize>>,
    needed: usize,
    #[serde(skip, default = "Spare::default")]
    trials: Spare<(Vec<f64>, Vec<C>)>,
}

impl<V: Copy + Ord, C> Gibbs<ByEvaluation<V, C>> {
    /// Single-site sweeps that evaluate the target at each other value of a variable.
    ///
    /// ```
    /// use mixwell_samplers::gibbs::Finite;
    /// use mixwell_samplers::{Gibbs, Kernel, Seed, State, from_fn};
    ///
    /// let target = from_fn(|x: &[usize]| if x[0] == x[1] { 1.0 } else { 0.0 });
    /// let mut kernel = Gibbs::finite(Finite::sizes(&[2, 3])?);
    /// let mut state = State::new(&target, vec![0, 0])?;
    /// kernel.step(&target, &mut state, &mut Seed::from(1).streams(0..1)?)?;
    /// # Ok::<(), mixwell_samplers::Error>(())
    /// ```
    pub fn finite(variables: Finite<V>) -> Self {
        Self::new(ByEvaluation {
            variables,
            blocks: Vec::new(),
            needed: 0,
            trials: Spare::default(),
        })
    }

    /// Updates these groups of coordinates jointly, at one evaluation for each of a group's joint
    /// values, of which there may be 2^20.
    pub fn blocks(mut self, blocks: Vec<Vec<usize>>) -> Result<Self> {
        let (needed, variables) = (check_blocks(&blocks)?, &self.updates.variables);
        if !variables.shared && needed > variables.values.len() {
            return Err(too_short(variables.values.len(), needed));
        }
        for (k, block) in blocks.iter().enumerate() {
            let sizes = block.iter().map(|&index| variables.of(index).len());
            if sizes.fold(1, usize::saturating_mul) > MAX_JOINT_VALUES {
                let problem = format!("block {k} has over {MAX_JOINT_VALUES} joint values");
                return Err(Error::invalid("blocks", problem));
            }
        }
        (self.updates.blocks, self.updates.needed) = (blocks, needed);
        Ok(self)
    }
}

impl<V: Copy + Ord, T: Target<Point: Coordinates<Value = V>>> Updates<T>
    for ByEvaluation<V, T::Cache>
{
    type Info = ();

    #[inline]
    fn blocks(&self, _: &T, state: &State<T::Point, T::Cache>) -> Result<usize> {
        match self.variables.count(state.point.values())? {
            count if count < self.needed => Err(too_short(count, self.needed)),
            count if self.blocks.is_empty() => Ok(count),
            _ => Ok(self.blocks.len()),
        }
    }

    #[inline(always)]
    fn update(
        &mut self,
        target: &T,
        state: &mut State<T::Point, T::Cache>,
        block: usize,
        rng: &mut Streams,
        _: Option<Warmup>,
    ) -> Result<()> {
        let (alone, variables) = ([block], &self.variables);
        let block = self.blocks.get(block).map_or(&alone[..], Vec::as_slice);
        // Joint values are numbered with the first coordinate as the lowest digit.
        let (mut current, mut count) = (0, 1);
        for &index in block {
            current += count * variables.rank(state.point.values(), index)?;
            count *= variables.of(index).len();
        }
        let set = |point: &mut T::Point, mut joint: usize| {
            for &index in block {
                let values = variables.of(index);
                point.values_mut()[index] = values[joint % values.len()];
                joint /= values.len();
            }
        };

        let (weights, caches) = self.trials.or_else(Default::default);
        weights.resize(count, 0.0);
        if caches.len() < count {
            caches.resize(count, state.cache.clone());
        }
        mem::swap(&mut caches[current], &mut state.cache);
        for joint in 0..count {
            if joint != current {
                set(&mut state.point, joint);
                target.eval(&state.point, &mut caches[joint])?;
            }
            weights[joint] = target.log_density(&caches[joint]);
        }
        let chosen = rng.log_pick(weights).unwrap_or(current);
        set(&mut state.point, chosen);
        mem::swap(&mut caches[chosen], &mut state.cache);
        Ok(())
    }
}

/// The updates of [`Gibbs::finite_local`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ByDifference<V> {
    variables: Finite<V>,
    #[serde(skip)]
    log_weights: Vec<f64>,
}

impl<V> Gibbs<ByDifference<V>> {
    /// Single-site sweeps on a target that prices a [`Set`] move by its difference.
    pub fn finite_local(variables: Finite<V>) -> Self {
        let log_weights = Vec::new();
        Self::new(ByDifference {
            variables,
            log_weights,
        })
    }
}

impl<V: Copy + Ord, T> Updates<T> for ByDifference<V>
where
    T: Target<Point: Coordinates<Value = V>> + Local<Set<V>>,
{
    type Info = ();

    #[inline]
    fn blocks(&self, _: &T, state: &State<T::Point, T::Cache>) -> Result<usize> {
        self.variables.count(state.point.values())
    }

    #[inline(always)]
    fn update(
        &mut self,
        target: &T,
        state: &mut State<T::Point, T::Cache>,
        index: usize,
        rng: &mut Streams,
        _: Option<Warmup>,
    ) -> Result<()> {
        // No difference leads out of a point of zero density, which annealing may carry.
        if target.log_density(&state.cache) == f64::NEG_INFINITY {
            return Ok(());
        }
        let values = self.variables.of(index);
        let current = self.variables.rank(state.point.values(), index)?;
        let change = |rank: usize| Set {
            index,
            value: values[rank],
        };
        if self.log_weights.len() < values.len() {
            self.log_weights.resize(values.len(), 0.0);
        }
        let weights = &mut self.log_weights[..values.len()];
        weights[current] = 0.0;
        // Stepping over the present value by arithmetic leaves no branch to mispredict.
        for other in 0..values.len() - 1 {
            let rank = other + usize::from(other >= current);
            let delta = target.delta(&state.point, &state.cache, &change(rank))?;
            weights[rank] = target.log_ratio(&delta).checked()?;
        }
        if let Some(chosen) = rng.log_pick(weights).filter(|&k| k != current) {
            let delta = target.delta(&state.point, &state.cache, &change(chosen))?;
            target.commit(&state.point, &mut state.cache, &change(chosen), delta);
            state.point.values_mut()[index] = values[chosen];
        }
        Ok(())
    }
}

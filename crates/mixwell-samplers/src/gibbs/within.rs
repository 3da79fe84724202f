//! Metropolis, or any other kernel, within Gibbs.

use std::cell::RefCell;
use std::mem;

use serde::{Deserialize, Serialize};

use super::{Gibbs, Updates, check_blocks, too_short};
use crate::compose::advance;
use crate::run::StepInfo;
use crate::spare::Spare;
use crate::{Coordinates, Gradient, Kernel, Result, State, Streams, Target, Warmup};

/// The updates of [`Gibbs::within`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Within<K, V> {
    blocks: Vec<Vec<usize>>,
    kernels: Vec<K>,
    needed: usize,
    /// Each block's values. Kernels exchange buffers with them, so they must not be shared.
    #[serde(skip, default = "Spare::default")]
    values: Spare<Vec<Vec<V>>>,
    #[serde(skip)]
    slopes: Vec<f64>,
}

impl<K: Clone, V> Gibbs<Within<K, V>> {
    /// Sweeps that move each block of coordinates by its own copy of `kernel`, which is tuned for it.
    ///
    /// ```
    /// use mixwell_samplers::{Gibbs, Kernel, MetropolisHastings, Seed, State, from_fn};
    ///
    /// let target = from_fn(|x: &[f64]| -x[0].abs() - (x[1] - x[2]).powi(2) - x[2].powi(4));
    /// let mut kernel = Gibbs::within(vec![vec![0], vec![1, 2]], MetropolisHastings::random_walk())?;
    /// let mut state = State::new(&target, vec![0.0; 3])?;
    /// let info = kernel.step(&target, &mut state, &mut Seed::from(1).streams(0..1)?)?;
    /// assert_eq!(info.proposed, 2);
    /// # Ok::<(), mixwell_samplers::Error>(())
    /// ```
    pub fn within(blocks: Vec<Vec<usize>>, kernel: K) -> Result<Self> {
        Ok(Self::new(Within {
            needed: check_blocks(&blocks)?,
            kernels: vec![kernel; blocks.len()],
            blocks,
            values: Spare::default(),
            slopes: Vec::new(),
        }))
    }

    /// As [`within`](Self::within), with each of `dimension` coordinates a block of its own.
    pub fn within_each(dimension: usize, kernel: K) -> Result<Self> {
        Self::within((0..dimension).map(|index| vec![index]).collect(), kernel)
    }
}

impl<T, K, V: Copy, I: StepInfo> Updates<T> for Within<K, V>
where
    T: Target<Point: Coordinates<Value = V>>,
    K: for<'a> Kernel<BlockView<'a, T>, Info = I>,
{
    type Info = I;

    #[inline]
    fn blocks(&self, _: &T, state: &State<T::Point, T::Cache>) -> Result<usize> {
        match state.point.values().len() {
            len if len < self.needed => Err(too_short(len, self.needed)),
            _ => Ok(self.blocks.len()),
        }
    }

    #[inline]
    fn update(
        &mut self,
        target: &T,
        state: &mut State<T::Point, T::Cache>,
        block: usize,
        rng: &mut Streams,
        warmup: Option<Warmup>,
    ) -> Result<I> {
        let indices = &self.blocks[block];
        let values = &mut self.values.or_else(|| vec![Vec::new(); self.blocks.len()])[block];
        values.clear();
        values.extend(indices.iter().map(|&index| state.point.values()[index]));
        let mut part = State {
            point: mem::take(values),
            cache: mem::take(&mut state.cache),
        };
        let view = BlockView {
            target,
            indices,
            whole: RefCell::new(&mut state.point),
            slopes: RefCell::new(&mut self.slopes),
        };
        let info = advance(&mut self.kernels[block], &view, &mut part, rng, warmup);
        view.write(&part.point);
        (*values, state.cache) = (part.point, part.cache);
        info
    }
}

/// A target as a function of some of its coordinates, the rest being held fixed.
pub struct BlockView<'a, T: Target> {
    target: &'a T,
    indices: &'a [usize],
    whole: RefCell<&'a mut T::Point>,
    slopes: RefCell<&'a mut Vec<f64>>,
}

impl<V: Copy, T: Target<Point: Coordinates<Value = V>>> BlockView<'_, T> {
    #[inline]
    fn write(&self, values: &[V]) {
        let mut whole = self.whole.borrow_mut();
        for (&index, &value) in self.indices.iter().zip(values) {
            whole.values_mut()[index] = value;
        }
    }
}

impl<V: Copy, T: Target<Point: Coordinates<Value = V>>> Target for BlockView<'_, T> {
    type Point = Vec<V>;
    type Cache = T::Cache;

    #[inline]
    fn eval(&self, x: &Vec<V>, cache: &mut T::Cache) -> Result<()> {
        self.write(x);
        self.target.eval(&self.whole.borrow(), cache)
    }

    #[inline]
    fn log_density(&self, cache: &T::Cache) -> f64 {
        self.target.log_density(cache)
    }
}

impl<T: Gradient<Point: Coordinates<Value = f64>>> Gradient for BlockView<'_, T> {
    #[inline]
    fn add_gradient(&self, cache: &T::Cache, scale: f64, out: &mut [f64]) {
        let mut slopes = self.slopes.borrow_mut();
        slopes.clear();
        slopes.resize(self.whole.borrow().values().len(), 0.0);
        self.target.add_gradient(cache, scale, &mut slopes);
        for (sum, &index) in out.iter_mut().zip(self.indices) {
            *sum += slopes[index];
        }
    }
}

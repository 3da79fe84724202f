//! The geometric path between two targets.

use serde::{Deserialize, Serialize};

use crate::logspace::log_power;
use crate::{Base, Bridge, Error, Gradient, Local, Move, Result, State, Streams, Target, Tempered};

/// The densities `base^(1 - beta) goal^beta`, or `prior likelihood^beta`.
///
/// It is itself a [`Target`], with [`Gradient`] and [`Local`] when both ends have them, so any
/// kernel runs on it. It is a [`Bridge`] when its first end is a [`Base`]. It starts at `beta = 1`.
#[derive(Clone, Debug)]
pub struct Geometric<B, G> {
    base: B,
    goal: G,
    /// Whether `goal` is a likelihood, which multiplies the base and does not replace it.
    keeps_base: bool,
    beta: f64,
}

/// What each end of a [`Geometric`] path caches, or says of a move.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pair<B, G> {
    /// The base's or prior's part.
    pub base: B,
    /// The goal's or likelihood's part. Where the prior is zero it is not evaluated.
    pub goal: G,
}

// Written out because the derived `clone_from` allocates.
impl<B: Clone, G: Clone> Clone for Pair<B, G> {
    fn clone(&self) -> Self {
        Self {
            base: self.base.clone(),
            goal: self.goal.clone(),
        }
    }

    #[inline]
    fn clone_from(&mut self, source: &Self) {
        self.base.clone_from(&source.base);
        self.goal.clone_from(&source.goal);
    }
}

impl<B: Target, G: Target<Point = B::Point>> Geometric<B, G> {
    /// The path `base^(1 - beta) goal^beta`. Evaluating a point that `goal` allows and `base` does
    /// not is [`Error::BaseMissesGoal`].
    pub fn new(base: B, goal: G) -> Self {
        Self {
            base,
            goal,
            keeps_base: false,
            beta: 1.0,
        }
    }

    /// The path `prior likelihood^beta`. The likelihood is never called where the prior is zero.
    pub fn posterior(prior: B, likelihood: G) -> Self {
        Self {
            base: prior,
            goal: likelihood,
            keeps_base: true,
            beta: 1.0,
        }
    }

    /// The end at `beta = 0`.
    pub fn base(&self) -> &B {
        &self.base
    }

    #[inline]
    fn base_exponent(&self) -> f64 {
        if self.keeps_base {
            1.0
        } else {
            1.0 - self.beta
        }
    }

    #[inline]
    fn mix(&self, base: f64, goal: impl FnOnce() -> f64) -> f64 {
        if base == f64::NEG_INFINITY {
            return base;
        }
        self.base_exponent() * base + log_power(goal(), self.beta)
    }

    #[inline]
    fn skips_goal(&self, base: f64) -> bool {
        self.keeps_base && base == f64::NEG_INFINITY
    }
}

#[inline]
fn check_coverage(base: f64, goal: f64) -> Result<()> {
    match base == f64::NEG_INFINITY && goal > base {
        true => Err(Error::BaseMissesGoal),
        false => Ok(()),
    }
}

impl<B: Target, G: Target<Point = B::Point>> Target for Geometric<B, G> {
    type Point = B::Point;
    type Cache = Pair<B::Cache, G::Cache>;

    #[inline]
    fn eval(&self, x: &B::Point, cache: &mut Self::Cache) -> Result<()> {
        self.base.eval(x, &mut cache.base)?;
        let base = self.base.log_density(&cache.base);
        if self.skips_goal(base) {
            return Ok(());
        }
        self.goal.eval(x, &mut cache.goal)?;
        check_coverage(base, self.goal.log_density(&cache.goal))
    }

    #[inline]
    fn log_density(&self, cache: &Self::Cache) -> f64 {
        self.mix(self.base.log_density(&cache.base), || {
            self.goal.log_density(&cache.goal)
        })
    }
}

impl<B: Gradient, G: Gradient<Point = B::Point>> Gradient for Geometric<B, G> {
    #[inline]
    fn add_gradient(&self, cache: &Self::Cache, scale: f64, out: &mut [f64]) {
        // An end with no say may have an infinite or undefined gradient.
        if self.base_exponent() != 0.0 {
            self.base
                .add_gradient(&cache.base, scale * self.base_exponent(), out);
        }
        if self.beta != 0.0 && !self.skips_goal(self.base.log_density(&cache.base)) {
            self.goal.add_gradient(&cache.goal, scale * self.beta, out);
        }
    }
}

impl<M: Move<B::Point>, B: Local<M>, G: Local<M, Point = B::Point>> Local<M> for Geometric<B, G> {
    type Delta = Pair<B::Delta, Option<G::Delta>>;

    #[inline]
    fn delta(&self, x: &B::Point, cache: &Self::Cache, change: &M) -> Result<Self::Delta> {
        let base = self.base.delta(x, &cache.base, change)?;
        if self.skips_goal(self.base.log_ratio(&base)) {
            return Ok(Pair { base, goal: None });
        }
        let goal = self.goal.delta(x, &cache.goal, change)?;
        check_coverage(self.base.log_ratio(&base), self.goal.log_ratio(&goal))?;
        Ok(Pair {
            base,
            goal: Some(goal),
        })
    }

    #[inline]
    fn log_ratio(&self, delta: &Self::Delta) -> f64 {
        let goal = || {
            delta
                .goal
                .as_ref()
                .map_or(0.0, |goal| self.goal.log_ratio(goal))
        };
        self.mix(self.base.log_ratio(&delta.base), goal)
    }

    #[inline]
    fn commit(&self, x: &B::Point, cache: &mut Self::Cache, change: &M, delta: Self::Delta) {
        self.base.commit(x, &mut cache.base, change, delta.base);
        if let Some(goal) = delta.goal {
            self.goal.commit(x, &mut cache.goal, change, goal);
        }
    }
}

impl<B: Target, G: Target<Point = B::Point>> Tempered for Geometric<B, G> {
    #[inline]
    fn beta(&self) -> f64 {
        self.beta
    }

    #[inline]
    fn set_beta(&mut self, beta: f64) {
        self.beta = beta;
    }

    #[inline]
    fn add_log_ratio(&self, state: &Self::State, to: f64, out: &mut [f64]) {
        let base = self.base.log_density(&state.cache.base);
        let slope = match (base == f64::NEG_INFINITY, self.keeps_base) {
            (true, _) => base,
            (false, true) => self.goal.log_density(&state.cache.goal),
            (false, false) => self.goal.log_density(&state.cache.goal) - base,
        };
        out[0] += log_power(slope, to - self.beta);
    }
}

impl<B: Base, G: Target<Point = B::Point>> Bridge for Geometric<B, G> {
    fn draw_base(&self, rng: &mut Streams) -> Result<Self::State> {
        State::evaluated(self, self.base.draw(rng))
    }

    fn log_z_base(&self) -> f64 {
        self.base.log_z()
    }
}

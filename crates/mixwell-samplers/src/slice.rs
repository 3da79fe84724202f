//! Slice sampling, one coordinate at a time.

use std::mem;

use serde::{Deserialize, Serialize};

use crate::compose::step_and_tune;
use crate::run::{KernelReport, StepInfo};
use crate::spare::Spare;
use crate::{Coordinates, Error, Kernel, Result, State, Stream, Target, Warmup};

/// The most widths that an interval is stepped out to.
const MAX_WIDTHS: usize = 100;
/// Warm-up moves a width by this fraction of the way to three times the last jump.
const LEARNING_RATE: f64 = 0.1;

/// Updates each coordinate by drawing a level under the density, stepping an interval out until it
/// holds the slice above that level, and shrinking it until a point inside is found.
///
/// It never rejects, and a poor width costs only time; warm-up learns one for each coordinate. A
/// sweep then takes about five evaluations per coordinate. Neal (2003), *Slice sampling*.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Slice<C> {
    first_width: f64,
    widths: Vec<f64>,
    #[serde(skip, default = "Spare::default")]
    trial: Spare<C>,
}

/// How much work slice updates took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SliceInfo {
    /// How many coordinates were updated.
    pub updates: u64,
    /// How many times the target was evaluated.
    pub evaluations: u64,
}

impl StepInfo for SliceInfo {
    type Tally = Self;

    #[inline]
    fn tally(&self, tally: &mut Self) {
        tally.merge(*self);
    }

    fn report(chains: &[&Self], report: &mut KernelReport) {
        let cost = |chain: &&Self| chain.evaluations as f64 / chain.updates.max(1) as f64;
        report.add("evaluations per update", chains.iter().map(cost));
    }

    #[inline]
    fn merge(&mut self, later: Self) {
        self.updates += later.updates;
        self.evaluations += later.evaluations;
    }
}

impl<C> Default for Slice<C> {
    fn default() -> Self {
        Self::new()
    }
}

impl<C> Slice<C> {
    /// A kernel whose widths start at 1.
    pub fn new() -> Self {
        Self {
            first_width: 1.0,
            widths: Vec::new(),
            trial: Spare::default(),
        }
    }

    /// A kernel whose widths start at `width`.
    pub fn with_width(width: f64) -> Result<Self> {
        match width > 0.0 && width <= 1e150 {
            true => Ok(Self {
                first_width: width,
                ..Self::new()
            }),
            false => Err(Error::invalid(
                "width",
                format!("{width} is not in (0, 1e150]"),
            )),
        }
    }

    #[inline]
    fn advance<T: Target<Point: Coordinates<Value = f64>, Cache = C>>(
        &mut self,
        target: &T,
        state: &mut State<T::Point, C>,
        rng: &mut Stream,
        warmup: Option<Warmup>,
    ) -> Result<SliceInfo>
    where
        C: Default,
    {
        let mut info = SliceInfo::default();
        // There is no slice under a density of zero, which annealing may carry.
        if target.log_density(&state.cache) == f64::NEG_INFINITY {
            return Ok(info);
        }
        let trial = self.trial.or_else(C::default);
        self.widths
            .resize(state.point.values().len(), self.first_width);
        for (index, width) in self.widths.iter_mut().enumerate() {
            let start = state.point.values()[index];
            let level = target.log_density(&state.cache) - rng.exponential();
            let is_inside = |x: f64| {
                state.point.values_mut()[index] = x;
                target.eval(&state.point, trial)?;
                info.evaluations += 1;
                Ok(target.log_density(trial) >= level)
            };
            let end = draw_from_slice(start, *width, is_inside, rng)?;
            state.point.values_mut()[index] = end;
            if end != start {
                mem::swap(&mut state.cache, trial);
            }
            if warmup.is_some() {
                *width += LEARNING_RATE * (3.0 * (end - start).abs() - *width);
                *width = width.clamp(1e-150, 1e150);
            }
            info.updates += 1;
        }
        Ok(info)
    }
}

/// A point of the slice that holds `start`. If it is another, `is_inside` was last called on it.
#[inline]
fn draw_from_slice(
    start: f64,
    width: f64,
    mut is_inside: impl FnMut(f64) -> Result<bool>,
    rng: &mut Stream,
) -> Result<f64> {
    if !start.is_finite() {
        return Err(Error::invalid("point", format!("a coordinate is {start}")));
    }
    let mut low = start - width * rng.uniform();
    let mut high = start.max(low + width);
    // The limit is split at random, so that any point of the interval could have produced it.
    let leftwards = rng.below(MAX_WIDTHS);
    for (end, step, limit) in [
        (&mut low, -width, leftwards),
        (&mut high, width, MAX_WIDTHS - 1 - leftwards),
    ] {
        for _ in 0..limit {
            if !is_inside(*end)? {
                break;
            }
            *end += step;
        }
    }
    loop {
        let x = low + (high - low) * rng.uniform();
        if x == start || is_inside(x)? {
            return Ok(x);
        }
        *(if x < start { &mut low } else { &mut high }) = x;
    }
}

impl<T: Target<Point: Coordinates<Value = f64>>> Kernel<T> for Slice<T::Cache> {
    type Info = SliceInfo;

    step_and_tune!(T);
}

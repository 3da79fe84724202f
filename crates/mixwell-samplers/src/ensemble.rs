//! Walkers that propose moves from one another's positions, and so need no tuning for scale or
//! correlation.

use std::mem;

use mixwell_core::{Cholesky, simd};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::metropolis::{AcceptanceRule, Metropolis};
use crate::run::{Acceptance, Parameters, Sampled, Start, StepInfo};
use crate::spare::Spare;
use crate::{Coordinates, Error, Kernel, Model, Result, State, Stream, Streams, Target};

const MAX_WALKERS: usize = 1 << 20;

/// The model of several independent copies of a target, whose state is a `Vec` of the target's.
///
/// In a run, each chain is a whole ensemble and each walker is reported as a chain of draws.
///
/// ```
/// use mixwell_samplers::{Ensemble, EnsembleMove, Settings, Silent, Start, from_fn, sample};
///
/// let ridge = from_fn(|x: &[f64]| -0.5 * ((x[0] - x[1]).powi(2) / 1e-6 + (x[0] + x[1]).powi(2)));
/// let ensemble = Ensemble::new(ridge, 16)?;
/// let run = sample(&ensemble, EnsembleMove::stretch(), Start::random(2), &Settings::new(), 1, &Silent)?;
/// assert!(run.is_converged());
/// # Ok::<(), mixwell_samplers::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Ensemble<T> {
    target: T,
    walkers: usize,
}

impl<T: Target> Ensemble<T> {
    /// An ensemble of 4 to 2^20 `walkers`. It needs at least two for each dimension.
    pub fn new(target: T, walkers: usize) -> Result<Self> {
        check_walkers(walkers, 0)?;
        Ok(Self { target, walkers })
    }
}

fn check_walkers(walkers: usize, dimension: usize) -> Result<()> {
    let least = 4.max(2 * dimension);
    match (least..=MAX_WALKERS).contains(&walkers) {
        true => Ok(()),
        false => Err(Error::invalid(
            "number of walkers",
            format!("{walkers} is not between {least} and {MAX_WALKERS}"),
        )),
    }
}

impl<T: Target> Model for Ensemble<T> {
    type State = Vec<State<T::Point, T::Cache>>;
}

impl<T: Target<Point: Coordinates<Value = f64> + Parameters>> Sampled for Ensemble<T> {
    type Point = T::Point;

    fn start(&self, start: &Start<T::Point>, index: u64, rng: &mut Stream) -> Result<Self::State> {
        let first = index.saturating_mul(self.walkers as u64);
        let walkers = (0..self.walkers as u64)
            .map(|k| start.state(&self.target, first.saturating_add(k), rng));
        let walkers = walkers.collect::<Result<Vec<_>>>()?;
        check_spread(
            &walkers
                .iter()
                .map(|walker| walker.point.values())
                .collect::<Vec<_>>(),
        )?;
        Ok(walkers)
    }

    fn record(&self, walkers: &Self::State, row: &mut Vec<f64>) {
        walkers.iter().for_each(|walker| walker.point.write(row));
    }

    fn walkers(&self) -> usize {
        self.walkers
    }
}

/// Moves never leave the affine span of the walkers, so that must be the whole space.
fn check_spread(points: &[&[f64]]) -> Result<()> {
    let dimension = points[0].len();
    check_walkers(points.len(), dimension)?;
    let (mut scatter, mut offset) = (vec![0.0; dimension * dimension], Vec::new());
    for point in points {
        offset.clear();
        offset.extend(point.iter().zip(points[0]).map(|(x, first)| x - first));
        for (row, scale) in scatter.chunks_mut(dimension.max(1)).zip(&offset) {
            row.iter_mut()
                .zip(&offset)
                .for_each(|(sum, x)| *sum += scale * x);
        }
    }
    // Rounding must not pass for a spread.
    (0..dimension).for_each(|i| scatter[i * dimension + i] *= 1.0 - 1e-13);
    Cholesky::new(&scatter, dimension).map(drop).map_err(|_| {
        let problem = "the walkers lie in a flat subspace, which they could never leave; \
                       spread them out, as `Start::around` does";
        Error::invalid("start", problem)
    })
}

/// A kernel on an [`Ensemble`]. A step moves each half of the walkers in turn, guided by the other
/// half, at one evaluation per walker (Foreman-Mackey, Hogg, Lang and Goodman 2013).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EnsembleMove<S> {
    kind: Kind,
    parallel: bool,
    #[serde(skip, default = "Spare::default")]
    candidates: Spare<Vec<S>>,
    /// The logarithm of the factor by which each candidate's move changes volume.
    #[serde(skip)]
    log_volumes: Vec<f64>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Kind {
    Stretch { limit: f64 },
    DifferentialEvolution,
}

impl<S> EnsembleMove<S> {
    fn new(kind: Kind) -> Self {
        Self {
            kind,
            parallel: false,
            candidates: Spare::default(),
            log_volumes: Vec::new(),
        }
    }

    /// The stretch move `y = w + z (x - w)` along the line to another walker `w`, with `z` of
    /// density proportional to `1 / sqrt(z)` on `[1/2, 2]`, accepted with probability
    /// `min(1, z^(d - 1) pi(y) / pi(x))` (Goodman and Weare 2010).
    pub fn stretch() -> Self {
        Self::new(Kind::Stretch { limit: 2.0 })
    }

    /// The stretch move with `z` in `[1 / limit, limit]`.
    pub fn stretch_by(limit: f64) -> Result<Self> {
        match limit > 1.0 && limit <= 1e100 {
            true => Ok(Self::new(Kind::Stretch { limit })),
            false => Err(Error::invalid(
                "stretch",
                format!("{limit} is not in (1, 1e100]"),
            )),
        }
    }

    /// The move `y = x + g (v - w)` for two other walkers, with `g` near `2.38 / sqrt(2 d)`, or
    /// one time in ten near 1 so that it can jump between modes (ter Braak 2006).
    pub fn differential_evolution() -> Self {
        Self::new(Kind::DifferentialEvolution)
    }

    /// Evaluates each half's proposals on the rayon pool. It gives the same draws, and pays once
    /// an evaluation takes several microseconds.
    pub fn parallel(self) -> Self {
        Self {
            parallel: true,
            ..self
        }
    }
}

impl Kind {
    #[inline]
    fn propose<P: Coordinates<Value = f64>, C>(
        self,
        moving: &[State<P, C>],
        guides: &[State<P, C>],
        candidates: &mut [State<P, C>],
        log_volumes: &mut [f64],
        rng: &mut Stream,
    ) {
        let dimension = moving[0].point.values().len() as f64;
        let pairs = moving.iter().zip(candidates);
        let pairs = pairs.map(|(x, y)| (x.point.values(), y.point.values_mut()));
        match self {
            Self::Stretch { limit } => {
                let (least, range) = (limit.sqrt().recip(), limit.sqrt() - limit.sqrt().recip());
                rng.fill_uniform(log_volumes);
                for ((x, y), z) in pairs.zip(&mut *log_volumes) {
                    let stretch = (least + range * *z).powi(2);
                    let guide = guides[rng.below(guides.len())].point.values();
                    for ((y, x), w) in y.iter_mut().zip(x).zip(guide) {
                        *y = w + stretch * (x - w);
                    }
                    *z = stretch;
                }
                simd::ln_in_place(log_volumes);
                log_volumes
                    .iter_mut()
                    .for_each(|log| *log *= dimension - 1.0);
            }
            Self::DifferentialEvolution => {
                let best = 2.38 / (2.0 * dimension).sqrt();
                for (x, y) in pairs {
                    let (size, jitter) = if rng.chance(0.1) {
                        (1.0, 1e-3)
                    } else {
                        (best, 0.2)
                    };
                    let size = size * (1.0 + jitter * rng.normal());
                    let (first, second) = (rng.below(guides.len()), rng.below(guides.len() - 1));
                    let [v, w] = [first, second + usize::from(second >= first)]
                        .map(|k| guides[k].point.values());
                    for (((y, x), v), w) in y.iter_mut().zip(x).zip(v).zip(w) {
                        *y = x + size * (v - w);
                    }
                }
                log_volumes.fill(0.0);
            }
        }
    }
}

impl<T> Kernel<Ensemble<T>> for EnsembleMove<State<T::Point, T::Cache>>
where
    T: Target<Point: Coordinates<Value = f64> + Send, Cache: Send> + Sync,
{
    type Info = Acceptance;

    fn step(
        &mut self,
        Ensemble { target, .. }: &Ensemble<T>,
        walkers: &mut Vec<State<T::Point, T::Cache>>,
        rng: &mut Streams,
    ) -> Result<Acceptance> {
        let dimension = walkers
            .first()
            .map_or(0, |walker| walker.point.values().len());
        check_walkers(walkers.len(), dimension)?;
        let (rng, half): (&mut Stream, _) = (rng, walkers.len().div_ceil(2));
        let (mut moving, mut guides) = walkers.split_at_mut(half);
        let candidates = self.candidates.or_else(Vec::new);
        if candidates.len() != half || candidates[0].point.values().len() != dimension {
            *candidates = moving.to_vec();
        }
        let mut info = Acceptance::default();
        for _ in 0..2 {
            let candidates = &mut candidates[..moving.len()];
            self.log_volumes.resize(moving.len(), 0.0);
            self.kind
                .propose(moving, guides, candidates, &mut self.log_volumes, rng);
            let evaluate = |y: &mut State<_, _>| target.eval(&y.point, &mut y.cache);
            match self.parallel {
                true => candidates.par_iter_mut().try_for_each(evaluate)?,
                false => candidates.iter_mut().try_for_each(evaluate)?,
            }
            for ((x, y), log_volume) in moving.iter_mut().zip(candidates).zip(&self.log_volumes) {
                let gain = target.log_density(&y.cache) - target.log_density(&x.cache);
                let accepted = Metropolis.accepts(gain + log_volume, rng);
                if accepted {
                    mem::swap(x, y);
                }
                info.merge(accepted.into());
            }
            mem::swap(&mut moving, &mut guides);
        }
        Ok(info)
    }
}

//! Exact, independent draws: by inverting a distribution function, or by rejection.

use mixwell_core::rand::distr::{Distribution, Open01};
use mixwell_core::rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};

use crate::monte_carlo::effort::Batches;
use crate::{Base, Effort, Error, Observer, Result, Seed, State, Stream, Target};

/// Rejection sampling gives up after this many rejections in a row.
const MAX_REJECTIONS: u64 = 10_000_000;

/// The law with a given distribution function `F`, sampled as `inf {x : F(x) >= u}` for uniform `u`.
///
/// The inverse is found to the last bit by bisection over the doubles, in at most 64 calls of `F`,
/// so atoms and gaps are exact. If the inverse has a closed form, just call it on `rng.uniform()`.
///
/// ```
/// use mixwell_samplers::direct::InverseCdf;
///
/// let exponential = InverseCdf::new(|x| 1.0 - (-x).exp(), [0.0, f64::INFINITY])?;
/// assert!((exponential.quantile(0.5) - 2f64.ln()).abs() < 1e-15);
/// # Ok::<(), mixwell_samplers::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct InverseCdf<F> {
    cdf: F,
    support: [f64; 2],
    /// `F` at the upper end.
    total: f64,
}

/// Maps doubles to integers in the same order, and is its own inverse on their bits.
fn ordered(bits: i64) -> i64 {
    bits ^ ((bits >> 63) & i64::MAX)
}

impl<F: Fn(f64) -> f64> InverseCdf<F> {
    /// The law on `[lower, upper]`, either of which may be infinite. `cdf` is checked to rise to 1.
    pub fn new(cdf: F, support: [f64; 2]) -> Result<Self> {
        // An infinite end is brought in to where a formula can still square it.
        let [lower, upper] = support.map(|end| {
            if end.is_infinite() {
                end.signum() * 1e100
            } else {
                end
            }
        });
        if lower.partial_cmp(&upper).is_none_or(|order| order.is_gt()) {
            return Err(Error::invalid("support", "it must be [lower, upper]"));
        }
        let total = cdf(upper);
        let law = Self {
            cdf,
            support: [lower, upper],
            total,
        };
        // Quantiles probe where the mass is, and an even grid finds the dips that bisection steps over.
        let shares = (0..=256).map(|k| f64::from(k) / 256.0);
        let probes = shares.flat_map(|p| [law.quantile(p), lower * (1.0 - p) + upper * p]);
        let mut probes: Vec<f64> = probes.map(|x| x.clamp(lower, upper)).collect();
        probes.sort_by(f64::total_cmp);
        let values = probes.into_iter().map(&law.cdf);
        let values: Vec<f64> = [0.0].into_iter().chain(values).collect();
        let starts_at_zero = support[0].is_finite() || values[1] <= 1e-9;
        match starts_at_zero
            && (total - 1.0).abs() <= 1e-9
            && values.is_sorted_by(|a, b| *a <= b + 1e-12)
        {
            true => Ok(law),
            false => Err(Error::invalid(
                "distribution function",
                "it must rise from 0 to 1 over the support",
            )),
        }
    }

    /// The least `x` with `F(x) >= probability`.
    pub fn quantile(&self, probability: f64) -> f64 {
        let [mut low, mut high] = self.support.map(|end| ordered(end.to_bits() as i64));
        let value = |key: i64| f64::from_bits(ordered(key) as u64);
        while low < high {
            let middle = low + (high.abs_diff(low) / 2) as i64;
            match (self.cdf)(value(middle)) >= probability * self.total {
                true => high = middle,
                false => low = middle + 1,
            }
        }
        value(high)
    }
}

impl<F: Fn(f64) -> f64> Distribution<f64> for InverseCdf<F> {
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> f64 {
        self.quantile(rng.sample(Open01))
    }
}

/// Rejection sampling: draw `x` from an envelope `q`, and keep it with probability
/// `target(x) / (M q(x))`, where `target <= M q` everywhere (von Neumann 1951).
///
/// A point that breaks the bound is an error, since the draws would not be the target's.
///
/// ```
/// use mixwell_samplers::direct::Rejection;
/// use mixwell_samplers::statrs::distribution::Uniform;
/// use mixwell_samplers::{Silent, from_distribution, from_fn};
///
/// let target = from_fn(|x: &f64| (x * (1.0 - x)).ln());
/// let rejection = Rejection::new(target, from_distribution(Uniform::standard()), 0.25f64.ln())?;
/// assert_eq!(rejection.sample(1000, 1, &Silent)?.points.len(), 1000);
/// # Ok::<(), mixwell_samplers::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Rejection<T, B> {
    target: T,
    envelope: B,
    log_bound: f64,
}

/// The draws of [`Rejection::sample`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Accepted<P> {
    /// Independent draws from the target.
    pub points: Vec<P>,
    /// How many were proposed in all.
    pub proposals: u64,
}

impl<T: Target, B: Base<Point = T::Point>> Rejection<T, B> {
    /// A sampler for a `target` whose log density is at most the envelope's plus `log_bound`.
    pub fn new(target: T, envelope: B, log_bound: f64) -> Result<Self> {
        match log_bound.is_finite() {
            true => Ok(Self {
                target,
                envelope,
                log_bound,
            }),
            false => Err(Error::invalid("envelope", "its log bound must be finite")),
        }
    }

    /// One draw, and the number of proposals that it took.
    pub fn draw(&self, rng: &mut Stream) -> Result<(T::Point, u64)> {
        let mut proposal = State::evaluated(&self.envelope, self.envelope.draw(rng))?;
        let mut cache = T::Cache::default();
        for proposals in 1..=MAX_REJECTIONS {
            self.target.eval(&proposal.point, &mut cache)?;
            let roof = self.envelope.log_density(&proposal.cache) + self.log_bound;
            let excess = self.target.log_density(&cache) - roof;
            // A tight bound may be passed by rounding.
            if excess > 1e-12 * (1.0 + roof.abs()) || excess == f64::INFINITY {
                let needed = self.log_bound + excess;
                let problem =
                    format!("the target rises above it: the log bound must be at least {needed}");
                return Err(Error::invalid("envelope", problem));
            }
            if rng.log_chance(excess) {
                return Ok((proposal.point, proposals));
            }
            self.envelope.redraw(rng, &mut proposal)?;
        }
        let problem = format!("it is too loose: {MAX_REJECTIONS} proposals in a row were rejected");
        Err(Error::invalid("envelope", problem))
    }

    /// `count` draws, made on the rayon pool.
    pub fn sample(
        &self,
        count: usize,
        seed: impl Into<Seed>,
        observer: &dyn Observer,
    ) -> Result<Accepted<T::Point>>
    where
        Self: Sync,
        T::Point: Send + Sync,
    {
        let draws = collect(count, seed.into().child("rejection"), observer, |rng| {
            self.draw(rng)
        })?;
        Ok(Accepted {
            proposals: draws.iter().map(|(_, proposals)| proposals).sum(),
            points: draws.into_iter().map(|(point, _)| point).collect(),
        })
    }
}

/// `count` results of `draw`, made in parallel.
pub(crate) fn collect<P: Send + Sync>(
    count: usize,
    seed: Seed,
    observer: &dyn Observer,
    draw: impl Fn(&mut Stream) -> Result<P> + Sync,
) -> Result<Vec<P>> {
    let mut draws = Vec::new();
    crate::memory::reserve(&mut draws, count)?;
    let mut batches = Batches::new(Effort::new().draws(count as u64), seed, draws);
    batches.run(
        1,
        observer,
        |draws, rng, _| draws.map(|_| draw(rng)).collect(),
        |_| false,
    )?;
    Ok(batches.kept)
}

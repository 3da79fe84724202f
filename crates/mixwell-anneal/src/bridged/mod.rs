//! Any bridge and kernel as a model for the estimators, with the kernel tuned at each temperature.

mod fit;
mod kernels;
mod per_temperature;

use mixwell_core::{
    Annealable, Base, Bridge, Candidate, Geometric, Gradient, Kernel, Model, Observer, Offers,
    Result, Role, Seed, Streams, Target, Warmup,
};
use mixwell_samplers::gradient::{Mala, OneStep};
use mixwell_samplers::metropolis::Metropolis;
use mixwell_samplers::{Coordinates, MetropolisHastings};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use kernels::{TwoScaleHamiltonian, TwoScaleWalk};
pub use per_temperature::PerTemperature;

use crate::smc::Pilot;
use crate::{Schedule, SmcSettings};

const PILOT_PARTICLES: u64 = 128;
/// The share of the effective sample size that each stage of the pilot keeps.
const PILOT_ESS: f64 = 0.7;
/// A scale goes at most as `beta^(-1/2)` away from a phase transition, so closer copies gain little.
const LEAST_RATIO: f64 = 1.25;

/// A bridge and a kernel as an [`Annealable`] model: all that [`log_z`](crate::log_z),
/// [`smc_log_z`](crate::smc_log_z) and [`pt_log_z`](crate::pt_log_z) need.
///
/// A pilot population goes along the bridge first. The kernel is [tuned](Kernel::tune) at its
/// temperatures and frozen, so no weight that counts depends on adaptation.
///
/// ```
/// use mixwell_anneal::{Bridged, Geometric, MultivariateNormal, Settings, Silent, from_fn, log_z};
///
/// let goal = from_fn(|x: &[f64]| -(x[0] - 2.0).abs() - (x[1] - x[0]).powi(2));
/// let base = MultivariateNormal::diagonal(vec![0.0; 2], vec![5.0; 2])?;
/// let model = Bridged::random_walk(Geometric::new(base, goal));
/// let report = log_z(&model, &Settings::new(), 1, &Silent)?;
/// assert!((report.log_z.value - (2.0 * std::f64::consts::PI.sqrt()).ln()).abs() < 0.15);
/// # Ok::<(), mixwell_anneal::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Bridged<B, K> {
    bridge: B,
    kernel: K,
    moves: u64,
    cost: f64,
}

/// What the pilot of a [`Bridged`] model found, for [`Ais`](crate::Ais), [`Smc`](crate::Smc) or
/// [`Ladders`](crate::Ladders).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tuned<K> {
    /// The frozen kernel.
    pub kernel: PerTemperature<K>,
    /// Temperatures that are equally hard to step between. [`Schedule::resized`] makes more of them.
    pub schedule: Schedule,
}

type Walk<M> = MetropolisHastings<TwoScaleWalk, Metropolis, <M as Model>::State>;

impl<B, G> Bridged<Geometric<B, G>, Walk<Geometric<B, G>>>
where
    B: Base<Point: Coordinates<Value = f64>>,
    G: Target<Point = B::Point>,
{
    /// A continuous target with no gradient, moved by a random walk with a learnt covariance.
    pub fn random_walk(bridge: Geometric<B, G>) -> Self {
        let dimension = dimension(bridge.base());
        Self {
            bridge,
            kernel: MetropolisHastings::new(TwoScaleWalk::default()),
            // A well-tuned walk forgets in about three steps for each dimension.
            moves: 3 * dimension.max(1),
            cost: 40.0 + 10.0 * dimension as f64,
        }
    }
}

impl<B, G> Bridged<Geometric<B, G>, TwoScaleHamiltonian<OneStep<Metropolis>>>
where
    B: Base<Point = Vec<f64>> + Gradient,
    G: Gradient<Point = Vec<f64>>,
{
    /// A continuous target with a gradient, moved by Langevin steps in a learnt metric.
    pub fn langevin(bridge: Geometric<B, G>) -> Self {
        let dimension = dimension(bridge.base()) as f64;
        Self {
            bridge,
            kernel: TwoScaleHamiltonian::new(Mala::new()),
            moves: dimension.sqrt().max(2.0) as u64,
            cost: 120.0 + 10.0 * dimension,
        }
    }
}

fn dimension(base: &impl Base<Point: Coordinates>) -> u64 {
    base.draw(&mut Seed::from(0).stream(0)).values().len() as u64
}

impl<B, K> Bridged<B, K> {
    /// The caller's own bridge and kernel.
    pub fn new(bridge: B, kernel: K) -> Self {
        Self {
            bridge,
            kernel,
            moves: 10,
            cost: 200.0,
        }
    }

    /// Sets about how many steps the kernel takes to forget where it was. The pilot makes that many
    /// at each temperature, and tunes for 128 times as long.
    pub fn moves(self, moves: u64) -> Self {
        Self { moves, ..self }
    }

    /// Sets about how many nanoseconds a step takes, by which the estimators limit their work. The
    /// default is that of a very cheap density.
    pub fn cost(self, nanoseconds: f64) -> Self {
        Self {
            cost: nanoseconds,
            ..self
        }
    }

    /// The bridge.
    pub fn bridge(&self) -> &B {
        &self.bridge
    }
}

impl<B, K> Bridged<B, K>
where
    B: Bridge<State: Send> + Clone + Sync,
    K: Kernel<B> + Clone + Sync,
{
    /// Runs the pilot.
    pub fn tune(&self, seed: impl Into<Seed>, observer: &dyn Observer) -> Result<Tuned<K>> {
        let (pilot, kernel) = self.pilot(seed.into(), observer)?;
        Ok(Tuned {
            kernel,
            schedule: pilot.schedule()?,
        })
    }

    fn pilot(
        &self,
        seed: Seed,
        observer: &dyn Observer,
    ) -> Result<(Pilot<B::State>, PerTemperature<K>)> {
        let seed = seed.child("tuning");
        let settings = SmcSettings::new()
            .particles(PILOT_PARTICLES)
            .moves(self.moves)
            .target_ess(PILOT_ESS);
        let mut pilot = Pilot::new(&self.bridge, &settings, seed)?;
        let (mut path, mut kernel) = (self.bridge.clone(), self.kernel.clone());
        let (rng, steps): (&mut Streams, _) =
            (&mut seed.streams(0..1)?, PILOT_PARTICLES * self.moves);

        // Fresh draws show the base's scales at once, however far they are from the kernel's guess.
        path.set_beta(0.0);
        for step in 0..steps {
            let state = &mut path.draw_base(rng)?;
            kernel.tune(&path, state, rng, Warmup { step, steps })?;
        }
        let mut copies = vec![(0.0, kernel.clone())];
        while pilot.beta() < 1.0 {
            pilot.cool(&mut path)?;
            let beta = pilot.beta();
            if beta == 1.0 || beta > LEAST_RATIO * copies[copies.len() - 1].0 {
                // One chain stays in one mode, whose shape suits a step better than the population's.
                let state = pilot.population.borrow_particle(0);
                for step in 0..steps {
                    kernel.tune(&path, state, rng, Warmup { step, steps })?;
                }
                copies.push((beta, kernel.clone()));
            }
            pilot.rejuvenate(&path, &kernel)?;
            pilot.report(observer)?;
        }
        Ok((pilot, PerTemperature::new(copies)?))
    }
}

impl<B, K> Annealable for Bridged<B, K>
where
    B: Bridge<State: Send + Sync + Serialize + DeserializeOwned> + Clone + Send + Sync,
    K: Kernel<B> + Clone + Send + Sync,
{
    fn offer<'a>(
        &'a self,
        offers: &mut impl Offers<'a>,
        seed: Seed,
        observer: &dyn Observer,
    ) -> Result<()> {
        offers.bridge(Candidate {
            name: "tuned".to_owned(),
            bridge: self.bridge.clone(),
            kernel: self.tune(seed, observer)?.kernel,
            cost: self.cost,
            role: Role::Primary,
        });
        Ok(())
    }
}

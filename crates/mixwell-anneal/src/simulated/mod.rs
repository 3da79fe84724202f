//! Simulated annealing.

mod cooling;
mod range;

use std::ops::Range;

use mixwell_core::{
    Bridge, Error, Kernel, Lanes, Observer, Result, Seed, State, Stream, Streams, Tempered,
    Tracker, from_fn,
};
use mixwell_samplers::MetropolisHastings;
use serde::{Deserialize, Serialize};

pub use cooling::Cooling;

use crate::Schedule;
use crate::path::powers;
use crate::walkers::{self, Crew, Walkers, check_weights};
use range::Scouts;

/// Searches for a point of least `energy`, from `start`, by the random changes that `neighbour` makes.
/// An energy of `+inf` rules a point out.
///
/// If the observer stops the searches, the result is the best seen so far. For moves that are priced
/// without a full evaluation, or for any other kernel, use [`SimulatedAnnealing`].
///
/// ```
/// use mixwell_anneal::{Cooling, Silent, minimize};
///
/// let disorder = |order: &Vec<i32>| order.iter().zip(0..).map(|(a, b)| f64::from((a - b).abs())).sum();
/// let exchange = |order: &mut Vec<i32>, rng: &mut mixwell_anneal::Stream| order.swap(rng.below(20), rng.below(20));
/// let best = minimize(disorder, exchange, (0..20).rev().collect(), &Cooling::new(), 1, &Silent)?;
/// assert!(best.energy == 0.0 && best.state.is_sorted());
/// # Ok::<(), mixwell_anneal::Error>(())
/// ```
pub fn minimize<P: Clone + Send + Sync>(
    energy: impl Fn(&P) -> f64 + Sync,
    neighbour: impl Fn(&mut P, &mut Stream) + Sync,
    start: P,
    settings: &Cooling,
    seed: impl Into<Seed>,
    observer: &dyn Observer,
) -> Result<Minimum<P>> {
    let path = powers(from_fn(|x: &P| -energy(x)));
    let kernel = MetropolisHastings::symmetric(&neighbour);
    let start = State::new(&path, start)?;
    let start = |_, _: &mut Streams| Ok(start.clone());
    let mut job =
        SimulatedAnnealing::from_starts(&path, &kernel, 1, start, settings, seed, observer)?;
    match job.run(&path, &kernel, observer) {
        Ok(()) | Err(Error::Stopped) => Ok(job.finish()?.map(|state| state.point)),
        Err(other) => Err(other),
    }
}

/// Independent searches for a state of least energy (Kirkpatrick, Gelatt and Vecchi 1983), which can
/// be stopped, saved and continued.
///
/// The energy is `log p_0(x) - log p_1(x)`, which for [`powers`](crate::path::powers) of a target is
/// minus its log density. Each search moves by the kernel while `beta` rises, and keeps the best
/// state that it has seen. The cost is one kernel step for each step of each search, and a pilot
/// unless the range of temperatures is given.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SimulatedAnnealing<S> {
    plan: Plan,
    blocks: Vec<Searches<S>>,
    /// A state of one lane, for the winner.
    winner: S,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Plan {
    schedule: Schedule,
    steps: u64,
    watch_every: u64,
}

/// The searches in the lanes of one state.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Searches<S> {
    walkers: Walkers<S>,
    best: S,
    least: Vec<f64>,
}

/// The best that the searches found. Nothing proves that no state is better.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Minimum<S> {
    /// The best state found, in one lane.
    pub state: S,
    /// Its energy.
    pub energy: f64,
    /// The least energy that each search saw.
    pub energies: Vec<f64>,
    /// The first and last inverse temperature.
    pub range: [f64; 2],
    /// Whether every search reached its end.
    pub finished: bool,
}

impl<S> Minimum<S> {
    /// How many searches reached the best energy, up to rounding. If few did, longer ones may beat it.
    pub fn hits(&self) -> usize {
        let is_hit = |energy: &&f64| **energy - self.energy <= 1e-13 * self.energy.abs();
        self.energies.iter().filter(is_hit).count()
    }

    /// The same outcome with its state converted.
    pub fn map<P>(self, convert: impl FnOnce(S) -> P) -> Minimum<P> {
        Minimum {
            state: convert(self.state),
            energy: self.energy,
            energies: self.energies,
            range: self.range,
            finished: self.finished,
        }
    }
}

impl<S: Lanes + Clone + Send> SimulatedAnnealing<S> {
    /// Searches that start at draws from the base of `bridge`.
    pub fn new<B, K>(
        bridge: &B,
        kernel: &K,
        settings: &Cooling,
        seed: impl Into<Seed>,
        observer: &dyn Observer,
    ) -> Result<Self>
    where
        B: Bridge<State = S> + Clone + Sync,
        K: Kernel<B> + Clone,
    {
        let start = |_, rng: &mut Streams| bridge.draw_base(rng);
        Self::from_starts(
            bridge,
            kernel,
            bridge.max_lanes(),
            start,
            settings,
            seed,
            observer,
        )
    }

    /// Searches on any path. `start(indices, streams)` makes the state for up to `max_lanes` of them.
    pub fn from_starts<T, K>(
        path: &T,
        kernel: &K,
        max_lanes: usize,
        start: impl Fn(Range<u64>, &mut Streams) -> Result<S> + Sync,
        settings: &Cooling,
        seed: impl Into<Seed>,
        observer: &dyn Observer,
    ) -> Result<Self>
    where
        T: Tempered<State = S> + Clone,
        K: Kernel<T> + Clone,
    {
        let seed = seed.into().child("simulated annealing");
        let spawn =
            |count, seed| Walkers::spawn("number of reads", 0..count, max_lanes, seed, &start);
        let schedule = settings.plan(|| {
            let steps = range::steps_per_level(settings.steps);
            let count = settings.reads.min(range::WALKERS);
            let most = count * steps * (range::MAX_LEVELS + 1);
            let scouts = Scouts {
                path: path.clone(),
                kernel: kernel.clone(),
                energy: Energy::of(path),
                blocks: Walkers::pack(count, max_lanes, seed.child("range"), &start)?,
                tracker: Tracker::new(observer, "finding temperatures", 0, most),
            };
            scouts.find_range(steps)
        })?;
        let energy = Energy::of(path);
        let begin = |walkers: Walkers<S>| {
            let mut least = vec![0.0; walkers.lanes()];
            energy
                .read(&walkers.state, &mut least)
                .map_err(|cause| walkers.blame(cause))?;
            Ok(Searches {
                best: walkers.state.clone(),
                least,
                walkers,
            })
        };
        Ok(Self {
            plan: Plan {
                schedule,
                steps: settings.steps,
                watch_every: settings.watch_every,
            },
            blocks: spawn(settings.reads, seed)?
                .into_iter()
                .map(begin)
                .collect::<Result<_>>()?,
            winner: spawn(1, seed)?.remove(0).state,
        })
    }

    /// The temperatures, over which the steps are spread evenly.
    pub fn schedule(&self) -> &Schedule {
        &self.plan.schedule
    }

    /// Takes every search to its end. After [`Error::Stopped`], the same call on this value or a
    /// saved copy gives the bits of an unbroken run.
    pub fn run<T, K>(&mut self, path: &T, kernel: &K, observer: &dyn Observer) -> Result<()>
    where
        T: Tempered<State = S> + Clone + Sync,
        K: Kernel<T> + Clone + Sync,
    {
        let (plan, energy) = (&self.plan, Energy::of(path));
        let [done, total] = walkers::progress(&self.blocks, plan.steps);
        let tracker = Tracker::new(observer, "cooling", done, total);
        let cool = |searches: &mut Searches<S>, path: &mut T, kernel: &mut K, until| {
            searches.cool(path, kernel, &energy, plan, until)
        };
        walkers::drive(&mut self.blocks, path, kernel, plan.steps, &tracker, cool)
    }

    /// The best state that each search has seen. Their lanes, in order, go with
    /// [`Minimum::energies`].
    pub fn best_states(&self) -> impl ExactSizeIterator<Item = &S> {
        self.blocks.iter().map(|block| &block.best)
    }

    /// The best that has been seen so far. It is an error if no state had a finite energy.
    pub fn finish(mut self) -> Result<Minimum<S>> {
        let mut energy = f64::INFINITY;
        for block in &self.blocks {
            for (lane, &least) in block.least.iter().enumerate() {
                if least < energy {
                    energy = least;
                    self.winner.copy_lane(0, &block.best, lane);
                }
            }
        }
        if energy == f64::INFINITY {
            return Err(Error::OutsideSupport);
        }
        Ok(Minimum {
            state: self.winner,
            energy,
            energies: self
                .blocks
                .iter()
                .flat_map(|block| &block.least)
                .copied()
                .collect(),
            range: [self.plan.schedule.start(), self.plan.schedule.end()],
            finished: self
                .blocks
                .iter()
                .all(|block| block.walkers.steps == self.plan.steps),
        })
    }
}

impl<S: Send> Crew for Searches<S> {
    type State = S;

    fn walkers(&self) -> &Walkers<S> {
        &self.walkers
    }
}

impl<S: Lanes> Searches<S> {
    fn cool<T: Tempered<State = S>, K: Kernel<T>>(
        &mut self,
        path: &mut T,
        kernel: &mut K,
        energy: &Energy<T>,
        plan: &Plan,
        until: u64,
    ) -> Result<()> {
        let Self {
            walkers,
            best,
            least,
        } = self;
        let mut energies = vec![0.0; least.len()];
        let next_look = |step: u64| (step / plan.watch_every + 1).saturating_mul(plan.watch_every);
        let mut look = next_look(walkers.steps);
        while walkers.steps < until {
            let (beta, level_end) = plan.level(walkers.steps);
            path.set_beta(beta);
            while walkers.steps < level_end.min(until) {
                kernel.step(path, &mut walkers.state, &mut walkers.streams)?;
                walkers.steps += 1;
                if walkers.steps < look.min(plan.steps) {
                    continue;
                }
                look = look.saturating_add(plan.watch_every);
                energy.read(&walkers.state, &mut energies)?;
                for (lane, (least, &energy)) in least.iter_mut().zip(&energies).enumerate() {
                    if energy < *least {
                        *least = energy;
                        best.copy_lane(lane, &walkers.state, lane);
                    }
                }
            }
        }
        Ok(())
    }
}

impl Plan {
    /// The temperature of the step that follows `done` others, and the count at which it changes.
    fn level(&self, done: u64) -> (f64, u64) {
        let (levels, steps) = (self.schedule.steps() as u128, u128::from(self.steps));
        let level = (u128::from(done + 1) * levels).div_ceil(steps);
        (
            self.schedule.betas()[level as usize],
            (level * steps / levels) as u64,
        )
    }
}

/// Reads energies off states, through a view of their path at `beta = 0`.
struct Energy<T>(T);

impl<T: Tempered> Energy<T> {
    fn of(path: &T) -> Self
    where
        T: Clone,
    {
        let mut view = path.clone();
        view.set_beta(0.0);
        Self(view)
    }

    #[inline]
    fn read(&self, state: &T::State, out: &mut [f64]) -> Result<()> {
        out.fill(0.0);
        self.0.add_log_ratio(state, 1.0, out);
        self.0.add_log_correction(state, out);
        check_weights(out)?;
        out.iter_mut().for_each(|value| *value = 0.0 - *value);
        Ok(())
    }
}

//! Non-reversible parallel tempering.

mod job;
mod ladder;
mod rungs;
mod tally;

use mixwell_core::{Bridge, Error, Kernel, Lanes, Model, Result, Streams, Tempered, Warmup};
use serde::{Deserialize, Serialize};

pub use job::{LadderResult, Ladders, thermodynamic_integration};
pub use rungs::Rungs;

use crate::Schedule;
use crate::walkers::check_count;

/// The most rungs of a ladder.
pub(crate) const MAX_RUNGS: usize = 4096;

/// A copy of a path at each temperature of a ladder: the model that [`ParallelTempering`] moves.
#[derive(Clone, Debug)]
pub struct Replicated<T: Tempered> {
    path: T,
    redraw: Option<Redraw<T>>,
}

type Redraw<T> = fn(&T, &mut Streams) -> Result<<T as Model>::State>;

impl<T: Tempered> Replicated<T> {
    /// Every rung is moved by the kernel. Each step clones `path`, so let it borrow what is large.
    pub fn new(path: T) -> Self {
        Self { path, redraw: None }
    }

    /// A rung at `beta = 0` is drawn afresh from the base at each step, which mixes perfectly.
    pub fn from_bridge(bridge: T) -> Self
    where
        T: Bridge,
    {
        Self {
            path: bridge,
            redraw: Some(T::draw_base),
        }
    }

    /// The path.
    pub fn path(&self) -> &T {
        &self.path
    }
}

impl<T: Tempered> Model for Replicated<T> {
    type State = Rungs<T::State>;
}

/// Parallel tempering with deterministic even and odd swaps (Okabe, Kawata, Okamoto and Mikami 2001;
/// Syed, Bouchard-Côté, Deligiannidis and Doucet 2022), around any kernel.
///
/// A step moves every rung once, then offers every other pair of neighbours the swap that is accepted
/// with probability `min(1, p_i(y) p_j(x) / (p_i(x) p_j(y)))`. It costs one inner step and one log
/// ratio for each rung, and reports the inner step of the cold one.
///
/// Warm-up tunes each rung's own copy of the kernel and, in its first half, moves the inner rungs until
/// all swaps are refused equally often. The lanes of one state share a ladder, and tune it together.
///
/// ```
/// use mixwell_anneal::path::powers;
/// use mixwell_anneal::{Chains, ParallelTempering, Replicated, Silent, State, from_fn};
/// use mixwell_samplers::MetropolisHastings;
///
/// let two_wells = powers(from_fn(|x: &f64| -20.0 * (x * x - 1.0).powi(2)));
/// let kernel = ParallelTempering::new(MetropolisHastings::random_walk(), 0.01, 6)?;
/// let start = |_, _: &mut _| kernel.start(|| State::new(&two_wells, 1.0));
/// let mut chains = Chains::new(0..2, kernel.clone(), 1, start)?;
/// let model = Replicated::new(two_wells.clone());
/// chains.warm_up(&model, 500, &Silent)?;
/// chains.advance(&model, 2000, &Silent)?;
/// assert!(chains.states().all(|rungs| rungs.round_trips()[0] > 50));
/// # Ok::<(), mixwell_anneal::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ParallelTempering<K> {
    betas: Vec<f64>,
    kernels: Vec<K>,
    tunes_ladder: bool,
    #[serde(skip)]
    ratios: Vec<f64>,
}

impl<K: Clone> ParallelTempering<K> {
    /// A ladder of 2 to 4,096 `rungs` from the inverse temperature `hottest` up to 1, which warm-up
    /// tunes. `hottest` may be 0 if the path has a distribution there.
    pub fn new(kernel: K, hottest: f64, rungs: usize) -> Result<Self> {
        check_count("number of rungs", rungs as u64, 2, MAX_RUNGS as u64)?;
        if !(0.0..1.0).contains(&hottest) {
            let problem = format!("{hottest} is not at least 0 and below 1");
            return Err(Error::invalid("hottest inverse temperature", problem));
        }
        let ladder = Schedule::new(vec![hottest, 1.0])?.resized(rungs - 1)?;
        Ok(Self {
            tunes_ladder: true,
            ..Self::fixed(kernel, &ladder)?
        })
    }

    /// A rung at each temperature of the rising `ladder`, which warm-up leaves alone.
    pub fn fixed(kernel: K, ladder: &Schedule) -> Result<Self> {
        check_ladder(ladder)?;
        Ok(Self {
            betas: ladder.betas().to_vec(),
            kernels: vec![kernel; ladder.betas().len()],
            tunes_ladder: false,
            ratios: Vec::new(),
        })
    }
}

fn check_ladder(ladder: &Schedule) -> Result<()> {
    check_count(
        "number of rungs",
        ladder.betas().len() as u64,
        2,
        MAX_RUNGS as u64,
    )?;
    match ladder.start() < ladder.end() {
        true => Ok(()),
        false => Err(Error::invalid(
            "ladder",
            "its inverse temperatures must rise",
        )),
    }
}

impl<K> ParallelTempering<K> {
    /// The rungs' inverse temperatures, hottest first.
    pub fn betas(&self) -> &[f64] {
        &self.betas
    }

    /// Each rung's kernel, with its tuning.
    pub fn kernels(&self) -> &[K] {
        &self.kernels
    }

    /// A state for this ladder, with each rung made by `start`.
    pub fn start<S: Lanes>(&self, mut start: impl FnMut() -> Result<S>) -> Result<Rungs<S>> {
        Rungs::new(self.betas.iter().map(|_| start()).collect::<Result<_>>()?)
    }

    fn scan<T>(
        &mut self,
        model: &Replicated<T>,
        rungs: &mut Rungs<T::State>,
        rng: &mut Streams,
        warmup: Option<Warmup>,
    ) -> Result<K::Info>
    where
        T: Tempered + Clone,
        K: Kernel<T>,
    {
        let mut last = None;
        let explore = |rung: usize, path: &T, state: &mut T::State, rng: &mut Streams| {
            match (model.redraw.filter(|_| path.beta() == 0.0), warmup) {
                (Some(redraw), _) => *state = redraw(path, rng)?,
                (None, Some(warmup)) => {
                    last = Some(self.kernels[rung].tune(path, state, rng, warmup)?);
                }
                (None, None) => last = Some(self.kernels[rung].step(path, state, rng)?),
            }
            Ok(())
        };
        rungs.scan(
            &mut model.path.clone(),
            &self.betas,
            rng,
            &mut self.ratios,
            explore,
        )?;
        last.ok_or_else(|| Error::invalid("ladder", "it has no rung above 0"))
    }
}

impl<T: Tempered + Clone, K: Kernel<T>> Kernel<Replicated<T>> for ParallelTempering<K> {
    type Info = K::Info;

    fn step(
        &mut self,
        model: &Replicated<T>,
        rungs: &mut Rungs<T::State>,
        rng: &mut Streams,
    ) -> Result<K::Info> {
        self.scan(model, rungs, rng, None)
    }

    fn tune(
        &mut self,
        model: &Replicated<T>,
        rungs: &mut Rungs<T::State>,
        rng: &mut Streams,
        warmup: Warmup,
    ) -> Result<K::Info> {
        let info = self.scan(model, rungs, rng, Some(warmup))?;
        let done = warmup.step + 1;
        // Rounds double in length, and the last ends halfway.
        let ends_round = done >= 4 && done < warmup.steps && {
            let halvings = (warmup.steps / done).ilog2();
            halvings > 0 && warmup.steps >> halvings == done
        };
        if self.tunes_ladder && ends_round {
            self.betas = ladder::level(&self.betas, &rungs.rejection_rates(), self.betas.len() - 1);
        }
        if ends_round || warmup.is_last() {
            rungs.clear_record();
        }
        Ok(info)
    }
}

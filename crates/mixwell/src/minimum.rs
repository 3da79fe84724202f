//! The state of least energy of a model, by simulated annealing.
//!
//! ```
//! use mixwell::Silent;
//! use mixwell::ebm::ising::{Ising, Problem};
//! use mixwell::minimum::{Settings, minimize};
//!
//! let pentagon = Ising::from_terms(Problem::MaxCut, 5, (0..5).map(|i| (i, (i + 1) % 5, 1.0)))?;
//! let best = minimize(&pentagon, &Settings::new(), 1, &Silent)?;
//! assert_eq!(pentagon.cuts(&[best.energy]), Some(vec![4.0]));
//! # Ok::<(), mixwell::Error>(())
//! ```

pub use mixwell_anneal::Minimum;
use mixwell_anneal::{Cooling, SimulatedAnnealing};
use mixwell_core::{Error, Kernel, Observer, Result, Seed, Streams, Tempered};
use mixwell_ebm::factor::{FactorPath, Gibbs};
use mixwell_ebm::ising::{IsingPath, Problem, SpinModel, Spins, Sweep};
use mixwell_ebm::{FactorGraph, Ising, Rbm};
use serde::{Deserialize, Serialize};

/// The most reads times variables.
pub const MAX_VALUES: u64 = 1 << 30;
/// Finding the energies of spins and keeping the best costs about as much as a sweep.
const SWEEPS_BETWEEN_LOOKS: u64 = 32;

/// Settings for [`minimize`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    reads: u64,
    sweeps: u64,
    range: Option<[f64; 2]>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            reads: 64,
            sweeps: 1000,
            range: None,
        }
    }
}

impl Settings {
    /// 64 reads of 1,000 sweeps, over temperatures that suit the model.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the number of independent searches.
    pub fn reads(self, reads: u64) -> Self {
        Self { reads, ..self }
    }

    /// Sets how often a search updates each variable.
    pub fn sweeps(self, sweeps: u64) -> Self {
        Self { sweeps, ..self }
    }

    /// Cools from the inverse temperature `hot` to `cold`, in geometric progression.
    pub fn range(self, hot: f64, cold: f64) -> Self {
        Self {
            range: Some([hot, cold]),
            ..self
        }
    }

    /// Without a range of its own or a `known` one, it leaves that to a pilot.
    fn cooling(&self, variables: usize, known: Option<[f64; 2]>) -> Result<Cooling> {
        if self.reads.saturating_mul(variables as u64) > MAX_VALUES {
            let fault = format!(
                "{} of {variables} variables are over the limit of {MAX_VALUES} values",
                self.reads
            );
            return Err(Error::invalid("number of reads", fault));
        }
        let cooling = Cooling::new().reads(self.reads).steps(self.sweeps);
        Ok(match self.range.or(known) {
            Some([hot, cold]) => cooling.range(hot, cold),
            None => cooling,
        })
    }
}

/// A family of models that [`minimize`] can search.
pub trait Minimize {
    /// Does the work of [`minimize`].
    fn minimize(
        &self,
        settings: &Settings,
        seed: Seed,
        observer: &dyn Observer,
    ) -> Result<Minimum<Vec<i32>>>;
}

/// Searches for the state of `model` with the least energy, which is the most probable one. The state
/// has a value for each variable: for an RBM, its visible units and then its hidden ones.
///
/// If the observer stops the searches, the result is the best seen so far. Before they have begun,
/// it is [`Error::Stopped`].
pub fn minimize(
    model: &impl Minimize,
    settings: &Settings,
    seed: impl Into<Seed>,
    observer: &dyn Observer,
) -> Result<Minimum<Vec<i32>>> {
    model.minimize(settings, seed.into(), observer)
}

impl Minimize for Ising {
    fn minimize(
        &self,
        settings: &Settings,
        seed: Seed,
        observer: &dyn Observer,
    ) -> Result<Minimum<Vec<i32>>> {
        let cooling = settings
            .cooling(self.sites(), self.cooling_range())?
            .watch_every(SWEEPS_BETWEEN_LOOKS);
        let (path, kernel) = (IsingPath::new(self), Sweep::Metropolis);
        let job = SimulatedAnnealing::new(&path, &kernel, &cooling, seed, observer)?;
        let found = finish(job, &path, &kernel, observer)?;
        let value = |spin| self.problem().value(spin).into();
        Ok(found.map(|state| state.spins(0).map(value).collect()))
    }
}

impl Minimize for Rbm {
    /// The joint energy `-v'Wh - b'v - c'h` is a QUBO.
    fn minimize(
        &self,
        settings: &Settings,
        seed: Seed,
        observer: &dyn Observer,
    ) -> Result<Minimum<Vec<i32>>> {
        let (visible, hidden) = (self.visible_units(), self.hidden_units());
        let weights = self.weights().iter().enumerate();
        let pairs =
            weights.map(|(index, weight)| (index / hidden, visible + index % hidden, -weight));
        let biases = self
            .visible_bias()
            .iter()
            .chain(self.hidden_bias())
            .enumerate();
        let terms = pairs.chain(biases.map(|(unit, bias)| (unit, unit, -bias)));
        Ising::from_terms(Problem::Qubo, visible + hidden, terms)?
            .minimize(settings, seed, observer)
    }
}

impl Minimize for FactorGraph {
    fn minimize(
        &self,
        settings: &Settings,
        seed: Seed,
        observer: &dyn Observer,
    ) -> Result<Minimum<Vec<i32>>> {
        let cooling = settings.cooling(self.variables(), None)?;
        let (path, kernel) = (FactorPath::new(self), Gibbs::default());
        let (lanes, start) = (FactorPath::MAX_LANES, |_, rng: &mut Streams| {
            path.start(rng)
        });
        let job = SimulatedAnnealing::from_starts(
            &path, &kernel, lanes, start, &cooling, seed, observer,
        )?;
        let found = finish(job, &path, &kernel, observer)?;
        Ok(found.map(|state| state.assignment(0).map(|value| value as i32).collect()))
    }
}

fn finish<T, K>(
    mut job: SimulatedAnnealing<T::State>,
    path: &T,
    kernel: &K,
    observer: &dyn Observer,
) -> Result<Minimum<T::State>>
where
    T: Tempered<State: Clone + Send> + Clone + Sync,
    K: Kernel<T> + Clone + Sync,
{
    match job.run(path, kernel, observer) {
        Ok(()) | Err(Error::Stopped) => job.finish(),
        Err(other) => Err(other),
    }
}

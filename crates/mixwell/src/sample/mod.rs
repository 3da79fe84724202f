//! Draws from an energy-based model, spaced as widely as convergence needs.
//!
//! Chains cool from a random start to the temperature asked for. They are then judged on their log
//! density and a few random projections of their state, which tell modes apart without tripping over
//! variables that seldom change. If they have not converged, that stretch becomes warm-up and they run
//! four times as long, up to a ceiling on work.

mod families;
mod job;
mod log;

use mixwell_core::{Chains, Error, Kernel, Observer, Result, Seed, Streams, Tempered};
use mixwell_diagnostics::{Draws, Summary};
#[cfg(feature = "io")]
use mixwell_io::{Checkpoint, Fingerprint};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use job::{Context, Job};
use log::{MONITORS, Projections};

/// The most values in all the draws together.
pub const MAX_VALUES: usize = 1 << 27;

/// Settings for [`sample`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    chains: usize,
    draws: usize,
    beta: f64,
    thin: Option<u64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            chains: 8,
            draws: 1000,
            beta: 1.0,
            thin: None,
        }
    }
}

impl Settings {
    /// Eight chains of 1,000 draws from the model itself.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the number of chains.
    pub fn chains(self, chains: usize) -> Self {
        Self { chains, ..self }
    }

    /// Sets the draws kept from each chain.
    pub fn draws(self, draws: u64) -> Self {
        let draws = draws.try_into().unwrap_or(usize::MAX);
        Self { draws, ..self }
    }

    /// Draws from `exp(-beta E)`.
    pub fn beta(self, beta: f64) -> Self {
        Self { beta, ..self }
    }

    /// Fixes the sweeps from one draw to the next, in place of widening them until the chains converge.
    pub fn thin(self, sweeps: u64) -> Self {
        Self {
            thin: Some(sweeps),
            ..self
        }
    }

    fn check(&self, variables: usize) -> Result<()> {
        if !(self.beta >= 0.0 && self.beta <= 1e6) {
            return Err(Error::invalid(
                "beta",
                format!("{} is not between 0 and 1e6", self.beta),
            ));
        }
        for (name, value, most) in [
            ("number of chains", self.chains as u64, 1 << 14),
            ("number of draws", self.draws as u64, MAX_VALUES as u64),
            ("thinning", self.thin.unwrap_or(1), 1 << 30),
        ] {
            if !(1..=most).contains(&value) {
                return Err(Error::invalid(
                    name,
                    format!("{value} is not between 1 and {most}"),
                ));
            }
        }
        let values = (self.chains * self.draws).saturating_mul(variables.max(MONITORS));
        if values > MAX_VALUES {
            let problem =
                format!("all the chains would hold {values} values, and the limit is {MAX_VALUES}");
            return Err(Error::invalid("number of draws", problem));
        }
        Ok(())
    }
}

/// The outcome of [`sample`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Samples {
    /// Chains, draws in each, and variables.
    pub shape: [usize; 3],
    /// The variables' values in that order: an RBM's visible units, spins, or a network's states.
    pub values: Vec<f64>,
    /// The diagnostics of the monitored quantities, with the verdict.
    pub summary: Summary,
    /// The sweeps from one draw to the next.
    pub thin: u64,
    /// The sweeps that each chain made before its first draw.
    pub warmup: u64,
    monitors: Vec<Vec<f64>>,
    names: Vec<String>,
}

impl Samples {
    /// The draws, for diagnostics or for writing.
    pub fn draws(&self) -> Result<Draws<'_>> {
        Draws::new(&self.values, self.shape)
    }

    /// What convergence was judged on: the log density, up to a constant, and the projections.
    pub fn monitors(&self) -> Result<Draws<'_>> {
        Draws::from_chains(&self.monitors, MONITORS)?.names(&self.names)
    }
}

/// Draws from `model`, and judges whether the chains converged.
///
/// ```
/// use mixwell::ebm::Rbm;
/// use mixwell::sample::{Settings, sample};
/// use mixwell::Silent;
///
/// let rbm = Rbm::new(vec![1.5, -2.0, 0.5, 3.0], vec![0.0, -1.0], vec![0.3, 0.1])?;
/// let samples = sample(&rbm, &Settings::new().draws(100), 1, &Silent)?;
/// assert!(samples.summary.is_converged() && samples.shape == [8, 100, 2]);
/// # Ok::<(), mixwell::Error>(())
/// ```
pub fn sample(
    model: &impl Sampleable,
    settings: &Settings,
    seed: impl Into<Seed>,
    observer: &dyn Observer,
) -> Result<Samples> {
    model.sample(Sampler {
        settings,
        seed: seed.into().child("sample"),
        observer,
        #[cfg(feature = "io")]
        saving: None,
    })
}

/// As [`sample`], continuing from `checkpoint` if it exists, and saving to it.
///
/// Asking for more draws than were saved extends the chains, at the spacing that they settled on.
#[cfg(feature = "io")]
pub fn sample_with_checkpoint(
    model: &(impl Sampleable + Serialize),
    settings: &Settings,
    seed: u64,
    checkpoint: &Checkpoint,
    observer: &dyn Observer,
) -> Result<Samples> {
    let job = Fingerprint::new("sampling", seed).with("model", model)?;
    let job = job.with("settings", &settings.clone().draws(0))?;
    model.sample(Sampler {
        settings,
        seed: Seed::from(seed).child("sample"),
        observer,
        saving: Some((checkpoint, &job)),
    })
}

/// A family of models that [`sample`] takes.
pub trait Sampleable {
    /// Gives `sampler` the model's [`Dynamics`].
    fn sample(&self, sampler: Sampler<'_>) -> Result<Samples>;
}

/// How a model's chains start, move and are read.
pub struct Dynamics<T, K, Start, Read> {
    /// The model at any temperature.
    pub path: T,
    /// One sweep.
    pub kernel: K,
    /// The most chains that should share a state.
    pub max_lanes: usize,
    /// Roughly the nanoseconds that a sweep of one chain takes.
    pub cost: f64,
    /// The number of values in a draw.
    pub variables: usize,
    /// Makes a dispersed state with a lane for each stream.
    pub start: Start,
    /// Writes the values of one lane of a state.
    pub read: Read,
}

/// The run that the caller of [`sample`] asked for, waiting for a model.
pub struct Sampler<'a> {
    settings: &'a Settings,
    seed: Seed,
    observer: &'a dyn Observer,
    #[cfg(feature = "io")]
    saving: Option<(&'a Checkpoint, &'a Fingerprint)>,
}

impl Sampler<'_> {
    /// Runs the chains.
    pub fn run<T, K, Start, Read>(self, dynamics: Dynamics<T, K, Start, Read>) -> Result<Samples>
    where
        T: Tempered<State: Send + Serialize + DeserializeOwned> + Sync,
        K: Kernel<T> + Clone + Send + Sync + Serialize + DeserializeOwned,
        Start: Fn(&T, &mut Streams) -> Result<T::State> + Sync,
        Read: Fn(&T::State, usize, &mut [f64]) + Sync,
    {
        let Self {
            settings,
            seed,
            observer,
            ..
        } = self;
        let Dynamics {
            path,
            kernel,
            max_lanes,
            cost,
            variables,
            start,
            read,
        } = dynamics;
        settings.check(variables)?;
        let chains = Chains::in_blocks(
            0..settings.chains as u64,
            max_lanes,
            kernel,
            seed,
            |_, rng| start(&path, rng),
        )?;
        let mut job = Job::new(chains, settings);
        let projections = Projections::new(variables, seed.child("projections"));
        let mut context = Context {
            settings,
            path,
            read,
            cost,
            projections,
        };
        #[cfg(feature = "io")]
        if let Some((checkpoint, fingerprint)) = self.saving {
            job = checkpoint.load(fingerprint)?.unwrap_or(job);
            let run = |job: &mut Job<T::State, K>, observer: &dyn Observer| {
                job.run(&mut context, observer)
            };
            let summary = checkpoint.run(fingerprint, &mut job, run, observer)?;
            return Ok(job.finish(summary, variables));
        }
        let summary = job.run(&mut context, observer)?;
        Ok(job.finish(summary, variables))
    }
}

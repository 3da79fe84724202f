//! Log Z with checkpoints, and across processes.

use std::path::{Path, PathBuf};

use mixwell_anneal::estimator::{self, Estimator, Part, Report};
use mixwell_anneal::replicates::{self, ReplicateEstimator, SavedReplicates};
use mixwell_core::{Annealable, Error, Observer, Result};
use mixwell_io::{Checkpoint, Fingerprint, Shard, check_writable, read_shards};
use serde::{Deserialize, Serialize};

use super::searches::{Remembering, Searches};
use super::{Annealer, Base, LogZ, Method, Partition, Settings};

const JOB: &str = "log Z";

/// The files of a long estimate: its checkpoint, and where its shard goes. Neither changes a bit of
/// the result.
///
/// ```
/// use mixwell::ebm::Rbm;
/// use mixwell::io::{Checkpoint, Shard};
/// use mixwell::logz::{LongRun, Settings, log_z, merge};
/// use mixwell::Silent;
///
/// # let folder = tempfile::tempdir()?;
/// # let path = |name: String| folder.path().join(name);
/// let rbm = Rbm::new(vec![1.5, -2.0, 0.5, 3.0], vec![0.0, -1.0], vec![0.3, 0.1])?;
/// let settings = Settings::new().pass(100, 50);
/// for index in 0..3 {
///     LongRun::new()
///         .checkpoint(Checkpoint::new(path(format!("{index}.ckpt"))))
///         .shard(Shard::new(index, 3)?, path(format!("{index}.shard")))
///         .log_z(&rbm, None, &settings, 7, &Silent)?;
/// }
/// let (merged, _seed) = merge((0..3).map(|index| path(format!("{index}.shard"))))?;
/// assert_eq!(merged, log_z(&rbm, None, &settings, 7, &Silent)?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct LongRun {
    checkpoint: Option<Checkpoint>,
    shard: Option<(Shard, PathBuf)>,
}

/// What a checkpoint holds.
#[derive(Default, Serialize, Deserialize)]
struct Saved {
    searches: Searches,
    work: Work,
}

#[derive(Default, Serialize, Deserialize)]
enum Work {
    #[default]
    None,
    Exact(f64),
    Ais(estimator::Saved),
    Replicates(Box<SavedReplicates>),
}

/// What a shard holds.
#[derive(Serialize, Deserialize)]
struct Share {
    base: Base,
    part: Part,
}

impl LongRun {
    /// No files.
    pub fn new() -> Self {
        Self::default()
    }

    /// Continues from `checkpoint` if it exists, and saves to it. An exact sum is saved only once it
    /// is finished.
    pub fn checkpoint(self, checkpoint: Checkpoint) -> Self {
        Self {
            checkpoint: Some(checkpoint),
            ..self
        }
    }

    /// Makes only this shard's runs of a [pass](Settings::pass), and writes them to `out` for
    /// [`merge`]. If the work is stopped, nothing is written and the result is [`Error::Stopped`].
    pub fn shard(self, shard: Shard, out: impl Into<PathBuf>) -> Self {
        Self {
            shard: Some((shard, out.into())),
            ..self
        }
    }

    /// As [`log_z`](super::log_z). A shard returns the estimate from its own runs.
    pub fn log_z<M: Partition<Data: Serialize> + Serialize>(
        &self,
        model: &M,
        data: Option<&M::Data>,
        settings: &Settings,
        seed: u64,
        observer: &dyn Observer,
    ) -> Result<LogZ> {
        if self.checkpoint.is_none() && self.shard.is_none() {
            return super::log_z(model, data, settings, seed, observer);
        }
        settings.check()?;
        let whole = Fingerprint::new(JOB, seed)
            .with("model", model)?
            .with("data", &data)?
            .with("settings", settings)?;
        let (mut job, mut settings) = (whole.clone(), settings.clone());
        if let Some((shard, out)) = &self.shard {
            let runs = settings.estimator.runs();
            let runs =
                runs.ok_or_else(|| Error::invalid("shard", "it needs a number of runs and steps"))?;
            settings.estimator = settings.estimator.part(shard.range(runs.end)?);
            job = job.with("shard", shard)?;
            check_writable(out)?;
        }

        let mut saved = Saved::default();
        if let Some(checkpoint) = &self.checkpoint {
            match checkpoint.load(&job)? {
                Some(Saved {
                    work: Work::Exact(log_z),
                    ..
                }) => return Ok(LogZ::exact(log_z)),
                Some(earlier) => saved = earlier,
                None => checkpoint.save(&job, &saved)?,
            }
        }
        let keeper = Keeper {
            files: self,
            job: &job,
            whole: &whole,
            saved,
        };
        let annealer = Annealer {
            settings: &settings,
            seed: seed.into(),
            observer,
            keeper: Some(keeper),
        };
        let found = super::find(model, data, annealer)?;
        if let (Some(checkpoint), Method::Exact) = (&self.checkpoint, found.method) {
            let work = Work::Exact(found.log_z.value);
            checkpoint.save(
                &job,
                &Saved {
                    work,
                    ..Saved::default()
                },
            )?;
        }
        Ok(found)
    }
}

/// Log Z from every shard of one pass, given in any order, with the seed that they share. It has the
/// bits of the same pass made by one process.
pub fn merge(paths: impl IntoIterator<Item: AsRef<Path>>) -> Result<(LogZ, u64)> {
    let (job, shares) = read_shards::<Share>(JOB, paths)?;
    let base = shares.first().map_or(Base::Auto, |share| share.base);
    let report = estimator::merge(shares.into_iter().map(|share| share.part))?;
    Ok((LogZ::annealed(Method::Ais, base, report), job.seed()))
}

/// Anneals for a [`LongRun`], once the model's family has chosen what to anneal.
pub(super) struct Keeper<'a> {
    files: &'a LongRun,
    job: &'a Fingerprint,
    /// The job of all the shards together.
    whole: &'a Fingerprint,
    saved: Saved,
}

impl Keeper<'_> {
    pub(super) fn run(
        self,
        model: &impl Annealable,
        settings: &Settings,
        observer: &dyn Observer,
    ) -> Result<Report> {
        let Self {
            files,
            job,
            whole,
            saved,
        } = self;
        let model = Remembering::new(model, saved.searches);
        let mut estimator = AnyEstimator::new(&model, settings, job.seed(), observer)?;
        estimator.restore(saved.work)?;
        let snapshot = |estimator: &AnyEstimator<'_>| {
            Ok(Saved {
                searches: model.searches(),
                work: estimator.save()?,
            })
        };
        let outcome = match &files.checkpoint {
            Some(checkpoint) => checkpoint.run_with_snapshots(
                job,
                &mut estimator,
                AnyEstimator::run,
                snapshot,
                observer,
            ),
            None => estimator.run(observer),
        };
        let report = match outcome {
            Err(Error::Stopped) => estimator.report(),
            outcome => outcome,
        }?;
        if let (AnyEstimator::Ais(estimator), Some((shard, out))) = (&estimator, &files.shard) {
            let (base, part) = (settings.base, estimator.part()?);
            shard.write(out, whole, &Share { base, part })?;
        }
        Ok(report)
    }
}

enum AnyEstimator<'a> {
    Ais(Estimator<'a>),
    Replicates(ReplicateEstimator<'a>),
}

impl<'a> AnyEstimator<'a> {
    fn new(
        model: &'a impl Annealable,
        settings: &Settings,
        seed: u64,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let method = match settings.method {
            Method::Smc => replicates::Method::Smc,
            Method::Pt => replicates::Method::ParallelTempering,
            _ => return Estimator::new(model, &settings.estimator, seed, observer).map(Self::Ais),
        };
        ReplicateEstimator::new(model, method, &settings.estimator, seed, observer)
            .map(Self::Replicates)
    }

    fn run(&mut self, observer: &dyn Observer) -> Result<Report> {
        match self {
            Self::Ais(estimator) => estimator.run(observer),
            Self::Replicates(estimator) => estimator.run(observer),
        }
    }

    fn report(&self) -> Result<Report> {
        match self {
            Self::Ais(estimator) => estimator.report(),
            Self::Replicates(estimator) => estimator.report(),
        }
    }

    fn save(&self) -> Result<Work> {
        match self {
            Self::Ais(estimator) => estimator.save().map(Work::Ais),
            Self::Replicates(estimator) => estimator.save().map(Box::new).map(Work::Replicates),
        }
    }

    fn restore(&mut self, work: Work) -> Result<()> {
        match (self, work) {
            (_, Work::None) => Ok(()),
            (Self::Ais(estimator), Work::Ais(saved)) => estimator.restore(saved),
            (Self::Replicates(estimator), Work::Replicates(saved)) => estimator.restore(*saved),
            _ => Err(Error::invalid(
                "saved estimate",
                "it was made by another method",
            )),
        }
    }
}

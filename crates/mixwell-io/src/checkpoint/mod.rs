//! Saving long jobs as they run, and sharing them among machines.

mod file;
mod fingerprint;
mod shard;

use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use mixwell_core::{Error::Stopped, Observer, Progress};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Cause, Result};
use file::{Header, Verified};
pub use fingerprint::Fingerprint;
pub use shard::{Shard, read_shards};

/// The file in which a job keeps its state, which may be any serde value.
///
/// Each save replaces the file whole, so a crash at any moment leaves the last one. A file that is
/// damaged, or belongs to another job, is refused and left as it is.
///
/// ```
/// use mixwell_io::core::{Observer, Silent, Tracker};
/// use mixwell_io::{Checkpoint, Fingerprint};
///
/// /// A job that can be stopped and called again.
/// fn count(done: &mut u64, observer: &dyn Observer) -> mixwell_io::core::Result<()> {
///     Tracker::new(observer, "counting", *done, 1000).in_pieces(*done..1000, 1, |piece| {
///         *done = piece.end;
///         Ok(())
///     })
/// }
///
/// # let folder = tempfile::tempdir()?;
/// let checkpoint = Checkpoint::new(folder.path().join("count.ckpt"));
/// let job = Fingerprint::new("counting", 7).with("goal", &1000)?;
/// let mut done = checkpoint.load(&job)?.unwrap_or(0);
/// checkpoint.run(&job, &mut done, count, &Silent)?;
/// assert_eq!(checkpoint.load(&job)?, Some(1000));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Checkpoint {
    path: PathBuf,
    interval: Duration,
}

impl From<crate::Error> for mixwell_core::Error {
    fn from(error: crate::Error) -> Self {
        Self::user(error)
    }
}

impl Checkpoint {
    /// A checkpoint at `path`, saved once a minute.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            interval: Duration::from_secs(60),
        }
    }

    /// Sets the time from the end of one save to the start of the next.
    pub fn every(self, interval: Duration) -> Self {
        Self { interval, ..self }
    }

    /// Where the file is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The seed of the job that was saved, if the file exists.
    pub fn seed(&self) -> Result<Option<u64>> {
        Ok(self.read()?.map(|file| file.header.fingerprint.seed()))
    }

    /// The state that `job` last saved, if the file exists.
    pub fn load<T: DeserializeOwned>(&self, job: &Fingerprint) -> Result<Option<T>> {
        let state = |file: Verified| {
            match file.header.fingerprint.difference(job) {
            None => file.value(),
            Some(difference) => Err(file.refuse(format!(
                "this checkpoint is from another job: {difference}; to start afresh, remove it or name another file"
            ))),
        }
        };
        self.read()?.map(state).transpose()
    }

    fn read(&self) -> Result<Option<Verified>> {
        match Verified::read(&self.path, "checkpoint") {
            Ok(file) if file.header.shard.is_some() => {
                Err(file.refuse("this is a finished shard, not a checkpoint"))
            }
            Err(error) if matches!(&error.cause, Cause::Io(cause) if cause.kind() == io::ErrorKind::NotFound) => {
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    /// Replaces the file with `state`.
    pub fn save(&self, job: &Fingerprint, state: &impl Serialize) -> Result<()> {
        self.write(job, state).map(drop)
    }

    fn write(&self, job: &Fingerprint, state: &impl Serialize) -> Result<u128> {
        file::write(
            &self.path,
            &Header {
                fingerprint: job.clone(),
                shard: None,
            },
            state,
        )
    }

    /// Calls `run` on `state` until it is done, saving at the start, at each interval, at the end and
    /// when `observer` stops it. If `run` fails, the last save stands.
    ///
    /// To save, it stops `run` through its observer and then calls it again, as every long job in
    /// mixwell allows. A stage that starts afresh when stopped is given longer until it finishes.
    pub fn run<S: Serialize, T>(
        &self,
        job: &Fingerprint,
        state: &mut S,
        run: impl FnMut(&mut S, &dyn Observer) -> mixwell_core::Result<T>,
        observer: &dyn Observer,
    ) -> mixwell_core::Result<T> {
        self.drive(state, run, |state| Ok(self.write(job, state)?), observer)
    }

    /// As [`run`](Self::run), for a job that borrows its model and so saves a `snapshot` of itself.
    pub fn run_with_snapshots<S, V: Serialize, T>(
        &self,
        job: &Fingerprint,
        state: &mut S,
        run: impl FnMut(&mut S, &dyn Observer) -> mixwell_core::Result<T>,
        snapshot: impl Fn(&S) -> mixwell_core::Result<V>,
        observer: &dyn Observer,
    ) -> mixwell_core::Result<T> {
        self.drive(
            state,
            run,
            |state| Ok(self.write(job, &snapshot(state)?)?),
            observer,
        )
    }

    fn drive<S, T>(
        &self,
        state: &mut S,
        mut run: impl FnMut(&mut S, &dyn Observer) -> mixwell_core::Result<T>,
        save: impl Fn(&S) -> mixwell_core::Result<u128>,
        observer: &dyn Observer,
    ) -> mixwell_core::Result<T> {
        let (mut checksum, mut allowed) = (save(state)?, self.interval);
        loop {
            let (started, was_told_to_stop) = (Instant::now(), AtomicBool::new(false));
            let timer = |progress: Progress<'_>| {
                if observer.observe(progress).is_break() {
                    was_told_to_stop.store(true, Relaxed);
                }
                match was_told_to_stop.load(Relaxed) || started.elapsed() >= allowed {
                    true => ControlFlow::Break(()),
                    false => ControlFlow::Continue(()),
                }
            };
            let outcome = run(state, &timer);
            let spent = started.elapsed();
            if !matches!(outcome, Ok(_) | Err(Stopped)) {
                return outcome;
            }
            let earlier = std::mem::replace(&mut checksum, save(state)?);
            if outcome.is_ok() || was_told_to_stop.load(Relaxed) || spent < allowed {
                return outcome;
            }
            allowed = if checksum == earlier {
                2 * spent
            } else {
                self.interval
            };
        }
    }
}

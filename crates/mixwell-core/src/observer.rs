//! Progress reports and cancellation.

use std::ops::{ControlFlow, Range};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rayon::prelude::*;

use crate::{Error, Result};

/// How far a long call has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// What is being done. A call may pass through several stages, each counted from zero.
    pub stage: &'a str,
    /// Work completed in this stage.
    pub done: u64,
    /// All the work of this stage.
    pub total: u64,
}

impl Progress<'_> {
    /// The same counts under another name, for a caller that knows more of what the work is for.
    pub fn in_stage(self, stage: &str) -> Progress<'_> {
        Progress { stage, ..self }
    }
}

/// Watches a long call from its worker threads, about a hundred times a second, and may stop it.
///
/// Any `Fn(Progress) -> ControlFlow<()>` is an observer.
pub trait Observer: Sync {
    /// Returns `Break` to end the call with [`Error::Stopped`].
    fn observe(&self, progress: Progress<'_>) -> ControlFlow<()>;
}

impl<F: Fn(Progress<'_>) -> ControlFlow<()> + Sync> Observer for F {
    fn observe(&self, progress: Progress<'_>) -> ControlFlow<()> {
        self(progress)
    }
}

/// The observer that shows nothing and never stops a run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Silent;

impl Observer for Silent {
    fn observe(&self, _: Progress<'_>) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

/// Counts one stage's work across threads and relays it to an [`Observer`]. It is for those who
/// write drivers.
pub struct Tracker<'a> {
    observer: &'a dyn Observer,
    stage: &'a str,
    total: u64,
    done: AtomicU64,
    halted: AtomicBool,
}

impl<'a> Tracker<'a> {
    const REPORT_EVERY: Duration = Duration::from_millis(10);

    /// A stage of `total` units of work, `done` of which an earlier call completed.
    pub fn new(observer: &'a dyn Observer, stage: &'a str, done: u64, total: u64) -> Self {
        Self {
            observer,
            stage,
            total,
            done: done.into(),
            halted: false.into(),
        }
    }

    /// Reports more work done. Fails with [`Error::Stopped`] once the stage has been halted.
    pub fn add(&self, work: u64) -> Result<()> {
        let done = self.done.fetch_add(work, Relaxed) + work;
        let progress = Progress {
            stage: self.stage,
            done,
            total: self.total,
        };
        if self.observer.observe(progress).is_break() {
            self.halted.store(true, Relaxed);
        }
        self.check()
    }

    fn check(&self) -> Result<()> {
        if self.halted.load(Relaxed) {
            Err(Error::Stopped)
        } else {
            Ok(())
        }
    }

    /// Calls `run` on consecutive pieces of `steps`, reporting `work_per_step` for each step.
    ///
    /// The pieces grow until one is long enough to hide the cost of a report, so where they are cut
    /// depends on the clock, and `run` must give the same result however they are cut.
    pub fn in_pieces(
        &self,
        steps: Range<u64>,
        work_per_step: u64,
        mut run: impl FnMut(Range<u64>) -> Result<()>,
    ) -> Result<()> {
        let (mut start, mut length, mut unreported) = (steps.start, 1u64, 0);
        let mut last_report = Instant::now();
        while start < steps.end {
            let end = steps.end.min(start.saturating_add(length));
            run(start..end)?;
            unreported += (end - start) * work_per_step;
            start = end;
            let elapsed = last_report.elapsed();
            if elapsed < Self::REPORT_EVERY && start < steps.end {
                length = length.saturating_mul(4);
                continue;
            }
            if elapsed > 4 * Self::REPORT_EVERY {
                length = length.div_ceil(2);
            }
            self.add(std::mem::take(&mut unreported))?;
            last_report = Instant::now();
        }
        Ok(())
    }

    /// Runs `work` on every item in parallel. A failure halts the rest, and is what is returned in
    /// preference to the [`Error::Stopped`] that they then give.
    pub fn for_each<I: IntoParallelIterator>(
        &self,
        items: I,
        work: impl Fn(I::Item) -> Result<()> + Sync,
    ) -> Result<()> {
        let outcomes = items.into_par_iter().map(|item| {
            self.check()?;
            work(item).inspect_err(|_| self.halted.store(true, Relaxed))
        });
        outcomes.reduce(
            || Ok(()),
            |earlier, later| match (earlier, later) {
                (Ok(()), later) | (Err(Error::Stopped), later @ Err(_)) => later,
                (earlier, _) => earlier,
            },
        )
    }
}

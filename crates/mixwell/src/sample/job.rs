//! The chains of [`sample`](super::sample), as a job that can be stopped, saved and extended.

use mixwell_core::{Chains, Error, Kernel, Observer, Progress, Result, Tempered};
use mixwell_diagnostics::{Criteria, Draws, Summary, summarize};
use serde::{Deserialize, Serialize};

use super::log::{self, Log, MONITORS, Projections, Scribe, Spacing};
use super::{Samples, Settings};

/// The fewest points of each chain that convergence is judged on.
const LEAST_POINTS: u64 = 1000;
const COOLING_STAGES: u64 = 100;
const SWEEPS_PER_STAGE: u64 = 10;
/// The nanoseconds of one core, by the model's formula, beyond which the spacing is not widened.
const CEILING: f64 = 10e9;

/// What a job needs and does not save.
pub(super) struct Context<'a, T, Read> {
    pub(super) settings: &'a Settings,
    pub(super) path: T,
    pub(super) read: Read,
    pub(super) cost: f64,
    pub(super) projections: Projections,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Job<S, K> {
    chains: Chains<S, K>,
    logs: Vec<Log>,
    warmup: u64,
    draws: usize,
    spacing: Spacing,
    /// Whether the spacing is final, so that more draws add to those made.
    is_settled: bool,
}

fn spacing(thin: u64, draws: usize) -> Spacing {
    let draws = draws as u64;
    Spacing {
        draws: thin,
        monitors: (thin * draws / LEAST_POINTS.max(draws)).max(1),
    }
}

impl<S: Send, K: Send> Job<S, K> {
    pub(super) fn new(chains: Chains<S, K>, settings: &Settings) -> Self {
        let thin = settings
            .thin
            .unwrap_or(LEAST_POINTS.div_ceil(settings.draws as u64));
        Self {
            chains,
            logs: vec![Log::default(); settings.chains],
            warmup: COOLING_STAGES * SWEEPS_PER_STAGE,
            draws: settings.draws,
            spacing: spacing(thin, settings.draws),
            is_settled: settings.thin.is_some(),
        }
    }

    /// Makes the draws that the job began with, and then any more that are now asked for.
    pub(super) fn run<T, Read>(
        &mut self,
        context: &mut Context<'_, T, Read>,
        observer: &dyn Observer,
    ) -> Result<Summary>
    where
        T: Tempered<State = S> + Sync,
        K: Kernel<T>,
        Read: Fn(&S, usize, &mut [f64]) + Sync,
    {
        let Context {
            settings,
            path,
            read,
            cost,
            projections,
        } = context;
        if settings.draws < self.draws {
            let problem = format!(
                "the checkpoint is for {}, and can only be extended",
                self.draws
            );
            return Err(Error::invalid("number of draws", problem));
        }
        let cooling = |progress: Progress<'_>| observer.observe(progress.in_stage("warm-up"));
        for stage in 1..=COOLING_STAGES {
            // The second half is at the final temperature.
            path.set_beta(settings.beta * (2.0 * stage as f64 / COOLING_STAGES as f64).min(1.0));
            self.chains
                .advance(&*path, stage * SWEEPS_PER_STAGE, &cooling)?;
        }
        loop {
            let sweeps = self.spacing.draws * self.draws as u64;
            let mut unassigned = &mut self.logs[..];
            let mut scribes: Vec<_> = (self.chains.blocks().iter())
                .filter_map(|block| {
                    let logs = unassigned.split_off_mut(..block.streams.lanes())?;
                    let made = block.steps - self.warmup;
                    Some(Scribe::new(
                        &*path,
                        &*read,
                        projections,
                        self.spacing,
                        logs,
                        made,
                    ))
                })
                .collect();
            self.chains
                .record(&*path, self.warmup + sweeps, &mut scribes, observer)?;

            let (monitors, names): (Vec<_>, _) =
                (self.logs.iter().map(Log::monitors).collect(), log::names());
            let summary = summarize(
                &Draws::from_chains(&monitors, MONITORS)?.names(&names)?,
                &Criteria::new(),
                observer,
            )?;
            let is_affordable = 4.0 * *cost * (settings.chains as u64 * sweeps) as f64 <= CEILING;
            self.is_settled |= summary.is_converged() || !is_affordable;
            if !self.is_settled {
                self.warmup += sweeps;
                self.spacing = spacing(4 * self.spacing.draws, self.draws);
                self.logs.fill(Log::default());
            } else if self.draws < settings.draws {
                self.draws = settings.draws;
            } else {
                return Ok(summary);
            }
        }
    }

    pub(super) fn finish(mut self, summary: Summary, variables: usize) -> Samples {
        Samples {
            shape: [self.logs.len(), self.draws, variables],
            monitors: self.logs.iter_mut().map(Log::take_monitors).collect(),
            values: Log::join_draws(self.logs),
            summary,
            thin: self.spacing.draws,
            warmup: self.warmup,
            names: log::names(),
        }
    }
}

//! Log Z to a tolerance by SMC or parallel tempering, for any [`Annealable`] model.
//!
//! Both work in rounds of independent replicates. Each round is sized from the one before, and the
//! estimate is the last one's alone.

mod route;

use mixwell_core::{Annealable, Error, Estimate, Observer, Result, Seed};
use mixwell_diagnostics::weights::{self, WeightReason};
use serde::{Deserialize, Serialize};

use crate::estimator::{BridgeRecord, Budget, Pass, Report, Settings, respect_bound};
use crate::offered::Offered;
use crate::{LogWeights, Reason};
use route::Runner;

/// Fewer replicates say too little about their spread.
const MIN_REPLICATES: usize = 8;
/// The rise between rounds, in standard errors, that shows the estimate has not settled.
const CLEAR_RISE: f64 = 3.5;

/// Estimates log Z of `model` to the tolerance in `settings` by [`Smc`](crate::Smc) along its first
/// primary bridge. See [`ReplicateEstimator`].
pub fn smc_log_z(
    model: &impl Annealable,
    settings: &Settings,
    seed: impl Into<Seed>,
    observer: &dyn Observer,
) -> Result<Report> {
    ReplicateEstimator::new(model, Method::Smc, settings, seed, observer)?.run_and_report(observer)
}

/// Estimates log Z of `model` to the tolerance in `settings` by the stepping stones of
/// [`Ladders`](crate::Ladders) along its first primary bridge. See [`ReplicateEstimator`].
pub fn pt_log_z(
    model: &impl Annealable,
    settings: &Settings,
    seed: impl Into<Seed>,
    observer: &dyn Observer,
) -> Result<Report> {
    ReplicateEstimator::new(model, Method::ParallelTempering, settings, seed, observer)?
        .run_and_report(observer)
}

/// What a [`ReplicateEstimator`] replicates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Method {
    /// 32 populations, with more steps and particles in each round.
    Smc,
    /// 16 ladders, which are retuned and run for longer in each round.
    ParallelTempering,
}

/// An estimate by SMC or parallel tempering, which can be stopped, saved and continued.
///
/// Rounds grow until one is reliable and within the tolerance, or the ceiling on work is reached. In
/// the [`Report`] a pass is a round, its weights are the replicates' estimates, and its steps are
/// temperatures for SMC and scans for parallel tempering. The model's lower bound is respected, but
/// its other bridges are not tried, so [`log_z`](crate::log_z) is safer where modes may be hidden.
pub struct ReplicateEstimator<'a> {
    runner: Box<dyn Runner + 'a>,
    record: BridgeRecord,
    lower_bound: Option<f64>,
    budget: Budget,
    method: Method,
    seed: Seed,
    is_finished: bool,
}

/// What a [`ReplicateEstimator`] has done so far.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavedReplicates {
    method: Method,
    record: BridgeRecord,
    /// The work under way, whose type only the bridge knows.
    work: Vec<u8>,
}

impl<'a> ReplicateEstimator<'a> {
    /// Takes the model's offers, which may involve a search or tuning.
    pub fn new(
        model: &'a impl Annealable,
        method: Method,
        settings: &Settings,
        seed: impl Into<Seed>,
        observer: &dyn Observer,
    ) -> Result<Self> {
        settings.check()?;
        if settings.is_fixed_pass() {
            let problem = "only AIS makes a pass of given runs and steps";
            return Err(Error::invalid("settings", problem));
        }
        let seed = seed.into().child("replicates");
        let mut offers = Offered::new();
        model.offer(&mut offers, seed.child("offers"), observer)?;
        let first = offers.first_primary()?;
        let (record, runner) = (offers.records.remove(first), offers.runners.remove(first));
        let budget = Budget::new(settings, record.cost);
        Ok(Self {
            runner,
            record,
            lower_bound: offers.lower_bound,
            budget,
            method,
            seed,
            is_finished: false,
        })
    }

    /// Makes rounds until the tolerance or the ceiling is reached. After [`Error::Stopped`], calling
    /// it again goes on from where it was.
    pub fn run(&mut self, observer: &dyn Observer) -> Result<Report> {
        let ceiling = self.budget.ceiling / self.record.cost;
        while let Some(growth) = self.next_growth(ceiling) {
            let round = self.runner.round(
                self.method,
                self.seed,
                self.record.passes.last(),
                growth,
                ceiling,
                observer,
            )?;
            self.record.passes.push(round);
        }
        self.is_finished = true;
        self.report()
    }

    fn run_and_report(mut self, observer: &dyn Observer) -> Result<Report> {
        match self.run(observer) {
            Err(Error::Stopped) => self.report(),
            outcome => outcome,
        }
    }

    /// How many times the last round's work the next should be, if there should be one.
    fn next_growth(&self, ceiling: f64) -> Option<f64> {
        let Some(log_z) = self.latest() else {
            return Some(1.0);
        };
        let shortfall = self.budget.shortfall(&log_z);
        let wanted = match log_z.is_reliable() {
            true if shortfall <= 1.0 => return None,
            true => (1.5 * shortfall).clamp(2.0, 8.0),
            false => 4.0,
        };
        let [spent, last] = self.runner.sweeps().map(|sweeps| sweeps as f64);
        let affordable = (ceiling - spent) / last;
        // If no round could follow the next one, it takes all that is left.
        let growth = if affordable < 3.0 * wanted && !log_z.is_reliable() {
            affordable
        } else {
            wanted.min(affordable)
        };
        (growth >= 1.5 && self.runner.can_grow(growth)).then_some(growth)
    }

    /// The last round's estimate, judged against the one before.
    fn latest(&self) -> Option<Estimate<Reason>> {
        let (last, before) = self.record.passes.split_last()?;
        let mut log_z = last.log_z.clone();
        match before.last() {
            None => log_z.verdict.failures.push(Reason::OnlyPiloted),
            Some(earlier) => {
                let rise = log_z.value - earlier.log_z.value;
                if rise > CLEAR_RISE * log_z.std_error.hypot(earlier.log_z.std_error).max(1e-6) {
                    let (from_steps, to_steps) = (earlier.steps, last.steps);
                    log_z.verdict.failures.push(Reason::StillRising {
                        rise,
                        from_steps,
                        to_steps,
                    });
                }
            }
        }
        if let Some(bound) = self.lower_bound {
            respect_bound(&mut log_z, bound);
        }
        Some(log_z)
    }

    /// The estimate from the last round that finished, or [`Error::Stopped`] if there is none.
    pub fn report(&self) -> Result<Report> {
        let (mut log_z, last): (_, &Pass) = self
            .latest()
            .zip(self.record.passes.last())
            .ok_or(Error::Stopped)?;
        if !self.is_finished {
            log_z.verdict.warnings.push(Reason::Stopped {
                finished: last.runs(),
            });
        }
        self.budget.note_shortfall(&mut log_z);
        Ok(Report {
            log_z,
            chosen: 0,
            ess: last.ess,
            sweeps: self.runner.sweeps()[0],
            lower_bound: self.lower_bound,
            bridges: vec![self.record.clone()],
        })
    }

    /// Everything that [`restore`](Self::restore) needs.
    pub fn save(&self) -> Result<SavedReplicates> {
        Ok(SavedReplicates {
            method: self.method,
            record: self.record.clone(),
            work: self.runner.save()?,
        })
    }

    /// Continues from the work of an estimator that had the same model, settings and seed.
    pub fn restore(&mut self, saved: SavedReplicates) -> Result<()> {
        if (saved.method, &saved.record.name) != (self.method, &self.record.name) {
            return Err(Error::invalid(
                "saved estimate",
                "it was made by another method or bridge",
            ));
        }
        self.runner.restore(&saved.work)?;
        (self.record, self.is_finished) = (saved.record, false);
        Ok(())
    }
}

/// Log Z from independent replicates that each estimate Z without bias.
///
/// They are too few for a fit to their tail, but each is itself an average, so they must agree.
pub(crate) fn pool(replicates: &LogWeights) -> Result<Estimate<Reason>> {
    let (mut log_z, count) = (replicates.log_z()?, replicates.values.len());
    log_z.verdict.warnings.clear();
    log_z
        .verdict
        .failures
        .retain(|reason| *reason == Reason::Weights(WeightReason::AllZero));
    let ess = weights::ess(&replicates.values)?;
    if count < MIN_REPLICATES {
        log_z.verdict.failures.push(Reason::FewReplicates {
            count,
            needed: MIN_REPLICATES,
        });
    } else if ess > 0.0 && ess < 0.7 * count as f64 {
        log_z
            .verdict
            .failures
            .push(Reason::ReplicatesDisagree { ess, count });
    }
    Ok(log_z)
}

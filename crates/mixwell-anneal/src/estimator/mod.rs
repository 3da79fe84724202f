//! Log Z to a tolerance, for any [`Annealable`] model.
//!
//! The estimator pilots every bridge that the model offers, refitting the schedule each time. It then
//! spends fresh runs on the most efficient primary bridge, so that no choice biases the estimate, and
//! gives a full pass to any other bridge whose pilot came out higher. What to run next, and the
//! verdict, are functions of the passes made so far, so a stopped estimate continues to the same bits.

mod conclusion;
mod evidence;
mod fit;
mod part;
mod plan;
mod route;
mod settings;

use mixwell_core::{Annealable, Error, Estimate, Observer, Progress, Result, Role, Seed, Silent};
use serde::{Deserialize, Serialize};

use crate::offered::Offered;
use crate::{Reason, Schedule};
pub(crate) use conclusion::respect_bound;
pub use evidence::{BridgeRecord, Pass};
pub use part::{Part, merge};
pub(crate) use plan::Budget;
use plan::Plan;
use route::Runner;
pub use settings::Settings;

/// Estimates log Z of `model` to the tolerance in `settings`. See [`Estimator`].
///
/// If the observer stops the work, the report comes from the passes that finished and says so. With
/// none finished the result is [`Error::Stopped`].
pub fn log_z(
    model: &impl Annealable,
    settings: &Settings,
    seed: impl Into<Seed>,
    observer: &dyn Observer,
) -> Result<Report> {
    let (mut estimator, was_stopped) = Estimator::gather(model, settings, seed.into(), observer)?;
    if was_stopped {
        return estimator.glimpse();
    }
    match estimator.run(observer) {
        Err(Error::Stopped) => estimator.report(),
        outcome => outcome,
    }
}

/// An estimate of log Z with everything that it rests on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The estimate. Its verdict says whether the interval, at whatever width, can be believed.
    pub log_z: Estimate<Reason>,
    /// The index in `bridges` of the one whose last pass gave the estimate.
    pub chosen: usize,
    /// The effective sample size of that pass.
    pub ess: f64,
    /// Kernel steps made, over all runs and pilots.
    pub sweeps: u64,
    /// The best lower bound that the model proved.
    pub lower_bound: Option<f64>,
    /// Every pass along every bridge.
    pub bridges: Vec<BridgeRecord>,
}

/// An estimate in progress, which can be stopped, saved and continued.
pub struct Estimator<'a> {
    routes: Offered<Box<dyn Runner + 'a>>,
    budget: Budget,
    seed: Seed,
}

/// What an [`Estimator`] has done so far.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Saved {
    bridges: Vec<BridgeRecord>,
    /// The pass that was under way, whose type only its bridge knows.
    unfinished: Option<Vec<u8>>,
}

impl<'a> Estimator<'a> {
    /// Takes the model's offers, which may involve a search or tuning.
    pub fn new(
        model: &'a impl Annealable,
        settings: &Settings,
        seed: impl Into<Seed>,
        observer: &dyn Observer,
    ) -> Result<Self> {
        match Self::gather(model, settings, seed.into(), observer)? {
            (estimator, false) => Ok(estimator),
            (_, true) => Err(Error::Stopped),
        }
    }

    /// The estimator of the offers made, and whether the observer cut them short.
    fn gather(
        model: &'a impl Annealable,
        settings: &Settings,
        seed: Seed,
        observer: &dyn Observer,
    ) -> Result<(Self, bool)> {
        settings.check()?;
        let (seed, mut routes) = (seed.child("log Z"), Offered::new());
        let was_stopped = match model.offer(&mut routes, seed.child("offers"), observer) {
            Err(Error::Stopped) if plan::leader(&routes.records).is_some() => true,
            outcome => outcome.map(|()| false)?,
        };
        routes.first_primary()?;
        let primaries = routes
            .records
            .iter()
            .filter(|bridge| bridge.role == Role::Primary);
        let cost = primaries.map(|bridge| bridge.cost).fold(0.0, f64::max);
        let budget = Budget::new(settings, cost);
        Ok((
            Self {
                routes,
                budget,
                seed,
            },
            was_stopped,
        ))
    }

    /// A rough estimate from the first pilot, if that takes under a second, for work that was stopped
    /// before any pass.
    fn glimpse(&mut self) -> Result<Report> {
        let is_brief = |plan: &Plan| {
            let sweeps = plan.steps as u64 * (plan.runs.end - plan.runs.start);
            plan.is_pilot && sweeps as f64 * self.routes.records[plan.bridge].cost < 1e9
        };
        let plan = self.next_plan().filter(is_brief).ok_or(Error::Stopped)?;
        self.execute(&plan, &Silent)?;
        self.report()
    }

    /// Makes passes until the tolerance or the ceiling is reached. After [`Error::Stopped`], calling
    /// it again goes on from where it was.
    pub fn run(&mut self, observer: &dyn Observer) -> Result<Report> {
        while let Some(plan) = self.next_plan() {
            self.execute(&plan, observer)?;
        }
        self.report()
    }

    fn execute(&mut self, plan: &Plan, observer: &dyn Observer) -> Result<()> {
        let record = &mut self.routes.records[plan.bridge];
        let (pass, kind) = (plan.pass, if plan.is_pilot { "pilot" } else { "annealing" });
        let schedule = match self.budget.fixed_pass {
            Some(_) => Schedule::linear(plan.steps)?,
            None => fit::schedule(record.passes[..pass].last(), plan.steps)?,
        };
        let seed = self.seed.nth(plan.bridge as u64).nth(pass as u64);
        let stage = format!("{kind}: {}, {} steps", record.name, plan.steps);
        let named = |progress: Progress<'_>| observer.observe(progress.in_stage(&stage));
        let weights =
            self.routes.runners[plan.bridge].pass(schedule, plan.runs.clone(), seed, &named)?;
        record.add(pass, plan.steps, plan.is_pilot, weights)
    }

    /// The estimate from the passes that have finished, or [`Error::Stopped`] if there are none.
    pub fn report(&self) -> Result<Report> {
        let Offered {
            records,
            lower_bound,
            ..
        } = &self.routes;
        conclusion::conclude(
            records,
            *lower_bound,
            &self.budget,
            self.next_plan().is_some(),
        )
    }

    /// Everything that [`restore`](Self::restore) needs.
    pub fn save(&self) -> Result<Saved> {
        let unfinished = self
            .next_plan()
            .map(|plan| self.routes.runners[plan.bridge].save());
        Ok(Saved {
            bridges: self.routes.records.clone(),
            unfinished: unfinished.transpose()?,
        })
    }

    /// Continues from the work of an estimator that had the same model, settings and seed.
    pub fn restore(&mut self, saved: Saved) -> Result<()> {
        if !self
            .routes
            .records
            .iter()
            .map(|bridge| &bridge.name)
            .eq(saved.bridges.iter().map(|bridge| &bridge.name))
        {
            return Err(Error::invalid(
                "saved estimate",
                "it was made with other bridges",
            ));
        }
        self.routes.records = saved.bridges;
        match self.next_plan().zip(saved.unfinished) {
            Some((plan, bytes)) => self.routes.runners[plan.bridge].restore(&bytes),
            None => Ok(()),
        }
    }

    fn next_plan(&self) -> Option<Plan> {
        self.budget.next_plan(&self.routes.records)
    }
}

//! Running many chains until they can be believed.

mod reason;
mod record;
mod sample;
mod settings;
mod shard;
mod start;
mod statistics;
mod trace;

use std::ops::Range;

use mixwell_diagnostics::{DrawsReason, summarize};
use serde::{Deserialize, Serialize};

pub use reason::Reason;
pub use record::{Parameters, Sampled, Sink};
pub use sample::Sample;
pub use settings::Settings;
pub use start::Start;
pub use statistics::{Acceptance, KernelReport, KernelStatistic, StepInfo};

use crate::{Chains, Error, Kernel, Observer, Result, Seed};
use sample::Table;
use trace::{Layout, Scribe, Trace};

/// A warm-up is long enough if as many steps again are worth this many independent draws per chain.
const TRIAL_ESS_PER_CHAIN: f64 = 25.0;

/// Runs `kernel` on `model` as `settings` say, on the rayon pool, and diagnoses the draws.
///
/// ```
/// use mixwell_samplers::{MetropolisHastings, Settings, Silent, Start, from_fn, sample};
///
/// let target = from_fn(|x: &[f64]| -0.5 * ((x[0] - 3.0).powi(2) + (100.0 * x[1]).powi(2)));
/// let kernel = MetropolisHastings::random_walk();
/// let draws = sample(&target, kernel, Start::random(2), &Settings::new(), 1, &Silent)?;
/// assert!(draws.is_converged() && (draws.mean("0")?.value - 3.0).abs() < 0.2);
/// # Ok::<(), mixwell_samplers::Error>(())
/// ```
pub fn sample<'a, M, K>(
    model: &M,
    kernel: K,
    start: impl Into<Start<'a, M::Point>>,
    settings: &Settings,
    seed: impl Into<Seed>,
    observer: &dyn Observer,
) -> Result<Sample>
where
    M: Sampled<State: Send, Point: Sync + 'a> + Sync,
    K: Kernel<M, Info: StepInfo> + Clone + Send + Sync,
{
    Run::new(model, kernel, start, settings, seed)?.run(model, observer)
}

/// Chains with states `S`, kernels `K` and step info `I`, as a job that can be stopped, saved,
/// continued and extended. [`sample`] is the one-call form.
///
/// A run of open length tries its warm-up with as many steps again, and if those are too strongly
/// correlated it discards them and warms up for four times as long. It then draws until the
/// criteria are met or the ceiling is hit. No draw is made while a kernel adapts.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound(
    serialize = "S: Serialize, K: Serialize",
    deserialize = "S: Deserialize<'de>, K: Deserialize<'de>"
))]
pub struct Run<S, K, I: StepInfo> {
    settings: Settings,
    chains: Chains<S, K>,
    traces: Vec<Trace<I::Tally>>,
    parameters: usize,
    /// The length of the latest warm-up, from whose start the chains count their steps.
    warmup: u64,
    /// The steps before that.
    discarded: u64,
    /// The draws at which the run is next judged.
    goal: u64,
    /// Whether the draws now being made are a trial of the warm-up.
    on_trial: bool,
}

impl<S: Send, K: Clone + Send + Sync, I: StepInfo> Run<S, K, I> {
    /// Starts the chains. A start outside the support is an error here, before any step.
    pub fn new<'a, M>(
        model: &M,
        kernel: K,
        start: impl Into<Start<'a, M::Point>>,
        settings: &Settings,
        seed: impl Into<Seed>,
    ) -> Result<Self>
    where
        M: Sampled<State = S, Point: Sync + 'a> + Sync,
        K: Kernel<M, Info = I>,
    {
        let chains = 0..settings.chains as u64;
        Self::with_chains(model, kernel, start.into(), settings, chains, seed.into())
    }

    fn with_chains<M>(
        model: &M,
        kernel: K,
        start: Start<'_, M::Point>,
        settings: &Settings,
        chains: Range<u64>,
        seed: Seed,
    ) -> Result<Self>
    where
        M: Sampled<State = S, Point: Sync> + Sync,
    {
        settings.check()?;
        let chains = Chains::new(chains, kernel, seed, |k, rng| model.start(&start, k, rng))?;
        let mut row = Vec::new();
        model.record(&chains.blocks()[0].state, &mut row);
        let parameters = row.len() / model.walkers().max(1);
        check_names(&settings.names, parameters)?;
        let warmup = settings.first_warmup();
        Ok(Self {
            settings: settings.clone(),
            traces: vec![Trace::new(settings.thin); chains.blocks().len()],
            chains,
            parameters,
            warmup,
            discarded: 0,
            goal: settings.first_draws(warmup),
            on_trial: settings.longer_warmup(warmup).is_some(),
        })
    }

    /// Runs to the end. After [`Error::Stopped`], calling it again on this value or on a saved copy
    /// gives the bits of an unbroken run.
    pub fn run<M>(&mut self, model: &M, observer: &dyn Observer) -> Result<Sample>
    where
        M: Sampled<State = S> + Sync,
        K: Kernel<M, Info = I>,
    {
        self.drive(model, &mut [] as &mut [fn(&[f64]) -> Result<()>], observer)
    }

    /// As [`run`](Self::run), in constant memory: each chain's draws go to its own sink, and the
    /// result is made from the few that are [kept](Settings::keep). Continue it only by `stream`.
    pub fn stream<M>(
        &mut self,
        model: &M,
        sinks: &mut [impl Sink + Send],
        observer: &dyn Observer,
    ) -> Result<Sample>
    where
        M: Sampled<State = S> + Sync,
        K: Kernel<M, Info = I>,
    {
        if sinks.len() != self.traces.len() {
            let problem = format!("{} given for {} chains", sinks.len(), self.traces.len());
            return Err(Error::invalid("sinks", problem));
        }
        self.drive(model, sinks, observer)
    }

    /// Asks for `more` draws in each chain than the run was to make, from the next call that runs it.
    pub fn extend(&mut self, more: u64) -> Result<()> {
        if self.on_trial {
            return Err(Error::invalid("extension", "the run is still warming up"));
        }
        let goal = self.goal.saturating_add(more);
        let mut settings = self.settings.clone();
        match settings.draws {
            Some(_) => settings.draws = Some(goal),
            None => settings.max_draws = settings.max_draws.max(goal),
        }
        settings.check()?;
        (self.settings, self.goal) = (settings, goal);
        Ok(())
    }

    /// The chains, with their present states and tuned kernels.
    pub fn chains(&self) -> &Chains<S, K> {
        &self.chains
    }

    fn drive<M>(
        &mut self,
        model: &M,
        sinks: &mut [impl Sink + Send],
        observer: &dyn Observer,
    ) -> Result<Sample>
    where
        M: Sampled<State = S> + Sync,
        K: Kernel<M, Info = I>,
    {
        let (width, is_streamed) = (self.parameters * model.walkers().max(1), !sinks.is_empty());
        let layout = Layout {
            parameters: self.parameters,
            width,
            capacity: self.settings.capacity(width, is_streamed),
            thin: self.settings.thin,
        };
        loop {
            let mut sinks = sinks.iter_mut().filter(|_| !self.on_trial);
            let scribes = self
                .traces
                .iter_mut()
                .map(|trace| Scribe::new(model, layout, self.goal, trace, sinks.next()));
            let mut scribes = scribes.collect::<Result<Vec<_>>>()?;
            self.chains.warm_up(model, self.warmup, observer)?;
            let until = self.warmup + self.goal * layout.thin;
            self.chains.record(model, until, &mut scribes, observer)?;

            let mut sample = self.diagnose(layout, observer)?;
            if self.on_trial && self.ends_trial(&sample, is_streamed) {
                continue;
            }
            if self.settings.draws.is_some() || meets_criteria(&sample) {
                return Ok(sample);
            }
            if self.goal == self.settings.max_draws {
                let ceiling = Reason::CeilingReached { draws: self.goal };
                sample.verdict.warnings.push(ceiling);
                return Ok(sample);
            }
            let shortfall = self.settings.criteria.min_ess / least_ess(&sample);
            let growth = 1.5f64.max(1.2 * shortfall).min(4.0);
            self.goal = self
                .settings
                .max_draws
                .min((growth * self.goal as f64).ceil() as u64);
        }
    }

    /// Judges the warm-up by its trial. Returns whether the trial's draws are discarded.
    fn ends_trial(&mut self, trial: &Sample, is_streamed: bool) -> bool {
        let enough =
            TRIAL_ESS_PER_CHAIN.min(0.2 * trial.summary.draws as f64) * trial.summary.chains as f64;
        let longer = self
            .settings
            .longer_warmup(self.warmup)
            .filter(|_| least_ess(trial) < enough);
        self.on_trial = longer.is_some_and(|steps| self.settings.longer_warmup(steps).is_some());
        // A sink has seen none of the trial, so a streamed run starts its draws afresh.
        let discards = longer.is_some() || is_streamed;
        if discards {
            self.discarded += self.warmup + self.goal * self.settings.thin;
            self.warmup = longer.unwrap_or(0);
            self.goal = longer.map_or(self.goal, |steps| self.settings.first_draws(steps));
            self.traces.fill(Trace::new(self.settings.thin));
            self.chains
                .blocks_mut()
                .iter_mut()
                .for_each(|block| block.steps = 0);
        }
        discards
    }

    fn diagnose(&self, layout: Layout, observer: &dyn Observer) -> Result<Sample> {
        let rows = self.traces.iter().map(|trace| &trace.values[..]);
        let table = Table::new(rows, layout, &self.settings.names)?;
        let summary = summarize(&table.draws()?, &self.settings.criteria, observer)?;
        let mut report = KernelReport::default();
        let tallies: Vec<_> = self.traces.iter().map(|trace| &trace.tally).collect();
        I::report(&tallies, &mut report);

        let mut verdict = summary.verdict.clone().map(Reason::Draws);
        // Constant draws are no fault in a file, but here they mean that the kernel did nothing.
        let nothing_varies = Reason::Draws(DrawsReason::NothingVaries);
        if let Some(place) = verdict
            .warnings
            .iter()
            .position(|reason| *reason == nothing_varies)
        {
            verdict.warnings.remove(place);
            verdict.failures.push(Reason::NeverMoved);
        } else if let Some(constant) = summary.parameters.iter().find(|found| found.is_constant()) {
            let name = constant.name.clone();
            verdict.warnings.push(Reason::Constant { name });
        }
        verdict.failures.extend(report.verdict.failures);
        verdict.warnings.extend(report.verdict.warnings);
        Ok(Sample {
            summary,
            statistics: report.statistics,
            verdict,
            warmup: self.discarded + self.warmup,
            steps: self.goal * layout.thin,
            thin: self.traces[0].stride,
            table,
        })
    }
}

/// Whether more draws are of no use. What the kernel holds against a run, they would not mend.
fn meets_criteria(sample: &Sample) -> bool {
    sample.summary.is_converged() && !sample.verdict.failures.contains(&Reason::NeverMoved)
}

/// The smallest effective sample size, or 0 if there is none.
fn least_ess(sample: &Sample) -> f64 {
    let judged = sample
        .summary
        .parameters
        .iter()
        .filter(|found| found.is_judged());
    judged
        .filter_map(|found| found.least_ess())
        .reduce(f64::min)
        .unwrap_or(0.0)
}

fn check_names(names: &[String], parameters: usize) -> Result<()> {
    let distinct = names.iter().collect::<std::collections::HashSet<_>>().len();
    if parameters == 0 {
        return Err(Error::invalid("point", "it has no parameters"));
    }
    match names.is_empty() || (names.len() == parameters && distinct == parameters) {
        true => Ok(()),
        false => Err(Error::invalid(
            "names",
            format!(
                "{parameters} distinct ones are needed, and {} were given",
                names.len()
            ),
        )),
    }
}

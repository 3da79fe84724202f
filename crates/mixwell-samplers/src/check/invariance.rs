//! A statistical test that exact draws stay exact.

use std::fmt::Debug;

use mixwell_core::statrs::function::beta::beta_reg;
use serde::{Deserialize, Serialize};

use super::{Fault, evaluate, judge_state};
use crate::direct::collect;
use crate::{
    Error, Kernel, Observer, Parameters, Result, Seed, State, Stream, Streams, Target, Verdict,
};

/// The quantiles at which crossings are counted.
const LEVELS: [f64; 7] = [0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98];
/// The separate draws that place those quantiles.
const PILOT_DRAWS: usize = 500;

/// The settings of [`invariance`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trials {
    draws: usize,
    steps: u64,
    false_alarms: f64,
}

impl Default for Trials {
    fn default() -> Self {
        Self {
            draws: 20_000,
            steps: 10,
            false_alarms: 1e-4,
        }
    }
}

impl Trials {
    /// The default settings, which notice a change of a few hundredths in a probability.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the number of exact draws: 20,000 by default.
    pub fn draws(self, draws: usize) -> Self {
        Self { draws, ..self }
    }

    /// Sets the steps taken from each, over which a fault builds up: 10 by default.
    pub fn steps(self, steps: u64) -> Self {
        Self { steps, ..self }
    }

    /// Sets the most that a right kernel's chance of failing may be: 1e-4 by default.
    pub fn false_alarms(self, false_alarms: f64) -> Self {
        Self {
            false_alarms,
            ..self
        }
    }
}

/// What [`invariance`] finds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Invariance {
    /// The least p-value, times the number of tests.
    pub p_value: f64,
    /// Whether the kernel passed.
    pub verdict: Verdict<Fault>,
}

/// Starts `kernel` from exact draws of `target`, and tests that their law does not change.
///
/// If it does not, a draw is as likely to rise past any level as to fall past it. That is tested by
/// the exact sign test at seven quantiles of each parameter and of the log density, with Bonferroni's
/// correction. It needs no mixing, so it holds for any kernel, and does not show that one mixes.
///
/// ```
/// use mixwell_samplers::check::{Trials, invariance};
/// use mixwell_samplers::{MetropolisHastings, Silent, from_fn};
///
/// // Scaling by a random factor is not a symmetric proposal.
/// let exponential = from_fn(|x: &f64| -x);
/// let wrong = MetropolisHastings::symmetric(|x: &mut f64, rng| *x *= rng.normal().exp());
/// let found = invariance(&exponential, wrong, |rng| rng.exponential(), &Trials::new(), 1, &Silent)?;
/// assert!(!found.verdict.passed());
/// # Ok::<(), mixwell_samplers::Error>(())
/// ```
pub fn invariance<T, K>(
    target: &T,
    kernel: K,
    draw: impl Fn(&mut Stream) -> T::Point + Sync,
    trials: &Trials,
    seed: impl Into<Seed>,
    observer: &dyn Observer,
) -> Result<Invariance>
where
    T: Target<Point: Parameters + Debug> + Sync,
    K: Kernel<T> + Clone + Sync,
{
    if !(trials.false_alarms > 0.0 && trials.false_alarms < 1.0) {
        return Err(Error::invalid(
            "false alarm rate",
            "it must be between 0 and 1",
        ));
    }
    let seed = seed.into().child("invariance");
    let statistics = |point: &T::Point| {
        let mut row = vec![evaluate(target, point)?];
        point.write(&mut row);
        Ok(row)
    };
    let pilot = collect(PILOT_DRAWS, seed.child("levels"), observer, |rng| {
        statistics(&draw(rng))
    })?;
    let mut tests = tests_at_quantiles(&pilot);

    let outcomes = collect(trials.draws, seed, observer, |rng| {
        let (mut kernel, mut streams) =
            (kernel.clone(), Streams::from(Seed::from_rng(rng).stream(0)));
        let mut state = State::new(target, draw(rng))?;
        let (before, mut fault) = (statistics(&state.point)?, None);
        for _ in 0..trials.steps {
            let from = state.clone();
            kernel.step(target, &mut state, &mut streams)?;
            fault = judge_state(target, &from, &state, evaluate(target, &state.point)?);
            if fault.is_some() {
                break;
            }
        }
        Ok((before, statistics(&state.point)?, fault))
    })?;

    let mut verdict = Verdict::default();
    verdict
        .failures
        .extend(outcomes.iter().find_map(|(.., fault)| fault.clone()));
    for (before, after, _) in &outcomes {
        tests.iter_mut().for_each(|test| test.count(before, after));
    }
    let corrected = |p_value: f64| (p_value * tests.len() as f64).min(1.0);
    let worst = tests
        .iter()
        .min_by(|a, b| a.p_value().total_cmp(&b.p_value()));
    let p_value = worst.map_or(1.0, |test| corrected(test.p_value()));
    // With few crossings no imbalance among them could have been significant.
    let least_possible =
        |test: &Crossings| corrected(2.0 * 0.5f64.powf((test.rose + test.fell) as f64));
    if let Some(test) = worst.filter(|_| p_value < trials.false_alarms) {
        verdict.failures.push(test.fault(p_value));
    } else if tests
        .iter()
        .all(|test| least_possible(test) >= trials.false_alarms)
    {
        verdict.failures.push(Fault::HardlyMoved);
    }
    Ok(Invariance { p_value, verdict })
}

/// How often one statistic crossed one level.
struct Crossings {
    /// 0 for the log density, and then the parameters.
    column: usize,
    level: f64,
    rose: u64,
    fell: u64,
}

fn tests_at_quantiles(rows: &[Vec<f64>]) -> Vec<Crossings> {
    let columns = rows.iter().map(Vec::len).min().unwrap_or(0);
    let tests_of = |column: usize| {
        let mut values: Vec<f64> = rows.iter().map(|row| row[column]).collect();
        values.sort_by(f64::total_cmp);
        let mut levels = LEVELS
            .map(|share| values[(share * values.len() as f64) as usize])
            .to_vec();
        levels.dedup();
        levels.into_iter().map(move |level| Crossings {
            column,
            level,
            rose: 0,
            fell: 0,
        })
    };
    (0..columns).flat_map(tests_of).collect()
}

impl Crossings {
    fn count(&mut self, before: &[f64], after: &[f64]) {
        let [was_above, is_above] =
            [before, after].map(|row| row.get(self.column).is_some_and(|&x| x > self.level));
        self.rose += u64::from(!was_above && is_above);
        self.fell += u64::from(was_above && !is_above);
    }

    /// Twice the chance that a fair coin gives as few as the smaller count.
    fn p_value(&self) -> f64 {
        match (
            self.rose.max(self.fell) as f64,
            self.rose.min(self.fell) as f64,
        ) {
            (more, fewer) if more == fewer => 1.0,
            (more, fewer) => 2.0 * beta_reg(more, fewer + 1.0, 0.5),
        }
    }

    fn fault(&self, p_value: f64) -> Fault {
        Fault::Drifts {
            statistic: match self.column {
                0 => "the log density".to_owned(),
                column => format!("parameter {}", column - 1),
            },
            level: self.level,
            rose: self.rose,
            fell: self.fell,
            p_value,
        }
    }
}

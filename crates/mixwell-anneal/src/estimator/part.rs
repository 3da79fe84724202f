//! One pass, made in parts by several processes.

use mixwell_core::{Error, Result};
use serde::{Deserialize, Serialize};

use super::{BridgeRecord, Budget, Estimator, Report, Settings, conclusion, plan};
use crate::LogWeights;

/// Some of the runs of a pass, with all that [`merge`] needs to know of the model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    /// What the model offered, with no passes.
    bridges: Vec<BridgeRecord>,
    lower_bound: Option<f64>,
    steps: usize,
    first_run: u64,
    weights: LogWeights,
}

impl Estimator<'_> {
    /// The runs of a [pass of a given size](Settings::part), or [`Error::Stopped`] until all are made.
    pub fn part(&self) -> Result<Part> {
        let asked = self.budget.fixed_pass.as_ref();
        let asked = asked
            .ok_or_else(|| Error::invalid("settings", "only a pass of a given size has parts"))?;
        let mut bridges = self.routes.records.clone();
        let made = bridges.iter_mut().find_map(|bridge| bridge.passes.pop());
        let pass = made
            .filter(|_| self.next_plan().is_none())
            .ok_or(Error::Stopped)?;
        Ok(Part {
            bridges,
            lower_bound: self.routes.lower_bound,
            steps: asked.steps,
            first_run: asked.runs.start,
            weights: pass.weights,
        })
    }
}

/// The report that one estimator would have made from the runs of all the `parts`, which may come in
/// any order. They must share a model and a seed, and hold each run from 0 on exactly once.
pub fn merge(parts: impl IntoIterator<Item = Part>) -> Result<Report> {
    let invalid = |problem: String| Error::invalid("parts of a pass", problem);
    let mut parts: Vec<Part> = parts.into_iter().collect();
    parts.sort_by_key(|part| part.first_run);
    let first = parts
        .first()
        .ok_or_else(|| invalid("there are none".into()))?;
    let (mut bridges, lower_bound, steps) = (first.bridges.clone(), first.lower_bound, first.steps);

    let mut weights = LogWeights::default();
    for part in parts {
        let (first_run, next_run) = (part.first_run, weights.values.len() as u64);
        if (&part.bridges, part.steps) != (&bridges, steps) {
            return Err(invalid(format!(
                "the one from run {first_run} has other bridges or steps"
            )));
        }
        if first_run != next_run {
            let fault = if first_run < next_run {
                "repeated"
            } else {
                "missing"
            };
            return Err(invalid(format!(
                "run {} is {fault}",
                first_run.min(next_run)
            )));
        }
        weights.append(part.weights);
    }
    let leader =
        plan::leader(&bridges).ok_or_else(|| invalid("they have no primary bridge".into()))?;
    let settings = Settings::new().pass(weights.values.len() as u64, steps);
    settings.check()?;
    let budget = Budget::new(&settings, bridges[leader].cost);
    bridges[leader].add(0, steps, false, weights)?;
    conclusion::conclude(&bridges, lower_bound, &budget, false)
}

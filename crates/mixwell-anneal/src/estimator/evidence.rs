//! The passes made along each bridge, and what each shows by itself.

use mixwell_core::{Estimate, Result, Role};
use mixwell_diagnostics::weights::{self, WeightReason};
use serde::{Deserialize, Serialize};

use crate::{LogWeights, Reason};

/// One of the model's bridges, and the passes made along it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BridgeRecord {
    /// The model's name for it.
    pub name: String,
    /// How far the model trusts it.
    pub role: Role,
    /// The model's figure for the nanoseconds in a step.
    pub cost: f64,
    /// In the order made. Each schedule was fitted to the pass before.
    pub passes: Vec<Pass>,
}

/// Runs that share a schedule.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pass {
    /// The steps in each run.
    pub steps: usize,
    /// Whether it was made to guide later passes.
    pub is_pilot: bool,
    /// The weights, traced along the path.
    pub weights: LogWeights,
    /// This pass's own estimate, judged on its weights alone.
    pub log_z: Estimate<Reason>,
    /// The effective sample size of the weights.
    pub ess: f64,
}

impl BridgeRecord {
    /// Adds runs to pass number `index`, which may be a new one.
    pub(super) fn add(
        &mut self,
        index: usize,
        steps: usize,
        is_pilot: bool,
        runs: LogWeights,
    ) -> Result<()> {
        let mut weights = self
            .passes
            .drain(index..)
            .next()
            .map(|pass| pass.weights)
            .unwrap_or_default();
        weights.append(runs);
        self.passes.push(Pass::new(steps, is_pilot, weights)?);
        Ok(())
    }

    pub(super) fn sweeps(&self) -> u64 {
        self.passes
            .iter()
            .map(|pass| pass.runs() * pass.steps as u64)
            .sum()
    }

    pub(super) fn work(&self) -> f64 {
        self.cost * self.sweeps() as f64
    }

    /// The last pass, if it is more than a pilot.
    pub(super) fn full_pass(&self) -> Option<&Pass> {
        self.passes.last().filter(|pass| !pass.is_pilot)
    }

    /// The pass before the last, if it looked sound and yet the last one is clearly higher.
    pub(super) fn outgrown_pass(&self) -> Option<&Pass> {
        let [.., earlier, last] = &self.passes[..] else {
            return None;
        };
        // Shorter runs have weights at least as uneven, even if too few were made to show it.
        let chance = ((last.runs() as f64 / last.ess - 1.0) / earlier.runs() as f64).sqrt();
        let has_risen =
            last.lead_over(earlier) > 4.0 && last.log_z.value - earlier.log_z.value > 3.0 * chance;
        (earlier.ess >= 0.5 * earlier.runs() as f64 && has_risen).then_some(earlier)
    }

    /// The pass before the last, if the last traded its length for more runs.
    pub(super) fn shortened_pass(&self) -> Option<&Pass> {
        let [.., earlier, last] = &self.passes[..] else {
            return None;
        };
        (last.steps < earlier.steps).then_some(earlier)
    }

    /// The same, if the shorter runs then failed to reach the rare mode that it had.
    pub(super) fn unmatched_pass(&self) -> Option<&Pass> {
        let last = self.passes.last()?;
        let excess = |pass: &Pass| pass.spread() - pass.bulk_spread();
        self.shortened_pass()
            .filter(|earlier| excess(last) < 0.5 * excess(earlier))
    }
}

impl Pass {
    /// An effective sample size that is enough whatever share of the runs it is.
    const AMPLE_ESS: f64 = 100.0;

    fn new(steps: usize, is_pilot: bool, weights: LogWeights) -> Result<Self> {
        let summary = weights::summarize(&weights.values)?;
        let (mut log_mean, ess, runs) = (summary.log_mean, summary.ess_raw, summary.count as f64);
        let has_plateau =
            ess >= Self::AMPLE_ESS && has_plateau(&weights.values, log_mean.value, ess)?;
        // Pareto k from a few hundred weights has a standard deviation of about 0.2. When the weights
        // are worth most of their number, a k short of 1 is that noise.
        let is_noise = |reason: &WeightReason| match reason {
            WeightReason::HeavyTail { .. } | WeightReason::SlowConvergence { .. }
                if has_plateau =>
            {
                true
            }
            WeightReason::HeavyTail { pareto_k, .. } => {
                ess > 0.6 * runs && *pareto_k < 1.0 || ess > 0.9 * runs
            }
            WeightReason::SlowConvergence { .. } => ess > 0.6 * runs,
            _ => false,
        };
        log_mean.verdict.failures.retain(|reason| !is_noise(reason));
        log_mean.verdict.warnings.retain(|reason| !is_noise(reason));
        let mut log_z = log_mean
            .shifted(weights.log_z_start)
            .map_reasons(Reason::from);
        if log_z.is_reliable() && ess < Self::AMPLE_ESS.min(0.45 * runs) {
            log_z.verdict.failures.push(Reason::UnevenWeights {
                ess,
                runs: runs as u64,
            });
        }
        // An outcome that one run in n / 3 has is absent from 5% of passes, however equal the rest are.
        let unseen = 3.0 / runs;
        log_z.interval = [
            log_z.interval[0].min(log_z.value - unseen),
            log_z.interval[1].max(log_z.value + unseen),
        ];
        Ok(Self {
            steps,
            is_pilot,
            weights,
            log_z,
            ess,
        })
    }

    /// How many runs were made.
    pub fn runs(&self) -> u64 {
        self.weights.values.len() as u64
    }

    /// Each traced temperature, with the variance there of the log weights that are not zero.
    pub fn variance_along_path(&self) -> impl Iterator<Item = (f64, f64)> {
        let marks = self.weights.trace.iter();
        marks.filter_map(|(beta, weights)| Some((*beta, variance(weights.iter().copied())?)))
    }

    /// `ln(1 + var(w) / mean(w)^2)`, which falls in proportion to the steps. With few effective runs
    /// it is taken from the variance of the log weights, which equals it for log-normal weights.
    pub(super) fn spread(&self) -> f64 {
        let from_ess = (self.runs() as f64 / self.ess).ln().clamp(1e-6, 1e6);
        match variance(self.weights.values.iter().copied()) {
            Some(variance) if self.ess < 10.0 => variance.clamp(from_ess, 1e6),
            _ => from_ess,
        }
    }

    /// The variance that the middle half of the log weights suggests, whatever the outliers.
    pub(super) fn bulk_spread(&self) -> f64 {
        const NORMAL_QUARTILE_RANGE: f64 = 1.349;
        let mut values: Vec<f64> = self
            .weights
            .values
            .iter()
            .copied()
            .filter(|value| value.is_finite())
            .collect();
        values.sort_by(f64::total_cmp);
        match values.len() {
            ..8 => f64::INFINITY,
            count => ((values[3 * count / 4] - values[count / 4]) / NORMAL_QUARTILE_RANGE).powi(2),
        }
    }

    /// By how many standard errors this pass's estimate is above the other's.
    pub(super) fn lead_over(&self, other: &Self) -> f64 {
        // Unhealthy weights understate their error. But an estimate is too high by x with probability
        // at most exp(-x), so an error of 2 is always enough to judge a lead by.
        let error = |pass: &Self| match pass.log_z.is_reliable() {
            true => pass.log_z.std_error.max(1.0 / pass.runs() as f64),
            false => (1.5 * pass.log_z.std_error).clamp(1.0 / pass.runs() as f64, 2.0),
        };
        match self.log_z.value {
            f64::NEG_INFINITY => f64::NEG_INFINITY,
            value => (value - other.log_z.value) / error(self).hypot(error(other)),
        }
    }
}

/// Whether the largest weights are level among themselves, as those of the runs that reach a rare,
/// heavy mode are. A tail fitted across the edge of such a plateau has a huge Pareto k.
fn has_plateau(log_weights: &[f64], log_mean: f64, ess: f64) -> Result<bool> {
    let runs = log_weights.len() as f64;
    let largest = log_weights.iter().copied().fold(f64::MIN, f64::max);
    // In a tail that is truly heavy, the largest weight makes much of the sum of squares.
    if ((largest - log_mean).exp() / runs).powi(2) * ess < 0.05 {
        return Ok(true);
    }
    // Such a tail is also as heavy among the weights above the mean, which are past the edge.
    let heavy: Vec<f64> = log_weights
        .iter()
        .copied()
        .filter(|&x| x >= log_mean)
        .collect();
    Ok(ess < 0.2 * runs && weights::pareto_k(&heavy)?.is_ok_and(|k| k < 0.6))
}

/// The variance of the finite values, if there are two.
pub(super) fn variance(values: impl Iterator<Item = f64> + Clone) -> Option<f64> {
    let finite = values.filter(|value| value.is_finite());
    let count = finite.clone().count() as f64;
    let mean = finite.clone().sum::<f64>() / count;
    (count > 1.0).then(|| finite.map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0))
}

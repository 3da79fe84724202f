//! What the steps of a run say about whether its draws can be believed.

use serde::{Deserialize, Serialize};

use super::HamiltonianInfo;
use crate::run::{KernelReport, Reason, StepInfo};

/// The share of divergent steps above which a run fails. Benign targets diverge now and then in a
/// light tail; a region that the sampler cannot enter makes it diverge far more often.
const MAX_DIVERGENT_SHARE: f64 = 0.002;
/// The usual threshold (Betancourt 2017).
const MIN_E_BFMI: f64 = 0.3;
/// The fewest steps of a chain from which its E-BFMI is judged.
const MIN_E_BFMI_STEPS: u64 = 50;
/// The share of truncated trajectories above which they are mentioned.
const MAX_TRUNCATED_SHARE: f64 = 0.01;

/// What a gradient kernel holds against a run, and what to change.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum GradientReason {
    /// Trajectories diverged: a failure above 0.2% of steps, and otherwise a warning.
    #[error(
        "{count} of {steps} steps diverged, so part of the target may be missed: raise \
         `target_acceptance`, write hierarchies in non-centred form, and put bounded parameters \
         through `Constrained`"
    )]
    Divergences {
        /// How many steps diverged, over all chains.
        count: u64,
        /// How many there were.
        steps: u64,
    },
    /// Fresh momenta change the energy too little for a chain to reach the tails.
    #[error(
        "chain {chain} has an E-BFMI of {e_bfmi:.2}, below 0.3, so the tails may be missed: \
         reparameterise funnels (non-centred form) and heavy tails"
    )]
    LowEnergyMixing {
        /// The worst chain.
        chain: usize,
        /// Its mean squared change of energy over its variance of energy.
        e_bfmi: f64,
    },
    /// A warning: over 1% of trajectories met the limit on their length, which is slow but not wrong.
    #[error(
        "{count} of {steps} trajectories were cut short: run `check_gradient`, then try a longer \
         warm-up, `dense_metric` or a higher `max_depth`"
    )]
    Truncated {
        /// How many were cut short, over all chains.
        count: u64,
        /// How many there were.
        steps: u64,
    },
}

/// What a run keeps of one chain's [`HamiltonianInfo`]s.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct HamiltonianTally {
    steps: u64,
    divergences: u64,
    truncated: u64,
    depth: u64,
    gradients: u64,
    acceptance: f64,
    step_size: f64,
    energies: Energies,
}

/// The running spread of a chain's energies, and of their changes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Energies {
    count: u64,
    latest: f64,
    mean: f64,
    squared_deviations: f64,
    squared_changes: f64,
}

impl Energies {
    #[inline]
    fn add(&mut self, energy: f64) {
        if self.count > 0 {
            self.squared_changes += (energy - self.latest).powi(2);
        }
        self.count += 1;
        let deviation = energy - self.mean;
        self.mean += deviation / self.count as f64;
        self.squared_deviations += deviation * (energy - self.mean);
        self.latest = energy;
    }

    /// The estimated Bayesian fraction of missing information, if the energy varied.
    fn e_bfmi(&self) -> Option<f64> {
        Some(self.squared_changes / self.squared_deviations).filter(|ratio| ratio.is_finite())
    }
}

impl StepInfo for HamiltonianInfo {
    type Tally = HamiltonianTally;

    #[inline]
    fn tally(&self, tally: &mut HamiltonianTally) {
        tally.steps += 1;
        tally.divergences += u64::from(self.divergent);
        tally.truncated += u64::from(self.truncated);
        tally.depth += u64::from(self.depth);
        tally.gradients += u64::from(self.gradients);
        tally.acceptance += self.acceptance;
        tally.step_size = self.step_size;
        if let Some(energy) = self.energy {
            tally.energies.add(energy);
        }
    }

    fn report(chains: &[&HamiltonianTally], report: &mut KernelReport) {
        add_statistics(chains, report);
        let (mut failures, mut warnings) = (Vec::new(), Vec::new());
        let total =
            |count: fn(&HamiltonianTally) -> u64| chains.iter().map(|c| count(c)).sum::<u64>();
        let steps = total(|chain| chain.steps);

        let count = total(|chain| chain.divergences);
        if count as f64 > MAX_DIVERGENT_SHARE * steps as f64 {
            failures.push(GradientReason::Divergences { count, steps });
        } else if count > 0 {
            warnings.push(GradientReason::Divergences { count, steps });
        }

        let worst = (chains.iter().enumerate())
            .filter(|(_, tally)| tally.energies.count >= MIN_E_BFMI_STEPS)
            .filter_map(|(chain, tally)| Some((chain, tally.energies.e_bfmi()?)))
            .min_by(|a, b| a.1.total_cmp(&b.1));
        if let Some((chain, e_bfmi)) = worst.filter(|worst| worst.1 < MIN_E_BFMI) {
            failures.push(GradientReason::LowEnergyMixing { chain, e_bfmi });
        }

        let count = total(|chain| chain.truncated);
        if count as f64 > MAX_TRUNCATED_SHARE * steps as f64 {
            warnings.push(GradientReason::Truncated { count, steps });
        }
        let verdict = &mut report.verdict;
        verdict
            .failures
            .extend(failures.into_iter().map(Reason::Gradient));
        verdict
            .warnings
            .extend(warnings.into_iter().map(Reason::Gradient));
    }

    #[inline]
    fn merge(&mut self, later: Self) {
        *self = Self {
            accepted: self.accepted || later.accepted,
            divergent: self.divergent || later.divergent,
            truncated: self.truncated || later.truncated,
            depth: self.depth.max(later.depth),
            gradients: self.gradients.saturating_add(later.gradients),
            ..later
        };
    }
}

fn add_statistics(chains: &[&HamiltonianTally], report: &mut KernelReport) {
    let each = |value: fn(&HamiltonianTally) -> f64| chains.iter().map(move |chain| value(chain));
    let per_step = |sum| {
        each(sum)
            .zip(chains)
            .map(|(sum, chain)| sum / chain.steps.max(1) as f64)
    };
    report.add("acceptance", per_step(|chain| chain.acceptance));
    report.add("step_size", each(|chain| chain.step_size));
    report.add("gradients", per_step(|chain| chain.gradients as f64));
    if chains.iter().any(|chain| chain.depth > 0) {
        report.add("depth", per_step(|chain| chain.depth as f64));
    }
    report.add("divergences", each(|chain| chain.divergences as f64));
    let e_bfmi: Option<Vec<f64>> = chains.iter().map(|chain| chain.energies.e_bfmi()).collect();
    if let Some(e_bfmi) = e_bfmi {
        report.add("e_bfmi", e_bfmi);
    }
}

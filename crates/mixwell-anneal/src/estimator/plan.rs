//! Deciding which runs to make next.

use std::ops::Range;

use mixwell_core::{Estimate, Role};

use super::settings::FixedPass;
use super::{BridgeRecord, Pass, Settings, fit};
use crate::{Reason, Schedule};

const PILOT_RUNS: u64 = 64;
/// Shorter pilots are always followed by a longer one, if it can be afforded.
const SUFFICIENT_PILOT_STEPS: usize = 512;
/// The [spread](Pass::spread) that a full pass aims for. A lower one would save under 15% of the work.
const AIMED_SPREAD: f64 = 0.3;
/// The spread among ordinary runs that is best when a rare mode calls for very many of them.
const SHORT_RUN_SPREAD: f64 = 0.5;
/// A full pass has this many runs if it can, and never fewer than half.
const FULL_RUNS: u64 = 256;
/// Runs are added to a pass at most this many at a time, and up to [`MOST_RUNS`].
const BATCH: u64 = 1 << 14;
const MOST_RUNS: u64 = 1 << 19;

/// Runs to make.
#[derive(Clone, Debug)]
pub(super) struct Plan {
    pub(super) bridge: usize,
    /// The index of the bridge's last pass, to add to it, or of the next.
    pub(super) pass: usize,
    pub(super) steps: usize,
    pub(super) runs: Range<u64>,
    pub(super) is_pilot: bool,
}

pub(crate) struct Budget {
    tolerance: f64,
    /// In the nanoseconds that bridges state their costs in.
    pub(crate) ceiling: f64,
    pub(super) fixed_pass: Option<FixedPass>,
}

/// The primary bridge whose last pilot promises the least variance for its work: the first of them,
/// where there are no pilots.
pub(super) fn leader(bridges: &[BridgeRecord]) -> Option<usize> {
    let work_needed = |&index: &usize| {
        let pilot = bridges[index].passes.iter().rfind(|pass| pass.is_pilot);
        pilot.map_or(f64::INFINITY, |pilot| {
            steps_needed(pilot) * bridges[index].cost
        })
    };
    let primaries = (0..bridges.len()).filter(|&index| bridges[index].role == Role::Primary);
    primaries.min_by(|a, b| work_needed(a).total_cmp(&work_needed(b)))
}

/// At least double, so that two passes show whether the estimate has stopped rising.
fn steps_needed(earlier: &Pass) -> f64 {
    earlier.steps as f64 * (earlier.spread() / AIMED_SPREAD).max(2.0)
}

impl Budget {
    pub(crate) fn new(settings: &Settings, step_cost: f64) -> Self {
        // Larger models need more steps as well as costlier ones.
        let for_size = 8e5 * step_cost + 5e6 * (step_cost - 12e3).max(0.0);
        let ordinary = for_size.clamp(6e9, 75e9).max(1e5 * step_cost);
        let for_precision = (Settings::default().tolerance / settings.tolerance)
            .powi(2)
            .clamp(1.0, 10.0);
        Self {
            tolerance: settings.tolerance,
            ceiling: ordinary * for_precision * settings.effort,
            fixed_pass: settings.fixed_pass.clone(),
        }
    }

    /// How many times the work behind `log_z` would bring it to the tolerance.
    pub(crate) fn shortfall(&self, log_z: &Estimate<Reason>) -> f64 {
        (log_z.half_width() / self.tolerance).powi(2)
    }

    /// Warns if `log_z` is wider than was asked for.
    pub(crate) fn note_shortfall(&self, log_z: &mut Estimate<Reason>) {
        let (half_width, work_factor) = (log_z.half_width(), self.shortfall(log_z));
        if work_factor > 1.0 && half_width.is_finite() {
            log_z.verdict.warnings.push(Reason::ToleranceMissed {
                half_width,
                tolerance: self.tolerance,
                work_factor,
            });
        }
    }

    pub(super) fn next_plan(&self, bridges: &[BridgeRecord]) -> Option<Plan> {
        if let Some(pass) = &self.fixed_pass {
            return pass.next_plan(bridges);
        }
        let primaries = bridges
            .iter()
            .filter(|bridge| bridge.role == Role::Primary)
            .count();
        let pilot = bridges.iter().enumerate().find_map(|(index, bridge)| {
            let share = if bridge.role == Role::Primary {
                0.2 / primaries as f64
            } else {
                0.03
            };
            let steps = next_pilot_steps(bridge, share * self.ceiling)?;
            Some(Plan {
                bridge: index,
                pass: bridge.passes.len(),
                steps,
                runs: 0..PILOT_RUNS,
                is_pilot: true,
            })
        });
        if pilot.is_some() {
            return pilot;
        }
        let leader = leader(bridges)?;
        let left = self.ceiling - bridges.iter().map(BridgeRecord::work).sum::<f64>();
        // Another primary may have to start afresh, while a witness that is right is cheap to confirm.
        let reserve = self.ceiling
            * if primaries > 1 {
                0.25
            } else if bridges.len() > 1 {
                0.1
            } else {
                0.0
            };
        let lead = bridges[leader].passes.last()?;
        let challenges = |(index, bridge): &(usize, &BridgeRecord)| {
            let may_be_higher = bridge.passes.iter().any(|pass| pass.lead_over(lead) > 2.0);
            let may_be_sounder = bridge.role == Role::Primary && !lead.log_z.is_reliable();
            *index != leader && (may_be_higher || may_be_sounder)
        };
        let mut challengers: Vec<_> = bridges.iter().enumerate().filter(challenges).collect();
        let last_pilot = |bridge: &BridgeRecord| {
            let pilot = bridge.passes.iter().rfind(|pass| pass.is_pilot);
            pilot.map_or(0.0, |pass| pass.log_z.value)
        };
        challengers.sort_by(|a, b| last_pilot(b.1).total_cmp(&last_pilot(a.1)));
        let challengers = challengers.into_iter().map(|(index, _)| (index, left));
        let mut turns = [(leader, left - reserve)]
            .into_iter()
            .chain(challengers)
            .chain([(leader, left)]);
        turns.find_map(|(index, work)| self.next_full(index, &bridges[index], work))
    }

    /// The next runs toward a sound estimate within the tolerance, if `work` buys enough to matter.
    fn next_full(&self, index: usize, bridge: &BridgeRecord, work: f64) -> Option<Plan> {
        let (last, sweeps) = (bridge.passes.last()?, work / bridge.cost);
        if last.is_pilot || wants_more_steps(bridge) {
            let (steps, runs) = self.fresh_size(last, has_stalled(&bridge.passes), sweeps);
            if steps
                >= if last.is_pilot {
                    last.steps
                } else {
                    2 * last.steps
                }
            {
                return Some(Plan {
                    bridge: index,
                    pass: bridge.passes.len(),
                    steps,
                    runs: 0..runs,
                    is_pilot: false,
                });
            }
        }
        if let Some(steps) = shorter_steps(bridge, sweeps) {
            return Some(Plan {
                bridge: index,
                pass: bridge.passes.len(),
                steps,
                runs: 0..((0.5 * sweeps) as u64 / steps as u64).min(BATCH),
                is_pilot: false,
            });
        }
        let (made, shortfall) = (last.runs(), self.shortfall(&last.log_z));
        let wanted = match last.log_z.is_reliable() {
            _ if last.is_pilot => return None,
            true if shortfall <= 1.0 => return None,
            true => made as f64 * (1.15 * shortfall - 1.0).clamp(0.25, 7.0),
            false => made as f64,
        };
        let more = (wanted.min(sweeps / last.steps as f64) as u64)
            .min(BATCH)
            .min(MOST_RUNS - made);
        (more >= (made / 8).min(BATCH)).then_some(Plan {
            bridge: index,
            pass: bridge.passes.len() - 1,
            steps: last.steps,
            runs: made..made + more,
            is_pilot: false,
        })
    }

    /// The steps and runs of a new pass that follows `earlier` and may use `sweeps` in all.
    fn fresh_size(&self, earlier: &Pass, has_stalled: bool, sweeps: f64) -> (usize, u64) {
        if has_stalled && 2.0 * (earlier.steps as u64 * FULL_RUNS) as f64 <= sweeps {
            let cheap_runs = (0.03 * sweeps) as u64 / earlier.steps as u64;
            return (
                2 * earlier.steps,
                cheap_runs.clamp(FULL_RUNS, 4 * FULL_RUNS),
            );
        }
        // The spread of a poor pass overstates what is needed, so later passes get a say.
        let steps = steps_needed(earlier)
            .min(16.0 * earlier.steps as f64)
            .min(Schedule::MAX_STEPS as f64 / 8.0);
        let spread = (earlier.spread() * earlier.steps as f64 / steps).min(AIMED_SPREAD);
        let runs = (1.2 * (2.1 / self.tolerance).powi(2) * spread.exp_m1())
            .clamp(FULL_RUNS as f64, 4.0 * FULL_RUNS as f64);
        // Where runs are cheap, more of them make it likelier that some reach a rare mode.
        let runs = runs.max((0.06 * sweeps / steps).min(4.0 * FULL_RUNS as f64));
        if steps * FULL_RUNS as f64 <= 0.35 * sweeps {
            return (steps as usize, runs.min(0.35 * sweeps / steps) as u64);
        }
        // There will be no second chance, and fewer, longer runs are both sounder and more efficient.
        let runs = FULL_RUNS / 2;
        ((sweeps / runs as f64).min(2.5 * steps) as usize, runs)
    }
}

impl FixedPass {
    /// Runs go in batches, which bounds memory and leaves an estimate if the work is stopped.
    fn next_plan(&self, bridges: &[BridgeRecord]) -> Option<Plan> {
        let bridge = leader(bridges)?;
        let first = self.runs.start + bridges[bridge].passes.first().map_or(0, Pass::runs);
        let runs = first
            ..self
                .runs
                .end
                .min(first + 512 * rayon::current_num_threads() as u64);
        (!runs.is_empty()).then_some(Plan {
            bridge,
            pass: 0,
            steps: self.steps,
            runs,
            is_pilot: false,
        })
    }
}

fn next_pilot_steps(bridge: &BridgeRecord, allowance: f64) -> Option<usize> {
    let Some(last) = bridge.passes.last() else {
        return Some(fit::MARKS);
    };
    // A refit moves steps into a stretch but not within it, so a very sharp path needs several.
    let is_lopsided = fit::shares(last).into_iter().any(|share| share > 0.25);
    let steps = match last.is_pilot {
        true if is_lopsided && bridge.passes.len() < 12 && last.spread() > 1.0 => last.steps,
        true if last.steps < SUFFICIENT_PILOT_STEPS => 4 * last.steps,
        true if last.spread() > 1.5 && !has_stalled(&bridge.passes) => 4 * last.steps,
        _ => return None,
    };
    let affordable = ((allowance - bridge.work()) / (bridge.cost * PILOT_RUNS as f64)) as usize;
    (steps <= affordable.min(Schedule::MAX_STEPS / 8)).then_some(steps)
}

/// Whether a full pass was too short.
fn wants_more_steps(bridge: &BridgeRecord) -> bool {
    if bridge.shortened_pass().is_some() {
        return bridge.unmatched_pass().is_some();
    }
    let is_uneven = bridge
        .passes
        .last()
        .is_some_and(|last| last.ess < 0.5 * last.runs() as f64);
    bridge.outgrown_pass().is_some() || is_uneven && !has_stalled(&bridge.passes)
}

/// The length of a pass of many more runs, where a rare mode is in plain sight and holds back the
/// last one. It is tried once, and only with `sweeps` enough to meet that mode again.
fn shorter_steps(bridge: &BridgeRecord, sweeps: f64) -> Option<usize> {
    let last = bridge
        .full_pass()
        .filter(|last| !last.log_z.is_reliable())?;
    let is_first_try = bridge.passes.is_sorted_by_key(|pass| pass.steps);
    let share = (last.bulk_spread() / SHORT_RUN_SPREAD).max(1.0 / 16.0);
    let is_affordable = sweeps >= last.runs() as f64 * last.steps as f64;
    (is_first_try && has_rare_mode(last) && last.ess >= 4.0 && share <= 0.5 && is_affordable)
        .then_some(((share * last.steps as f64) as usize).max(fit::MARKS))
}

/// Whether most weights are even, and a few are far above them.
fn has_rare_mode(pass: &Pass) -> bool {
    pass.bulk_spread() < AIMED_SPREAD.min(0.25 * pass.spread())
}

/// Whether the spread is of a kind that longer runs do little for, as when it comes from runs of zero
/// weight or from a few that reach a rare mode. More runs are then the better remedy.
fn has_stalled(passes: &[Pass]) -> bool {
    let [.., earlier, last] = passes else {
        return false;
    };
    let hoped_for = earlier.spread() * (earlier.steps as f64 / last.steps as f64).sqrt();
    let did_not_help = earlier.ess >= 10.0 && last.ess >= 20.0 && last.spread() > hoped_for;
    did_not_help || has_rare_mode(last)
}

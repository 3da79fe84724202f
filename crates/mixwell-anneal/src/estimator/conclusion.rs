//! From all the passes to one estimate and its verdict.

use mixwell_core::logspace::log_add_exp;
use mixwell_core::{Error, Estimate, Result, Role};

use super::{BridgeRecord, Budget, Pass, Report, plan};
use crate::Reason;

/// The lead, in standard errors, by which one pass shows that another missed mass.
const CLEAR_LEAD: f64 = 3.5;
/// The most nats that mass seen only by the primary bridge may add to a witness's estimate.
const TOLERATED_OMISSION: f64 = 0.15;

pub(super) fn conclude(
    bridges: &[BridgeRecord],
    lower_bound: Option<f64>,
    budget: &Budget,
    was_stopped: bool,
) -> Result<Report> {
    let leader = plan::leader(bridges).ok_or(Error::Stopped)?;
    let lead = bridges[leader].passes.last().ok_or(Error::Stopped)?;
    let contenders = bridges
        .iter()
        .enumerate()
        .filter_map(|(index, bridge)| Some((index, bridge.full_pass()?)));
    let (chosen, pass) = contenders.fold((leader, lead), |best, (index, pass)| {
        let is_sounder = bridges[index].role == Role::Primary
            && pass.log_z.is_reliable()
            && !best.1.log_z.is_reliable()
            && best.1.lead_over(pass) <= CLEAR_LEAD;
        if is_sounder || pass.lead_over(best.1) > CLEAR_LEAD {
            (index, pass)
        } else {
            best
        }
    });

    let mut log_z = pass.log_z.clone();
    if bridges[chosen].role == Role::Witness {
        allow_for_omission(&mut log_z, &bridges[chosen], &bridges[leader], lead);
    }
    log_z.verdict.failures.extend(contradiction(bridges, pass));
    if let Some(earlier) = bridges[chosen].outgrown_pass() {
        let rise = pass.log_z.value - earlier.log_z.value;
        log_z.verdict.failures.push(Reason::StillRising {
            rise,
            from_steps: earlier.steps,
            to_steps: pass.steps,
        });
    }
    if let Some(earlier) = bridges[chosen].unmatched_pass() {
        log_z.verdict.failures.push(Reason::LostMode {
            log_z: earlier.log_z.value,
        });
    }
    if let Some(bound) = lower_bound {
        respect_bound(&mut log_z, bound);
    }
    if pass.is_pilot {
        log_z.verdict.failures.push(Reason::OnlyPiloted);
    }
    if was_stopped {
        log_z.verdict.warnings.push(Reason::Stopped {
            finished: pass.runs(),
        });
    }
    if budget.fixed_pass.is_some() {
        // Those who choose the runs' length are held to the ordinary standard for weights.
        log_z
            .verdict
            .failures
            .retain(|reason| !matches!(reason, Reason::UnevenWeights { .. }));
    } else {
        budget.note_shortfall(&mut log_z);
    }
    let sweeps = bridges.iter().map(BridgeRecord::sweeps).sum();
    Ok(Report {
        log_z,
        chosen,
        ess: pass.ess,
        sweeps,
        lower_bound,
        bridges: bridges.to_vec(),
    })
}

/// A witness has overruled the primary bridge. They may have seen different modes, so Z may be as
/// much as the sum of their estimates.
fn allow_for_omission(
    log_z: &mut Estimate<Reason>,
    witness: &BridgeRecord,
    primary: &BridgeRecord,
    lead: &Pass,
) {
    let seen_by_primary = lead.log_z.interval[1].min(lead.log_z.value + 3.0);
    let omission = log_add_exp(log_z.value, seen_by_primary) - log_z.value;
    log_z.interval[1] += omission;
    let reason = Reason::HiddenMode {
        found_by: witness.name.clone(),
        missed_by: primary.name.clone(),
        log_z: lead.log_z.value,
    };
    match omission > TOLERATED_OMISSION {
        true => log_z.verdict.failures.push(reason),
        false => log_z.verdict.warnings.push(reason),
    }
}

/// The pass, if any, that most clearly found more mass than the chosen one.
fn contradiction(bridges: &[BridgeRecord], chosen: &Pass) -> Option<Reason> {
    let passes = bridges
        .iter()
        .flat_map(|bridge| bridge.passes.iter().map(move |pass| (bridge, pass)));
    let (bridge, pass) =
        passes.max_by(|a, b| a.1.lead_over(chosen).total_cmp(&b.1.lead_over(chosen)))?;
    (pass.lead_over(chosen) > CLEAR_LEAD).then(|| Reason::Contradicted {
        bridge: bridge.name.clone(),
        log_z: pass.log_z.value,
    })
}

/// Keeps an estimate from going below a proven bound.
pub(crate) fn respect_bound(log_z: &mut Estimate<Reason>, bound: f64) {
    if log_z.interval[1] < bound || log_z.value == f64::NEG_INFINITY {
        log_z.verdict.failures.push(Reason::BelowBound {
            estimate: log_z.value,
            bound,
        });
        (log_z.std_error, log_z.interval[1]) = (f64::INFINITY, f64::INFINITY);
    }
    log_z.value = log_z.value.max(bound);
    log_z.interval[0] = log_z.interval[0].max(bound);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::LogWeights;
    use crate::estimator::Settings;

    #[test]
    fn short_runs_that_lose_a_rare_mode_are_unreliable() {
        let mut bridge = BridgeRecord {
            name: "only".into(),
            role: Role::Primary,
            cost: 1.0,
            passes: Vec::new(),
        };
        for (index, (steps, runs, in_mode)) in
            [(1000, 256, 5), (100, 2560, 0)].into_iter().enumerate()
        {
            let weight = |run| 0.3 * f64::from(run).sin() + if run < in_mode { 3.5 } else { 0.0 };
            let weights = LogWeights {
                values: (0..runs).map(weight).collect(),
                ..LogWeights::default()
            };
            bridge.add(index, steps, false, weights).unwrap();
        }
        let log_z = bridge.passes[0].log_z.value;
        let report = conclude(&[bridge], None, &Budget::new(&Settings::new(), 1.0), false).unwrap();
        assert_eq!(report.log_z.verdict.failures, [Reason::LostMode { log_z }]);
    }
}

//! From the parameters' diagnostics to a verdict on the run.

use mixwell_core::{Result, Verdict};

use super::{Affected, Criteria, DrawsReason, ParameterSummary, Summary};
use crate::{Draws, Undefined};

/// Each half needs three draws for an effective sample size.
const MIN_LENGTH: usize = 6;

pub(super) fn judge(
    draws: &Draws,
    mut parameters: Vec<ParameterSummary>,
    criteria: &Criteria,
) -> Result<Summary> {
    let [chains, length, _] = draws.shape();
    let mut verdict = Verdict {
        failures: failures(&mut parameters, length, criteria),
        warnings: Vec::new(),
    };
    if let Some([first, second]) = duplicate_chains(draws) {
        verdict
            .failures
            .insert(0, DrawsReason::DuplicateChains { first, second });
    }

    let marks = parameters
        .iter()
        .position(|found| found.name == "divergent__");
    let marks = marks.map(|column| draws.variable(column)).transpose()?;
    let divergences = marks.map(|marks| marks.values.iter().filter(|&&mark| mark > 0.0).count());
    if let Some(count @ 1..) = divergences {
        let total = chains * length;
        let reasons = match criteria.max_divergences.is_some_and(|most| count > most) {
            true => &mut verdict.failures,
            false => &mut verdict.warnings,
        };
        reasons.push(DrawsReason::Divergences { count, total });
    }
    if chains == 1 {
        verdict.warnings.push(DrawsReason::SingleChain);
    }
    if parameters
        .iter()
        .all(|found| found.is_constant() || !found.is_judged())
    {
        verdict.warnings.push(DrawsReason::NothingVaries);
    }
    Ok(Summary {
        chains,
        draws: length,
        parameters,
        divergences,
        verdict,
    })
}

/// The reasons that particular parameters give, gravest first.
fn failures(
    parameters: &mut [ParameterSummary],
    length: usize,
    criteria: &Criteria,
) -> Vec<DrawsReason> {
    let mut reasons = Vec::new();
    let non_finite = |found: &ParameterSummary| found.mean == Err(Undefined::NonFinite);
    if let Some((parameters, _)) = flag(parameters, |found| non_finite(found).then_some(0.0)) {
        reasons.push(DrawsReason::NonFinite { parameters });
    }
    if length < MIN_LENGTH {
        reasons.push(DrawsReason::TooShort { draws: length });
        return reasons;
    }
    if let Some((parameters, earliness)) =
        flag(parameters, |found| Some(-(found.stuck_chain? as f64)))
    {
        let chain = -earliness as usize;
        reasons.push(DrawsReason::StuckChain { parameters, chain });
    }
    // All that varies may be the middle draw of an odd chain, which is next to being constant.
    let unexplained = |found: &ParameterSummary| {
        let undefined = found
            .rhat
            .and(found.ess_bulk)
            .is_err_and(|cause| cause != Undefined::Constant);
        (undefined && !found.flagged).then_some(0.0)
    };
    if let Some((parameters, _)) = flag(parameters, unexplained) {
        reasons.push(DrawsReason::Unjudged { parameters });
    }
    let (limit, needed) = (criteria.max_rhat, criteria.min_ess);
    if let Some((parameters, rhat)) = flag(parameters, |found| {
        found.rhat.ok().filter(|&rhat| rhat > limit)
    }) {
        reasons.push(DrawsReason::NotMixed {
            parameters,
            rhat,
            limit,
        });
    }
    let scarcity = |found: &ParameterSummary| Some(-found.least_ess().filter(|&ess| ess < needed)?);
    if let Some((parameters, scarcity)) = flag(parameters, scarcity) {
        let ess = -scarcity;
        let more_draws = round_up(length as f64 * (needed / ess - 1.0));
        reasons.push(DrawsReason::TooFewEffectiveDraws {
            parameters,
            ess,
            needed,
            more_draws,
        });
    }
    reasons
}

/// Flags the judged parameters that have a `severity`, and names the first with the greatest.
fn flag(
    parameters: &mut [ParameterSummary],
    severity: impl Fn(&ParameterSummary) -> Option<f64>,
) -> Option<(Affected, f64)> {
    let (mut worst, mut count) = (None::<(&str, f64)>, 0);
    for found in parameters.iter_mut().filter(|found| found.is_judged()) {
        if let Some(severity) = severity(found) {
            (found.flagged, count) = (true, count + 1);
            if worst.is_none_or(|(_, greatest)| severity > greatest) {
                worst = Some((&found.name, severity));
            }
        }
    }
    worst.map(|(name, severity)| {
        (
            Affected {
                worst: name.into(),
                count,
            },
            severity,
        )
    })
}

/// Rounds up to two significant digits, which is all that an extrapolation is good for.
fn round_up(count: f64) -> u64 {
    let step = 10f64.powf((count.log10().floor() - 1.0).max(0.0));
    ((count / step).ceil() * step) as u64
}

/// Two chains that move and have the same bits throughout. Sorting finds them in `O(c log c)`
/// comparisons, each of which ends at the first difference.
fn duplicate_chains(draws: &Draws) -> Option<[usize; 2]> {
    let [chains, _, parameters] = draws.shape();
    let bits = |chain| draws.chain(chain).map(f64::to_bits);
    let moves = |&chain: &usize| {
        bits(chain)
            .zip(bits(chain).skip(parameters))
            .any(|(a, b)| a != b)
    };
    let mut order: Vec<usize> = (0..chains).filter(moves).collect();
    order.sort_by(|&a, &b| bits(a).cmp(bits(b)));
    let pairs = order.windows(2).map(|pair| [pair[0], pair[1]]);
    pairs.filter(|&[a, b]| bits(a).eq(bits(b))).min()
}

//! The Metropolis construction as a matrix, and two ways to verify that a chain converges to a target.

use mixwell_core::acceptance::{AcceptanceRule, RuleFault, check_rule};
use mixwell_core::{Silent, Verdict};
use serde::{Deserialize, Serialize};

use crate::matrix::Matrix;
use crate::number::{Number, Wide};
use crate::{BALANCE_TOLERANCE, Class, Distribution, MarkovChain, Result};

/// Why a chain may not converge to its target, and where. States are given by name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The chain, or the selection matrix, is not irreducible.
    #[error("the states are not all connected: state {to} cannot be reached from state {from}")]
    Disconnected {
        /// A state in a closed class.
        from: String,
        /// A state outside that class.
        to: String,
    },
    /// The chain cycles for ever.
    #[error(
        "the chain has period {period}: it can return to state {state} only at multiples of that"
    )]
    Periodic {
        /// The period.
        period: usize,
        /// A state that has it.
        state: String,
    },
    /// One step changes the target.
    #[error(
        "the target is not stationary: in one step state {state} gains {gained} and loses {lost}"
    )]
    NotInvariant {
        /// The state where the two differ most, relative to their size.
        state: String,
        /// The probability that flows in from other states.
        gained: f64,
        /// The probability that flows out.
        lost: f64,
    },
    /// One step changes the target too little to see, yet the chain settles elsewhere.
    #[error("the chain settles on {stationary} for state {state}, where the target has {target}")]
    OtherLaw {
        /// The state where the two differ most, relative to their size.
        state: String,
        /// Its stationary probability.
        stationary: f64,
        /// Its target probability.
        target: f64,
    },
    /// A move can be selected and its reverse cannot, so it is never accepted.
    #[error("the move from state {from} to state {to} can be selected, but the move back cannot")]
    OneWay {
        /// Where the first such move starts.
        from: String,
        /// Where it ends.
        to: String,
    },
    /// The acceptance function is not a valid rule.
    #[error("the acceptance function is not valid: {0}")]
    Rule(RuleFault),
    /// The target is not positive everywhere.
    #[error("the target gives state {state} no probability")]
    ZeroTarget {
        /// The first such state.
        state: String,
    },
}

/// The chain that selects a move by `selection` and accepts it by `rule`, and so is in detailed
/// balance with `target` (Hastings 1970):
///
/// ```text
/// P(x, y) = Q(x, y) h(pi(y) Q(y, x) / (pi(x) Q(x, y)))      for y != x
/// ```
///
/// The rest of each row is on the diagonal. Every move out of a state of probability zero is accepted.
pub fn metropolize(
    target: &Distribution,
    selection: &MarkovChain,
    rule: &impl AcceptanceRule,
) -> Result<MarkovChain> {
    selection.states().check_length("target", target.len())?;
    Ok(construct(target, selection, |ratio| {
        rule.probability(ratio)
    }))
}

/// Verifies from its ingredients that the chain of [`metropolize`] converges to `target`.
///
/// The recipe asks that `Q(x, y) > 0` implies `Q(y, x) > 0`, that `h(u) = u h(1/u)`, and that `h`
/// lies in (0, 1]; `h` is tested at every ratio that the chain uses. Convergence also needs what
/// the recipe does not ensure: a positive target, a `Q` that connects the states, and no period.
pub fn verify_recipe(
    target: &Distribution,
    selection: &MarkovChain,
    h: impl Fn(f64) -> f64,
) -> Result<Verdict<Fault>> {
    selection.states().check_length("target", target.len())?;
    let name = |state| selection.states().name(state);
    let mut failures = Vec::new();
    let one_way = selection
        .transitions()
        .find(|&(from, to, _)| selection.probability(to, from) == 0.0);
    failures.extend(one_way.map(|(from, to, _)| Fault::OneWay {
        from: name(from),
        to: name(to),
    }));
    let moves = selection.transitions().filter(|(from, to, _)| from != to);
    let ratios = moves.map(|(from, to, _)| hastings_ratio(target, selection, from, to));
    let usable = ratios.filter(|ratio| (1e-300..1e300).contains(ratio));
    failures.extend(check_rule(&h, usable).err().map(Fault::Rule));
    failures.extend(
        target
            .iter()
            .position(|&p| p == 0.0)
            .map(|state| Fault::ZeroTarget { state: name(state) }),
    );
    failures.extend(selection.disconnection());
    if failures.is_empty() {
        let chain = construct(target, selection, |ratio| {
            h(ratio.clamp(1e-300, 1e300)).clamp(0.0, 1.0)
        });
        failures.extend(chain.periodicity());
    }
    Ok(Verdict {
        failures,
        warnings: Vec::new(),
    })
}

fn hastings_ratio(target: &[f64], selection: &MarkovChain, from: usize, to: usize) -> f64 {
    let flow =
        |from: usize, to| Wide::from(target[from]) * Wide::from(selection.probability(from, to));
    match target[from] {
        0.0 => f64::INFINITY,
        _ => (flow(to, from) / flow(from, to)).to_f64(),
    }
}

fn construct(target: &[f64], selection: &MarkovChain, h: impl Fn(f64) -> f64) -> MarkovChain {
    selection.with_matrix(Matrix::build(
        selection.size(),
        !selection.is_sparse(),
        |from, row| {
            let mut stay = selection.probability(from, from);
            for (to, q) in selection.matrix().moves(from) {
                let accepted = match hastings_ratio(target, selection, from, to) {
                    _ if target[from] == 0.0 => 1.0,
                    // Rounding must not invent a chance of staying, which would hide a period.
                    ratio if (ratio - 1.0).abs() < 8.0 * f64::EPSILON => h(1.0),
                    ratio => h(ratio),
                };
                row.push((to as u32, q * accepted));
                stay += q * (1.0 - accepted);
            }
            row.push((from as u32, stay));
        },
    ))
}

impl MarkovChain {
    /// Verifies from the matrix that the chain converges to `target` from every start: it is
    /// irreducible and aperiodic, and `target P = target` within [`BALANCE_TOLERANCE`] of each flow.
    pub fn verify_convergence(&self, target: &Distribution) -> Result<Verdict<Fault>> {
        let mut failures =
            Vec::from_iter(self.disconnection().into_iter().chain(self.periodicity()));
        failures.extend(self.verify_invariance(target)?.failures);
        Ok(Verdict {
            failures,
            warnings: Vec::new(),
        })
    }

    /// Verifies that `target P = target`, for a chain that need not be irreducible or aperiodic.
    pub fn verify_invariance(&self, target: &Distribution) -> Result<Verdict<Fault>> {
        self.states().check_length("target", target.len())?;
        let mut gains = vec![0.0; self.size()];
        for (from, to, p) in self.transitions().filter(|(from, to, _)| from != to) {
            gains[to] += target[from] * p;
        }
        let losses = (0..self.size()).map(|state| target[state] * self.matrix().leaving(state));
        let mut fault =
            worst_mismatch(gains.into_iter().zip(losses)).map(|(state, (gained, lost))| {
                Fault::NotInvariant {
                    state: self.states().name(state),
                    gained,
                    lost,
                }
            });
        if fault.is_none() && self.structure().is_irreducible() {
            // Flows balance almost exactly under any weights on the parts of a nearly decomposable chain.
            let law = &self.sole_law(&Silent)?.probabilities;
            fault = worst_mismatch(law.iter().copied().zip(target.iter().copied())).map(
                |(state, (stationary, target))| Fault::OtherLaw {
                    state: self.states().name(state),
                    stationary,
                    target,
                },
            );
        }
        Ok(Verdict {
            failures: Vec::from_iter(fault),
            warnings: Vec::new(),
        })
    }

    fn disconnection(&self) -> Option<Fault> {
        let closed = self
            .structure()
            .recurrent_classes()
            .next()
            .map(Class::states)?;
        let outside = (0..self.size()).find(|state| closed.binary_search(state).is_err())?;
        Some(Fault::Disconnected {
            from: self.states().name(closed[0]),
            to: self.states().name(outside),
        })
    }

    fn periodicity(&self) -> Option<Fault> {
        self.structure().recurrent_classes().find_map(|class| {
            let period = class.period().filter(|&period| period > 1)?;
            Some(Fault::Periodic {
                period,
                state: self.states().name(class.states()[0]),
            })
        })
    }
}

/// The pair that differs most relative to its size, if any differs by more than the tolerance.
fn worst_mismatch(pairs: impl Iterator<Item = (f64, f64)>) -> Option<(usize, (f64, f64))> {
    let mismatch = |&(a, b): &(f64, f64)| (a - b).abs() / a.max(b).max(1e-290);
    let worst = pairs
        .enumerate()
        .max_by(|a, b| mismatch(&a.1).total_cmp(&mismatch(&b.1)));
    worst.filter(|(_, pair)| mismatch(pair) > BALANCE_TOLERANCE)
}

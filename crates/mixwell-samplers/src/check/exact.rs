//! A kernel's exact transition matrix.

use std::collections::{BTreeMap, HashMap};
use std::fmt::{self, Debug};
use std::hash::Hash;

use mixwell_markov::{Distribution, MarkovChain, Weights};
use serde::{Deserialize, Serialize};

use super::{Fault, evaluate, judge_state};
use crate::{Error, Kernel, Result, State, Streams, Target, Verdict};

const MAX_POINTS: usize = 1 << 20;

/// What [`exact`] finds.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Exact {
    /// The kernel's matrix, over the points of positive density in the order given.
    pub chain: MarkovChain,
    /// The normalised target on those points.
    pub target: Distribution,
    /// Whether every point can be reached from every other.
    pub irreducible: bool,
    /// The period, if the chain is irreducible.
    pub period: Option<usize>,
    /// Whether a step leaves the target unchanged.
    pub invariant: bool,
    /// Whether detailed balance holds.
    pub reversible: bool,
    /// One minus the second largest eigenvalue modulus: the larger, the faster the chain forgets.
    pub spectral_gap: f64,
    /// It passes if the kernel converges to the target from every point.
    pub verdict: Verdict<Fault>,
}

/// Builds the matrix of one step of `kernel` on a small instance, and proves or refutes that it
/// converges to `target`. `points` must list the whole support.
///
/// It runs the kernel's own code once for each sequence of choices that it can make, so the kernel
/// must take its randomness from the stream's `below`, `chance`, `log_chance` and `pick`, or from an
/// acceptance rule. Every discrete kernel and combination in this crate does.
///
/// ```
/// use mixwell_samplers::{MetropolisHastings, check, from_fn};
///
/// // State 0 is proposed nine times in ten, which is not symmetric.
/// let uniform = from_fn(|_: &bool| 0.0);
/// let wrong = MetropolisHastings::symmetric(|x: &mut bool, rng| *x = rng.chance(0.1));
/// assert!(!check::exact(&uniform, wrong, [false, true])?.invariant);
/// # Ok::<(), mixwell_samplers::Error>(())
/// ```
pub fn exact<T, K>(
    target: &T,
    mut kernel: K,
    points: impl IntoIterator<Item = T::Point>,
) -> Result<Exact>
where
    T: Target<Point: Eq + Hash + Debug>,
    K: Kernel<T>,
{
    let (mut states, mut places) = (Vec::new(), HashMap::new());
    for (count, point) in points.into_iter().enumerate() {
        if count == MAX_POINTS {
            return Err(Error::invalid(
                "points",
                format!("there are over {MAX_POINTS}"),
            ));
        }
        let state = State::evaluated(target, point)?;
        if target.log_density(&state.cache) > f64::NEG_INFINITY
            && !places.contains_key(&state.point)
        {
            places.insert(state.point.clone(), states.len());
            states.push(state);
        }
    }
    let log_densities: Vec<f64> = states
        .iter()
        .map(|state| target.log_density(&state.cache))
        .collect();
    let law = Distribution::from_log_weights(&log_densities)?;

    let (mut triplets, mut fault) = (Vec::new(), None);
    for (from, start) in states.iter().enumerate() {
        let step = |rng: &mut Streams| {
            let mut state = start.clone();
            kernel.step(target, &mut state, rng).map(|_| state)
        };
        let mut row = BTreeMap::new();
        Streams::enumerate(step, |end, probability| {
            let (to, fresh) = match places.get(&end.point) {
                Some(&to) => (to, log_densities[to]),
                None if evaluate(target, &end.point)? == f64::NEG_INFINITY => {
                    (from, f64::NEG_INFINITY)
                }
                None => {
                    let problem = format!("{:?} can be reached, but is not listed", end.point);
                    return Err(Error::invalid("points", problem));
                }
            };
            fault = fault
                .take()
                .or_else(|| judge_state(target, start, &end, fresh));
            *row.entry(to).or_insert(0.0) += probability;
            Ok(())
        })?;
        triplets.extend(
            row.into_iter()
                .map(|(to, probability)| (from, to, probability)),
        );
    }
    let labels = states.iter().map(|state| format!("{:?}", state.point));
    let chain = MarkovChain::new(Weights::from_triplets(states.len(), triplets)?)?;
    judge(chain.with_labels(labels)?, law, fault)
}

fn judge(chain: MarkovChain, target: Distribution, fault: Option<Fault>) -> Result<Exact> {
    let invariant = chain.verify_invariance(&target)?.passed();
    let mut verdict = chain.verify_convergence(&target)?.map(Fault::Chain);
    verdict.failures.splice(..0, fault);
    let imbalance = chain.detailed_imbalance(&target)?;
    let reasons = if invariant {
        &mut verdict.warnings
    } else {
        &mut verdict.failures
    };
    reasons.extend(imbalance.map(|pair| Fault::Unbalanced {
        from: chain.states().name(pair.from),
        to: chain.states().name(pair.to),
        forward: pair.forward,
        backward: pair.backward,
    }));
    Ok(Exact {
        irreducible: chain.structure().is_irreducible(),
        period: chain.structure().period(),
        invariant,
        reversible: imbalance.is_none(),
        spectral_gap: chain.spectral_gap()?,
        verdict,
        chain,
        target,
    })
}

impl fmt::Display for Exact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let outcome = if self.verdict.passed() {
            "converges"
        } else {
            "does not converge"
        };
        let (states, gap) = (self.chain.size(), self.spectral_gap);
        write!(
            f,
            "on {states} states the kernel {outcome} to the target; its spectral gap is {gap:.4}"
        )?;
        self.verdict
            .reasons()
            .try_for_each(|reason| write!(f, "\n- {reason}"))
    }
}

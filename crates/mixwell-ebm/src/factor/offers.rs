//! What a factor graph offers an estimator of log Z.

use mixwell_core::logspace::{log_mean_exp, log_sum_exp};
use mixwell_core::{Annealable, Candidate, Observer, Offers, Result, Role, Seed, Tracker};
use rayon::prelude::*;

use super::state::GROUP;
use super::{FactorBridge, FactorGraph, Gibbs, MeanField, mini_bucket};

/// The width of blocks for a base of independent variables. Wider ones seldom repay their cost.
const WIDTH: usize = 4;
/// The mini-bucket base is so dense that only zeros make blocks worth having.
const CONSTRAINED_WIDTH: usize = 2;
/// The groups of quick annealing runs that look for modes along each bridge, and their length.
const SEARCH_GROUPS: usize = 4;
const SEARCH_SWEEPS: usize = 100;
/// The mini-bucket base is trusted to reach every mode if its upper bound is within this many nats
/// of the mass that it finds. On a frustrated graph it is far off, and can be sure of the wrong mode.
const TRUSTED_GAP: f64 = 5.0;
/// The share of the mean-field base that is uniform, so that it reaches modes that were not found.
const SMOOTHING: f64 = 0.1;

type Offer<'a> = Candidate<FactorBridge<'a>, Gibbs>;

impl Annealable for FactorGraph {
    /// Offers the uniform and mini-bucket bridges, which fail in different ways; one from the mean
    /// fields of the modes that quick runs along those find; and the best of their lower bounds.
    fn offer<'a>(
        &'a self,
        offers: &mut impl Offers<'a>,
        seed: Seed,
        observer: &dyn Observer,
    ) -> Result<()> {
        let uniform = || candidate("uniform", FactorBridge::uniform(self), WIDTH, Role::Primary);
        let mini_bucket = || {
            let (upper_bound, base) = mini_bucket::approximate(self);
            let width = if self.has_constraints() {
                CONSTRAINED_WIDTH
            } else {
                0
            };
            let bridge = FactorBridge::new(self, base);
            (
                candidate("mini-bucket", bridge, width, Role::Witness),
                upper_bound,
            )
        };
        let (uniform, (mut mini_bucket, upper_bound)) = rayon::join(uniform, mini_bucket);
        let (mut modes, _) = offers.recall(|| search(&uniform, seed.child("uniform"), observer))?;
        let (more, found) =
            offers.recall(|| search(&mini_bucket, seed.child("mini-bucket"), observer))?;
        modes.extend(more);
        if upper_bound - found <= TRUSTED_GAP {
            mini_bucket.role = Role::Primary;
        }
        offers.bridge(uniform);
        offers.bridge(mini_bucket);
        if let Some(best) = modes.iter().map(|mode| mode.lower_bound).reduce(f64::max) {
            offers.lower_bound(best);
            let bridge = from_modes(self, &modes);
            offers.bridge(candidate("mean field", bridge, WIDTH, Role::Witness));
        }
        Ok(())
    }
}

fn candidate<'a>(name: &str, bridge: FactorBridge<'a>, width: usize, role: Role) -> Offer<'a> {
    let kernel = Gibbs::partial(width);
    Candidate {
        name: name.into(),
        cost: kernel.sweep_cost(&bridge),
        bridge,
        kernel,
        role,
    }
}

/// A mean field at the end of each quick run that ends in the support, and the runs' rough log Z.
fn search(offer: &Offer<'_>, seed: Seed, observer: &dyn Observer) -> Result<(Vec<MeanField>, f64)> {
    let mut groups = vec![(Vec::new(), Vec::new()); SEARCH_GROUPS];
    let stage = format!("search for modes: {}", offer.name);
    let tracker = Tracker::new(observer, &stage, 0, SEARCH_GROUPS as u64);
    tracker.for_each(groups.par_iter_mut().enumerate(), |(index, group)| {
        let rng = &mut seed.nth(index as u64).streams(0..GROUP as u64)?;
        let kernel = &mut offer.kernel.clone();
        let (state, log_weights) = offer.bridge.anneal(kernel, SEARCH_SWEEPS, rng)?;
        let ends = (0..GROUP).filter(|&lane| state.scores[lane].zeros == 0);
        let fit = |lane| {
            let assignment: Vec<usize> = state.assignment(lane).collect();
            MeanField::new(offer.bridge.tables.goal, &assignment)
        };
        *group = (ends.map(fit).collect::<Result<_>>()?, log_weights);
        tracker.add(1)
    })?;
    let (modes, log_weights): (Vec<_>, Vec<_>) = groups.into_iter().unzip();
    Ok((modes.concat(), log_mean_exp(&log_weights.concat())))
}

/// The bridge from the modes' marginals, averaged by the mass that each is proven to hold.
fn from_modes<'a>(graph: &'a FactorGraph, modes: &[MeanField]) -> FactorBridge<'a> {
    let bounds: Vec<f64> = modes.iter().map(|mode| mode.lower_bound).collect();
    let total = log_sum_exp(&bounds);
    let shares: Vec<f64> = bounds.iter().map(|bound| (bound - total).exp()).collect();
    FactorBridge::weighted(graph, |variable, value| {
        let each = modes.iter().map(|mode| mode.marginals[variable][value]);
        let found: f64 = each.zip(&shares).map(|(each, share)| each * share).sum();
        (1.0 - SMOOTHING) * found + SMOOTHING / graph.cardinalities[variable] as f64
    })
}

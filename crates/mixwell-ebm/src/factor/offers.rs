//! What a factor graph offers an estimator of log Z.

use mixwell_core::{Annealable, Candidate, Observer, Offers, Result, Role, Seed, Tracker};
use rayon::prelude::*;

use super::state::GROUP;
use super::{FactorBridge, FactorGraph, Gibbs, MeanField};

/// The widths of block on offer. The estimator's pilot shows which repays its cost.
const WIDTHS: [usize; 2] = [3, 7];
/// The groups of quick annealing runs that look for modes, and their length.
const SEARCH_GROUPS: usize = 4;
const SEARCH_SWEEPS: usize = 200;
/// The share of the mean-field base that is uniform, so that it reaches modes that were not found.
const SMOOTHING: f64 = 0.2;

impl Annealable for FactorGraph {
    fn offer<'a>(
        &'a self,
        offers: &mut impl Offers<'a>,
        seed: Seed,
        observer: &dyn Observer,
    ) -> Result<()> {
        let mut offer = |base: &str, bridge: &FactorBridge<'a>, width, role| {
            let kernel = Gibbs::partial(width);
            offers.bridge(Candidate {
                name: format!("{base}, blocks of width {width}"),
                bridge: bridge.clone(),
                cost: kernel.cost(self),
                kernel,
                role,
            });
        };
        let uniform = FactorBridge::uniform(self);
        for width in WIDTHS {
            offer("uniform", &uniform, width, Role::Primary);
        }
        let modes = find_modes(&uniform, seed.child("modes"), observer)?;
        if modes.is_empty() {
            return Ok(());
        }
        let mean_field = FactorBridge::weighted(&uniform.0, |variable, value| {
            let found: f64 = modes
                .iter()
                .map(|mode| mode.marginals[variable][value])
                .sum();
            let even = 1.0 / self.cardinalities[variable] as f64;
            (1.0 - SMOOTHING) * found / modes.len() as f64 + SMOOTHING * even
        });
        offer("mean field", &mean_field, WIDTHS[0], Role::Witness);
        let bounds = modes.iter().map(|mode| mode.lower_bound);
        offers.lower_bound(bounds.fold(f64::NEG_INFINITY, f64::max));
        Ok(())
    }
}

/// A mean field at the end of each quick run along `bridge` that ends in the support.
fn find_modes(
    bridge: &FactorBridge<'_>,
    seed: Seed,
    observer: &dyn Observer,
) -> Result<Vec<MeanField>> {
    let tracker = Tracker::new(observer, "search for modes", 0, SEARCH_GROUPS as u64);
    let mut modes = vec![Vec::new(); SEARCH_GROUPS];
    tracker.for_each(modes.par_iter_mut().enumerate(), |(group, modes)| {
        let rng = &mut seed.nth(group as u64).streams(0..GROUP as u64)?;
        let state = bridge.anneal(&mut Gibbs::partial(WIDTHS[0]), SEARCH_SWEEPS, rng)?;
        for lane in (0..GROUP).filter(|&lane| state.scores[lane].zeros == 0) {
            let assignment: Vec<usize> = state.assignment(lane).collect();
            modes.push(MeanField::new(bridge.0.graph, &assignment)?);
        }
        tracker.add(1)
    })?;
    Ok(modes.into_iter().flatten().collect())
}

//! Kernels that flip whole clusters, and so do not slow down at a magnet's critical point.
//!
//! A bond whose coupling is satisfied joins its spins with probability `1 - exp(-2 beta |J|)`. That
//! is valid for any signs, but with frustration the clusters span the system and achieve little.

use mixwell_core::logspace::sigmoid;
use mixwell_core::{Kernel, Result, Stream, Streams, Tempered};
use serde::{Deserialize, Serialize};

use super::{IsingPath, SpinModel, Spins};

/// Grows a cluster from a random spin and flips it (Wolff 1989). In a field, the flip is accepted by
/// Metropolis's rule on the field's energy. The cost is linear in the cluster's couplings.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Wolff {
    clusters: usize,
    #[serde(skip)]
    growth: Growth,
}

/// Divides all the spins into clusters, and draws the sign of each given the field on it (Swendsen
/// and Wang 1987). The cost is linear in the spins and couplings.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SwendsenWang {
    #[serde(skip)]
    growth: Growth,
}

/// Draws the overall sign, with all the spins as one cluster. Beside a [`Sweep`](super::Sweep) it
/// joins the mirror-image modes of a cold, frustrated model. The cost is linear in the spins.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Reversal;

impl<M: SpinModel> Kernel<IsingPath<'_, M>> for Reversal {
    type Info = ();

    fn step(
        &mut self,
        path: &IsingPath<'_, M>,
        state: &mut M::State,
        rng: &mut Streams,
    ) -> Result<()> {
        path.check(state, rng)?;
        for (lane, stream) in rng.lanes_mut().iter_mut().enumerate() {
            let pull = |site| path.model().field(site) * f64::from(state.spin(lane, site));
            let alignment = match path.model().has_field() {
                true => (0..state.sites()).map(pull).sum(),
                false => 0.0,
            };
            if stream.chance(sigmoid(-2.0 * (path.beta() * alignment))) {
                (0..state.sites()).for_each(|site| state.flip(lane, site));
            }
        }
        Ok(())
    }
}

impl Wolff {
    /// Makes a step of this many `clusters`, and at least one. The number is fixed, since going on
    /// until enough spins had flipped would bias the chain.
    pub fn new(clusters: usize) -> Self {
        Self {
            clusters: clusters.max(1),
            growth: Growth::default(),
        }
    }
}

impl Default for Wolff {
    fn default() -> Self {
        Self::new(1)
    }
}

impl<M: SpinModel> Kernel<IsingPath<'_, M>> for Wolff {
    type Info = ();

    fn step(
        &mut self,
        path: &IsingPath<'_, M>,
        state: &mut M::State,
        rng: &mut Streams,
    ) -> Result<()> {
        path.check(state, rng)?;
        let (growth, sites) = (&mut self.growth, state.sites());
        growth.is_taken.resize(sites, false);
        for (lane, stream) in rng.lanes_mut().iter_mut().enumerate() {
            for _ in 0..self.clusters {
                let log_ratio = growth.grow(path, state, lane, stream.below(sites), stream);
                if stream.log_chance(log_ratio) {
                    growth.flip(state, lane);
                }
                for &site in &growth.cluster {
                    growth.is_taken[site as usize] = false;
                }
            }
        }
        Ok(())
    }
}

impl<M: SpinModel> Kernel<IsingPath<'_, M>> for SwendsenWang {
    type Info = ();

    fn step(
        &mut self,
        path: &IsingPath<'_, M>,
        state: &mut M::State,
        rng: &mut Streams,
    ) -> Result<()> {
        path.check(state, rng)?;
        let (growth, sites) = (&mut self.growth, state.sites());
        growth.is_taken.resize(sites, false);
        for (lane, stream) in rng.lanes_mut().iter_mut().enumerate() {
            for site in 0..sites {
                if growth.is_taken[site] {
                    continue;
                }
                let log_ratio = growth.grow(path, state, lane, site, stream);
                if stream.chance(if log_ratio == 0.0 {
                    0.5
                } else {
                    sigmoid(log_ratio)
                }) {
                    growth.flip(state, lane);
                }
            }
            growth.is_taken.fill(false);
        }
        Ok(())
    }
}

/// Scratch space for growing clusters. No site is taken between steps.
#[derive(Clone, Debug, Default)]
struct Growth {
    cluster: Vec<u32>,
    is_taken: Vec<bool>,
}

impl Growth {
    /// Grows a cluster from `seed` among the sites not taken, and takes them. Returns the log of the
    /// factor by which the field would change the density if the cluster were flipped.
    fn grow<M: SpinModel>(
        &mut self,
        path: &IsingPath<'_, M>,
        state: &M::State,
        lane: usize,
        seed: usize,
        stream: &mut Stream,
    ) -> f64 {
        let (model, beta) = (path.model(), path.beta());
        self.cluster.clear();
        self.cluster.push(seed as u32);
        self.is_taken[seed] = true;
        let (mut visited, mut alignment) = (0, 0.0);
        while let Some(&site) = self.cluster.get(visited) {
            visited += 1;
            let spin = state.spin(lane, site as usize);
            alignment += model.field(site as usize) * f64::from(spin);
            model.for_each_neighbour(site as usize, |other, coupling| {
                if self.is_taken[other] {
                    return;
                }
                let bond = coupling * f64::from(spin * state.spin(lane, other));
                if bond > 0.0 && !stream.log_chance(-2.0 * (beta * bond)) {
                    self.is_taken[other] = true;
                    self.cluster.push(other as u32);
                }
            });
        }
        -2.0 * (beta * alignment)
    }

    fn flip(&self, state: &mut impl Spins, lane: usize) {
        for &site in &self.cluster {
            state.flip(lane, site as usize);
        }
    }
}

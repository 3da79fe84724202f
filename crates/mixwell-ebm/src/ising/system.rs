//! What graphs and lattices have in common, so that paths, clusters and measurements are written once.

use std::fmt::Debug;

use mixwell_core::{Lanes, Stream};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::sweep::FlipRule;

/// A block of spin configurations, one to a lane. Lanes and sites must be in range.
pub trait Spins: Lanes + Clone + Debug + Send + Sync + Serialize + DeserializeOwned {
    /// The number of spins in a lane.
    fn sites(&self) -> usize;

    /// The spin at `site`: -1 or 1.
    fn spin(&self, lane: usize, site: usize) -> i8;

    /// Reverses the spin at `site`.
    fn flip(&mut self, lane: usize, site: usize);

    /// Every spin of a lane, in order of site.
    fn spins(&self, lane: usize) -> impl ExactSizeIterator<Item = i8> {
        (0..self.sites()).map(move |site| self.spin(lane, site))
    }

    /// The mean spin of a lane.
    fn magnetisation(&self, lane: usize) -> f64 {
        self.spins(lane).map(i64::from).sum::<i64>() as f64 / self.sites() as f64
    }
}

/// An [`Ising`](super::Ising) model or a [`Lattice`](super::Lattice).
pub trait SpinModel: Kernels<Self::State> + Debug + Sync {
    /// A block of its chains.
    type State: Spins;

    /// The number of spins.
    fn sites(&self) -> usize;

    /// The field `h` at `site`.
    fn field(&self, site: usize) -> f64;

    /// Shows `visit` each neighbour of `site`, with its coupling.
    fn for_each_neighbour(&self, site: usize, visit: impl FnMut(usize, f64));

    /// Whether any field is not zero. Without one, reversing every spin keeps the energy.
    fn has_field(&self) -> bool;
}

/// The part of a [`SpinModel`] that depends on how its states are laid out.
pub trait Kernels<State> {
    /// The lanes that a block should hold.
    const LANES: usize;

    /// A block with every spin up.
    fn all_up(&self, lanes: usize) -> State;

    /// Whether `state` has this model's shape. The other methods assume so.
    fn fits(&self, state: &State) -> bool;

    /// Adds `factor` times each lane's energy to `out`.
    fn add_energies(&self, state: &State, factor: f64, out: &mut [f64]);

    /// Offers each spin of each lane one flip.
    fn sweep(&self, rule: FlipRule, state: &mut State, streams: &mut [Stream]);

    /// The typical size of a spin's local field when the others are random.
    fn typical_field(&self) -> f64;
}

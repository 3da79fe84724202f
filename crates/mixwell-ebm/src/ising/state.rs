//! A block of chains on a graph.

use mixwell_core::Lanes;
use mixwell_core::simd::{Aligned, aligned};
use serde::{Deserialize, Serialize};

use super::{Masks, Spins, WIDTH};

/// The spins of an [`Ising`](super::Ising) model in each lane. Read them through [`Spins`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IsingState {
    /// By group of lanes, then site. Each group ends with a site that is always up, to pad rows with.
    masks: Aligned<Masks>,
    sites: usize,
    lanes: usize,
}

impl IsingState {
    pub(super) fn all_up(sites: usize, lanes: usize) -> Self {
        let masks = aligned([0; WIDTH], lanes.div_ceil(WIDTH) * (sites + 1));
        Self {
            masks,
            sites,
            lanes,
        }
    }

    /// False only of a damaged saved copy.
    pub(super) fn is_whole(&self) -> bool {
        self.lanes.div_ceil(WIDTH).checked_mul(self.sites + 1) == Some(self.masks.len())
    }

    pub(super) fn groups(&self) -> impl Iterator<Item = &[Masks]> {
        self.masks.chunks(self.sites + 1)
    }

    pub(super) fn groups_mut(&mut self) -> impl Iterator<Item = &mut [Masks]> {
        self.masks.chunks_mut(self.sites + 1)
    }

    #[inline]
    fn group_of(&self, lane: usize) -> &[Masks] {
        &self.masks[lane / WIDTH * (self.sites + 1)..][..self.sites]
    }

    #[inline]
    fn group_of_mut(&mut self, lane: usize) -> &mut [Masks] {
        &mut self.masks[lane / WIDTH * (self.sites + 1)..][..self.sites]
    }
}

impl Spins for IsingState {
    fn sites(&self) -> usize {
        self.sites
    }

    #[inline]
    fn spin(&self, lane: usize, site: usize) -> i8 {
        self.group_of(lane)[site][lane % WIDTH] | 1
    }

    #[inline]
    fn flip(&mut self, lane: usize, site: usize) {
        self.group_of_mut(lane)[site][lane % WIDTH] ^= -1;
    }
}

impl Lanes for IsingState {
    fn lanes(&self) -> usize {
        self.lanes
    }

    fn copy_lane(&mut self, lane: usize, source: &Self, source_lane: usize) {
        for (own, other) in self
            .group_of_mut(lane)
            .iter_mut()
            .zip(source.group_of(source_lane))
        {
            own[lane % WIDTH] = other[source_lane % WIDTH];
        }
    }

    fn swap_lane(&mut self, lane: usize, other: &mut Self) {
        for (own, other) in self
            .group_of_mut(lane)
            .iter_mut()
            .zip(other.group_of_mut(lane))
        {
            std::mem::swap(&mut own[lane % WIDTH], &mut other[lane % WIDTH]);
        }
    }
}

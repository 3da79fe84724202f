//! A block of chains on a path of RBMs.

use mixwell_core::Lanes;
use serde::{Deserialize, Serialize};

use super::coupling::{Inputs, share};
use crate::BinaryData;

/// A block of chains on an [`RbmPath`](super::RbmPath): their visible units, and the activations
/// that follow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RbmState {
    /// A row for each lane, with no columns if the codes are real.
    pub(super) visible: BinaryData,
    /// The codes of Gaussian units, by lane.
    pub(super) reals: Vec<f32>,
    /// For each of the path's couplings.
    pub(super) inputs: Vec<Inputs>,
    /// By lane and component: the component's log probability less the goal's `b'v`.
    pub(super) tilts: Vec<f64>,
}

impl RbmState {
    /// The visible units' bits, one row for each lane. [`Visible::values`](super::Visible::values)
    /// reads the state of any type of unit.
    pub fn visible(&self) -> &BinaryData {
        &self.visible
    }

    /// Codes whose activations are yet to be found.
    pub(super) fn stale(visible: BinaryData, reals: Vec<f32>) -> Self {
        Self {
            visible,
            reals,
            inputs: Vec::new(),
            tilts: Vec::new(),
        }
    }
}

impl Lanes for RbmState {
    fn lanes(&self) -> usize {
        self.visible.rows()
    }

    fn copy_lane(&mut self, lane: usize, source: &Self, source_lane: usize) {
        let (lanes, source_lanes) = (self.lanes(), source.lanes());
        let to = |len| share(len, lane, lanes);
        let from = |len| share(len, source_lane, source_lanes);
        self.visible
            .words_mut(lane)
            .copy_from_slice(source.visible.words(source_lane));
        let (reals, tilts) = (to(self.reals.len()), to(self.tilts.len()));
        self.reals[reals].copy_from_slice(&source.reals[from(source.reals.len())]);
        self.tilts[tilts].copy_from_slice(&source.tilts[from(source.tilts.len())]);
        for (own, source) in self.inputs.iter_mut().zip(&source.inputs) {
            let (own, source) = (
                own.lane_mut(lane, lanes),
                source.lane(source_lane, source_lanes),
            );
            own.0.copy_from_slice(source.0);
            own.1.copy_from_slice(source.1);
        }
    }

    fn swap_lane(&mut self, lane: usize, other: &mut Self) {
        let (lanes, other_lanes) = (self.lanes(), other.lanes());
        self.visible
            .words_mut(lane)
            .swap_with_slice(other.visible.words_mut(lane));
        let [reals, tilts] =
            [self.reals.len(), self.tilts.len()].map(|len| share(len, lane, lanes));
        self.reals[reals.clone()].swap_with_slice(&mut other.reals[reals]);
        self.tilts[tilts.clone()].swap_with_slice(&mut other.tilts[tilts]);
        for (own, other) in self.inputs.iter_mut().zip(&mut other.inputs) {
            let (own, other) = (own.lane_mut(lane, lanes), other.lane_mut(lane, other_lanes));
            own.0.swap_with_slice(other.0);
            own.1.swap_with_slice(other.1);
        }
    }
}

//! A block of chains on a factor graph.

use fearless_simd::{prelude::*, u32x8};
use mixwell_core::Lanes;
use serde::{Deserialize, Serialize};

/// The chains that one SIMD pass moves.
pub(super) const GROUP: usize = 8;

/// One variable's value in each chain of a group.
pub(super) type Values = [u32; GROUP];

/// An assignment of all the variables for each lane, and its energy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FactorState {
    /// By group, then variable. Spare lanes of the last group hold zeros.
    pub(super) values: Vec<Values>,
    pub(super) scores: Vec<Score>,
    /// Sweeps made so far, which says whose turn it is among the kernel's sets of blocks.
    pub(super) sweeps: u64,
}

/// What a lane's density depends on, at any temperature.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Score {
    /// The log of the product of the factors that are not zero.
    pub(super) log_weight: f64,
    /// How many are zero.
    pub(super) zeros: u32,
    pub(super) log_base: f64,
}

impl FactorState {
    /// `lanes` chains with every variable at zero, and no scores yet.
    pub(super) fn blank(variables: usize, lanes: usize) -> Self {
        Self {
            values: vec![[0; GROUP]; variables * lanes.div_ceil(GROUP)],
            scores: vec![Score::default(); lanes],
            sweeps: 0,
        }
    }

    /// The number of variables.
    pub fn variables(&self) -> usize {
        self.values.len() / self.scores.len().div_ceil(GROUP).max(1)
    }

    /// The value of each variable in `lane`.
    ///
    /// # Panics
    ///
    /// If there is no such lane.
    pub fn assignment(&self, lane: usize) -> impl ExactSizeIterator<Item = usize> {
        assert!(lane < self.lanes(), "there is no lane {lane}");
        let count = self.variables();
        let group = &self.values[lane / GROUP * count..][..count];
        group.iter().map(move |each| each[lane % GROUP] as usize)
    }

    /// Each lane's energy: minus the log of the product of the factors.
    pub fn energies(&self) -> impl ExactSizeIterator<Item = f64> {
        self.scores.iter().map(|score| match score.zeros {
            0 => -score.log_weight,
            _ => f64::INFINITY,
        })
    }

    /// Overwrites a lane's values, and leaves its score stale.
    pub(super) fn set_lane(&mut self, lane: usize, assignment: &[usize]) {
        for (own, &value) in self.lane_mut(lane).zip(assignment) {
            *own = value as u32;
        }
    }

    fn lane_mut(&mut self, lane: usize) -> impl Iterator<Item = &mut u32> {
        let count = self.variables();
        let group = &mut self.values[lane / GROUP * count..][..count];
        group.iter_mut().map(move |each| &mut each[lane % GROUP])
    }
}

impl Lanes for FactorState {
    fn lanes(&self) -> usize {
        self.scores.len()
    }

    fn copy_lane(&mut self, lane: usize, source: &Self, source_lane: usize) {
        for (own, value) in self.lane_mut(lane).zip(source.assignment(source_lane)) {
            *own = value as u32;
        }
        self.scores[lane] = source.scores[source_lane];
    }

    fn swap_lane(&mut self, lane: usize, other: &mut Self) {
        for (own, theirs) in self.lane_mut(lane).zip(other.lane_mut(lane)) {
            std::mem::swap(own, theirs);
        }
        std::mem::swap(&mut self.scores[lane], &mut other.scores[lane]);
    }
}

/// Each chain's place in a table, given its variables and their strides.
#[inline(always)]
pub(super) fn places_of_lanes<S: Simd>(
    simd: S,
    strides: &[(u32, u32)],
    values: &[Values],
) -> Values {
    let mut places = u32x8::splat(simd, 0);
    for &(variable, stride) in strides {
        places += u32x8::load_array_ref(simd, &values[variable as usize]) * stride;
    }
    places.to_array()
}

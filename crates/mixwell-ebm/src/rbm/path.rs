//! Paths of RBMs with the hidden units summed out, and their states.

use std::f64::consts::LN_2;
use std::sync::{Arc, OnceLock};

use mixwell_core::logspace::log_add_exp;
use mixwell_core::{Bridge, Error, Lanes, Model, Result, Streams, Tempered};
use serde::{Deserialize, Serialize};

use super::coupling::{Coupling, HiddenLayer, check_size};
use super::model::sum_softplus;
use crate::projection::{BitDot, Digits, Sums, Workspace};
use crate::rbm::{BaseRates, BlockGibbs};
use crate::{BinaryData, Rbm};

/// The geometric path to an RBM, over visible states (Salakhutdinov and Murray 2008):
///
/// `p_beta(v) ∝ start(v)^(1 - beta) exp(beta b'v) prod_j (1 + exp(beta (c + W'v)_j))`.
///
/// [`BlockGibbs`] is its kernel. It is made at `beta = 1`, where it is the RBM itself. Clones share
/// the prepared weights.
#[derive(Clone, Debug)]
pub struct RbmPath<'a> {
    pub(super) prepared: Arc<Prepared<'a>>,
    pub(super) beta: f64,
}

#[derive(Debug)]
pub(super) struct Prepared<'a> {
    pub(super) goal: &'a Rbm,
    /// The goal's hidden layer, then the start's if it is an RBM.
    pub(super) couplings: Vec<Coupling>,
    /// The start's visible part: a mixture of distributions of independent units.
    pub(super) components: Vec<Component>,
    /// Where the goal's weights are rounded, its true hidden layer, made on first use.
    unrounded: Option<OnceLock<HiddenLayer>>,
}

#[derive(Debug)]
pub(super) struct Component {
    log_share: f64,
    /// This component's log odds less the goal's visible bias.
    pub(super) tilt: Vec<f64>,
    tilt_dot: BitDot,
    log_z: f64,
}

impl Component {
    fn new(goal: &Rbm, log_odds: &[f64], log_share: f64, log_z: f64) -> Result<Self> {
        goal.check_visible(log_odds.len())?;
        check_size("visible bias", log_odds)?;
        let tilt: Vec<f64> = log_odds
            .iter()
            .zip(&goal.visible_bias)
            .map(|(own, goal)| own - goal)
            .collect();
        Ok(Self {
            log_share,
            tilt_dot: BitDot::new(&tilt),
            tilt,
            log_z,
        })
    }
}

impl<'a> RbmPath<'a> {
    /// The bridge from `base` to `rbm`.
    pub fn new(rbm: &'a Rbm, base: &BaseRates) -> Result<Self> {
        Self::from_mixture(rbm, &[(1.0, base)], false)
    }

    /// A bridge for estimating log Z at about twice the speed.
    ///
    /// It ends at `rbm` with its weights rounded to 16 bits, and [`Tempered::add_log_correction`]
    /// makes the last step to `rbm` itself. So estimates and weighted draws are unbiased, while
    /// unweighted draws are those of the rounded model. A model for which that step would add more
    /// than about 0.03 to the variance of the log weights is not rounded.
    pub fn rounded(rbm: &'a Rbm, base: &BaseRates) -> Result<Self> {
        Self::from_mixture(rbm, &[(1.0, base)], true)
    }

    /// The path from `start` to `goal`, for the ratio of their normalising constants. Their hidden
    /// layers may differ in size. It has no base to draw from: give [`state`](Self::state) draws of
    /// `start`.
    pub fn between(start: &Rbm, goal: &'a Rbm) -> Result<Self> {
        // Each end has the other's hidden units, unconnected, and this cancels them in the ratio.
        let log_z = (goal.hidden_units() as f64 - start.hidden_units() as f64) * LN_2;
        let component = Component::new(goal, &start.visible_bias, 0.0, log_z)?;
        let couplings = vec![prepare(goal, false)?.0, prepare(start, false)?.0];
        let prepared = Prepared {
            goal,
            couplings,
            components: vec![component],
            unrounded: None,
        };
        Ok(Self {
            prepared: Arc::new(prepared),
            beta: 1.0,
        })
    }

    /// The bridge from a mixture of bases, with positive shares that need not sum to one.
    pub(super) fn from_mixture(
        rbm: &'a Rbm,
        bases: &[(f64, &BaseRates)],
        round: bool,
    ) -> Result<Self> {
        let total: f64 = bases.iter().map(|(share, _)| share).sum();
        let component = |(share, base): &(f64, &BaseRates)| {
            Component::new(
                rbm,
                base.log_odds(),
                (share / total).ln(),
                sum_softplus(base.log_odds()),
            )
        };
        let components = bases.iter().map(component).collect::<Result<_>>()?;
        let (coupling, is_rounded) = prepare(rbm, round)?;
        let unrounded = is_rounded.then(OnceLock::new);
        let prepared = Prepared {
            goal: rbm,
            couplings: vec![coupling],
            components,
            unrounded,
        };
        Ok(Self {
            prepared: Arc::new(prepared),
            beta: 1.0,
        })
    }

    /// A block with one lane at each row of `visible`.
    pub fn state(&self, visible: BinaryData) -> Result<RbmState> {
        self.prepared.goal.check_visible(visible.columns())?;
        if visible.rows() == 0 {
            return Err(Error::invalid("data", "there are no rows"));
        }
        let workspace = &mut Workspace::default();
        let project = |coupling: &Coupling| {
            let mut sums = Sums::default();
            coupling
                .hidden
                .projection
                .apply(&visible, &mut sums, workspace);
            sums
        };
        let sums = self.prepared.couplings.iter().map(project).collect();
        let mut state = RbmState {
            visible,
            sums,
            tilts: Vec::new(),
        };
        self.refresh_tilts(&mut state);
        Ok(state)
    }

    /// Roughly the nanoseconds that a sweep of one lane in a full block takes.
    pub fn sweep_cost(&self) -> f64 {
        let Prepared {
            goal,
            components,
            unrounded,
            ..
        } = &*self.prepared;
        let per_weight = if unrounded.is_some() { 0.009 } else { 0.02 };
        let per_visible = 0.8 + 0.1 * components.len() as f64;
        per_weight * goal.weights.len() as f64
            + per_visible * goal.visible_units() as f64
            + 1.2 * goal.hidden_units() as f64
            + 80.0 * components.len() as f64
    }

    pub(super) fn refresh_tilts(&self, state: &mut RbmState) {
        state.tilts.clear();
        for lane in 0..state.visible.rows() {
            let words = state.visible.words(lane);
            let components = self.prepared.components.iter();
            state.tilts.extend(
                components.map(|component| component.tilt_dot.with(words) - component.log_z),
            );
        }
    }

    /// Each hidden layer with the factor that its activations have at `beta`.
    pub(super) fn gains(&self, beta: f64) -> impl Iterator<Item = (&Coupling, f64)> + Clone {
        self.prepared.couplings.iter().zip([beta, 1.0 - beta])
    }

    /// The unnormalised log probability of each component at `beta`, given one lane's tilts.
    pub(super) fn component_log_weights(
        &self,
        tilts: &[f64],
        beta: f64,
    ) -> impl Iterator<Item = f64> + Clone {
        let components = self.prepared.components.iter().zip(tilts);
        components.map(move |(component, tilt)| component.log_share + (1.0 - beta) * tilt)
    }
}

/// The prepared weights, and whether they were rounded.
fn prepare(rbm: &Rbm, round: bool) -> Result<(Coupling, bool)> {
    // Rounding errors are uniform, with variance step^2 / 12, and the product of two units seldom
    // has a variance above 1/16 on average.
    const ADDED_VARIANCE: f64 = 0.03;
    check_size("weights", &rbm.weights)?;
    check_size("visible bias", &rbm.visible_bias)?;
    check_size("hidden bias", &rbm.hidden_bias)?;
    let coarsest = (ADDED_VARIANCE * 12.0 * 16.0 / rbm.weights.len() as f64)
        .sqrt()
        .min(0.02);
    let rounded = round
        .then(|| Digits::rounded(rbm.matrix(), coarsest))
        .flatten();
    let is_rounded = rounded.is_some();
    Ok((
        Coupling::new(
            rbm,
            &rounded.unwrap_or_else(|| Digits::precise(rbm.matrix())),
        ),
        is_rounded,
    ))
}

impl Model for RbmPath<'_> {
    type State = RbmState;
}

impl Tempered for RbmPath<'_> {
    fn beta(&self) -> f64 {
        self.beta
    }

    fn set_beta(&mut self, beta: f64) {
        self.beta = beta;
    }

    fn add_log_ratio(&self, state: &RbmState, to: f64, out: &mut [f64]) {
        let out = &mut out[..state.lanes()];
        for (out, tilts) in out
            .iter_mut()
            .zip(state.tilts.chunks(self.prepared.components.len()))
        {
            let log_start = |beta| {
                self.component_log_weights(tilts, beta)
                    .reduce(log_add_exp)
                    .unwrap_or(0.0)
            };
            *out += log_start(to) - log_start(self.beta);
        }
        for (((coupling, from), (_, to)), sums) in
            self.gains(self.beta).zip(self.gains(to)).zip(&state.sums)
        {
            coupling.hidden.add_log_ratio(sums, from, to, out);
        }
    }

    fn add_log_correction(&self, state: &RbmState, out: &mut [f64]) {
        let Prepared {
            goal,
            couplings,
            unrounded: Some(unrounded),
            ..
        } = &*self.prepared
        else {
            return;
        };
        let unrounded =
            unrounded.get_or_init(|| HiddenLayer::new(goal, &Digits::precise(goal.matrix())));
        let (out, mut sums) = (&mut out[..state.lanes()], Sums::default());
        unrounded
            .projection
            .apply(&state.visible, &mut sums, &mut Workspace::default());
        // At a gain of zero the two models agree.
        couplings[0]
            .hidden
            .add_log_ratio(&state.sums[0], 1.0, 0.0, out);
        unrounded.add_log_ratio(&sums, 0.0, 1.0, out);
    }
}

impl Bridge for RbmPath<'_> {
    fn draw_base(&self, rng: &mut Streams) -> Result<RbmState> {
        if self.prepared.couplings.len() > 1 {
            return Err(Error::invalid(
                "bridge",
                "a path between two RBMs needs starting draws",
            ));
        }
        self.state(BlockGibbs::default().draw_base(self, rng))
    }

    fn log_z_base(&self) -> f64 {
        self.prepared.goal.hidden_units() as f64 * LN_2
    }

    fn max_lanes(&self) -> usize {
        128
    }
}

/// A block of chains on an [`RbmPath`]: their visible units, and the activations that follow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RbmState {
    pub(super) visible: BinaryData,
    /// For each of the path's couplings.
    pub(super) sums: Vec<Sums>,
    /// By lane and component: the component's log probability less the goal's `b'v`.
    pub(super) tilts: Vec<f64>,
}

impl RbmState {
    /// The visible units, one row for each lane.
    pub fn visible(&self) -> &BinaryData {
        &self.visible
    }

    fn tilt_range(&self, lane: usize) -> std::ops::Range<usize> {
        let components = self.tilts.len() / self.lanes();
        lane * components..(lane + 1) * components
    }
}

impl Lanes for RbmState {
    fn lanes(&self) -> usize {
        self.visible.rows()
    }

    fn copy_lane(&mut self, lane: usize, source: &Self, source_lane: usize) {
        self.visible
            .words_mut(lane)
            .copy_from_slice(source.visible.words(source_lane));
        for (sums, source) in self.sums.iter_mut().zip(&source.sums) {
            sums.lane_mut(lane)
                .copy_from_slice(source.lane(source_lane));
        }
        let tilts = self.tilt_range(lane);
        self.tilts[tilts].copy_from_slice(&source.tilts[source.tilt_range(source_lane)]);
    }

    fn swap_lane(&mut self, lane: usize, other: &mut Self) {
        self.visible
            .words_mut(lane)
            .swap_with_slice(other.visible.words_mut(lane));
        for (sums, other) in self.sums.iter_mut().zip(&mut other.sums) {
            sums.lane_mut(lane).swap_with_slice(other.lane_mut(lane));
        }
        let tilts = self.tilt_range(lane);
        self.tilts[tilts.clone()].swap_with_slice(&mut other.tilts[tilts]);
    }
}

//! Paths of RBMs with the hidden units summed out.

use std::f64::consts::LN_2;
use std::sync::Arc;

use mixwell_core::logspace::log_add_exp;
use mixwell_core::{Bridge, Error, Lanes, Model, Result, Streams, Tempered};

use super::coupling::{Coupling, Inputs, check_size, share};
use super::model::{check_width, sum_softplus};
use super::{BaseRates, BlockGibbs, RbmState, TypedRbm, Visible};
use crate::projection::{BitDot, Digits, Matrix, Workspace};
use crate::{BinaryData, Data, Rbm};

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
    pub(super) visible: Visible,
    /// The goal's.
    pub(super) visible_bias: Vec<f64>,
    /// The goal's hidden layer, then the start's if it is an RBM.
    pub(super) couplings: Vec<Coupling>,
    /// The start's visible part: a mixture of distributions of independent units.
    pub(super) components: Vec<Component>,
    /// The goal, where the weights in use are rounded from its own.
    unrounded: Option<&'a Rbm>,
    /// The constant in the goal's log density.
    log_offset: f64,
}

#[derive(Debug)]
pub(super) struct Component {
    log_share: f64,
    /// This component's log odds less the goal's visible bias.
    pub(super) tilt: Vec<f64>,
    tilt_dot: BitDot,
    log_z: f64,
}

impl<'a> Prepared<'a> {
    /// A goal without a start.
    fn new(visible: &Visible, visible_bias: Vec<f64>, coupling: Coupling) -> Self {
        Self {
            visible: visible.clone(),
            visible_bias,
            couplings: vec![coupling],
            components: Vec::new(),
            unrounded: None,
            log_offset: 0.0,
        }
    }

    /// The goal whose parameters for the codes of `visible` are `rbm`, rounded if it may and can be.
    fn of(rbm: &'a Rbm, visible: &Visible, round: bool) -> Result<Self> {
        // Rounding errors are uniform, with variance step^2 / 12, and the product of two units seldom
        // has a variance above 1/16 on average.
        const ADDED_VARIANCE: f64 = 0.03;
        check_size("weights", &rbm.weights)?;
        check_size("visible bias", &rbm.visible_bias)?;
        check_size("hidden bias", &rbm.hidden_bias)?;
        let coarsest = (ADDED_VARIANCE * 12.0 * 16.0 / rbm.weights.len() as f64)
            .sqrt()
            .min(COARSEST_STEP);
        let rounded = (round && !visible.is_real())
            .then(|| Digits::rounded(rbm.matrix(), coarsest))
            .flatten();
        let unrounded = rounded.is_some().then_some(rbm);
        let digits = rounded.unwrap_or_else(|| Digits::precise(rbm.matrix()));
        let coupling = Coupling::new(visible, rbm.matrix(), &rbm.hidden_bias, &digits);
        Ok(Self {
            unrounded,
            ..Self::new(visible, rbm.visible_bias.clone(), coupling)
        })
    }

    fn add_component(&mut self, log_odds: &[f64], log_share: f64, log_z: f64) -> Result<()> {
        check_width("visible", log_odds.len(), self.visible_bias.len())?;
        check_size("visible bias", log_odds)?;
        let pairs = log_odds.iter().zip(&self.visible_bias);
        let tilt: Vec<f64> = pairs.map(|(own, goal)| own - goal).collect();
        self.components.push(Component {
            log_share,
            tilt_dot: BitDot::new(&tilt),
            tilt,
            log_z,
        });
        Ok(())
    }

    /// The bridge from a mixture of bases, with positive shares that need not sum to one.
    fn starting_at(mut self, bases: &[(f64, &BaseRates)]) -> Result<RbmPath<'a>> {
        let total: f64 = bases.iter().map(|(share, _)| share).sum();
        for (share, base) in bases {
            let log_z = self.visible.log_normaliser(&mut base.log_odds().to_vec());
            self.add_component(base.log_odds(), (share / total).ln(), log_z)?;
        }
        Ok(self.into_path())
    }

    fn into_path(self) -> RbmPath<'a> {
        RbmPath {
            prepared: Arc::new(self),
            beta: 1.0,
        }
    }

    fn hidden_units(&self) -> usize {
        self.couplings[0].hidden.units
    }
}

/// No weight is rounded to a coarser step than this.
const COARSEST_STEP: f64 = 0.02;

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
        let mut prepared = Prepared::of(goal, &Visible::Binary, false)?;
        prepared.add_component(&start.visible_bias, 0.0, log_z)?;
        prepared
            .couplings
            .extend(Prepared::of(start, &Visible::Binary, false)?.couplings);
        Ok(prepared.into_path())
    }

    /// The bridge from `base` to a model of any unit types.
    pub fn typed(model: &'a TypedRbm, base: &BaseRates) -> Result<Self> {
        let prepared = Prepared::of(model.coded(), model.visible(), false)?;
        Prepared {
            log_offset: model.log_offset(),
            ..prepared
        }
        .starting_at(&[(1.0, base)])
    }

    /// The bridge from a mixture of bases, with positive shares that need not sum to one.
    pub(super) fn from_mixture(
        rbm: &'a Rbm,
        bases: &[(f64, &BaseRates)],
        round: bool,
    ) -> Result<Self> {
        Prepared::of(rbm, &Visible::Binary, round)?.starting_at(bases)
    }

    /// The bridge to a model in training, whose rounding is far below the noise of its gradient.
    /// `span` is for [`Digits::within`], if it is known.
    pub(super) fn in_training(
        visible: &Visible,
        (weights, span): (Matrix<'_, f32>, Option<f32>),
        [visible_bias, hidden_bias]: [Vec<f64>; 2],
        base: &BaseRates,
    ) -> Result<Self> {
        let digits = span
            .and_then(|span| Digits::within(weights, span.into(), COARSEST_STEP))
            .or_else(|| Digits::rounded(weights, COARSEST_STEP))
            .unwrap_or_else(|| Digits::precise(weights));
        let coupling = Coupling::new(visible, weights, &hidden_bias, &digits);
        Prepared::new(visible, visible_bias, coupling).starting_at(&[(1.0, base)])
    }

    /// A block with one lane at each row of `visible`, for a model with two-valued units.
    pub fn state(&self, visible: BinaryData) -> Result<RbmState> {
        self.check_data(Data::Bits(&visible))?;
        Ok(self.state_of(visible, Vec::new()))
    }

    /// A block with one lane at each row of `data`, for a model of any unit type.
    pub fn state_at<'d>(&self, data: impl Into<Data<'d>>) -> Result<RbmState> {
        let data = data.into();
        self.check_data(data)?;
        let (bits, reals) = self.prepared.visible.encode(data, 0..data.rows());
        Ok(self.state_of(bits, reals))
    }

    /// Brings up to date a `state` that was made on a path of the same shape with other parameters.
    pub fn refresh(&self, state: &mut RbmState) -> Result<()> {
        self.check_codes(match self.prepared.visible.is_real() {
            true => state.reals.len() / state.lanes(),
            false => state.visible.columns(),
        })?;
        self.recompute(state, &mut Workspace::default());
        Ok(())
    }

    fn check_data(&self, data: Data<'_>) -> Result<()> {
        let visible = &self.prepared.visible;
        visible.check_data(
            data,
            self.prepared.visible_bias.len() / visible.codes_per_variable(),
        )
    }

    pub(super) fn check_codes(&self, given: usize) -> Result<()> {
        check_width("visible", given, self.prepared.visible_bias.len())
    }

    pub(super) fn state_of(&self, bits: BinaryData, reals: Vec<f32>) -> RbmState {
        let mut state = RbmState::stale(bits, reals);
        self.recompute(&mut state, &mut Workspace::default());
        state
    }

    pub(super) fn recompute(&self, state: &mut RbmState, workspace: &mut Workspace) {
        let couplings = &self.prepared.couplings;
        state.inputs.resize_with(couplings.len(), Inputs::default);
        for (coupling, inputs) in couplings.iter().zip(&mut state.inputs) {
            coupling
                .hidden
                .receive(None, (&state.visible, &state.reals), inputs, workspace);
        }
        self.refresh_tilts(state);
    }

    /// Roughly the nanoseconds that a sweep of one lane in a full block takes.
    pub fn sweep_cost(&self) -> f64 {
        let Prepared {
            visible,
            visible_bias,
            components,
            unrounded,
            ..
        } = &*self.prepared;
        let (codes, hidden) = (
            visible_bias.len() as f64,
            self.prepared.hidden_units() as f64,
        );
        let per_weight = match (visible.is_real(), unrounded) {
            (true, _) => 0.04,
            (false, None) => 0.02,
            (false, Some(_)) => 0.009,
        };
        let per_code =
            if visible.is_two_valued() { 0.8 } else { 4.0 } + 0.1 * components.len() as f64;
        (per_weight * hidden + per_code) * codes + 1.2 * hidden + 80.0 * components.len() as f64
    }

    pub(super) fn refresh_tilts(&self, state: &mut RbmState) {
        let (lanes, is_real) = (state.lanes(), self.prepared.visible.is_real());
        state.tilts.clear();
        for lane in 0..lanes {
            let tilt = |component: &Component| match is_real {
                false => component.tilt_dot.with(state.visible.words(lane)),
                true => {
                    let codes = &state.reals[share(state.reals.len(), lane, lanes)];
                    codes
                        .iter()
                        .zip(&component.tilt)
                        .map(|(&code, tilt)| f64::from(code) * tilt)
                        .sum()
                }
            };
            let components = self.prepared.components.iter();
            state
                .tilts
                .extend(components.map(|component| tilt(component) - component.log_z));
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
        for (((coupling, from), (_, to)), inputs) in
            self.gains(self.beta).zip(self.gains(to)).zip(&state.inputs)
        {
            coupling.hidden.add_log_ratio(inputs, from, to, out);
        }
    }

    fn add_log_correction(&self, state: &RbmState, out: &mut [f64]) {
        let Some(goal) = self.prepared.unrounded else {
            return;
        };
        // At a gain of zero the two models agree, and each hidden unit adds ln 2.
        let out = &mut out[..state.lanes()];
        let rounded = &self.prepared.couplings[0].hidden;
        rounded.add_log_ratio(&state.inputs[0], 1.0, 0.0, out);
        for (out, row) in out.iter_mut().zip(state.visible.iter()) {
            let activations = goal.hidden_activations(row.ones());
            *out += sum_softplus(&activations) - activations.len() as f64 * LN_2;
        }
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
        Ok(BlockGibbs::default().draw_base(self, rng))
    }

    fn log_z_base(&self) -> f64 {
        self.prepared.hidden_units() as f64 * LN_2 + self.prepared.log_offset
    }

    fn max_lanes(&self) -> usize {
        128
    }
}

#[cfg(test)]
mod tests {
    use mixwell_core::{Seed, Silent};

    use super::*;

    #[test]
    fn draws_from_an_uneven_mixture_are_weighted_to_log_z() {
        const DRAWS: usize = 1 << 16;
        // Most of the mass is on one component's side, so that errors in the shares cannot cancel.
        let rbm = Rbm::new(vec![1.5, -2.0, 0.5, 3.0], vec![2.0, 1.0], vec![0.3, 0.1]).unwrap();
        let [on, off] = [1.0, -1.0].map(|log_odds| BaseRates::new(vec![log_odds; 2]).unwrap());
        let mut path = RbmPath::from_mixture(&rbm, &[(5.0, &on), (1.0, &off)], false).unwrap();
        path.set_beta(0.0);
        let mut rng = Seed::from(1).streams(0..128).unwrap();
        let mut log_weights = vec![path.log_z_base(); DRAWS];
        for log_weights in log_weights.chunks_mut(128) {
            path.add_log_ratio(&path.draw_base(&mut rng).unwrap(), 1.0, log_weights);
        }
        let log_z = rbm.exact_log_z(&Silent).unwrap();
        let errors = log_weights.iter().map(|x| (x - log_z).exp_m1());
        let (total, squares) = (
            errors.clone().sum::<f64>(),
            errors.map(|x| x * x).sum::<f64>(),
        );
        assert!(total.abs() < 4.0 * squares.sqrt(), "{total}");
    }
}

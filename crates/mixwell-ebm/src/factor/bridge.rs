//! Paths to a factor graph from bases that can be sampled exactly.

use std::sync::Arc;

use mixwell_core::logspace::log_power;
use mixwell_core::{Bridge, Error, Kernel, Model, Result, Streams, Tempered};

use super::prepared::Tables;
use super::single::Blend;
use super::state::GROUP;
use super::{Factor, FactorGraph, FactorState, Gibbs, mini_bucket};

/// The most energy that a zero has short of `beta = 1`. More would cost the kernel its precision.
const LARGEST_PENALTY: f64 = 1000.0;
/// The least energy that a zero has at `beta = 1/2`.
const LEAST_HARDNESS: f64 = 4.0;

/// The path from a base `q` to a [`FactorGraph`], for `beta` from 0 to 1:
///
/// `p_beta(x) ∝ q(x)^(1 - beta) w(x)^beta exp(-c z(x) beta / (1 - beta))`,
///
/// where `z(x)` counts the factors that are zero at `x` and `w(x)` is the product of the others. So
/// constraints harden by degrees, where on the geometric path the first step would kill nearly every
/// run and freeze the rest. The scale `c` is the widest range of log values in a factor, which puts
/// the constraints ahead of any factor that would pay to break one.
///
/// [`Gibbs`] is its kernel. Clones share the prepared tables.
#[derive(Clone, Debug)]
pub struct FactorBridge<'a> {
    pub(super) tables: Arc<Tables<'a>>,
    hardness: f64,
    beta: f64,
}

impl<'a> FactorBridge<'a> {
    /// The bridge from equal probabilities for the values that are not ruled out.
    pub fn uniform(graph: &'a FactorGraph) -> Self {
        Self::weighted(graph, |_, _| 1.0)
    }

    /// The bridge from independent variables with these weights for their values, which need not sum
    /// to one. They must be positive for every value that the graph has not ruled out.
    pub fn independent(graph: &'a FactorGraph, weights: &[Vec<f64>]) -> Result<Self> {
        let sizes = weights.iter().map(Vec::len);
        if !sizes.eq(graph.cardinalities.iter().copied()) {
            let problem = "it needs a weight for each value of each variable";
            return Err(Error::invalid("base", problem));
        }
        let is_usable = |weight: &f64| (0.0..=1e100).contains(weight);
        if !weights.iter().flatten().all(is_usable) {
            return Err(Error::invalid("base", "its weights must be 0 to 1e100"));
        }
        let logs = graph.factors.iter().flat_map(|factor| &factor.log_values);
        let mut pairs = weights.iter().flatten().zip(logs);
        if pairs.any(|(weight, log)| *weight < 1e-200 && log.is_finite()) {
            return Err(Error::BaseMissesGoal);
        }
        Ok(Self::weighted(graph, |each, value| weights[each][value]))
    }

    /// The bridge from a weighted mini-bucket approximation (Liu and Ihler 2011) with tables of at
    /// most 4,096 entries. It knows how distant modes compare, which a flat base does not, and is
    /// best where the graph is not much wider than those tables.
    pub fn mini_bucket(graph: &'a FactorGraph) -> Self {
        Self::new(graph, mini_bucket::approximate(graph).1)
    }

    /// The bridge from independent variables with `weight(variable, value)`.
    pub(super) fn weighted(graph: &'a FactorGraph, weight: impl Fn(usize, usize) -> f64) -> Self {
        let normalised = |variable: usize| {
            let logs = graph.factors[variable].log_values.iter().enumerate();
            let weights =
                logs.map(|(value, log)| f64::from(log.is_finite()) * weight(variable, value));
            let total: f64 = weights.clone().sum();
            Factor::new(
                [variable],
                weights.map(|each| each / total).collect::<Vec<_>>(),
            )
        };
        Self::new(graph, (0..graph.variables()).map(normalised).collect())
    }

    pub(super) fn new(graph: &'a FactorGraph, base: Vec<Factor>) -> Self {
        Self {
            tables: Arc::new(Tables::new(graph, base)),
            hardness: graph.widest_range().max(LEAST_HARDNESS),
            beta: 1.0,
        }
    }

    /// The energy of a zero at `beta`.
    fn penalty(&self, beta: f64) -> f64 {
        match beta < 1.0 {
            true => (self.hardness * beta / (1.0 - beta)).min(LARGEST_PENALTY),
            false => f64::INFINITY,
        }
    }

    pub(super) fn blend(&self) -> Result<Blend> {
        Blend::check(self.beta, 1.0)?;
        Ok(Blend::new(self.beta, self.penalty(self.beta)))
    }

    /// Where draws from the base end up after a quick pass along the bridge, and their log weights.
    pub(super) fn anneal(
        &self,
        kernel: &mut Gibbs,
        sweeps: usize,
        rng: &mut Streams,
    ) -> Result<(FactorState, Vec<f64>)> {
        let (mut bridge, mut state) = (self.clone(), self.draw_base(rng)?);
        let mut log_weights = vec![0.0; rng.lanes()];
        bridge.set_beta(0.0);
        for sweep in 1..=sweeps {
            let beta = (sweep as f64 / sweeps as f64).powi(2);
            bridge.add_log_ratio(&state, beta, &mut log_weights);
            bridge.set_beta(beta);
            kernel.step(&bridge, &mut state, rng)?;
        }
        Ok((state, log_weights))
    }
}

impl Model for FactorBridge<'_> {
    type State = FactorState;
}

impl Tempered for FactorBridge<'_> {
    fn beta(&self) -> f64 {
        self.beta
    }

    fn set_beta(&mut self, beta: f64) {
        self.beta = beta;
    }

    fn add_log_ratio(&self, state: &FactorState, to: f64, out: &mut [f64]) {
        // A lane outside the support gains a finite amount by leaving `beta = 1`.
        let hardening = self.penalty(to) - self.penalty(self.beta).min(LARGEST_PENALTY);
        for (out, score) in out.iter_mut().zip(&state.scores) {
            *out += (to - self.beta) * (score.log_weight - score.log_base)
                - log_power(hardening, f64::from(score.zeros));
        }
    }
}

impl Bridge for FactorBridge<'_> {
    fn draw_base(&self, rng: &mut Streams) -> Result<FactorState> {
        let cardinalities = &self.tables.goal.cardinalities;
        let mut state = FactorState::blank(cardinalities.len(), rng.lanes());
        let (mut assignment, mut weights) = (vec![0; cardinalities.len()], Vec::new());
        for (lane, rng) in rng.lanes_mut().iter_mut().enumerate() {
            for factor in &self.tables.base {
                let variable = factor.scope[factor.scope.len() - 1];
                assignment[variable] = 0;
                let row = factor.place(cardinalities, |each| assignment[each]);
                let logs = &factor.log_values[row..][..cardinalities[variable]];
                weights.clear();
                weights.extend(logs.iter().map(|log| log.exp()));
                assignment[variable] = rng.pick(&weights).ok_or(Error::BadDensity(f64::NAN))?;
            }
            state.set_lane(lane, &assignment);
        }
        self.tables.rescore(&mut state);
        Ok(state)
    }

    fn log_z_base(&self) -> f64 {
        0.0
    }

    fn max_lanes(&self) -> usize {
        GROUP
    }
}

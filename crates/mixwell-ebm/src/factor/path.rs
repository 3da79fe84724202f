//! A factor graph at a temperature.

use std::sync::Arc;

use fearless_simd::prelude::*;
use mixwell_core::logspace::log_power;
use mixwell_core::simd::{self, dispatch};
use mixwell_core::{Bridge, Error, Kernel, Lanes, Model, Result, Streams, Tempered};

use super::single::{FORBIDDEN, Weights};
use super::state::{GROUP, Score, Values, places_of_lanes};
use super::table::Layout;
use super::{Factor, FactorGraph, FactorState, Gibbs};

/// The most energy that a zero has short of `beta = 1`. More would cost the kernel its precision.
const LARGEST_PENALTY: f64 = 1000.0;
/// The lengths of the annealing runs that look for a start, each tried if the last one failed.
const SEARCH_SWEEPS: [usize; 5] = [32, 128, 512, 2048, 8192];

/// `p(x)^beta` for a [`FactorGraph`], with `beta >= 0`. Zeros stay zero at every temperature.
///
/// [`Gibbs`] is its kernel. It is made at `beta = 1`, and clones share the prepared tables.
#[derive(Clone, Debug)]
pub struct FactorPath<'a> {
    pub(super) graph: &'a FactorGraph,
    tables: Arc<Tables>,
    /// Without one, the base is flat and zeros are never softened.
    base: Option<Arc<Base>>,
    beta: f64,
}

#[derive(Debug)]
struct Tables {
    /// Each factor's log values in single precision.
    logs: Vec<Vec<f32>>,
    /// Each factor's variables, with their strides.
    strides: Vec<Vec<(u32, u32)>>,
}

/// Independent variables, with the values that the graph's own factors for them allow.
#[derive(Debug)]
struct Base {
    probabilities: Vec<Vec<f64>>,
    logs: Vec<Vec<f64>>,
    single_logs: Vec<Vec<f32>>,
    /// The energy of a zero at `beta = 1/2`.
    hardness: f64,
}

fn single_precision(logs: &[f64]) -> Vec<f32> {
    logs.iter().map(|&log| log as f32).collect()
}

impl<'a> FactorPath<'a> {
    /// The lanes that a block should hold for the best speed.
    pub const MAX_LANES: usize = 2 * GROUP;

    /// The view of `graph`.
    pub fn new(graph: &'a FactorGraph) -> Self {
        let logs = |factor: &Factor| single_precision(&factor.log_values);
        let strides =
            |Factor { scope, .. }: &Factor| Layout::new(scope, &graph.cardinalities).strides(scope);
        let tables = Tables {
            logs: graph.factors.iter().map(logs).collect(),
            strides: graph.factors.iter().map(strides).collect(),
        };
        Self {
            graph,
            tables: Arc::new(tables),
            base: None,
            beta: 1.0,
        }
    }

    /// A block with a lane at each of `assignments`, which must have positive weight.
    pub fn state(&self, assignments: &[impl AsRef<[usize]>]) -> Result<FactorState> {
        if assignments.is_empty() {
            return Err(Error::invalid("block", "it needs at least one lane"));
        }
        let mut state = FactorState::blank(self.graph.variables(), assignments.len());
        for (lane, assignment) in assignments.iter().enumerate() {
            self.graph.check_assignment(assignment.as_ref())?;
            for (own, &value) in state.lane_mut(lane).zip(assignment.as_ref()) {
                *own = value as u32;
            }
        }
        self.rescore(&mut state);
        match state.scores.iter().all(|score| score.zeros == 0) {
            true => Ok(state),
            false => Err(Error::OutsideSupport),
        }
    }

    /// A block with a random assignment of positive weight for each stream, dispersed enough to
    /// start chains from. Where zeros forbid combinations, it anneals until none is left.
    pub fn start(&self, rng: &mut Streams) -> Result<FactorState> {
        let uniform = FactorBridge::uniform_on(self);
        let mut state = uniform.draw_base(rng)?;
        for sweeps in SEARCH_SWEEPS {
            let is_outside = |lane: &usize| state.scores[*lane].zeros > 0;
            let outside: Vec<usize> = (0..state.lanes()).filter(is_outside).collect();
            if outside.is_empty() {
                break;
            }
            // Only these lanes draw, so that no chain depends on which others share its block.
            let streams: Vec<_> = outside
                .iter()
                .map(|&lane| rng.lanes()[lane].clone())
                .collect();
            let mut streams = Streams::try_from(streams)?;
            let found = uniform.anneal(&mut Gibbs::default(), sweeps, &mut streams)?;
            for (index, &lane) in outside.iter().enumerate() {
                state.copy_lane(lane, &found, index);
                rng.lanes()[lane].clone_from(&streams.lanes()[index]);
            }
        }
        self.rescore(&mut state);
        if state.scores.iter().any(|score| score.zeros > 0) {
            let problem = "no assignment that its zeros allow was found; there may be none";
            return Err(Error::invalid("factor graph", problem));
        }
        Ok(state)
    }

    /// The energy of a zero at `beta`.
    fn penalty(&self, beta: f64) -> f64 {
        match &self.base {
            Some(base) if beta < 1.0 => (base.hardness * beta / (1.0 - beta)).min(LARGEST_PENALTY),
            _ => f64::INFINITY,
        }
    }

    pub(super) fn weights(&self) -> Result<Weights<'_>> {
        let most = if self.base.is_some() { 1.0 } else { f64::MAX };
        if !(0.0..=most).contains(&self.beta) {
            let problem = format!("{} is not on the path", self.beta);
            return Err(Error::invalid("inverse temperature", problem));
        }
        Ok(Weights {
            tables: &self.tables.logs,
            base: self.base.as_ref().map_or(&[], |base| &base.single_logs),
            beta: (self.beta as f32).min(f32::MAX),
            penalty: (self.penalty(self.beta) as f32).min(FORBIDDEN),
        })
    }

    /// Brings every lane's score up to date with its values.
    pub(super) fn rescore(&self, state: &mut FactorState) {
        let groups = state.values.chunks(self.graph.variables());
        for (values, scores) in groups.zip(state.scores.chunks_mut(GROUP)) {
            dispatch!(simd::level(), simd => self.score_group(simd, values, scores));
        }
    }

    #[inline(always)]
    fn score_group<S: Simd>(&self, simd: S, values: &[Values], scores: &mut [Score]) {
        let (mut sums, mut zeros) = ([self.graph.constant; GROUP], [0; GROUP]);
        for (factor, strides) in self.graph.factors.iter().zip(&self.tables.strides) {
            let places = places_of_lanes(simd, strides, values);
            let mut logs = [0.0; GROUP];
            for lane in 0..GROUP {
                logs[lane] = factor.log_values[places[lane] as usize];
            }
            for lane in 0..GROUP {
                let is_zero = logs[lane] == f64::NEG_INFINITY;
                sums[lane] += if is_zero { 0.0 } else { logs[lane] };
                zeros[lane] += u64::from(is_zero);
            }
        }
        let mut bases = [0.0; GROUP];
        if let Some(base) = &self.base {
            for (logs, values) in base.logs.iter().zip(values) {
                for lane in 0..GROUP {
                    bases[lane] += logs[values[lane] as usize];
                }
            }
        }
        for (lane, score) in scores.iter_mut().enumerate() {
            *score = Score {
                log_weight: sums[lane],
                zeros: zeros[lane] as u32,
                log_base: bases[lane],
            };
        }
    }
}

impl Model for FactorPath<'_> {
    type State = FactorState;
}

impl Tempered for FactorPath<'_> {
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

/// The path from independent variables `q` to a [`FactorGraph`], for `beta` from 0 to 1:
///
/// `p_beta(x) ∝ q(x)^(1 - beta) w(x)^beta exp(-c z(x) beta / (1 - beta))`,
///
/// where `z(x)` counts the factors that are zero at `x` and `w(x)` is the product of the others. So
/// constraints harden by degrees, where on the geometric path the first step would kill nearly every
/// run and freeze the rest. The scale `c` is the widest range of log values in a factor, which puts
/// the constraints ahead of any factor that would pay to break one.
///
/// [`Gibbs`] is its kernel.
#[derive(Clone, Debug)]
pub struct FactorBridge<'a>(pub(super) FactorPath<'a>);

impl<'a> FactorBridge<'a> {
    /// The bridge from equal probabilities for the values that are not ruled out.
    pub fn uniform(graph: &'a FactorGraph) -> Self {
        Self::uniform_on(&FactorPath::new(graph))
    }

    /// The bridge from these weights for each variable's values, which need not sum to one. They
    /// must be positive for every value that the graph has not ruled out.
    pub fn new(graph: &'a FactorGraph, weights: &[Vec<f64>]) -> Result<Self> {
        if !weights
            .iter()
            .map(Vec::len)
            .eq(graph.cardinalities.iter().copied())
        {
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
        let weight = |variable: usize, value: usize| weights[variable][value];
        Ok(Self::weighted(&FactorPath::new(graph), weight))
    }

    pub(super) fn uniform_on(path: &FactorPath<'a>) -> Self {
        Self::weighted(path, |_, _| 1.0)
    }

    /// The bridge from `weight(variable, value)`, sharing the tables of `path`.
    pub(super) fn weighted(path: &FactorPath<'a>, weight: impl Fn(usize, usize) -> f64) -> Self {
        let graph = path.graph;
        let normalised = |variable: usize| {
            let logs = graph.factors[variable].log_values.iter().enumerate();
            let weights =
                logs.map(|(value, log)| f64::from(log.is_finite()) * weight(variable, value));
            let total: f64 = weights.clone().sum();
            weights.map(|weight| weight / total).collect()
        };
        let probabilities: Vec<Vec<f64>> = (0..graph.variables()).map(normalised).collect();
        let log_each = |each: &Vec<f64>| each.iter().map(|share| share.ln()).collect();
        let logs: Vec<Vec<f64>> = probabilities.iter().map(log_each).collect();
        let values = graph.factors.iter().flat_map(|factor| &factor.log_values);
        let ranges = values.filter(|log| log.is_finite()).map(|log| -log);
        let base = Base {
            single_logs: logs.iter().map(|logs| single_precision(logs)).collect(),
            probabilities,
            logs,
            hardness: ranges.fold(4.0, f64::max),
        };
        Self(FactorPath {
            base: Some(Arc::new(base)),
            beta: 1.0,
            ..path.clone()
        })
    }

    /// Where draws from the base end up after a quick pass along the bridge, with no weights kept.
    pub(super) fn anneal(
        &self,
        kernel: &mut Gibbs,
        sweeps: usize,
        rng: &mut Streams,
    ) -> Result<FactorState> {
        let (mut bridge, mut state) = (self.clone(), self.draw_base(rng)?);
        for sweep in 1..=sweeps {
            bridge.set_beta((sweep as f64 / sweeps as f64).powi(2));
            kernel.step(&bridge, &mut state, rng)?;
        }
        Ok(state)
    }
}

impl Model for FactorBridge<'_> {
    type State = FactorState;
}

impl Tempered for FactorBridge<'_> {
    fn beta(&self) -> f64 {
        self.0.beta()
    }

    fn set_beta(&mut self, beta: f64) {
        self.0.set_beta(beta);
    }

    fn add_log_ratio(&self, state: &FactorState, to: f64, out: &mut [f64]) {
        self.0.add_log_ratio(state, to, out);
    }
}

impl Bridge for FactorBridge<'_> {
    fn draw_base(&self, rng: &mut Streams) -> Result<FactorState> {
        let mut state = FactorState::blank(self.0.graph.variables(), rng.lane_count());
        for (lane, rng) in rng.lanes().iter_mut().enumerate() {
            let laws = self.0.base.iter().flat_map(|base| &base.probabilities);
            for (value, law) in state.lane_mut(lane).zip(laws) {
                *value = rng.pick(law).unwrap_or(0) as u32;
            }
        }
        self.0.rescore(&mut state);
        Ok(state)
    }

    fn log_z_base(&self) -> f64 {
        0.0
    }

    fn max_lanes(&self) -> usize {
        FactorPath::MAX_LANES
    }
}

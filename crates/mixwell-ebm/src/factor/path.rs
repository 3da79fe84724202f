//! A factor graph at a temperature.

use std::sync::Arc;

use mixwell_core::{Bridge, Error, Lanes, Model, Result, Streams, Tempered};

use super::prepared::Tables;
use super::single::Blend;
use super::state::GROUP;
use super::{FactorBridge, FactorGraph, FactorState, Gibbs};

/// The lengths of the annealing runs that look for a start, each tried if the last one failed.
const SEARCH_SWEEPS: [usize; 5] = [32, 128, 512, 2048, 8192];

/// `p(x)^beta` for a [`FactorGraph`], with `beta >= 0`. Zeros stay zero at every temperature.
///
/// [`Gibbs`] is its kernel. It is made at `beta = 1`, and clones share the prepared tables.
#[derive(Clone, Debug)]
pub struct FactorPath<'a> {
    pub(super) tables: Arc<Tables<'a>>,
    beta: f64,
}

impl<'a> FactorPath<'a> {
    /// The lanes that a block should hold for the best speed.
    pub const MAX_LANES: usize = GROUP;

    /// The view of `graph`.
    pub fn new(graph: &'a FactorGraph) -> Self {
        Self {
            tables: Arc::new(Tables::new(graph, Vec::new())),
            beta: 1.0,
        }
    }

    /// A block with a lane at each of `assignments`, which must have positive weight.
    pub fn state(&self, assignments: &[impl AsRef<[usize]>]) -> Result<FactorState> {
        if assignments.is_empty() {
            return Err(Error::invalid("block", "it needs at least one lane"));
        }
        let graph = self.tables.goal;
        let mut state = FactorState::blank(graph.variables(), assignments.len());
        for (lane, assignment) in assignments.iter().enumerate() {
            graph.check_assignment(assignment.as_ref())?;
            state.set_lane(lane, assignment.as_ref());
        }
        self.tables.rescore(&mut state);
        match state.scores.iter().all(|score| score.zeros == 0) {
            true => Ok(state),
            false => Err(Error::OutsideSupport),
        }
    }

    /// A block with a random assignment of positive weight for each stream, dispersed enough to
    /// start chains from. Where zeros forbid combinations, it anneals until none is left.
    pub fn start(&self, rng: &mut Streams) -> Result<FactorState> {
        let uniform = FactorBridge::uniform(self.tables.goal);
        let mut state = uniform.draw_base(rng)?;
        for sweeps in SEARCH_SWEEPS {
            let is_outside = |lane: &usize| state.scores[*lane].zeros > 0;
            let outside: Vec<usize> = (0..state.lanes()).filter(is_outside).collect();
            if outside.is_empty() {
                break;
            }
            // Only these lanes draw, so that no chain depends on which others share its block.
            let stream = |&lane: &usize| rng.lanes_mut()[lane].clone();
            let mut streams = Streams::try_from(outside.iter().map(stream).collect::<Vec<_>>())?;
            let (found, _) = uniform.anneal(&mut Gibbs::default(), sweeps, &mut streams)?;
            for (index, &lane) in outside.iter().enumerate() {
                state.copy_lane(lane, &found, index);
                rng.lanes_mut()[lane].clone_from(&streams.lanes_mut()[index]);
            }
        }
        self.tables.rescore(&mut state);
        if state.scores.iter().any(|score| score.zeros > 0) {
            let problem = "no assignment that its zeros allow was found; there may be none";
            return Err(Error::invalid("factor graph", problem));
        }
        Ok(state)
    }

    pub(super) fn blend(&self) -> Result<Blend> {
        Blend::check(self.beta, f64::MAX)?;
        Ok(Blend::new(self.beta, f64::INFINITY))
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
        for (out, score) in out.iter_mut().zip(&state.scores) {
            *out += (to - self.beta) * score.log_weight;
        }
    }
}

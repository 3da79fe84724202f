//! The two phases of an update: a batch of data, and the model's chains.

use std::ops::Range;

use mixwell_core::{Kernel, Lanes, Result, Streams, Tempered};
use serde::{Deserialize, Serialize};

use super::gradient::Row;
use super::settings::{Method, Plan};
use crate::BinaryData;
use crate::projection::Workspace;
use crate::rbm::coupling::share;
use crate::rbm::{RbmPath, RbmState};

/// What moves the model's chains in training. Every kernel of an [`RbmPath`] is one.
///
/// Each block of chains gets its own copy, which may keep more states, as tempering keeps its hotter
/// ones. For the model not to depend on threads, it must treat every lane alone.
pub trait NegativePhase: Clone + Send {
    /// Makes `steps` steps that leave the distribution at the end of `path` invariant.
    ///
    /// The path's base is the same in every call and its end is not. `chains` is up to date; any other
    /// state needs [`RbmPath::refresh`].
    fn advance(
        &mut self,
        path: &RbmPath<'_>,
        chains: &mut RbmState,
        steps: usize,
        rng: &mut Streams,
    ) -> Result<()>;

    /// How many states it comes to hold for each chain, so that memory can be checked first.
    fn states_per_chain(&self) -> usize {
        1
    }
}

impl<K: for<'a> Kernel<RbmPath<'a>> + Clone + Send> NegativePhase for K {
    fn advance(
        &mut self,
        path: &RbmPath<'_>,
        chains: &mut RbmState,
        steps: usize,
        rng: &mut Streams,
    ) -> Result<()> {
        (0..steps).try_for_each(|_| self.step(path, chains, rng).map(drop))
    }
}

/// Some of a batch's rows, and as many chains.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Block<N> {
    pub(super) lanes: Range<usize>,
    mover: N,
    streams: Streams,
    rows: Phase,
    pub(super) chains: Phase,
    /// For each chain, the log of its importance weight.
    log_weights: Vec<f64>,
    /// For each chain, `log base - log model` where it last stopped.
    log_ratios: Vec<f64>,
    #[serde(skip)]
    workspace: Workspace,
}

/// Visible states, with the means of the hidden units given each.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Phase {
    pub(super) state: RbmState,
    #[serde(skip)]
    hidden_means: Vec<f32>,
}

impl Phase {
    fn find_means(&mut self, path: &RbmPath<'_>) {
        let layer = &path.prepared.couplings[0].hidden;
        self.hidden_means
            .resize(self.state.lanes() * layer.units, 0.0);
        layer.means(&self.state.inputs[0], &mut self.hidden_means);
    }
}

impl<N: NegativePhase> Block<N> {
    /// Chains that start at `state`, which is up to date on `path`.
    pub(super) fn new(
        path: &RbmPath<'_>,
        lanes: Range<usize>,
        mover: N,
        state: RbmState,
        streams: Streams,
    ) -> Self {
        let mut log_ratios = vec![0.0; lanes.len()];
        path.add_log_ratio(&state, 0.0, &mut log_ratios);
        let chains = Phase {
            state,
            hidden_means: Vec::new(),
        };
        Self {
            mover,
            streams,
            rows: chains.clone(),
            chains,
            log_weights: vec![0.0; lanes.len()],
            log_ratios,
            lanes,
            workspace: Workspace::default(),
        }
    }

    /// Takes in the codes of its rows, and moves its chains on the latest `path`.
    pub(super) fn advance(
        &mut self,
        path: &RbmPath<'_>,
        codes: (BinaryData, Vec<f32>),
        plan: &Plan,
    ) -> Result<()> {
        let (rows, chains) = (&mut self.rows.state, &mut self.chains.state);
        (rows.visible, rows.reals) = codes;
        path.recompute(rows, &mut self.workspace);
        match plan.method {
            Method::Cd => chains.clone_from(rows),
            Method::Pcd => path.recompute(chains, &mut self.workspace),
        }
        if plan.reweighting {
            self.add_to_weights(1.0);
            self.measure(path);
            self.add_to_weights(-1.0);
        }
        self.mover.advance(
            path,
            &mut self.chains.state,
            plan.gibbs_steps,
            &mut self.streams,
        )?;
        if plan.reweighting {
            self.measure(path);
        }
        self.rows.find_means(path);
        self.chains.find_means(path);
        Ok(())
    }

    fn measure(&mut self, path: &RbmPath<'_>) {
        self.log_ratios.fill(0.0);
        path.add_log_ratio(&self.chains.state, 0.0, &mut self.log_ratios);
    }

    fn add_to_weights(&mut self, sign: f64) {
        for (log_weight, log_ratio) in self.log_weights.iter_mut().zip(&self.log_ratios) {
            *log_weight += sign * log_ratio;
        }
    }
}

/// The batch and then the chains, each with its share of the gradient.
pub(super) fn weighted_rows<N>(blocks: &mut [Block<N>]) -> Vec<Row<'_>> {
    let of_chains = chain_shares(blocks);
    let of_batch = std::iter::repeat_n(1.0 / of_chains.len() as f32, of_chains.len());
    let shares = of_batch.chain(of_chains.iter().map(|share| -share));
    let phases = blocks
        .iter()
        .map(|block| &block.rows)
        .chain(blocks.iter().map(|block| &block.chains));
    let lanes = phases.flat_map(|phase| (0..phase.state.lanes()).map(move |lane| (phase, lane)));
    let rows = lanes.zip(shares).map(
        |(
            (
                Phase {
                    state,
                    hidden_means,
                },
                lane,
            ),
            row_share,
        )| Row {
            words: state.visible.words(lane),
            reals: &state.reals[share(state.reals.len(), lane, state.lanes())],
            hidden_means: &hidden_means[share(hidden_means.len(), lane, state.lanes())],
            share: row_share,
        },
    );
    rows.collect()
}

/// Each chain's share of the model's statistics.
///
/// When the parameters change, a chain's weight is multiplied by the ratio of its new probability to
/// its old one, as in annealing (Carbone, Hua, Coste and Vanden-Eijnden 2023). So the weights follow
/// the masses of modes that the chains cannot cross between, where equal shares would push one mode
/// down for ever. Left alone they would degenerate, so their logarithms are shrunk to a bounded spread.
fn chain_shares<N>(blocks: &mut [Block<N>]) -> Vec<f32> {
    const MAX_SPREAD: f64 = 0.5;
    let all = || blocks.iter().flat_map(|block| &block.log_weights);
    let count = all().count() as f64;
    let mean = all().sum::<f64>() / count;
    let spread = (all().map(|x| (x - mean).powi(2)).sum::<f64>() / count).sqrt();
    let shrinkage = MAX_SPREAD / spread.max(MAX_SPREAD);
    let mut weights = Vec::new();
    for log_weight in blocks.iter_mut().flat_map(|block| &mut block.log_weights) {
        *log_weight = shrinkage * (*log_weight - mean);
        // One chain can hold all the spread, but is not to speak for the rest.
        weights.push(log_weight.min(4.0 * MAX_SPREAD).exp());
    }
    let total: f64 = weights.iter().sum();
    weights
        .iter()
        .map(|weight| (weight / total) as f32)
        .collect()
}

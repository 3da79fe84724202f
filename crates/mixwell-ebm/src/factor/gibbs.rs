//! Single-site and blocked Gibbs sweeps.

use mixwell_core::simd::{self, dispatch};
use mixwell_core::{Error, Kernel, Lanes, Result, Streams};
use serde::{Deserialize, Serialize};

use super::block::{Block, Cell};
use super::cover::Sweep;
use super::prepared::Tables;
use super::single::Blend;
use super::state::GROUP;
use super::{FactorBridge, FactorPath, FactorState};

/// A sweep that redraws every free variable of a [`FactorPath`] or [`FactorBridge`] at least once.
///
/// A block is a large set of variables that is narrow enough to eliminate when the rest are held,
/// and is drawn exactly (Jensen, Kjærulff and Kong 1995; Hamze and de Freitas 2004). Blocks cross
/// the barriers that strong couplings and zeros put in the way of one variable at a time. Successive
/// sweeps use different blocks, which depend on the graph alone.
///
/// A sweep costs up to `2^width` operations for each value of each variable. Eight lanes cost as
/// much as one. Conditional probabilities are in single precision; energies are in double.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Gibbs {
    width: usize,
    may_be_whole: bool,
    #[serde(skip)]
    scratch: Scratch,
}

#[derive(Clone, Debug, Default)]
struct Scratch {
    cells: Vec<Cell>,
    terms: Vec<Cell>,
    uniforms: [Vec<f64>; GROUP],
}

impl Default for Gibbs {
    /// Blocks of width 6.
    fn default() -> Self {
        Self::of_width(6)
    }
}

impl Gibbs {
    /// The largest width of a block.
    pub const MAX_WIDTH: usize = 12;

    /// One variable at a time, in order.
    pub fn single_site() -> Self {
        Self::of_width(0)
    }

    /// Blocks whose elimination makes no table above `2^width` entries, or above the values of one
    /// variable, up to 256, if those are more. Width 1 gives trees. A graph that is narrow enough is
    /// one block, and its draws are then independent.
    pub fn blocked(width: usize) -> Result<Self> {
        if !(1..=Self::MAX_WIDTH).contains(&width) {
            let problem = format!("{width} is not between 1 and {}", Self::MAX_WIDTH);
            return Err(Error::invalid("block width", problem));
        }
        Ok(Self::of_width(width))
    }

    fn of_width(width: usize) -> Self {
        Self {
            width,
            may_be_whole: true,
            scratch: Scratch::default(),
        }
    }

    /// Blocks that are never the whole graph, for an estimate that is to be independent of
    /// [`Elimination`](super::Elimination).
    pub(super) fn partial(width: usize) -> Self {
        Self {
            may_be_whole: false,
            ..Self::of_width(width)
        }
    }

    /// Roughly the nanoseconds that a sweep along `bridge` takes for each lane of a full block. It
    /// comes from a formula, so choices that rest on it reproduce.
    pub fn sweep_cost(&self, bridge: &FactorBridge<'_>) -> f64 {
        let sweeps = self.sweeps(&bridge.tables);
        let blocks: f64 = sweeps.iter().flatten().map(Block::cost).sum();
        20.0 + blocks / sweeps.len() as f64 + bridge.tables.cost()
    }

    fn sweeps<'t>(&self, tables: &'t Tables<'_>) -> &'t [Sweep] {
        // A saved kernel may hold any width.
        let width = self.width.min(Self::MAX_WIDTH);
        tables.structure().sweeps(width, self.may_be_whole)
    }

    fn sweep(
        &mut self,
        tables: &Tables<'_>,
        blend: Blend,
        state: &mut FactorState,
        rng: &mut Streams,
    ) -> Result<()> {
        let graph = tables.goal;
        if rng.lanes() != state.lanes() || state.variables() != graph.variables() {
            let problem = "it must have the graph's variables, and a lane for each stream";
            return Err(Error::invalid("state", problem));
        }
        let sweeps = self.sweeps(tables);
        let sweep = &sweeps[(state.sweeps % sweeps.len() as u64) as usize];
        let Scratch {
            cells,
            terms,
            uniforms,
        } = &mut self.scratch;
        let most_cells = sweep.iter().map(|block| block.cells).max().unwrap_or(0);
        cells.resize(most_cells.max(cells.len()), [0.0; GROUP]);
        let most_values = graph.cardinalities.iter().copied().max().unwrap_or(0);
        terms.resize(most_values, [0.0; GROUP]);
        let draws = sweep.iter().map(Block::len).sum();
        let groups = state.values.chunks_mut(graph.variables());
        for (values, streams) in groups.zip(rng.lanes_mut().chunks_mut(GROUP)) {
            for (uniforms, rng) in uniforms.iter_mut().zip(&mut *streams) {
                uniforms.resize(draws, 0.0);
                rng.fill_uniform(uniforms);
            }
            let mut unused = uniforms.each_ref().map(Vec::as_slice);
            let unused = &mut unused[..streams.len()];
            dispatch!(simd::level(), simd => for block in sweep {
                block.draw(simd, (tables, blend), unused, values, (cells, terms));
                unused.iter_mut().for_each(|unused| *unused = &unused[block.len()..]);
            });
        }
        state.sweeps += 1;
        tables.rescore(state);
        Ok(())
    }
}

impl Kernel<FactorPath<'_>> for Gibbs {
    type Info = ();

    fn step(
        &mut self,
        path: &FactorPath<'_>,
        state: &mut FactorState,
        rng: &mut Streams,
    ) -> Result<()> {
        self.sweep(&path.tables, path.blend()?, state, rng)
    }
}

impl Kernel<FactorBridge<'_>> for Gibbs {
    type Info = ();

    fn step(
        &mut self,
        bridge: &FactorBridge<'_>,
        state: &mut FactorState,
        rng: &mut Streams,
    ) -> Result<()> {
        self.sweep(&bridge.tables, bridge.blend()?, state, rng)
    }
}

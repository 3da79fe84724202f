//! Choosing the blocks of a Gibbs sweep.

use std::sync::OnceLock;

use mixwell_core::{Seed, Stream};

use super::block::Block;
use super::interactions::{Interactions, Rule};
use super::{FactorGraph, Gibbs};

/// The different sweeps that a kernel takes in turn, so that no two variables stay apart for ever.
const MOST_SWEEPS: usize = 16;
/// Choosing a block costs a pass over the graph. These passes stop at about this many edges.
const EDGES_SEARCHED: usize = 1 << 21;
/// No more sweeps are made once they hold this many terms, which bounds their memory.
const TERMS_HELD: usize = 1 << 22;
/// Whatever the width, a block may be a tree of variables with up to this many values.
const TREE_VALUES: usize = 256;

/// Blocks that between them hold every free variable.
pub(super) type Sweep = Vec<Block>;

/// The sweeps of every kind of [`Gibbs`] kernel on one graph, each made on first use.
#[derive(Clone, Debug, Default)]
pub(super) struct Covers([[OnceLock<Vec<Sweep>>; 2]; Gibbs::MAX_WIDTH + 1]);

impl FactorGraph {
    /// Sweeps of blocks that need no table above `2^width` entries. Unless `may_be_whole`, no block
    /// holds all the free variables of a graph that has several.
    pub(super) fn sweeps(&self, width: usize, may_be_whole: bool) -> &[Sweep] {
        let cell = &self.covers.0[width][usize::from(may_be_whole)];
        cell.get_or_init(|| self.choose_sweeps(width, may_be_whole))
    }

    fn choose_sweeps(&self, width: usize, may_be_whole: bool) -> Vec<Sweep> {
        let free: Vec<usize> = self.free_variables().collect();
        let alone = |&variable: &usize| Block::new(self, &[variable]);
        if width == 0 || free.len() < 2 {
            return vec![free.iter().map(alone).collect()];
        }
        let interactions = Interactions::new(self);
        let rng = &mut Seed::from(0).child("blocks").stream(0);
        let sizes = free.iter().map(|&variable| self.cardinalities[variable]);
        let sizes = sizes.filter(|&size| size <= TREE_VALUES);
        let limit = sizes.fold(1 << width, usize::max);
        let mut searches = (EDGES_SEARCHED / interactions.size()).max(4);
        let (mut sweeps, mut terms) = (Vec::<Sweep>::new(), 0);
        while sweeps.len() < MOST_SWEEPS && terms < TERMS_HELD {
            let (mut missing, mut sweep) = (free.clone(), Sweep::new());
            let mut is_covered = vec![false; self.variables()];
            while !missing.is_empty() && searches > 0 {
                let (mut interactions, mut members) = (interactions.clone(), free.clone());
                if !may_be_whole {
                    let spared = missing[rng.below(missing.len())];
                    members.retain(|&variable| variable != spared);
                    interactions.remove(members.swap_remove(rng.below(free.len() - 1)));
                    members.push(spared);
                }
                let order = choose_block(interactions, &members, &is_covered, limit, rng);
                order
                    .iter()
                    .for_each(|&variable| is_covered[variable] = true);
                missing.retain(|&variable| !is_covered[variable]);
                sweep.push(Block::new(self, &order));
                searches -= 1;
            }
            sweep.extend(missing.iter().map(alone));
            let (blocks, is_whole) = (sweep.len(), sweep.len() == 1);
            terms += sweep.iter().map(Block::terms).sum::<usize>();
            sweeps.push(sweep);
            if is_whole || searches < blocks {
                break;
            }
        }
        sweeps
    }
}

/// A large part of `members` in an order that eliminates it within `limit`, when the rest is held.
///
/// Whenever elimination is stuck it leaves out a variable with many neighbours, and if it can one
/// that `is_covered`. So some variable that is not covered gets in.
fn choose_block(
    interactions: Interactions<'_>,
    members: &[usize],
    is_covered: &[bool],
    limit: usize,
    rng: &mut Stream,
) -> Vec<usize> {
    let relieve = |graph: &Interactions<'_>, stuck: usize, rng: &mut Stream| {
        let itself = is_covered[stuck].then_some(&stuck);
        let scored = graph.neighbours(stuck).iter().chain(itself).map(|&each| {
            let crowding = graph.neighbours(each).len() as f64 * (0.5 + rng.uniform());
            (is_covered[each], crowding.to_bits(), each)
        });
        scored.max().map(|(.., variable)| variable)
    };
    let order = interactions.greedy(members, (Rule::Fill, 1.0), limit, rng, relieve);
    order.unwrap_or_default().variables
}

//! The search for a cheap order of elimination.

use mixwell_core::Seed;

use super::FactorGraph;
use super::interactions::{Interactions, Order, Rule};

/// The greedy rules, each with its noise, that the search takes in turn.
const RULES: [(Rule, f64); 4] = [
    (Rule::Fill, 0.001),
    (Rule::Size, 0.001),
    (Rule::Fill, 0.3),
    (Rule::Fill, 1.0),
];
const MOST_ROUNDS: usize = 400;
/// A round takes about as long as summing this many terms for each variable and edge.
const TERMS_PER_EDGE: f64 = 10_000.0;
/// Searches that end after about as long as summing this many terms would take.
pub(super) const THOROUGH: f64 = 2e9;
pub(super) const BRIEF: f64 = 1e8;

/// The order of the free variables with the fewest terms, among those tried whose tables have at
/// most `limit` entries.
///
/// Greedy orders start in many places, and on a lattice their fronts meet in a large table. So it
/// also tries orders with one front: the variables' own, and breadth first from a far corner. It
/// goes on while that costs less than the elimination would, up to its `patience`, and depends on the graph alone.
pub(super) fn search(graph: &FactorGraph, limit: usize, patience: f64) -> Option<Order> {
    let interactions = Interactions::new(graph);
    let free: Vec<usize> = graph.free_variables().collect();
    let follow = |variables: &[usize]| interactions.clone().follow(variables, limit);
    let rng = &mut Seed::from(0).child("elimination order").stream(0);
    let round_cost = interactions.size() as f64 * TERMS_PER_EDGE;
    let mut best = follow(&free);
    for round in 0..MOST_ROUNDS {
        let worth = best.as_ref().map_or(patience, |order| order.terms);
        if round > 0 && round as f64 * round_cost > worth.min(patience) {
            break;
        }
        let rule = RULES[round % RULES.len()];
        let greedy = interactions
            .clone()
            .greedy(&free, rule, limit, rng, |_, _, _| None);
        let mut starts = free.clone();
        starts.rotate_left(rng.below(free.len()));
        // The last variable that a search reaches is at the edge of its component.
        let mut front = breadth_first(&interactions, graph.variables(), &starts);
        front.reverse();
        front = breadth_first(&interactions, graph.variables(), &front);
        let outwards = follow(&front);
        front.reverse();
        let tried = [best, greedy, outwards, follow(&front)]
            .into_iter()
            .flatten();
        best = tried.min_by(|a, b| a.terms.total_cmp(&b.terms));
    }
    best
}

/// The order of Cuthill and McKee (1969), from the first of `starts` in each component.
fn breadth_first(interactions: &Interactions<'_>, count: usize, starts: &[usize]) -> Vec<usize> {
    let (mut order, mut seen) = (Vec::with_capacity(starts.len()), vec![false; count]);
    let mut is_new = |variable: &usize| !std::mem::replace(&mut seen[*variable], true);
    for &start in starts {
        let mut next = order.len();
        order.extend(Some(start).filter(&mut is_new));
        while let Some(&variable) = order.get(next) {
            let known = order.len();
            let around = interactions.neighbours(variable).iter().copied();
            order.extend(around.filter(&mut is_new));
            order[known..].sort_by_key(|&each| interactions.neighbours(each).len());
            next += 1;
        }
    }
    order
}

//! Which tables each step of an elimination reads and makes (Dechter 1999).

use std::collections::HashMap;

use super::FactorGraph;

/// The step that sums out one variable: its message is the sum of the product of its inputs.
#[derive(Clone, Debug)]
pub(super) struct Bucket {
    pub(super) variable: usize,
    /// The variables of its message, in order of elimination.
    pub(super) scope: Vec<usize>,
    /// The joint factors of which `variable` is the first to be eliminated.
    pub(super) factors: Vec<usize>,
    /// The earlier buckets whose messages it takes. No other bucket takes them, and none takes a
    /// message of no variables.
    pub(super) messages: Vec<usize>,
}

/// The buckets for eliminating `order`, with all other variables held at values.
pub(super) fn buckets(graph: &FactorGraph, order: &[usize]) -> Vec<Bucket> {
    let ranks: HashMap<usize, usize> = order.iter().copied().zip(0..).collect();
    let ranks_of = |scope: &[usize]| -> Vec<usize> {
        let inside = scope.iter().filter_map(|variable| ranks.get(variable));
        inside.copied().collect()
    };
    let mut waiting = vec![Vec::new(); order.len()];
    let mut latest_with_scope = HashMap::new();
    let mut buckets: Vec<Bucket> = Vec::with_capacity(order.len());
    for (rank, &variable) in order.iter().enumerate() {
        let (mut factors, mut joined) = (Vec::new(), Vec::new());
        for &factor in &graph.factors_of[variable] {
            let inside = ranks_of(&graph.factors[factor].scope);
            if inside.iter().all(|&other| other >= rank) {
                factors.push(factor);
                joined.extend(inside);
            }
        }
        let mut messages = std::mem::take(&mut waiting[rank]);
        messages.retain(|&message: &usize| {
            latest_with_scope.get(&buckets[message].scope) == Some(&message)
        });
        for &message in &messages {
            joined.extend(ranks_of(&buckets[message].scope));
        }
        joined.retain(|&other| other != rank);
        joined.sort_unstable();
        joined.dedup();
        let scope: Vec<usize> = joined.iter().map(|&other| order[other]).collect();
        if let Some(&next) = joined.first() {
            waiting[next].push(rank);
            // Folding in a message of the same scope keeps one such table alive instead of many.
            messages.extend(latest_with_scope.insert(scope.clone(), rank));
        }
        buckets.push(Bucket {
            variable,
            scope,
            factors,
            messages,
        });
    }
    buckets
}

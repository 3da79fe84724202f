//! Weighted mini-bucket elimination (Liu and Ihler 2011), as a base to anneal from.
//!
//! It eliminates as usual, but splits any bucket whose table would be too large into `R` clusters,
//! each of which takes the power sum `(sum_x f^R)^(1/R)`. By Hölder's inequality that bounds Z from
//! above, and moving weight between clusters until their beliefs agree tightens the bound. Unlike a
//! local search it weighs distant modes against each other, so it finds those that annealing from a
//! flat base passes by.

use std::ops::Range;

use mixwell_core::simd::{exp_in_place, ln_in_place};

use super::table::Layout;
use super::{Factor, FactorGraph, order};

/// The most entries in a cluster, and roughly in them all.
const CLUSTER_ENTRIES: usize = 1 << 12;
const ALL_ENTRIES: usize = 1 << 21;
/// The passes of moment matching.
const PASSES: usize = 8;
/// The share of draws in which some variable is uniform instead, so that nothing is out of reach.
const SMOOTHING: f64 = 0.05;

/// Part of a bucket.
struct Cluster {
    /// The bucket's variable is last.
    scope: Vec<usize>,
    /// The log of the product of its factors, and of the weight moved to it.
    own: Vec<f64>,
    /// The clusters whose messages it takes, with the place in each of its every entry.
    children: Vec<(usize, Vec<u32>)>,
    /// `R (own + messages)`, as of the last pass forward.
    powered: Vec<f64>,
    /// The log of the sum of `powered` over the variable: `R` times its message.
    total: Vec<f64>,
    /// What turns `total` into the log belief of the message's scope.
    returned: Vec<f64>,
    weight: f64,
}

/// A table that waits in a bucket.
enum Source {
    Factor(usize),
    Message(usize),
}

struct MiniBuckets<'a> {
    graph: &'a FactorGraph,
    clusters: Vec<Cluster>,
    /// The clusters of each bucket, in order of elimination. The first has the largest table in it.
    buckets: Vec<Range<usize>>,
}

/// An upper bound on log Z; and for each variable its distribution given earlier ones, as a factor
/// whose last variable it is.
///
/// Clusters are kept smaller than exact elimination needs, unless a single factor is as large.
pub(super) fn approximate(graph: &FactorGraph) -> (f64, Vec<Factor>) {
    let order = order::search(graph, usize::MAX >> 16, order::BRIEF);
    let exact = order
        .as_ref()
        .map_or(usize::MAX, |order| order.largest_table);
    let variables = order.map_or_else(|| graph.free_variables().collect(), |order| order.variables);
    let limit = CLUSTER_ENTRIES.min(ALL_ENTRIES / variables.len().max(1));
    let mut buckets = MiniBuckets::new(graph, &variables, limit.min(exact / 2));
    // Matching is not a descent, and with strong couplings it can overshoot.
    let mut best = (f64::INFINITY, Vec::new());
    for _ in 0..PASSES {
        let bound = buckets.forward();
        if bound < best.0 {
            let leading = buckets
                .buckets
                .iter()
                .map(|range| &buckets.clusters[range.start]);
            best = (bound, leading.map(|first| first.powered.clone()).collect());
        }
        buckets.backward();
    }
    let fixed = (0..graph.variables()).filter(|&variable| graph.fixed[variable].is_some());
    let tables = buckets.buckets.iter().zip(best.1).rev();
    let free = tables.map(|(range, logs)| {
        let scope = buckets.clusters[range.start].scope.clone();
        conditional(graph, scope, logs, SMOOTHING / variables.len() as f64)
    });
    let fixed = fixed.map(|variable| graph.factors[variable].clone());
    (graph.constant + best.0, fixed.chain(free).collect())
}

/// The rows of `logs`, normalised, with a `share` of each spread over the values not ruled out.
fn conditional(graph: &FactorGraph, scope: Vec<usize>, mut logs: Vec<f64>, share: f64) -> Factor {
    let allowed = &graph.factors[scope[scope.len() - 1]].log_values;
    let even = share / allowed.iter().filter(|log| log.is_finite()).count() as f64;
    for row in logs.chunks_mut(allowed.len()) {
        for (log, allowed) in row.iter_mut().zip(allowed) {
            *log = if allowed.is_finite() { *log } else { *allowed };
        }
        let largest = row.iter().copied().fold(f64::MIN, f64::max);
        row.iter_mut().for_each(|log| *log = (*log - largest).exp());
        let total: f64 = row.iter().sum();
        for (weight, allowed) in row.iter_mut().zip(allowed) {
            *weight = (1.0 - share) * *weight / total + even * f64::from(allowed.is_finite());
        }
    }
    Factor::new(scope, logs)
}

impl<'a> MiniBuckets<'a> {
    fn new(graph: &'a FactorGraph, order: &[usize], limit: usize) -> Self {
        let mut ranks = vec![0; graph.variables()];
        for (rank, &variable) in order.iter().enumerate() {
            ranks[variable] = rank;
        }
        let mut waiting: Vec<Vec<_>> = order.iter().map(|_| Vec::new()).collect();
        let post = |waiting: &mut [Vec<_>], scope: &[usize], source| {
            if let Some(first) = scope.iter().map(|&variable| ranks[variable]).min() {
                waiting[first].push((scope.to_vec(), source));
            }
        };
        let joints = graph.variables()..graph.factors.len();
        for factor in order.iter().copied().chain(joints) {
            post(
                &mut waiting,
                &graph.factors[factor].scope,
                Source::Factor(factor),
            );
        }
        let (mut clusters, mut buckets) = (Vec::new(), Vec::new());
        // A finite cost for a zero keeps differences of beliefs defined.
        let zero = -(30.0 + 3.0 * graph.widest_range());
        for (rank, &variable) in order.iter().enumerate() {
            let parts = split(graph, variable, std::mem::take(&mut waiting[rank]), limit);
            buckets.push(clusters.len()..clusters.len() + parts.len());
            let weight = 1.0 / parts.len() as f64;
            for (scope, tables) in parts {
                let entries = Layout::new(&scope, &graph.cardinalities).entries();
                let (mut own, mut children) = (vec![0.0; entries], Vec::new());
                for (held, source) in tables {
                    let places = Layout::new(&held, &graph.cardinalities).places(&scope);
                    match source {
                        Source::Message(child) => children.push((child, places)),
                        Source::Factor(factor) => {
                            let logs = &graph.factors[factor].log_values;
                            add(&mut own, &places, |place| logs[place].max(zero));
                        }
                    }
                }
                post(
                    &mut waiting,
                    &scope[..scope.len() - 1],
                    Source::Message(clusters.len()),
                );
                clusters.push(Cluster {
                    scope,
                    own,
                    children,
                    powered: Vec::new(),
                    total: Vec::new(),
                    returned: vec![0.0; entries / graph.cardinalities[variable]],
                    weight,
                });
            }
        }
        Self {
            graph,
            clusters,
            buckets,
        }
    }

    /// Matches each bucket's beliefs and sends its messages. It returns the bound, less a constant.
    fn forward(&mut self) -> f64 {
        let mut bound = 0.0;
        for range in &self.buckets {
            let (earlier, bucket) = self.clusters[..range.end].split_at_mut(range.start);
            for cluster in &mut *bucket {
                let powered = &mut cluster.powered;
                powered.clone_from(&cluster.own);
                for (child, places) in &cluster.children {
                    let Cluster { total, weight, .. } = &earlier[*child];
                    add(powered, places, |place| weight * total[place]);
                }
                powered.iter_mut().for_each(|log| *log /= cluster.weight);
            }
            if bucket.len() > 1 {
                match_beliefs(bucket, &self.graph.cardinalities);
            }
            for cluster in bucket {
                let (entries, rows) = (cluster.powered.len(), cluster.returned.len());
                let places =
                    (0..rows).flat_map(|row| std::iter::repeat_n(row as u32, entries / rows));
                cluster.total = marginal(&cluster.powered, &places.collect::<Vec<_>>());
                if cluster.scope.len() == 1 {
                    bound += cluster.weight * cluster.total[0];
                }
            }
        }
        bound
    }

    /// Tells each cluster the belief that its parent has of their shared variables.
    fn backward(&mut self) {
        for index in (0..self.clusters.len()).rev() {
            let (earlier, rest) = self.clusters.split_at_mut(index);
            let belief = rest[0].belief();
            for (child, places) in &rest[0].children {
                let child = &mut earlier[*child];
                let pairs = marginal(&belief, places).into_iter().zip(&child.total);
                child.returned = pairs.map(|(belief, total)| belief - total).collect();
            }
        }
    }
}

impl Cluster {
    /// The log belief of each entry, up to a constant.
    fn belief(&self) -> Vec<f64> {
        let rows = self
            .powered
            .chunks(self.powered.len() / self.returned.len());
        let shifted = rows.zip(&self.returned);
        let logs = shifted.flat_map(|(row, shift)| row.iter().map(move |log| log + shift));
        logs.collect()
    }
}

type Table = (Vec<usize>, Source);

/// A bucket's tables in groups of at most `limit` entries, largest first, each with its scope.
fn split(
    graph: &FactorGraph,
    variable: usize,
    mut tables: Vec<Table>,
    limit: usize,
) -> Vec<(Vec<usize>, Vec<Table>)> {
    let entries = |scope: &[usize]| Layout::new(scope, &graph.cardinalities).entries();
    let union = |scope: &[usize], more: &[usize]| -> Vec<usize> {
        let added = more.iter().filter(|each| !scope.contains(each));
        added.chain(scope).copied().collect()
    };
    tables.sort_by_key(|(scope, _)| std::cmp::Reverse(entries(scope)));
    let mut parts: Vec<(Vec<usize>, Vec<Table>)> = Vec::new();
    for table in tables {
        let growths = parts.iter().enumerate().filter_map(|(index, (scope, _))| {
            let (before, after) = (entries(scope), entries(&union(scope, &table.0)));
            (after <= limit.max(before)).then_some((after / before, index))
        });
        let index = growths.min().map_or(parts.len(), |(_, index)| index);
        if index == parts.len() {
            parts.push((vec![variable], Vec::new()));
        }
        parts[index].0 = union(&parts[index].0, &table.0);
        parts[index].1.push(table);
    }
    parts
}

/// Moves weight among a bucket's clusters, keeping their product, so that they agree about the
/// variables that they all hold.
fn match_beliefs(bucket: &mut [Cluster], cardinalities: &[usize]) {
    let mut shared = bucket[0].scope.clone();
    shared.retain(|each| bucket.iter().all(|cluster| cluster.scope.contains(each)));
    let shared = Layout::new(&shared, cardinalities);
    let mut mean = vec![0.0; shared.entries()];
    let opinion = |cluster: &Cluster| {
        let places = shared.places(&cluster.scope);
        let mut belief = marginal(&cluster.belief(), &places);
        let largest = belief.iter().copied().fold(f64::MIN, f64::max);
        for (mean, belief) in mean.iter_mut().zip(&mut belief) {
            *belief -= largest;
            *mean += cluster.weight * *belief;
        }
        (places, belief)
    };
    let opinions: Vec<_> = bucket.iter().map(opinion).collect();
    for (cluster, (places, belief)) in bucket.iter_mut().zip(opinions) {
        let shift = |place: usize| mean[place] - belief[place];
        add(&mut cluster.powered, &places, shift);
        add(&mut cluster.own, &places, |place| {
            cluster.weight * shift(place)
        });
    }
}

fn add(sums: &mut [f64], places: &[u32], term: impl Fn(usize) -> f64) {
    for (sum, &place) in sums.iter_mut().zip(places) {
        *sum += term(place as usize);
    }
}

/// For each place, the log of the sum of the entries that have it. The last entry has the last place.
fn marginal(logs: &[f64], places: &[u32]) -> Vec<f64> {
    let mut largest = vec![f64::MIN; places[places.len() - 1] as usize + 1];
    for (&log, &place) in logs.iter().zip(places) {
        largest[place as usize] = largest[place as usize].max(log);
    }
    let mut weights = logs.to_vec();
    add(&mut weights, places, |place| -largest[place]);
    exp_in_place(&mut weights);
    let mut sums = vec![0.0; largest.len()];
    for (weight, &place) in weights.iter().zip(places) {
        sums[place as usize] += weight;
    }
    ln_in_place(&mut sums);
    sums.iter()
        .zip(largest)
        .map(|(sum, largest)| sum + largest)
        .collect()
}

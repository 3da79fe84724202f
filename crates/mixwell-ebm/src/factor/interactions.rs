//! Which variables share a table, as variables are eliminated.

use std::collections::BTreeSet;

use mixwell_core::Stream;

use super::FactorGraph;

/// The graph that joins two variables if a table holds both. Eliminating a variable makes a table
/// over its neighbours, which joins them all.
#[derive(Clone)]
pub(super) struct Interactions<'a> {
    cardinalities: &'a [usize],
    neighbours: Vec<BTreeSet<usize>>,
}

/// An order of elimination, and what it costs.
#[derive(Clone, Debug, Default)]
pub(super) struct Order {
    pub(super) variables: Vec<usize>,
    pub(super) largest_table: usize,
    /// The number of terms in all its sums.
    pub(super) terms: f64,
}

/// What a greedy order keeps small at each step.
#[derive(Clone, Copy)]
pub(super) enum Rule {
    /// The pairs of neighbours that become joined, weighted by their sizes.
    Fill,
    /// The new table.
    Size,
}

impl<'a> Interactions<'a> {
    pub(super) fn new(graph: &'a FactorGraph) -> Self {
        let neighbours_of = |(variable, factors): (usize, &Vec<usize>)| {
            let scopes = factors.iter().flat_map(|&each| &graph.factors[each].scope);
            scopes.copied().filter(|&other| other != variable).collect()
        };
        let neighbours = graph.factors_of.iter().enumerate().map(neighbours_of);
        Self {
            cardinalities: &graph.cardinalities,
            neighbours: neighbours.collect(),
        }
    }

    pub(super) fn neighbours(&self, variable: usize) -> &BTreeSet<usize> {
        &self.neighbours[variable]
    }

    /// Its variables and twice its edges, which is roughly what a pass over it costs.
    pub(super) fn size(&self) -> usize {
        self.neighbours.iter().map(|each| each.len() + 1).sum()
    }

    /// The entries of the table that eliminating `variable` makes, if they are at most `limit`.
    fn table(&self, variable: usize, limit: usize) -> Option<usize> {
        let grow = |entries: usize, &other: &usize| {
            Some(entries.checked_mul(self.cardinalities[other])?).filter(|&grown| grown <= limit)
        };
        self.neighbours[variable].iter().try_fold(1, grow)
    }

    /// The pairs of neighbours of `variable` that are not yet joined.
    fn fill(&self, variable: usize) -> impl Iterator<Item = (usize, usize)> {
        let around = &self.neighbours[variable];
        let pairs = around
            .iter()
            .flat_map(|&a| around.range(a + 1..).map(move |&b| (a, b)));
        pairs.filter(|(a, b)| !self.neighbours[*a].contains(b))
    }

    /// Takes `variable` out without joining its neighbours, as holding it at a value does.
    pub(super) fn remove(&mut self, variable: usize) -> BTreeSet<usize> {
        let around = std::mem::take(&mut self.neighbours[variable]);
        for &other in &around {
            self.neighbours[other].remove(&variable);
        }
        around
    }

    fn eliminate(&mut self, variable: usize, table: usize, order: &mut Order) -> BTreeSet<usize> {
        order.variables.push(variable);
        order.largest_table = order.largest_table.max(table);
        order.terms += table as f64 * self.cardinalities[variable] as f64;
        let around = self.remove(variable);
        for &one in &around {
            self.neighbours[one].extend(around.iter().filter(|&&other| other != one));
        }
        around
    }

    /// The cost of eliminating `variables` as listed, unless a table would exceed `limit`.
    pub(super) fn follow(mut self, variables: &[usize], limit: usize) -> Option<Order> {
        let mut order = Order::default();
        for &variable in variables {
            self.eliminate(variable, self.table(variable, limit)?, &mut order);
        }
        Some(order)
    }

    /// Orders `variables` by `rule`, with each one's score raised at random by up to `noise` times.
    ///
    /// When every table would exceed `limit`, `relieve` is shown a variable with the fewest
    /// neighbours. It names a variable to leave out of the order, or gives up.
    pub(super) fn greedy(
        mut self,
        variables: &[usize],
        (rule, noise): (Rule, f64),
        limit: usize,
        rng: &mut Stream,
        mut relieve: impl FnMut(&Self, usize, &mut Stream) -> Option<usize>,
    ) -> Option<Order> {
        let mut jitter = vec![0.0; self.neighbours.len()];
        rng.fill_uniform(&mut jitter);
        // Non-negative doubles sort as their bits do.
        let key = |graph: &Self, variable: usize| {
            let bits = |variable: usize| f64::from(graph.cardinalities[variable].ilog2());
            let (is_over, score) = match (graph.table(variable, limit), rule) {
                (None, _) => (true, graph.neighbours[variable].len() as f64),
                (Some(table), Rule::Size) => (false, (table as f64).log2()),
                (Some(_), Rule::Fill) => {
                    let pairs = graph.fill(variable);
                    (
                        false,
                        pairs.fold(0.0, |sum, (a, b)| sum + bits(a) * bits(b)),
                    )
                }
            };
            let score = (score + 0.01) * (1.0 + noise * jitter[variable]);
            (is_over, score.to_bits(), variable)
        };
        let mut keys = vec![(false, 0, 0); jitter.len()];
        for &variable in variables {
            keys[variable] = key(&self, variable);
        }
        let mut queue: BTreeSet<_> = variables.iter().map(|&variable| keys[variable]).collect();
        let mut order = Order::default();
        while let Some(&(.., cheapest)) = queue.first() {
            let (gone, changed) = match self.table(cheapest, limit) {
                Some(table) => {
                    let mut changed = BTreeSet::new();
                    if let Rule::Fill = rule {
                        for (a, b) in self.fill(cheapest) {
                            changed.extend(self.neighbours[a].intersection(&self.neighbours[b]));
                        }
                    }
                    changed.extend(self.eliminate(cheapest, table, &mut order));
                    (cheapest, changed)
                }
                None => {
                    let left_out = relieve(&self, cheapest, rng)?;
                    (left_out, self.remove(left_out))
                }
            };
            queue.remove(&keys[gone]);
            for variable in changed {
                if queue.remove(&keys[variable]) {
                    keys[variable] = key(&self, variable);
                    queue.insert(keys[variable]);
                }
            }
        }
        Some(order)
    }
}

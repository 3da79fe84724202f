//! Exact log Z and marginals, by variable elimination.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use mixwell_core::{Error, Observer, Result, Tracker};
use rayon::prelude::*;

use super::buckets::{Bucket, buckets};
use super::graph::no_assignment;
use super::product::Product;
use super::table::Layout;
use super::{FactorGraph, order};

/// The tiles that a thread takes at a time.
const BATCH: usize = 32;
/// The entries of messages that the pass for marginals keeps rather than computes again.
const KEPT_ENTRIES: usize = 1 << 25;

/// The log tables of messages, by the bucket that made them.
type Messages = BTreeMap<usize, Arc<Vec<f64>>>;

/// A plan to sum out a [`FactorGraph`]'s variables one at a time (Dechter 1999), whose cost is known
/// before any work starts.
///
/// Summing out a variable leaves a table over its neighbours. The sums are taken in log space, in
/// double precision, with SIMD and threads. Time and memory are proportional to the sizes of those
/// tables, which depend on the order, so it tries several.
#[derive(Clone, Debug)]
pub struct Elimination<'a> {
    graph: &'a FactorGraph,
    buckets: Vec<Bucket>,
    largest_table: usize,
}

impl<'a> Elimination<'a> {
    /// The most entries in a table of [`new`](Self::new): 512 MiB.
    pub const DEFAULT_TABLE: usize = 1 << 26;
    /// The most entries that [`within`](Self::within) can be asked to allow: 8 GiB.
    pub const MAX_TABLE: usize = 1 << 30;

    /// A plan with no table above [`DEFAULT_TABLE`](Self::DEFAULT_TABLE) entries. It fails only if no
    /// such order is found.
    pub fn new(graph: &'a FactorGraph) -> Result<Self> {
        Self::within(graph, Self::DEFAULT_TABLE)
    }

    /// A plan with no table above `entries` entries.
    pub fn within(graph: &'a FactorGraph, entries: usize) -> Result<Self> {
        if !(1..=Self::MAX_TABLE).contains(&entries) {
            let problem = format!("{entries} is not between 1 and {}", Self::MAX_TABLE);
            return Err(Error::invalid("table size", problem));
        }
        let order = order::search(graph, entries, order::THOROUGH).ok_or_else(|| {
            let problem = format!("every order tried needs a table of over {entries} entries");
            Error::invalid("model to eliminate", problem)
        })?;
        Ok(Self {
            graph,
            buckets: buckets(graph, &order.variables),
            largest_table: order.largest_table,
        })
    }

    /// The entries of the largest table that it makes. Each takes eight bytes, and a few such tables
    /// are alive at once.
    pub fn largest_table(&self) -> usize {
        self.largest_table
    }

    /// The number of terms in all its sums. One takes a few nanoseconds.
    pub fn terms(&self) -> u64 {
        self.terms_of(0..self.buckets.len())
    }

    /// Log Z.
    pub fn log_z(&self, observer: &dyn Observer) -> Result<f64> {
        let tracker = Tracker::new(observer, "elimination", 0, self.terms());
        let mut messages = Messages::new();
        self.advance(0..self.buckets.len(), &mut messages, &tracker)?;
        Ok(self.graph.constant + messages.values().map(|root| root[0]).sum::<f64>())
    }

    /// The probability of each value of each variable.
    ///
    /// A second pass, in reverse, needs every message of the first. Where they would take much
    /// memory they are computed again, which multiplies the time by the log of their number.
    pub fn marginals(&self, observer: &dyn Observer) -> Result<Vec<Vec<f64>>> {
        let all = 0..self.buckets.len();
        let tracker = Tracker::new(observer, "marginals", 0, self.reverse_terms(all.clone()));
        let certain = |(&size, &fixed): (&usize, &Option<usize>)| {
            let values = (0..size).map(|value| f64::from(fixed == Some(value)));
            values.collect()
        };
        let variables = self.graph.cardinalities.iter().zip(&self.graph.fixed);
        let mut found = Probabilities {
            variables: variables.map(certain).collect(),
            scopes: BTreeMap::new(),
        };
        self.reverse(all, Messages::new(), &mut found, &tracker)?;
        Ok(found.variables)
    }

    fn entries(&self, bucket: usize) -> usize {
        Layout::new(&self.buckets[bucket].scope, &self.graph.cardinalities).entries()
    }

    fn terms_of(&self, buckets: Range<usize>) -> u64 {
        let values = |bucket: usize| self.graph.cardinalities[self.buckets[bucket].variable];
        let terms = buckets.map(|bucket| self.entries(bucket) as u64 * values(bucket) as u64);
        terms.sum()
    }

    /// A bucket's product, whose first inputs are its messages.
    fn product<'b>(&'b self, bucket: &'b Bucket, messages: &'b Messages) -> Product<'b> {
        let message = |index: &usize| (&self.buckets[*index].scope[..], &messages[index][..]);
        let factors = bucket.factors.iter().chain([&bucket.variable]);
        let factors = factors.map(|&index| &self.graph.factors[index]);
        let factors = factors.map(|factor| (factor.scope(), factor.log_values()));
        let tables = bucket.messages.iter().map(message).chain(factors);
        Product::new(bucket, &self.graph.cardinalities, tables)
    }

    /// Adds the message of bucket `index`, which is written over `table`.
    fn send(
        &self,
        index: usize,
        mut table: Vec<f64>,
        messages: &mut Messages,
        tracker: &Tracker<'_>,
    ) -> Result<()> {
        let bucket = &self.buckets[index];
        let product = self.product(bucket, messages);
        resize(&mut table, self.entries(index))?;
        let values = self.graph.cardinalities[bucket.variable] as u64;
        let batches = table.par_chunks_mut(product.width * BATCH).enumerate();
        tracker.for_each(batches, |(batch, entries)| {
            let mut rows = Vec::new();
            for (tile, part) in (batch * BATCH..).zip(entries.chunks_mut(product.width)) {
                product.sum(tile, &mut rows, part);
            }
            tracker.add(entries.len() as u64 * values)
        })?;
        if table == [f64::NEG_INFINITY] {
            return Err(no_assignment());
        }
        messages.insert(index, Arc::new(table));
        Ok(())
    }

    /// Runs `buckets`, dropping each message once it has been read.
    fn advance(
        &self,
        buckets: Range<usize>,
        messages: &mut Messages,
        tracker: &Tracker<'_>,
    ) -> Result<()> {
        // Fresh memory costs about as much to touch as a table does to compute.
        let mut spare = Vec::new();
        for index in buckets {
            let is_snug = spare.capacity() <= 4 * self.entries(index);
            let table = match is_snug {
                true => std::mem::take(&mut spare),
                false => Vec::new(),
            };
            self.send(index, table, messages, tracker)?;
            let read = self.buckets[index].messages.iter();
            let read = read.filter_map(|message| Arc::into_inner(messages.remove(message)?));
            spare = read
                .chain([spare])
                .max_by_key(Vec::capacity)
                .unwrap_or_default();
        }
        Ok(())
    }

    /// Where to split `buckets`, if their messages are too many to keep.
    fn middle(&self, buckets: &Range<usize>) -> Option<usize> {
        let entries = buckets.clone().map(|bucket| self.entries(bucket) as u64);
        let is_too_many = entries.sum::<u64>() > KEPT_ENTRIES as u64 && buckets.len() > 1;
        is_too_many.then(|| buckets.start.midpoint(buckets.end))
    }

    fn reverse_terms(&self, buckets: Range<usize>) -> u64 {
        match self.middle(&buckets) {
            Some(middle) => {
                let (early, late) = (buckets.start..middle, middle..buckets.end);
                self.terms_of(early.clone()) + self.reverse_terms(early) + self.reverse_terms(late)
            }
            None => 2 * self.terms_of(buckets),
        }
    }

    /// Finds the probabilities of `buckets`, last first, from the `messages` alive before the first.
    fn reverse(
        &self,
        buckets: Range<usize>,
        mut messages: Messages,
        found: &mut Probabilities,
        tracker: &Tracker<'_>,
    ) -> Result<()> {
        if let Some(middle) = self.middle(&buckets) {
            let mut later = messages.clone();
            self.advance(buckets.start..middle, &mut later, tracker)?;
            self.reverse(middle..buckets.end, later, found, tracker)?;
            return self.reverse(buckets.start..middle, messages, found, tracker);
        }
        for index in buckets.clone() {
            self.send(index, Vec::new(), &mut messages, tracker)?;
        }
        for index in buckets.rev() {
            self.spread(index, &messages, found, tracker)?;
            messages.remove(&index);
        }
        Ok(())
    }

    /// Turns the probabilities of a bucket's scope into those of its variable and of the scopes of
    /// the messages that it read.
    fn spread(
        &self,
        index: usize,
        messages: &Messages,
        found: &mut Probabilities,
        tracker: &Tracker<'_>,
    ) -> Result<()> {
        let bucket = &self.buckets[index];
        let (product, own) = (self.product(bucket, messages), &messages[&index]);
        let given = found.scopes.remove(&index).unwrap_or_else(|| vec![1.0]);
        let mut sums = vec![Vec::new(); bucket.messages.len()];
        for (sums, &message) in sums.iter_mut().zip(&bucket.messages) {
            resize(sums, self.entries(message))?;
        }
        let marginal = &mut found.variables[bucket.variable];
        let (width, tiles) = (product.width, given.len() / product.width);
        let mut buffers = vec![Vec::new(); tiles.min(4 * BATCH)];
        for first in (0..tiles).step_by(buffers.len()) {
            buffers.truncate(tiles - first);
            let batch = buffers.par_iter_mut().enumerate().with_min_len(BATCH / 4);
            batch.for_each(|(offset, rows)| {
                let part = (first + offset) * width..(first + offset + 1) * width;
                product.spread(first + offset, rows, &own[part.clone()], &given[part]);
            });
            // Tiles share entries of the inputs, so they are added on one thread, in order.
            for (tile, rows) in (first..).zip(&buffers) {
                for (value, row) in product.rows(rows).enumerate() {
                    marginal[value] += row.iter().sum::<f64>();
                    for (input, sums) in product.inputs.iter().zip(&mut sums) {
                        let sums = &mut sums[input.start(tile, value)..];
                        for (&place, probability) in input.places.iter().zip(row) {
                            sums[place as usize] += probability;
                        }
                    }
                }
            }
            tracker.add((buffers.len() * width * marginal.len()) as u64)?;
        }
        found
            .scopes
            .extend(bucket.messages.iter().copied().zip(sums));
        Ok(())
    }
}

/// What the reverse pass has found so far.
struct Probabilities {
    variables: Vec<Vec<f64>>,
    /// For the scopes of buckets that it has yet to reach.
    scopes: BTreeMap<usize, Vec<f64>>,
}

/// Sets a table's length, with an error where allocating would abort.
fn resize(table: &mut Vec<f64>, entries: usize) -> Result<()> {
    if table.capacity() < entries {
        *table = Vec::new();
        table.try_reserve_exact(entries).map_err(|_| {
            let problem = format!("there is not enough memory for a table of {entries} entries");
            Error::invalid("model to eliminate", problem)
        })?;
    }
    table.resize(entries, 0.0);
    Ok(())
}

//! The product of one bucket's tables, formed a tile at a time so that it is never stored whole.

use fearless_simd::{f64x8, prelude::*};
use mixwell_core::simd::{self, dispatch, exp, ln, softplus};

use super::buckets::Bucket;
use super::table::Layout;

/// The most terms in a tile, which keeps it in first-level cache.
const TILE_TERMS: usize = 2048;

/// A product of log tables over a bucket's variable and scope.
///
/// A tile holds every assignment of the scope's fastest variables, in a row for each value of the
/// bucket's own, for one assignment of the slow ones.
pub(super) struct Product<'a> {
    values: usize,
    /// Entries of the message in a tile.
    pub(super) width: usize,
    /// The width, rounded up to whole vectors.
    pitch: usize,
    /// The rows of the product of the inputs that are the same in every tile.
    shared: Vec<f64>,
    pub(super) inputs: Vec<Input<'a>>,
}

/// One table of a [`Product`].
pub(super) struct Input<'a> {
    table: &'a [f64],
    /// The stride of the bucket's variable.
    stride: usize,
    /// For each slow variable that it holds: tiles for each value, number of values, and stride.
    slow: Vec<[usize; 3]>,
    /// The places of a row's entries, from its first.
    pub(super) places: Vec<u32>,
    is_flat: bool,
}

impl Input<'_> {
    /// The place of the first entry of a row.
    pub(super) fn start(&self, tile: usize, value: usize) -> usize {
        let slow = self.slow.iter();
        let parts = slow.map(|[tiles, size, stride]| tile / tiles % size * stride);
        parts.sum::<usize>() + value * self.stride
    }

    #[inline(always)]
    fn add_to(&self, tile: usize, rows: &mut [f64], pitch: usize) {
        let start = self.start(tile, 0);
        for (value, row) in rows.chunks_exact_mut(pitch).enumerate() {
            let table = &self.table[start + value * self.stride..];
            if self.is_flat {
                row.iter_mut().for_each(|sum| *sum += table[0]);
            } else {
                for (sum, &place) in row.iter_mut().zip(&self.places) {
                    *sum += table[place as usize];
                }
            }
        }
    }
}

impl<'a> Product<'a> {
    /// The product of `tables`, each given with its scope.
    pub(super) fn new(
        bucket: &Bucket,
        cardinalities: &[usize],
        tables: impl Iterator<Item = (&'a [usize], &'a [f64])>,
    ) -> Self {
        let (values, scope) = (cardinalities[bucket.variable], &bucket.scope);
        let entries = |variables| Layout::new(variables, cardinalities).entries();
        let fits = |&split: &usize| entries(&scope[split..]) <= (TILE_TERMS / values).max(64);
        let (slow, fast) = scope.split_at((0..scope.len()).find(fits).unwrap_or(scope.len()));
        let (width, tiles) = (entries(fast), Layout::new(slow, cardinalities));
        let pitch = width.next_multiple_of(8);
        let mut shared = vec![0.0; values * pitch];
        let input = |(scope, table): (&[usize], &'a [f64])| {
            let layout = Layout::new(scope, cardinalities);
            let held = slow.iter().filter(|each| scope.contains(each));
            let steps =
                |&each: &usize| [tiles.stride(each), cardinalities[each], layout.stride(each)];
            let input = Input {
                table,
                stride: layout.stride(bucket.variable),
                slow: held.map(steps).collect(),
                places: layout.places(fast),
                is_flat: !fast.iter().any(|each| scope.contains(each)),
            };
            if input.slow.is_empty() {
                input.add_to(0, &mut shared, pitch);
            }
            input
        };
        let inputs = tables.map(input).collect();
        Self {
            values,
            width,
            pitch,
            shared,
            inputs,
        }
    }

    /// The rows of a buffer that holds a tile.
    pub(super) fn rows<'b>(&self, tile: &'b [f64]) -> impl Iterator<Item = &'b [f64]> {
        tile.chunks(self.pitch).map(|row| &row[..self.width])
    }

    #[inline(always)]
    fn fill(&self, tile: usize, rows: &mut Vec<f64>) {
        rows.clone_from(&self.shared);
        for input in self.inputs.iter().filter(|input| !input.slow.is_empty()) {
            input.add_to(tile, rows, self.pitch);
        }
    }

    /// Writes one tile's part of the message.
    pub(super) fn sum(&self, tile: usize, rows: &mut Vec<f64>, message: &mut [f64]) {
        dispatch!(simd::level(), simd => {
            self.fill(tile, rows);
            sum_rows(simd, rows.as_chunks_mut().0, self.values);
        });
        message.copy_from_slice(&rows[..self.width]);
    }

    /// Fills `rows` with one tile's probabilities, given its part of the `message` and the
    /// `probabilities` of those same assignments.
    pub(super) fn spread(
        &self,
        tile: usize,
        rows: &mut Vec<f64>,
        message: &[f64],
        probabilities: &[f64],
    ) {
        self.fill(tile, rows);
        for row in rows.chunks_mut(self.pitch) {
            for (term, total) in row.iter_mut().zip(message) {
                *term -= total.max(f64::MIN);
            }
            simd::exp_in_place(&mut row[..self.width]);
            for (term, probability) in row.iter_mut().zip(probabilities) {
                *term *= probability;
            }
        }
    }
}

/// Replaces the first of `values` rows by the log of the sum of the exponentials of them all.
#[inline(always)]
fn sum_rows<S: Simd>(simd: S, rows: &mut [[f64; 8]], values: usize) {
    let pitch = rows.len() / values;
    // Shifting by a finite number keeps a sum of zeros from becoming NaN.
    let (lowest, one) = (f64x8::splat(simd, f64::MIN), f64x8::splat(simd, 1.0));
    if values == 2 {
        let (first, second) = rows.split_at_mut(pitch);
        for (first, second) in first.iter_mut().zip(second) {
            let a = f64x8::load_array_ref(simd, first);
            let b = f64x8::load_array_ref(simd, second);
            let largest = a.max(b);
            (largest + softplus(simd, a.min(b) - largest.max(lowest))).store_array(first);
        }
        return;
    }
    for column in 0..pitch {
        let mut largest = f64x8::splat(simd, f64::NEG_INFINITY);
        for terms in rows[column..].iter().step_by(pitch) {
            largest = largest.max(f64x8::load_array_ref(simd, terms));
        }
        let (shift, mut sum) = (largest.max(lowest), f64x8::splat(simd, 0.0));
        for terms in rows[column..].iter().step_by(pitch) {
            sum += exp(simd, f64x8::load_array_ref(simd, terms) - shift);
        }
        (largest + ln(simd, sum.max(one))).store_array(&mut rows[column]);
    }
}

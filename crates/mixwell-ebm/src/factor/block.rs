//! An exact draw of a block of variables given the rest, for eight chains at once.
//!
//! It eliminates the block's variables in log space, keeping each one's distribution given those
//! after it, and then draws them in reverse. Chains differ only in the values outside the block, so
//! one list of places serves them all and the arithmetic is SIMD across chains.

use std::collections::HashMap;

use fearless_simd::{f32x8, prelude::*, u32x8};

use super::FactorGraph;
use super::buckets::buckets;
use super::prepared::Tables;
use super::single::{Blend, ln, ln_1p, relative_weight};
use super::state::{GROUP, Values, places_of_lanes};
use super::table::Layout;

/// A number for each chain of a group.
pub(super) type Cell = [f32; GROUP];

/// The steps that redraw one block.
#[derive(Clone, Debug)]
pub(super) struct Block {
    steps: Vec<Step>,
    /// The cells of working space that it needs.
    pub(super) cells: usize,
}

/// One bucket, with the places of its tables in the working space.
#[derive(Clone, Debug)]
struct Step {
    variable: usize,
    values: usize,
    loads: Vec<Load>,
    /// Each input's stride for `variable`.
    strides: Vec<u32>,
    /// For each entry of the message, each input's first cell.
    places: Vec<u32>,
    /// The message's variables, with their strides.
    scope: Vec<(u32, u32)>,
    entries: usize,
    message: usize,
    /// For each entry, the cumulative probabilities of all values but the last.
    thresholds: usize,
}

/// Adds a factor, at each chain's values outside the block, to an input.
#[derive(Clone, Debug)]
struct Load {
    factor: usize,
    input: usize,
    /// Whether the input holds nothing yet.
    is_first: bool,
    /// The places in the factor of the input's entries.
    inside: Vec<u32>,
    /// The factor's other variables, with their strides.
    outside: Vec<(u32, u32)>,
    /// Whether those are one binary variable, so that a choice replaces a gather.
    is_switch: bool,
}

/// Hands out working space, and again what is given back, so that it stays in cache.
#[derive(Default)]
struct Space {
    end: usize,
    returned: HashMap<usize, Vec<usize>>,
}

impl Space {
    fn take(&mut self, cells: usize) -> usize {
        let reused = self.returned.get_mut(&cells).and_then(Vec::pop);
        reused.unwrap_or_else(|| {
            self.end += cells;
            self.end - cells
        })
    }
}

impl Block {
    /// The block whose variables are eliminated in `order`.
    pub(super) fn new(graph: &FactorGraph, order: &[usize]) -> Self {
        let layout = |scope| Layout::new(scope, &graph.cardinalities);
        let entries_of = |scope: &[usize]| Layout::new(scope, &graph.cardinalities).entries();
        let buckets = buckets(graph, order);
        let (mut steps, mut space) = (Vec::<Step>::new(), Space::default());
        for bucket in &buckets {
            let variable = bucket.variable;
            let message = |&index: &usize| (buckets[index].scope.clone(), steps[index].message);
            let mut inputs: Vec<(Vec<usize>, usize)> =
                bucket.messages.iter().map(message).collect();
            let mut loads = Vec::new();
            for &factor in [variable].iter().chain(&bucket.factors) {
                let scope = &graph.factors[factor].scope;
                let is_inside = |each: &usize| *each == variable || bucket.scope.contains(each);
                let (inside, outside): (Vec<_>, Vec<_>) =
                    scope.iter().copied().partition(is_inside);
                let is_same = |(other, _): &(Vec<usize>, usize)| {
                    other.len() == inside.len() && inside.iter().all(|each| other.contains(each))
                };
                let shared = inputs.iter().position(is_same);
                if shared.is_none() {
                    let start = space.take(entries_of(&inside));
                    inputs.push((inside, start));
                }
                let (inside, input) = &inputs[shared.unwrap_or(inputs.len() - 1)];
                loads.push(Load {
                    factor,
                    input: *input,
                    is_first: shared.is_none(),
                    inside: layout(scope).places(inside),
                    is_switch: entries_of(&outside) == 2,
                    outside: layout(scope).strides(&outside),
                });
            }
            let (values, entries) = (graph.cardinalities[variable], entries_of(&bucket.scope));
            let (mut places, mut strides) = (vec![0; entries * inputs.len()], Vec::new());
            for (index, (scope, start)) in inputs.iter().enumerate() {
                let input = Layout::new(scope, &graph.cardinalities);
                strides.push(input.stride(variable) as u32);
                for (entry, place) in input.places(&bucket.scope).into_iter().enumerate() {
                    places[entry * inputs.len() + index] = *start as u32 + place;
                }
            }
            steps.push(Step {
                variable,
                values,
                loads,
                strides,
                places,
                scope: layout(&bucket.scope).strides(&bucket.scope),
                entries,
                message: space.take(entries),
                thresholds: space.take(entries * (values - 1)),
            });
            for (scope, start) in inputs {
                space
                    .returned
                    .entry(entries_of(&scope))
                    .or_default()
                    .push(start);
            }
        }
        Self {
            steps,
            cells: space.end,
        }
    }

    /// How many variables it draws.
    pub(super) fn len(&self) -> usize {
        self.steps.len()
    }

    /// The number of terms in its sums.
    pub(super) fn terms(&self) -> usize {
        let terms = self.steps.iter().map(|step| step.entries * step.values);
        terms.sum()
    }

    /// Roughly the nanoseconds that it takes for each chain of a full group.
    pub(super) fn cost(&self) -> f64 {
        let load = |load: &Load| {
            let is_gathered = !load.outside.is_empty() && !load.is_switch;
            0.6 + load.inside.len() as f64 * if is_gathered { 0.7 } else { 0.15 }
        };
        let step = |step: &Step| {
            let terms = (step.entries * step.values) as f64;
            let sums = terms * (0.5 + 0.08 * step.strides.len() as f64);
            5.0 + step.values as f64 + sums + step.loads.iter().map(load).sum::<f64>()
        };
        self.steps.iter().map(step).sum()
    }

    /// Redraws the block in `values`. Step `i` of chain `lane` uses `uniforms[lane][i]`, and `terms`
    /// has a cell for each value of any variable.
    #[inline(always)]
    pub(super) fn draw<S: Simd>(
        &self,
        simd: S,
        (tables, blend): (&Tables<'_>, Blend),
        uniforms: &[&[f64]],
        values: &mut [Values],
        (cells, terms): (&mut [Cell], &mut [Cell]),
    ) {
        for step in &self.steps {
            for load in &step.loads {
                load.run(simd, tables, blend, values, cells);
            }
            let largest = match step.values {
                2 => step.sum_two(simd, cells),
                _ => step.sum_many(simd, cells, &mut terms[..step.values]),
            };
            // Keeping the likely entries near zero keeps their precision.
            for cell in &mut cells[step.message..][..step.entries] {
                (f32x8::load_array_ref(simd, cell) - largest).store_array(cell);
            }
        }
        for (index, step) in self.steps.iter().enumerate().rev() {
            let entries = places_of_lanes(simd, &step.scope, values);
            let (count, drawn) = (step.values - 1, &mut values[step.variable]);
            for (lane, uniforms) in uniforms.iter().take(GROUP).enumerate() {
                let (first, uniform) = (
                    step.thresholds + entries[lane] as usize * count,
                    uniforms[index],
                );
                let is_passed = |cell: &Cell| u32::from(f64::from(cell[lane]) < uniform);
                drawn[lane] = match count {
                    1 => is_passed(&cells[first]),
                    _ => cells[first..][..count].iter().map(is_passed).sum(),
                };
            }
        }
    }
}

impl Load {
    #[inline(always)]
    fn run<S: Simd>(
        &self,
        simd: S,
        tables: &Tables<'_>,
        blend: Blend,
        values: &[Values],
        cells: &mut [Cell],
    ) {
        let is_goal = self.factor < tables.goal.factors.len();
        let gain = if is_goal { blend.goal } else { blend.base };
        let table = &tables.logs[self.factor][..];
        // The first factors are each one variable's own, and an independent base is added with them.
        let base = tables
            .independent
            .get(self.factor)
            .map_or(&[][..], Vec::as_slice);
        let starts = places_of_lanes(simd, &self.outside, values);
        let is_off = u32x8::load_array(simd, starts).simd_eq(u32x8::splat(simd, 0));
        for (cell, &place) in cells[self.input..].iter_mut().zip(&self.inside) {
            let table = &table[place as usize..];
            let mut logs = f32x8::splat(simd, table[0]);
            if self.is_switch {
                logs = is_off.select(logs, f32x8::splat(simd, table[self.outside[0].1 as usize]));
            } else if !self.outside.is_empty() {
                let mut gathered = [0.0; GROUP];
                for lane in 0..GROUP {
                    gathered[lane] = table[starts[lane] as usize];
                }
                logs = f32x8::load_array(simd, gathered);
            }
            let mut sum = gain.apply(simd, logs);
            if let Some(&base) = base.get(place as usize) {
                sum += blend.base.apply(simd, f32x8::splat(simd, base));
            }
            if !self.is_first {
                sum += f32x8::load_array_ref(simd, cell);
            }
            sum.store_array(cell);
        }
    }
}

impl Step {
    /// Writes the message and thresholds of a binary variable, and returns the largest entry.
    #[inline(always)]
    fn sum_two<S: Simd>(&self, simd: S, cells: &mut [Cell]) -> f32x8<S> {
        let (mut largest, one) = (f32x8::splat(simd, f32::MIN), f32x8::splat(simd, 1.0));
        for (entry, places) in self.places.chunks_exact(self.strides.len()).enumerate() {
            let [mut off, mut on] = [f32x8::splat(simd, 0.0); 2];
            for (&place, &stride) in places.iter().zip(&self.strides) {
                off += f32x8::load_array_ref(simd, &cells[place as usize]);
                on += f32x8::load_array_ref(simd, &cells[(place + stride) as usize]);
            }
            let best = off.max(on);
            let odds = relative_weight(simd, off.min(on) - best);
            let threshold = off.simd_lt(on).select(odds, one) / (odds + 1.0);
            threshold.store_array(&mut cells[self.thresholds + entry]);
            (best + ln_1p(simd, odds)).store_array(&mut cells[self.message + entry]);
            largest = largest.max(best);
        }
        largest
    }

    /// The same for any number of values.
    #[inline(always)]
    fn sum_many<S: Simd>(&self, simd: S, cells: &mut [Cell], terms: &mut [Cell]) -> f32x8<S> {
        let (lowest, zero) = (f32x8::splat(simd, f32::MIN), f32x8::splat(simd, 0.0));
        let (mut largest, count) = (lowest, self.values - 1);
        for (entry, places) in self.places.chunks_exact(self.strides.len()).enumerate() {
            let mut best = lowest;
            for (value, term) in (0..).zip(terms.iter_mut()) {
                let mut sum = zero;
                for (&place, &stride) in places.iter().zip(&self.strides) {
                    sum += f32x8::load_array_ref(simd, &cells[(place + value * stride) as usize]);
                }
                sum.store_array(term);
                best = best.max(sum);
            }
            let mut total = zero;
            for term in terms.iter_mut() {
                total += relative_weight(simd, f32x8::load_array_ref(simd, term) - best);
                total.store_array(term);
            }
            let thresholds = &mut cells[self.thresholds + entry * count..][..count];
            for (threshold, term) in thresholds.iter_mut().zip(&*terms) {
                (f32x8::load_array_ref(simd, term) / total).store_array(threshold);
            }
            (best + ln(simd, total)).store_array(&mut cells[self.message + entry]);
            largest = largest.max(best);
        }
        largest
    }
}

//! Multifrontal elimination (Duff and Reid 1983) and its solves. A dense matrix is one front.

use std::ops::Range;

use mixwell_core::memory::with_huge_pages;
use mixwell_core::simd::{self, dispatch};
use mixwell_core::{Observer, Tracker};
use nalgebra::DMatrix;

use super::front::{PANEL, Reduce, Scratch, panels};
use super::ordering::Front;
use super::{Block, Plan};
use crate::Result;
use crate::matrix::{Groups, NONE};
use crate::vector::{add_scaled, dot, largest};

/// The block LU factors of a [`Block`] on the free states of a [`Plan`].
pub(crate) struct Factors<T> {
    /// For each front, its pivots' whole rows and then the pivots' columns of its other rows.
    values: Vec<T>,
    starts: Vec<usize>,
    /// The largest diagonal entry of a panel's inverse, which bounds the reciprocal of every pivot.
    pub(super) longest_stay: f64,
}

/// One front's factors.
struct Reduced<'a, T> {
    values: &'a [T],
    pivots: usize,
    size: usize,
}

impl<T> Reduced<'_, T> {
    #[inline(always)]
    fn row(&self, row: usize, columns: Range<usize>) -> &[T] {
        let whole = row.min(self.pivots);
        &self.values[whole * (self.size + 1) + (row - whole) * self.pivots..][columns]
    }

    /// Shows `visit` the part in `panel` of each later row, with that row's entry of `x`.
    #[inline(always)]
    fn below(&self, panel: &Range<usize>, x: &mut [T], mut visit: impl FnMut(&[T], &mut T)) {
        let width = self.size + 1;
        let (whole, short) = self.values.split_at(self.pivots * width);
        let (own, others) = x.split_at_mut(self.pivots - panel.end);
        for (at, x) in (panel.end * width..).step_by(width).zip(own) {
            visit(&whole[at..][panel.clone()], x);
        }
        for (at, x) in (0..).step_by(self.pivots).zip(others) {
            visit(&short[at + panel.start..at + panel.end], x);
        }
    }
}

impl<T: Reduce> Factors<T> {
    pub(super) fn new(block: &Block<'_>, plan: &Plan, observer: &dyn Observer) -> Result<Self> {
        let (rates, size) = (&*block.rates, plan.order.len());
        let tracker = Tracker::new(observer, "elimination", 0, size as u64);
        // A move belongs to the front of whichever of its ends goes first.
        let moves = (!rates.is_dense()).then(|| {
            Groups::new(
                size,
                plan.moves(rates)
                    .map(|(i, j, rate)| (i.min(j), (i as u32, j as u32, rate))),
            )
        });
        let held: Vec<_> = (0..rates.size())
            .filter(|&state| plan.place[state] == NONE)
            .collect();
        let runs = plan
            .order
            .chunk_by(|a, b| a + 1 == *b)
            .filter(|_| rates.is_dense());
        let runs: Vec<_> = runs.map(|run| run[0]..run[0] + run.len()).collect();
        let mut factors = Self {
            values: with_huge_pages(Vec::with_capacity(peak_length(plan))),
            longest_stay: 0.0,
            starts: Vec::new(),
        };
        let (mut waiting, mut remainders) = (Vec::new(), Vec::<T>::new());
        let (mut local, mut targets) = (vec![0; size], Vec::new());
        let (mut scratch, mut unreported) = (Scratch::default(), 0);

        for (index, front) in plan.fronts.iter().enumerate() {
            let (pivots, neighbours) = (front.pivots.len(), plan.neighbours(front));
            let (start, width) = (factors.values.len(), pivots + neighbours.len() + 1);
            factors.starts.push(start);
            if let Some(moves) = &moves {
                places(plan, front)
                    .enumerate()
                    .for_each(|(at, place)| local[place] = at);
                factors.values.resize(start + (width - 1) * width, T::ZERO);
                let entries = &mut factors.values[start..];
                for pivot in front.pivots.clone() {
                    for &(i, j, rate) in moves.get(pivot) {
                        entries[local[i as usize] * width + local[j as usize]] = rate.into();
                    }
                    let state = plan.order[pivot];
                    let to_held = rates.row(state).filter(|&(to, _)| plan.place[to] == NONE);
                    let exit = to_held.fold(block.exits[state], |exit, (_, rate)| exit + rate);
                    entries[local[pivot] * width + width - 1] = exit.into();
                }
            } else {
                for &state in &plan.order {
                    let row = rates.stored(state).1;
                    let exit = held
                        .iter()
                        .fold(block.exits[state], |exit, &to| exit + row[to]);
                    for run in &runs {
                        factors
                            .values
                            .extend(row[run.clone()].iter().map(|&rate| T::from(rate)));
                    }
                    factors.values.push(exit.into());
                }
            }
            let entries = &mut factors.values[start..];

            while let Some(child) = waiting.pop_if(|child| plan.feeds(*child, &front.pivots)) {
                targets.clear();
                targets.extend(
                    plan.neighbours(&plan.fronts[child])
                        .iter()
                        .map(|&place| local[place as usize]),
                );
                targets.push(width - 1);
                let top = remainders.len() - (targets.len() - 1) * targets.len();
                for (&i, remainder) in targets
                    .iter()
                    .zip(remainders[top..].chunks_exact(targets.len()))
                {
                    let row = &mut entries[i * width..][..width];
                    targets
                        .iter()
                        .zip(remainder)
                        .for_each(|(&j, &rate)| row[j] = row[j] + rate);
                }
                remainders.truncate(top);
            }

            for panel in panels(pivots) {
                unreported += panel.len();
                T::reduce(
                    &mut entries[panel.start * width..],
                    width,
                    panel.clone(),
                    &mut scratch,
                );
                let stays = panel.map(|pivot| entries[pivot * width + pivot].to_f64());
                factors.longest_stay = largest(stays.chain([factors.longest_stay]));
                if unreported * width * width > 1 << 20 {
                    tracker.add(std::mem::take(&mut unreported) as u64)?;
                }
            }

            let mut kept = pivots * width;
            for row in (kept..entries.len()).step_by(width) {
                remainders.extend_from_slice(&entries[row + pivots..row + width]);
                entries.copy_within(row..row + pivots, kept);
                kept += pivots;
            }
            factors.values.truncate(start + kept);
            if !neighbours.is_empty() {
                waiting.push(index);
            }
        }
        Ok(factors)
    }

    /// Solves `M x = b` on the free states; the held ones get zero.
    pub(super) fn solve(&self, plan: &Plan, b: &[T]) -> Vec<T> {
        let mut x: Vec<T> = plan.order.iter().map(|&state| b[state]).collect();
        let mut own = [T::ZERO; PANEL];
        self.sweep(
            plan,
            &mut x,
            false,
            #[inline(always)]
            |front, panel, x| {
                let own = &mut own[..panel.len()];
                copy(own, &x[panel.clone()]);
                for i in panel.clone() {
                    x[i] = dot(front.row(i, panel.clone()), own);
                }
                let (done, rest) = x.split_at_mut(panel.end);
                // Most fronts of a sparse chain have one pivot, and a loop over it would be the cost.
                match done[panel.start..] {
                    [only] => front.below(
                        &panel,
                        rest,
                        #[inline(always)]
                        |row, x| *x = *x + row[0] * only,
                    ),
                    ref done => front.below(
                        &panel,
                        rest,
                        #[inline(always)]
                        |row, x| *x = *x + dot(row, done),
                    ),
                }
            },
        );
        self.sweep(
            plan,
            &mut x,
            true,
            #[inline(always)]
            |front, panel, x| {
                for i in panel.clone() {
                    x[i] = x[i] + dot(front.row(i, panel.end..front.size), &x[panel.end..]);
                }
            },
        );
        by_state(plan, &x)
    }

    /// Solves `x M = b` on the free states; the held ones get zero.
    pub(super) fn solve_left(&self, plan: &Plan, b: &[T]) -> Vec<T> {
        let mut x: Vec<T> = plan.order.iter().map(|&state| b[state]).collect();
        let mut own = [T::ZERO; PANEL];
        self.sweep(
            plan,
            &mut x,
            false,
            #[inline(always)]
            |front, panel, x| {
                let (done, rest) = x.split_at_mut(panel.end);
                for i in panel.clone().filter(|&i| done[i] != T::ZERO) {
                    add_scaled(rest, done[i], front.row(i, panel.end..front.size));
                }
            },
        );
        self.sweep(
            plan,
            &mut x,
            true,
            #[inline(always)]
            |front, panel, x| {
                let inflow = &mut own[..panel.len()];
                inflow.copy_from_slice(&x[panel.clone()]);
                front.below(
                    &panel,
                    &mut x[panel.end..],
                    #[inline(always)]
                    |row, weight| add_scaled(inflow, *weight, row),
                );
                x[panel.clone()].fill(T::ZERO);
                for (i, &flow) in panel.clone().zip(&*inflow) {
                    add_scaled(&mut x[panel.clone()], flow, front.row(i, panel.clone()));
                }
            },
        );
        by_state(plan, &x)
    }

    #[inline(always)]
    fn front<'a>(&'a self, plan: &Plan, index: usize) -> Reduced<'a, T> {
        let front = &plan.fronts[index];
        let pivots = front.pivots.len();
        Reduced {
            values: &self.values[self.starts[index]..],
            pivots,
            size: pivots + plan.neighbours(front).len(),
        }
    }

    /// Calls `step` on every panel in turn, with the entries of `x` that its front touches.
    fn sweep(
        &self,
        plan: &Plan,
        x: &mut [T],
        backward: bool,
        step: impl FnMut(&Reduced<'_, T>, Range<usize>, &mut [T]),
    ) {
        dispatch!(simd::level(), _ => self.sweep_fronts(plan, x, backward, step));
    }

    #[inline(always)]
    fn sweep_fronts(
        &self,
        plan: &Plan,
        x: &mut [T],
        backward: bool,
        mut step: impl FnMut(&Reduced<'_, T>, Range<usize>, &mut [T]),
    ) {
        let mut space = Vec::new();
        for turn in 0..plan.fronts.len() {
            let index = if backward {
                plan.fronts.len() - 1 - turn
            } else {
                turn
            };
            let front = &plan.fronts[index];
            let (pivots, neighbours) = (front.pivots.clone(), plan.neighbours(front));
            let reduced = self.front(plan, index);
            if space.len() < reduced.size {
                space.resize(reduced.size, T::ZERO);
            }
            let local = &mut space[..reduced.size];
            let (own, others) = local.split_at_mut(pivots.len());
            copy(own, &x[pivots.clone()]);
            for (value, &place) in others.iter_mut().zip(neighbours) {
                *value = x[place as usize];
            }
            let mut panels = panels(reduced.pivots);
            while let Some(panel) = if backward {
                panels.next_back()
            } else {
                panels.next()
            } {
                step(&reduced, panel, local);
            }
            let (own, others) = local.split_at(pivots.len());
            copy(&mut x[pivots], own);
            if !backward {
                neighbours
                    .iter()
                    .zip(others)
                    .for_each(|(&place, &value)| x[place as usize] = value);
            }
        }
    }
}

impl Factors<f64> {
    /// The trace of `M^-1`, from the part of the inverse that lies on the fronts (Takahashi, Fagan
    /// and Chin 1973). It costs twice what elimination does.
    pub(super) fn trace_of_inverse(&self, plan: &Plan) -> f64 {
        let mut ancestors: Vec<(&Front, DMatrix<f64>)> = Vec::new();
        let mut trace = 0.0;
        for (index, front) in plan.fronts.iter().enumerate().rev() {
            let (reduced, neighbours) = (self.front(plan, index), plan.neighbours(front));
            let is_parent = |other: &Front| {
                neighbours
                    .first()
                    .is_some_and(|&place| other.pivots.contains(&(place as usize)))
            };
            while ancestors.pop_if(|(other, _)| !is_parent(other)).is_some() {}
            let (pivots, size) = (reduced.pivots, reduced.size);
            let mut inverse = DMatrix::zeros(size, size);
            if let Some((parent, known)) = ancestors.last() {
                let shared = places(plan, parent)
                    .enumerate()
                    .filter(|&(_, place)| neighbours.binary_search(&(place as u32)).is_ok());
                let shared: Vec<_> = shared.map(|(at, _)| at).collect();
                let part = DMatrix::from_fn(shared.len(), shared.len(), |i, j| {
                    known[(shared[i], shared[j])]
                });
                inverse.view_range_mut(pivots.., pivots..).copy_from(&part);
            }
            for own in panels(pivots).rev() {
                let rest = own.end..size;
                let part = |rows: &Range<usize>, columns: &Range<usize>| {
                    let entries = rows
                        .clone()
                        .flat_map(|row| reduced.row(row, columns.clone()))
                        .copied();
                    DMatrix::from_row_iterator(rows.len(), columns.len(), entries)
                };
                let (visits, onward) = (part(&own, &own), part(&own, &rest));
                let known = inverse.view_range(rest.clone(), rest.clone());
                let (below, beside) = (known * (part(&rest, &own) * &visits), &onward * known);
                let corner = visits + onward * &below;
                trace += corner.trace();
                inverse
                    .view_range_mut(own.clone(), own.clone())
                    .copy_from(&corner);
                inverse
                    .view_range_mut(own.clone(), rest.clone())
                    .copy_from(&beside);
                inverse.view_range_mut(rest, own).copy_from(&below);
            }
            ancestors.push((front, inverse));
        }
        trace
    }
}

/// Spares a call for the one value of a front of one pivot.
#[inline(always)]
fn copy<T: Copy>(to: &mut [T], from: &[T]) {
    match (to, from) {
        ([to], [from]) => *to = *from,
        (to, from) => to.copy_from_slice(from),
    }
}

fn places<'a>(plan: &'a Plan, front: &Front) -> impl Iterator<Item = usize> + 'a {
    front
        .pivots
        .clone()
        .chain(plan.neighbours(front).iter().map(|&place| place as usize))
}

fn by_state<T: Reduce>(plan: &Plan, x: &[T]) -> Vec<T> {
    plan.place
        .iter()
        .map(|&place| x.get(place as usize).copied().unwrap_or(T::ZERO))
        .collect()
}

/// The most values that are held at once, with each front built where its factors will stay.
fn peak_length(plan: &Plan) -> usize {
    let (mut kept, mut peak) = (0, 0);
    for front in &plan.fronts {
        let (pivots, others) = (front.pivots.len(), plan.neighbours(front).len());
        let width = pivots + others + 1;
        peak = peak.max(kept + (width - 1) * width);
        kept += pivots * (width + others);
    }
    peak
}

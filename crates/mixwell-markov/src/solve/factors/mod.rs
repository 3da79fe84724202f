//! Multifrontal elimination (Duff and Reid 1983). A dense matrix is one front.

mod substitution;
mod trace;

use std::ops::Range;

use mixwell_core::memory::with_huge_pages;
use mixwell_core::{Observer, Tracker};

use super::front::{Reduce, Scratch, panels};
use super::ordering::Front;
use super::{Block, Plan};
use crate::Result;
use crate::matrix::{Groups, NONE};
use crate::vector::largest;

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
}

fn places<'a>(plan: &'a Plan, front: &Front) -> impl Iterator<Item = usize> + 'a {
    front
        .pivots
        .clone()
        .chain(plan.neighbours(front).iter().map(|&place| place as usize))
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

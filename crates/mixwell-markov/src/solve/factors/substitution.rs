//! Solving with the factors, forwards and then backwards through the fronts.

use std::ops::Range;

use mixwell_core::simd::{self, dispatch};

use super::{Factors, Reduced};
use crate::solve::Plan;
use crate::solve::front::{PANEL, Reduce, panels};
use crate::vector::{add_scaled, dot};

impl<T: Reduce> Factors<T> {
    /// Solves `M x = b` on the free states; the held ones get zero.
    pub(in crate::solve) fn solve(&self, plan: &Plan, b: &[T]) -> Vec<T> {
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
    pub(in crate::solve) fn solve_left(&self, plan: &Plan, b: &[T]) -> Vec<T> {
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

/// Spares a call for the one value of a front of one pivot.
#[inline(always)]
fn copy<T: Copy>(to: &mut [T], from: &[T]) {
    match (to, from) {
        ([to], [from]) => *to = *from,
        (to, from) => to.copy_from_slice(from),
    }
}

fn by_state<T: Reduce>(plan: &Plan, x: &[T]) -> Vec<T> {
    plan.place
        .iter()
        .map(|&place| x.get(place as usize).copied().unwrap_or(T::ZERO))
        .collect()
}

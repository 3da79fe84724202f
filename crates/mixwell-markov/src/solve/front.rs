//! Blocked state reduction on a dense front (Grassmann, Taksar and Heyman 1985).
//!
//! A front holds, row by row, the rates among some states and then a column of exits. Removing a
//! panel `B` of them leaves the chain watched only on the rest `R`:
//!
//! ```text
//! N = M[B, B]^-1      U = N A[B, R]      A[R, R] += A[R, B] U
//! ```
//!
//! Each pivot is a sum of rates and exits, so nothing is subtracted and every result has a small
//! relative error (O'Cinneide 1993). `N` and `U` overwrite the panel's rows.

use std::ops::Range;

use mixwell_core::simd::{self, dispatch};

use super::product::Strips;
use crate::number::{Number, Wide};
use crate::vector::{add_scaled, sum};

/// The most states that are removed at once.
pub(super) const PANEL: usize = 96;

/// The panels in which `pivots` states are removed.
pub(super) fn panels(pivots: usize) -> impl DoubleEndedIterator<Item = Range<usize>> {
    (0..pivots)
        .step_by(PANEL)
        .map(move |start| start..pivots.min(start + PANEL))
}

/// Space that is reused from panel to panel.
pub(crate) struct Scratch<T> {
    exits: Vec<T>,
    copy: Vec<T>,
    strips: Strips,
}

impl<T> Default for Scratch<T> {
    fn default() -> Self {
        Self {
            exits: Vec::new(),
            copy: Vec::new(),
            strips: Strips::default(),
        }
    }
}

/// A number in which fronts can be reduced.
pub(crate) trait Reduce: Number {
    /// Removes the states of `panel`. `rows` are the front's, from the panel's first.
    fn reduce(rows: &mut [Self], width: usize, panel: Range<usize>, scratch: &mut Scratch<Self>);
}

impl Reduce for Wide {
    fn reduce(rows: &mut [Self], width: usize, panel: Range<usize>, scratch: &mut Scratch<Self>) {
        invert(rows, width, &panel, scratch);
        update(rows, width, &panel, &mut scratch.copy);
    }
}

impl Reduce for f64 {
    fn reduce(rows: &mut [Self], width: usize, panel: Range<usize>, scratch: &mut Scratch<Self>) {
        let is_small = panel.len() * (width - panel.end) < 64;
        dispatch!(simd::level(), _ => {
            invert(rows, width, &panel, scratch);
            if is_small {
                update(rows, width, &panel, &mut scratch.copy);
            }
        });
        if !is_small {
            let (own, rest) = rows.split_at_mut(panel.len() * width);
            scratch.strips.load(own, width, &panel);
            own.chunks_exact_mut(width)
                .for_each(|row| row[panel.end..].fill(0.0));
            scratch.strips.multiply_into(own, width, &panel);
            scratch.strips.load(own, width, &panel);
            scratch.strips.multiply_into(rest, width, &panel);
        }
    }
}

/// Replaces the panel's own rates by `N`, by Gauss-Jordan steps.
#[inline(always)]
fn invert<T: Number>(rows: &mut [T], width: usize, panel: &Range<usize>, scratch: &mut Scratch<T>) {
    let Scratch { exits, copy, .. } = scratch;
    let rows = &mut rows[..panel.len() * width];
    exits.clear();
    for row in rows.chunks_exact(width) {
        exits.push(sum(&row[panel.end..]));
    }
    for k in 0..panel.len() {
        let row = &mut rows[k * width..][panel.clone()];
        let visits = T::from(1.0) / (exits[k] + sum(&row[k + 1..]));
        row[k] = T::from(1.0);
        row.iter_mut().for_each(|value| *value = *value * visits);
        copy.clear();
        copy.extend_from_slice(row);
        let escape = exits[k] * visits;
        for (i, exit) in exits.iter_mut().enumerate() {
            let row = &mut rows[i * width..][panel.clone()];
            let rate = row[k];
            if i != k && rate != T::ZERO {
                add_scaled(row, rate, copy);
                row[k] = rate * visits;
                *exit = *exit + rate * escape;
            }
        }
    }
}

/// Forms `U` and updates the rest by plain loops, which suit small fronts and skip zeros.
#[inline(always)]
fn update<T: Number>(rows: &mut [T], width: usize, panel: &Range<usize>, right: &mut Vec<T>) {
    let (own, rest) = rows.split_at_mut(panel.len() * width);
    right.clear();
    for row in own.chunks_exact_mut(width) {
        right.extend_from_slice(&row[panel.end..]);
        row[panel.end..].fill(T::ZERO);
    }
    multiply_into(own, width, panel, right);
    right.clear();
    for row in own.chunks_exact(width) {
        right.extend_from_slice(&row[panel.end..]);
    }
    multiply_into(rest, width, panel, right);
}

#[inline(always)]
fn multiply_into<T: Number>(rows: &mut [T], width: usize, panel: &Range<usize>, right: &[T]) {
    let columns = width - panel.end;
    for start in (0..rows.len()).step_by(width) {
        let (left, out) = rows[start + panel.start..start + width].split_at_mut(panel.len());
        for (k, &factor) in left.iter().enumerate() {
            if factor != T::ZERO {
                add_scaled(out, factor, &right[k * columns..][..columns]);
            }
        }
    }
}

//! The trace of the inverse, for Kemeny's constant.

use std::ops::Range;

use nalgebra::DMatrix;

use super::{Factors, places};
use crate::solve::Plan;
use crate::solve::front::panels;
use crate::solve::ordering::Front;

impl Factors<f64> {
    /// The trace of `M^-1`, from the part of the inverse that lies on the fronts (Takahashi, Fagan
    /// and Chin 1973). It costs twice what elimination does.
    pub(in crate::solve) fn trace_of_inverse(&self, plan: &Plan) -> f64 {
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

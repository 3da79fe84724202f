//! Simplifying a product of factors without changing its value anywhere.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use super::Factor;
use super::table::Layout;

/// The fields of the same names in [`FactorGraph`](super::FactorGraph).
pub(super) struct Reduced {
    pub(super) factors: Vec<Factor>,
    pub(super) constant: f64,
    pub(super) fixed: Vec<Option<usize>>,
}

/// The simplified product, or nothing if it is found to be zero everywhere.
pub(super) fn reduce(cardinalities: &[usize], factors: Vec<Factor>) -> Option<Reduced> {
    let alone = |(variable, &size)| Factor::from_logs([variable], vec![0.0; size]);
    let mut singles: Vec<Factor> = cardinalities.iter().enumerate().map(alone).collect();
    let mut constant = 0.0;
    let mut joints = factors;
    // Multiplying tables can rule out more values, and that can shrink more tables to one scope.
    loop {
        let count = joints.len();
        remove_unsupported_values(cardinalities, &joints, &mut singles)?;
        let fixed: Vec<_> = singles.iter().map(only_value).collect();
        let mut by_scope = BTreeMap::new();
        for factor in joints {
            let factor = without_idle_variables(factor, cardinalities, &fixed);
            match factor.scope[..] {
                [] => constant += factor.log_values[0],
                [variable] => multiply(&mut singles[variable], &factor),
                _ => match by_scope.entry(factor.scope.clone()) {
                    Entry::Occupied(earlier) => multiply(earlier.into_mut(), &factor),
                    Entry::Vacant(place) => drop(place.insert(factor)),
                },
            }
        }
        joints = by_scope.into_values().collect();
        if joints.len() < count {
            continue;
        }
        singles.append(&mut joints);
        for Factor { log_values, .. } in &mut singles {
            let largest = log_values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            log_values.iter_mut().for_each(|log| *log -= largest);
            constant += largest;
        }
        return constant.is_finite().then_some(Reduced {
            factors: singles,
            constant,
            fixed,
        });
    }
}

fn multiply(product: &mut Factor, factor: &Factor) {
    for (sum, log) in product.log_values.iter_mut().zip(&factor.log_values) {
        *sum += log;
    }
}

fn only_value(single: &Factor) -> Option<usize> {
    let logs = &single.log_values;
    let mut allowed = (0..logs.len()).filter(|&value| logs[value].is_finite());
    allowed.next().filter(|_| allowed.next().is_none())
}

/// Arc consistency: zeroes each value that some factor allows with no remaining values of its other
/// variables, until there are none. It fails if a variable loses them all.
fn remove_unsupported_values(
    cardinalities: &[usize],
    factors: &[Factor],
    singles: &mut [Factor],
) -> Option<()> {
    let mut pending: BTreeSet<usize> = (0..factors.len())
        .filter(|&index| factors[index].has_zeros())
        .collect();
    let mut constraints_of = vec![Vec::new(); singles.len()];
    for &index in &pending {
        for &variable in &factors[index].scope {
            constraints_of[variable].push(index);
        }
    }
    while let Some(index) = pending.pop_first() {
        let scope = &factors[index].scope;
        let none = |&variable: &usize| vec![false; cardinalities[variable]];
        let mut supported: Vec<_> = scope.iter().map(none).collect();
        factors[index].for_each_entry(cardinalities, |values, log| {
            let remains = |(&each, &value): (&usize, &usize)| singles[each].log_values[value];
            if log.is_finite() && scope.iter().zip(values).map(remains).all(f64::is_finite) {
                for (supported, &value) in supported.iter_mut().zip(values) {
                    supported[value] = true;
                }
            }
        });
        for (&variable, supported) in scope.iter().zip(&supported) {
            if !supported.contains(&true) {
                return None;
            }
            for (log, supported) in singles[variable].log_values.iter_mut().zip(supported) {
                if log.is_finite() && !supported {
                    *log = f64::NEG_INFINITY;
                    pending.extend(&constraints_of[variable]);
                }
            }
        }
    }
    Some(())
}

/// `factor` over a sorted scope, less the variables that are fixed or make no difference to it.
fn without_idle_variables(
    factor: Factor,
    cardinalities: &[usize],
    fixed: &[Option<usize>],
) -> Factor {
    let keep = |factor: Factor, is_kept: &dyn Fn(&Factor, usize) -> bool| {
        let mut scope = factor.scope.clone();
        scope.retain(|&variable| is_kept(&factor, variable));
        scope.sort_unstable();
        match scope == factor.scope {
            true => factor,
            false => factor.restricted(scope, cardinalities, |held| fixed[held].unwrap_or(0)),
        }
    };
    let free = keep(factor, &|_, variable| fixed[variable].is_none());
    keep(free, &|factor, variable| {
        let stride = Layout::new(&factor.scope, cardinalities).stride(variable);
        let mut spans = factor.log_values.chunks(stride * cardinalities[variable]);
        spans.any(|span| span[stride..] != span[..span.len() - stride])
    })
}

//! One factor, and the arithmetic of places in a table.

use serde::Serialize;

/// A non-negative function of some variables, as a table in which the last variable of the scope
/// changes fastest. [`FactorGraph::new`](super::FactorGraph::new) checks it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Factor {
    pub(super) scope: Vec<usize>,
    pub(super) log_values: Vec<f64>,
}

impl Factor {
    /// The factor with these values. A zero forbids its assignment.
    pub fn new(scope: impl Into<Vec<usize>>, values: impl Into<Vec<f64>>) -> Self {
        let mut values = values.into();
        values.iter_mut().for_each(|value| *value = value.ln());
        Self::from_logs(scope, values)
    }

    /// The factor with these logarithms, that is, negated energies. `-inf` forbids an assignment.
    pub fn from_logs(scope: impl Into<Vec<usize>>, log_values: impl Into<Vec<f64>>) -> Self {
        Self {
            scope: scope.into(),
            log_values: log_values.into(),
        }
    }

    /// The variables that it depends on.
    pub fn scope(&self) -> &[usize] {
        &self.scope
    }

    /// The logarithms of its values.
    pub fn log_values(&self) -> &[f64] {
        &self.log_values
    }

    pub(super) fn has_zeros(&self) -> bool {
        self.log_values.contains(&f64::NEG_INFINITY)
    }

    /// The place of the entry where each variable has `value(variable)`.
    pub(super) fn place(&self, cardinalities: &[usize], value: impl Fn(usize) -> usize) -> usize {
        let place = |place, &variable: &usize| place * cardinalities[variable] + value(variable);
        self.scope.iter().fold(0, place)
    }

    /// The log value at that place.
    pub(super) fn at(&self, cardinalities: &[usize], value: impl Fn(usize) -> usize) -> f64 {
        self.log_values[self.place(cardinalities, value)]
    }

    /// The same function of `scope`, with each other variable held at `value(variable)`.
    pub(super) fn restricted(
        &self,
        scope: Vec<usize>,
        cardinalities: &[usize],
        value: impl Fn(usize) -> usize,
    ) -> Self {
        let layout = Layout::new(&self.scope, cardinalities);
        let held = self.scope.iter().filter(|held| !scope.contains(held));
        let start: usize = held.map(|&held| value(held) * layout.stride(held)).sum();
        let places = layout.places(&scope);
        let entry = |place: u32| self.log_values[start + place as usize];
        Self::from_logs(scope, places.into_iter().map(entry).collect::<Vec<_>>())
    }

    /// Calls `visit` with the values of the scope and the log value, for each entry in turn.
    pub(super) fn for_each_entry(
        &self,
        cardinalities: &[usize],
        mut visit: impl FnMut(&[usize], f64),
    ) {
        let mut values = vec![0; self.scope.len()];
        for &log_value in &self.log_values {
            visit(&values, log_value);
            for (value, &variable) in values.iter_mut().zip(&self.scope).rev() {
                *value += 1;
                if *value < cardinalities[variable] {
                    break;
                }
                *value = 0;
            }
        }
    }
}

/// Where assignments lie in a table over `scope`.
#[derive(Clone, Copy)]
pub(super) struct Layout<'a> {
    scope: &'a [usize],
    cardinalities: &'a [usize],
}

impl<'a> Layout<'a> {
    pub(super) fn new(scope: &'a [usize], cardinalities: &'a [usize]) -> Self {
        Self {
            scope,
            cardinalities,
        }
    }

    /// The number of entries, or `usize::MAX` if it is more.
    pub(super) fn entries(self) -> usize {
        let sizes = self.scope.iter().map(|&each| self.cardinalities[each]);
        sizes.fold(1, usize::saturating_mul)
    }

    /// How far a step of `variable` moves in the table: nowhere if it is outside the scope.
    pub(super) fn stride(self, variable: usize) -> usize {
        match self.scope.iter().position(|&each| each == variable) {
            Some(index) => Self::new(&self.scope[index + 1..], self.cardinalities).entries(),
            None => 0,
        }
    }

    /// Each of `variables` with its stride.
    pub(super) fn strides(self, variables: &[usize]) -> Vec<(u32, u32)> {
        let with_stride = |&variable: &usize| (variable as u32, self.stride(variable) as u32);
        variables.iter().map(with_stride).collect()
    }

    /// The place of each assignment of `variables` in turn, with all other variables at zero.
    pub(super) fn places(self, variables: &[usize]) -> Vec<u32> {
        let mut places = Vec::with_capacity(Layout::new(variables, self.cardinalities).entries());
        places.push(0);
        for &variable in variables.iter().rev() {
            let (faster, stride) = (places.len(), self.stride(variable) as u32);
            for index in 0..faster * (self.cardinalities[variable] - 1) {
                places.push(places[index] + stride);
            }
        }
        places
    }
}

//! The model.

use mixwell_core::logspace::log_sum_exp;
use mixwell_core::{Error, Result};
use serde::Serialize;

use super::Factor;
use super::cover::Covers;
use super::reduce::{Reduced, reduce};
use super::table::Layout;

/// A product of [`Factor`]s over variables that each take the values `0..cardinality`.
///
/// It is held in a simplified form with the same weight for every assignment: values that the zeros
/// rule out are removed, a variable with one value left is taken out of every table, and factors
/// with the same scope are multiplied together.
#[derive(Clone, Debug, Serialize)]
pub struct FactorGraph {
    pub(super) cardinalities: Vec<usize>,
    /// A factor for each variable alone, in order; then the joint ones, whose scopes are sorted.
    /// The largest value in each is one.
    pub(super) factors: Vec<Factor>,
    /// The log of a factor of no variables.
    pub(super) constant: f64,
    /// The value of each variable that has only one.
    pub(super) fixed: Vec<Option<usize>>,
    /// The joint factors that hold each variable.
    #[serde(skip)]
    pub(super) factors_of: Vec<Vec<usize>>,
    #[serde(skip)]
    pub(super) covers: Covers,
}

impl FactorGraph {
    /// The most variables.
    pub const MAX_VARIABLES: usize = 1 << 22;
    /// The most values of one variable.
    pub const MAX_CARDINALITY: usize = 1 << 16;
    /// The most values of all the variables together.
    pub const MAX_VALUES: usize = 1 << 25;
    /// The most factors.
    pub const MAX_FACTORS: usize = 1 << 24;
    /// The most entries of one factor.
    pub const MAX_ENTRIES: usize = 1 << 28;
    /// The largest magnitude of a finite log value.
    pub const MAX_LOG_VALUE: f64 = 1e15;

    /// The model with these numbers of values and these factors.
    ///
    /// It is an error if the zeros plainly forbid every assignment. Where that takes a search to
    /// show, the solvers report it.
    pub fn new(
        cardinalities: impl Into<Vec<usize>>,
        factors: impl IntoIterator<Item = Factor>,
    ) -> Result<Self> {
        let cardinalities = cardinalities.into();
        Self::check_cardinalities(&cardinalities)?;
        let factors: Vec<Factor> = factors.into_iter().collect();
        if factors.len() > Self::MAX_FACTORS {
            let problem = format!("the limit is {}", Self::MAX_FACTORS);
            return Err(Error::invalid("number of factors", problem));
        }
        for (index, factor) in factors.iter().enumerate() {
            check_factor(factor, &cardinalities)
                .map_err(|problem| Error::invalid("factor", format!("number {index} {problem}")))?;
        }
        Self::reduced(cardinalities, factors).ok_or_else(no_assignment)
    }

    /// Fails unless [`new`](Self::new) would take these numbers of values.
    pub fn check_cardinalities(cardinalities: &[usize]) -> Result<()> {
        let refuse = |problem| Err(Error::invalid("variables", problem));
        let (count, most) = (cardinalities.len(), Self::MAX_VARIABLES);
        if !(1..=most).contains(&count) {
            return refuse(format!("there are {count}, and must be 1 to {most}"));
        }
        let most = Self::MAX_CARDINALITY;
        let is_bad = |size: &usize| !(1..=most).contains(size);
        if let Some(variable) = cardinalities.iter().position(is_bad) {
            let size = cardinalities[variable];
            return refuse(format!(
                "number {variable} has {size} values, and must have 1 to {most}"
            ));
        }
        let total: u64 = cardinalities.iter().map(|&size| size as u64).sum();
        let most = Self::MAX_VALUES;
        if total > most as u64 {
            return refuse(format!(
                "they have {total} values in all; the limit is {most}"
            ));
        }
        Ok(())
    }

    fn reduced(cardinalities: Vec<usize>, factors: Vec<Factor>) -> Option<Self> {
        let Reduced {
            factors,
            constant,
            fixed,
        } = reduce(&cardinalities, factors)?;
        Some(Self::indexed(cardinalities, factors, constant, fixed))
    }

    fn indexed(
        cardinalities: Vec<usize>,
        factors: Vec<Factor>,
        constant: f64,
        fixed: Vec<Option<usize>>,
    ) -> Self {
        let mut factors_of = vec![Vec::new(); cardinalities.len()];
        for (index, factor) in factors.iter().enumerate().skip(cardinalities.len()) {
            for &variable in &factor.scope {
                factors_of[variable].push(index);
            }
        }
        Self {
            cardinalities,
            factors,
            constant,
            fixed,
            factors_of,
            covers: Covers::default(),
        }
    }

    /// The model in which only assignments that agree with these `(variable, value)` pairs keep
    /// their weight. For a Bayesian network, its Z is the probability of the evidence.
    pub fn with_evidence(self, evidence: &[(usize, usize)]) -> Result<Self> {
        for &(variable, value) in evidence {
            self.check_value("evidence", variable, value)?;
        }
        let mut factors = self.factors;
        for &(variable, observed) in evidence {
            for (value, log_value) in factors[variable].log_values.iter_mut().enumerate() {
                if value != observed {
                    *log_value = f64::NEG_INFINITY;
                }
            }
        }
        factors.push(Factor::from_logs([], [self.constant]));
        Self::reduced(self.cardinalities, factors)
            .ok_or_else(|| Error::invalid("evidence", "it is impossible: its probability is zero"))
    }

    /// The number of variables, observed ones included.
    pub fn variables(&self) -> usize {
        self.cardinalities.len()
    }

    /// Each variable's number of values.
    pub fn cardinalities(&self) -> &[usize] {
        &self.cardinalities
    }

    /// The variables that neither the evidence nor the zeros have plainly fixed.
    pub fn free_variables(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.variables()).filter(|&variable| self.fixed[variable].is_none())
    }

    /// Whether some factor forbids a combination of values, which can trap a single-site sampler.
    pub fn has_constraints(&self) -> bool {
        self.factors[self.variables()..]
            .iter()
            .any(Factor::has_zeros)
    }

    /// The log of the product of the factors at `assignment`, which is minus its energy.
    pub fn log_weight(&self, assignment: &[usize]) -> Result<f64> {
        self.check_assignment(assignment)?;
        let term = |factor: &Factor| factor.at(&self.cardinalities, |each| assignment[each]);
        Ok(self.constant + self.factors.iter().map(term).sum::<f64>())
    }

    /// The distribution of `variable` when all the others have their values in `assignment`.
    pub fn conditional(&self, variable: usize, assignment: &[usize]) -> Result<Vec<f64>> {
        self.check_value("variable", variable, 0)?;
        self.check_assignment(assignment)?;
        let mut logs = self.factors[variable].log_values.clone();
        for (value, log) in logs.iter_mut().enumerate() {
            let value_of = |each| match each == variable {
                true => value,
                false => assignment[each],
            };
            for &factor in &self.factors_of[variable] {
                *log += self.factors[factor].at(&self.cardinalities, value_of);
            }
        }
        match log_sum_exp(&logs) {
            f64::NEG_INFINITY => Err(Error::OutsideSupport),
            total => Ok(logs.iter().map(|log| (log - total).exp()).collect()),
        }
    }

    /// The largest ratio between two positive values of one factor, as a logarithm.
    pub(super) fn widest_range(&self) -> f64 {
        let logs = self.factors.iter().flat_map(|factor| &factor.log_values);
        -logs
            .filter(|log| log.is_finite())
            .fold(0.0, |least, log| log.min(least))
    }

    /// A graph with the scopes of its factors followed by those of `others`, and no tables: enough
    /// to choose blocks.
    pub(super) fn joined_with(&self, others: &[Factor]) -> Self {
        let outline = |factor: &Factor| Factor::from_logs(factor.scope(), []);
        let factors = self.factors.iter().chain(others).map(outline).collect();
        Self::indexed(self.cardinalities.clone(), factors, 0.0, self.fixed.clone())
    }

    pub(super) fn check_assignment(&self, assignment: &[usize]) -> Result<()> {
        let (given, needed) = (assignment.len(), self.variables());
        if given != needed {
            let problem = format!("it has {given} values for {needed} variables");
            return Err(Error::invalid("assignment", problem));
        }
        let mut values = assignment.iter().enumerate();
        values.try_for_each(|(variable, &value)| self.check_value("assignment", variable, value))
    }

    fn check_value(&self, name: &'static str, variable: usize, value: usize) -> Result<()> {
        let problem = match self.cardinalities.get(variable) {
            Some(&size) if value < size => return Ok(()),
            Some(size) => format!(
                "variable {variable} takes the values 0 to {}, and not {value}",
                size - 1
            ),
            None => format!(
                "there is no variable {variable}; they are numbered 0 to {}",
                self.variables() - 1
            ),
        };
        Err(Error::invalid(name, problem))
    }
}

pub(super) fn no_assignment() -> Error {
    let problem = "its zeros and evidence forbid every assignment, so Z is zero";
    Error::invalid("factor graph", problem)
}

fn check_factor(factor: &Factor, cardinalities: &[usize]) -> Result<(), String> {
    let mut scope = factor.scope.clone();
    scope.sort_unstable();
    let last = cardinalities.len() - 1;
    if let Some(variable) = scope.last().filter(|&&variable| variable > last) {
        return Err(format!(
            "has variable {variable}, but they are numbered 0 to {last}"
        ));
    }
    if let Some(pair) = scope.windows(2).find(|pair| pair[0] == pair[1]) {
        return Err(format!("has variable {} twice", pair[0]));
    }
    let (given, most) = (factor.log_values.len(), FactorGraph::MAX_ENTRIES);
    match Layout::new(&scope, cardinalities).entries() {
        needed if needed > most => return Err(format!("needs over {most} entries, the limit")),
        needed if needed != given => {
            return Err(format!("has {given} entries, and its scope needs {needed}"));
        }
        _ => {}
    }
    let most = FactorGraph::MAX_LOG_VALUE;
    let is_good = |log: f64| log.abs() <= most || log == f64::NEG_INFINITY;
    match factor.log_values.iter().position(|&log| !is_good(log)) {
        Some(entry) if factor.log_values[entry].is_finite() => Err(format!(
            "has a log value beyond {most:e} in size at entry {entry}"
        )),
        Some(entry) => Err(format!("is negative, infinite or NaN at entry {entry}")),
        None => Ok(()),
    }
}

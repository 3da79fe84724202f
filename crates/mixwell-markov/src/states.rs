//! The states of a chain and their optional labels.

use std::collections::HashSet;

use crate::{Error, Result};

/// The most states that a chain may have.
pub const MAX_STATES: usize = 30_000_000;

/// How many states there are, and what they are called.
///
/// Methods take and return indices, from 0. A label is never read as an index: look it up with
/// [`find`](Self::find).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct States {
    count: usize,
    labels: Option<Vec<String>>,
}

impl States {
    pub(crate) fn numbered(count: usize) -> Result<Self> {
        if count == 0 {
            return Err(Error::invalid("chain", "it has no states"));
        }
        Error::check_size("a chain", count, MAX_STATES, "states")?;
        Ok(Self {
            count,
            labels: None,
        })
    }

    pub(crate) fn labelled(&self, labels: impl IntoIterator<Item: Into<String>>) -> Result<Self> {
        let (count, labels): (_, Vec<String>) =
            (self.count, labels.into_iter().map(Into::into).collect());
        if labels.len() != count {
            return Err(Error::invalid(
                "labels",
                format!("{} given for {count} states", labels.len()),
            ));
        }
        let mut seen = HashSet::new();
        match labels.iter().find(|label| !seen.insert(*label)) {
            Some(label) => Err(Error::invalid(
                "labels",
                format!("two states are called {label:?}"),
            )),
            None => Ok(Self {
                count,
                labels: Some(labels),
            }),
        }
    }

    /// How many states there are: at least one.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The labels, if any were given.
    pub fn labels(&self) -> Option<&[String]> {
        self.labels.as_deref()
    }

    /// A state's label, or its index when it has none.
    pub fn name(&self, state: usize) -> String {
        let label = self.labels().and_then(|labels| labels.get(state));
        label.cloned().unwrap_or_else(|| state.to_string())
    }

    /// The state with this [`name`](Self::name).
    pub fn find(&self, name: &str) -> Result<usize> {
        let found = match self.labels() {
            Some(labels) => labels.iter().position(|label| label == name),
            None => name.parse().ok().filter(|&state| state < self.count),
        };
        found.ok_or_else(|| Error::UnknownState {
            name: format!("{name:?}"),
            known: abridged((0..self.count).map(|state| self.name(state))),
        })
    }

    /// A set of states as `{a, b, c}`, cut short if it is long.
    pub fn describe(&self, states: &[usize]) -> String {
        format!(
            "{{{}}}",
            abridged(states.iter().map(|&state| self.name(state)))
        )
    }

    /// Several sets of states, cut short if there are many.
    pub(crate) fn describe_all<'a>(
        &self,
        sets: impl ExactSizeIterator<Item = &'a [usize]>,
    ) -> String {
        abridged(sets.map(|states| self.describe(states)))
    }

    pub(crate) fn check(&self, state: usize) -> Result<()> {
        match state < self.count {
            true => Ok(()),
            false => Err(Error::UnknownState {
                name: format!("with index {state}"),
                known: format!("indexed from 0 to {}", self.count - 1),
            }),
        }
    }

    /// Fails unless something has one entry for each state.
    pub(crate) fn check_length(&self, name: &'static str, length: usize) -> Result<()> {
        match length == self.count {
            true => Ok(()),
            false => Err(Error::invalid(
                name,
                format!("it has {length} entries for {} states", self.count),
            )),
        }
    }

    /// A flag for each state that says whether it is in `set`.
    pub(crate) fn mask(&self, set: &[usize]) -> Result<Vec<bool>> {
        let mut mask = vec![false; self.count];
        for &state in set {
            self.check(state)?;
            mask[state] = true;
        }
        Ok(mask)
    }
}

fn abridged(items: impl ExactSizeIterator<Item = String>) -> String {
    const SHOWN: usize = 10;
    let hidden = items.len().saturating_sub(SHOWN);
    let shown = items.take(SHOWN).collect::<Vec<_>>().join(", ");
    match hidden {
        0 => shown,
        _ => format!("{shown} and {hidden} more"),
    }
}

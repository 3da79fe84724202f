//! Numbering labels as they are met.

use std::collections::HashMap;

/// Gives each label a provisional number, and in the end its rank.
#[derive(Clone, Debug, Default)]
pub(crate) struct Numbering(HashMap<String, u32>);

impl Numbering {
    pub(crate) fn number(&mut self, label: &str) -> u32 {
        self.0.get(label).copied().unwrap_or_else(|| {
            let next = self.0.len() as u32;
            self.0.insert(label.into(), next);
            next
        })
    }

    /// The labels in order, by value if all are numbers and otherwise as text, and the rank of each
    /// provisional number.
    pub(crate) fn sorted(&self) -> (Vec<&str>, Vec<u32>) {
        let entries = self
            .0
            .iter()
            .map(|(label, &number)| (label.parse::<f64>().ok(), label.as_str(), number));
        let mut entries: Vec<_> = entries.collect();
        let are_numbers = entries.iter().all(|entry| entry.0.is_some());
        let value = |value: Option<f64>| value.filter(|_| are_numbers).unwrap_or(0.0);
        entries
            .sort_unstable_by(|a, b| value(a.0).total_cmp(&value(b.0)).then_with(|| a.1.cmp(b.1)));
        let mut ranks = vec![0; entries.len()];
        (0..)
            .zip(&entries)
            .for_each(|(rank, entry)| ranks[entry.2 as usize] = rank);
        (entries.into_iter().map(|entry| entry.1).collect(), ranks)
    }
}

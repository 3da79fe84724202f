//! Numbering labels as they are met.

use std::collections::HashMap;

const SMALL_INDICES: usize = 1 << 22;

/// Gives each label a provisional number, and in the end its rank.
#[derive(Clone, Debug, Default)]
pub(crate) struct Numbering {
    by_label: HashMap<String, u32>,
    /// The numbers of labels that are small indices, as most are, which spares hashing them.
    by_index: Vec<Option<u32>>,
}

impl Numbering {
    #[inline]
    pub(crate) fn number(&mut self, label: &str) -> u32 {
        match plain_index(label) {
            Some(index) => self.number_of_index(index),
            None => number_in(&mut self.by_label, label),
        }
    }

    /// The number of the label that spells `index`.
    #[inline]
    pub(crate) fn number_of_index(&mut self, index: u32) -> u32 {
        match self.by_index.get(index as usize) {
            Some(&Some(number)) => number,
            _ => self.meet_index(index as usize),
        }
    }

    #[cold]
    fn meet_index(&mut self, index: usize) -> u32 {
        let number = number_in(&mut self.by_label, &index.to_string());
        if index < SMALL_INDICES {
            self.by_index
                .resize(self.by_index.len().max(index + 1), None);
            self.by_index[index] = Some(number);
        }
        number
    }

    /// The labels in order, by value if all are numbers and otherwise as text, and the rank of each
    /// provisional number.
    pub(crate) fn sorted(&self) -> (Vec<&str>, Vec<u32>) {
        let entries = self
            .by_label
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

fn number_in(numbers: &mut HashMap<String, u32>, label: &str) -> u32 {
    numbers.get(label).copied().unwrap_or_else(|| {
        let next = numbers.len() as u32;
        numbers.insert(label.into(), next);
        next
    })
}

/// The value of a small integer in its plainest form: `07` is another label than `7`.
#[inline]
fn plain_index(label: &str) -> Option<u32> {
    let is_plain = label == "0" || !label.starts_with(['0', '+']);
    let index = is_plain.then(|| label.parse().ok())??;
    ((index as usize) < SMALL_INDICES).then_some(index)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_spellings_of_a_number_are_other_labels() {
        let mut numbering = Numbering::default();
        let numbers = ["7", "07", "+7", "a", "7", "0", "07"].map(|label| numbering.number(label));
        assert_eq!(numbers, [0, 1, 2, 3, 0, 4, 1]);
    }
}

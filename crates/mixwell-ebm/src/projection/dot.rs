//! The product of a row of bits with one vector, in double precision.

/// For each four entries of a vector, the sums of all 16 subsets.
#[derive(Debug)]
pub(crate) struct BitDot(Vec<[[f64; 16]; 16]>);

impl BitDot {
    pub(crate) fn new(vector: &[f64]) -> Self {
        if vector.iter().all(|&value| value == 0.0) {
            return Self(Vec::new());
        }
        let mut tables = vec![[[0.0; 16]; 16]; vector.len().div_ceil(64)];
        for (table, entries) in tables.as_flattened_mut().iter_mut().zip(vector.chunks(4)) {
            for subset in 1usize..1 << entries.len() {
                table[subset] =
                    table[subset & (subset - 1)] + entries[subset.trailing_zeros() as usize];
            }
        }
        Self(tables)
    }

    #[inline]
    pub(crate) fn with(&self, words: &[u64]) -> f64 {
        let mut sums = [0.0; 4];
        for (tables, word) in self.0.iter().zip(words) {
            for (group, table) in tables.iter().enumerate() {
                sums[group % 4] += table[(word >> (4 * group) & 15) as usize];
            }
        }
        sums.iter().sum()
    }
}

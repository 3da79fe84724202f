//! Counting transitions.

use crate::labels::Numbering;
use crate::matrix::{Groups, Matrix};
use crate::solve::Block;
use crate::vector::sum;
use crate::{Error, Result, States, Structure, Weights};

/// Stands in a path for a state that was not observed. No transition is counted across it.
pub const MISSING: u32 = u32::MAX;

/// Up to this many states, counts and the chains fitted to them are dense.
const DENSE_STATES: usize = 1024;

/// Observed labels, gathered one at a time. The states are the labels that occur, sorted: by value
/// if all are numbers, and otherwise as text.
#[derive(Clone, Debug, Default)]
pub struct Sequences {
    numbering: Numbering,
    observations: Vec<u32>,
}

impl Sequences {
    /// Adds the next observation.
    #[inline]
    pub fn push(&mut self, label: &str) {
        self.observations.push(self.numbering.number(label));
    }

    /// The same for a label that is a whole number, with no need to spell it.
    #[inline]
    pub fn push_index(&mut self, label: u32) {
        self.observations
            .push(self.numbering.number_of_index(label));
    }

    /// Marks a missing observation, or the end of a sequence.
    pub fn push_gap(&mut self) {
        self.observations.push(MISSING);
    }

    /// The transitions at `lag`.
    pub fn counts(&self, lag: usize) -> Result<Counts> {
        let (labels, ranks) = self.numbering.sorted();
        let path = self
            .observations
            .iter()
            .map(|&number| ranks.get(number as usize).copied().unwrap_or(MISSING));
        Counts::from_paths(&[Vec::from_iter(path)], labels.len().max(1), lag)?.with_labels(labels)
    }
}

/// How often each state was followed by each, `lag` observations later.
#[derive(Clone, Debug, PartialEq)]
pub struct Counts {
    weights: Weights,
    lag: usize,
}

impl Counts {
    /// Counts every pair that is `lag` apart within one of `paths`, with nothing [`MISSING`] between.
    pub fn from_paths<'a, P: AsRef<[u32]> + ?Sized + 'a>(
        paths: impl IntoIterator<Item = &'a P>,
        states: usize,
        lag: usize,
    ) -> Result<Self> {
        let states = States::numbered(states)?;
        let size = states.count();
        let mut runs = Vec::new();
        for path in paths.into_iter().map(AsRef::as_ref) {
            // MISSING wraps to zero, so one pass finds both the gaps and the largest state.
            let shifted = path.iter().map(|state| state.wrapping_add(1));
            let (least, most) = shifted.fold((1, 1), |(least, most), state| {
                (state.min(least), state.max(most))
            });
            states.check(most as usize - 1)?;
            match least {
                0 => runs.extend(path.split(|&state| state == MISSING)),
                _ => runs.push(path),
            }
        }
        runs.retain(|run| run.len() > lag);
        let pairs = runs.iter().flat_map(|run| {
            run.iter()
                .zip(&run[lag..])
                .map(|(&from, &to)| (from as usize, to))
        });
        let matrix = if size <= DENSE_STATES {
            let mut counts = vec![0u64; size * size];
            pairs.for_each(|(from, to)| counts[from * size + to as usize] += 1);
            Matrix::dense(size, counts.into_iter().map(|count| count as f64).collect())
        } else {
            let successors = Groups::new(size, pairs);
            let mut tally = vec![0u64; size];
            Matrix::build(size, false, |from, row| {
                for &to in successors.get(from) {
                    if tally[to as usize] == 0 {
                        row.push((to, 0.0));
                    }
                    tally[to as usize] += 1;
                }
                row.iter_mut().for_each(|(to, count)| {
                    *count = std::mem::take(&mut tally[*to as usize]) as f64;
                });
            })
        };
        Self::from_weights(Weights::new(matrix, states), lag)
    }

    /// As [`from_paths`](Self::from_paths), for sequences of labels in which `None` is a gap. The
    /// states are those of [`Sequences`].
    pub fn from_labels<S: AsRef<str>>(
        sequences: impl IntoIterator<Item: IntoIterator<Item = Option<S>>>,
        lag: usize,
    ) -> Result<Self> {
        let mut all = Sequences::default();
        for label in sequences
            .into_iter()
            .flat_map(|labels| labels.into_iter().chain([None]))
        {
            match label {
                Some(label) => all.push(label.as_ref()),
                None => all.push_gap(),
            }
        }
        all.counts(lag)
    }

    /// Counts that were made elsewhere, over every pair `lag` apart.
    pub fn from_weights<W: TryInto<Weights, Error: Into<Error>>>(
        counts: W,
        lag: usize,
    ) -> Result<Self> {
        let weights = counts.try_into().map_err(Into::into)?;
        weights.check_entries()?;
        match (lag, sum(weights.matrix.values())) {
            (0, _) => Err(Error::invalid("lag", "it must be at least 1")),
            (_, 0.0) => Err(Error::invalid(
                "sequences",
                format!(
                    "they hold no transition: none has two observations {lag} apart with no gap between"
                ),
            )),
            (_, f64::INFINITY) => Err(Error::invalid("counts", "their sum overflows")),
            _ => Ok(Self { weights, lag }),
        }
    }

    /// Names the states, which must all differ.
    pub fn with_labels(self, labels: impl IntoIterator<Item: Into<String>>) -> Result<Self> {
        Ok(Self {
            weights: self.weights.with_labels(labels)?,
            ..self
        })
    }

    /// The counts within the largest set of states that were all seen to lead to each other. Its
    /// states keep their names as labels.
    pub fn largest_class(&self) -> Result<Self> {
        let structure = Structure::new(self.matrix());
        let classes = structure.classes().filter(|class| class.period().is_some());
        let Some(class) = classes.min_by_key(|class| std::cmp::Reverse(class.states().len()))
        else {
            return Err(Error::invalid("sequences", "no state is ever returned to"));
        };
        let states = States::numbered(class.states().len())?.labelled(
            class
                .states()
                .iter()
                .map(|&state| self.states().name(state)),
        )?;
        let matrix = Block::of(self.matrix(), class.states()).rates.into_owned();
        Self::from_weights(Weights::new(matrix, states), self.lag)
    }

    /// The states and their labels.
    pub fn states(&self) -> &States {
        &self.weights.states
    }

    /// How many observations apart the pairs are.
    pub fn lag(&self) -> usize {
        self.lag
    }

    /// The counts that are not zero, as (from, to, count).
    pub fn transitions(&self) -> impl Iterator<Item = (usize, usize, f64)> + '_ {
        self.weights.triplets()
    }

    /// How many transitions were counted.
    pub fn total(&self) -> f64 {
        sum(self.matrix().values())
    }

    pub(super) fn matrix(&self) -> &Matrix {
        &self.weights.matrix
    }
}

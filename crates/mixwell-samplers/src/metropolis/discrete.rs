//! Proposals on integers, labels and permutations.

use serde::{Deserialize, Serialize};

use super::{MoveProposal, Proposal};
use crate::{Coordinates, Error, Move, Result, Set, Stream, Swap};

fn any_index<P: Coordinates>(point: &P, rng: &mut Stream) -> Result<usize> {
    match point.values().len() {
        0 => Err(Error::invalid("point", "it has no coordinates")),
        len => Ok(rng.below(len)),
    }
}

/// Moves one integer coordinate up or down by 1 to `reach`, all equally likely. A step out of the
/// type's range leaves the point as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IntegerWalk {
    reach: u32,
}

impl IntegerWalk {
    /// A walk with steps of up to `reach`.
    pub fn new(reach: u32) -> Result<Self> {
        match reach {
            0 => Err(Error::invalid("reach", "it must be at least 1")),
            _ => Ok(Self { reach }),
        }
    }
}

impl<P: Coordinates<Value: TryFrom<i128> + TryInto<i128>>> MoveProposal<P> for IntegerWalk {
    type Move = Set<P::Value>;

    #[inline]
    fn propose_move(&mut self, from: &P, rng: &mut Stream) -> Result<(Self::Move, f64)> {
        let index = any_index(from, rng)?;
        let step = (1 + rng.below(self.reach as usize) as i128) * [-1, 1][rng.below(2)];
        let old = from.values()[index];
        let moved = old
            .try_into()
            .ok()
            .and_then(|old: i128| old.checked_add(step));
        let value = moved.and_then(|new| new.try_into().ok()).unwrap_or(old);
        Ok((Set { index, value }, 0.0))
    }
}

/// Gives one coordinate a value from a list, all equally likely and its present one among them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RandomValue<V> {
    values: Vec<V>,
}

impl<V: PartialEq> RandomValue<V> {
    /// A proposal over these distinct values, which must be all that a coordinate can take.
    pub fn new(values: impl IntoIterator<Item = V>) -> Result<Self> {
        let values: Vec<V> = values.into_iter().collect();
        let repeats = |(k, value)| values[..k].contains(value);
        match values.is_empty() || values.iter().enumerate().any(repeats) {
            true => Err(Error::invalid("values", "there must be some, all distinct")),
            false => Ok(Self { values }),
        }
    }
}

impl<P: Coordinates> MoveProposal<P> for RandomValue<P::Value> {
    type Move = Set<P::Value>;

    #[inline]
    fn propose_move(&mut self, from: &P, rng: &mut Stream) -> Result<(Self::Move, f64)> {
        let index = any_index(from, rng)?;
        let value = self.values[rng.below(self.values.len())];
        Ok((Set { index, value }, 0.0))
    }
}

/// Exchanges two coordinates. They may be the same one, which keeps the parity of a permutation
/// from alternating.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RandomSwap;

impl<P: Coordinates> MoveProposal<P> for RandomSwap {
    type Move = Swap;

    #[inline]
    fn propose_move(&mut self, from: &P, rng: &mut Stream) -> Result<(Swap, f64)> {
        Ok((Swap(any_index(from, rng)?, any_index(from, rng)?), 0.0))
    }
}

macro_rules! also_proposes_points {
    ($($proposal:ty $(, $value:ident)?);+) => {$(
        impl<P: Clone $(, $value)?> Proposal<P> for $proposal
        where
            Self: MoveProposal<P>,
        {
            #[inline]
            fn propose(&mut self, from: &P, to: &mut P, rng: &mut Stream) -> Result<f64> {
                let (change, hastings) = self.propose_move(from, rng)?;
                to.clone_from(from);
                change.apply(to);
                Ok(hastings)
            }
        }
    )+};
}

also_proposes_points!(IntegerWalk; RandomValue<V>, V; RandomSwap);

/// Proposals on the states `0..n` from a selection matrix `Q`, which need not be symmetric.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    rows: Vec<Vec<f64>>,
}

impl Selection {
    /// From a square matrix whose row `x` is the law of the state proposed at `x`.
    pub fn new(rows: Vec<Vec<f64>>) -> Result<Self> {
        let is_law = |row: &Vec<f64>| {
            let sums_to_one = (row.iter().sum::<f64>() - 1.0).abs() <= 1e-9;
            row.len() == rows.len() && sums_to_one && row.iter().all(|&p| p >= 0.0)
        };
        match rows.iter().position(|row| !is_law(row)) {
            Some(x) => Err(Error::invalid(
                "selection matrix",
                format!("row {x} is not {} probabilities that sum to 1", rows.len()),
            )),
            None => Ok(Self { rows }),
        }
    }
}

impl Proposal<usize> for Selection {
    #[inline]
    fn propose(&mut self, &from: &usize, to: &mut usize, rng: &mut Stream) -> Result<f64> {
        let outside = || Error::invalid("point", format!("the selection matrix has no row {from}"));
        let drawn = self.rows.get(from).and_then(|row| rng.pick(row));
        *to = drawn.ok_or_else(outside)?;
        Ok(self.rows[*to][from].ln() - self.rows[from][*to].ln())
    }
}

//! Everything that follows from one sort of a column: quantiles, normal scores, folded normal
//! scores and tail indicators.

use std::hint::select_unpredictable;
use std::ops::Range;

use mixwell_core::memory::{prefetch, with_huge_pages};
use rayon::prelude::*;

use super::autocovariance::PARALLEL_VALUES;
use super::sort::{index, sort};
use super::{Centred, Extent};
use crate::distributions::normal_quantile;
use crate::statistic::finite;
use crate::{Statistic, Undefined};

/// Blom's normal score of each rank among the draws that split chains keep.
pub(crate) struct NormalScores {
    count: usize,
    /// The upper half mirrors it.
    lower_half: Vec<f64>,
}

impl NormalScores {
    pub(crate) fn new(chains: usize, length: usize) -> Self {
        let count = chains * (length - length % 2);
        let ranks = (0..count / 2).into_par_iter().with_min_len(PARALLEL_VALUES);
        Self {
            count,
            lower_half: ranks
                .map(|rank| Self::compute(rank as f64, count))
                .collect(),
        }
    }

    fn compute(rank_from_zero: f64, count: usize) -> f64 {
        normal_quantile((rank_from_zero + 0.625) / (count as f64 + 0.25))
    }

    #[inline]
    fn of(&self, rank: usize) -> f64 {
        let mirrored = self.count - 1 - rank;
        let score = self.lower_half[rank.min(mirrored)];
        if rank < mirrored { score } else { -score }
    }

    /// The score of the mean of `ranks`.
    fn of_tie(&self, ranks: Range<usize>) -> f64 {
        match ranks.start + ranks.end - 1 {
            twice if twice % 2 == 0 => self.of(twice / 2),
            twice => Self::compute(twice as f64 / 2.0, self.count),
        }
    }
}

/// The two column-sized buffers that a sort needs.
pub(crate) struct SortSpace {
    entries: Vec<u64>,
    pub(crate) spare: Vec<f64>,
}

impl SortSpace {
    pub(crate) fn new(size: usize) -> Self {
        Self {
            entries: with_huge_pages(vec![0; size]),
            spare: with_huge_pages(vec![0.0; size]),
        }
    }
}

/// How many ranks ahead a draw is fetched.
const AHEAD: usize = 32;

/// Starts to fetch the draw of this rank, if there is one and the column outgrows the cache.
#[inline(always)]
fn anticipate(column: &[f64], entries: &[u64], rank: usize) {
    if column.len() > 1 << 17
        && let Some(&entry) = entries.get(rank)
    {
        prefetch(&column[index(entry)]);
    }
}

/// A sorted column. The column's own memory holds each series derived from it in turn.
pub(crate) struct Ranked<'a> {
    column: &'a mut [f64],
    length: usize,
    /// The draws that split chains keep, in ascending order, and where each came from.
    sorted: &'a [f64],
    entries: &'a [u64],
    /// The middle draws of odd chains, each with its rank among all draws.
    middles: Vec<(usize, f64)>,
}

impl<'a> Ranked<'a> {
    pub(crate) fn new(
        column: &'a mut [f64],
        length: usize,
        extent: Extent,
        space: &'a mut SortSpace,
    ) -> Result<Self, Undefined> {
        if extent.low.is_nan() {
            return Err(Undefined::NonFinite);
        }
        let SortSpace { entries, spare } = space;
        sort(column, extent, entries, bytemuck::cast_slice_mut(spare));
        let mut middles = Vec::new();
        if length % 2 == 1 {
            for rank in 0..entries.len() {
                let entry = entries[rank];
                match entry as u32 % length as u32 == length as u32 / 2 {
                    true => middles.push((rank, column[index(entry)])),
                    false => entries[rank - middles.len()] = entry,
                }
            }
        }
        let kept = column.len() - middles.len();
        for (rank, (value, &entry)) in spare.iter_mut().zip(&entries[..kept]).enumerate() {
            anticipate(column, entries, rank + AHEAD);
            *value = column[index(entry)];
        }
        Ok(Self {
            column,
            length,
            sorted: &spare[..kept],
            entries: &entries[..kept],
            middles,
        })
    }

    /// The draw with this `rank` among all of them, from zero.
    pub(crate) fn order_statistic(&self, rank: usize) -> f64 {
        match self.middles.binary_search_by_key(&rank, |middle| middle.0) {
            Ok(found) => self.middles[found].1,
            Err(before) => self.sorted[rank - before],
        }
    }

    /// Interpolates between order statistics: Hyndman and Fan's type 7.
    pub(crate) fn quantile(&self, probability: f64) -> Statistic {
        let place = 1.0 + (self.column.len() - 1) as f64 * probability;
        let [low, high] =
            [place.floor(), place.ceil()].map(|k| self.order_statistic(k as usize - 1));
        let value = match low == high {
            true => low,
            false => (1.0 - place.fract()) * low + place.fract() * high,
        };
        finite(value).or(Err(Undefined::NonFinite))
    }

    /// The rank of each draw that split chains keep, from zero and averaged over ties, with its
    /// index in the column.
    pub(crate) fn ranks(&self) -> impl Iterator<Item = (f64, usize)> {
        let mut start = 0;
        self.sorted.chunk_by(|a, b| a == b).flat_map(move |tie| {
            let (rank, entries) = (
                start as f64 + (tie.len() - 1) as f64 / 2.0,
                &self.entries[start..],
            );
            start += tie.len();
            entries[..tie.len()]
                .iter()
                .map(move |&entry| (rank, index(entry)))
        })
    }

    /// The split chains of normal scores.
    pub(crate) fn bulk(&mut self, scores: &NormalScores) -> Result<Centred<'_>, Undefined> {
        let (sorted, entries) = (self.sorted, self.entries);
        let mut rank = 0;
        while let Some(&value) = sorted.get(rank) {
            anticipate(self.column, entries, rank + AHEAD);
            if sorted.get(rank + 1) != Some(&value) {
                self.column[index(entries[rank])] = scores.of(rank);
                rank += 1;
                continue;
            }
            let end = rank + sorted[rank..].iter().take_while(|&&x| x == value).count();
            self.assign(rank..end, scores.of_tie(rank..end));
            rank = end;
        }
        Centred::split(self.column, self.length)
    }

    /// The split chains of normal scores of the distance from the median. Walking outwards from it
    /// on both sides meets the draws in order of that distance, so there is no second sort.
    fn folded(&mut self, scores: &NormalScores) -> Result<Centred<'_>, Undefined> {
        let (sorted, entries, median) = (self.sorted, self.entries, self.quantile(0.5)?);
        let middle = sorted.partition_point(|&x| x < median);
        // The draws met so far are `low..high`, and `nearer` are those strictly nearer than the last.
        let (mut low, mut high) = (middle, middle);
        let (mut nearer, mut last_distance) = (middle..middle, u64::MAX);
        // The bits of distances order as they do. Fetching each side's next one before the choice
        // is made keeps the loads off the loop's critical path.
        let distance_at = |place: usize| {
            sorted
                .get(place)
                .map_or(u64::MAX, |x| (x - median).abs().to_bits())
        };
        let (mut below, mut above) = (distance_at(low.wrapping_sub(1)), distance_at(high));
        for rank in 0..sorted.len() {
            let (go_down, distance) = (below < above, below.min(above));
            let place = select_unpredictable(go_down, low.wrapping_sub(1), high);
            below = select_unpredictable(go_down, distance_at(low.wrapping_sub(2)), below);
            above = select_unpredictable(go_down, above, distance_at(high + 1));
            if distance != last_distance {
                self.share_folded_score(&nearer, low..high, scores);
                (nearer, last_distance) = (low..high, distance);
            }
            let later = select_unpredictable(go_down, place.wrapping_sub(AHEAD), place + AHEAD);
            anticipate(self.column, entries, later);
            self.column[index(entries[place])] = scores.of(rank);
            (low, high) = (low - usize::from(go_down), high + usize::from(!go_down));
        }
        self.share_folded_score(&nearer, low..high, scores);
        Centred::split(self.column, self.length)
    }

    /// Gives one score to the draws that are `met` but not `nearer`, if they are several.
    #[inline(always)]
    fn share_folded_score(
        &mut self,
        nearer: &Range<usize>,
        met: Range<usize>,
        scores: &NormalScores,
    ) {
        let ranks = nearer.end - nearer.start..met.end - met.start;
        if ranks.end > ranks.start + 1 {
            let score = scores.of_tie(ranks);
            self.assign(met.start..nearer.start, score);
            self.assign(nearer.end..met.end, score);
        }
    }

    fn assign(&mut self, ranks: Range<usize>, value: f64) {
        for &entry in &self.entries[ranks] {
            self.column[index(entry)] = value;
        }
    }

    /// The larger of `bulk`, the R-hat of the normal scores, and that of the folded ones.
    pub(crate) fn rhat_given(&mut self, bulk: f64, scores: &NormalScores) -> Statistic {
        match self.folded(scores)?.rhat() {
            // Two equally frequent values fold into one, and the bulk has all there is to know.
            Err(Undefined::Constant) => Ok(bulk),
            folded => Ok(bulk.max(folded?)),
        }
    }

    /// The effective sample size of the indicator of being at most a quantile.
    pub(crate) fn ess_quantile(&mut self, probability: f64) -> Statistic {
        let count = self.column.len();
        match [0, count - 1].map(|rank| self.order_statistic(rank)) {
            ends if ends.iter().any(|end| end.is_infinite()) => return Err(Undefined::NonFinite),
            [low, high] if low == high => return Err(Undefined::Constant),
            _ => {}
        }
        // No draw is above the maximum, so the cut is made just below it.
        let quantile = self.quantile(probability.min(1.0 - 0.5 / count as f64))?;
        let (cut, kept) = (
            self.sorted.partition_point(|&x| x <= quantile),
            self.sorted.len(),
        );
        // An indicator and its complement have the same autocorrelations; one has fewer ones.
        self.column.fill(0.0);
        self.assign(if cut <= kept / 2 { 0..cut } else { cut..kept }, 1.0);
        match Centred::split(self.column, self.length)?.ess() {
            Err(Undefined::Constant) => Err(Undefined::TiedTail),
            ess => ess,
        }
    }

    pub(crate) fn ess_tail(&mut self) -> Statistic {
        Ok(self.ess_quantile(0.05)?.min(self.ess_quantile(0.95)?))
    }
}

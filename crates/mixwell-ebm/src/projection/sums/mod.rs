//! Adding up the rows that bits select, by whichever of two methods is quicker.
//!
//! With few bits to deal with, each lane adds or subtracts its own rows. With many, the lanes share
//! tables of all 16 sums of each four rows (Arlazarov et al. 1970), and make one addition for four bits.

mod totals;

use fearless_simd::{i16x32, prelude::*};
use mixwell_core::memory::prefetch;
use mixwell_core::simd::{self, Aligned, aligned, dispatch};

use super::part::{Part, TILE};
use super::{LINE, Projection, Sums, is_totalled};
use crate::BinaryData;

/// Tables in use at once. Eight take 16 kB, half of the smallest first-level cache.
const TABLES: usize = 8;
/// Tiles that one lane visits before the next lane has its turn, while they are in second-level cache.
const PANEL_BYTES: usize = 1 << 18;

type Lines<const N: usize> = [[i16; LINE]; N];

/// Scratch space for [`Projection`]s.
#[derive(Clone, Debug)]
pub(crate) struct Workspace {
    tables: Aligned<i16>,
    /// One tile's running sums for every lane.
    running: Aligned<i16>,
    /// Their totals over the parts of a plane.
    totals: Aligned<i32>,
    /// For each lane in turn, the rows to add or subtract.
    changes: Vec<Change>,
    /// Where each lane's changes end.
    ends: Vec<usize>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Change {
    row: u16,
    sign: i16,
}

impl Default for Workspace {
    fn default() -> Self {
        Self {
            tables: aligned(0, 0),
            running: aligned(0, 0),
            totals: aligned(0, 0),
            changes: Vec::new(),
            ends: Vec::new(),
        }
    }
}

/// One part's share of a multiplication.
#[derive(Clone, Copy)]
struct Job<'a> {
    part: &'a Part,
    inputs: &'a BinaryData,
    /// The inputs that the sums now hold, if they are to be updated.
    previous: Option<&'a BinaryData>,
    /// Where the part's sums start within a lane's.
    offset: usize,
    width: usize,
}

impl Job<'_> {
    #[inline(always)]
    fn word(&self, lane: usize, index: usize) -> (u64, u64) {
        let now = self.inputs.words(lane)[index];
        (
            now,
            now ^ self
                .previous
                .map_or(0, |previous| previous.words(lane)[index]),
        )
    }

    /// The number of changed bits, judged from a few lanes.
    #[inline(always)]
    fn changes_per_lane(&self) -> usize {
        let lanes = self.inputs.rows().min(8);
        let mut count = 0;
        for lane in 0..lanes {
            for index in self.part.words.clone() {
                count += self.word(lane, index).1.count_ones() as usize;
            }
        }
        count / lanes.max(1)
    }

    /// Whether tables are quicker than each lane's own rows, by measured costs in half cycles.
    fn suits_tables(&self) -> bool {
        let vectors = self.width / 16;
        let by_changes =
            dispatch!(simd::level(), _ => self.changes_per_lane()) * (2 * vectors + 12);
        by_changes >= self.part.rows / 4 * vectors * (5 + 160 / self.inputs.rows().max(1)) / 4
    }
}

impl Workspace {
    pub(super) fn multiply(
        &mut self,
        projection: &Projection,
        inputs: &BinaryData,
        previous: Option<&BinaryData>,
        sums: &mut Sums,
    ) {
        let (width, mut offset) = (projection.width, 0);
        for parts in &projection.planes {
            let job = |part, previous, offset| Job {
                part,
                inputs,
                previous,
                offset,
                width,
            };
            self.make_room(job(&parts[0], None, offset));
            if is_totalled(parts) {
                self.total(parts, job(&parts[0], None, offset), sums);
                offset += 2 * width;
                continue;
            }
            for part in parts {
                self.multiply_part(job(part, previous, offset), sums);
                offset += width;
            }
        }
    }

    fn multiply_part(&mut self, job: Job<'_>, sums: &mut Sums) {
        if !job.suits_tables() {
            dispatch!(simd::level(), _ => self.list_changes(job));
            return dispatch!(simd::level(), simd => self.add_changes(simd, job, sums));
        }
        for column in (0..job.width).step_by(TILE) {
            match job.width - column >= TILE {
                true => {
                    dispatch!(simd::level(), simd => self.store_tile::<_, 2>(simd, job, column, sums));
                }
                false => {
                    dispatch!(simd::level(), simd => self.store_tile::<_, 1>(simd, job, column, sums));
                }
            }
        }
    }

    /// Room for both methods, so that a chain which cools from one to the other does not allocate.
    fn make_room(&mut self, job: Job<'_>) {
        let lanes = job.inputs.rows();
        self.tables.resize(TABLES * 16 * TILE, 0);
        self.running.resize(lanes * TILE, 0);
        let room = self.changes.len().max(lanes * job.part.rows + 8);
        self.changes.resize(room, Change::default());
        self.ends.clear();
        self.ends.reserve(lanes);
    }

    #[inline(always)]
    fn list_changes(&mut self, job: Job<'_>) {
        let mut end = 0;
        self.ends.clear();
        for lane in 0..job.inputs.rows() {
            for (position, index) in job.part.words.clone().enumerate() {
                let (now, mut changed) = job.word(lane, index);
                let mut next = end;
                end += changed.count_ones() as usize;
                // Writing eight at a time, some of them spare, saves a mispredicted branch per word.
                while next < end {
                    for change in &mut self.changes[next..next + 8] {
                        let bit = changed.trailing_zeros();
                        let sign = 2 * (now.wrapping_shr(bit) & 1) as i16 - 1;
                        *change = Change {
                            row: (64 * position) as u16 + bit as u16,
                            sign,
                        };
                        changed &= changed.wrapping_sub(1);
                    }
                    next += 8;
                }
            }
            self.ends.push(end);
        }
    }

    #[inline(always)]
    fn add_changes<S: Simd>(&self, simd: S, job: Job<'_>, sums: &mut Sums) {
        let panel = (PANEL_BYTES / (2 * job.part.rows) / (2 * TILE)).max(1) * (2 * TILE);
        for first in (0..job.width).step_by(panel) {
            let (last, mut start) = (job.width.min(first + panel), 0);
            for (lane, &end) in self.ends.iter().enumerate() {
                let changes = &self.changes[std::mem::replace(&mut start, end)..end];
                let sums = &mut sums.lane_mut(lane)[job.offset..];
                if job.previous.is_none() {
                    sums[first..last].copy_from_slice(&job.part.empty[first..last]);
                }
                let mut column = first;
                while column < last {
                    column += match (last - column) / LINE {
                        1 => add_rows::<S, 1, 1>(simd, job.part, changes, column, sums),
                        2 | 3 => add_rows::<S, 2, 1>(simd, job.part, changes, column, sums),
                        _ => add_rows::<S, 2, 2>(simd, job.part, changes, column, sums),
                    };
                }
            }
        }
    }

    #[inline(always)]
    fn store_tile<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        job: Job<'_>,
        column: usize,
        sums: &mut Sums,
    ) {
        self.look_up::<S, N>(simd, job, column, &[]);
        let running = &lines_mut::<N>(&mut self.running)[..job.inputs.rows()];
        for (lane, running) in running.iter().enumerate() {
            lines_mut::<N>(&mut sums.lane_mut(lane)[job.offset + column..])[0] = *running;
        }
    }

    /// Leaves in `running` each lane's sums of the tile of `N` lines at `column`, through tables.
    /// Meanwhile it fetches the rows that come `next`.
    #[inline(always)]
    fn look_up<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        job: Job<'_>,
        column: usize,
        next: &[Lines<N>],
    ) {
        let mut next = next.chunks(4 * TABLES);
        let tables = &mut lines_mut::<N>(&mut self.tables).as_chunks_mut::<16>().0[..TABLES];
        let running = &mut lines_mut::<N>(&mut self.running)[..job.inputs.rows()];
        running.fill(job.part.empty[column..].as_chunks().0.as_chunks().0[0]);
        for (pass, groups) in job
            .part
            .tile::<N>(column)
            .as_chunks::<4>()
            .0
            .chunks(TABLES)
            .enumerate()
        {
            for (table, rows) in tables.iter_mut().zip(groups) {
                fill_table(simd, rows, table);
            }
            next.next()
                .unwrap_or_default()
                .as_flattened()
                .iter()
                .for_each(prefetch);
            let words = job.inputs.word_column(job.part.words.start + pass / 2);
            let shift = 32 * (pass % 2);
            // The two arms differ in that the first's inner loop has a fixed length, and unrolls.
            if groups.len() == TABLES {
                add_entries(simd, &tables[..TABLES], words, shift, running);
            } else {
                add_entries(simd, &tables[..groups.len()], words, shift, running);
            }
        }
    }
}

#[inline(always)]
fn lines_mut<const N: usize>(values: &mut [i16]) -> &mut [Lines<N>] {
    values.as_chunks_mut().0.as_chunks_mut().0
}

#[inline(always)]
fn fill_table<S: Simd, const N: usize>(simd: S, rows: &[Lines<N>; 4], table: &mut [Lines<N>; 16]) {
    for line in 0..N {
        let [a, b, c, d] = rows;
        let (a, b) = (
            i16x32::load_array_ref(simd, &a[line]),
            i16x32::load_array_ref(simd, &b[line]),
        );
        let (c, d) = (
            i16x32::load_array_ref(simd, &c[line]),
            i16x32::load_array_ref(simd, &d[line]),
        );
        let none = i16x32::splat(simd, 0);
        let (low, high) = ([none, a, b, a + b], [none, c, d, c + d]);
        for subset in 0..16 {
            (low[subset % 4] + high[subset / 4]).store_array(&mut table[subset][line]);
        }
    }
}

#[inline(always)]
fn add_entries<S: Simd, const N: usize>(
    simd: S,
    tables: &[[Lines<N>; 16]],
    words: impl Iterator<Item = u64>,
    shift: usize,
    running: &mut [Lines<N>],
) {
    for (running, word) in running.iter_mut().zip(words) {
        let bits = (word >> shift) as usize;
        let mut totals = [i16x32::splat(simd, 0); N];
        for line in 0..N {
            totals[line] = i16x32::load_array_ref(simd, &running[line]);
        }
        for (group, table) in tables.iter().enumerate() {
            let entry = &table[bits >> (4 * group) & 15];
            for line in 0..N {
                totals[line] += i16x32::load_array_ref(simd, &entry[line]);
            }
        }
        for line in 0..N {
            totals[line].store_array(&mut running[line]);
        }
    }
}

/// Applies `changes` to `T` tiles of `N` lines from `column` on, and returns the columns covered.
#[inline(always)]
fn add_rows<S: Simd, const N: usize, const T: usize>(
    simd: S,
    part: &Part,
    changes: &[Change],
    column: usize,
    sums: &mut [i16],
) -> usize {
    let sums = &mut lines_mut::<N>(&mut sums[column..])[..T];
    let mut tiles = [part.tile::<N>(column); T];
    let mut totals = [[i16x32::splat(simd, 0); N]; T];
    for tile in 0..T {
        tiles[tile] = part.tile::<N>(column + tile * TILE);
        for line in 0..N {
            totals[tile][line] = i16x32::load_array_ref(simd, &sums[tile][line]);
        }
    }
    for change in changes {
        let sign = i16x32::splat(simd, change.sign);
        for (totals, tile) in totals.iter_mut().zip(tiles) {
            for (total, line) in totals.iter_mut().zip(&tile[usize::from(change.row)]) {
                *total += i16x32::load_array_ref(simd, line) * sign;
            }
        }
    }
    for (total, line) in totals.as_flattened().iter().zip(sums.as_flattened_mut()) {
        total.store_array(line);
    }
    T * N * LINE
}

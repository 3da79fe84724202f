//! The total of a plane of many parts, as two 16-bit digits.

use fearless_simd::{i16x32, prelude::*};
use mixwell_core::simd::{self, dispatch};

use super::{Job, LINE, Lines, Part, Sums, TILE, Workspace, lines_mut};

impl Workspace {
    /// Adds up all the `parts` from scratch, a tile at a time, so that only their total leaves the cache.
    pub(super) fn total(&mut self, parts: &[Part], job: Job<'_>, sums: &mut Sums) {
        self.totals.resize(job.inputs.rows() * TILE, 0);
        let middle = &parts[parts.len() / 2];
        let by_tables = Job {
            part: middle,
            ..job
        }
        .suits_tables();
        for column in (0..job.width).step_by(TILE) {
            match job.width - column >= TILE {
                true => {
                    dispatch!(simd::level(), simd => self.total_tile::<_, 2>(simd, parts, job, by_tables, column, sums));
                }
                false => {
                    dispatch!(simd::level(), simd => self.total_tile::<_, 1>(simd, parts, job, by_tables, column, sums));
                }
            }
        }
    }

    #[inline(always)]
    fn total_tile<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        parts: &[Part],
        job: Job<'_>,
        by_tables: bool,
        column: usize,
        sums: &mut Sums,
    ) {
        let count = job.inputs.rows() * N * LINE;
        self.totals[..count].fill(0);
        for (index, part) in parts.iter().enumerate() {
            let next = parts
                .get(index + 1)
                .map_or(&[][..], |next| next.tile::<N>(column));
            match by_tables {
                true => self.look_up::<S, N>(simd, Job { part, ..job }, column, next),
                false => self.add_ones::<S, N>(simd, Job { part, ..job }, column),
            }
            for (total, &sum) in self.totals[..count].iter_mut().zip(&self.running[..count]) {
                *total += i32::from(sum);
            }
        }
        for (lane, totals) in self.totals[..count].chunks_exact(N * LINE).enumerate() {
            let (low, high) = sums.lane_mut(lane)[job.offset + column..].split_at_mut(job.width);
            for ((low, high), total) in low.iter_mut().zip(high).zip(totals) {
                (*low, *high) = (*total as i16, ((total + 0x8000) >> 16) as i16);
            }
        }
    }

    /// Leaves in `running` each lane's sums of the tile of `N` lines at `column`, row by row.
    #[inline(always)]
    fn add_ones<S: Simd, const N: usize>(&mut self, simd: S, job: Job<'_>, column: usize) {
        let running = &mut lines_mut::<N>(&mut self.running)[..job.inputs.rows()];
        let empty: &Lines<N> = &job.part.empty[column..].as_chunks().0.as_chunks().0[0];
        for (lane, running) in running.iter_mut().enumerate() {
            let words = &job.inputs.words(lane)[job.part.words.clone()];
            let mut totals = [i16x32::splat(simd, 0); N];
            for (rows, &word) in job.part.tile::<N>(column).chunks(64).zip(words) {
                let mut ones = word;
                while ones != 0 {
                    for (total, line) in
                        totals.iter_mut().zip(&rows[ones.trailing_zeros() as usize])
                    {
                        *total += i16x32::load_array_ref(simd, line);
                    }
                    ones &= ones - 1;
                }
            }
            for line in 0..N {
                (totals[line] + i16x32::load_array_ref(simd, &empty[line]))
                    .store_array(&mut running[line]);
            }
        }
    }
}

//! Exact random choices for the price of one random byte each.
//!
//! An event of probability `p` happens if the byte is below `floor(256 p)`. One time in 256 the two
//! are equal, and a full uniform draw is compared with the rest of `256 p`.

use fearless_simd::{mask8x32, prelude::*, u8x16, u8x32, u8x64};
use mixwell_core::Stream;

use super::WIDTH;

/// The bytes in one draw from a stream's vector generators.
pub(super) const DRAW: usize = 64;
/// The sites whose bytes are drawn together.
pub(super) const TILE: usize = 2 * DRAW;
/// The side of the squares that are transposed in registers.
const SQUARE: usize = 16;

/// The byte that stands for a probability of `odds / 256`.
#[inline(always)]
pub(super) fn threshold(odds: f64) -> u8 {
    odds as u8
}

/// Whether an event of probability `odds / 256` happens, given that its byte tied.
#[inline(always)]
pub(super) fn breaks_tie(odds: f64, stream: &mut Stream) -> bool {
    stream.uniform() < odds - f64::from(threshold(odds))
}

/// The events that happen, and as bits those that tie.
#[inline(always)]
pub(super) fn compare<S: Simd>(bytes: u8x32<S>, thresholds: u8x32<S>) -> (mask8x32<S>, u32) {
    (
        bytes.simd_lt(thresholds),
        bytes.simd_eq(thresholds).to_bitmask() as u32,
    )
}

/// The positions of the bits that are set.
#[inline(always)]
pub(super) fn ones(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let first = bits.lowest_one().map(|bit| bit as usize % WIDTH);
        bits &= bits.wrapping_sub(1);
        first
    })
}

#[inline(always)]
pub(super) fn fill<S: Simd>(simd: S, stream: &mut Stream, draws: &mut [[u8; DRAW]]) {
    let mut generators = stream.vector(simd);
    for draw in draws {
        generators
            .next_u64s()
            .bitcast::<u8x64<S>>()
            .store_array(draw);
    }
}

/// A byte for each site of a tile and each lane, from the lane's own stream.
#[repr(align(64))]
pub(super) struct LaneBytes {
    by_lane: [[[u8; DRAW]; TILE / DRAW]; WIDTH],
    /// A lane without a stream has 255, which is below no threshold.
    pub(super) by_site: [[u8; WIDTH]; TILE],
}

impl LaneBytes {
    #[inline(always)]
    pub(super) fn new() -> Self {
        Self {
            by_lane: [[[u8::MAX; DRAW]; TILE / DRAW]; WIDTH],
            by_site: [[u8::MAX; WIDTH]; TILE],
        }
    }

    /// Draws the bytes of the first `sites` sites.
    #[inline(always)]
    pub(super) fn draw<S: Simd>(&mut self, simd: S, streams: &mut [Stream], sites: usize) {
        for (stream, draws) in streams.iter_mut().zip(&mut self.by_lane) {
            fill(simd, stream, &mut draws[..sites.div_ceil(DRAW)]);
        }
        let lanes = self.by_lane.as_chunks::<SQUARE>().0.iter();
        for (half, lanes) in lanes.enumerate().take(streams.len().div_ceil(SQUARE)) {
            let squares = self.by_site.as_chunks_mut::<SQUARE>().0.iter_mut();
            for (square, sites) in squares.enumerate().take(sites.div_ceil(SQUARE)) {
                let mut rows = [u8x16::splat(simd, 0); SQUARE];
                for (row, lane) in rows.iter_mut().zip(lanes) {
                    *row = u8x16::load_array_ref(simd, &lane.as_flattened().as_chunks().0[square]);
                }
                // Four perfect shuffles exchange the four bits of the row with those of the column.
                let columns = shuffle(shuffle(shuffle(shuffle(rows))));
                for (site, column) in sites.iter_mut().zip(columns) {
                    column.store_array(&mut site.as_chunks_mut().0[half]);
                }
            }
        }
    }
}

#[inline(always)]
fn shuffle<S: Simd>(rows: [u8x16<S>; SQUARE]) -> [u8x16<S>; SQUARE] {
    let mut out = rows;
    for k in 0..SQUARE / 2 {
        (out[2 * k], out[2 * k + 1]) = rows[k].interleave(rows[k + SQUARE / 2]);
    }
    out
}

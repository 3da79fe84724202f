//! A sweep of one chain on a lattice, with SIMD across sites that are not neighbours.
//!
//! A flip's cost depends on the site's *pattern*: how many neighbours are unlike it, plus [`DOWN`] if
//! it is down.

use fearless_simd::{i8x32, prelude::*, u8x32};
use mixwell_core::Stream;
use mixwell_core::simd::{self, dispatch};

use super::noise::{self, DRAW};
use super::replica_sweep::look_up;
use super::sweep::FlipRule;
use super::{Lattice, SpinModel, WIDTH};

const DOWN: u8 = 8;
/// The vectors of random bytes that are drawn together.
const BATCH: usize = 64;

pub(super) fn sweep(lattice: &Lattice, rule: FlipRule, masks: &mut [i8], stream: &mut Stream) {
    let mut odds = [0.0; 2 * DOWN as usize];
    for unlike in 0..=lattice.degree() {
        let bonds = lattice.coupling * (lattice.degree() as f64 - 2.0 * unlike as f64);
        let of = |alignment: f64| rule.odds((-2.0 * (rule.beta * alignment)).exp());
        odds[unlike] = of(bonds + lattice.field);
        odds[unlike + usize::from(DOWN)] = of(bonds - lattice.field);
    }
    dispatch!(simd::level(), simd => sweep_pairs(simd, lattice, &odds, masks, stream));
    let shape = lattice.shape;
    for row in rows_with_odd_site(lattice) {
        let flips = 256.0 * stream.uniform() < odds[usize::from(last_pattern(lattice, masks, row))];
        masks[shape.place(row, shape.columns - 1)] ^= -i8::from(flips);
        shape.wrap(masks, row);
    }
}

/// Updates the even sites of each row in turn, and then the odd ones.
#[inline(always)]
fn sweep_pairs<S: Simd>(
    simd: S,
    lattice: &Lattice,
    odds: &[f64; 16],
    masks: &mut [i8],
    stream: &mut Stream,
) {
    let (shape, thresholds) = (lattice.shape, odds.map(noise::threshold));
    let (pairs, mut bytes) = (shape.pairs(), [[0; DRAW]; BATCH * WIDTH / DRAW]);
    let (mut used, vectors) = (0, 2 * shape.rows * pairs.div_ceil(WIDTH));
    for parity in 0..2 {
        for row in 0..shape.rows {
            let run = Run::new(lattice, row, parity);
            for first in (0..pairs.div_ceil(WIDTH)).map(|vector| vector * WIDTH) {
                if used % BATCH == 0 {
                    let draws = (vectors - used).min(BATCH).div_ceil(DRAW / WIDTH);
                    noise::fill(simd, stream, &mut bytes[..draws]);
                }
                let bytes =
                    u8x32::load_array_ref(simd, &bytes.as_flattened().as_chunks().0[used % BATCH]);
                used += 1;
                let (live, patterns) =
                    (live(simd, pairs - first), run.patterns(simd, masks, first));
                let (flips, ties) = noise::compare(bytes, look_up(simd, &thresholds, patterns));
                let own = &mut masks[run.own + first..][..WIDTH];
                (i8x32::from_slice(simd, own) ^ (flips.to_vector() & live)).store_slice(own);
                for site in noise::ones(ties) {
                    if site < pairs - first {
                        own[site] ^= -i8::from(noise::breaks_tie(
                            odds[usize::from(patterns[site] % 16)],
                            stream,
                        ));
                    }
                }
            }
        }
        (0..shape.rows).for_each(|row| shape.wrap(masks, row));
    }
}

pub(super) fn energy(lattice: &Lattice, masks: &[i8]) -> f64 {
    let [mut unlike, mut downs] =
        dispatch!(simd::level(), simd => count_in_pairs(simd, lattice, masks));
    for pattern in rows_with_odd_site(lattice).map(|row| last_pattern(lattice, masks, row)) {
        unlike += u64::from(pattern % DOWN);
        downs += u64::from(pattern / DOWN);
    }
    let sites = lattice.sites() as f64;
    // An unlike bond is counted at both ends, and costs twice its coupling.
    lattice.coupling * (unlike as f64 - 0.5 * lattice.degree() as f64 * sites)
        + lattice.field * (2.0 * downs as f64 - sites)
}

/// The unlike neighbours and the down spins.
#[inline(always)]
fn count_in_pairs<S: Simd>(simd: S, lattice: &Lattice, masks: &[i8]) -> [u64; 2] {
    let (pairs, mut unlike, mut downs) = (lattice.shape.pairs(), 0, 0);
    for half in 0..2 * lattice.shape.rows {
        let run = Run::new(lattice, half / 2, half % 2);
        for first in (0..pairs).step_by(WIDTH) {
            let patterns =
                run.patterns(simd, masks, first) & live(simd, pairs - first).bitcast::<u8x32<S>>();
            unlike += u64::from((patterns & (DOWN - 1)).reduce_sum());
            downs += u64::from(
                patterns
                    .simd_ge(u8x32::splat(simd, DOWN))
                    .to_bitmask()
                    .count_ones(),
            );
        }
    }
    [unlike, downs]
}

/// Where the even or the odd sites of a row start, and where their neighbours do.
struct Run<'a> {
    own: usize,
    /// The neighbours to the left. Those to the right are one byte on.
    left: usize,
    adjacent: &'a [u32],
    row_bytes: usize,
    within_row: usize,
}

impl<'a> Run<'a> {
    #[inline(always)]
    fn new(lattice: &'a Lattice, row: usize, parity: usize) -> Self {
        let shape = lattice.shape;
        Self {
            own: shape.place(row, parity),
            left: shape.place(row, 1 - parity) + parity - 1,
            adjacent: lattice.adjacent(row),
            row_bytes: shape.place(1, 0),
            within_row: shape.place(0, parity),
        }
    }

    #[inline(always)]
    fn patterns<S: Simd>(&self, simd: S, masks: &[i8], first: usize) -> u8x32<S> {
        let own = load(simd, masks, self.own + first);
        let sides = &masks[self.left + first..][..WIDTH + 1];
        let mut patterns =
            (own & DOWN as i8) - (own ^ load(simd, sides, 0)) - (own ^ load(simd, sides, 1));
        for rows in self.adjacent.as_chunks::<2>().0 {
            for &row in rows {
                patterns -= own
                    ^ load(
                        simd,
                        masks,
                        row as usize * self.row_bytes + self.within_row + first,
                    );
            }
        }
        patterns.bitcast()
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, masks: &[i8], start: usize) -> i8x32<S> {
    i8x32::from_slice(simd, &masks[start..start + WIDTH])
}

/// A mask of the first `count` elements.
#[inline(always)]
fn live<S: Simd>(simd: S, count: usize) -> i8x32<S> {
    const EDGE: [[i8; WIDTH]; 2] = [[-1; WIDTH], [0; WIDTH]];
    load(simd, EDGE.as_flattened(), WIDTH - count.min(WIDTH))
}

/// The last site of a row of odd length is next to an even and an odd site, so it goes alone.
fn rows_with_odd_site(lattice: &Lattice) -> std::ops::Range<usize> {
    0..lattice.shape.rows * (lattice.shape.columns % 2)
}

fn last_pattern(lattice: &Lattice, masks: &[i8], row: usize) -> u8 {
    let (shape, last) = (lattice.shape, lattice.shape.columns - 1);
    let own = masks[shape.place(row, last)];
    let across = lattice
        .adjacent(row)
        .iter()
        .map(|&other| (other as usize, last));
    let neighbours = across.chain([(row, 0), (row, last - 1)]);
    let unlike = neighbours.filter(|&(row, column)| masks[shape.place(row, column)] != own);
    unlike.count() as u8 + (own as u8 & DOWN)
}

//! A graph's rows as whole numbers, summed for 32 chains at once in the narrowest type that holds them.
//!
//! The sum for a site is its *alignment* `s_i (h_i + sum_j J_ij s_j)`. Flipping it costs twice that.

use fearless_simd::{i8x32, i32x8, prelude::*, u8x32};
use mixwell_core::simd::{self, dispatch};

use super::model::Graph;
use super::{Masks, WIDTH};

/// Neighbours are summed this many at a time.
const CHUNK: usize = 4;
/// The largest local field, in units. Rounding cannot take it past an `i32`.
const WORD_REACH: f64 = (1 << 30) as f64;
/// Rounded couplings serve while they typically move the log of a flip's odds by less than this.
const ROUNDING_ALLOWED: f64 = 1e-5;

/// The narrowest arithmetic that a row allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Arithmetic {
    /// Couplings of one unit, the positive ones first, whose sum fits a byte. They need no weights.
    Signs,
    Bytes,
    Words,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    pub(super) site: u32,
    pub(super) arithmetic: Arithmetic,
    /// Its chunks. With [`Arithmetic::Signs`], those from `middle` on are negative.
    start: u32,
    middle: u32,
    end: u32,
    /// The local field when every neighbour is up.
    all_up: i32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Rows {
    pub(super) rows: Vec<Row>,
    /// Padded with the site that is always up.
    neighbours: Vec<[u32; CHUNK]>,
    weights: Vec<[i32; CHUNK]>,
    /// The largest alignment of any row that is summed in bytes.
    pub(super) byte_reach: i8,
}

/// What sweeps and energies need of a graph.
#[derive(Clone, Debug)]
pub(super) struct Prepared {
    /// What the whole numbers count.
    pub(super) unit: f64,
    /// The typical error, in the worst row, of a flip's cost in whole numbers. It is often zero.
    rounding: f64,
    /// Every row, in the order of a sweep.
    pub(super) full: Rows,
    /// Each pair once, if there is no rounding.
    upper: Rows,
}

impl Prepared {
    pub(super) fn new(graph: &Graph) -> Self {
        let reach = |site| graph.terms(site).map(f64::abs).sum();
        let reach = (0..graph.sites()).map(reach).fold(0.0, f64::max);
        let (unit, rounding) = match common_unit(graph, reach) {
            Some(unit) => (unit, 0.0),
            None => {
                // A power of two leaves large whole numbers exact.
                let unit = (reach / WORD_REACH)
                    .max(f64::MIN_POSITIVE)
                    .log2()
                    .ceil()
                    .exp2();
                let error = |term: f64| term - unit * (term / unit).round_ties_even();
                let error = |site| graph.terms(site).map(error).fold(0.0, f64::hypot);
                (
                    unit,
                    2.0 * (0..graph.sites()).map(error).fold(0.0, f64::max),
                )
            }
        };
        let colours = colours(graph);
        let upper = match rounding {
            0.0 => Rows::new(graph, unit, Graph::upper_row, |_| 0),
            _ => Rows::default(),
        };
        let full = Rows::new(graph, unit, Graph::row, |site| colours[site]);
        Self {
            unit,
            rounding,
            full,
            upper,
        }
    }

    /// Whether the whole numbers are precise enough to sweep with at `beta`.
    pub(super) fn serves(&self, beta: f64) -> bool {
        beta * self.rounding <= ROUNDING_ALLOWED
    }

    /// Roughly the nanoseconds that one chain's sweep and energy take.
    pub(super) fn cost(&self) -> f64 {
        let per_chunk = if self.rounding == 0.0 { 0.25 } else { 0.4 };
        let cost = |row: &Row| match (row.arithmetic, f64::from(row.end - row.start)) {
            (Arithmetic::Words, chunks) => 0.9 + per_chunk * chunks,
            (_, chunks) => 0.4 + 0.07 * chunks,
        };
        15.0 + self.full.rows.iter().map(cost).sum::<f64>()
    }

    /// The energy of each lane of a group, without the offset and with no rounded coupling.
    pub(super) fn energies(&self, graph: &Graph, spins: &[Masks]) -> [f64; WIDTH] {
        match self.rounding {
            0.0 => dispatch!(simd::level(), simd => self.upper.total(simd, spins))
                .map(|total| -self.unit * total as f64),
            _ => dispatch!(simd::level(), _simd => energies_in_doubles(graph, spins)),
        }
    }
}

/// A unit of which every term is a whole multiple, and the least term a small one.
fn common_unit(graph: &Graph, reach: f64) -> Option<f64> {
    let sizes = (0..graph.sites())
        .flat_map(|site| graph.terms(site))
        .map(f64::abs);
    let Some(least) = sizes.clone().filter(|&size| size > 0.0).reduce(f64::min) else {
        return Some(1.0);
    };
    let divides = |unit: f64, size: f64| {
        (size - unit * (size / unit).round_ties_even()).abs() <= 4.0 * f64::EPSILON * size
    };
    let mut witness = least;
    let units = (1..=i8::MAX).map(|parts| least / f64::from(parts));
    units
        .take_while(|unit| reach / unit <= WORD_REACH)
        .find(|&unit| {
            // The term that ruled out one unit usually rules out the next, which saves a pass.
            let misfit = [witness]
                .into_iter()
                .chain(sizes.clone())
                .find(|&size| !divides(unit, size));
            witness = misfit.unwrap_or(witness);
            misfit.is_none()
        })
}

/// A greedy colouring. Sites of one colour do not wait for each other's results in the processor.
fn colours(graph: &Graph) -> Vec<u32> {
    let (mut colours, mut taken_by) = (Vec::with_capacity(graph.sites()), Vec::new());
    for site in 0..graph.sites() {
        for &(other, _) in graph.row(site) {
            if let Some(&colour) = colours.get(other as usize) {
                taken_by[colour as usize] = site;
            }
        }
        let free = taken_by.iter().position(|&taker| taker != site);
        colours.push(free.unwrap_or(taken_by.len()) as u32);
        taken_by.extend(free.is_none().then_some(site));
    }
    colours
}

impl Rows {
    fn new(
        graph: &Graph,
        unit: f64,
        row_of: impl Fn(&Graph, usize) -> &[(u32, f64)],
        colour: impl Fn(usize) -> u32,
    ) -> Self {
        let whole = |term: f64| (term / unit).round_ties_even() as i32;
        let terms = |site: u32| {
            row_of(graph, site as usize)
                .iter()
                .map(|&(other, coupling)| (other, whole(coupling)))
        };
        let mut built = Self::default();
        for site in 0..graph.sites() as u32 {
            let field = whole(graph.fields[site as usize]);
            let (row, reach) = Row::plan(site, field, terms(site).map(|term| term.1));
            built.byte_reach = built.byte_reach.max(i8::try_from(reach).unwrap_or(0));
            built.rows.push(row);
        }
        // Rows of one shape go together, so that the processor predicts their loops.
        built.rows.sort_by_key(|row| {
            (
                colour(row.site as usize),
                row.arithmetic,
                row.middle,
                row.end,
            )
        });
        for index in 0..built.rows.len() {
            let row = &mut built.rows[index];
            row.start = built.neighbours.len() as u32;
            (row.middle, row.end) = (row.start + row.middle, row.start + row.end);
            let row = *row;
            built
                .neighbours
                .resize(row.end as usize, [graph.sites() as u32; CHUNK]);
            built.weights.resize(row.end as usize, [0; CHUNK]);
            let mut next = [row.start, row.middle].map(|chunk| chunk as usize * CHUNK);
            for (other, weight) in terms(row.site) {
                let place =
                    &mut next[usize::from(row.arithmetic == Arithmetic::Signs && weight < 0)];
                built.neighbours.as_flattened_mut()[*place] = other;
                built.weights.as_flattened_mut()[*place] = weight;
                *place += 1;
            }
        }
        built
    }

    #[inline(always)]
    fn weighted(&self, row: &Row) -> impl Iterator<Item = (&[u32; CHUNK], &[i32; CHUNK])> {
        let chunks = row.start as usize..row.end as usize;
        self.neighbours[chunks.clone()]
            .iter()
            .zip(&self.weights[chunks])
    }

    /// The alignment in each lane, for a row that does not need [`Arithmetic::Words`].
    #[inline(always)]
    pub(super) fn bytes<S: Simd>(&self, simd: S, row: &Row, spins: &[Masks]) -> i8x32<S> {
        // Minus the weight of the neighbours that are down. It may wrap, since the field does not.
        let mut lost = i8x32::splat(simd, 0);
        if row.arithmetic == Arithmetic::Signs {
            for chunk in &self.neighbours[row.start as usize..row.middle as usize] {
                lost += sum_of_masks(simd, chunk, spins);
            }
            for chunk in &self.neighbours[row.middle as usize..row.end as usize] {
                lost -= sum_of_masks(simd, chunk, spins);
            }
        } else {
            for (others, weights) in self.weighted(row) {
                for k in 0..CHUNK {
                    lost -= load(simd, spins, others[k]) & weights[k] as i8;
                }
            }
        }
        let own = load(simd, spins, row.site);
        ((lost + lost + row.all_up as i8) ^ own) - own
    }

    /// The alignment in each lane of any row. That of lane `4 i + k` is element `i` of vector `k`.
    #[inline(always)]
    pub(super) fn words<S: Simd>(&self, simd: S, row: &Row, spins: &[Masks]) -> [i32x8<S>; 4] {
        let mut sums = [i32x8::splat(simd, 0); 4];
        for (others, weights) in self.weighted(row) {
            for (&other, &weight) in others.iter().zip(weights) {
                let masks = load(simd, spins, other);
                for (k, sum) in sums.iter_mut().enumerate() {
                    *sum -= spread(simd, masks, k) & weight;
                }
            }
        }
        let masks = load(simd, spins, row.site);
        for (k, sum) in sums.iter_mut().enumerate() {
            let own = spread(simd, masks, k);
            *sum = ((*sum + *sum + row.all_up) ^ own) - own;
        }
        sums
    }

    /// The sum of the alignments in each lane.
    #[inline(always)]
    fn total<S: Simd>(&self, simd: S, spins: &[Masks]) -> [i64; WIDTH] {
        let (mut totals, mut of_words) = ([0; WIDTH], [[0i64; 8]; 4]);
        // So many bytes cannot overflow 16 bits.
        for rows in self.rows.chunks(256) {
            let mut of_bytes = [0i16; WIDTH];
            for row in rows {
                if row.arithmetic == Arithmetic::Words {
                    for (sums, words) in of_words.iter_mut().zip(self.words(simd, row, spins)) {
                        add_each(sums, words.to_array());
                    }
                } else {
                    add_each(&mut of_bytes, self.bytes(simd, row, spins).to_array());
                }
            }
            add_each(&mut totals, of_bytes);
        }
        std::array::from_fn(|lane| totals[lane] + of_words[lane % 4][lane / 4])
    }
}

impl Row {
    /// The row as if its chunks came first, and its largest alignment.
    fn plan(site: u32, field: i32, weights: impl Iterator<Item = i32>) -> (Self, i32) {
        let (mut all_up, mut reach, mut counts, mut are_signs) =
            (field, field.abs(), [0u32; 2], true);
        for weight in weights {
            (all_up, reach) = (all_up + weight, reach + weight.abs());
            counts[usize::from(weight < 0)] += 1;
            are_signs &= weight.abs() == 1;
        }
        let [positive, negative, all] =
            [counts[0], counts[1], counts[0] + counts[1]].map(|count| count.div_ceil(CHUNK as u32));
        let (arithmetic, middle, end) = if reach > i8::MAX.into() {
            (Arithmetic::Words, 0, all)
        } else if are_signs && 2 * (positive + negative) <= 3 * all {
            (Arithmetic::Signs, positive, positive + negative)
        } else {
            (Arithmetic::Bytes, 0, all)
        };
        (
            Self {
                site,
                arithmetic,
                start: 0,
                middle,
                end,
                all_up,
            },
            reach,
        )
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, spins: &[Masks], site: u32) -> i8x32<S> {
    i8x32::load_array_ref(simd, &spins[site as usize])
}

#[inline(always)]
fn sum_of_masks<S: Simd>(simd: S, &[a, b, c, d]: &[u32; CHUNK], spins: &[Masks]) -> i8x32<S> {
    (load(simd, spins, a) + load(simd, spins, b)) + (load(simd, spins, c) + load(simd, spins, d))
}

/// Byte `k` of each word, copied to the whole word.
#[inline(always)]
fn spread<S: Simd>(simd: S, masks: i8x32<S>, k: usize) -> i32x8<S> {
    let sources = u8x32::from_fn(
        simd,
        #[inline(always)]
        |byte| ((byte & 12) + k) as u8,
    );
    masks.swizzle_dyn_within_blocks(sources).bitcast()
}

#[inline(always)]
fn add_each<Sum: std::ops::AddAssign, const N: usize>(
    sums: &mut [Sum; N],
    terms: [impl Into<Sum> + Copy; N],
) {
    for k in 0..N {
        sums[k] += terms[k].into();
    }
}

/// The alignment of `site` with the neighbours in `row`, in double precision.
#[inline(always)]
pub(super) fn doubles(
    graph: &Graph,
    site: usize,
    row: &[(u32, f64)],
    spins: &[Masks],
) -> [f64; WIDTH] {
    let signed = |value: f64, mask: i8| {
        f64::from_bits(value.to_bits() ^ (i64::from(mask) & i64::MIN) as u64)
    };
    let mut sums = [graph.fields[site]; WIDTH];
    for &(other, coupling) in row {
        let masks = &spins[other as usize];
        for lane in 0..WIDTH {
            sums[lane] += signed(coupling, masks[lane]);
        }
    }
    for (sum, &own) in sums.iter_mut().zip(&spins[site]) {
        *sum = signed(*sum, own);
    }
    sums
}

#[inline(always)]
fn energies_in_doubles(graph: &Graph, spins: &[Masks]) -> [f64; WIDTH] {
    let mut totals = [0.0; WIDTH];
    for site in 0..graph.sites() {
        add_each(
            &mut totals,
            doubles(graph, site, graph.upper_row(site), spins),
        );
    }
    totals.map(|total: f64| -total)
}

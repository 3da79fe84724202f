//! A sweep of 32 chains on one graph, with SIMD across the chains.

use fearless_simd::{f32x8, i8x32, i32x8, prelude::*, u8x16, u8x32};
use mixwell_core::Stream;
use mixwell_core::simd::{self, dispatch, exp_f32_each};

use super::noise::{self, LaneBytes, TILE};
use super::rows::{self, Arithmetic};
use super::sweep::FlipRule;
use super::{Ising, Masks, Sweep, WIDTH};

/// The entries that one byte shuffle looks up.
const PAGE: usize = 16;

pub(super) fn sweep(model: &Ising, rule: FlipRule, spins: &mut [Masks], streams: &mut [Stream]) {
    let table = Table::new(rule, model.prepared.unit, model.prepared.full.byte_reach);
    dispatch!(simd::level(), simd => sweep_with(simd, model, rule, &table, spins, streams));
}

#[inline(always)]
fn sweep_with<S: Simd>(
    simd: S,
    model: &Ising,
    rule: FlipRule,
    table: &Table,
    spins: &mut [Masks],
    streams: &mut [Stream],
) {
    let (graph, prepared) = (&model.graph, &model.prepared);
    let is_precise = prepared.serves(rule.beta);
    let log_ratio_per_unit = (-2.0 * (rule.beta * prepared.unit)).max(-1e30) as f32;
    let mut bytes = LaneBytes::new();
    for tile in prepared.full.rows.chunks(TILE) {
        bytes.draw(simd, streams, tile.len());
        for (row, bytes) in tile.iter().zip(&bytes.by_site) {
            let site = row.site as usize;
            if is_precise && row.arithmetic != Arithmetic::Words {
                let alignments = prepared.full.bytes(simd, row, spins);
                let thresholds = table.thresholds(simd, alignments);
                let odds = |lane: usize| table.odds[alignments[lane] as u8 as usize];
                flip(simd, &mut spins[site], bytes, thresholds, odds, streams);
                continue;
            }
            let mut log_ratios = [f32x8::splat(simd, 0.0); 4];
            if is_precise {
                for (out, words) in log_ratios
                    .iter_mut()
                    .zip(prepared.full.words(simd, row, spins))
                {
                    *out = words.to_float::<f32x8<S>>() * log_ratio_per_unit;
                }
            } else {
                let alignments = rows::doubles(graph, site, graph.row(site), spins);
                for (lane, alignment) in alignments.into_iter().enumerate() {
                    log_ratios[lane % 4][lane / 4] = (-2.0 * (rule.beta * alignment)) as f32;
                }
            }
            let odds = odds_of(simd, rule, log_ratios);
            let thresholds = pack(simd, odds);
            let odds = |lane: usize| odds[lane % 4][lane / 4].into();
            flip(simd, &mut spins[site], bytes, thresholds, odds, streams);
        }
    }
}

/// Flips one site in each lane with probability `odds(lane) / 256`.
#[inline(always)]
fn flip<S: Simd>(
    simd: S,
    spins: &mut Masks,
    bytes: &[u8; WIDTH],
    thresholds: u8x32<S>,
    odds: impl Fn(usize) -> f64,
    streams: &mut [Stream],
) {
    let (flips, ties) = noise::compare(u8x32::load_array_ref(simd, bytes), thresholds);
    (i8x32::load_array_ref(simd, spins) ^ flips.to_vector()).store_array(spins);
    for lane in noise::ones(ties) {
        let Some(stream) = streams.get_mut(lane) else {
            break;
        };
        spins[lane] ^= -i8::from(noise::breaks_tie(odds(lane), stream));
    }
}

/// [`FlipRule::odds`] in single precision, from the logs of the ratios.
#[inline(always)]
fn odds_of<S: Simd>(simd: S, rule: FlipRule, mut log_ratios: [f32x8<S>; 4]) -> [f32x8<S>; 4] {
    let most = if rule.sweep == Sweep::Metropolis {
        0.0
    } else {
        64.0
    };
    for log_ratio in &mut log_ratios {
        *log_ratio = log_ratio
            .max(f32x8::splat(simd, -64.0))
            .min(f32x8::splat(simd, most));
    }
    let mut ratios = exp_f32_each(simd, log_ratios);
    for ratio in &mut ratios {
        *ratio = match rule.sweep {
            Sweep::Metropolis => *ratio * rule.proposed as f32,
            Sweep::HeatBath => *ratio * 256.0 / (*ratio + 1.0),
        };
    }
    ratios
}

/// The thresholds of `odds`, back in order of lane.
#[inline(always)]
fn pack<S: Simd>(simd: S, odds: [f32x8<S>; 4]) -> u8x32<S> {
    let mut packed = i32x8::splat(simd, 0);
    for (k, odds) in (0u32..).zip(odds) {
        packed |= odds.min(f32x8::splat(simd, 255.0)).to_int::<i32x8<S>>() << (8 * k);
    }
    packed.bitcast()
}

/// The odds of a flip for every alignment that fits a byte.
struct Table {
    /// By the alignment's bits.
    odds: [f64; 256],
    /// The alignments between which the threshold changes.
    least: i8,
    most: i8,
    /// The thresholds from `least` on.
    pages: [[u8; PAGE]; 256 / PAGE],
    more_pages: usize,
}

impl Table {
    fn new(rule: FlipRule, unit: f64, reach: i8) -> Self {
        let (mut odds, mut ratio) = ([0.0; 256], 1.0);
        let step = (-2.0 * (rule.beta * unit)).exp();
        for alignment in 0..=reach {
            odds[alignment as u8 as usize] = rule.odds(ratio);
            odds[-alignment as u8 as usize] = rule.odds(ratio.recip());
            // Subnormal arithmetic is slow.
            ratio = if ratio < 1e-100 { 0.0 } else { ratio * step };
        }
        let threshold = |alignment: i8| noise::threshold(odds[alignment as u8 as usize]);
        let settles = |end: i8| {
            (0..reach)
                .find(|&size| threshold(size * end.signum()) == threshold(end))
                .unwrap_or(reach)
        };
        let (least, most) = (-settles(-reach), settles(reach));
        let mut pages = [[0; PAGE]; 256 / PAGE];
        for (entry, alignment) in pages.as_flattened_mut().iter_mut().zip(least..=most) {
            *entry = threshold(alignment);
        }
        let more_pages = usize::from(most.abs_diff(least)) / PAGE;
        Self {
            odds,
            least,
            most,
            pages,
            more_pages,
        }
    }

    #[inline(always)]
    fn thresholds<S: Simd>(&self, simd: S, alignments: i8x32<S>) -> u8x32<S> {
        let clamped = alignments
            .max(i8x32::splat(simd, self.least))
            .min(i8x32::splat(simd, self.most));
        let entries: u8x32<S> = (clamped - self.least).bitcast();
        let (within, page_starts) = (entries & 0x0f, entries & 0xf0);
        let mut found = look_up(simd, &self.pages[0], within);
        for page in 1..self.more_pages + 1 {
            let is_here = page_starts.simd_eq(u8x32::splat(simd, (page * PAGE) as u8));
            found = is_here.select(look_up(simd, &self.pages[page % PAGE], within), found);
        }
        found
    }
}

/// The bytes of `page` at `entries`, which are below 16.
#[inline(always)]
pub(super) fn look_up<S: Simd>(simd: S, page: &[u8; PAGE], entries: u8x32<S>) -> u8x32<S> {
    u8x32::block_splat(u8x16::load_array_ref(simd, page)).swizzle_dyn_within_blocks(entries)
}

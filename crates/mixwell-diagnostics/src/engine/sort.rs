//! Sorting a column's indices by value.
//!
//! An *entry* holds an index in its low half and, in its high half, a key: the value's place in the
//! range of all values, rounded. A radix sort orders the keys, and the few entries that share a key
//! are then ordered by value. It takes `O(n)` for most data and `O(n log n)` at worst.

use super::Extent;

const MAX_DIGIT_BITS: u32 = 11;
/// Keys have this many bits more than an index needs, so that few values share one.
const SPARE_BITS: u32 = 7;
/// Up to this many entries, comparisons are faster than counting.
const FEW: usize = 96;
/// How often a crowd that shares a key, as the bulk does beside an outlier, is given finer keys.
const REFINEMENTS: u32 = 3;
/// Adding this rounds a double to an integer, which is left in the low bits of the sum.
const ROUNDER: f64 = (1u64 << 52) as f64;

#[inline]
pub(super) fn index(entry: u64) -> usize {
    entry as u32 as usize
}

/// Fills `entries` so that their [`index`]es put `column`, which has no NaN, in ascending order.
pub(super) fn sort(column: &[f64], extent: Extent, entries: &mut [u64], spare: &mut [u64]) {
    entries
        .iter_mut()
        .zip(0..)
        .for_each(|(entry, k)| *entry = k);
    sort_entries(column, extent, entries, spare, REFINEMENTS);
}

fn compare(column: &[f64], entries: &mut [u64]) {
    entries.sort_unstable_by(|&a, &b| column[index(a)].total_cmp(&column[index(b)]));
}

fn sort_entries(
    column: &[f64],
    extent: Extent,
    entries: &mut [u64],
    spare: &mut [u64],
    refinements: u32,
) {
    if extent.is_point() {
        return;
    }
    let key_bits = (entries.len().bit_width() + SPARE_BITS).min(30);
    let passes = key_bits.div_ceil(MAX_DIGIT_BITS);
    let digit_bits = key_bits.div_ceil(passes);
    let scale = f64::from((1 << (passes * digit_bits)) - 1) / (extent.high - extent.low);
    if entries.len() <= FEW || !scale.is_normal() {
        return compare(column, entries);
    }
    let keyed = |entry: u64| {
        let key = (column[index(entry)] - extent.low) * scale + ROUNDER;
        key.to_bits() << 32 | index(entry) as u64
    };
    match passes {
        2 => radix_sort::<2>(entries, spare, digit_bits, keyed),
        _ => radix_sort::<3>(entries, spare, digit_bits, keyed),
    }

    let same_key = |a: &u64, b: &u64| (a ^ b) >> 32 == 0;
    let mut rest = entries;
    while let Some(start) = rest
        .windows(2)
        .position(|pair| same_key(&pair[0], &pair[1]))
    {
        let count = rest[start..]
            .iter()
            .take_while(|entry| same_key(entry, &rest[start]))
            .count();
        let crowd;
        (crowd, rest) = rest[start..].split_at_mut(count);
        if count <= FEW || refinements == 0 {
            compare(column, crowd);
            continue;
        }
        let values: &mut [f64] = bytemuck::cast_slice_mut(&mut spare[..count]);
        for (value, &entry) in values.iter_mut().zip(&*crowd) {
            *value = column[index(entry)];
        }
        let extent = super::extent(values);
        sort_entries(column, extent, crowd, &mut spare[..count], refinements - 1);
    }
}

/// Replaces each entry by `keyed(entry)` and orders them by key, least significant digit first.
fn radix_sort<const PASSES: usize>(
    entries: &mut [u64],
    spare: &mut [u64],
    digit_bits: u32,
    keyed: impl Fn(u64) -> u64,
) {
    const SLOTS: usize = 1 << MAX_DIGIT_BITS;
    let mask = ((1 << digit_bits) - 1) & (SLOTS - 1);
    let digit =
        |entry: u64, pass: usize| (entry >> (32 + pass as u32 * digit_bits)) as usize & mask;
    let mut counts = [[0u32; SLOTS]; PASSES];
    for (entry, copy) in entries.iter_mut().zip(&mut *spare) {
        let keyed = keyed(*entry);
        // An odd number of passes starts from the spare buffer, so as to end in the other.
        *(if PASSES % 2 == 1 { copy } else { entry }) = keyed;
        for (pass, counts) in counts.iter_mut().enumerate() {
            counts[digit(keyed, pass)] += 1;
        }
    }
    let (mut from, mut to) = if PASSES % 2 == 1 {
        (spare, entries)
    } else {
        (entries, spare)
    };
    for (pass, next) in counts.iter_mut().enumerate() {
        let mut total = 0;
        for slot in &mut next[..=mask] {
            total += std::mem::replace(slot, total);
        }
        for &entry in &*from {
            let slot = &mut next[digit(entry, pass)];
            let place = *slot as usize;
            *slot += 1;
            to[place] = entry;
        }
        (from, to) = (to, from);
    }
}

#[cfg(test)]
mod tests {
    use mixwell_core::Seed;

    use super::*;

    #[test]
    fn awkward_columns_come_out_in_order() {
        let shapes: [fn(f64) -> f64; 8] = [
            |z| z,
            |z| z.round(),
            |z| 1.0 / z,
            |z| (150.0 * z).exp(),
            |z| z * 1e-320,
            |z| z * 4e307,
            |z| 1e8 + z * 1e-7,
            |z| if z > 2.0 { f64::INFINITY } else { z },
        ];
        for count in [1, 2, FEW + 1, 4000, 40_000] {
            let mut normals = vec![0.0; count];
            Seed::from(1).stream(0).fill_normal(&mut normals);
            for shape in shapes {
                let mut column: Vec<f64> = normals.iter().copied().map(shape).collect();
                let (mut entries, mut spare) = (vec![0; count], vec![0; count]);
                sort(
                    &column,
                    super::super::extent(&column),
                    &mut entries,
                    &mut spare,
                );
                let sorted: Vec<f64> = entries.iter().map(|&entry| column[index(entry)]).collect();
                column.sort_by(f64::total_cmp);
                assert!(sorted == column);
            }
        }
    }
}

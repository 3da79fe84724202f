//! The matrix product in which elimination spends its time.
//!
//! Each entry is one chain of fused multiply-adds in a fixed order, so its bits depend on neither
//! the SIMD level nor the threads. A BLAS-like library does not promise that.

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};
use mixwell_core::memory::prefetch;
use mixwell_core::simd::{self, dispatch};
use rayon::prelude::*;

use super::front::PANEL;

/// The rows of a register tile.
const TILE_ROWS: usize = 6;
/// The strips that stay in the second-level cache while rows stream past.
const CACHED_STRIPS: usize = 32;
/// The rows that one thread takes at a time.
const TASK_ROWS: usize = 40 * TILE_ROWS;

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Line([f64; 8]);

/// The right factor of a product, in strips of eight columns.
#[derive(Default)]
pub(crate) struct Strips(Vec<Line>);

impl Strips {
    /// Copies what lies to the right of `panel` in `rows`, of which there is one for each column of `panel`.
    pub(super) fn load(&mut self, rows: &[f64], width: usize, panel: &Range<usize>) {
        let depth = panel.len();
        self.0
            .resize((width - panel.end).div_ceil(8) * depth, Line::default());
        for (k, row) in rows.chunks_exact(width).enumerate() {
            let (whole, tail) = row[panel.end..].as_chunks::<8>();
            for (strip, values) in self.0.chunks_exact_mut(depth).zip(whole) {
                strip[k] = Line(*values);
            }
            if !tail.is_empty() {
                let line = &mut self.0[whole.len() * depth + k];
                *line = Line::default();
                line.0[..tail.len()].copy_from_slice(tail);
            }
        }
    }

    /// Adds `rows[.., panel] * self` to what lies to the right of `panel` in `rows`.
    pub(super) fn multiply_into(&self, rows: &mut [f64], width: usize, panel: &Range<usize>) {
        let level = simd::level();
        let task = |rows: &mut [f64]| {
            dispatch!(level, simd => match has_wide_registers(simd) {
                true => self.multiply::<_, 4>(simd, rows, width, panel),
                false => self.multiply::<_, 1>(simd, rows, width, panel),
            });
        };
        match rows.len() > 2 * TASK_ROWS * width {
            true => rows.par_chunks_mut(TASK_ROWS * width).for_each(task),
            false => task(rows),
        }
    }

    #[inline(always)]
    fn multiply<S: Simd, const STRIPS: usize>(
        &self,
        simd: S,
        rows: &mut [f64],
        width: usize,
        panel: &Range<usize>,
    ) {
        let depth = panel.len();
        for (chunk, cached) in self.0.chunks(CACHED_STRIPS * depth).enumerate() {
            for tile_rows in rows.chunks_mut(TILE_ROWS * width) {
                let mut left: [&[f64]; TILE_ROWS] = [&[0.0; PANEL]; TILE_ROWS];
                let mut out: [&mut [f64]; TILE_ROWS] = Default::default();
                for (index, row) in tile_rows
                    .chunks_exact_mut(width)
                    .enumerate()
                    .take(TILE_ROWS)
                {
                    (left[index], out[index]) = {
                        let (left, out) = row[panel.start..].split_at_mut(depth);
                        (&*left, out)
                    };
                }
                let (mut strips, mut column) = (cached, chunk * CACHED_STRIPS * 8);
                while let Some((group, rest)) = strips.split_at_checked(STRIPS * depth) {
                    tile::<S, STRIPS>(simd, left, group, &mut out, column);
                    (strips, column) = (rest, column + 8 * STRIPS);
                }
                if STRIPS > 1 {
                    for (index, strip) in strips.chunks(depth).enumerate() {
                        tile::<S, 1>(simd, left, strip, &mut out, column + 8 * index);
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn has_wide_registers<S: Simd>(_: S) -> bool {
    size_of::<S::f64s>() >= 64
}

/// Adds `left * strips` to the tile of `out` that starts at `column`. Unused rows of `out` are empty.
#[inline(always)]
fn tile<S: Simd, const STRIPS: usize>(
    simd: S,
    left: [&[f64]; TILE_ROWS],
    strips: &[Line],
    out: &mut [&mut [f64]; TILE_ROWS],
    column: usize,
) {
    // With every slice cut to one length, the loop has no bounds checks.
    let depth = strips.len() / STRIPS;
    let [a, b, c, d, e, f] = left;
    let left = [
        &a[..depth],
        &b[..depth],
        &c[..depth],
        &d[..depth],
        &e[..depth],
        &f[..depth],
    ];
    let strips: [&[Line]; STRIPS] = std::array::from_fn(|strip| &strips[strip * depth..][..depth]);
    for row in &*out {
        for strip in 1..=STRIPS {
            if let Some(last) = row.get(column + 8 * strip - 1) {
                prefetch(last);
            }
        }
    }
    let mut sums = [[f64x8::splat(simd, 0.0); STRIPS]; TILE_ROWS];
    for k in 0..depth {
        for (sums, left) in sums.iter_mut().zip(left) {
            let factor = f64x8::splat(simd, left[k]);
            for (sum, strip) in sums.iter_mut().zip(strips) {
                *sum = factor.mul_add_precise(f64x8::load_array_ref(simd, &strip[k].0), *sum);
            }
        }
    }
    for (row, sums) in out.iter_mut().zip(sums) {
        for (strip, sum) in sums.into_iter().enumerate() {
            let out = row.get_mut(column + 8 * strip..).unwrap_or_default();
            match out.first_chunk_mut::<8>() {
                Some(out) => (f64x8::load_array_ref(simd, out) + sum).store_array(out),
                None => out
                    .iter_mut()
                    .zip(sum.to_array())
                    .for_each(|(out, sum)| *out += sum),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_and_narrow_tiles_give_the_same_bits() {
        let (width, panel) = (333, 3..20);
        let mut rows = vec![0.0; width * panel.len()];
        mixwell_core::Seed::from(1)
            .stream(0)
            .fill_uniform(&mut rows);
        let mut strips = Strips::default();
        strips.load(&rows, width, &panel);
        let (mut narrow, mut wide) = (rows.clone(), rows.clone());
        dispatch!(simd::level(), simd => {
            strips.multiply::<_, 1>(simd, &mut narrow, width, &panel);
            strips.multiply::<_, 4>(simd, &mut wide, width, &panel);
        });
        assert_eq!(narrow, wide);
        let last = width - 1;
        let product: f64 = (0..panel.len())
            .map(|k| rows[panel.start + k] * rows[k * width + last])
            .sum();
        assert!((wide[last] - rows[last] - product).abs() < 1e-13);
    }
}

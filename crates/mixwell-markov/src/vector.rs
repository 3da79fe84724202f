//! Sums and products of slices, in a fixed order that the compiler can vectorise.

use crate::number::Number;

const LANES: usize = 8;

#[inline(always)]
fn total<T: Number>([a, b, c, d, e, f, g, h]: [T; LANES]) -> T {
    ((a + e) + (c + g)) + ((b + f) + (d + h))
}

#[inline(always)]
pub(crate) fn sum<T: Number>(values: &[T]) -> T {
    let (chunks, tail) = values.as_chunks::<LANES>();
    let mut sums = [T::ZERO; LANES];
    for chunk in chunks {
        sums = std::array::from_fn(|lane| sums[lane] + chunk[lane]);
    }
    tail.iter().fold(total(sums), |sum, &value| sum + value)
}

/// The inner product of two slices of one length.
#[inline(always)]
pub(crate) fn dot<T: Number>(a: &[T], b: &[T]) -> T {
    let ((a, a_tail), (b, b_tail)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut head = T::ZERO;
    // Most rows of a sparse factor are shorter than one chunk.
    if !a.is_empty() {
        let mut sums = [T::ZERO; LANES];
        for (a, b) in a.iter().zip(b) {
            sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
        }
        head = total(sums);
    }
    a_tail
        .iter()
        .zip(b_tail)
        .fold(head, |sum, (&a, &b)| sum + a * b)
}

/// `out += factor * x`.
#[inline(always)]
pub(crate) fn add_scaled<T: Number>(out: &mut [T], factor: T, x: &[T]) {
    for (out, &x) in out.iter_mut().zip(x) {
        *out = *out + factor * x;
    }
}

#[inline(always)]
pub(crate) fn divide<T: Number>(values: &mut [T], divisor: T) {
    values
        .iter_mut()
        .for_each(|value| *value = *value / divisor);
}

pub(crate) fn norm(values: &[f64]) -> f64 {
    dot(values, values).sqrt()
}

/// The largest magnitude, or NaN if there is one.
pub(crate) fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    let magnitudes = values.into_iter().map(f64::abs);
    magnitudes.max_by(f64::total_cmp).unwrap_or(0.0)
}

/// The index of a largest value.
pub(crate) fn heaviest(values: &[f64]) -> usize {
    (0..values.len())
        .max_by(|&a, &b| values[a].total_cmp(&values[b]))
        .unwrap_or(0)
}

/// The logarithms of positive `weights`, less their mean.
pub(crate) fn centred_logs(weights: &[f64]) -> Vec<f64> {
    let logs: Vec<_> = weights.iter().map(|weight| weight.ln()).collect();
    let mean = sum(&logs) / logs.len() as f64;
    logs.into_iter().map(|log| log - mean).collect()
}

/// Half the L1 distance.
pub(crate) fn total_variation(a: &[f64], b: &[f64]) -> f64 {
    0.5 * a.iter().zip(b).map(|(a, b)| (a - b).abs()).sum::<f64>()
}

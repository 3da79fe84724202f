//! Limits on the size of input. They keep a damaged or lying header from exhausting the machine.

use crate::Cause;

/// The most values in one array.
pub const MAX_VALUES: u64 = 1 << 34;

/// The most axes of one array, as in NumPy.
pub const MAX_AXES: usize = 64;

/// The most bytes of a file that is held in memory whole, such as text, after decompression.
pub const MAX_BYTES: u64 = 1 << 34;

/// The most bytes in one line of a table.
pub const MAX_LINE_BYTES: usize = 1 << 26;

/// The number of values in an array of a shape that a file claims, if that is within the limits.
pub(crate) fn count_values(shape: &[u64]) -> Result<usize, Cause> {
    if shape.len() > MAX_AXES {
        return Err(Cause::TooLarge(format!(
            "it has {} axes; the limit is {MAX_AXES}",
            shape.len()
        )));
    }
    // An empty axis must not excuse the others: callers allocate by single axes too.
    let bound = shape.iter().fold(1u64, |product, &length| {
        product.saturating_mul(length.max(1))
    });
    if bound > MAX_VALUES.min(isize::MAX as u64 / 8) {
        return Err(Cause::TooLarge(format!(
            "the header claims a shape of {shape:?}; the limit is {MAX_VALUES} values"
        )));
    }
    Ok(shape.iter().product::<u64>() as usize)
}

/// An empty vector with room for `count` items, or an error where allocating would abort.
pub(crate) fn with_capacity<T>(count: usize) -> Result<Vec<T>, Cause> {
    let mut items = Vec::new();
    items
        .try_reserve_exact(count)
        .map_err(|_| no_memory(count))?;
    Ok(mixwell_core::memory::with_huge_pages(items))
}

pub(crate) fn no_memory(count: usize) -> Cause {
    Cause::TooLarge(format!("there is not enough memory for {count} values"))
}

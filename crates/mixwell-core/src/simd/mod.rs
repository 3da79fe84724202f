//! Run-time SIMD dispatch, and vector arithmetic that gives the same bits at every level.
//!
//! Write a kernel once, generic over [`Simd`] and marked `#[inline(always)]` down to its last
//! helper, and call it through `dispatch!(simd::level(), simd => kernel(simd, ...))`. To keep its
//! bits the same everywhere, fuse with `mul_add_precise` only, and sum floats across lanes only in
//! vectors of fixed width.

mod math;
mod slices;

use std::cell::Cell;
use std::sync::LazyLock;

pub use fearless_simd::{Level, Simd, dispatch};
pub use math::{cos_sin_turns, exp, exp_f32, exp_f32_each, ln, polynomial, softplus};
pub(crate) use math::{exp_each, ln_each};
pub use slices::{exp_in_place, ln_in_place, sum_exp};

use crate::{Error, Result};

/// A vector aligned to a cache line. Loads that straddle two lines slow a kernel by half or more.
pub type Aligned<T> = aligned_vec::AVec<T, aligned_vec::ConstAlign<64>>;

/// An [`Aligned`] vector of `len` copies of `value`.
pub fn aligned<T: Clone>(value: T, len: usize) -> Aligned<T> {
    let mut values = Aligned::<T>::with_capacity(64, len);
    crate::memory::advise(values.as_mut_ptr().cast(), len * size_of::<T>());
    values.resize(len, value);
    values
}

thread_local! {
    static THREAD_LEVEL: Cell<Option<Level>> = const { Cell::new(None) };
}

/// The level that kernels use: the host's best, or the one of [`levels`] that the environment
/// variable `MIXWELL_SIMD` names.
#[inline]
pub fn level() -> Level {
    static PROCESS_LEVEL: LazyLock<Level> = LazyLock::new(|| {
        let wanted = std::env::var("MIXWELL_SIMD").unwrap_or_default();
        let named = levels().into_iter().find(|(name, _)| *name == wanted);
        named.map_or_else(Level::new, |(_, level)| level)
    });
    THREAD_LEVEL.get().unwrap_or_else(|| *PROCESS_LEVEL)
}

/// Every level that this host can run, with its name, best first.
pub fn levels() -> Vec<(&'static str, Level)> {
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let candidates = [
        ("avx512", best.as_avx512().map(Level::Avx512)),
        ("avx2", best.as_avx2().map(Level::Avx2)),
        ("sse4.2", best.as_sse4_2().map(Level::Sse4_2)),
        ("sse2", best.as_sse2().map(Level::Sse2)),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let candidates = [(
        if cfg!(target_arch = "aarch64") {
            "neon"
        } else {
            "baseline"
        },
        Some(best),
    )];
    candidates
        .into_iter()
        .filter_map(|(name, level)| Some((name, level?)))
        .collect()
}

/// Runs `work` on a new rayon pool of `threads` threads whose kernels use `level`. Tests use it to
/// show that neither changes a result.
pub fn with_level<T: Send>(
    level: Level,
    threads: usize,
    work: impl FnOnce() -> T + Send,
) -> Result<T> {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .start_handler(move |_| THREAD_LEVEL.set(Some(level)))
        .build()
        .map_err(|cause| Error::invalid("thread count", cause.to_string()))?;
    Ok(pool.install(work))
}

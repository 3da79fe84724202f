//! Hints that make large buffers quicker and change no value. They hold all of mixwell's `unsafe`.

/// Asks for the cache line that holds `value`, without waiting for it.
#[inline(always)]
pub fn prefetch<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    #[expect(
        unsafe_code,
        reason = "it hides the misses of large matrices, and has no safe form"
    )]
    // SAFETY: every x86-64 processor has SSE, and a prefetch reads and writes nothing.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(value).cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = value;
}

/// Asks Linux to back an untouched buffer with 2 MB pages, as NumPy does.
///
/// With small pages, faults take a third of the time of a long path of a small chain, and address
/// translation half the time of a step through a large table.
pub fn with_huge_pages<T>(mut buffer: Vec<T>) -> Vec<T> {
    let bytes = buffer.capacity() * size_of::<T>();
    advise(buffer.as_mut_ptr().cast(), bytes);
    buffer
}

#[cfg(target_os = "linux")]
#[expect(
    unsafe_code,
    reason = "the standard library has no way to give this advice"
)]
pub(crate) fn advise(start: *mut u8, bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = start.align_offset(HUGE_PAGE);
    let whole = bytes.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if whole > 0 {
        // SAFETY: the range lies within one allocation, and this advice changes neither its contents
        // nor its permissions. A refusal only leaves the pages small.
        unsafe {
            libc::madvise(
                start.wrapping_add(skipped).cast(),
                whole,
                libc::MADV_HUGEPAGE,
            )
        };
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn advise(_: *mut u8, _: usize) {}

//! Huge pages for large buffers.

/// Asks Linux to back an untouched buffer with 2 MB pages, as NumPy does.
///
/// With small pages, faults take a third of the time of a long path of a small chain, and address
/// translation half the time of a step through a large table.
pub(crate) fn with_huge_pages<T>(mut buffer: Vec<T>) -> Vec<T> {
    let bytes = buffer.capacity() * size_of::<T>();
    advise(buffer.as_mut_ptr().cast(), bytes);
    buffer
}

#[cfg(target_os = "linux")]
#[expect(
    unsafe_code,
    reason = "the standard library has no way to give this advice"
)]
fn advise(start: *mut u8, bytes: usize) {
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
fn advise(_: *mut u8, _: usize) {}

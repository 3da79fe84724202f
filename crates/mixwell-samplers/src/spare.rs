//! A kernel's working memory.

use std::fmt;

/// A value that is built on first use and then reused. It says nothing about the chain, so a copy
/// of a kernel, saved or cloned, starts without it.
pub(crate) struct Spare<T>(Option<T>);

impl<T> Spare<T> {
    #[inline]
    pub(crate) fn or_else(&mut self, build: impl FnOnce() -> T) -> &mut T {
        self.0.get_or_insert_with(build)
    }

    pub(crate) fn take(&mut self) -> Option<T> {
        self.0.take()
    }

    pub(crate) fn put(&mut self, value: T) {
        self.0 = Some(value);
    }
}

impl<T> Default for Spare<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Clone for Spare<T> {
    fn clone(&self) -> Self {
        Self(None)
    }
}

impl<T> fmt::Debug for Spare<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("_")
    }
}

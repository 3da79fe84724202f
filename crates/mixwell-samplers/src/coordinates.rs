//! Points that are a row of like values, and small changes to them.

use serde::{Deserialize, Serialize};

use crate::Move;

/// A point that is a row of like values: a `Vec`, an array, or a single number.
pub trait Coordinates: Clone {
    /// The type of one coordinate.
    type Value: Copy;

    /// The coordinates.
    fn values(&self) -> &[Self::Value];

    /// The coordinates, to be changed.
    fn values_mut(&mut self) -> &mut [Self::Value];

    /// Makes room for `len` coordinates, if the type's length can vary.
    #[inline]
    fn set_len(&mut self, len: usize, filler: Self::Value) {
        let _ = (len, filler);
    }
}

impl<V: Copy> Coordinates for Vec<V> {
    type Value = V;

    #[inline]
    fn values(&self) -> &[V] {
        self
    }

    #[inline]
    fn values_mut(&mut self) -> &mut [V] {
        self
    }

    #[inline]
    fn set_len(&mut self, len: usize, filler: V) {
        if self.len() != len {
            self.resize(len, filler);
        }
    }
}

impl<V: Copy, const N: usize> Coordinates for [V; N] {
    type Value = V;

    #[inline]
    fn values(&self) -> &[V] {
        self
    }

    #[inline]
    fn values_mut(&mut self) -> &mut [V] {
        self
    }
}

macro_rules! single_coordinate {
    ($($number:ty),+) => {$(
        impl Coordinates for $number {
            type Value = $number;

            #[inline]
            fn values(&self) -> &[$number] {
                std::slice::from_ref(self)
            }

            #[inline]
            fn values_mut(&mut self) -> &mut [$number] {
                std::slice::from_mut(self)
            }
        }
    )+};
}

single_coordinate!(
    f64, f32, bool, u8, u16, u32, u64, usize, i8, i16, i32, i64, isize
);

/// The [`Move`] that gives one coordinate a new value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Set<V> {
    /// Which coordinate.
    pub index: usize,
    /// Its new value.
    pub value: V,
}

impl<P: Coordinates> Move<P> for Set<P::Value> {
    #[inline]
    fn apply(&self, x: &mut P) {
        x.values_mut()[self.index] = self.value;
    }
}

/// The [`Move`] that exchanges two coordinates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Swap(pub usize, pub usize);

impl<P: Coordinates> Move<P> for Swap {
    #[inline]
    fn apply(&self, x: &mut P) {
        x.values_mut().swap(self.0, self.1);
    }
}

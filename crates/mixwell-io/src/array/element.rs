//! The stored types of numbers.

use half::{bf16, f16};

/// A type of number. Booleans are stored as `U8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Element {
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    Bf16,
    F32,
    F64,
}

impl Element {
    pub(crate) fn size(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 | Self::Bf16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }

    /// Appends the numbers that little-endian `bytes` hold.
    pub(crate) fn decode(self, bytes: &[u8], out: &mut Vec<f64>) {
        fn each<const N: usize>(
            bytes: &[u8],
            out: &mut Vec<f64>,
            convert: impl Fn([u8; N]) -> f64,
        ) {
            out.extend(bytes.as_chunks().0.iter().map(|&number| convert(number)));
        }
        match self {
            Self::U8 => each(bytes, out, |b| u8::from_le_bytes(b).into()),
            Self::U16 => each(bytes, out, |b| u16::from_le_bytes(b).into()),
            Self::U32 => each(bytes, out, |b| u32::from_le_bytes(b).into()),
            Self::U64 => each(bytes, out, |b| u64::from_le_bytes(b) as f64),
            Self::I8 => each(bytes, out, |b| i8::from_le_bytes(b).into()),
            Self::I16 => each(bytes, out, |b| i16::from_le_bytes(b).into()),
            Self::I32 => each(bytes, out, |b| i32::from_le_bytes(b).into()),
            Self::I64 => each(bytes, out, |b| i64::from_le_bytes(b) as f64),
            Self::F16 => each(bytes, out, |b| f16::from_le_bytes(b).into()),
            Self::Bf16 => each(bytes, out, |b| bf16::from_le_bytes(b).into()),
            Self::F32 => each(bytes, out, |b| f32::from_le_bytes(b).into()),
            Self::F64 => each(bytes, out, f64::from_le_bytes),
        }
    }
}

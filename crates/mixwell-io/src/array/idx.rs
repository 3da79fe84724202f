//! The header of an IDX file, the format of the MNIST images: a type and big-endian lengths.

use std::io::Read;

use super::{element::Element, stored::Stored};
use crate::Cause;

/// Reads up to the first value. `size` is that of the whole file, where it is known.
pub(super) fn read_header(reader: &mut dyn Read, size: Option<u64>) -> Result<Stored, Cause> {
    let mut word = || {
        let mut bytes = [0; 4];
        reader.read_exact(&mut bytes).map(|()| bytes)
    };
    let [_, _, code, axes] = word()?;
    let element = match code {
        0x08 => Element::U8,
        0x09 => Element::I8,
        0x0b => Element::I16,
        0x0c => Element::I32,
        0x0d => Element::F32,
        0x0e => Element::F64,
        _ => return Err(Cause::invalid(format!("IDX has no type {code:#04x}"))),
    };
    let shape: Result<Vec<_>, _> = (0..axes)
        .map(|_| word().map(|bytes| u32::from_be_bytes(bytes).into()))
        .collect();
    let stored = Stored {
        big_endian: true,
        ..Stored::new(&shape?, element)?
    };
    stored.within(size.map(|size| size.saturating_sub(4 + 4 * u64::from(axes))))
}

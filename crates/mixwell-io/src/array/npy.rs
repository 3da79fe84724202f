//! The header of a `.npy` file: a Python dictionary of `descr`, `fortran_order` and `shape`.

use std::io::{self, Read, Write};

use super::{element::Element, stored::Stored};
use crate::Cause;

const MAGIC: &[u8] = b"\x93NUMPY";

/// Reads up to the first value. `size` is that of the whole file, where it is known.
pub(super) fn read_header(reader: &mut dyn Read, size: Option<u64>) -> Result<Stored, Cause> {
    let mut start = [0; 8];
    reader.read_exact(&mut start)?;
    let width = match start.strip_prefix(MAGIC) {
        Some([1, _]) => 2,
        Some([2 | 3, _]) => 4,
        _ => {
            return Err(Cause::Unsupported(
                "this is not a NumPy array of version 1, 2 or 3".into(),
            ));
        }
    };
    let mut length = [0; 4];
    reader.read_exact(&mut length[..width])?;
    let length = u16::try_from(u32::from_le_bytes(length)).map_err(|_| damaged())?;
    let mut text = vec![0; length.into()];
    reader.read_exact(&mut text)?;
    let used = (start.len() + width + text.len()) as u64;
    parse(&String::from_utf8_lossy(&text))?.within(size.map(|size| size.saturating_sub(used)))
}

fn parse(text: &str) -> Result<Stored, Cause> {
    let text = text.replace('"', "'").replace(' ', "");
    let value = |key: &str| Some(text.split_once(&format!("'{key}':"))?.1);
    let between = |key, open, close| Some(value(key)?.strip_prefix(open)?.split_once(close)?.0);

    if value("descr").is_some_and(|descr| descr.starts_with('[')) {
        return Err(unsupported("records"));
    }
    let descr = between("descr", '\'', '\'').ok_or_else(damaged)?;
    let element = match descr.trim_start_matches(['<', '>', '|', '=']) {
        "b1" | "?" | "u1" => Element::U8,
        "u2" => Element::U16,
        "u4" => Element::U32,
        "u8" => Element::U64,
        "i1" => Element::I8,
        "i2" => Element::I16,
        "i4" => Element::I32,
        "i8" => Element::I64,
        "f2" => Element::F16,
        "f4" => Element::F32,
        "f8" => Element::F64,
        "O" => return Err(unsupported("pickled Python objects")),
        _ => return Err(unsupported(&format!("values of type {descr:?}"))),
    };
    let column_major = match value("fortran_order") {
        Some(order) if order.starts_with("True") => true,
        Some(order) if order.starts_with("False") => false,
        _ => return Err(damaged()),
    };
    let lengths = between("shape", '(', ')')
        .ok_or_else(damaged)?
        .split_terminator(',');
    // Python 2 wrote `(3L, 4L)`.
    let shape: Result<Vec<u64>, _> = lengths
        .map(|length| length.trim_end_matches('L').parse())
        .collect();
    let stored = Stored::new(&shape.map_err(|_| damaged())?, element)?;
    Ok(Stored {
        big_endian: descr.starts_with('>'),
        column_major,
        ..stored
    })
}

fn damaged() -> Cause {
    Cause::invalid("the NumPy header is damaged")
}

fn unsupported(what: &str) -> Cause {
    Cause::Unsupported(format!(
        "it holds {what}; save plain numbers, as from numpy.asarray(array, dtype=float)"
    ))
}

/// Writes a whole file of little-endian `f64`.
pub(super) fn write(sink: &mut dyn Write, shape: &[usize], values: &[f64]) -> io::Result<()> {
    let lengths: String = shape.iter().map(|length| format!("{length},")).collect();
    let text = format!("{{'descr': '<f8', 'fortran_order': False, 'shape': ({lengths}), }}");
    // The values start on a multiple of 64 bytes, of which 10 come before the text.
    let length = (10 + text.len() + 1).next_multiple_of(64) - 10;
    sink.write_all(MAGIC)?;
    sink.write_all(&[1, 0])?;
    sink.write_all(
        &u16::try_from(length)
            .map_err(io::Error::other)?
            .to_le_bytes(),
    )?;
    writeln!(sink, "{text:<0$}", length - 1)?;
    values
        .chunks(1 << 13)
        .try_for_each(|chunk| sink.write_all(&little_endian(chunk)))
}

pub(super) fn little_endian(values: &[f64]) -> Vec<u8> {
    values
        .iter()
        .flat_map(|value| value.to_le_bytes())
        .collect()
}

//! MATLAB's level 5 MAT-file: a 128-byte header, then one tagged element for each variable, which
//! may be compressed with zlib.

use std::io::{self, Read};
use std::ops::Range;

use flate2::bufread::ZlibDecoder;

use super::{element::Element, stored::Stored};
use crate::Cause;

const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;

/// A MAT-file in memory.
pub(super) struct MatFile {
    bytes: Vec<u8>,
    big_endian: bool,
    /// Where each variable is, and whether it is compressed.
    variables: Vec<(Range<usize>, bool)>,
}

/// A variable's name, how it is stored if it is a full real array, and a reader of its values.
pub(super) type Variable<'a> = (String, Result<Stored, Cause>, Box<dyn Read + 'a>);

impl MatFile {
    pub(super) fn new(bytes: Vec<u8>) -> Result<Self, Cause> {
        let big_endian = match bytes.get(126..128).ok_or(Cause::CutOff)? {
            b"IM" => false,
            b"MI" => true,
            _ => return Err(damaged()),
        };
        let (mut variables, mut start) = (Vec::new(), 128);
        while start < bytes.len() {
            let mut fields = Fields {
                reader: &bytes[start..],
                big_endian,
            };
            let (kind, length) = (fields.word()?, fields.word()? as usize);
            if length > fields.reader.len() {
                return Err(Cause::CutOff);
            }
            let end = start + 8 + length;
            match kind {
                MATRIX => variables.push((start..end, false)),
                COMPRESSED => variables.push((start + 8..end, true)),
                _ => return Err(damaged()),
            }
            start = end;
        }
        Ok(Self {
            bytes,
            big_endian,
            variables,
        })
    }

    pub(super) fn count(&self) -> usize {
        self.variables.len()
    }

    pub(super) fn open(&self, index: usize) -> Result<Variable<'_>, Cause> {
        let (range, compressed) = &self.variables[index];
        let bytes = &self.bytes[range.clone()];
        let reader: Box<dyn Read> = match compressed {
            true => Box::new(ZlibDecoder::new(bytes)),
            false => Box::new(bytes),
        };
        let mut fields = Fields {
            reader,
            big_endian: self.big_endian,
        };
        let (kind, size) = (fields.word()?, fields.word()?);
        let flags = *fields
            .words()?
            .first()
            .filter(|_| kind == MATRIX)
            .ok_or_else(damaged)?;
        let class = flags & 0xff;
        // An opaque object, such as a string or a table, has no dimensions before its name.
        let shape = if class == 17 {
            Vec::new()
        } else {
            fields.words()?
        };
        let name = String::from_utf8_lossy_owned(fields.short_field()?);

        let refusal = match class {
            6..=15 if flags & 0x800 != 0 => Some("it is complex; save its real part"),
            6..=15 => None,
            2 => Some(
                "it is a struct; save its fields as variables, with save(FILE, '-struct', NAME)",
            ),
            5 => Some("it is sparse; save full(NAME)"),
            _ => Some("it is not a numeric array"),
        };
        if let Some(advice) = refusal {
            return Ok((
                name,
                Err(Cause::Unsupported(advice.into())),
                Box::new(io::empty()),
            ));
        }
        let (code, length, _) = fields.tag()?;
        let shape: Vec<_> = shape.into_iter().map(u64::from).collect();
        let stored = Stored::new(&shape, element(code)?)?.within(Some(length.min(size).into()))?;
        if stored.bytes() != length as usize {
            return Err(damaged());
        }
        let stored = Stored {
            big_endian: self.big_endian,
            column_major: true,
            ..stored
        };
        Ok((
            name,
            Ok(stored),
            Box::new(Padded(fields.reader.take(length.into()))),
        ))
    }
}

/// The type in which values are stored, which MATLAB narrows from their class where it can.
fn element(code: u32) -> Result<Element, Cause> {
    Ok(match code {
        1 => Element::I8,
        2 => Element::U8,
        3 => Element::I16,
        4 => Element::U16,
        5 => Element::I32,
        6 => Element::U32,
        7 => Element::F32,
        9 => Element::F64,
        12 => Element::I64,
        13 => Element::U64,
        _ => return Err(damaged()),
    })
}

fn damaged() -> Cause {
    Cause::invalid("the MATLAB file is damaged")
}

/// Reads the tagged fields of a variable.
struct Fields<R> {
    reader: R,
    big_endian: bool,
}

impl<R: Read> Fields<R> {
    fn decode(&self, bytes: [u8; 4]) -> u32 {
        if self.big_endian {
            u32::from_be_bytes(bytes)
        } else {
            u32::from_le_bytes(bytes)
        }
    }

    fn word(&mut self) -> io::Result<u32> {
        let mut bytes = [0; 4];
        self.reader.read_exact(&mut bytes)?;
        Ok(self.decode(bytes))
    }

    /// A field's type, its length, and the multiple to which it is padded. A field of up to four
    /// bytes may pack type and length into one word.
    fn tag(&mut self) -> io::Result<(u32, u32, usize)> {
        let first = self.word()?;
        Ok(match first >> 16 {
            0 => (first, self.word()?, 8),
            length => (first & 0xffff, length, 4),
        })
    }

    /// Flags, dimensions or a name, which are never long.
    fn short_field(&mut self) -> Result<Vec<u8>, Cause> {
        let (_, length, padding) = self.tag()?;
        let length = usize::from(u16::try_from(length).map_err(|_| damaged())?);
        let mut bytes = vec![0; length.next_multiple_of(padding)];
        self.reader.read_exact(&mut bytes)?;
        bytes.truncate(length);
        Ok(bytes)
    }

    fn words(&mut self) -> Result<Vec<u32>, Cause> {
        let bytes = self.short_field()?;
        Ok(bytes
            .as_chunks()
            .0
            .iter()
            .map(|&word| self.decode(word))
            .collect())
    }
}

/// Yields a variable's values, and then reads its padding so that zlib reaches its checksum.
struct Padded<R>(io::Take<R>);

impl<R: Read> Read for Padded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.0.limit() == 0 {
            io::copy(&mut self.0.get_mut().take(8), &mut io::sink())?;
        }
        self.0.read(buffer)
    }
}

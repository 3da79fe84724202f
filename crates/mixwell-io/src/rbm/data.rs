//! Reading binary data straight into bits.

use std::path::Path;

use mixwell_ebm::BinaryData;

use super::names::vector_length;
use super::packer::{Packer, transpose};
use crate::array::element::Element;
use crate::array::stored::{column_major_position, unravel};
use crate::{Archive, Cause, Entry, Format, Input, Layout, Result, TextTable};

/// How [`read_binary_data`] chooses and reads the data.
#[derive(Clone, Debug, Default)]
pub struct DataOptions {
    key: Option<String>,
    threshold: Option<f64>,
}

impl DataOptions {
    /// Names the array, in a file that holds several.
    pub fn key(self, key: &str) -> Self {
        Self {
            key: Some(key.into()),
            ..self
        }
    }

    /// Reads a value above `threshold` as 1 and any other as 0. Without it, a value that is neither
    /// 0 nor 1 is refused.
    pub fn threshold(self, threshold: f64) -> Self {
        Self {
            threshold: Some(threshold),
            ..self
        }
    }
}

/// Reads examples, one to a row, from a table or an array. The later axes of an array, such as an
/// image's two, are flattened in row-major order.
pub fn read_binary_data(path: impl AsRef<Path>, options: &DataOptions) -> Result<BinaryData> {
    let input = Input::open(&path)?;
    let data = match (input.format(), &options.key) {
        (Format::Text, None) => from_table(&TextTable::from_input(input)?, options.threshold)?,
        _ => from_archive(&mut Archive::from_input(input)?, options)?,
    };
    if let Some(threshold) = options.threshold {
        let first = data.row(0).get(0);
        if data.iter().all(|row| row.iter().all(|bit| bit == first)) {
            let problem = format!(
                "a threshold of {threshold} makes every value {}",
                u8::from(first)
            );
            return Err(Cause::invalid(problem).in_file(path));
        }
    }
    Ok(data)
}

fn from_table(table: &TextTable, threshold: Option<f64>) -> Result<BinaryData> {
    let in_file = |cause: Cause| cause.in_file(table.path());
    let (mut packer, mut bits) = (None, Vec::new());
    table.for_each_piece(Layout::default().counts_are_labels(), |piece| {
        binarise(&piece.values, threshold, &mut bits)
            .map_err(|(at, cause)| piece.error_at(at / piece.columns, at % piece.columns, cause))?;
        let packer = packer.get_or_insert_with(|| Packer::new(piece.columns));
        packer.reserve(piece.rows).map_err(in_file)?;
        packer.push(&bits);
        Ok(())
    })?;
    packer
        .ok_or_else(|| Cause::invalid("there are no rows"))
        .and_then(Packer::finish)
        .map_err(in_file)
}

fn from_archive(archive: &mut Archive, options: &DataOptions) -> Result<BinaryData> {
    let entry = choose(archive, options)?.clone();
    let mut index = Vec::new();
    read_entry(archive, &entry, options.threshold, &mut index)
        .map_err(|cause| archive.error_at(&entry.name, index, cause))
}

/// The array that is asked for, or the only one that is not a vector, as labels are.
fn choose<'a>(archive: &'a Archive, options: &DataOptions) -> Result<&'a Entry> {
    if let Some(key) = &options.key {
        return archive.entry(key);
    }
    let tables: Vec<_> = archive
        .entries()
        .iter()
        .filter(|entry| vector_length(entry).is_none())
        .collect();
    match tables[..] {
        [] => archive.only(),
        [only] => Ok(only),
        _ => Err(Cause::SeveralArrays {
            contents: archive.contents(),
        }
        .in_file(archive.path())),
    }
}

/// Sets `bad_index` if the fault lies in one value.
fn read_entry(
    archive: &mut Archive,
    entry: &Entry,
    threshold: Option<f64>,
    bad_index: &mut Vec<usize>,
) -> Result<BinaryData, Cause> {
    let stored = &entry.stored;
    let (rows, example) = match entry.shape() {
        [rows, example @ ..] if !example.is_empty() && stored.count() > 0 => (*rows, example),
        shape => {
            return Err(Cause::invalid(format!(
                "its shape is {shape:?}, but data has one example to a row, and at least one"
            )));
        }
    };
    // Column-major data arrives as its own transpose.
    let width = if stored.column_major {
        rows
    } else {
        stored.count() / rows
    };
    let mut packer = Packer::new(width);
    packer.reserve(stored.count() / width)?;

    let (mut values, mut bits, mut done) = (Vec::new(), Vec::new(), 0);
    stored.for_each_chunk(&mut archive.reader(entry)?, |bytes| {
        let are_bits = || bytes.iter().fold(0, |any, byte| any | byte) <= 1;
        if stored.element == Element::U8 && threshold.is_none() && are_bits() {
            packer.push(bytes);
        } else {
            values.clear();
            stored.element.decode(bytes, &mut values);
            binarise(&values, threshold, &mut bits).map_err(|(at, cause)| {
                *bad_index = stored.index_of(done + at);
                cause
            })?;
            packer.push(&bits);
        }
        done += bytes.len() / stored.element.size();
        Ok(())
    })?;
    let data = packer.finish()?;
    match stored.column_major {
        true => transpose(&data, |column| {
            column_major_position(example, &unravel(example, column))
        }),
        false => Ok(data),
    }
}

/// Fills `bits` with a byte for each value, or gives the position and fault of the first bad one.
fn binarise(
    values: &[f64],
    threshold: Option<f64>,
    bits: &mut Vec<u8>,
) -> Result<(), (usize, Cause)> {
    let (cut, any_number) = (threshold.unwrap_or(0.5), threshold.is_some());
    bits.clear();
    bits.extend(values.iter().map(|&value| u8::from(value > cut)));
    // Without short cuts, the pass that nearly always finds nothing runs on vectors.
    let is_good = |value: f64| (value == 0.0) | (value == 1.0) | any_number & value.is_finite();
    if values
        .iter()
        .fold(true, |good, &value| good & is_good(value))
    {
        return Ok(());
    }
    let at = values.iter().take_while(|&&value| is_good(value)).count();
    Err(match values[at] {
        value if value.is_finite() => (at, Cause::NotBinary { value }),
        value => (
            at,
            Cause::invalid(format!("it is {value}, and data must be finite")),
        ),
    })
}

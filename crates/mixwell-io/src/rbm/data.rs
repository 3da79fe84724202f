//! Reading examples: binary ones straight into bits, and any others as numbers.

use std::path::Path;

use mixwell_ebm::rbm::Visible;
use mixwell_ebm::{BinaryData, Examples, RealData};

use super::names::vector_length;
use super::packer::{Packer, transpose};
use crate::array::element::Element;
use crate::array::stored::{column_major_position, unravel};
use crate::{Archive, Cause, Entry, Format, Input, Layout, Result, TextTable};

/// How [`read_binary_data`] and [`read_examples`] choose and read the data.
#[derive(Clone, Debug, Default)]
pub struct DataOptions {
    key: Option<String>,
    threshold: Option<f64>,
    /// Whether the values are -1 and 1, not 0 and 1.
    are_spins: bool,
}

impl DataOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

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
        (Format::Text, None) => from_table(&TextTable::from_input(input)?, options)?,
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

/// Reads examples for `visible` units: bits if they have two values, and otherwise numbers.
///
/// Spins are -1 and 1, unless there is a threshold. Of Gaussian units only the type is used.
pub fn read_examples(
    path: impl AsRef<Path>,
    options: &DataOptions,
    visible: &Visible,
) -> Result<Examples> {
    let levels = match *visible {
        Visible::Binary | Visible::Spin => {
            let options = DataOptions {
                are_spins: *visible == Visible::Spin,
                ..options.clone()
            };
            return read_binary_data(path, &options).map(Examples::Bits);
        }
        Visible::Categorical { levels } => Some(levels),
        _ => None,
    };
    read_real_data(path, options, levels).map(Examples::Reals)
}

/// Reads examples as finite numbers, or if `levels` is given, as whole numbers from 0 up to below it.
pub fn read_real_data(
    path: impl AsRef<Path>,
    options: &DataOptions,
    levels: Option<usize>,
) -> Result<RealData> {
    let in_file = |cause: Cause| cause.in_file(&path);
    if options.threshold.is_some() {
        return Err(in_file(Cause::invalid(
            "a threshold is for binary units and spins",
        )));
    }
    let is_level =
        |value: f64, levels| value.fract() == 0.0 && (0.0..levels as f64).contains(&value);
    let first_fault = |values: &[f64]| {
        let at = values.iter().position(|&value| {
            levels.map_or(!value.is_finite(), |levels| !is_level(value, levels))
        })?;
        let expected = levels.map_or("finite".into(), |levels| {
            format!("whole numbers from 0 to {}", levels.saturating_sub(1))
        });
        Some((
            at,
            Cause::invalid(format!("it is {}, and data must be {expected}", values[at])),
        ))
    };
    let input = Input::open(&path)?;
    let (columns, values) = if input.format() == Format::Text && options.key.is_none() {
        // A first row that counts up may be categories, but is not measurements.
        let layout = if levels.is_some() {
            Layout::new()
        } else {
            Layout::new().counts_are_labels()
        };
        let table = TextTable::from_input(input)?.numbers(layout)?;
        if let Some((at, cause)) = first_fault(&table.values) {
            return Err(table.error_at(at / table.columns, at % table.columns, cause));
        }
        (table.columns, table.values)
    } else {
        let mut archive = Archive::from_input(input)?;
        let entry = choose(&archive, options)?.clone();
        let (rows, _) = rows_and_example(&entry)
            .map_err(|cause| archive.error_at(&entry.name, Vec::new(), cause))?;
        let array = archive.read(&entry.name)?;
        if let Some((at, cause)) = first_fault(&array.values) {
            return Err(archive.error_at(&entry.name, array.index_of(at), cause));
        }
        (array.values.len() / rows, array.values)
    };
    RealData::new(columns, values).map_err(|error| in_file(Cause::invalid(error)))
}

fn from_table(table: &TextTable, options: &DataOptions) -> Result<BinaryData> {
    let in_file = |cause: Cause| cause.in_file(table.path());
    let (mut packer, mut bits) = (None, Vec::new());
    table.for_each_piece(Layout::new().counts_are_labels(), |piece| {
        binarise(&piece.values, options, &mut bits)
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
    read_entry(archive, &entry, options, &mut index)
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

/// The number of examples, and the shape of each.
fn rows_and_example(entry: &Entry) -> Result<(usize, &[usize]), Cause> {
    match entry.shape() {
        [rows, example @ ..] if !example.is_empty() && entry.stored.count() > 0 => {
            Ok((*rows, example))
        }
        shape => Err(Cause::invalid(format!(
            "its shape is {shape:?}, but data has one example to a row, and at least one"
        ))),
    }
}

/// Sets `bad_index` if the fault lies in one value.
fn read_entry(
    archive: &mut Archive,
    entry: &Entry,
    options: &DataOptions,
    bad_index: &mut Vec<usize>,
) -> Result<BinaryData, Cause> {
    let stored = &entry.stored;
    let (rows, example) = rows_and_example(entry)?;
    let takes_bits = options.threshold.is_none() && !options.are_spins;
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
        if stored.element == Element::U8 && takes_bits && are_bits() {
            packer.push(bytes);
        } else {
            values.clear();
            stored.element.decode(bytes, &mut values);
            binarise(&values, options, &mut bits).map_err(|(at, cause)| {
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
    options: &DataOptions,
    bits: &mut Vec<u8>,
) -> Result<(), (usize, Cause)> {
    let (cut, any_number) = (
        options.threshold.unwrap_or(0.5),
        options.threshold.is_some(),
    );
    let off = if options.are_spins { -1.0 } else { 0.0 };
    bits.clear();
    bits.extend(values.iter().map(|&value| u8::from(value > cut)));
    // Without short cuts, the pass that nearly always finds nothing runs on vectors.
    let is_good = |value: f64| (value == off) | (value == 1.0) | any_number & value.is_finite();
    if values
        .iter()
        .fold(true, |good, &value| good & is_good(value))
    {
        return Ok(());
    }
    let at = values.iter().take_while(|&&value| is_good(value)).count();
    Err(match values[at] {
        value if value.is_finite() && options.are_spins => (
            at,
            Cause::invalid(format!(
                "it is {value}, and spins are -1 or 1 unless there is a threshold"
            )),
        ),
        value if value.is_finite() => (at, Cause::NotBinary { value }),
        value => (
            at,
            Cause::invalid(format!("it is {value}, and data must be finite")),
        ),
    })
}

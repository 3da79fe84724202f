//! Reading observed sequences of states.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use mixwell_markov::Sequences;

use super::text::{SAMPLE, find_column, split_names, state_name, usual_width};
use crate::table::Rows;
use crate::{Array, Cause, Format, Input, Place, Result, Row, Separator, TextTable};

const STATE_COLUMNS: [&str; 4] = ["state", "states", "status", "observation"];
const GROUP_COLUMNS: [&str; 7] = [
    "id",
    "sequence",
    "path",
    "chain",
    "subject",
    "run",
    "trajectory",
];
const TIME_COLUMNS: [&str; 6] = ["", "t", "time", "step", "date", "day"];
const GAPS: [&str; 6] = ["", "NA", "N/A", "#N/A", "NaN", "?"];

/// How to read sequences from a table.
#[derive(Clone, Debug, Default)]
pub struct SequenceOptions {
    header: Option<bool>,
    column: Option<String>,
    group: Option<String>,
}

impl SequenceOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Says whether the first row holds names, where that would be judged from the contents.
    pub fn header(self, header: bool) -> Self {
        Self {
            header: Some(header),
            ..self
        }
    }

    /// Takes the states from the column of this name, one observation to a row.
    pub fn column(self, name: &str) -> Self {
        Self {
            column: Some(name.into()),
            ..self
        }
    }

    /// Makes a sequence of the rows that agree in the column of this name.
    pub fn group(self, name: &str) -> Self {
        Self {
            group: Some(name.into()),
            ..self
        }
    }
}

/// Reads the sequences of several files. A file of one column is one sequence, and otherwise each
/// row is one, unless a header or `options` names the column of states.
///
/// An empty cell or line, `NA`, `NaN` and `?` are gaps.
pub fn read_sequences(paths: &[impl AsRef<Path>], options: &SequenceOptions) -> Result<Sequences> {
    let mut sequences = Sequences::default();
    for path in paths {
        let input = Input::open(path)?;
        match input.format() {
            Format::Text => read_table(TextTable::from_input(input)?, options, &mut sequences)?,
            _ => read_array(&Array::from_input(input)?, path.as_ref(), &mut sequences)?,
        }
        sequences.push_gap();
    }
    Ok(sequences)
}

fn read_array(array: &Array, path: &Path, sequences: &mut Sequences) -> Result<()> {
    let length = match array.shape[..] {
        [length] | [length, 1] | [_, length] => length,
        _ => {
            return Err(Cause::invalid(format!(
                "expected one sequence or one to a row, but the shape is {:?}",
                array.shape
            ))
            .in_file(path));
        }
    };
    let mut next_sequence = 0;
    for (at, &value) in array.values.iter().enumerate() {
        if at == next_sequence {
            sequences.push_gap();
            next_sequence += length;
        }
        if value == f64::from(value as u32) {
            sequences.push_index(value as u32);
            continue;
        }
        match value.fract() {
            0.0 => sequences.push(&(value as i64).to_string()),
            _ if value.is_nan() => sequences.push_gap(),
            _ => {
                let place = Place::Array {
                    name: String::new(),
                    index: array.index_of(at),
                };
                return Err(Cause::invalid(format!(
                    "{value} is not a state, which in an array is a whole number"
                ))
                .at(path, place));
            }
        }
    }
    Ok(())
}

fn read_table(
    mut table: TextTable,
    options: &SequenceOptions,
    sequences: &mut Sequences,
) -> Result<()> {
    split_names(
        &mut table,
        &[Separator::Tab, Separator::Semicolon, Separator::Comma],
    );
    let is_one_column = table.rows().take(SAMPLE).all(|row| row.cells.len() == 1);
    // A state may be called `light rain`, so spaces separate only where every line has several.
    if is_one_column
        && table
            .rows()
            .take(SAMPLE)
            .all(|row| !row.text.starts_with('"') && row.cells[0].contains(' '))
    {
        table.set_separator(Separator::Spaces);
    }
    let sample: Vec<_> = table.rows().take(SAMPLE).collect();
    let header = find_header(&table, &sample, options)?;
    let (skipped, width) = (header.map_or(0, |index| index + 1), usual_width(&sample));
    let mut rows = table.rows().after(skipped);
    let Some(header) = header.map(|index| &sample[index]) else {
        return match is_one_column && width == 1 {
            true => push_column(&table, rows, 0, sequences),
            false => push_rows(rows, 0, sequences),
        };
    };

    // R leaves the row names out of its header.
    let offset = usize::from(width == header.cells.len() + 1);
    let find = |chosen: &Option<String>, usual: &[&str]| match chosen {
        None => Ok(find_column(header, usual)),
        Some(name) => find_column(header, &[name]).map(Some).ok_or_else(|| {
            let problem = format!(
                "no column is called {name:?}; the header has {:?}",
                header.cells
            );
            Cause::Invalid(problem).at(table.path(), Place::Line(header.line))
        }),
    };
    let group = find(&options.group, &GROUP_COLUMNS)?;
    let is_key = |at: usize| {
        Some(at) == group
            || TIME_COLUMNS
                .iter()
                .any(|name| header.cells[at].eq_ignore_ascii_case(name))
    };
    let others: Vec<_> = (0..header.cells.len())
        .filter(|&at| !is_key(at) || header.cells.len() == 1)
        .collect();
    let column = find(&options.column, &STATE_COLUMNS)?.or((others.len() == 1).then(|| others[0]));
    match (column, group.filter(|&group| Some(group) != column)) {
        (Some(column), None) => push_column(&table, rows, column + offset, sequences),
        (Some(column), Some(group)) => {
            let (mut index_of, mut groups) = (HashMap::new(), Vec::<Vec<_>>::new());
            let mut row = Row::default();
            while rows.read(&mut row) {
                let index = *index_of
                    .entry(row.label(group + offset))
                    .or_insert(groups.len());
                groups.resize_with(groups.len().max(index + 1), Vec::new);
                groups[index].push(state_name(&row, column + offset));
            }
            groups
                .iter()
                .for_each(|names| push_sequence(names, sequences));
            Ok(())
        }
        (None, _)
            if options.header == Some(true)
                || others
                    .iter()
                    .all(|&at| header.cells[at].ends_with(|c: char| c.is_ascii_digit()))
                    && header.cells[0].is_empty() =>
        {
            push_rows(
                rows,
                offset + others.first().copied().unwrap_or(0),
                sequences,
            )
        }
        (None, _) => {
            let problem = format!(
                "any of the columns {:?} may hold the states, or each row may be a sequence",
                header.cells
            );
            Err(Cause::Ambiguous(problem).at(table.path(), Place::Line(header.line)))
        }
    }
}

/// Which of the first rows names the columns, if one does. Rows above it are titles.
fn find_header(
    table: &TextTable,
    sample: &[Row<'_>],
    options: &SequenceOptions,
) -> Result<Option<usize>> {
    let (Some(first), None | Some(true)) = (sample.first(), options.header) else {
        return Ok(None);
    };
    let is_named = |row: &Row<'_>| match &options.column {
        Some(name) => find_column(row, &[name]).is_some(),
        None => find_column(row, &STATE_COLUMNS).is_some(),
    };
    if let Some(index) = sample.iter().take(5).position(is_named) {
        return Ok(Some(index));
    }
    if options.header == Some(true) || options.column.is_some() || options.group.is_some() {
        return Ok(Some(0));
    }
    let counts_rows = |rows: &[Row<'_>]| {
        let start = rows
            .first()
            .and_then(|row| row.cells[0].parse::<usize>().ok())
            .filter(|&start| start <= 1);
        rows.len() > 1
            && start.is_some_and(|start| {
                (start..)
                    .zip(rows)
                    .all(|(count, row)| row.cells[0].parse() == Ok(count))
            })
    };
    let is_over_index = first.cells[0].is_empty() || first.cells.len() + 1 == usual_width(sample);
    if is_over_index && counts_rows(&sample[1..]) {
        return Ok(Some(0));
    }
    let doubt = |problem: &str| {
        Err(Cause::Ambiguous(problem.into()).at(table.path(), Place::Line(first.line)))
    };
    if sample.len() >= 10 && first.cells.len() > 1 && counts_rows(sample) {
        return doubt(
            "the first column counts the rows, so it may not hold states, and there is no header to say",
        );
    }

    // What is left to go by is that names do not come up again, and states do.
    let names: HashSet<_> = first.cells.iter().filter(|cell| !is_gap(cell)).collect();
    if names.is_empty() || names.iter().any(|name| name.parse::<f64>().is_ok()) {
        return Ok(None);
    }
    let (mut states, mut observations, mut are_numbers) = (HashSet::new(), 0, true);
    let (mut rows, mut row) = (table.rows().after(1), Row::default());
    while rows.read(&mut row) {
        for cell in row.cells.drain(..).filter(|cell| !is_gap(cell)) {
            if names.contains(&cell) {
                return Ok(None);
            }
            observations += 1;
            are_numbers = are_numbers && cell.parse::<f64>().is_ok();
            states.insert(cell);
        }
    }
    if observations > 0
        && (are_numbers
            || find_column(first, &TIME_COLUMNS[1..])
                .or(find_column(first, &GROUP_COLUMNS))
                .is_some())
    {
        Ok(Some(0))
    } else if observations >= 3 * states.len() + 2 {
        doubt(&format!(
            "{:?} never comes up again, so this row may be a header or the first observation",
            first.cells[first.cells.len() - 1]
        ))
    } else {
        Ok(None)
    }
}

fn is_gap(name: &str) -> bool {
    GAPS.iter().any(|gap| name.eq_ignore_ascii_case(gap))
}

fn push(name: &str, sequences: &mut Sequences) {
    if is_gap(name) {
        sequences.push_gap();
    } else {
        sequences.push(name);
    }
}

fn push_sequence(names: impl IntoIterator<Item: AsRef<str>>, sequences: &mut Sequences) {
    names
        .into_iter()
        .for_each(|name| push(name.as_ref(), sequences));
    sequences.push_gap();
}

fn push_rows(rows: Rows<'_>, first_column: usize, sequences: &mut Sequences) -> Result<()> {
    rows.for_each(|row| {
        push_sequence(
            (first_column..row.cells.len()).map(|at| state_name(&row, at)),
            sequences,
        );
    });
    Ok(())
}

/// One sequence down a column. A spreadsheet saves a lone empty cell as an empty line, so in a
/// file of one column that is a gap.
fn push_column(
    table: &TextTable,
    mut rows: Rows<'_>,
    column: usize,
    sequences: &mut Sequences,
) -> Result<()> {
    let width = usual_width(&Vec::from_iter(table.rows().take(SAMPLE)));
    let (is_only_column, mut row) = (width == 1 && column == 0, Row::default());
    while rows.read(&mut row) {
        if is_only_column && row.cells.len() > 1 {
            let problem = format!(
                "this row has {} cells, in a file of one column",
                row.cells.len()
            );
            return Err(Cause::Invalid(problem).at(table.path(), Place::Line(row.line)));
        }
        if width == 1 && row.follows_blank {
            sequences.push_gap();
        }
        push(&state_name(&row, column), sequences);
        if is_only_column {
            rows.take_indices(|index| sequences.push_index(index));
        }
    }
    Ok(())
}

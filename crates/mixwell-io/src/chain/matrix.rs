//! Reading a transition matrix in any of its formats.

use std::collections::HashMap;
use std::path::Path;

use mixwell_markov::{MarkovChain, Weights};

use super::edges::Columns;
use super::text::are_placeholders;
use super::{declared_step_time, market};
use crate::{Archive, Cause, Format, Input, Layout, Result, Table, TextTable};

/// Reads a chain from a file of [`read_weights`] whose rows sum to 1.
pub fn read_chain(path: impl AsRef<Path>) -> Result<MarkovChain> {
    MarkovChain::new(read_weights(&path)?).map_err(|cause| Cause::invalid(cause).in_file(path))
}

/// Reads a square matrix from a table, an edge list, a Matrix Market file or an array. It is sparse
/// if the file is an edge list or a `coordinate` Matrix Market file.
pub fn read_weights(path: impl AsRef<Path>) -> Result<Weights> {
    let (path, input) = (path.as_ref(), Input::open(&path)?);
    match input.format() {
        Format::Text => match input.into_text()? {
            text if market::is_market(&text) => market::read(path, &text),
            text => with_step_time(TextTable::from_text(path, text)?, from_text),
        },
        _ => from_array(Archive::from_input(input)?),
    }
}

/// Reads an edge list, even one of a few lines with no header, which [`read_weights`] takes for a matrix.
pub fn read_edge_list(path: impl AsRef<Path>) -> Result<Weights> {
    with_step_time(TextTable::read(&path)?, |mut table| {
        let problem = "an edge list has two or three columns (from, to, weight), or a header with those names";
        Columns::find(&mut table)
            .ok_or_else(|| Cause::invalid(problem).in_file(&path))?
            .read(&table)
    })
}

fn with_step_time(
    table: TextTable,
    read: impl FnOnce(TextTable) -> Result<Weights>,
) -> Result<Weights> {
    let step_time = table
        .rows()
        .next()
        .and_then(|row| declared_step_time(&row.cells[0]));
    Ok(read(table)?.with_step_time(step_time.unwrap_or(1.0)))
}

fn from_array(mut archive: Archive) -> Result<Weights> {
    if ["indptr", "row"]
        .iter()
        .any(|name| archive.entry(name).is_ok())
    {
        let advice =
            "this is a SciPy sparse matrix; export it with scipy.io.mmwrite(\"chain.mtx\", matrix)";
        return Err(Cause::Unsupported(advice.into()).in_file(archive.path()));
    }
    let entry = archive.only()?.clone();
    let cause = match *entry.shape() {
        [rows, columns] if rows == columns => {
            match Weights::from_row_major(rows, archive.read(&entry.name)?.values) {
                Ok(weights) => return Ok(weights),
                Err(cause) => Cause::invalid(cause),
            }
        }
        ref shape => Cause::invalid(format!(
            "a transition matrix is square, but the shape is {shape:?}"
        )),
    };
    Err(archive.error_at(&entry.name, Vec::new(), cause))
}

fn from_text(mut table: TextTable) -> Result<Weights> {
    let separator = table.separator();
    let columns = Columns::find(&mut table);
    let edge_separator = table.separator();
    match &columns {
        Some(columns) if columns.is_named || columns.is_long => return columns.read(&table),
        _ => table.set_separator(separator),
    }
    let numbers = table.numbers(Layout::new().square());
    let is_matrix = |numbers: &Table| {
        numbers.rows == numbers.columns || numbers.row_labels.is_some() && numbers.columns > 1
    };
    match columns {
        Some(columns) if !numbers.as_ref().is_ok_and(is_matrix) => {
            table.set_separator(edge_separator);
            columns.read(&table)
        }
        _ => from_table(numbers?, table.path()),
    }
}

fn from_table(mut table: Table, path: &Path) -> Result<Weights> {
    let size = table.columns;
    if let Some(at) = table
        .values
        .iter()
        .position(|value| !(value.is_finite() && *value >= 0.0))
    {
        let problem = format!(
            "{} is not a probability or a weight: it must be finite and not negative",
            table.values[at]
        );
        return Err(table.error_at(at / size, at % size, Cause::Invalid(problem)));
    }
    let labels = match (table.row_labels.take(), table.column_labels.take()) {
        (Some(rows), Some(columns)) => {
            Some(reconcile(&mut table, rows, columns).map_err(|cause| cause.in_file(path))?)
        }
        (rows, columns) => rows.or(columns),
    };
    if table.values.len() != size * size {
        return Err(Cause::invalid(format!(
            "the matrix is not square: {} rows, {size} columns",
            table.rows
        ))
        .in_file(path));
    }
    let weights = Weights::from_row_major(size, table.values).and_then(|weights| match labels {
        Some(labels) => weights.with_labels(labels),
        None => Ok(weights),
    });
    weights.map_err(|cause| Cause::invalid(cause).in_file(path))
}

/// The states' labels. Where rows and columns use the same names, the rows are put in the columns'
/// order, and a state that has no row gets one of zeros.
fn reconcile(
    table: &mut Table,
    rows: Vec<String>,
    columns: Vec<String>,
) -> Result<Vec<String>, Cause> {
    let size = columns.len();
    let mut column_of: HashMap<_, _> = columns.iter().zip(0usize..).collect();
    let places: Vec<_> = rows.iter().map(|label| column_of.remove(label)).collect();
    if rows != columns && places.iter().all(Option::is_some) && size <= 2 * rows.len() {
        let mut values = vec![0.0; size * size];
        for (place, row) in places.into_iter().flatten().zip(table.values.chunks(size)) {
            values[place * size..][..size].copy_from_slice(row);
        }
        table.values = values;
        return Ok(columns);
    }
    let is_numbering = are_placeholders(&rows);
    match (0..)
        .zip(places)
        .find(|&(row, place)| place.is_some_and(|place| place != row))
    {
        Some((row, _)) if !is_numbering => Err(Cause::Ambiguous(format!(
            "the rows and columns name different states, and {:?} is not in the same place in both",
            rows[row]
        ))),
        _ if is_numbering && !are_placeholders(&columns) => Ok(columns),
        // R alters column names that are not identifiers, and leaves row names alone.
        _ => Ok(rows),
    }
}

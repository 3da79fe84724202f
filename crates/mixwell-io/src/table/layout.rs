//! Telling titles, column labels and row labels from the numbers.

use std::borrow::Cow;
use std::collections::HashSet;

use super::rows::{self, Row};
use super::{Separator, TextTable, cell};
use crate::{Cause, Error, Place, Result};

/// What a caller knows about a table of numbers before reading it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Layout {
    square: bool,
    counts_are_labels: bool,
    pub(super) missing_as_nan: bool,
    pub(super) text_as_nan: bool,
}

impl Layout {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The numbers should form a square. This settles whether a first row or column of whole
    /// numbers holds labels; the shape is still the caller's to check.
    pub fn square(self) -> Self {
        Self {
            square: true,
            ..self
        }
    }

    /// The numbers are not counts, so a first row or column that counts up holds labels.
    pub(crate) fn counts_are_labels(self) -> Self {
        Self {
            counts_are_labels: true,
            ..self
        }
    }

    /// Reads an empty cell, `NA` or a spreadsheet's error as NaN, where it would be refused.
    pub fn missing_as_nan(self) -> Self {
        Self {
            missing_as_nan: true,
            ..self
        }
    }

    /// Reads any cell that is not a number as NaN, for a caller that needs only some columns.
    pub(crate) fn text_as_nan(self) -> Self {
        Self {
            text_as_nan: true,
            ..self.missing_as_nan()
        }
    }
}

/// Where a table's numbers are.
pub(super) struct Body<'a> {
    pub(super) column_labels: Option<Vec<String>>,
    pub(super) has_row_labels: bool,
    /// Cells in a row, its label included.
    pub(super) width: usize,
    /// The line on which `text` starts.
    pub(super) line: usize,
    pub(super) text: &'a str,
}

impl<'a> Body<'a> {
    pub(super) fn find(table: &'a TextTable, layout: Layout) -> Result<Self> {
        let sample = rows::sample(table.rows());
        let width = usual_width(&sample);
        let Some(mut start) = sample.iter().position(|row| is_data(row, width)) else {
            return Err(no_numbers(table, &sample));
        };
        let (above, below) = sample.split_at(start);
        let mut header = text_header(table, above, below, width)?;
        let rows = layout.square.then(|| table.rows().count() - start);
        if header.is_none_or(|row| row.cells.len() == 1 || table.separator == Separator::Spaces)
            && (is_numeric_header(below, width, rows)
                || layout.counts_are_labels && counts_columns(below, width))
        {
            header = Some(&sample[start]);
            start += 1;
        }

        let body = &sample[start..];
        let width = header.map_or(width, |header| width.max(header.cells.len()));
        let texts = body
            .iter()
            .filter(|row| !cell::is_value(&row.cells[0]))
            .count();
        let has_row_labels = width > 1
            && (2 * texts > body.len()
                || layout.counts_are_labels
                    && body.len() > 2
                    && counts_up(body.iter().map(|row| &row.cells[0]))
                || header.is_some_and(|header| {
                    header.cells.len() < width
                        || matches!(&*header.cells[0], "" | "Unnamed: 0")
                        || repeats_first_column(&header.cells[1..], body)
                        || rows.is_some_and(|rows| {
                            rows + above.len() - start + 1 == width && has_distinct_starts(body)
                        })
                }));
        let columns = width - usize::from(has_row_labels);
        let labels = |row: &Row<'_>| {
            (row.cells.len() - columns..row.cells.len())
                .map(|index| row.label(index).into())
                .collect()
        };
        Ok(Self {
            column_labels: header.map(labels),
            has_row_labels,
            width,
            line: body[0].line,
            text: body[0].onwards,
        })
    }
}

/// The commonest length among rows that hold a number; of equals, the longest.
fn usual_width(sample: &[Row<'_>]) -> usize {
    let numeric = sample
        .iter()
        .filter(|row| row.cells.iter().any(|cell| cell::is_number(cell)));
    let widths: Vec<_> = numeric.map(|row| row.cells.len()).collect();
    let count = |width| widths.iter().filter(|&&other| other == width).count();
    widths
        .iter()
        .copied()
        .max_by_key(|&width| (count(width), width))
        .unwrap_or(1)
}

/// Whether a row is mostly numbers. One with a bad cell must count, so that it is refused and not
/// taken for a title.
fn is_data(row: &Row<'_>, width: usize) -> bool {
    let numbers = row
        .cells
        .iter()
        .filter(|cell| cell::is_number(cell))
        .count();
    let (first, length) = (&row.cells[0], row.cells.len());
    match numbers {
        0 => row.cells.iter().all(|cell| cell::is_missing(cell)),
        1 if length != width => length == 1,
        // A title with numbers in it, such as "Run 3 of 5".
        _ if length != width && !cell::is_value(first) && numbers + 2 <= length => false,
        _ => 2 * numbers + usize::from(!cell::is_number(first)) >= length,
    }
}

/// The row of names above the numbers, if the last row above them is one and not a title.
fn text_header<'r, 'a>(
    table: &TextTable,
    above: &'r [Row<'a>],
    body: &[Row<'a>],
    width: usize,
) -> Result<Option<&'r Row<'a>>> {
    let Some((last, earlier)) = above.split_last() else {
        return Ok(None);
    };
    // Spaces split a title into words, so there the length of a row says little.
    let lengths_tell = table.separator != Separator::Spaces;
    let is_full = |row: &Row<'_>| {
        row.cells.len() == width && row.cells[1..].iter().all(|cell| !cell.is_empty())
    };
    if lengths_tell
        && let Some(other) = earlier.last()
        && other.line + 1 == last.line
        && is_full(other)
    {
        let problem = format!(
            "this row and line {} both hold text, so either may name the columns; keep one, or \
             start the other with #. If this row is data, it lacks a number",
            other.line
        );
        return Err(Cause::Ambiguous(problem).at(&table.path, Place::Line(last.line)));
    }
    let length = last.cells.len();
    if length == width || length + 1 == width && starts_with_labels(&last.cells, body) {
        Ok(Some(last))
    } else if lengths_tell && length > 1 && last.line + 1 == body[0].line {
        let problem =
            format!("this row names {length} columns, but the rows below have {width} cells");
        Err(Cause::invalid(problem).at(&table.path, Place::Line(last.line)))
    } else {
        Ok(None)
    }
}

/// Whether the first row, though it looks like data, labels the columns. `rows` counts the rows
/// from it on, where the numbers should form a square.
fn is_numeric_header(sample: &[Row<'_>], width: usize, rows: Option<usize>) -> bool {
    let [first, body @ ..] = sample else {
        return false;
    };
    let has_corner = !cell::is_number(&first.cells[0]);
    let labels = &first.cells[usize::from(has_corner)..];
    let is_short = first.cells.len() + 1 == width && !has_corner;
    let fits = first.cells.len() == width || is_short && starts_with_labels(labels, body);
    if body.is_empty() || labels.is_empty() || !fits || !are_distinct(labels.iter()) {
        return false;
    }
    let ends_quoted = |row: &Row<'_>| row.text.trim_end().ends_with('"');
    // A number with a decimal comma is quoted because it must be, not because it is a label.
    let is_quoted = ends_quoted(first) && !labels.iter().any(|label| label.contains(','));
    if is_quoted && !body.iter().any(ends_quoted)
        || (has_corner || is_short) && labels.len() > 1 && repeats_first_column(labels, body)
    {
        return true;
    }
    let is_whole = |cell: &Cow<'_, str>| cell.parse::<i64>().is_ok();
    let has_fractions = |row: &Row<'_>| !row.cells.iter().rev().take(labels.len()).all(is_whole);
    let unlike_body = labels.iter().all(is_whole) && body.iter().any(has_fractions);
    let is_counting = counts_up(labels.iter());
    match rows {
        Some(rows) => rows == labels.len() + 1 && (is_counting || unlike_body),
        None if is_short || first.cells[0].is_empty() => {
            (is_counting || unlike_body) && has_distinct_starts(body)
        }
        // What pandas writes for columns without names.
        None => counts_from(0, labels.iter()) && (labels.len() > 2 || unlike_body),
    }
}

/// Whether the first row numbers the columns, after a corner cell if it has one.
fn counts_columns(sample: &[Row<'_>], width: usize) -> bool {
    let [first, _, ..] = sample else { return false };
    let labels = &first.cells[usize::from(!cell::is_number(&first.cells[0]))..];
    // A row of 0 and 1 may be data, unless it has a corner above numbered rows.
    first.cells.len() == width
        && (labels.last().is_some_and(|last| last != "0" && last != "1")
            || labels.len() < width
                && sample.len() > 3
                && counts_up(sample[1..].iter().map(|row| &row.cells[0])))
        && counts_up(labels.iter())
}

/// Whether rows start with labels, under a header that is one cell short as R writes it.
fn starts_with_labels(header: &[Cow<'_, str>], body: &[Row<'_>]) -> bool {
    let starts = || body.iter().map(|row| &row.cells[0]);
    let is_label = |row: &Row<'_>| {
        !cell::is_value(&row.cells[0]) || row.text.starts_with('"') && !row.text.ends_with('"')
    };
    body.iter().all(is_label)
        || body.len() > 1
            && (counts_from(1, starts()) || counts_from(0, starts()) && body.len() > 2)
        || repeats_first_column(header, body)
}

fn repeats_first_column(labels: &[Cow<'_, str>], body: &[Row<'_>]) -> bool {
    labels.len() >= body.len()
        && body
            .iter()
            .zip(labels)
            .all(|(row, label)| row.cells[0] == *label)
}

fn has_distinct_starts(body: &[Row<'_>]) -> bool {
    are_distinct(body.iter().map(|row| &row.cells[0]))
}

fn are_distinct<'c>(mut cells: impl Iterator<Item = &'c Cow<'c, str>>) -> bool {
    let mut seen = HashSet::new();
    cells.all(|cell| seen.insert(cell))
}

fn counts_up<'c>(cells: impl Iterator<Item = &'c Cow<'c, str>> + Clone) -> bool {
    counts_from(0, cells.clone()) || counts_from(1, cells)
}

fn counts_from<'c>(first: usize, cells: impl Iterator<Item = &'c Cow<'c, str>>) -> bool {
    (first..)
        .zip(cells)
        .all(|(count, cell)| cell.parse() == Ok(count))
}

fn no_numbers(table: &TextTable, sample: &[Row<'_>]) -> Error {
    let mut problem = String::from("there are no rows of numbers");
    if let Some(row) = sample.get(1).or(sample.first()) {
        let start: String = row.text.chars().take(40).collect();
        problem += &format!("; line {} starts {start:?}", row.line);
    }
    Cause::invalid(problem).in_file(&table.path)
}

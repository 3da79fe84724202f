//! The numbers of a table, read in parallel.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::cell::{self, Decimal};
use super::layout::Body;
use super::rows::{self, Row, Rows};
use super::{Layout, Separator, TextTable};
use crate::{Cause, Error, Place, Result, limits};

/// A rectangular table of numbers, with the labels that the file gives it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Table {
    /// The number of rows, at least 1.
    pub rows: usize,
    /// The number of columns, at least 1.
    pub columns: usize,
    /// The numbers, row after row. NaN and infinities are kept.
    pub values: Vec<f64>,
    /// A label for each row.
    pub row_labels: Option<Vec<String>>,
    /// A label for each column.
    pub column_labels: Option<Vec<String>>,
    /// The line of the file that each row is on.
    pub lines: Vec<usize>,
    path: PathBuf,
}

impl Table {
    /// Reads a file.
    pub fn read(path: impl AsRef<Path>, layout: Layout) -> Result<Self> {
        TextTable::read(path)?.numbers(layout)
    }

    /// An error at the cell that holds the number in `row` and `column`, both from 0.
    pub(crate) fn error_at(&self, row: usize, column: usize, cause: Cause) -> Error {
        let column = column + 1 + usize::from(self.row_labels.is_some());
        let place = self
            .lines
            .get(row)
            .map_or(Place::File, |&line| Place::Cell { line, column });
        cause.at(&self.path, place)
    }
}

/// The bytes of text in one parallel task.
const PIECE: usize = 1 << 18;

impl TextTable {
    /// The numbers and their labels.
    pub(crate) fn numbers(&self, layout: Layout) -> Result<Table> {
        let body = Body::find(self, layout)?;
        let mut table = self.empty_table(&body);
        // A number takes at least two bytes, which bounds what a ragged file can claim.
        let most = (rows::count_lines(body.text) + 1)
            .saturating_mul(table.columns)
            .min(body.text.len() / 2 + 1);
        table.values = limits::with_capacity(most).map_err(|cause| cause.in_file(&self.path))?;
        self.read_pieces(&body, layout, |piece| {
            table.rows += piece.rows;
            table.values.extend(piece.values);
            table.lines.extend(piece.lines);
            if let (Some(all), Some(more)) = (&mut table.row_labels, piece.row_labels) {
                all.extend(more);
            }
            Ok(())
        })?;
        table.column_labels = body.column_labels;
        Ok(table)
    }

    /// Passes the numbers to `visit` some rows at a time, in order, so that they need not all be in
    /// memory. Returns the column labels.
    pub(crate) fn for_each_piece(
        &self,
        layout: Layout,
        visit: impl FnMut(Table) -> Result<()>,
    ) -> Result<Option<Vec<String>>> {
        let body = Body::find(self, layout)?;
        self.read_pieces(&body, layout, visit)?;
        Ok(body.column_labels)
    }

    fn read_pieces(
        &self,
        body: &Body<'_>,
        layout: Layout,
        mut visit: impl FnMut(Table) -> Result<()>,
    ) -> Result<()> {
        let read = |&(line, text): &(usize, &str)| {
            self.read_piece(body, layout, Rows::new(text, line, self.separator))
        };
        match &cut(body)[..] {
            [only] => visit(read(only)?),
            pieces => pieces
                .chunks(4 * rayon::current_num_threads())
                .try_for_each(|batch| {
                    let tables: Vec<_> = batch.par_iter().map(read).collect();
                    tables.into_iter().try_for_each(|table| visit(table?))
                }),
        }
    }

    fn empty_table(&self, body: &Body<'_>) -> Table {
        Table {
            rows: 0,
            columns: body.width - usize::from(body.has_row_labels),
            values: Vec::new(),
            row_labels: body.has_row_labels.then(Vec::new),
            column_labels: None,
            lines: Vec::new(),
            path: self.path.clone(),
        }
    }

    fn read_piece(&self, body: &Body<'_>, layout: Layout, mut rows: Rows<'_>) -> Result<Table> {
        let (mut table, mut row) = (self.empty_table(body), Row::default());
        let may_be_plain = self.decimal == Decimal::Point && !body.has_row_labels;
        while let Some((line, text)) = rows.peek_line() {
            let start = table.values.len();
            if may_be_plain
                && push_plain(text.as_bytes(), self.separator, &mut table.values)
                && table.values.len() - start == table.columns
            {
                rows.skip_line(text);
            } else {
                table.values.truncate(start);
                match rows.take_row(text, &mut row) {
                    true => self.push_row(&row, body, layout, &mut table)?,
                    // In a table of one column, pandas writes a missing value so. It is no blank line.
                    false if body.width != 1 || text.trim() != "\"\"" => continue,
                    false if layout.missing_as_nan => table.values.push(f64::NAN),
                    false => {
                        let place = Place::Cell { line, column: 1 };
                        return Err(Cause::invalid("the cell is empty").at(&self.path, place));
                    }
                }
            }
            table.lines.push(line);
        }
        table.rows = table.lines.len();
        Ok(table)
    }

    fn push_row(
        &self,
        row: &Row<'_>,
        body: &Body<'_>,
        layout: Layout,
        table: &mut Table,
    ) -> Result<()> {
        let (length, width) = (row.cells.len(), body.width);
        let separators = || {
            row.text
                .bytes()
                .filter(|&byte| byte == self.separator.byte())
                .count()
        };
        // A short row with all its separators has empty cells, which are reported as such.
        if length > width
            || length < width && (self.separator == Separator::Spaces || separators() + 1 < width)
        {
            let problem =
                format!("this row has a length of {length}, where the table's is {width}");
            return Err(Cause::invalid(problem).at(&self.path, Place::Line(row.line)));
        }
        if let Some(labels) = &mut table.row_labels {
            labels.push(row.label(0).into());
        }
        for index in width - table.columns..width {
            let is_nan = layout.missing_as_nan
                && row
                    .cells
                    .get(index)
                    .is_none_or(|cell| cell::is_missing(cell));
            table.values.push(match is_nan {
                true => f64::NAN,
                false if layout.text_as_nan => self.number(row, index).unwrap_or(f64::NAN),
                false => self.number(row, index)?,
            });
        }
        Ok(())
    }
}

/// Appends the numbers of a line that holds only bare numbers and single separators, as nearly every
/// line of a large file does, in one pass. Returns false for any other line.
fn push_plain(mut line: &[u8], separator: Separator, values: &mut Vec<f64>) -> bool {
    let separator = separator.byte();
    loop {
        let (value, length) = match *line {
            [digit @ b'0'..=b'9', next, ..] if next == separator => (f64::from(digit - b'0'), 1),
            _ => match fast_float2::parse_partial(line) {
                Ok(parsed) => parsed,
                Err(_) => return false,
            },
        };
        values.push(value);
        match &line[length..] {
            [] => return true,
            [next, rest @ ..] if *next == separator => line = rest,
            _ => return false,
        }
    }
}

/// Cuts the body at line ends outside quotes, and gives each piece's first line number.
fn cut<'a>(body: &Body<'a>) -> Vec<(usize, &'a str)> {
    let (mut pieces, mut line, mut rest) = (Vec::new(), body.line, body.text);
    while !rest.is_empty() {
        let (bytes, mut end, mut quotes) = (rest.as_bytes(), 0, 0);
        while end < bytes.len() && (end == 0 || quotes % 2 == 1) {
            let from = bytes.len().min(end.max(PIECE));
            let next =
                memchr::memchr(b'\n', &bytes[from..]).map_or(bytes.len(), |at| from + at + 1);
            quotes += memchr::memchr_iter(b'"', &bytes[end..next]).count();
            end = next;
        }
        pieces.push((line, &rest[..end]));
        line += rows::count_lines(&rest[..end]);
        rest = &rest[end..];
    }
    pieces
}

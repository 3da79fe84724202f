//! Delimited text. [`TextTable`] finds the dialect and yields cells; [`Table`] is its numbers.

mod cell;
mod dialect;
mod layout;
mod numbers;
mod rows;
mod write;

use std::path::{Path, PathBuf};

pub use dialect::Separator;
pub use layout::Layout;
pub use numbers::Table;
pub use rows::{Row, Rows};
pub use write::{CsvWriter, write_csv};

use crate::limits::MAX_LINE_BYTES;
use crate::{Cause, Input, Place, Result};
use cell::Decimal;

/// A text file as rows of cells, in the dialect that makes it a rectangular table of numbers.
///
/// Blank lines, rows of empty cells and lines that start with `#` are not rows.
pub struct TextTable {
    path: PathBuf,
    text: String,
    separator: Separator,
    decimal: Decimal,
}

impl TextTable {
    /// Reads a file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_input(Input::open(path)?)
    }

    /// Reads an open file.
    pub fn from_input(input: Input) -> Result<Self> {
        let path = input.path().to_owned();
        Self::from_text(path, input.into_text()?)
    }

    /// Takes text from [`Input::into_text`]. `path` names it in errors.
    pub fn from_text(path: impl Into<PathBuf>, text: String) -> Result<Self> {
        let path = path.into();
        if memchr::memchr(0, text.as_bytes()).is_some() {
            let problem = "this is neither text nor a known format of arrays";
            return Err(Cause::Unsupported(problem.into()).in_file(path));
        }
        let mut start = 0;
        for (line, end) in
            (1..).zip(memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]))
        {
            if end - start > MAX_LINE_BYTES {
                let problem = format!("the line is over the limit of {MAX_LINE_BYTES} bytes");
                return Err(Cause::TooLarge(problem).at(path, Place::Line(line)));
            }
            start = end + 1;
        }
        let separator = dialect::find_separator(&text);
        let mut table = Self {
            path,
            text,
            separator,
            decimal: Decimal::Point,
        };
        table.decimal = dialect::find_decimal(&table)?;
        Ok(table)
    }

    /// The file's path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The decoded text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// What separates the cells.
    pub fn separator(&self) -> Separator {
        self.separator
    }

    /// Overrides the separator, for a caller who knows more than the numbers tell.
    pub fn set_separator(&mut self, separator: Separator) {
        self.separator = separator;
    }

    /// Every row as text, titles and labels included. Rows may differ in length.
    pub fn rows(&self) -> Rows<'_> {
        Rows::new(&self.text, 1, self.separator)
    }

    /// The line number of each comment, and its text after the `#`.
    pub fn comments(&self) -> impl Iterator<Item = (usize, &str)> {
        let lines = (1..).zip(self.text.lines());
        lines.filter_map(|(number, line)| Some((number, rows::comment(line)?)))
    }

    /// Drops a last line that has no line end, as a killed writer leaves, and returns its number.
    pub fn drop_unfinished_line(&mut self) -> Option<usize> {
        let start = self.text.rfind('\n')? + 1;
        let last = &self.text[start..];
        if last.trim().is_empty() || rows::comment(last).is_some() {
            return None;
        }
        self.text.truncate(start);
        Some(rows::count_lines(&self.text) + 1)
    }

    /// The number in cell `index` (from 0) of a row. `NaN` and `inf` are numbers here.
    pub fn number(&self, row: &Row<'_>, index: usize) -> Result<f64> {
        let cell = row.cells.get(index).map_or("", |cell| cell);
        cell::number(cell, self.decimal).ok_or_else(|| {
            let place = Place::Cell {
                line: row.line,
                column: index + 1,
            };
            Cause::invalid(cell::why_not_a_number(cell)).at(&self.path, place)
        })
    }
}

//! Delimited text. [`TextTable`] finds the dialect and yields cells; [`Table`] is its numbers.

mod cell;
mod dialect;
mod layout;
mod numbers;
mod rows;
mod write;

use std::path::{Path, PathBuf};

pub(crate) use dialect::Separator;
pub use layout::Layout;
pub use numbers::Table;
pub(crate) use rows::{Row, Rows};
pub use write::{CsvWriter, write_csv};

use crate::limits::MAX_LINE_BYTES;
use crate::{Cause, Input, Place, Result};
use cell::Decimal;

/// A text file as rows of cells, in the dialect that makes it a rectangular table of numbers.
///
/// Blank lines, rows of empty cells and lines that start with `#` are not rows.
pub(crate) struct TextTable {
    path: PathBuf,
    text: String,
    separator: Separator,
    decimal: Decimal,
}

impl TextTable {
    /// Reads a file.
    pub(crate) fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_input(Input::open(path)?)
    }

    /// Reads an open file.
    pub(crate) fn from_input(input: Input) -> Result<Self> {
        let path = input.path().to_owned();
        Self::from_text(path, input.into_text()?)
    }

    /// Takes text from [`Input::into_text`]. `path` names it in errors.
    pub(crate) fn from_text(path: impl Into<PathBuf>, mut text: String) -> Result<Self> {
        let path = path.into();
        // Excel's `sep=;` is no row. As a comment, it keeps the numbers of the lines below.
        let first = text.lines().next().unwrap_or_default().trim_matches('"');
        if first
            .strip_prefix("sep=")
            .is_some_and(|mark| mark.len() == 1)
        {
            text.replace_range(..1, "#");
        }
        if memchr::memchr(0, text.as_bytes()).is_some() {
            let problem = "this is neither text nor a known format of arrays";
            return Err(Cause::Unsupported(problem.into()).in_file(path));
        }
        if let Some(start) = overlong_line(text.as_bytes()) {
            let problem = format!("the line is over the limit of {MAX_LINE_BYTES} bytes");
            let line = rows::count_lines(&text[..start]) + 1;
            return Err(Cause::TooLarge(problem).at(path, Place::Line(line)));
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
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// What separates the cells.
    pub(crate) fn separator(&self) -> Separator {
        self.separator
    }

    /// Overrides the separator, for a caller who knows more than the numbers tell.
    pub(crate) fn set_separator(&mut self, separator: Separator) {
        self.separator = separator;
    }

    /// Every row as text, titles and labels included. Rows may differ in length.
    pub(crate) fn rows(&self) -> Rows<'_> {
        Rows::new(&self.text, 1, self.separator)
    }

    /// The line number of each comment, and its text after the `#`.
    pub(crate) fn comments(&self) -> impl Iterator<Item = (usize, &str)> {
        let lines = (1..).zip(self.text.lines());
        lines.filter_map(|(number, line)| Some((number, rows::comment(line)?)))
    }

    /// Drops a last line that has no line end, as a killed writer leaves, and returns its number.
    pub(crate) fn drop_unfinished_line(&mut self) -> Option<usize> {
        let start = self.text.rfind('\n')? + 1;
        let last = &self.text[start..];
        if last.trim().is_empty() || rows::comment(last).is_some() {
            return None;
        }
        self.text.truncate(start);
        Some(rows::count_lines(&self.text) + 1)
    }

    /// The number in cell `index` (from 0) of a row. `NaN` and `inf` are numbers here.
    pub(crate) fn number(&self, row: &Row<'_>, index: usize) -> Result<f64> {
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

/// Where the first line that is over the limit starts.
fn overlong_line(text: &[u8]) -> Option<usize> {
    let mut start = 0;
    loop {
        match memchr::memrchr(b'\n', text[start..].get(..=MAX_LINE_BYTES)?) {
            Some(end) => start += end + 1,
            None => return Some(start),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cells_comments_and_a_cut_line_reach_the_caller() {
        let text = "# thin = 2\nlight rain,sun\nsun,,fog\nsu";
        let mut table = TextTable::from_text("input", text.into()).unwrap();
        assert_eq!(table.separator(), Separator::Comma);
        assert_eq!(table.comments().collect::<Vec<_>>(), [(1, " thin = 2")]);
        assert_eq!(table.drop_unfinished_line(), Some(4));
        let rows: Vec<_> = table.rows().map(|row| row.cells.join("|")).collect();
        assert_eq!(rows, ["light rain|sun", "sun||fog"]);
    }
}

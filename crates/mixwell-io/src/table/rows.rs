//! Splitting text into rows of cells.

use std::borrow::Cow;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

use super::{Separator, cell};

/// One row of a [`TextTable`](super::TextTable).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Row<'a> {
    /// The line on which the row starts, from 1.
    pub line: usize,
    /// The cells, unquoted and trimmed, without the empty ones at the end. There is at least one.
    pub cells: Vec<Cow<'a, str>>,
    /// The row's first line as it is written.
    pub text: &'a str,
    /// The text from this row to the end.
    pub(super) onwards: &'a str,
}

impl Row<'_> {
    /// Cell `index` as a label, which undoes what [`CsvWriter::label`](super::CsvWriter::label) does.
    pub fn label(&self, index: usize) -> String {
        self.cells
            .get(index)
            .map_or_else(String::new, |cell| cell::label(cell))
    }
}

/// An iterator over the rows of a [`TextTable`](super::TextTable).
pub struct Rows<'a> {
    rest: &'a str,
    line: usize,
    separator: Separator,
    parser: Reader,
}

impl<'a> Rows<'a> {
    pub(super) fn new(text: &'a str, line: usize, separator: Separator) -> Self {
        let parser = ReaderBuilder::new().delimiter(separator.byte()).build();
        Self {
            rest: text,
            line,
            separator,
            parser,
        }
    }

    /// Moves to the next line that is neither blank nor a comment, and returns it with its number.
    pub(super) fn peek_line(&mut self) -> Option<(usize, &'a str)> {
        while !self.rest.is_empty() {
            let end = memchr::memchr(b'\n', self.rest.as_bytes()).unwrap_or(self.rest.len());
            let line = &self.rest[..end];
            if !line.trim_start().is_empty() && comment(line).is_none() {
                return Some((self.line, line));
            }
            self.skip_line(line);
        }
        None
    }

    /// Moves past the line that [`Self::peek_line`] returned.
    pub(super) fn skip_line(&mut self, line: &str) {
        self.rest = self.rest.get(line.len() + 1..).unwrap_or_default();
        self.line += 1;
    }

    /// Takes the row at the line that [`Self::peek_line`] returned, unless all its cells are empty.
    pub(super) fn take_row(&mut self, text: &'a str) -> Option<Row<'a>> {
        let (line, onwards) = (self.line, self.rest);
        let mut cells = if text.contains('"') {
            self.take_quoted()
        } else {
            self.skip_line(text);
            match self.separator {
                Separator::Spaces => text.split_whitespace().map(Cow::from).collect(),
                other => text
                    .split(char::from(other.byte()))
                    .map(|cell| cell.trim().into())
                    .collect(),
            }
        };
        if self.separator == Separator::Spaces {
            cells.retain(|cell| !cell.is_empty());
        }
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty())? + 1);
        Some(Row {
            line,
            cells,
            text,
            onwards,
        })
    }

    /// Parses a record with quotes, which may hold separators and line ends.
    fn take_quoted(&mut self) -> Vec<Cow<'a, str>> {
        let (mut cells, mut cell, mut buffer) = (Vec::new(), Vec::new(), [0; 256]);
        let mut input = self.rest.as_bytes();
        self.parser.reset();
        loop {
            if cell.is_empty() && input.starts_with(b" \"") && self.separator != Separator::Spaces {
                input = &input[1..];
            }
            let (result, read, written) = self.parser.read_field(input, &mut buffer);
            input = &input[read..];
            cell.extend_from_slice(&buffer[..written]);
            match result {
                ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => {}
                ReadFieldResult::End => break,
                ReadFieldResult::Field { record_end } => {
                    cells.push(String::from_utf8_lossy(&cell).trim().to_owned().into());
                    cell.clear();
                    if record_end {
                        break;
                    }
                }
            }
        }
        let (record, rest) = self.rest.split_at(self.rest.len() - input.len());
        self.line += count_lines(record);
        self.rest = rest;
        cells
    }
}

impl<'a> Iterator for Rows<'a> {
    type Item = Row<'a>;

    fn next(&mut self) -> Option<Row<'a>> {
        loop {
            let (_, text) = self.peek_line()?;
            if let Some(row) = self.take_row(text) {
                return Some(row);
            }
        }
    }
}

/// The text of a comment. A row that starts with `#N/A` is data, and must not vanish.
pub(super) fn comment(line: &str) -> Option<&str> {
    let line = line.trim_start();
    line.strip_prefix('#')
        .filter(|_| !cell::starts_with_error(line))
}

pub(super) fn count_lines(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}

/// The first rows, from which dialect and layout are judged: fewer of them where they are long.
pub(super) fn sample(rows: Rows<'_>) -> Vec<Row<'_>> {
    let mut bytes = 0;
    let within_budget = |(index, row): &(usize, Row<'_>)| {
        bytes += row.text.len();
        *index < 3 || bytes < if *index < 8 { 1 << 24 } else { 1 << 15 }
    };
    rows.take(64)
        .enumerate()
        .take_while(within_budget)
        .map(|(_, row)| row)
        .collect()
}

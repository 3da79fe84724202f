//! Splitting text into rows of cells.

use std::borrow::Cow;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

use super::{Separator, cell};

/// One row of a [`TextTable`](super::TextTable).
#[derive(Clone, Debug, Default)]
pub(crate) struct Row<'a> {
    /// The line on which the row starts, from 1.
    pub(crate) line: usize,
    /// The cells, unquoted and trimmed, without the empty ones at the end. There is at least one.
    pub(crate) cells: Vec<Cow<'a, str>>,
    /// The row's first line as it is written.
    pub(crate) text: &'a str,
    /// Whether a blank line or a row of empty cells lies between this row and the one before.
    pub(crate) follows_blank: bool,
    /// The text from this row to the end.
    pub(super) onwards: &'a str,
}

impl<'a> Row<'a> {
    /// Cell `index` as a label, which undoes what [`CsvWriter::label`](super::CsvWriter::label) does.
    #[inline]
    pub(crate) fn label(&self, index: usize) -> Cow<'a, str> {
        cell::label(self.cells.get(index).cloned().unwrap_or_default())
    }
}

/// The rows of a [`TextTable`](super::TextTable). As an iterator it allocates each one, so a whole
/// file is better read by [`read`](Self::read).
pub(crate) struct Rows<'a> {
    rest: &'a str,
    line: usize,
    passed_blank: bool,
    separator: Separator,
    parser: Reader,
}

impl<'a> Rows<'a> {
    pub(super) fn new(text: &'a str, line: usize, separator: Separator) -> Self {
        let parser = ReaderBuilder::new().delimiter(separator.byte()).build();
        Self {
            rest: text,
            line,
            passed_blank: false,
            separator,
            parser,
        }
    }

    /// The rows after the next `count`.
    pub(crate) fn after(mut self, count: usize) -> Self {
        self.by_ref().take(count).for_each(drop);
        self
    }

    /// Overwrites `row` with the next one, and says whether there was one.
    #[inline]
    pub(crate) fn read(&mut self, row: &mut Row<'a>) -> bool {
        while let Some((_, text)) = self.peek_line() {
            if self.take_row(text, row) {
                return true;
            }
        }
        false
    }

    /// Takes the lines ahead that each hold only a small whole number in its plainest form, as
    /// nearly every line of a long sequence does, in one pass.
    #[inline]
    pub(crate) fn take_indices(&mut self, mut take: impl FnMut(u32)) {
        const MAX_DIGITS: usize = 9;
        let (bytes, mut start, mut index) = (self.rest.as_bytes(), 0, 0);
        for (at, &byte) in bytes.iter().enumerate() {
            match (byte, at - start) {
                (b'0'..=b'9', 0) => index = u32::from(byte - b'0'),
                (b'0'..=b'9', ..MAX_DIGITS) if index > 0 => {
                    index = 10 * index + u32::from(byte - b'0');
                }
                (b'\n', 1..) => {
                    take(index);
                    (start, self.line) = (at + 1, self.line + 1);
                }
                _ => break,
            }
        }
        self.rest = &self.rest[start..];
    }

    /// Moves to the next line that is neither blank nor a comment, and returns it with its number.
    #[inline]
    pub(super) fn peek_line(&mut self) -> Option<(usize, &'a str)> {
        while !self.rest.is_empty() {
            let end = memchr::memchr(b'\n', self.rest.as_bytes()).unwrap_or(self.rest.len());
            let line = &self.rest[..end];
            match line.trim_start() {
                "" => self.passed_blank = true,
                start if start.starts_with('#') && comment(start).is_some() => {}
                _ => return Some((self.line, line)),
            }
            self.skip_line(line);
        }
        None
    }

    /// Moves past the line that [`Self::peek_line`] returned.
    #[inline]
    pub(super) fn skip_line(&mut self, line: &str) {
        self.rest = self.rest.get(line.len() + 1..).unwrap_or_default();
        self.line += 1;
    }

    /// Overwrites `row` from the line that [`Self::peek_line`] returned, and says whether any of its
    /// cells holds something.
    #[inline]
    pub(super) fn take_row(&mut self, text: &'a str, row: &mut Row<'a>) -> bool {
        (row.line, row.text, row.onwards) = (self.line, text, self.rest);
        let cells = &mut row.cells;
        cells.clear();
        if text.bytes().fold(false, |any, byte| any | (byte == b'"')) {
            *cells = self.take_quoted();
        } else {
            self.skip_line(text);
            self.split(text, cells);
        }
        if self.separator == Separator::Spaces {
            cells.retain(|cell| !cell.is_empty());
        }
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        row.follows_blank = std::mem::replace(&mut self.passed_blank, cells.is_empty());
        !cells.is_empty()
    }

    #[inline]
    fn split(&self, text: &'a str, cells: &mut Vec<Cow<'a, str>>) {
        if self.separator == Separator::Spaces {
            return cells.extend(text.split_whitespace().map(Cow::from));
        }
        // Cells are too short to repay the search that `str::split` starts for each.
        let (separator, mut start) = (self.separator.byte(), 0);
        for cell in text.as_bytes().split(|&byte| byte == separator) {
            cells.push(text[start..start + cell.len()].trim().into());
            start += cell.len() + 1;
        }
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
        let mut row = Row::default();
        self.read(&mut row).then_some(row)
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

//! Finding the separator and the decimal mark.

use super::TextTable;
use super::cell::{self, Decimal};
use super::rows::{self, Row, Rows};
use crate::{Cause, Place, Result};

/// What separates the cells of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Separator {
    /// A tab.
    Tab,
    /// A semicolon.
    Semicolon,
    /// A comma.
    Comma,
    /// Any run of spaces and tabs.
    Spaces,
    /// Nothing: each line is one cell.
    None,
}

impl Separator {
    pub(super) fn byte(self) -> u8 {
        match self {
            Self::Tab => b'\t',
            Self::Semicolon => b';',
            Self::Comma => b',',
            Self::Spaces => b' ',
            // A text table holds no NUL.
            Self::None => 0,
        }
    }
}

/// The separator that makes the most rows of numbers, and then the most rows of one length. In a
/// table without numbers, it is the first to split most rows.
pub(super) fn find_separator(text: &str) -> Separator {
    let merit = |&separator: &Separator| {
        let sample = rows::sample(Rows::new(text, 1, separator));
        let splits =
            |row: &Row<'_>| row.cells.len() > 1 || row.text.as_bytes().contains(&separator.byte());
        let is_numeric = |row: &&Row<'_>| match (separator, &row.cells[..]) {
            (Separator::None, [only]) => cell::is_number(only),
            // Nobody writes the whole number 5 as 05.
            (Separator::Comma, [_, low])
                if low.len() > 1 && low.starts_with('0') && low.parse::<u128>().is_ok() =>
            {
                false
            }
            (_, [only]) => splits(row) && cell::is_number(only),
            (_, cells) => cells[1..].iter().all(|cell| cell::is_value(cell)),
        };
        let share = |count: usize| 1000 * count / sample.len().max(1);
        let numeric: Vec<_> = sample.iter().filter(is_numeric).collect();
        match numeric.last() {
            Some(last) if 4 * numeric.len() >= sample.len() => {
                let is_unsplit_header = |row: &Row<'_>| {
                    separator == Separator::None && !is_numeric(&row) && row.text.contains(',')
                };
                let alike = sample
                    .iter()
                    .filter(|row| row.cells.len() == last.cells.len() && !is_unsplit_header(row));
                // Spaces split titles too, so that a match in length there proves nothing.
                (
                    share(numeric.len()),
                    share(alike.count()) * usize::from(separator != Separator::Spaces),
                )
            }
            _ => {
                let split = sample.iter().filter(|row| splits(row)).count();
                (
                    0,
                    usize::from(separator == Separator::None || 2 * split >= sample.len()),
                )
            }
        }
    };
    // Of equals, the last wins.
    [
        Separator::None,
        Separator::Spaces,
        Separator::Comma,
        Separator::Semicolon,
        Separator::Tab,
    ]
    .into_iter()
    .max_by_key(merit)
    .unwrap_or(Separator::Comma)
}

/// A comma, if some number has one before any number has a point.
pub(super) fn find_decimal(table: &TextTable) -> Result<Decimal> {
    let has_mark =
        |cell: &str, mark, decimal| cell.contains(mark) && cell::number(cell, decimal).is_some();
    let sample = rows::sample(table.rows());
    let mut sampled = sample.iter().flat_map(|row| &row.cells);
    // Between commas, only a quoted number can hold one.
    let telltale = if table.separator == Separator::Comma {
        b'"'
    } else {
        b','
    };
    let possible = || memchr::memchr(telltale, table.text.as_bytes()).is_some();
    if sampled.any(|cell| has_mark(cell, '.', Decimal::Point)) || !possible() {
        return Ok(Decimal::Point);
    }
    let mut doubt = None;
    for row in table.rows() {
        for (column, cell) in (1..)
            .zip(&row.cells)
            .filter(|(_, cell)| has_mark(cell, ',', Decimal::Comma))
        {
            // Semicolons are what a spreadsheet writes where the comma is the decimal mark.
            if table.separator == Separator::Semicolon || !could_group_thousands(cell) {
                return Ok(Decimal::Comma);
            }
            doubt.get_or_insert_with(|| {
                let problem = format!(
                    "the comma in {cell:?} may be a decimal mark or a thousands separator; save the \
                     file with decimal points and no thousands separators"
                );
                Cause::Ambiguous(problem).at(&table.path, Place::Cell { line: row.line, column })
            });
        }
    }
    doubt.map_or(Ok(Decimal::Point), Err)
}

fn could_group_thousands(cell: &str) -> bool {
    cell.trim_start_matches(['-', '+'])
        .split_once(',')
        .is_some_and(|(high, low)| {
            (1..=3).contains(&high.len())
                && !high.starts_with('0')
                && low.len() == 3
                && low.bytes().all(|byte| byte.is_ascii_digit())
        })
}

//! Writing comma-separated text.

use core::fmt::NumBuffer;
use std::io::{self, Write};
use std::path::Path;

use super::cell::FORMULA_STARTS;
use crate::{Result, write_atomically};

/// Writes a CSV file atomically, cell by cell.
pub fn write_csv(
    path: impl AsRef<Path>,
    write: impl FnOnce(&mut CsvWriter<'_>) -> io::Result<()>,
) -> Result<()> {
    write_atomically(path, |sink| {
        write(&mut CsvWriter {
            sink,
            in_row: false,
        })
    })
}

/// The writer that [`write_csv`] lends.
pub struct CsvWriter<'a> {
    sink: &'a mut dyn Write,
    in_row: bool,
}

impl CsvWriter<'_> {
    /// Writes text, in quotes. Where a spreadsheet would take it for a formula, an apostrophe goes
    /// first, which this crate's readers remove.
    pub fn label(&mut self, label: &str) -> io::Result<()> {
        let is_formula = label.trim_start_matches('\'').starts_with(FORMULA_STARTS)
            && !label.parse().is_ok_and(f64::is_finite);
        let guard = if is_formula { "'" } else { "" };
        write!(self.cell()?, "\"{guard}{}\"", label.replace('"', "\"\""))
    }

    /// Writes a number with the fewest digits that read back as the same bits.
    pub fn number(&mut self, value: f64) -> io::Result<()> {
        // `{:?}` has an exponent where that is shorter. Its `.0` also keeps a first row of whole
        // numbers from looking like labels.
        write!(self.cell()?, "{value:?}")
    }

    /// Writes a whole number.
    pub fn integer(&mut self, value: i64) -> io::Result<()> {
        self.cell()?
            .write_all(value.format_into(&mut NumBuffer::new()).as_bytes())
    }

    /// Ends the row.
    pub fn end_row(&mut self) -> io::Result<()> {
        self.in_row = false;
        self.sink.write_all(b"\n")
    }

    /// Writes labels and ends the row.
    pub fn label_row(&mut self, labels: impl IntoIterator<Item: AsRef<str>>) -> io::Result<()> {
        labels
            .into_iter()
            .try_for_each(|label| self.label(label.as_ref()))?;
        self.end_row()
    }

    /// Writes numbers and ends the row.
    pub fn number_row(&mut self, values: impl IntoIterator<Item = f64>) -> io::Result<()> {
        values
            .into_iter()
            .try_for_each(|value| self.number(value))?;
        self.end_row()
    }

    /// Begins a cell, and gives the place to write it.
    fn cell(&mut self) -> io::Result<&mut dyn Write> {
        if std::mem::replace(&mut self.in_row, true) {
            self.sink.write_all(b",")?;
        }
        Ok(self.sink)
    }
}

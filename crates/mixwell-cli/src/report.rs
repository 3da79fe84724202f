//! What a command prints.

use std::fmt::Display;

use comfy_table::{CellAlignment, Table, presets};
use mixwell::Estimate;
use serde::Serialize;

/// A command's result: serialised under `--json`, where NaN and infinities become `null`, and
/// otherwise displayed.
pub(crate) trait Report: Serialize + Display {
    /// False if the result failed its own check, which makes the exit code 1.
    fn passed(&self) -> bool {
        true
    }
}

/// Lines of a name and a value, with the values aligned.
pub(crate) fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let rows = facts
        .into_iter()
        .map(|(name, value)| vec![name.into(), value]);
    plain_table(rows).trim_fmt()
}

/// A table under a header. The first column holds names, and the rest are aligned right.
pub(crate) fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let header = header.iter().map(|&name| name.into()).collect();
    let mut table = plain_table([header].into_iter().chain(rows));
    for column in table.column_iter_mut().skip(1) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    table.trim_fmt()
}

fn plain_table(rows: impl Iterator<Item = Vec<String>>) -> Table {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.add_rows(rows.map(|row| row.iter().map(|cell| printable(cell)).collect::<Vec<_>>()));
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table
}

/// Text from a user's file, without the control characters that a terminal would obey.
pub(crate) fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

/// An estimate and its interval, without the verdict, which a report lists on lines of its own.
pub(crate) fn estimate<R>(estimate: &Estimate<R>) -> String {
    let bare = Estimate::<&str> {
        interval: estimate.interval,
        ..Estimate::normal(estimate.value, estimate.std_error)
    };
    bare.to_string()
}

/// A running time.
pub(crate) fn seconds(seconds: f64) -> String {
    format!("{seconds:.2} s")
}

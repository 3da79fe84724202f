//! What tables of names share. The table reader judges a file by its numbers, and these have few.

use std::borrow::Cow;

use crate::{Row, Separator, TextTable};

/// The rows from which a file's layout is judged.
pub(super) const SAMPLE: usize = 40;

/// Sets the first of `separators` that splits most rows, if one does.
pub(super) fn split_names(table: &mut TextTable, separators: &[Separator]) {
    for &separator in separators {
        table.set_separator(separator);
        let sample: Vec<_> = table.rows().take(SAMPLE).collect();
        if 2 * sample.iter().filter(|row| row.cells.len() > 1).count() > sample.len() {
            return;
        }
    }
    // Of the separators that a name cannot hold unquoted, the one that short rows still show.
    let marks = [('\t', Separator::Tab), (';', Separator::Semicolon)];
    let shown = marks
        .into_iter()
        .find(|&(mark, _)| table.rows().take(SAMPLE).any(|row| row.text.contains(mark)));
    table.set_separator(shown.map_or(Separator::Comma, |(_, separator)| separator));
}

/// The first column that has one of `names`, in any case.
pub(super) fn find_column(header: &Row<'_>, names: &[&str]) -> Option<usize> {
    header
        .cells
        .iter()
        .position(|cell| names.iter().any(|name| cell.eq_ignore_ascii_case(name)))
}

/// The commonest number of cells in a row; of equals, the largest.
pub(super) fn usual_width(rows: &[Row<'_>]) -> usize {
    let widths = || rows.iter().map(|row| row.cells.len());
    widths()
        .max_by_key(|&width| (widths().filter(|&other| other == width).count(), width))
        .unwrap_or(0)
}

/// A state's name without the `.0` that pandas and NumPy add to a whole number.
#[inline]
pub(super) fn state_name<'a>(row: &Row<'a>, column: usize) -> Cow<'a, str> {
    let label = row.label(column);
    let mut pairs = label.as_bytes().windows(2);
    let is_padded = pairs.any(|pair| matches!(pair, b".0" | b"e+"));
    match is_padded.then(|| label.parse::<f64>()) {
        Some(Ok(value)) if value.fract() == 0.0 && value.abs() < 1e15 => value.to_string().into(),
        _ => label,
    }
}

/// Whether labels are only what R or pandas number rows and columns with.
pub(super) fn are_placeholders(labels: &[String]) -> bool {
    let counts_from = |first: usize| {
        (first..)
            .zip(labels)
            .all(|(count, label)| label.trim_start_matches(['V', 'X']).parse() == Ok(count))
    };
    counts_from(0) || counts_from(1)
}

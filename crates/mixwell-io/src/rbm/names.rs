//! Finding which arrays of a file are an RBM's weights and biases.

use super::RbmOptions;
use crate::{Archive, Cause, Entry, Result};

/// The names that mixwell writes: weights, visible bias and hidden bias.
pub(super) const OUR_NAMES: [&str; 3] = ["weights", "visible_bias", "hidden_bias"];

/// What the rows of a weight matrix stand for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rows {
    Visible,
    Hidden,
    /// Whichever layer the shape fits; the visible one if both do.
    Either,
}

const CONVENTIONS: [([&str; 3], Rows); 5] = [
    (OUR_NAMES, Rows::Visible),
    (
        ["components_", "intercept_visible_", "intercept_hidden_"],
        Rows::Hidden,
    ),
    (["vishid", "visbiases", "hidbiases"], Rows::Visible),
    (["weight_matrix", "vbias", "hbias"], Rows::Either),
    (["W", "vbias", "hbias"], Rows::Either),
];

/// The names of the weights, the visible bias and the hidden bias, and how the weights lie.
pub(super) fn find(archive: &Archive, options: &RbmOptions) -> Result<([String; 3], Rows)> {
    let has = |name: &&str| archive.entries().iter().any(|entry| entry.name == *name);
    let known = CONVENTIONS.iter().find(|(names, _)| names.iter().all(has));
    let (names, rows) = match (&options.keys, known) {
        (Some(keys), _) => (keys.clone(), Rows::Either),
        (None, Some((names, rows))) => (names.map(String::from), *rows),
        (None, None) => (match_by_length(archive, options)?, Rows::Either),
    };
    Ok((
        names,
        if options.hidden_by_visible {
            Rows::Hidden
        } else {
            rows
        },
    ))
}

/// The length of an array shaped `(n)`, `(1, n)` or `(n, 1)`.
pub(super) fn vector_length(entry: &Entry) -> Option<usize> {
    let mut long_axes = entry.shape().iter().copied().filter(|&length| length != 1);
    let length = long_axes.next().unwrap_or(1);
    long_axes.next().is_none().then_some(length)
}

fn match_by_length(archive: &Archive, options: &RbmOptions) -> Result<[String; 3]> {
    let refuse = |problem: &str| {
        let cause = Cause::UnnamedParameters {
            problem: problem.into(),
            contents: archive.contents(),
        };
        Err(cause.in_file(archive.path()))
    };
    // Scalars, such as an epoch count, may ride along.
    let arrays = archive
        .entries()
        .iter()
        .filter(|entry| vector_length(entry) != Some(1));
    let (vectors, matrices): (Vec<_>, Vec<_>) =
        arrays.partition(|entry| vector_length(entry).is_some());
    let (&[matrix], &[first, second]) = (&matrices[..], &vectors[..]) else {
        return refuse("an RBM is one matrix and two vectors");
    };
    let is_long = |vector, length| vector_length(vector) == Some(length);
    let (by_row, by_column) = match *matrix.shape() {
        [rows, columns] if rows == columns => {
            return refuse("the matrix is square, so lengths do not tell the layers apart");
        }
        [rows, columns] if is_long(first, rows) && is_long(second, columns) => (first, second),
        [rows, columns] if is_long(second, rows) && is_long(first, columns) => (second, first),
        _ => return refuse("the lengths of the vectors are not those of the matrix's sides"),
    };
    let rows_are_hidden = options.hidden_by_visible
        || match options.visible_units {
            Some(units) if is_long(by_row, units) || is_long(by_column, units) => {
                is_long(by_column, units)
            }
            _ => sounds(by_row, 'h', "hid") || sounds(by_column, 'v', "vis"),
        };
    let (visible, hidden) = if rows_are_hidden {
        (by_column, by_row)
    } else {
        (by_row, by_column)
    };
    Ok([matrix, visible, hidden].map(|entry| entry.name.clone()))
}

/// Whether a name speaks of a layer, as `h_bias`, `rbm.b_h` and `hidbias` do of the hidden one.
fn sounds(entry: &Entry, letter: char, stem: &str) -> bool {
    let name = entry.name.to_lowercase();
    let is_letter = |word: &str| {
        word.trim_end_matches("bias")
            .trim_matches('b')
            .chars()
            .eq([letter])
    };
    name.contains(stem) || name.split(['_', '.', '/']).any(is_letter)
}

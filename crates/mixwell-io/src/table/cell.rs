//! What one cell's text means.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

/// The mark between a number's whole and fractional parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Decimal {
    Point,
    Comma,
}

/// The first characters that make a spreadsheet evaluate a cell.
pub(super) const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

const SPREADSHEET_ERRORS: [&str; 7] = [
    "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!",
];

/// The value of a number, a percentage, or `TRUE` or `FALSE`.
pub(super) fn number(cell: &str, decimal: Decimal) -> Option<f64> {
    let plain = |text: &str| match decimal {
        Decimal::Point => fast_float2::parse(text).ok(),
        Decimal::Comma if text.contains('.') || text.ends_with(',') => None,
        Decimal::Comma => fast_float2::parse(text.replacen(',', ".", 1)).ok(),
    };
    plain(cell).or_else(|| match cell.strip_suffix('%').map(str::trim_end) {
        // Moving the exponent rounds once, so that 0.7% is exactly 0.007.
        Some(percent) => plain(&format!("{percent}e-2")).or_else(|| Some(plain(percent)? / 100.0)),
        None if cell.eq_ignore_ascii_case("true") => Some(1.0),
        None if cell.eq_ignore_ascii_case("false") => Some(0.0),
        None => None,
    })
}

/// Whether the cell is a number with either decimal mark.
pub(super) fn is_number(cell: &str) -> bool {
    number(cell, Decimal::Point)
        .or_else(|| number(cell, Decimal::Comma))
        .is_some()
}

/// Whether the cell stands where a number is missing.
pub(super) fn is_missing(cell: &str) -> bool {
    ["", "NA", "N/A"]
        .iter()
        .any(|mark| cell.eq_ignore_ascii_case(mark))
        || starts_with_error(cell)
}

/// Whether the cell belongs among data rather than labels.
pub(super) fn is_value(cell: &str) -> bool {
    is_number(cell) || is_missing(cell)
}

pub(super) fn starts_with_error(text: &str) -> bool {
    SPREADSHEET_ERRORS
        .iter()
        .any(|error| text.starts_with(error))
}

pub(super) fn why_not_a_number(cell: &str) -> String {
    let shown: String = cell.chars().take(40).collect();
    match cell {
        "" => "the cell is empty, where a number is expected".into(),
        _ if is_number(cell) => format!(
            "{shown:?} does not have the decimal mark of the other numbers; use one mark, and no \
             thousands separators"
        ),
        _ => format!("{shown:?} is not a number"),
    }
}

/// A label without the apostrophe that kept a spreadsheet from evaluating it. Its accents are
/// composed, since `é` is one character in some files and two in others.
#[inline]
pub(super) fn label(cell: Cow<'_, str>) -> Cow<'_, str> {
    let cell = match cell.strip_prefix('\'') {
        Some(rest) if rest.trim_start_matches('\'').starts_with(FORMULA_STARTS) => {
            rest.to_owned().into()
        }
        _ => cell,
    };
    match cell.is_ascii() {
        true => cell,
        false => cell.nfc().collect(),
    }
}

//! A list of log importance weights.

use std::path::Path;

use super::DrawsOptions;
use super::tables::is_one_of;
use crate::{Archive, Cause, Format, Input, Layout, Result, TextTable};

const NAMES: [&str; 6] = [
    "logweight",
    "logweights",
    "logw",
    "lw",
    "logratio",
    "logratios",
];

/// Reads log weights from an array, row or column. Among several it takes the one that the options'
/// key names, or else one named like `log_weight`. NaN and `+inf` are errors.
pub fn read_log_weights(path: impl AsRef<Path>, options: &DrawsOptions) -> Result<Vec<f64>> {
    let (path, input) = (path.as_ref(), Input::open(&path)?);
    let is_wanted = |name: &str| {
        options
            .key
            .as_ref()
            .map_or_else(|| is_one_of(name, &NAMES), |key| key == name)
    };
    if input.format() == Format::Text {
        let layout = match options.key {
            Some(_) => Layout::new().text_as_nan(),
            None => Layout::new(),
        };
        let table = TextTable::from_input(input)?.numbers(layout)?;
        let labels = table.column_labels.as_deref().unwrap_or_default();
        let (first, step) = match (
            labels.iter().position(|label| is_wanted(label)),
            &options.key,
        ) {
            (Some(column), _) => (column, table.columns),
            (None, Some(key)) => {
                Err(Cause::invalid(format!("no column is named {key:?}")).in_file(path))?
            }
            (None, None) if table.rows == 1 || table.columns == 1 => (0, 1),
            (None, None) => {
                let problem = format!(
                    "any of the {} columns could be the log weights; name one",
                    table.columns
                );
                return Err(Cause::Ambiguous(problem).in_file(path));
            }
        };
        let values: Vec<f64> = table.values[first..]
            .iter()
            .step_by(step)
            .copied()
            .collect();
        return match unusable(&values).map(|(k, cause)| (first + k * step, cause)) {
            Some((at, cause)) => Err(table.error_at(at / table.columns, at % table.columns, cause)),
            None => Ok(values),
        };
    }
    let mut archive = Archive::from_input(input)?;
    let key = match (
        &options.key,
        archive
            .entries()
            .iter()
            .find(|entry| is_wanted(&entry.name)),
    ) {
        (Some(key), _) => key.clone(),
        (None, Some(entry)) => entry.name.clone(),
        (None, None) => archive.only()?.name.clone(),
    };
    let array = archive.read(&key)?;
    if array.values.is_empty() || array.shape.iter().filter(|&&length| length > 1).count() > 1 {
        let problem = format!(
            "a list of log weights is expected, not shape {:?}",
            array.shape
        );
        return Err(archive.error_at(&key, Vec::new(), Cause::invalid(problem)));
    }
    match unusable(&array.values) {
        Some((at, cause)) => Err(archive.error_at(&key, array.index_of(at), cause)),
        None => Ok(array.values),
    }
}

fn unusable(values: &[f64]) -> Option<(usize, Cause)> {
    let at = values
        .iter()
        .position(|&x| x.is_nan() || x == f64::INFINITY)?;
    let problem = format!(
        "{} is not a log weight; a weight of zero is written -inf",
        values[at]
    );
    Some((at, Cause::invalid(problem)))
}

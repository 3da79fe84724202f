//! Reading a distribution on the states of a chain.

use std::collections::HashMap;
use std::path::Path;

use mixwell_markov::{Distribution, States};

use super::text::are_placeholders;
use crate::{Array, Cause, Format, Input, Layout, Result, TextTable};

/// Reads a weight for each of `states`, in a row or a column, and divides them by their sum.
///
/// Where the file and the states both have labels, they are matched by name. Where only the file
/// has, its labels are returned.
pub fn read_distribution(
    path: impl AsRef<Path>,
    states: &States,
) -> Result<(Distribution, Option<Vec<String>>)> {
    let (path, input) = (path.as_ref(), Input::open(&path)?);
    let (shape, values, labels) = match input.format() {
        Format::Text => {
            let table = TextTable::from_input(input)?.numbers(Layout::new())?;
            match (table.rows, table.columns) {
                (rows, 2)
                    if rows > 1
                        && table.row_labels.is_none()
                        && table
                            .values
                            .iter()
                            .step_by(2)
                            .all(|name| name.fract() == 0.0) =>
                {
                    let (labels, values) = table
                        .values
                        .chunks(2)
                        .map(|pair| (pair[0].to_string(), pair[1]))
                        .unzip();
                    (vec![rows], values, Some(labels))
                }
                (rows, 1) => (vec![rows], table.values, table.row_labels),
                (rows, columns) => (vec![rows, columns], table.values, table.column_labels),
            }
        }
        _ => Array::from_input(input).map(|array| (array.shape, array.values, None))?,
    };
    let count = states.count();
    if values.len() != count || shape.iter().filter(|&&length| length > 1).count() > 1 {
        let problem = format!(
            "expected one row or column of {count} weights, one for each state, but the shape is {shape:?}"
        );
        return Err(Cause::Invalid(problem).in_file(path));
    }
    let (values, labels) = match labels {
        None => (values, None),
        Some(labels) => {
            let by_name: HashMap<_, _> = labels.iter().zip(&values).collect();
            let names = (0..count).map(|state| states.name(state));
            match names
                .map(|name| by_name.get(&name).map(|&&weight| weight).ok_or(name))
                .collect()
            {
                Ok(ordered) => (ordered, None),
                Err(_) if are_placeholders(&labels) => (values, None),
                Err(_) if states.labels().is_none_or(are_placeholders) => (values, Some(labels)),
                Err(name) => {
                    return Err(Cause::invalid(format!(
                        "no weight is labelled {name:?}, which is a state of the matrix"
                    ))
                    .in_file(path));
                }
            }
        }
    };
    let distribution =
        Distribution::from_weights(values).map_err(|cause| Cause::invalid(cause).in_file(path))?;
    Ok((distribution, labels))
}

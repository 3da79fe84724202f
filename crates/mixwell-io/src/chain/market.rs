//! Matrix Market files (Boisvert, Pozo and Remington 1996).

use std::io::{self, Write};
use std::path::Path;

use mixwell_markov::{MAX_DENSE_STATES, MAX_STATES, MarkovChain, Weights};

use super::{STEP_TIME, declared_step_time};
use crate::{Cause, Place, Result};

const BANNER: &str = "%%MatrixMarket";
/// Starts the comment that holds one state's label.
const LABEL: &str = "% state ";
/// How many states a file may have beyond those that its entries could mention.
const MAX_UNMENTIONED: usize = 1_000_000;

pub(super) fn is_market(text: &str) -> bool {
    text.trim_start()
        .get(..BANNER.len())
        .is_some_and(|start| start.eq_ignore_ascii_case(BANNER))
}

pub(super) fn read(path: &Path, text: &str) -> Result<Weights> {
    let at = |line, problem: String| Cause::Invalid(problem).at(path, Place::Line(line));
    let mut lines = (1..)
        .zip(text.lines().map(str::trim))
        .filter(|(_, line)| !line.is_empty())
        .peekable();
    let (line, banner) = lines
        .next()
        .map(|(line, banner)| (line, banner.to_lowercase()))
        .unwrap_or_default();
    let (is_sparse, has_values, is_symmetric) = match Vec::from_iter(banner.split_whitespace())[..]
    {
        [
            _,
            "matrix",
            layout @ ("coordinate" | "array"),
            field @ ("real" | "double" | "integer" | "unsigned-integer" | "pattern"),
            symmetry @ ("general" | "symmetric"),
        ] => (
            layout == "coordinate",
            field != "pattern",
            symmetry == "symmetric",
        ),
        _ => {
            return Err(at(
                line,
                "expected a real, integer or pattern matrix that is general or symmetric".into(),
            ));
        }
    };

    let (mut labels, mut step_time) = (Vec::new(), None);
    while let Some((_, comment)) = lines.next_if(|(_, line)| line.starts_with('%')) {
        let label = comment.strip_prefix(&format!("{LABEL}{}: ", labels.len() + 1));
        labels.extend(label);
        step_time = step_time.or(declared_step_time(&comment[1..]));
    }
    let (line, sizes) = lines.next().ok_or_else(|| Cause::CutOff.in_file(path))?;
    let sizes: Result<Vec<usize>, _> = sizes.split_whitespace().map(str::parse).collect();
    let (size, claimed) = match (sizes.as_deref(), is_sparse) {
        (Ok([rows, columns, ..]), _) if rows != columns => {
            return Err(at(
                line,
                format!("the matrix is not square: {rows} rows, {columns} columns"),
            ));
        }
        (Ok(&[size, _, entries]), true) if size <= MAX_STATES => (size, entries),
        (Ok(&[size, _]), false) if size <= MAX_DENSE_STATES => (
            size,
            if is_symmetric {
                size * (size + 1) / 2
            } else {
                size * size
            },
        ),
        (Ok([size, _, _]), true) | (Ok([size, _]), false) => {
            let problem = format!(
                "{size} states are past the limit of {MAX_STATES} for a sparse matrix and {MAX_DENSE_STATES} for a dense one"
            );
            return Err(Cause::TooLarge(problem).at(path, Place::Line(line)));
        }
        _ => {
            return Err(at(
                line,
                "expected the numbers of rows and columns, and of entries if it is sparse".into(),
            ));
        }
    };
    if size > claimed.saturating_mul(2).saturating_add(MAX_UNMENTIONED) {
        return Err(at(
            line,
            format!("{size} states cannot be described by {claimed} entries"),
        ));
    }

    let mut dense_order = (0..size).flat_map(|column| {
        (if is_symmetric { column } else { 0 }..size).map(move |row| (row, column))
    });
    let (mut triplets, mut count) = (Vec::new(), 0);
    for (line, entry) in lines.filter(|(_, line)| !line.starts_with('%')) {
        count += 1;
        let mut fields = entry.split_whitespace();
        let mut index = || {
            fields
                .next()?
                .parse::<usize>()
                .ok()?
                .checked_sub(1)
                .filter(|&index| index < size)
        };
        let place = if is_sparse {
            index().zip(index())
        } else {
            dense_order.next()
        };
        let value = if has_values {
            fields
                .next()
                .and_then(|field| fast_float2::parse(field).ok())
        } else {
            Some(1.0)
        };
        match (place, value, fields.next()) {
            _ if count > claimed => {
                return Err(at(
                    line,
                    format!("there are more than the {claimed} entries that the header declares"),
                ));
            }
            (Some((row, column)), Some(value), None) => {
                triplets.push((row, column, value));
                if is_symmetric && row != column {
                    triplets.push((column, row, value));
                }
            }
            _ if is_sparse => {
                return Err(at(
                    line,
                    format!(
                        "expected a row and a column from 1 to {size}{}",
                        if has_values { ", and a number" } else { "" }
                    ),
                ));
            }
            _ => return Err(at(line, "expected one number".into())),
        }
    }
    if count < claimed {
        return Err(Cause::CutOff.in_file(path));
    }
    let weights = match is_sparse {
        true => Weights::from_triplets(size, triplets),
        false => {
            let mut values = vec![0.0; size * size];
            triplets
                .into_iter()
                .for_each(|(row, column, value)| values[row * size + column] = value);
            Weights::from_row_major(size, values)
        }
    };
    let labelled = weights.and_then(|weights| {
        if labels.len() == size {
            weights.with_labels(labels)
        } else {
            Ok(weights)
        }
    });
    Ok(labelled
        .map_err(|cause| Cause::invalid(cause).in_file(path))?
        .with_step_time(step_time.unwrap_or(1.0)))
}

pub(super) fn write(sink: &mut dyn Write, chain: &MarkovChain) -> io::Result<()> {
    writeln!(sink, "{BANNER} matrix coordinate real general")?;
    if chain.step_time() != 1.0 {
        writeln!(sink, "% {STEP_TIME}{}", chain.step_time())?;
    }
    for (number, label) in (1..).zip(chain.states().labels().unwrap_or_default()) {
        writeln!(
            sink,
            "{LABEL}{number}: {}",
            label.replace(char::is_control, " ")
        )?;
    }
    writeln!(
        sink,
        "{0} {0} {1}",
        chain.size(),
        chain.transitions().count()
    )?;
    chain
        .transitions()
        .try_for_each(|(from, to, p)| writeln!(sink, "{} {} {p:?}", from + 1, to + 1))
}

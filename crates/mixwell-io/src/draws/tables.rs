//! Draws in delimited text: a row for each draw and a column for each parameter.

use std::collections::HashMap;

use super::{DrawSet, DrawsNote, DrawsOptions, repeated, stan};
use crate::{Cause, Layout, Place, Result, Table, TextTable};

/// Names are compared in lower case, without their punctuation: `.chain`, `chain__`, `Chain ID`.
const CHAIN_NAMES: [&str; 5] = ["chain", "chainid", "chainidx", "chainindex", "chainnumber"];
const COUNTER_NAMES: [&str; 7] = [
    "draw",
    "iteration",
    "iter",
    "step",
    "sample",
    "index",
    "sweep",
];

pub(super) fn is_one_of(name: &str, known: &[&str]) -> bool {
    let bare = name.replace(['.', '_', '-', ' '], "").to_lowercase();
    known.contains(&&*bare)
}

/// A chain's label, and the rows that hold its draws.
type Group = (String, Vec<usize>);

pub(super) fn read(mut text: TextTable, options: &DrawsOptions) -> Result<DrawSet> {
    let run = stan::Run::of(&text)?;
    let (mut table, cut_line) = numbers(&mut text, run.is_some())?;
    let (path, corner) = (text.path().to_owned(), corner(&text, &table));
    drop(text);
    let in_file = |cause: Cause| cause.in_file(&path);
    let names = table.column_labels.take();
    let names = names.unwrap_or_else(|| (0..table.columns).map(|k| k.to_string()).collect());
    if let Some(name) = repeated(&names) {
        return Err(in_file(Cause::invalid(format!(
            "two columns are named {name:?}"
        ))));
    }

    // A named column that is not numbers would otherwise be lost as row labels.
    let is_index = ["", "Unnamed: 0"].contains(&&*corner) || is_one_of(&corner, &COUNTER_NAMES);
    let is_chain = |name: &str| match &options.chain_column {
        Some(wanted) => name == wanted,
        None => is_one_of(name, &CHAIN_NAMES),
    };
    if let Some(labels) = table
        .row_labels
        .as_ref()
        .filter(|_| !is_index && !is_chain(&corner))
    {
        let problem = format!(
            "column {corner:?} holds text such as {:?}; remove it, or name it as the column that tells chains apart",
            labels[0]
        );
        return Err(Cause::Ambiguous(problem).at(&path, Place::Line(table.lines[0])));
    }

    let mut set = if let Some(run) = run {
        let warmup = run.warmup_rows(&table).map_err(in_file)?;
        let chain = [(String::new(), warmup..table.rows)];
        let found = table.rows - warmup;
        let unfinished = run.planned_draws.filter(|&planned| found < planned);
        let note = |planned| DrawsNote::Unfinished {
            path: path.clone(),
            found,
            planned,
        };
        DrawSet {
            notes: unfinished.map(note).into_iter().collect(),
            warmup_dropped: warmup,
            ..DrawSet::of_file(&path, names, table.values, chain.into_iter())
        }
    } else {
        let chain_column = names.iter().position(|name| is_chain(name));
        let mut groups = match (chain_column, &table.row_labels, &options.chain_column) {
            (Some(column), ..) => group_by_column(&table, column)?,
            (None, Some(labels), _) if is_chain(&corner) => group(labels, String::clone),
            (None, _, Some(name)) => Err(in_file(Cause::invalid(format!(
                "no column is named {name:?}"
            ))))?,
            (None, Some(labels), _) if let Some(label) = repeated(labels) => {
                return Err(in_file(unnamed_chains(format!(
                    "the row label {label:?} is repeated"
                ))));
            }
            _ => vec![(String::new(), (0..table.rows).collect())],
        };
        let mut columns = Vec::new();
        for column in (0..table.columns).filter(|&column| Some(column) != chain_column) {
            if !(is_one_of(&names[column], &COUNTER_NAMES)
                && order_by(&table, column, &mut groups)?)
            {
                columns.push(column);
            }
        }
        let mut end = 0;
        let chains = groups.iter().map(|(label, rows)| {
            end += rows.len();
            (label.clone(), end - rows.len()..end)
        });
        let names = columns
            .iter()
            .map(|&column| names[column].clone())
            .collect();
        DrawSet::of_file(&path, names, select(table, &groups, &columns), chains)
    };
    set.notes
        .extend(cut_line.map(|line| DrawsNote::CutLine { path, line }));
    Ok(set)
}

/// The numbers, and the line that was left out because it is cut off.
///
/// Stan ends every line, so one without an end is cut, though perhaps only inside its last number.
/// People often leave the last line open, so in their files it is cut only if it cannot be read.
fn numbers(text: &mut TextTable, ends_every_line: bool) -> Result<(Table, Option<usize>)> {
    let layout = Layout::new().missing_as_nan();
    let cut_line = ends_every_line
        .then(|| text.drop_unfinished_line())
        .flatten();
    match text.numbers(layout) {
        Ok(table) => Ok((table, cut_line)),
        Err(error) => match (&error.place, text.drop_unfinished_line()) {
            (&Place::Line(line), Some(last)) if line == last => {
                Ok((text.numbers(layout)?, Some(last)))
            }
            _ => Err(error),
        },
    }
}

/// The name above the row labels, if there is one.
fn corner(text: &TextTable, table: &Table) -> String {
    let header = text
        .rows()
        .take_while(|row| row.line < table.lines[0])
        .last();
    let header = header.filter(|row| row.cells.len() > table.columns);
    header.map_or_default(|row| row.label(0).into())
}

fn unnamed_chains(evidence: String) -> Cause {
    Cause::Ambiguous(format!(
        "{evidence}; if the file holds several chains, name the column that tells them apart"
    ))
}

fn column_of(table: &Table, column: usize) -> impl Iterator<Item = f64> + Clone {
    table.values[column..]
        .iter()
        .step_by(table.columns)
        .copied()
}

/// Groups rows by key, in order of first appearance.
fn group<K: Copy + Eq + std::hash::Hash>(
    keys: impl IntoIterator<Item = K>,
    label: impl Fn(K) -> String,
) -> Vec<Group> {
    let (mut places, mut groups) = (HashMap::new(), Vec::<Group>::new());
    for (row, key) in keys.into_iter().enumerate() {
        let place = *places.entry(key).or_insert_with(|| {
            groups.push((label(key), Vec::new()));
            groups.len() - 1
        });
        groups[place].1.push(row);
    }
    groups
}

fn group_by_column(table: &Table, column: usize) -> Result<Vec<Group>> {
    match column_of(table, column).position(|value| value.fract() != 0.0) {
        Some(row) => Err(table.error_at(
            row,
            column,
            Cause::invalid("a chain's number must be a whole number"),
        )),
        None => Ok(group(
            column_of(table, column).map(|value| value as i64),
            |key| key.to_string(),
        )),
    }
}

/// If `column` numbers each chain's draws, puts their rows in its order and returns true.
fn order_by(table: &Table, column: usize, groups: &mut [Group]) -> Result<bool> {
    if column_of(table, column).any(|value| value.fract() != 0.0) {
        return Ok(false);
    }
    let value = |row: usize| table.values[row * table.columns + column];
    let mut ordered = Vec::new();
    for (_, rows) in &*groups {
        let mut sorted = rows.clone();
        sorted.sort_by(|&a, &b| value(a).total_cmp(&value(b)));
        if let Some(pair) = sorted
            .windows(2)
            .find(|pair| value(pair[0]) == value(pair[1]))
        {
            // A discrete parameter may have a counter's name, but it does not climb steadily.
            let climbs = rows
                .windows(2)
                .filter(|pair| value(pair[0]) <= value(pair[1]))
                .count();
            let steps = sorted.chunk_by(|&a, &b| value(a) == value(b)).count();
            if steps >= 8 && 10 * climbs >= 9 * rows.len() {
                let evidence = format!("draw {} is repeated", value(pair[1]));
                return Err(table.error_at(pair[1], column, unnamed_chains(evidence)));
            }
            return Ok(false);
        }
        ordered.push(sorted);
    }
    for (group, rows) in groups.iter_mut().zip(ordered) {
        group.1 = rows;
    }
    Ok(true)
}

/// The values of `columns`, group after group. They are moved in place if the rows are in order.
fn select(table: Table, groups: &[Group], columns: &[usize]) -> Vec<f64> {
    let (mut values, width) = (table.values, table.columns);
    let rows = groups.iter().flat_map(|(_, rows)| rows);
    let places = rows
        .clone()
        .flat_map(|row| columns.iter().map(move |column| row * width + column));
    if !rows.is_sorted() {
        return places.map(|place| values[place]).collect();
    }
    if columns.len() < width {
        places
            .enumerate()
            .for_each(|(to, from)| values[to] = values[from]);
        values.truncate(table.rows * columns.len());
    }
    values
}

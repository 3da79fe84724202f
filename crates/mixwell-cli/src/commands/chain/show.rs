//! Chains as text for people.

use std::fmt;

use mixwell::markov::{MarkovChain, States};

use crate::report;

/// The most states that get a line each.
const MOST_ROWS: usize = 30;
/// The most states that get a column each.
pub(super) const MOST_COLUMNS: usize = 10;

/// Six significant digits.
pub(super) fn number(value: f64) -> String {
    match format!("{value:.5e}").parse().unwrap_or(value) {
        f64::INFINITY => "infinite".into(),
        rounded if rounded == 0.0 || (1e-4..1e6).contains(&rounded.abs()) => {
            (rounded + 0.0).to_string()
        }
        rounded => format!("{rounded:e}"),
    }
}

pub(super) fn counted(count: usize, one: &str, several: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { several })
}

pub(super) fn yes_or_no(answer: bool) -> String {
    if answer { "yes" } else { "no" }.into()
}

/// A line for each state, or for those with the largest values in the first column.
pub(super) fn by_state(states: &States, columns: &[(&str, &[f64])]) -> String {
    let mut shown: Vec<_> = (0..states.count()).collect();
    if shown.len() > MOST_ROWS {
        let values = columns[0].1;
        shown.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
        shown.truncate(MOST_ROWS / 3);
    }
    let header: Vec<_> = ["state"]
        .into_iter()
        .chain(columns.iter().map(|column| column.0))
        .collect();
    let row = |&state: &usize| {
        [states.name(state)]
            .into_iter()
            .chain(columns.iter().map(|column| number(column.1[state])))
            .collect()
    };
    let table = report::table(&header, shown.iter().map(row));
    match states.count() - shown.len() {
        0 => table,
        hidden => format!("{table}\nand {hidden} states with no more than these; --json lists all"),
    }
}

/// The matrix under `title`, with `cell(from, to)` in each place, if it fits a screen.
pub(super) fn matrix(
    chain: &MarkovChain,
    title: &str,
    cell: impl Fn(usize, usize) -> String,
) -> String {
    if chain.size() > MOST_COLUMNS {
        return "The matrix is too large to show; use --out or --json.".into();
    }
    let names: Vec<_> = (0..chain.size())
        .map(|state| chain.states().name(state))
        .collect();
    let header: Vec<_> = [title]
        .into_iter()
        .chain(names.iter().map(String::as_str))
        .collect();
    let row = |(from, name): (usize, &String)| {
        [name.clone()]
            .into_iter()
            .chain((0..names.len()).map(|to| cell(from, to)))
            .collect()
    };
    report::table(&header, names.iter().enumerate().map(row))
}

pub(super) fn probabilities(chain: &MarkovChain) -> String {
    matrix(chain, "from \\ to", |from, to| {
        number(chain.probability(from, to))
    })
}

/// Writes blocks of text with an empty line between them, and then the warnings.
pub(super) fn blocks(
    f: &mut fmt::Formatter<'_>,
    blocks: &[String],
    warnings: &[String],
) -> fmt::Result {
    blocks
        .iter()
        .filter(|block| !block.is_empty())
        .try_for_each(|block| writeln!(f, "{block}\n"))?;
    warnings
        .iter()
        .try_for_each(|warning| writeln!(f, "note: {}", report::printable(warning)))
}

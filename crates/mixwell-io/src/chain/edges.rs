//! Edge lists: a row for each move, with where it starts, where it ends and perhaps a weight.

use std::borrow::Cow;

use mixwell_markov::Weights;

use super::text::{SAMPLE, find_column, split_names, state_name, usual_width};
use crate::{Cause, Place, Result, Row, Separator, TextTable};

const FROM: [&str; 7] = [
    "from",
    "source",
    "src",
    "origin",
    "from_state",
    "fromnodeid",
    "row",
];
const TO: [&str; 9] = [
    "to",
    "target",
    "dst",
    "dest",
    "destination",
    "to_state",
    "tonodeid",
    "col",
    "column",
];
const WEIGHT: [&str; 8] = [
    "weight",
    "probability",
    "prob",
    "p",
    "count",
    "n",
    "freq",
    "value",
];

/// Where the parts of an edge list are.
pub(super) struct Columns {
    /// The rows above the first edge.
    skipped: usize,
    from: usize,
    to: usize,
    weight: Option<usize>,
    width: usize,
    /// Whether a header says that this is an edge list.
    pub(super) is_named: bool,
    /// Whether there are too many rows for a matrix this narrow.
    pub(super) is_long: bool,
}

impl Columns {
    /// The layout of `table` as an edge list, if it can be one. It sets the separator.
    pub(super) fn find(table: &mut TextTable) -> Option<Self> {
        split_names(
            table,
            &[
                Separator::Tab,
                Separator::Semicolon,
                Separator::Comma,
                Separator::Spaces,
            ],
        );
        let sample: Vec<_> = table.rows().take(SAMPLE).collect();
        let named = sample.iter().enumerate().find_map(|(index, row)| {
            Some((index, find_column(row, &FROM)?, find_column(row, &TO)?))
        });
        let (width, is_long) = (usual_width(&sample), sample.len() > 8);
        // A matrix whose states have such names repeats them down its first column.
        let is_header = |&(index, from, _): &(usize, usize, usize)| {
            sample
                .get(index + 1)
                .is_none_or(|next| next.cells[0] != sample[index].cells[from])
        };
        if let Some((index, from, to)) = named.filter(is_header) {
            let header = &sample[index];
            // R leaves the row names out of its header.
            let offset = width
                .checked_sub(header.cells.len())
                .filter(|&offset| offset <= 1)?;
            let mut others = (0..header.cells.len())
                .filter(|&at| at != from && at != to && !header.cells[at].is_empty());
            let weight = find_column(header, &WEIGHT)
                .or(others.next())
                .map(|at| at + offset);
            let is_clear = find_column(header, &WEIGHT).is_some() || others.next().is_none();
            return is_clear.then_some(Self {
                skipped: index + 1,
                from: from + offset,
                to: to + offset,
                weight,
                width,
                is_named: true,
                is_long,
            });
        }
        let is_number = |row: &Row<'_>, at: usize| number(table, row, at).is_ok();
        let last = sample.last()?;
        let is_edge = |row: &Row<'_>| {
            row.cells.len() == width && is_number(row, width - 1) == is_number(last, width - 1)
        };
        let skipped = sample.iter().position(is_edge)?;
        let (above, edges) = sample.split_at(skipped);
        // A first row that names a state is a damaged edge, not a title.
        let names_state = |row: &Row<'_>| {
            edges
                .iter()
                .any(|edge| edge.cells.iter().take(2).any(|cell| *cell == row.cells[0]))
        };
        let skipped = above.iter().position(names_state).unwrap_or(skipped);
        let is_fraction = |row: &Row<'_>| {
            (0..2).any(|at| number(table, row, at).is_ok_and(|value| value.fract() != 0.0))
        };
        let fits = matches!(width, 2 | 3) && !edges.iter().any(is_fraction);
        fits.then_some(Self {
            skipped,
            from: 0,
            to: 1,
            weight: (width == 3).then_some(2),
            width,
            is_named: false,
            is_long,
        })
    }

    pub(super) fn read(&self, table: &TextTable) -> Result<Weights> {
        let mut failure = Ok(());
        let (mut rows, mut row) = (table.rows().after(self.skipped), Row::default());
        let edges = std::iter::from_fn(|| rows.read(&mut row).then(|| self.edge(table, &row)));
        let weights = Weights::from_edges(
            edges.map_while(|edge| edge.map_err(|error| failure = Err(error)).ok()),
        );
        failure?;
        weights.map_err(|cause| Cause::invalid(cause).in_file(table.path()))
    }

    fn edge<'a>(
        &self,
        table: &TextTable,
        row: &Row<'a>,
    ) -> Result<(Cow<'a, str>, Cow<'a, str>, f64)> {
        let weight = self.weight.map_or(Ok(1.0), |at| number(table, row, at));
        let (from, to) = (state_name(row, self.from), state_name(row, self.to));
        let problem = match weight {
            _ if row.cells.len() > self.width => format!(
                "this row has {} cells, where an edge has {}",
                row.cells.len(),
                self.width
            ),
            _ if from.is_empty() || to.is_empty() => "an edge needs the names of two states".into(),
            Ok(weight) if !(weight >= 0.0 && weight.is_finite()) => {
                format!("the weight {weight} must be finite and not negative")
            }
            weight => return Ok((from, to, weight?)),
        };
        Err(Cause::Invalid(problem).at(table.path(), Place::Line(row.line)))
    }
}

/// A cell's number. The table judged its decimal mark before it was known to be split at
/// semicolons, beside which a comma is always that mark.
fn number(table: &TextTable, row: &Row<'_>, at: usize) -> Result<f64> {
    table.number(row, at).or_else(|error| {
        let cell = row
            .cells
            .get(at)
            .filter(|_| table.separator() == Separator::Semicolon);
        cell.and_then(|cell| cell.replacen(',', ".", 1).parse().ok())
            .ok_or(error)
    })
}

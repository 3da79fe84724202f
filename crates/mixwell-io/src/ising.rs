//! Ising, QUBO and max-cut problems as lists of edges, G-set files included.

use std::collections::HashSet;
use std::path::Path;

use mixwell_ebm::ising::{Ising, Problem};

use crate::{Cause, Error, Place, Result, Row, Separator, TextTable};

/// The most rows of titles and column names above the edges.
const MAX_TITLES: usize = 16;
/// The names that mark the column of weights, where it is not the last.
const WEIGHT_NAMES: [&str; 6] = ["weight", "w", "coupling", "value", "bias", "cost"];

/// Reads rows `i j weight`, or `i j` for weights of 1, below an optional row `vertices edges`.
///
/// Vertices count from 0 if any is 0, and from 1 otherwise. [`Problem`] says what the weights mean.
/// Where `problem` is `None`, it is the one that the file declares; or else max-cut for a G-set file,
/// which has that first row and no row with `i = j`; or else Ising. The limits are those of [`Ising`].
pub fn read_ising(path: impl AsRef<Path>, problem: Option<Problem>) -> Result<Ising> {
    from_table(&TextTable::read(path)?, problem)
}

/// As [`read_ising`], for the text of a file already read. `path` names it in errors.
pub fn parse_ising(text: &str, path: impl AsRef<Path>, problem: Option<Problem>) -> Result<Ising> {
    from_table(&TextTable::from_text(path.as_ref(), text.into())?, problem)
}

fn from_table(table: &TextTable, problem: Option<Problem>) -> Result<Ising> {
    let mut list = EdgeList::read(table)?;
    let sites = list.renumber()?;
    let is_gset = list.counts.is_some() && list.edges.iter().all(|edge| edge.0 != edge.1);
    let problem = match (problem, list.declared) {
        (Some(asked), Some(declared)) if asked != declared => {
            let fault = format!("the file declares itself {declared}, and not {asked}");
            return Err(Cause::invalid(fault).in_file(table.path()));
        }
        (Some(problem), _) | (_, Some(problem)) => problem,
        _ if is_gset => Problem::MaxCut,
        _ => Problem::Ising,
    };
    if problem != Problem::Qubo && list.declared.is_none() && is_mirrored(&list.edges) {
        let fault = "every edge is listed in both directions, so its weight may count once or twice; list each edge once";
        return Err(Cause::Ambiguous(fault.into()).in_file(table.path()));
    }
    // Only dimod's files declare Ising, and its energy has the opposite sign.
    let sign = if list.declared == Some(Problem::Ising) {
        -1.0
    } else {
        1.0
    };
    let terms = list
        .edges
        .into_iter()
        .map(|(i, j, weight)| (i, j, sign * weight));
    Ising::from_terms(problem, sites, terms)
        .map_err(|cause| Cause::invalid(cause).in_file(table.path()))
}

type Edge = (usize, usize, f64);

/// What a file says of its own size.
#[derive(Clone, Copy)]
struct Counts {
    line: usize,
    vertices: usize,
    edges: usize,
}

struct EdgeList<'a> {
    table: &'a TextTable,
    declared: Option<Problem>,
    counts: Option<Counts>,
    /// Whether the format itself counts vertices from 0.
    starts_at_zero: bool,
    /// The column of weights, if a row of names shows that there is one.
    weights: Option<usize>,
    edges: Vec<Edge>,
    /// The highest vertex, and its line.
    highest: (usize, usize),
}

impl<'a> EdgeList<'a> {
    fn read(table: &'a TextTable) -> Result<Self> {
        let declared = table.comments().find_map(|(_, text)| {
            match text
                .trim()
                .strip_prefix("vartype")?
                .trim_start_matches([' ', '=', ':'])
            {
                "BINARY" => Some(Problem::Qubo),
                "SPIN" => Some(Problem::Ising),
                _ => None,
            }
        });
        let mut list = Self {
            table,
            declared,
            counts: None,
            starts_at_zero: declared.is_some(),
            weights: None,
            edges: Vec::new(),
            highest: (0, 0),
        };
        // Lines that start with `c` are the comments of qbsolv and DIMACS.
        let mut rows = table
            .rows()
            .filter(|row| row.text.split_whitespace().next() != Some("c"))
            .peekable();
        for _ in 0..MAX_TITLES {
            let Some(title) = rows.next_if(|row| list.is_title(row)) else {
                break;
            };
            list.read_title(&title)?;
        }
        let Some(first) = rows.next() else {
            return Err(
                Cause::invalid("there are no rows of the form `i j weight`").in_file(table.path())
            );
        };
        // Names of columns may stand between the counts and the edges.
        let names = rows.next_if(|row| {
            first.cells.len() == 2
                && (0..row.cells.len()).all(|index| table.number(row, index).is_err())
        });
        let is_under_names = list.weights.is_some();
        names.iter().try_for_each(|row| list.read_title(row))?;
        let width = match list.weights {
            Some(_) => 3,
            None => rows.peek().unwrap_or(&first).cells.len(),
        };
        if first.cells.len() == 2
            && list.counts.is_none()
            && !is_under_names
            && (width != 2 || list.counts_pairs(&first))
        {
            list.counts = Some(Counts {
                line: first.line,
                vertices: list.vertex(&first, 0)?,
                edges: list.whole(&first, 1, Ising::MAX_TERMS, "edges")?,
            });
        } else {
            list.push(&first, width)?;
        }
        rows.try_for_each(|row| list.push(&row, width))?;
        Ok(list)
    }

    /// A row with one bad cell must not pass for a title, or its edge would be lost.
    fn is_title(&self, row: &Row<'_>) -> bool {
        let is_number = |index: &usize| self.table.number(row, *index).is_ok();
        let (length, numbers) = (
            row.cells.len(),
            (0..row.cells.len()).filter(is_number).count(),
        );
        !is_number(&0) && (length > 3 || numbers == 0 || numbers == 1 && length == 3)
    }

    /// Takes the names of three columns, or the counts in qbsolv's
    /// `p qubo topology variables diagonals couplers`.
    fn read_title(&mut self, row: &Row<'_>) -> Result<()> {
        let is_weight = |cell: &str| {
            WEIGHT_NAMES
                .iter()
                .any(|name| cell.eq_ignore_ascii_case(name))
        };
        // Spaces split any title into words, so there only a known name counts.
        let last = (self.table.separator() != Separator::Spaces).then_some(2);
        let named = row.cells.iter().rposition(|cell| is_weight(cell));
        self.weights = named.or(last).filter(|_| row.cells.len() == 3);
        if let [p, qubo, _, _, _, _] = &row.cells[..]
            && p == "p"
            && qubo == "qubo"
        {
            let count = |index| self.whole(row, index, Ising::MAX_TERMS, "terms");
            self.counts = Some(Counts {
                line: row.line,
                vertices: self.vertex(row, 3)?,
                edges: count(4)? + count(5)?,
            });
            (self.declared, self.starts_at_zero) = (Some(Problem::Qubo), true);
        }
        Ok(())
    }

    /// Whether `first`, among rows of two cells, gives the number of the others and bounds their vertices.
    fn counts_pairs(&self, first: &Row<'_>) -> bool {
        let number = |row: &Row<'_>, index| self.table.number(row, index).ok();
        let others = self.table.rows().filter(|row| row.line > first.line);
        let ends = others.filter_map(|row| Some(number(&row, 0)?.max(number(&row, 1)?)));
        let (count, highest) = ends.fold((0.0, 0.0), |(count, highest), end| {
            (count + 1.0, end.max(highest))
        });
        number(first, 1) == Some(count) && number(first, 0) >= Some(highest)
    }

    fn push(&mut self, row: &Row<'_>, width: usize) -> Result<()> {
        let length = row.cells.len();
        if !(2..=3).contains(&length) || length != width {
            let form = if width == 2 { "i j" } else { "i j weight" };
            let fault = format!("this row has a length of {length}, where an edge is `{form}`");
            return Err(Cause::invalid(fault).at(self.table.path(), Place::Line(row.line)));
        }
        let column = self.weights.unwrap_or(2);
        let end = |index: usize| self.vertex(row, index + usize::from(column <= index));
        let (i, j) = (end(0)?, end(1)?);
        let weight = if width == 2 {
            1.0
        } else {
            self.table.number(row, column)?
        };
        if weight.is_nan() || weight.abs() > Ising::MAX_WEIGHT {
            let fault = format!(
                "the weight {weight:e} is not a number of size at most {:e}",
                Ising::MAX_WEIGHT
            );
            return Err(self.at_cell(row, column, Cause::invalid(fault)));
        }
        if self.edges.len() == Ising::MAX_TERMS {
            let fault = format!("the limit is {} edges", Ising::MAX_TERMS);
            return Err(Cause::TooLarge(fault).at(self.table.path(), Place::Line(row.line)));
        }
        if i.max(j) > self.highest.0 {
            self.highest = (i.max(j), row.line);
        }
        self.starts_at_zero |= i.min(j) == 0;
        self.edges.push((i, j, weight));
        Ok(())
    }

    fn vertex(&self, row: &Row<'_>, index: usize) -> Result<usize> {
        self.whole(row, index, Ising::MAX_SITES, "vertices")
    }

    fn whole(&self, row: &Row<'_>, index: usize, most: usize, what: &str) -> Result<usize> {
        let cause = match self.table.number(row, index)? {
            value if value > most as f64 => Cause::TooLarge(format!(
                "{} is over the limit of {most} {what}",
                row.cells[index]
            )),
            value if value == value as usize as f64 => return Ok(value as usize),
            value => Cause::invalid(format!(
                "{value} cannot number {what}: it is not a whole number from 0"
            )),
        };
        Err(self.at_cell(row, index, cause))
    }

    fn at_cell(&self, row: &Row<'_>, index: usize, cause: Cause) -> Error {
        cause.at(
            self.table.path(),
            Place::Cell {
                line: row.line,
                column: index + 1,
            },
        )
    }

    /// Counts the vertices from 0, checks the file's own counts, and returns the number of vertices.
    fn renumber(&mut self) -> Result<usize> {
        let first = usize::from(!self.starts_at_zero);
        for edge in &mut self.edges {
            (edge.0, edge.1) = (edge.0 - first, edge.1 - first);
        }
        let (highest, highest_line) = self.highest;
        let Some(Counts {
            line,
            vertices,
            edges,
        }) = self.counts
        else {
            return Ok(highest + 1 - first);
        };
        let (line, fault) = if edges != self.edges.len() {
            (
                line,
                format!(
                    "this row announces {edges} edges, but {} follow",
                    self.edges.len()
                ),
            )
        } else if highest >= vertices + first && edges > 0 {
            (
                highest_line,
                format!(
                    "there is no vertex {highest}: line {line} announces {vertices}, and they count from {first}"
                ),
            )
        } else {
            return Ok(vertices);
        };
        Err(Cause::invalid(fault).at(self.table.path(), Place::Line(line)))
    }
}

/// Whether there are edges, and each has its reverse with the same weight, as in a symmetric matrix.
fn is_mirrored(edges: &[Edge]) -> bool {
    let pairs = edges.iter().filter(|edge| edge.0 != edge.1);
    let upward = pairs.clone().filter(|edge| edge.0 < edge.1).count();
    if upward == 0 || 2 * upward != pairs.clone().count() {
        return false;
    }
    let listed: HashSet<_> = pairs
        .map(|&(i, j, weight)| (i, j, weight.to_bits()))
        .collect();
    listed
        .iter()
        .all(|&(i, j, weight)| listed.contains(&(j, i, weight)))
}

//! Writing chains and their paths.

use std::io;
use std::path::Path;

use mixwell_markov::{MarkovChain, States};

use super::{STEP_TIME, market};
use crate::{Cause, CsvWriter, Result, extension, write_atomically, write_csv, write_npy};

/// Past this many states, a sparse chain is written to CSV as an edge list.
const MAX_TABLE_STATES: usize = 1024;
/// The most states of a path in a `.npy` file, which is held in memory.
const MAX_ARRAY_PATH: u64 = 250_000_001;

/// A format in which a chain can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChainFormat {
    /// `.csv`: a labelled table, or an edge list for a large sparse chain.
    Csv,
    /// `.mtx`: Matrix Market, with the labels and step time in comments.
    MatrixMarket,
    /// `.npy`: a dense array, with no labels or step time.
    Npy,
    /// `.dot` or `.gv`: a state diagram for Graphviz.
    Graphviz,
}

impl ChainFormat {
    /// The format that a file's extension asks for.
    pub fn of(path: impl AsRef<Path>) -> Result<Self> {
        match &*extension(&path) {
            "csv" | "txt" | "" => Ok(Self::Csv),
            "mtx" => Ok(Self::MatrixMarket),
            "npy" => Ok(Self::Npy),
            "dot" | "gv" => Ok(Self::Graphviz),
            _ => Err(
                Cause::Unsupported("a chain is written as .csv, .mtx, .npy or .dot".into())
                    .in_file(path),
            ),
        }
    }
}

/// Writes a chain in the [`ChainFormat`] of the file's extension.
pub fn write_chain(path: impl AsRef<Path>, chain: &MarkovChain) -> Result<()> {
    let path = path.as_ref();
    match ChainFormat::of(path)? {
        ChainFormat::Csv if chain.is_sparse() && chain.size() > MAX_TABLE_STATES => {
            write_csv(path, |csv| edge_list(csv, chain))
        }
        ChainFormat::Csv => write_csv(path, |csv| table(csv, chain)),
        ChainFormat::MatrixMarket => write_atomically(path, |sink| market::write(sink, chain)),
        ChainFormat::Graphviz => write_atomically(path, |sink| write!(sink, "{}", chain.diagram())),
        ChainFormat::Npy => {
            let matrix = chain
                .to_dmatrix()
                .map_err(|cause| Cause::invalid(cause).in_file(path))?;
            write_npy(path, &[chain.size(); 2], matrix.transpose().as_slice())
        }
    }
}

/// The first cell of a header: the step time, unless that is 1.
fn corner(chain: &MarkovChain) -> Option<String> {
    (chain.step_time() != 1.0).then(|| format!("{STEP_TIME}{}", chain.step_time()))
}

fn table(csv: &mut CsvWriter<'_>, chain: &MarkovChain) -> io::Result<()> {
    let (states, corner) = (0..chain.size(), corner(chain));
    let has_labels = chain.states().labels().is_some() || corner.is_some();
    if has_labels {
        csv.label(&corner.unwrap_or_default())?;
        csv.label_row(states.clone().map(|state| chain.states().name(state)))?;
    }
    states.clone().try_for_each(|from| {
        if has_labels {
            csv.label(&chain.states().name(from))?;
        }
        csv.number_row(states.clone().map(|to| chain.probability(from, to)))
    })
}

fn edge_list(csv: &mut CsvWriter<'_>, chain: &MarkovChain) -> io::Result<()> {
    if let Some(title) = corner(chain) {
        csv.label_row([title])?;
    }
    csv.label_row(["from", "to", "probability"])?;
    chain.transitions().try_for_each(|(from, to, p)| {
        state(csv, chain.states(), from)?;
        state(csv, chain.states(), to)?;
        csv.number_row([p])
    })
}

fn state(csv: &mut CsvWriter<'_>, states: &States, state: usize) -> io::Result<()> {
    match states.labels().and_then(|labels| labels.get(state)) {
        Some(label) => csv.label(label),
        None => csv.integer(state as i64),
    }
}

/// Writes a path of `length` states, which `produce` passes in pieces to the function that it is
/// lent, and returns what `produce` does. A `.npy` file gets indices, and any other a column of names.
pub fn write_path<T>(
    path: impl AsRef<Path>,
    states: &States,
    length: u64,
    produce: impl FnOnce(&mut Recorder<'_>) -> mixwell_markov::Result<T>,
) -> Result<T> {
    let path = path.as_ref();
    if extension(path) != "npy" {
        let mut produced = None;
        write_csv(path, |csv| {
            csv.label_row(["state"])?;
            let mut write =
                |&index: &u32| state(csv, states, index as usize).and_then(|()| csv.end_row());
            let outcome = produce(&mut |piece| {
                piece
                    .iter()
                    .try_for_each(&mut write)
                    .map_err(|cause| mixwell_core::Error::user(cause).into())
            });
            produced = Some(outcome.map_err(io::Error::other)?);
            Ok(())
        })?;
        return Ok(produced.expect("a file that was written ran its writer"));
    }
    if length > MAX_ARRAY_PATH {
        let problem = format!(
            "a path of {length} states is past the limit of {MAX_ARRAY_PATH} for .npy; write .csv or .csv.gz"
        );
        return Err(Cause::TooLarge(problem).in_file(path));
    }
    let mut values =
        crate::limits::with_capacity(length as usize).map_err(|cause| cause.in_file(path))?;
    let produced = produce(&mut |piece| {
        values.extend(piece.iter().copied().map(f64::from));
        Ok(())
    });
    let produced = produced.map_err(|cause| Cause::invalid(cause).in_file(path))?;
    write_npy(path, &[values.len()], &values).map(|()| produced)
}

type Recorder<'a> = dyn FnMut(&[u32]) -> mixwell_markov::Result<()> + 'a;

//! Draws from Markov chains, and importance weights.

mod arrays;
mod stan;
mod tables;
mod weights;
mod write;

use std::ops::Range;
use std::path::{Path, PathBuf};

use mixwell_diagnostics::Draws;

use crate::{Archive, Cause, Format, Input, Result, TextTable};
pub use arrays::Axis;
pub use weights::read_log_weights;
pub use write::{write_draws, write_stan_csv};

/// What a caller knows about files of draws.
#[derive(Clone, Debug, Default)]
pub struct DrawsOptions {
    chain_column: Option<String>,
    key: Option<String>,
    axes: Option<Vec<Axis>>,
}

impl DrawsOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the column of a table that says which chain a row belongs to.
    pub fn chain_column(self, name: &str) -> Self {
        Self {
            chain_column: Some(name.into()),
            ..self
        }
    }

    /// Names the one array or column to read, of several that might hold the values.
    pub fn key(self, key: &str) -> Self {
        Self {
            key: Some(key.into()),
            ..self
        }
    }

    /// Says what an array's first axes are. Any further ones index parameters.
    pub fn axes(self, axes: &[Axis]) -> Self {
        Self {
            axes: Some(axes.into()),
            ..self
        }
    }
}

/// Something that reading left out or had to decide.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DrawsNote {
    /// A file ends in the middle of a line, as when its writer is killed.
    #[error("{}, line {line}: the line is cut off, and was left out", path.display())]
    CutLine {
        /// The file.
        path: PathBuf,
        /// The line, from 1.
        line: usize,
    },
    /// A Stan run has fewer draws than its settings call for.
    #[error("{}: it has {found} of the {planned} draws that its settings call for", path.display())]
    Unfinished {
        /// The file.
        path: PathBuf,
        /// Its draws, after warm-up.
        found: usize,
        /// Those that a finished run would have.
        planned: usize,
    },
    /// The chains were cut to the length of the shortest.
    #[error(
        "the chains have unequal lengths, from {shortest} to {longest} draws; the first {shortest} of each are used"
    )]
    UnequalLengths {
        /// The length of the shortest chain.
        shortest: usize,
        /// The length of the longest.
        longest: usize,
    },
    /// An array's shape leaves room for doubt about its axes.
    #[error("{}: shape {shape:?} was read as {chains} chain(s) of {draws} draws; if that is wrong, name its axes", path.display())]
    AssumedAxes {
        /// The file.
        path: PathBuf,
        /// The array's shape.
        shape: Vec<usize>,
        /// The chains that it was taken to hold.
        chains: usize,
        /// The draws in each.
        draws: usize,
    },
}

/// The chains of one run, as [`read_draws`] found them.
#[derive(Clone, Debug)]
pub struct DrawSet {
    names: Vec<String>,
    /// Each file's values, draw after draw.
    buffers: Vec<Vec<f64>>,
    chains: Vec<Chain>,
    /// The most warm-up draws that were dropped from any one chain.
    pub warmup_dropped: usize,
    /// What a user should be told.
    pub notes: Vec<DrawsNote>,
}

#[derive(Clone, Debug)]
struct Chain {
    buffer: usize,
    draws: Range<usize>,
    source: String,
}

impl DrawSet {
    /// The draws, with their names.
    pub fn draws(&self) -> Draws<'_> {
        self.view().expect("reading checked the shape")
    }

    /// Where each chain came from: its file, and its label if the file holds several.
    pub fn sources(&self) -> impl ExactSizeIterator<Item = &str> {
        self.chains.iter().map(|chain| &*chain.source)
    }

    fn view(&self) -> mixwell_diagnostics::Result<Draws<'_>> {
        let width = self.names.len();
        let chains = self.chains.iter().map(|chain| {
            &self.buffers[chain.buffer][chain.draws.start * width..chain.draws.end * width]
        });
        Draws::from_chains(chains, width)?.names(&self.names)
    }

    /// The contents of one file, given each chain's label and rows.
    fn of_file(
        path: &Path,
        names: Vec<String>,
        values: Vec<f64>,
        chains: impl ExactSizeIterator<Item = (String, Range<usize>)>,
    ) -> Self {
        let several = chains.len() > 1;
        let chains = chains.map(|(label, draws)| Chain {
            buffer: 0,
            draws,
            source: match several {
                true => format!("{}, chain {label}", path.display()),
                false => path.display().to_string(),
            },
        });
        Self {
            names,
            buffers: vec![values],
            chains: chains.collect(),
            warmup_dropped: 0,
            notes: Vec::new(),
        }
    }

    fn append(&mut self, more: Self) -> Result<(), Cause> {
        let (ours, theirs) = (self.names.len(), more.names.len());
        if let Some((expected, found)) = self.names.iter().zip(&more.names).find(|(a, b)| a != b) {
            return Err(Cause::invalid(format!(
                "it has parameter {found:?} where the first file has {expected:?}"
            )));
        } else if ours != theirs {
            return Err(Cause::invalid(format!(
                "it has {theirs} parameters, but the first file has {ours}"
            )));
        }
        let buffer = self.buffers.len();
        self.chains.extend(
            more.chains
                .into_iter()
                .map(|chain| Chain { buffer, ..chain }),
        );
        self.buffers.extend(more.buffers);
        self.warmup_dropped = self.warmup_dropped.max(more.warmup_dropped);
        self.notes.extend(more.notes);
        Ok(())
    }

    fn cut_to_shortest(&mut self) {
        let lengths = self.chains.iter().map(|chain| chain.draws.len());
        if let (Some(shortest), Some(longest)) = (lengths.clone().min(), lengths.max())
            && shortest < longest
        {
            self.notes
                .push(DrawsNote::UnequalLengths { shortest, longest });
            for chain in &mut self.chains {
                chain.draws.end = chain.draws.start + shortest;
            }
        }
    }
}

/// Reads the chains of one run from CmdStan CSV files, plain tables or arrays. Each file holds one
/// chain or several, and all have the same parameters.
///
/// Stan's saved warm-up is dropped. Chains of unequal length are cut to the shortest, keeping their
/// first draws, and a note says so.
pub fn read_draws(paths: &[impl AsRef<Path>], options: &DrawsOptions) -> Result<DrawSet> {
    let read = |path: &Path| {
        let input = Input::open(path)?;
        match input.format() {
            Format::Text => tables::read(TextTable::from_input(input)?, options),
            _ => arrays::read(Archive::from_input(input)?, options),
        }
    };
    let Some((first, rest)) = paths.split_first() else {
        return Err(Cause::invalid("no file was given").in_file("draws"));
    };
    let mut set = read(first.as_ref())?;
    for path in rest {
        set.append(read(path.as_ref())?)
            .map_err(|cause| cause.in_file(path))?;
    }
    set.cut_to_shortest();
    set.view()
        .map_err(|error| Cause::invalid(error).in_file(first))?;
    Ok(set)
}

/// The first name that occurs twice.
fn repeated(names: &[String]) -> Option<&String> {
    let mut seen = std::collections::HashSet::new();
    names.iter().find(|name| !seen.insert(*name))
}

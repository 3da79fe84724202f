//! The error of every reader and writer: a file, a place in it, and a cause.

use std::path::{Path, PathBuf};
use std::{fmt, io};

/// A result whose error is, unless stated, this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a file could not be read or written.
#[derive(Debug)]
#[non_exhaustive]
pub struct Error {
    /// The file.
    pub path: PathBuf,
    /// Where in the file.
    pub place: Place,
    /// What is wrong.
    pub cause: Cause,
}

/// A place in a file. Lines and columns count from 1, as in an editor; array indices from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// The file as a whole.
    File,
    /// A line of text.
    Line(usize),
    /// A cell of a table.
    Cell {
        /// Its line in the file.
        line: usize,
        /// Its position in the line.
        column: usize,
    },
    /// An array, or one of its elements.
    Array {
        /// Empty for the only array of a format that has no names.
        name: String,
        /// Empty for the array as a whole.
        index: Vec<usize>,
    },
}

/// What is wrong with a file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// The system or a decompressor failed.
    #[error("{0}")]
    Io(io::Error),
    /// The data end too soon.
    #[error("the file is cut off, or its header claims more than it holds")]
    CutOff,
    /// The contents break the rules of the format, or of what they should describe.
    #[error("{0}")]
    Invalid(String),
    /// The contents can be read in more than one way.
    #[error("{0}")]
    Ambiguous(String),
    /// The contents are of a kind that is not read.
    #[error("{0}")]
    Unsupported(String),
    /// The contents exceed one of the [`limits`](crate::limits), or the memory.
    #[error("{0}")]
    TooLarge(String),
    /// Data that should be binary are not, and no threshold was given.
    #[error("{value} is neither 0 nor 1")]
    NotBinary {
        /// The first such value.
        value: f64,
    },
    /// More than one array could be the data, and no key was given.
    #[error("several arrays could be the data: {contents}")]
    SeveralArrays {
        /// The names and shapes in the file.
        contents: String,
    },
    /// Neither names nor shapes tell which array is which parameter of a model.
    #[error("{problem}; the file holds {contents}")]
    UnnamedParameters {
        /// Why the shapes do not tell.
        problem: String,
        /// The names and shapes in the file.
        contents: String,
    },
}

impl Cause {
    /// A [`Cause::Invalid`].
    pub(crate) fn invalid(problem: impl ToString) -> Self {
        Self::Invalid(problem.to_string())
    }

    /// The error of this cause in the file at `path`.
    pub(crate) fn in_file(self, path: impl AsRef<Path>) -> Error {
        self.at(path, Place::File)
    }

    /// The error of this cause at a place in the file at `path`.
    pub(crate) fn at(self, path: impl AsRef<Path>, place: Place) -> Error {
        Error {
            path: path.as_ref().into(),
            place,
            cause: self,
        }
    }
}

impl From<io::Error> for Cause {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => Self::CutOff,
            _ => Self::Io(error),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        match &self.place {
            Place::File => {}
            Place::Line(line) => write!(f, ", line {line}")?,
            Place::Cell { line, column } => write!(f, ", line {line}, column {column}")?,
            Place::Array { name, index } => {
                if !name.is_empty() {
                    write!(f, ", array {name:?}")?;
                }
                if !index.is_empty() {
                    write!(f, ", element {index:?}")?;
                }
            }
        }
        write!(f, ": {}", self.cause)
    }
}

impl std::error::Error for Error {}

//! Writing a file so that it is never seen half written.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;
use flate2::{Compression, write::GzEncoder};

use crate::{Cause, Error, Result};

/// Replaces the file at `path` with what `write` writes, or leaves it as it was. A name that ends
/// in `.gz` is gzipped.
pub fn write_atomically(
    path: impl AsRef<Path>,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let path = path.as_ref();
    let fill = |file: &mut File| {
        if !is_gzip(path) {
            return buffered(file, write);
        }
        let mut encoder = GzEncoder::new(file, Compression::default());
        buffered(&mut encoder, write)?;
        encoder.try_finish()
    };
    let written = replacement(path).and_then(|replacement| match replacement {
        Some(mut file) => fill(file.as_file_mut()).and_then(|()| file.commit()),
        None => fill(&mut File::options().write(true).open(path)?),
    });
    written.map_err(|error| unwritable(path, error))
}

/// Fails if [`write_atomically`] could not start on `path`, and changes nothing. Call it before
/// long work.
pub fn check_writable(path: impl AsRef<Path>) -> Result<()> {
    let path = path.as_ref();
    replacement(path)
        .map(drop)
        .map_err(|error| unwritable(path, error))
}

/// The lower-case extension that chooses an output's format: `csv` for `Draws.CSV.gz`.
pub fn extension(path: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    let name = match is_gzip(path) {
        true => Path::new(path.file_stem().unwrap_or_default()),
        false => path,
    };
    name.extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}

fn is_gzip(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}

/// The temporary file that will take the place of `path`, or of what it links to. There is none for
/// a device or a pipe, which must be written to and not replaced.
fn replacement(path: &Path) -> io::Result<Option<AtomicWriteFile>> {
    if path.to_string_lossy().ends_with(std::path::is_separator) {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    match fs::metadata(path) {
        Ok(found) if found.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        Ok(found) if !found.is_file() => Ok(None),
        Ok(found) if found.permissions().readonly() => Err(io::ErrorKind::PermissionDenied.into()),
        Ok(_) => AtomicWriteFile::open(path.canonicalize()?).map(Some),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            AtomicWriteFile::open(path).map(Some)
        }
        Err(error) => Err(error),
    }
}

fn buffered(
    sink: impl Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut buffer = BufWriter::with_capacity(1 << 16, sink);
    write(&mut buffer)?;
    buffer.flush()
}

fn unwritable(path: &Path, error: io::Error) -> Error {
    Cause::Io(io::Error::new(
        error.kind(),
        format!("cannot be written: {error}"),
    ))
    .in_file(path)
}

//! The layout of checkpoints and shards: a mark, a version, a header, a value and a checksum.
//!
//! The header and value are MessagePack. It keeps every bit of a float, infinities too, and describes
//! itself, which serde's tagged, untagged and flattened types need.

use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::fingerprint::Hashed;
use super::{Fingerprint, Shard};
use crate::{Cause, Error, Input, Result, write_atomically};

const MARK: [u8; 8] = *b"\x89mixwell";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    pub(super) fingerprint: Fingerprint,
    /// Nothing in a checkpoint.
    pub(super) shard: Option<Shard>,
}

/// Writes a file, and returns its checksum.
pub(super) fn write(path: &Path, header: &Header, value: &impl Serialize) -> Result<u128> {
    let mut checksum = 0;
    write_atomically(path, |file| {
        let mut sink = BufWriter::with_capacity(1 << 16, Hashed::new(&mut *file));
        sink.write_all(&MARK)?;
        sink.write_all(&VERSION.to_le_bytes())?;
        encode(&mut sink, header)?;
        encode(&mut sink, value)?;
        checksum = sink
            .into_inner()
            .map_err(io::IntoInnerError::into_error)?
            .digest();
        file.write_all(&checksum.to_le_bytes())
    })?;
    Ok(checksum)
}

fn encode(sink: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    rmp_serde::encode::write_named(sink, value).map_err(|error| match error {
        rmp_serde::encode::Error::InvalidValueWrite(cause) => cause.into(),
        other => io::Error::other(other),
    })
}

/// A file whose checksum is right.
pub(super) struct Verified {
    pub(super) path: PathBuf,
    pub(super) header: Header,
    value: Vec<u8>,
}

impl Verified {
    /// Reads what should be a file of this `kind`.
    pub(super) fn read(path: &Path, kind: &str) -> Result<Self> {
        let foreign = || Cause::invalid(format!("this is not a mixwell {kind}")).in_file(path);
        let damaged = || Cause::invalid(format!("this {kind} is damaged or cut off")).in_file(path);
        let mut input = Input::open(path).map_err(|error| match error.cause {
            Cause::Unsupported(_) => foreign(),
            _ => error,
        })?;
        let mut bytes = Vec::new();
        let start = input
            .by_ref()
            .take(MARK.len() as u64)
            .read_to_end(&mut bytes);
        start.map_err(|cause| Cause::from(cause).in_file(path))?;
        if !MARK.starts_with(&bytes) {
            return Err(foreign());
        }
        bytes.append(&mut input.into_bytes()?);

        let (contents, checksum) = bytes.split_last_chunk().ok_or_else(damaged)?;
        if xxh3_128(contents) != u128::from_le_bytes(*checksum) {
            return Err(damaged());
        }
        let after_mark = contents
            .strip_prefix(&MARK)
            .and_then(<[u8]>::split_first_chunk);
        let (version, mut rest) = after_mark.ok_or_else(damaged)?;
        let version = u32::from_le_bytes(*version);
        if version != VERSION {
            let problem = format!(
                "this {kind} has format version {version}, and this mixwell reads version {VERSION}"
            );
            return Err(Cause::Unsupported(problem).in_file(path));
        }
        let header = rmp_serde::from_read(&mut rest).map_err(|cause| unreadable(path, cause))?;
        let value = contents.len() - rest.len()..contents.len();
        bytes.truncate(value.end);
        bytes.drain(..value.start);
        Ok(Self {
            path: path.into(),
            header,
            value: bytes,
        })
    }

    pub(super) fn value<T: DeserializeOwned>(&self) -> Result<T> {
        rmp_serde::from_slice(&self.value).map_err(|cause| unreadable(&self.path, cause))
    }

    pub(super) fn refuse(&self, problem: impl ToString) -> Error {
        Cause::invalid(problem).in_file(&self.path)
    }
}

fn unreadable(path: &Path, cause: rmp_serde::decode::Error) -> Error {
    let problem =
        format!("another program or version wrote this, and its contents cannot be read: {cause}");
    Cause::Unsupported(problem).in_file(path)
}

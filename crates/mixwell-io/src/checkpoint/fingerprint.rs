//! What a saved file belongs to.

use std::io::{self, BufWriter, Write};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

/// Identifies a job by a hash of each thing that its result depends on, so that a file from another
/// job is refused with the name of what differs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    job: String,
    seed: u64,
    parts: Vec<(String, u128)>,
}

impl Fingerprint {
    /// A job of the kind that messages call `job`, such as `"training"`.
    pub fn new(job: impl Into<String>, seed: u64) -> Self {
        Self {
            job: job.into(),
            seed,
            parts: Vec::new(),
        }
    }

    /// Adds something that the result depends on. It must serialise the same way in every process,
    /// which a `HashMap` does not.
    pub fn with(
        mut self,
        name: impl Into<String>,
        value: &(impl Serialize + ?Sized),
    ) -> mixwell_core::Result<Self> {
        let mut sink = BufWriter::new(Hashed::new(io::sink()));
        rmp_serde::encode::write(&mut sink, value).map_err(|cause| {
            mixwell_core::Error::invalid("value to fingerprint", cause.to_string())
        })?;
        sink.flush().map_err(mixwell_core::Error::user)?;
        self.parts.push((name.into(), sink.get_ref().digest()));
        Ok(self)
    }

    /// The kind of job.
    pub fn job(&self) -> &str {
        &self.job
    }

    /// The job's seed.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// How the job of a file differs from `expected`, if it does.
    pub(super) fn difference(&self, expected: &Self) -> Option<String> {
        if self.job != expected.job {
            return Some(format!("it is of {:?}, not {:?}", self.job, expected.job));
        }
        let is_unmatched =
            |part: &&(String, u128)| !(self.parts.contains(part) && expected.parts.contains(part));
        let mut differences = Vec::new();
        for (name, _) in expected
            .parts
            .iter()
            .chain(&self.parts)
            .filter(is_unmatched)
        {
            let name = format!("the {}", name.escape_debug());
            if !differences.contains(&name) {
                differences.push(name);
            }
        }
        if self.seed != expected.seed {
            differences.push(format!("the seed ({}, not {})", self.seed, expected.seed));
        }
        (!differences.is_empty()).then(|| format!("it differs in {}", differences.join(" and ")))
    }
}

/// Passes bytes on, and hashes them.
pub(super) struct Hashed<W> {
    sink: W,
    hasher: Xxh3Default,
}

impl<W> Hashed<W> {
    pub(super) fn new(sink: W) -> Self {
        Self {
            sink,
            hasher: Xxh3Default::new(),
        }
    }

    pub(super) fn digest(&self) -> u128 {
        self.hasher.digest128()
    }
}

impl<W: Write> Write for Hashed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.sink.write(bytes)?;
        self.hasher.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}

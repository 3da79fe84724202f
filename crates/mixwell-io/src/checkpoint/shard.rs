//! One job's runs or chains, shared among processes.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Fingerprint;
use super::file::{self, Header, Verified};
use crate::Result;

/// One of the nearly equal parts of a job. As text it is `I/N`, with `I` counted from 0.
///
/// ```
/// use mixwell_io::{Fingerprint, Shard, read_shards};
///
/// # let folder = tempfile::tempdir()?;
/// let paths = ["a.shard", "b.shard"].map(|name| folder.path().join(name));
/// let job = Fingerprint::new("squares", 1).with("count", &5)?;
/// for (text, path) in ["1/2", "0/2"].iter().zip(&paths) {
///     let shard: Shard = text.parse()?;
///     let squares: Vec<u64> = shard.range(5)?.map(|k| k * k).collect();
///     shard.write(path, &job, &squares)?;
/// }
/// let (_, parts) = read_shards::<Vec<u64>>("squares", &paths)?;
/// assert_eq!(parts.concat(), [0, 1, 4, 9, 16]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "[u32; 2]", into = "[u32; 2]")]
pub struct Shard {
    index: u32,
    count: u32,
}

impl Shard {
    /// Shard `index` of `count`, counted from 0.
    pub fn new(index: u32, count: u32) -> mixwell_core::Result<Self> {
        match index < count {
            true => Ok(Self { index, count }),
            false => Err(invalid(format!(
                "in {index}/{count}, the index must be below the count, as it starts at 0"
            ))),
        }
    }

    /// This shard's part of `0..total`. It is an error if some shard would have none.
    pub fn range(self, total: u64) -> mixwell_core::Result<Range<u64>> {
        if total < self.count.into() {
            return Err(invalid(format!(
                "{total} runs are too few for {} shards",
                self.count
            )));
        }
        let start =
            |index: u32| (u128::from(total) * u128::from(index) / u128::from(self.count)) as u64;
        Ok(start(self.index)..start(self.index + 1))
    }

    /// Writes this shard's `result`, for [`read_shards`]. `job` is that of all the shards together.
    pub fn write(
        self,
        path: impl AsRef<Path>,
        job: &Fingerprint,
        result: &impl Serialize,
    ) -> Result<()> {
        let header = Header {
            fingerprint: job.clone(),
            shard: Some(self),
        };
        file::write(path.as_ref(), &header, result).map(drop)
    }
}

fn invalid(problem: impl Into<String>) -> mixwell_core::Error {
    mixwell_core::Error::invalid("shard", problem)
}

impl TryFrom<[u32; 2]> for Shard {
    type Error = mixwell_core::Error;

    fn try_from([index, count]: [u32; 2]) -> mixwell_core::Result<Self> {
        Self::new(index, count)
    }
}

impl From<Shard> for [u32; 2] {
    fn from(shard: Shard) -> Self {
        [shard.index, shard.count]
    }
}

impl FromStr for Shard {
    type Err = mixwell_core::Error;

    fn from_str(text: &str) -> mixwell_core::Result<Self> {
        let numbers = text
            .split_once('/')
            .and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        let (index, count) = numbers.ok_or_else(|| invalid("expected I/N, such as 0/4"))?;
        Self::new(index, count)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

/// Reads all the shards of one job of the kind `job`, given in any order, and returns their
/// fingerprint and their results in order of shard. A missing, repeated or foreign one is an error.
pub fn read_shards<T: DeserializeOwned>(
    job: &str,
    paths: impl IntoIterator<Item: AsRef<Path>>,
) -> mixwell_core::Result<(Fingerprint, Vec<T>)> {
    let mut first: Option<(PathBuf, Fingerprint, u32)> = None;
    let mut found = BTreeMap::new();
    for path in paths {
        let file = Verified::read(path.as_ref(), "shard")?;
        let Header { fingerprint, shard } = &file.header;
        let shard =
            shard.ok_or_else(|| file.refuse("this is a checkpoint, not a finished shard"))?;
        if fingerprint.job() != job {
            return Err(file
                .refuse(format!(
                    "this is a shard of {:?}, not {job:?}",
                    fingerprint.job()
                ))
                .into());
        }
        let (first_path, expected, count) =
            first.get_or_insert_with(|| (file.path.clone(), fingerprint.clone(), shard.count));
        let other_count =
            (shard.count != *count).then(|| format!("it is one of {}, not {count}", shard.count));
        if let Some(difference) = fingerprint.difference(expected).or(other_count) {
            let problem = format!(
                "this shard is from another job than {}: {difference}",
                first_path.display()
            );
            return Err(file.refuse(problem).into());
        }
        if let Some((earlier, _)) = found.insert(shard.index, (file.path.clone(), file.value()?)) {
            return Err(file
                .refuse(format!(
                    "shard {shard} is repeated: {} holds it too",
                    earlier.display()
                ))
                .into());
        }
    }
    let (_, fingerprint, count) =
        first.ok_or_else(|| mixwell_core::Error::invalid("shards", "none were given"))?;
    let absent = count as usize - found.len();
    if absent > 0 {
        const LISTED: usize = 20;
        let missing = (0..count).filter(|index| !found.contains_key(index));
        let listed: Vec<_> = missing
            .take(LISTED)
            .map(|index| Shard { index, count }.to_string())
            .collect();
        let rest = if absent > LISTED {
            format!(" and {} more", absent - LISTED)
        } else {
            String::new()
        };
        return Err(mixwell_core::Error::invalid(
            "shards",
            format!("missing {}{rest}", listed.join(", ")),
        ));
    }
    Ok((
        fingerprint,
        found.into_values().map(|(_, result)| result).collect(),
    ))
}

//! The entries in `xtask/areas`, which say where each job lives and what it is compared with.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use walkdir::WalkDir;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Area {
    /// The stem of the entry's file, and of the benchmark's.
    #[serde(skip)]
    pub(super) name: String,
    /// The crate that holds the benchmark.
    pub(super) package: String,
    /// The features that the benchmark needs.
    #[serde(default)]
    pub(super) features: Vec<String>,
    /// The peer driver, in `xtask/peers`, if any job has peers.
    #[serde(default)]
    pub(super) driver: String,
    /// Whether the driver runs the Rust peers.
    #[serde(default)]
    pub(super) rust_peers: bool,
    /// Each job, with the peers that count for its ratio, as `peer` or `peer: config`.
    pub(super) jobs: BTreeMap<String, Vec<String>>,
}

impl Area {
    /// Every entry in `folder`, by name.
    pub(super) fn all(folder: &Path) -> Result<Vec<Self>> {
        let mut areas = Vec::new();
        for entry in WalkDir::new(folder).sort_by_file_name() {
            let path = entry?.into_path();
            let name = path
                .file_name()
                .and_then(|name| name.to_str()?.strip_suffix(".toml"));
            let Some(name) = name.map(str::to_owned) else {
                continue;
            };
            let area = toml::from_str(&fs::read_to_string(&path)?)
                .with_context(|| format!("cannot read {}", path.display()))?;
            areas.push(Self { name, ..area });
        }
        Ok(areas)
    }

    /// The filter as the benchmark is to apply it to job names: the area's name selects them all.
    pub(super) fn job_filter<'a>(&self, filter: &'a str) -> &'a str {
        if filter == self.name { "" } else { filter }
    }

    pub(super) fn matches(&self, filter: &str) -> bool {
        self.jobs
            .keys()
            .any(|job| job.contains(self.job_filter(filter)))
    }
}

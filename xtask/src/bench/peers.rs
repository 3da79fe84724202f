//! Installs the peers, and runs their drivers.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use mixwell_bench::Record;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::area::Area;
use super::process::Cores;
use crate::workspace::{Workspace, run};

/// What a driver prints for one job, peer and configuration.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct PeerRun {
    job: String,
    pub(super) peer: String,
    pub(super) config: String,
    pub(super) rate: f64,
    unit: String,
    #[serde(flatten)]
    pub(super) figures: Map<String, Value>,
}

pub(super) struct Peers {
    drivers: PathBuf,
    python: PathBuf,
    rust: Option<PathBuf>,
}

impl Peers {
    /// Installs under `target/peers` what `areas` need and the environment does not name.
    pub(super) fn install(workspace: &Workspace, areas: &[Area]) -> Result<Self> {
        let drivers = workspace.root.join("xtask/peers");
        let home = workspace.target.join("peers");
        let python = match env::var_os("MIXWELL_PEERS_PYTHON") {
            Some(python) => python.into(),
            None => install_python(&drivers.join("requirements.txt"), &home.join("venv"))?,
        };
        let rust = match env::var_os("RUST_PEERS") {
            Some(program) => Some(program.into()),
            None if areas.iter().any(|area| area.rust_peers) => {
                Some(build_rust(workspace, &home.join("rust"))?)
            }
            None => None,
        };
        Ok(Self {
            drivers,
            python,
            rust,
        })
    }

    /// For each record, the fastest of the peers that count. The driver runs once for each distinct
    /// list of arguments.
    pub(super) fn fastest(
        &self,
        area: &Area,
        records: &[Record],
        cores: Cores,
    ) -> Result<Vec<Option<PeerRun>>> {
        let mut calls = BTreeMap::<_, Vec<usize>>::new();
        for (index, record) in records.iter().enumerate() {
            if let Some(args) = &record.peer_args
                && !area.jobs[&record.job].is_empty()
            {
                calls.entry(args).or_default().push(index);
            }
        }
        let mut best = vec![None; records.len()];
        for (args, indices) in calls {
            let jobs = indices.iter().map(|&index| &records[index].job);
            let entrants: BTreeMap<_, _> = jobs.map(|job| (job, &area.jobs[job])).collect();
            let mut driver = Command::new(&self.python);
            driver
                .arg(self.drivers.join(&area.driver))
                .args(args)
                .env("MIXWELL_ENTRANTS", serde_json::to_string(&entrants)?)
                .envs(self.rust.iter().map(|program| ("RUST_PEERS", program)))
                // These would hold OpenBLAS to an older processor's kernels.
                .env_remove("OPENBLAS_CORETYPE")
                .env_remove("OPENBLAS_L2_SIZE");
            let runs = cores.json_lines(&mut driver)?;
            for index in indices {
                let Record { job, unit, .. } = &records[index];
                best[index] = Some(winner(&runs, job, unit, &area.jobs[job])?.clone());
            }
        }
        Ok(best)
    }
}

/// The fastest of `entrants` at `job`. One that is missing is an error: it may be the fastest.
fn winner<'a>(
    runs: &'a [PeerRun],
    job: &str,
    unit: &str,
    entrants: &[String],
) -> Result<&'a PeerRun> {
    let mut entered = Vec::new();
    for entrant in entrants {
        let before = entered.len();
        entered.extend(runs.iter().filter(|run| {
            run.job == job
                && (*entrant == run.peer || *entrant == format!("{}: {}", run.peer, run.config))
        }));
        ensure!(
            entered.len() > before,
            "the driver did not time {entrant:?} on {job}"
        );
    }
    for run in &entered {
        ensure!(
            run.unit == unit,
            "{job} is in {unit}, but {} is in {}",
            run.peer,
            run.unit
        );
    }
    let fastest = entered.into_iter().max_by(|a, b| a.rate.total_cmp(&b.rate));
    fastest.with_context(|| format!("{job} has no peer"))
}

fn install_python(requirements: &Path, venv: &Path) -> Result<PathBuf> {
    let python = venv.join(if cfg!(windows) {
        "Scripts/python.exe"
    } else {
        "bin/python"
    });
    let installed = venv.join("requirements.txt");
    if fs::read(&installed).ok() != Some(fs::read(requirements)?) {
        eprintln!("peers: installing into {}", venv.display());
        run(Command::new("python3").args(["-m", "venv"]).arg(venv))?;
        let mut pip = Command::new(&python);
        run(pip
            .args(["-m", "pip", "install", "-r"])
            .arg(requirements)
            .stdout(io::stderr()))?;
        fs::copy(requirements, installed)?;
    }
    Ok(python)
}

fn build_rust(workspace: &Workspace, target: &Path) -> Result<PathBuf> {
    eprintln!("peers: building into {}", target.display());
    let manifest = "--manifest-path=xtask/peers/rust/Cargo.toml";
    run(workspace
        .cargo(&["build", "--release", "--locked", manifest])
        .env("CARGO_TARGET_DIR", target)
        .env("RUSTFLAGS", "-C target-cpu=native"))?;
    Ok(target.join("release/rust-peers"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn rate_against(unit: &str, entrants: &[&str]) -> Result<f64> {
        let runs = [
            ("solve", "scipy", "LU", 10),
            ("solve", "scipy", "power iteration", 90),
            ("solve", "quantecon", "GTH", 1),
            ("simulate", "quantecon", "GTH", 500),
        ]
        .map(|(job, peer, config, rate)| {
            let line = json!({"job": job, "peer": peer, "config": config, "rate": rate, "unit": "solves/s"});
            serde_json::from_value(line).unwrap()
        });
        let entrants: Vec<_> = entrants.iter().map(ToString::to_string).collect();
        Ok(winner(&runs, "solve", unit, &entrants)?.rate)
    }

    #[test]
    fn the_fastest_entrant_on_the_job_wins() {
        assert_eq!(
            rate_against("solves/s", &["quantecon", "scipy"]).unwrap(),
            90.0
        );
        assert_eq!(
            rate_against("solves/s", &["quantecon", "scipy: LU"]).unwrap(),
            10.0
        );
    }

    #[test]
    fn a_missing_entrant_or_another_unit_gives_no_ratio() {
        assert!(rate_against("solves/s", &["quantecon", "deeptime"]).is_err());
        assert!(rate_against("steps/s", &["scipy"]).is_err());
    }
}

//! `cargo xtask bench`: times each area's jobs and their peers, on one core and then on all.

mod area;
mod peers;
mod process;
mod table;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use mixwell_bench::{Record, Run};

use self::area::Area;
use self::peers::Peers;
use self::process::Cores;
use self::table::{Measured, Row};
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// An area, or part of a job's name
    filter: Option<String>,
    /// Time other tools on the same inputs, installing them under target/ the first time
    #[arg(long)]
    peers: bool,
    /// Print a line of JSON for each job instead of the table
    #[arg(long)]
    json: bool,
    /// Add the real inputs in this folder
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Only the cases whose name contains this
    #[arg(long)]
    case: Option<String>,
    /// Only through this interface
    #[arg(long, value_parser = ["library", "command"])]
    interface: Option<String>,
    /// The product's SIMD level, such as avx2 [default: MIXWELL_SIMD, or the host's best]
    #[arg(long, value_name = "LEVEL")]
    simd: Option<String>,
    /// Leave out the pass on all cores
    #[arg(long)]
    one_core: bool,
    /// Build, and time nothing
    #[arg(long)]
    no_run: bool,
}

pub(crate) fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    if let Some(data) = &options.data {
        ensure!(data.is_dir(), "{} is not a folder", data.display());
    }
    let filter = options.filter.as_deref().unwrap_or_default();
    let all = Area::all(&workspace.root.join("xtask/areas"))?;
    let names_an_area = all.iter().any(|area| area.name == filter);
    let (areas, others): (Vec<_>, Vec<_>) = all.into_iter().partition(|area| match names_an_area {
        true => area.name == filter,
        false => area.matches(filter),
    });
    let names: Vec<_> = others.iter().map(|area| &area.name).collect();
    ensure!(
        !areas.is_empty(),
        "no job matches {filter:?}; the areas are {names:?}"
    );

    let session = Session {
        workspace,
        options,
        peers: options
            .peers
            .then(|| Peers::install(workspace, &areas))
            .transpose()?,
        mixwell: OnceCell::new(),
    };
    let programs: Vec<_> = areas
        .iter()
        .map(|area| session.build(area))
        .collect::<Result<_>>()?;
    if options.no_run {
        if options.interface.as_deref() != Some("library") {
            session.mixwell()?;
        }
        return Ok(());
    }

    let mut rows = Vec::new();
    for (area, program) in areas.iter().zip(&programs) {
        for row in session.rows(area, program)? {
            if options.json {
                println!("{}", serde_json::to_string(&row)?);
            }
            rows.push(row);
        }
    }
    ensure!(!rows.is_empty(), "no job has that case and interface");
    if !options.json {
        println!("{}", table::render(&rows));
    }
    Ok(())
}

struct Session<'a> {
    workspace: &'a Workspace,
    options: &'a Options,
    peers: Option<Peers>,
    mixwell: OnceCell<PathBuf>,
}

impl Session<'_> {
    fn build(&self, area: &Area) -> Result<PathBuf> {
        eprintln!("{}: building", area.name);
        let features = format!("--features={}", area.features.join(","));
        let args = ["--package", &area.package, "--bench", &area.name, &features];
        self.workspace.build(&area.name, &args)
    }

    /// The `mixwell` command, built when the first job needs it.
    fn mixwell(&self) -> Result<&Path> {
        if let Some(program) = self.mixwell.get() {
            return Ok(program);
        }
        eprintln!("mixwell: building");
        let program = self
            .workspace
            .build("mixwell", &["--package", "mixwell-cli"])?;
        Ok(self.mixwell.get_or_init(|| program))
    }

    fn rows(&self, area: &Area, program: &Path) -> Result<Vec<Row>> {
        let mut rows = self.pass(area, program, Cores::One)?;
        if Cores::All.count() > 1 && !self.options.one_core {
            for wide in self.pass(area, program, Cores::All)? {
                if let Some(row) = rows.iter_mut().find(|row| row.label == wide.label) {
                    row.all_cores = Some(wide.measured);
                }
            }
        }
        Ok(rows)
    }

    /// Times the area's jobs, and then their peers, on the same cores.
    fn pass(&self, area: &Area, program: &Path, cores: Cores) -> Result<Vec<Row>> {
        eprintln!("{}: timing on {cores}", area.name);
        let records: Vec<Record> = cores.json_lines(&mut self.benchmark(area, program))?;
        let mut rows = Vec::new();
        for record in &records {
            let Record { job, score, .. } = record;
            ensure!(
                area.jobs.contains_key(job),
                "xtask/areas/{}.toml lacks {job}",
                area.name
            );
            let timing = match &record.run {
                Run::Library(timing) => *timing,
                Run::Command(args) => cores.time(self.product(self.mixwell()?).args(args))?,
            };
            rows.push(Row::new(
                record,
                Measured::new(cores.count(), score, timing),
            ));
        }
        if let Some(peers) = &self.peers {
            eprintln!("{}: timing peers on {cores}", area.name);
            for (row, peer) in rows.iter_mut().zip(peers.fastest(area, &records, cores)?) {
                row.measured.compare(peer);
            }
        }
        Ok(rows)
    }

    fn benchmark(&self, area: &Area, program: &Path) -> Command {
        let Options {
            filter,
            data,
            case,
            interface,
            ..
        } = self.options;
        let mut command = self.product(program);
        command
            .env("CRITERION_HOME", self.workspace.target.join("criterion"))
            .arg("--bench")
            .args(data.iter().map(|dir| format!("--data={}", dir.display())))
            .args(case.iter().map(|case| format!("--case={case}")))
            .args(
                interface
                    .iter()
                    .map(|interface| format!("--interface={interface}")),
            )
            .args(["--", area.job_filter(filter.as_deref().unwrap_or_default())]);
        command
    }

    fn product(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.envs(
            self.options
                .simd
                .iter()
                .map(|level| ("MIXWELL_SIMD", level)),
        );
        command
    }
}

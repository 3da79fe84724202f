//! `cargo xtask validate`: builds `mixwell-validate` with the areas asked for, and runs it.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::workspace::{self, Workspace};

const PACKAGE: &str = "mixwell-validate";

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The folder of reference answers
    dir: PathBuf,
    /// Add the checks that take minutes
    #[arg(long)]
    full: bool,
    /// Build and check only these areas
    #[arg(long, value_delimiter = ',')]
    area: Vec<String>,
    /// Print the checks that pass too
    #[arg(long)]
    verbose: bool,
}

pub(crate) fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    ensure!(
        options.dir.is_dir(),
        "{} is not a folder",
        options.dir.display()
    );
    let areas: Vec<_> = (workspace.packages.iter())
        .filter(|package| package.name == PACKAGE)
        .flat_map(|package| package.features.keys())
        .collect();
    for area in &options.area {
        ensure!(
            areas.contains(&area),
            "no area {area:?}: there are {areas:?}"
        );
    }

    let every_area = options.area.is_empty();
    let features = match every_area {
        true => "--all-features".to_owned(),
        false => format!("--features={}", options.area.join(",")),
    };
    eprintln!("validate: building");
    let program = workspace.build(PACKAGE, &["--package", PACKAGE, &features])?;
    workspace::run(
        Command::new(program)
            .args(options.full.then_some("--full"))
            .args(options.verbose.then_some("--verbose"))
            .args((!every_area).then_some("--partial"))
            .arg("--")
            .arg(&options.dir),
    )
}

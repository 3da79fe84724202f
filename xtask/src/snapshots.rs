//! `cargo xtask snapshots`: runs the tests of every crate that uses insta.

use anyhow::{Result, ensure};
use walkdir::WalkDir;

use crate::workspace::{self, Workspace};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Only the crates whose name contains this
    filter: Option<String>,
    /// Rewrite the snapshots that differ
    #[arg(long)]
    update: bool,
}

pub(crate) fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let filter = options.filter.as_deref().unwrap_or_default();
    let packages: Vec<_> = (workspace.packages.iter())
        .filter(|package| package.name.contains(filter))
        .filter(|package| {
            package
                .dependencies
                .iter()
                .any(|dependency| dependency.name == "insta")
        })
        .collect();
    ensure!(
        !packages.is_empty(),
        "no crate with snapshots matches {filter:?}"
    );

    let mut cargo = workspace.cargo(&["test", "--tests", "--all-features", "--no-fail-fast"]);
    for package in packages {
        cargo.args(["--package", &package.name]);
    }
    let tested =
        workspace::run(cargo.env("INSTA_UPDATE", if options.update { "always" } else { "no" }));

    // insta rewrites snapshot files itself, but only notes a change to one written in the source.
    for entry in WalkDir::new(workspace.root.join("crates")) {
        let path = entry?.into_path();
        ensure!(
            path.extension()
                .is_none_or(|extension| extension != "pending-snap"),
            "{} holds a change to an inline snapshot: apply it with `cargo insta accept`",
            path.display()
        );
    }
    tested
}

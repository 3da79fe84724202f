//! `cargo xtask`: the workspace's benchmarks, snapshots and validation.
//!
//! It links none of the product, and builds only the crates that a task needs.

#![expect(
    clippy::print_stdout,
    clippy::print_stderr,
    reason = "this is a command"
)]

mod bench;
mod snapshots;
mod validate;
mod workspace;

use anyhow::Result;
use clap::Parser;

use crate::workspace::Workspace;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about)]
enum Task {
    /// Time the product, on one core and on all, and print one table
    Bench(bench::Options),
    /// Compare seeded output and what the command prints with their snapshots
    Snapshots(snapshots::Options),
    /// Check the product against every expected.json under a folder
    Validate(validate::Options),
}

fn main() -> Result<()> {
    let task = Task::parse();
    let workspace = Workspace::find()?;
    match task {
        Task::Bench(options) => bench::run(&workspace, &options),
        Task::Snapshots(options) => snapshots::run(&workspace, &options),
        Task::Validate(options) => validate::run(&workspace, &options),
    }
}

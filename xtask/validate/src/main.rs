//! Checks the product against every `expected.json` under a folder. Run it by
//! `cargo xtask validate`.

mod areas;

use std::process::ExitCode;

use clap::Parser;
use mixwell_validate::{Options, validate};

fn main() -> anyhow::Result<ExitCode> {
    let tally = validate(&Options::parse(), areas::CHECKS)?;
    Ok(if tally.failed == 0 {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

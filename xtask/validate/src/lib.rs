//! Finds the files of reference answers, hands each to the checks for its kind, and counts.

#![expect(clippy::print_stdout, reason = "this is the body of a command")]

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::DeserializeOwned;
use walkdir::WalkDir;

const ANSWERS: &str = "expected.json";

/// What to check.
#[derive(Debug, Default, clap::Parser)]
pub struct Options {
    /// The folder of reference answers
    pub dir: PathBuf,
    /// Add the checks that take minutes
    #[arg(long)]
    pub full: bool,
    /// Print the checks that pass too
    #[arg(long)]
    pub verbose: bool,
    /// Only some areas are built in, so pass over the answers that none of them reads
    #[arg(long)]
    pub partial: bool,
}

/// An area's checks of one folder. An error counts as one failure.
pub type Check = fn(&mut Folder<'_>) -> Result<()>;

/// Counts of checks.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    /// Those that agreed with the reference.
    pub passed: usize,
    /// Those that did not, or could not run.
    pub failed: usize,
    /// Those left to `--full`.
    pub skipped: usize,
}

/// A folder that holds an `expected.json`, and the record of the checks made on it.
#[derive(Debug)]
pub struct Folder<'a> {
    path: &'a Path,
    options: &'a Options,
    tally: Tally,
}

impl Folder<'_> {
    /// The folder itself, to which the answers' file names are relative.
    pub fn path(&self) -> &Path {
        self.path
    }

    /// The contents of its `expected.json`.
    pub fn expected<T: DeserializeOwned>(&self) -> Result<T> {
        self.json(ANSWERS)
    }

    /// The contents of another JSON file in it.
    pub fn json<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let read = || anyhow::Ok(serde_json::from_slice(&fs::read(self.path.join(name))?)?);
        read().with_context(|| format!("cannot read {name}"))
    }

    /// Whether `--full` was given.
    pub fn full(&self) -> bool {
        self.options.full
    }

    /// Makes one check, which fails by returning an error.
    pub fn check(&mut self, name: impl Display, check: impl FnOnce() -> Result<()>) {
        let start = Instant::now();
        if let Err(cause) = check() {
            self.tally.failed += 1;
            println!("FAILED {}: {name}: {cause:#}", self.path.display());
        } else {
            self.tally.passed += 1;
            if self.options.verbose {
                println!("ok     {name} ({:.1?})", start.elapsed());
            }
        }
    }

    /// Makes a check that takes minutes, under `--full` alone.
    pub fn slow_check(&mut self, name: impl Display, check: impl FnOnce() -> Result<()>) {
        if self.full() {
            self.check(name, check);
        } else {
            self.tally.skipped += 1;
        }
    }
}

/// An error unless `got` is within `tolerance` of `expected`. NaN is close to nothing.
pub fn close(what: impl Display, got: f64, expected: f64, tolerance: f64) -> Result<()> {
    ensure!(
        got == expected || (got - expected).abs() <= tolerance,
        "{what} is {got}, not {expected} within {tolerance:e}"
    );
    Ok(())
}

/// Runs `checks` on every folder of answers under `options.dir`. It is an error if none was made.
pub fn validate(options: &Options, checks: &[(&str, Check)]) -> Result<Tally> {
    let dir = &options.dir;
    // The kind may be the name of `dir` itself, even when it is given as ".".
    let root = dir
        .canonicalize()
        .with_context(|| format!("cannot open {}", dir.display()))?;
    let mut total = Tally::default();
    for entry in WalkDir::new(root).follow_links(true).sort_by_file_name() {
        let file = entry?.into_path();
        if let Some(path) = file.parent().filter(|_| file.ends_with(ANSWERS)) {
            let tally = validate_folder(path, options, checks);
            total.passed += tally.passed;
            total.failed += tally.failed;
            total.skipped += tally.skipped;
        }
    }
    let Tally {
        passed,
        failed,
        skipped,
    } = total;
    println!("validate: {passed} passed, {failed} failed, {skipped} skipped");
    ensure!(
        passed + failed > 0,
        "nothing under {} was checked",
        dir.display()
    );
    Ok(total)
}

/// A folder's kind is its own name, or else its parent's, as in `draws/bernoulli`.
fn validate_folder(path: &Path, options: &Options, checks: &[(&str, Check)]) -> Tally {
    let mut folder = Folder {
        path,
        options,
        tally: Tally::default(),
    };
    let known = |place: &&Path| checks.iter().any(|(kind, _)| place.ends_with(kind));
    let place = path.ancestors().take(2).find(known);
    if place.is_none() && options.partial {
        return folder.tally;
    }
    for (kind, check) in checks {
        if place.is_some_and(|place| place.ends_with(kind))
            && let Err(cause) = check(&mut folder)
        {
            folder.check(kind, || Err(cause));
        }
    }
    if folder.tally == Tally::default() {
        folder.check(ANSWERS, || Err(anyhow!("no check reads these answers")));
    }
    let Tally { passed, failed, .. } = folder.tally;
    println!("{}: {passed} of {} passed", path.display(), passed + failed);
    folder.tally
}

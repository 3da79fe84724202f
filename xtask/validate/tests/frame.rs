//! Validation must not pass by checking nothing.

use std::fs;

use anyhow::Result;
use mixwell_validate::{Folder, Options, Tally, close, validate};

fn answers_are_one(folder: &mut Folder) -> Result<()> {
    for answer in folder.expected::<Vec<f64>>()? {
        folder.check(answer, || close("answer", answer, 1.0, 0.1));
        folder.slow_check(answer, || close("answer", answer, 1.0, 0.0));
    }
    Ok(())
}

/// Passed, failed and skipped, given each folder's `expected.json`.
fn counts(files: &[(&str, &str)], mut options: Options) -> Result<[usize; 3]> {
    let dir = tempfile::tempdir()?;
    for (folder, text) in files {
        fs::create_dir_all(dir.path().join(folder))?;
        fs::write(dir.path().join(folder).join("expected.json"), text)?;
    }
    options.dir = dir.path().into();
    let Tally {
        passed,
        failed,
        skipped,
    } = validate(&options, &[("ones", answers_are_one)])?;
    Ok([passed, failed, skipped])
}

#[test]
fn every_file_is_found_and_full_adds_the_slow_checks() {
    let files = [
        ("ones", "[1, 1.05]"),
        ("ones/more", "[2]"),
        ("a/b/ones", "[1]"),
    ];
    assert_eq!(counts(&files, Options::default()).unwrap(), [3, 1, 4]);
    let full = Options {
        full: true,
        ..Options::default()
    };
    assert_eq!(counts(&files, full).unwrap(), [5, 3, 0]);
}

#[test]
fn answers_that_are_not_checked_fail() {
    for file in [("twos", "[1]"), ("ones", "[]"), ("ones", "[1,")] {
        assert_eq!(
            counts(&[file], Options::default()).unwrap(),
            [0, 1, 0],
            "{file:?}"
        );
    }
}

#[test]
fn checking_nothing_is_an_error() {
    assert!(counts(&[], Options::default()).is_err());
    let partial = Options {
        partial: true,
        ..Options::default()
    };
    assert!(counts(&[("twos", "[1]")], partial).is_err());
}

#[test]
fn nan_is_close_to_nothing() {
    assert!(close("x", f64::NAN, 1.0, f64::INFINITY).is_err());
    assert!(close("x", f64::NEG_INFINITY, f64::NEG_INFINITY, 0.0).is_ok());
}

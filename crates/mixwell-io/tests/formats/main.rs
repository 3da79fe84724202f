//! Tests of every reader and writer.

mod output;
mod table;

use std::path::PathBuf;

use tempfile::TempDir;

/// A file with these contents, which lasts as long as the folder returned with it.
fn file(contents: impl AsRef<[u8]>) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("input");
    std::fs::write(&path, contents).unwrap();
    (folder, path)
}

/// An error's message, with the file called `input` wherever it is.
#[track_caller]
fn message<T>(result: mixwell_io::Result<T>) -> String {
    let mut error = result.err().expect("the file should be refused");
    error.path = "input".into();
    error.to_string()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, bytes).unwrap();
    encoder.finish().unwrap()
}

/// A fixed number of cases from a fixed seed.
fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

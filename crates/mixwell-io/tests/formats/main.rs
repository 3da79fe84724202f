//! Tests of every reader and writer.

mod array;
mod chain;
mod checkpoint;
mod draws;
mod image;
mod ising;
mod output;
mod rbm;
mod table;
mod uai;
mod unit_types;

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

fn fixture(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/fixtures", name]
        .iter()
        .collect()
}

/// A `.npy` file with any header.
fn npy(descr: &str, fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let header =
        format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': ({shape}), }}\n");
    [
        b"\x93NUMPY\x01\x00",
        &(header.len() as u16).to_le_bytes()[..],
        header.as_bytes(),
        data,
    ]
    .concat()
}

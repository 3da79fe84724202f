//! Files that the first version wrote, which every later one must open.

use std::fs;

use serde_json::Value;

use crate::Sandbox;
use crate::rbm::with_model;

/// Holds copies of the fixtures, since a checkpoint is written to.
fn with_fixtures() -> Sandbox {
    let sandbox = with_model();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures")).unwrap() {
        let entry = entry.unwrap();
        fs::copy(entry.path(), sandbox.0.path().join(entry.file_name())).unwrap();
    }
    sandbox
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn shards_and_unfinished_estimates() {
    let sandbox = with_fixtures();
    let exact = number(&sandbox.json("logz model.npz", 0)["log_z"]);
    for command in [
        "merge 0.shard 1.shard",
        "logz model.npz --method ais --checkpoint ais.ckpt",
        "logz model.npz --method smc --checkpoint smc.ckpt",
        "logz model.npz --method pt --checkpoint pt.ckpt",
    ] {
        let report = sandbox.result(command);
        let error = number(&report["log_z"]) - exact;
        assert!(
            error.abs() < 0.15 && report["seed"] == 7,
            "{command}: {report}"
        );
    }
}

#[test]
fn unfinished_chains_and_training() {
    let sandbox = with_fixtures();
    let report =
        sandbox.result("sample model.npz --draws 20 --out new.npy --checkpoint sample.ckpt");
    assert!(report["draws"] == 20 && report["seed"] == 7, "{report}");
    let report = sandbox
        .result("train rows.csv --hidden 2 --epochs 20 --out new.npz --checkpoint train.ckpt");
    assert!(report["epochs"] == 20 && report["seed"] == 7, "{report}");
}

#[test]
fn a_model_with_other_types_of_unit() {
    // The four hidden states, summed with NumPy.
    let report = with_fixtures().json("logz gaussian.npz", 0);
    assert!(
        (number(&report["log_z"]) - 3.977_542_962_544_96).abs() < 1e-9,
        "{report}"
    );
}

#[test]
fn draws() {
    let sandbox = with_fixtures();
    for (files, name) in [
        ("draws.csv", "1"),
        ("draws.npy", "1"),
        ("stan_1.csv stan_2.csv", "x.2"),
    ] {
        let report = sandbox.result(&format!("diagnose {files}"));
        let mean = number(&report["parameters"][name]["mean"]);
        assert!(
            report["chains"] == 2 && report["draws"] == 4 && (mean - 0.7).abs() < 1e-12,
            "{report}"
        );
    }
}

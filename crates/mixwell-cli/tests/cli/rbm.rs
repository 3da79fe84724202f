//! `logz`, `score`, `train` and `demo`.

use std::fs;

use mixwell::ebm::Rbm;
use mixwell::io::write_rbm;
use serde_json::Value;

use crate::Sandbox;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../mixwell-io/tests/fixtures");

/// Holds `model.npz`, which scikit-learn trained, and `rows.csv`.
pub(crate) fn with_model() -> Sandbox {
    let sandbox = Sandbox::new();
    fs::copy(format!("{FIXTURES}/sklearn.npz"), sandbox.path("model.npz")).unwrap();
    fs::copy(format!("{FIXTURES}/sklearn.csv"), sandbox.path("rows.csv")).unwrap();
    sandbox
}

/// Also holds `wide.npz`, which is too large to enumerate.
pub(crate) fn with_wide_model() -> Sandbox {
    let sandbox = with_model();
    let rbm = Rbm::new(vec![0.01; 60 * 50], vec![0.0; 60], vec![0.0; 50]).unwrap();
    write_rbm(sandbox.path("wide.npz"), &rbm).unwrap();
    sandbox
}

fn number(report: &Value, key: &str) -> f64 {
    report[key]
        .as_f64()
        .unwrap_or_else(|| panic!("no {key} in {report}"))
}

#[test]
fn a_scikit_learn_model_gets_its_own_answers() {
    let expected =
        serde_json::from_slice(&fs::read(format!("{FIXTURES}/sklearn.json")).unwrap()).unwrap();
    let (sandbox, log_z) = (with_model(), number(&expected, "log_z"));
    for flags in [String::new(), format!("--log-z {log_z}")] {
        let report = sandbox.json(&format!("score model.npz rows.csv {flags}"), 0);
        for key in ["log_z", "log_likelihood"] {
            assert!(
                (number(&report, key) - number(&expected, key)).abs() < 1e-9,
                "{report}"
            );
        }
    }
    let report = sandbox.json(
        "score model.npz rows.csv --data rows.csv --runs 200 --steps 300 --seed 1",
        0,
    );
    let error = number(&report, "log_likelihood") - number(&expected, "log_likelihood");
    assert!(error.abs() < 4.0 * number(&report, "std_error"), "{report}");
    let [low, high] = [0, 1].map(|end| report["interval"][end].as_f64().unwrap());
    assert!((low..high).contains(&number(&report, "log_likelihood")));
    assert_eq!(
        (&report["sweeps"], &report["rows"]),
        (&60_000.into(), &20.into())
    );
}

#[test]
fn reports() {
    let sandbox = with_model();
    sandbox.snapshot("logz_help", "logz -h");
    sandbox.snapshot("logz_exact", "logz model.npz");
    sandbox.snapshot(
        "logz_ais",
        "logz model.npz --data rows.csv --base data --runs 100 --steps 200 --seed 1",
    );
    sandbox.snapshot(
        "logz_unreliable",
        "logz model.npz --base uniform --runs 100 --steps 200 --seed 1",
    );
    sandbox.snapshot("score", "score model.npz rows.csv");
    sandbox.snapshot(
        "train",
        "train rows.csv --hidden 4 --out new.npz --valid rows.csv --seed 1",
    );
}

#[test]
fn a_reported_seed_repeats_the_run_on_any_number_of_threads() {
    let (sandbox, pass) = (
        with_model(),
        "logz model.npz --base bias --runs 300 --steps 50",
    );
    let first = sandbox.json(pass, 1);
    assert_ne!(first["log_z"], sandbox.json(pass, 1)["log_z"]);
    let mut models = Vec::new();
    for threads in [1, 2, 7] {
        let flags = format!("--seed {} --threads {threads}", first["seed"]);
        assert_eq!(
            sandbox.json(&format!("{pass} {flags}"), 1)["log_z"],
            first["log_z"]
        );
        sandbox.json(
            &format!("train rows.csv --hidden 5 --out new.npz {flags}"),
            0,
        );
        models.push(fs::read(sandbox.path("new.npz")).unwrap());
    }
    assert!(models.iter().all(|model| *model == models[0]));
}

#[test]
fn training_learns_two_patterns_and_heeds_every_flag() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "grey.csv",
        "255,200,255,0,0,30\n0,10,0,255,255,180\n".repeat(50),
    );
    let train = |flags: &str| {
        let fixed = "train grey.csv --threshold 127 --hidden 4 --seed 1 --out model.safetensors --valid grey.csv";
        sandbox.json(&format!("{fixed} {flags}"), 0)
    };
    let score = |flags: &str| {
        number(
            &train(&format!("--epochs 300 {flags}"))["valid"],
            "log_likelihood",
        )
    };
    let mut scores = [
        "",
        "--method cd",
        "--method pt --rungs 4",
        "--gibbs-steps 2",
        "--batch 50",
        "--learning-rate 0.3",
        "--learning-rate 0.3 --momentum 0.5",
        "--learning-rate 0.03 --adam",
        "--weight-decay 0.001",
        "--no-centring",
    ]
    .map(score);
    scores.sort_by(f64::total_cmp);
    assert!(
        scores.windows(2).all(|pair| pair[0] < pair[1]),
        "{scores:?}"
    );
    // Independent units score -4.16, and the best possible model -0.69.
    assert!(scores[0] > -1.5, "{scores:?}");

    let report = train("--epochs 40");
    assert_eq!(report["epochs"], 40);
    let again = sandbox.json("score model.safetensors grey.csv --threshold 127", 0);
    assert_eq!(again["log_likelihood"], report["valid"]["log_likelihood"]);
}

#[test]
fn every_type_of_unit_is_trained_drawn_scored_and_annealed() {
    let sandbox = Sandbox::new();
    for (visible, rows) in [
        ("spin", "1,1,-1,1\n-1,-1,1,1\n"),
        ("categorical", "2,2,0,1\n0,0,1,1\n"),
        ("gaussian", "0.5,2,-3,1\n0.7,1,-4,1\n0.1,1.5,-2,1\n"),
    ] {
        sandbox.write("rows.csv", rows.repeat(20));
        let flags =
            format!("--visible-type {visible} --hidden-type spin --filters f.png --samples s.png");
        let train =
            "train rows.csv --hidden 3 --epochs 50 --out model.npz --valid rows.csv --seed 1";
        let expected = number(
            &sandbox.json(&format!("{train} {flags}"), 0)["valid"],
            "log_likelihood",
        );
        let score =
            |flags: &str| sandbox.json(&format!("score model.npz rows.csv --seed 1 {flags}"), 0);
        assert_eq!(number(&score(""), "log_likelihood"), expected);
        for flags in ["--method ais", "--data rows.csv --base data"] {
            let report = score(flags);
            let error = number(&report, "log_likelihood") - expected;
            assert!(
                error.abs() < 4.0 * number(&report, "std_error"),
                "{visible}: {report}"
            );
        }
        assert!(sandbox.path("f.png").exists() && sandbox.path("s.png").exists());
    }
}

#[test]
fn the_demo_agrees_with_enumeration_and_writes_its_files() {
    let sandbox = Sandbox::new();
    let report = sandbox.json("demo --seed 1 --out new/folder", 0);
    let exact = number(&report, "exact_log_z");
    assert!((number(&report, "log_z") - exact).abs() < 4.0 * number(&report, "std_error"));
    // Independent pixels score about -25.
    assert!(number(&report, "log_likelihood") > -21.0, "{report}");
    assert_eq!(
        number(&sandbox.json("logz new/folder/model.npz", 0), "log_z"),
        exact
    );
    assert!(
        fs::read(sandbox.path("new/folder/samples.png"))
            .unwrap()
            .starts_with(b"\x89PNG")
    );
}

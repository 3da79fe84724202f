//! The default estimate, its plot, and `sample`, on each family of models.

use std::fs;

use mixwell::io::Archive;

use crate::Sandbox;
use crate::rbm::with_model;

/// Rain makes the grass wet nine times in ten, and the evidence is that it is dry.
fn with_network() -> Sandbox {
    let sandbox = with_model();
    sandbox.write(
        "rain.uai",
        "BAYES\n2\n2 2\n2\n1 0\n2 0 1\n2\n0.8 0.2\n4\n1 0 0.1 0.9\n",
    );
    sandbox.write("dry.evid", "1 1 0\n");
    sandbox
}

#[test]
fn every_method_finds_the_exact_answer() {
    let sandbox = with_network();
    let exact = |model: &str| {
        sandbox.json(&format!("logz {model}"), 0)["log_z"]
            .as_f64()
            .unwrap()
    };
    assert!((exact("rain.uai --evidence dry.evid") - 0.82f64.ln()).abs() < 1e-12);
    for model in ["model.npz", "rain.uai --evidence dry.evid"] {
        for method in ["ais", "smc", "pt"] {
            let report = sandbox.json(
                &format!("logz {model} --method {method} --effort 0.1 --seed 1"),
                0,
            );
            assert_eq!(report["method"], method);
            assert!(
                (report["log_z"].as_f64().unwrap() - exact(model)).abs() < 0.15,
                "{report}"
            );
        }
    }
}

#[test]
fn a_missed_tolerance_is_a_warning_and_the_plot_names_each_bridge() {
    let sandbox = with_model();
    let flags =
        "--method ais --data rows.csv --tolerance 0.0001 --effort 0.005 --seed 1 --plot ais.svg";
    let report = sandbox.json(&format!("logz model.npz {flags}"), 0);
    assert!(
        report["warnings"].to_string().contains("times the work"),
        "{report}"
    );
    assert!(report["lower_bound"].as_f64() < report["log_z"].as_f64());
    let plot = fs::read_to_string(sandbox.path("ais.svg")).unwrap();
    assert!(
        ["marginal", "modes", "data"]
            .iter()
            .all(|name| plot.contains(name))
    );
}

#[test]
fn sample_writes_draws_that_agree_with_the_evidence() {
    let sandbox = with_network();
    let flags = "--chains 3 --draws 500 --seed 1 --out draws.npy --plot chains.svg";
    let report = sandbox.json(&format!("sample rain.uai --evidence dry.evid {flags}"), 0);
    assert_eq!(
        (&report["converged"], &report["seed"]),
        (&true.into(), &1.into())
    );
    assert_eq!(
        Archive::open(sandbox.path("draws.npy"))
            .unwrap()
            .only()
            .unwrap()
            .shape(),
        [3, 500, 2]
    );
    let means = &sandbox.json("diagnose draws.npy --max-rhat 2 --min-ess 1", 0)["parameters"];
    assert_eq!(means["1"]["mean"], 0.0);
    assert!((means["0"]["mean"].as_f64().unwrap() - 0.02 / 0.82).abs() < 0.016);
    sandbox.json(
        "sample model.npz --beta 0.5 --draws 10 --out draws.csv --seed 1",
        0,
    );
}

#[test]
fn flags_for_another_family_are_refused() {
    let sandbox = with_network();
    for (arguments, cause) in [
        (
            "logz model.npz --evidence dry.evid",
            "--evidence is for UAI",
        ),
        ("logz rain.uai --data rows.csv", "--data is for RBMs"),
        ("logz rain.uai --base bias", "are for RBMs"),
        (
            "logz model.npz --method smc --runs 10 --steps 10",
            "only AIS",
        ),
        ("sample model.npz --out draws.txt", ".npy or .csv"),
        (
            "sample model.npz --out draws.npy --draws 1000000000000",
            "number of draws",
        ),
    ] {
        let message = sandbox.refusal(arguments);
        assert!(message.contains(cause), "{arguments}: {message}");
    }
}

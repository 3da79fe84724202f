use mixwell::Seed;
use mixwell::io::write_npy;

use crate::Sandbox;

fn normals(count: usize) -> Vec<f64> {
    let mut values = vec![0.0; count];
    Seed::from(1).stream(0).fill_normal(&mut values);
    values
}

/// Two chains with a good parameter, one in two modes, one that is stuck and one with a NaN.
fn troubled(name: &str) -> Sandbox {
    let mut text = format!("chain,{name},modes,stuck,broken,fixed,divergent__\n");
    for (k, z) in normals(4000).chunks(4).enumerate() {
        let (chain, divergent) = ((k / 500) as f64, u8::from(k % 400 == 0));
        let broken = if k == 3 { f64::NAN } else { z[3] };
        let (tiny, modes, stuck) = (1e-20 * z[0], 1e8 + z[1] + 5.0 * chain, z[2] * chain);
        text += &format!("{chain},{tiny:e},{modes},{stuck},{broken},1.5,{divergent}\n");
    }
    let sandbox = Sandbox::new();
    sandbox.write("draws.csv", text);
    sandbox
}

#[test]
fn the_criteria_set_the_exit_code() {
    let sandbox = Sandbox::new();
    write_npy(sandbox.path("draws.npy"), &[4, 500, 2], &normals(4000)).unwrap();
    let report = sandbox.json("diagnose draws.npy --skip 100", 0);
    assert!(report["converged"] == true && report["chains"] == 4 && report["draws"] == 400);
    assert!((report["parameters"]["1"]["sd"].as_f64().unwrap() - 1.0).abs() < 0.06);
    let report = sandbox.json("diagnose draws.npy --min-ess 1e4", 1);
    assert_eq!(
        report["verdict"]["failures"][0]["reason"],
        "too_few_effective_draws"
    );
    assert!(
        sandbox
            .refusal("diagnose draws.npy --max-rhat 0.5")
            .contains("R-hat")
    );
    assert!(
        sandbox
            .refusal("diagnose draws.npy --skip 500")
            .contains("--skip")
    );
    assert!(
        sandbox
            .refusal("diagnose draws.npy --plot a.pdf")
            .contains(".svg or .png")
    );
}

#[test]
fn a_troubled_run_says_what_is_wrong() {
    let sandbox = troubled("tiny");
    sandbox.snapshot("diagnose", "diagnose draws.csv");
    let fixed = &sandbox.json("diagnose draws.csv", 1)["parameters"]["fixed"];
    assert!(fixed["rhat"].is_null() && fixed["undefined"]["rhat"] == "all values are equal");
}

#[test]
fn plots_keep_a_name_as_text() {
    let sandbox = troubled("$a<b$&\u{1}");
    sandbox.json("diagnose draws.csv --plot all.svg", 1);
    let svg = std::fs::read_to_string(sandbox.path("all.svg")).unwrap();
    assert!(svg.contains("$a&lt;b$&amp;\u{fffd}") && !svg.contains("NaN"));
    sandbox.json("diagnose draws.csv --plot one.png --parameter modes", 1);
    assert!(
        std::fs::read(sandbox.path("one.png"))
            .unwrap()
            .starts_with(b"\x89PNG")
    );
}

#[test]
fn weights_are_judged() {
    let sandbox = Sandbox::new();
    for (name, sd) in [("equal.npy", 0.0), ("good.npy", 0.5), ("bad.npy", 5.0)] {
        let log_weights: Vec<f64> = normals(2000).iter().map(|z| sd * z).collect();
        write_npy(sandbox.path(name), &[2000], &log_weights).unwrap();
    }
    let report = sandbox.json("diagnose --log-weights equal.npy --plot equal.svg", 0);
    assert!(report["pareto_k"].is_null() && report["ess_raw"] == 2000.0);
    let report = sandbox.json("diagnose --log-weights good.npy", 0);
    assert!((report["log_mean_weight"].as_f64().unwrap() - 0.125).abs() < 0.04);
    sandbox.snapshot("diagnose_weights", "diagnose --log-weights bad.npy");
}

#[test]
fn divergences_fail_only_past_a_stated_limit() {
    let sandbox = Sandbox::new();
    let rows = (0..).zip(normals(2000));
    let rows = rows.map(|(row, x)| format!("{x},{}\n", u8::from(row % 1000 == 7)));
    sandbox.write(
        "fit.csv",
        format!("x,divergent__\n{}", rows.collect::<String>()),
    );
    for (flags, code) in [
        ("", 0),
        ("--max-divergences 2", 0),
        ("--max-divergences 1", 1),
    ] {
        assert_eq!(
            sandbox.json(&format!("diagnose fit.csv {flags}"), code)["divergences"],
            2
        );
    }
}

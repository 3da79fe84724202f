//! `mixwell chain`.

use serde_json::{Value, json};

use crate::Sandbox;

fn with_weather() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("weather.csv", ",rain,sun\nrain,0.5,0.5\nsun,0.1,0.9\n");
    sandbox
}

#[track_caller]
fn assert_near(found: &Value, expected: f64, tolerance: f64) {
    assert!(
        (found.as_f64().unwrap() - expected).abs() <= tolerance,
        "{found} is not {expected}"
    );
}

#[test]
fn analyze_gives_the_weathers_law_and_passage_time() {
    let sandbox = with_weather();
    let found = sandbox.json("chain analyze weather.csv --from sun --to rain", 0);
    assert_near(&found["stationary"][0][0], 1.0 / 6.0, 1e-15);
    assert_near(&found["slem"], 0.4, 1e-14);
    assert_near(&found["hitting_time"], 10.0, 1e-13);
    let structure = [
        "states",
        "irreducible",
        "period",
        "recurrent_classes",
        "reversible",
    ]
    .map(|key| &found[key]);
    assert_eq!(json!(structure), json!([2, true, 1, [[0, 1]], true]));
}

#[test]
fn a_reducible_chain_is_reported_class_by_class() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "ruin.csv",
        "1,0,0,0\n0.333,0.333,0.333,0\n0,0,0,1\n0,0,1,0\n",
    );
    let found = sandbox.json("chain analyze ruin.csv --from 1 --to 0", 0);
    assert!(found["period"].is_null() && found["undefined"]["period"].is_string());
    assert!(found["hitting_time"].is_null() && found["undefined"]["hitting_time"].is_string());
    sandbox.snapshot("chain_analyze", "chain analyze ruin.csv --from 1 --to 0");
}

#[test]
fn a_simulated_path_fits_back_and_keeps_its_lag() {
    let sandbox = with_weather();
    let simulate = "chain simulate weather.csv --steps 100000 --start sun --seed 1";
    let simulated = sandbox.json(&format!("{simulate} --out path.csv"), 0);
    assert_near(&simulated["frequencies"][0], 1.0 / 6.0, 0.008);
    assert_eq!(
        simulated,
        sandbox.json(&format!("{simulate} --out path.npy --threads 1"), 0)
    );

    let fitted = sandbox.json("chain fit path.csv", 0);
    assert_eq!(fitted["labels"], json!(["rain", "sun"]));
    assert_near(&fitted["matrix"][1][0], 0.1, 0.005);
    assert_eq!(
        fitted["matrix"],
        sandbox.json("chain fit path.npy", 0)["matrix"]
    );
    sandbox.snapshot("chain_fit", "chain fit path.csv");

    sandbox.json(
        "chain fit path.csv --lag 2 --reversible --out fitted.csv",
        0,
    );
    assert_near(
        &sandbox.json("chain analyze fitted.csv", 0)["timescales"][0],
        -1.0 / 0.4f64.ln(),
        0.05,
    );
}

#[test]
fn metropolize_fails_its_check_on_a_periodic_chain() {
    let sandbox = Sandbox::new();
    sandbox.write("even.csv", "1\n1\n");
    sandbox.write("flip.csv", "0,1\n1,0\n");
    let command = "chain metropolize --target even.csv --proposal flip.csv";
    assert_eq!(sandbox.json(command, 1)["period"], 2);
    assert_eq!(
        sandbox.json(&format!("{command} --rule barker"), 0)["matrix"],
        json!([[0.5, 0.5], [0.5, 0.5]])
    );
    sandbox.snapshot("chain_metropolize", command);
}

#[test]
fn labels_stay_text_in_every_output() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "odd.csv",
        "from,to,p\n\"=\"\"<a>\\N&\",$b$,1\n$b$,$b$,0.5\n$b$,\"=\"\"<a>\\N&\",0.5\n",
    );
    sandbox.json(
        "chain analyze odd.csv --from $b$ --diagram odd.dot --plot odd.svg --modes-out modes.csv",
        0,
    );
    let text = |name| std::fs::read_to_string(sandbox.path(name)).unwrap();
    assert!(text("odd.dot").contains(r#"[label="=\"<a>\\N&amp;"]"#));
    assert!(text("odd.svg").contains("From state $b$"));
    assert!(text("modes.csv").contains("\"'=\"\"<a>"));
}

#[test]
fn mistakes_name_their_remedy() {
    let sandbox = with_weather();
    sandbox.write("columns.csv", "0.5,0.1\n0.5,0.9\n");
    sandbox.write("counts.csv", "5,5,0\n1,9,0\n0,0,0\n");
    sandbox.write("once.txt", "x\ny\nx\nz\n");
    let refusals = [
        "chain analyze columns.csv",
        "chain analyze counts.csv",
        "chain analyze weather.csv --from 0",
        "chain simulate weather.csv --steps 1000000000 --out path.npy",
        "chain simulate weather.csv --steps 1 --out weather.csv",
        "chain fit once.txt --reversible",
        "chain fit once.txt --lag 9",
        "chain fit once.txt --out fitted.xlsx",
    ];
    insta::assert_snapshot!(
        refusals
            .map(|arguments| sandbox.refusal(arguments))
            .concat()
    );
    assert_near(
        &sandbox.json("chain analyze columns.csv --transpose", 0)["stationary"][0][1],
        5.0 / 6.0,
        1e-15,
    );
    assert_eq!(
        sandbox.json("chain analyze counts.csv --normalize", 0)["absorbing_states"],
        json!([2])
    );
}

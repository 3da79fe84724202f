//! `anneal` on every family, and `logz` on lists of edges.

use mixwell::ebm::ising::Lattice;
use serde_json::json;

use crate::Sandbox;

const PENTAGON: &str = "5 5\n1 2 1\n2 3 1\n3 4 1\n4 5 1\n5 1 1\n";

#[test]
fn each_problem_has_its_own_minimum() {
    let sandbox = Sandbox::new();
    sandbox.write("pentagon.txt", PENTAGON);
    let cut = sandbox.json("anneal pentagon.txt --reads 3 --seed 1", 0);
    assert_eq!(
        (&cut["best_cut"], &cut["cuts"]),
        (&json!(4.0), &json!([4.0, 4.0, 4.0]))
    );
    assert_eq!(
        sandbox.json("anneal pentagon.txt --problem ising --seed 1", 0)["best_energy"],
        -5.0
    );
    sandbox.write("costs.csv", "i,j,q\n0,0,-2\n1,1,-3\n2,2,-2\n0,1,4\n1,2,4\n");
    let qubo = sandbox.json("anneal costs.csv --problem qubo --seed 1", 0);
    assert_eq!(
        (&qubo["best_energy"], &qubo["best_state"]),
        (&json!(-4.0), &json!([1, 0, 1]))
    );
}

#[test]
fn degenerate_and_rescaled_models_get_a_finite_schedule() {
    let sandbox = Sandbox::new();
    let anneal = |text: &str| {
        sandbox.write("model.txt", text);
        sandbox.json("anneal model.txt --problem ising --seed 1", 0)
    };
    assert_eq!(anneal("1 1 -0.5\n")["best_state"], json!([-1]));
    assert_eq!(anneal("1 2 0\n")["best_energy"], 0.0);
    for weights in [[1.0, -2.0, 3.0], [0.3142, -2.7391, 1.618]] {
        let [large, small] = [1.0, 0.001].map(|scale| {
            let [a, b, c] = weights.map(|weight| scale * weight);
            anneal(&format!("1 2 {a}\n2 3 {b}\n1 3 {c}\n"))
        });
        let ratio = |key: &str| {
            small.pointer(key).unwrap().as_f64().unwrap()
                / large.pointer(key).unwrap().as_f64().unwrap()
        };
        assert!((ratio("/best_energy") - 0.001).abs() < 1e-12);
        assert!(
            (ratio("/beta_range/0") - 1000.0).abs() < 1e-6
                && (ratio("/beta_range/1") - 1000.0).abs() < 1e-6
        );
    }
}

#[test]
fn rbms_and_networks_are_minimised() {
    let sandbox = Sandbox::new();
    let rbm = mixwell::ebm::Rbm::new(vec![3.0, -4.0], vec![-1.0, 1.0], vec![-0.5]).unwrap();
    mixwell::io::write_rbm(sandbox.path("rbm.npz"), &rbm).unwrap();
    let found = sandbox.json("anneal rbm.npz --seed 1", 0);
    assert_eq!(
        (&found["best_energy"], &found["best_state"]),
        (&json!(-1.5), &json!([1, 0, 1]))
    );
    sandbox.write("net.uai", "MARKOV 2 2 3 2 1 0 2 0 1 2 1 2 6 5 0 1 0 1 4");
    let found = sandbox.json("anneal net.uai --seed 1", 0);
    assert_eq!(found["best_state"], json!([1, 2]));
    assert!((found["best_energy"].as_f64().unwrap() + 8f64.ln()).abs() < 1e-12);
    assert!(
        sandbox
            .refusal("anneal net.uai --problem qubo")
            .contains("--problem is for lists of edges")
    );
}

fn write_lattice(sandbox: &Sandbox, side: usize, coupling: f64) -> Lattice {
    let lattice = Lattice::new(&[side, side], coupling, 0.0).unwrap();
    let rows = lattice
        .graph()
        .unwrap()
        .couplings()
        .map(|(i, j, weight)| format!("{i} {j} {weight}\n"));
    sandbox.write("lattice.txt", rows.collect::<String>());
    lattice
}

#[test]
fn threads_do_not_change_the_reads_and_a_time_limit_keeps_the_best() {
    let sandbox = Sandbox::new();
    write_lattice(&sandbox, 15, -1.0);
    let [one, three] = [1, 3].map(|threads| {
        sandbox.json(
            &format!("anneal lattice.txt --reads 40 --sweeps 9 --seed 1 --threads {threads}"),
            0,
        )
    });
    assert_eq!(
        (&one["energies"], &one["best_state"]),
        (&three["energies"], &three["best_state"])
    );
    let stopped = sandbox.json("anneal lattice.txt --sweeps 1000000000 --max-time 200ms", 1);
    assert!(stopped["finished"] == false && stopped["best_energy"].is_number());
}

#[test]
fn log_z_of_a_lattice_matches_kaufman() {
    let sandbox = Sandbox::new();
    let exact = write_lattice(&sandbox, 6, Lattice::CRITICAL_BETA)
        .exact_log_z(1.0)
        .unwrap();
    for flags in ["", "--method ais"] {
        let found = sandbox.json(&format!("logz lattice.txt --seed 1 {flags}"), 0);
        let [log_z, error] = ["log_z", "std_error"].map(|key| found[key].as_f64().unwrap());
        assert!((log_z - exact).abs() < 4.0 * error + 1e-9, "{found}");
        assert_eq!(error == 0.0, flags.is_empty());
    }
}

#[test]
fn cold_spins_are_sampled_in_both_mirror_images() {
    let sandbox = Sandbox::new();
    write_lattice(&sandbox, 6, 1.0);
    sandbox.write("pentagon.txt", PENTAGON);
    for model in ["lattice.txt --beta 0.6", "pentagon.txt --beta 3"] {
        let found = sandbox.json(&format!("sample {model} --out draws.npy --seed 1"), 0);
        assert_eq!(found["converged"], true);
    }
}

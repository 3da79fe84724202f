//! Finite chains, on the inputs of `xtask/peers/chains.py`.

use std::fmt::Write;

use mixwell_bench::{Bench, Job, Score, uniforms};
use mixwell_markov::acceptance::Metropolis;
use mixwell_markov::{
    Counts, Distribution, MarkovChain, NeverLeft, Silent, Solver, Weights, metropolize,
};

const STEPS: usize = 10_000_000;

type Input = (&'static str, fn() -> MarkovChain);

fn two_state() -> MarkovChain {
    MarkovChain::new([[0.9, 0.1], [0.2, 0.8]]).unwrap()
}

fn dense(states: usize) -> MarkovChain {
    MarkovChain::normalized(Weights::from_row_major(states, uniforms(1, states * states)).unwrap())
        .unwrap()
}

fn from_successors(
    states: usize,
    degree: usize,
    successor: impl Fn(usize, usize) -> usize,
) -> MarkovChain {
    let weights = uniforms(3, states * degree).into_iter().enumerate();
    let moves = weights.map(|(at, u)| (at / degree, successor(at / degree, at % degree), 0.5 + u));
    MarkovChain::normalized(Weights::from_triplets(states, moves).unwrap()).unwrap()
}

fn expander(states: usize) -> MarkovChain {
    let draws = uniforms(2, 8 * states);
    from_successors(states, 8, |state, k| match k {
        0 => (state + 1) % states,
        _ => (states as f64 * draws[8 * state + k]) as usize,
    })
}

/// A walk on a box with these sides, back and forth along each, staying put at a wall.
fn lattice(sides: &[usize]) -> MarkovChain {
    from_successors(sides.iter().product(), 2 * sides.len(), |state, k| {
        let (side, stride) = (sides[k / 2], sides[k / 2 + 1..].iter().product::<usize>());
        match (k % 2, state / stride % side) {
            (0, 1..) => state - stride,
            (1, at) if at + 1 < side => state + stride,
            _ => state,
        }
    })
}

fn ring_path(states: usize) -> Vec<u32> {
    let moves = uniforms(4, 2_000_000)
        .into_iter()
        .map(|u| (21.0 * u) as usize + states - 10);
    let mut path = vec![0];
    moves.for_each(|step| path.push(((path[path.len() - 1] as usize + step) % states) as u32));
    path
}

/// Saves `text` where a command can read it.
fn save(bench: &Bench, name: &str, text: String) -> String {
    let file = bench.scratch(name);
    std::fs::write(&file, text).unwrap();
    file.display().to_string()
}

fn edge_list(bench: &Bench, name: &str, chain: &MarkovChain) -> String {
    let mut text = String::from("from,to,probability\n");
    chain
        .transitions()
        .for_each(|(from, to, p)| writeln!(text, "{from},{to},{p}").unwrap());
    save(bench, &format!("{name}.csv"), text)
}

fn simulation(bench: &Bench) {
    let inputs: [Input; 3] = [
        ("two-state", two_state),
        ("dense-1000", || dense(1000)),
        ("expander-100k", || expander(100_000)),
    ];
    for (name, build) in inputs {
        for (kind, paths) in [("simulate", 1), ("many-paths", 100)] {
            let Some(job) = bench.job(&format!("{kind}/{name}"), "steps/s") else {
                continue;
            };
            let chain = build();
            // As for the peers, the tables are built beforehand.
            chain.simulate(0, 1, 1, &Silent).unwrap();
            job.time_scored(
                || {
                    chain
                        .simulate_many(0, paths, STEPS / paths, 1, &Silent)
                        .unwrap()
                },
                |paths| {
                    let total: f64 = paths.iter().flatten().map(|&state| f64::from(state)).sum();
                    Score::new(STEPS as f64).figure("mean_state", total / STEPS as f64)
                },
            );
            if paths == 1 {
                let (file, steps) = (edge_list(bench, name, &chain), STEPS.to_string());
                job.command(
                    STEPS as f64,
                    [
                        "chain", "simulate", &file, "--steps", &steps, "--seed", "1", "--json",
                    ],
                );
            }
        }
    }
}

/// Times finding the classes, solving, and the residual.
fn time_stationary(job: &Job<'_>, chain: &MarkovChain) {
    job.time_scored(
        || {
            chain
                .stationary_laws_by(Solver::Automatic, &Silent)
                .unwrap()
        },
        |laws| Score::new(1.0).figure("residual_l1", laws[0].residual),
    );
}

fn stationary(bench: &Bench) {
    let shared: [Input; 3] = [
        ("dense-2000", || dense(2000)),
        ("expander-100k", || expander(100_000)),
        ("grid-100k", || lattice(&[250, 400])),
    ];
    for (name, build) in shared {
        if let Some(job) = bench.job(&format!("stationary/{name}"), "solves/s") {
            time_stationary(&job, &build());
        }
    }
    let others: [Input; 6] = [
        ("dense-20", || dense(20)),
        ("dense-300", || dense(300)),
        ("path-1m", || lattice(&[1_000_000])),
        ("expander-1m", || expander(1_000_000)),
        ("grid-1m", || lattice(&[1000, 1000])),
        ("cube-200k", || lattice(&[58, 58, 60])),
    ];
    for (name, build) in others {
        if let Some(job) = bench.case("stationary/other-sizes", name, "solves/s") {
            time_stationary(&job, &build());
        }
    }
}

fn fitting(bench: &Bench) {
    for (name, flags) in [
        ("fit/ring-500", &[][..]),
        ("fit/reversible-ring-500", &["--reversible"]),
    ] {
        let Some(job) = bench.job(name, "steps/s") else {
            continue;
        };
        let path = ring_path(500);
        let steps = (path.len() - 1) as f64;
        let fit = || {
            let counts = Counts::from_paths(&[&path], 500, 1)?;
            if flags.is_empty() {
                counts.fit(NeverLeft::Refuse)
            } else {
                counts.fit_reversible(&Silent)
            }
        };
        job.time_scored(fit, |fit| {
            Score::new(steps).figure("first_entry", fit.unwrap().chain.probability(0, 1))
        });
        let file = save(
            bench,
            "ring-path.txt",
            path.iter().map(|state| format!("{state}\n")).collect(),
        );
        job.command(steps, [&["chain", "fit", &file, "--json"], flags].concat());
    }
}

fn analysis(bench: &Bench) {
    let answer = |answer| Score::new(1.0).figure("answer", answer);
    let inputs: [Input; 2] = [
        ("dense-2000", || dense(2000)),
        ("grid-100k", || lattice(&[250, 400])),
    ];
    for (name, build) in inputs {
        if let Some(job) = bench.job(&format!("passage/{name}"), "solves/s") {
            let chain = build();
            job.time_scored(
                || chain.hitting_times(&[chain.size() - 1]).unwrap()[0],
                answer,
            );
        }
        if let Some(job) = bench.job(&format!("committor/{name}"), "solves/s") {
            let chain = build();
            job.time_scored(
                || chain.committor(&[0], &[chain.size() - 1]).unwrap()[1],
                answer,
            );
        }
    }
    for (name, sides) in [
        ("timescales/grid-10k", [80, 125]),
        ("timescales/grid-100k", [250, 400]),
    ] {
        if let Some(job) = bench.job(name, "solves/s") {
            let chain = lattice(&sides);
            // The copy remembers no stationary law.
            job.time_scored(
                || {
                    chain
                        .to_sparse()
                        .slow_modes(5, &Silent)
                        .unwrap()
                        .timescales()[0]
                },
                answer,
            );
        }
    }
    if let Some(job) = bench.job("analyze/grid-100k", "solves/s") {
        job.command(
            1.0,
            [
                "chain",
                "analyze",
                &edge_list(bench, "grid-100k", &lattice(&[250, 400])),
                "--json",
            ],
        );
    }
}

fn constructions(bench: &Bench) {
    for (case, sides) in [("grid-10k", [80, 125]), ("grid-100k", [250, 400])] {
        let Some(job) = bench.case("metropolize/grid", case, "states/s") else {
            continue;
        };
        let proposal = lattice(&sides);
        let weights = uniforms(5, proposal.size());
        let target = Distribution::from_weights(weights.clone()).unwrap();
        job.time(weights.len() as f64, || {
            let chain = metropolize(&target, &proposal, &Metropolis).unwrap();
            chain.verify_convergence(&target).unwrap()
        });
        let column = weights.iter().map(|weight| format!("{weight}\n")).collect();
        let target = save(bench, &format!("target-{case}.txt"), column);
        let proposal = edge_list(bench, case, &proposal);
        job.command(
            weights.len() as f64,
            [
                "chain",
                "metropolize",
                "--target",
                &target,
                "--proposal",
                &proposal,
            ],
        );
    }
    for states in [30, 300] {
        let case = format!("dense-{states}");
        if let Some(job) = bench.case("sample-exact/dense", &case, "draws/s") {
            let chain = dense(states);
            job.time(1000.0, || chain.sample_exact(1000, 1, &Silent).unwrap());
        }
    }
    for (case, sides) in [("grid-100", [10, 10]), ("grid-1000", [25, 40])] {
        if let Some(job) = bench.case("mixing-time/grid", case, "solves/s") {
            let chain = lattice(&sides);
            job.time(1.0, || chain.mixing_time(0.25, &Silent).unwrap());
        }
    }
}

fn main() {
    let bench = Bench::from_args(env!("CARGO_TARGET_TMPDIR"));
    simulation(&bench);
    stationary(&bench);
    fitting(&bench);
    analysis(&bench);
    constructions(&bench);
}

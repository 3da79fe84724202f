//! Elimination and Gibbs sweeps on a lattice with random couplings.

use mixwell_bench::{Bench, normals};
use mixwell_ebm::core::Chains;
use mixwell_ebm::factor::{Elimination, Factor, FactorPath, Gibbs};
use mixwell_ebm::{FactorGraph, Silent};

const CHAINS: u64 = 64;

fn lattice(side: usize, values: usize) -> FactorGraph {
    let sites = side * side;
    let across = (0..sites)
        .filter(|site| site % side > 0)
        .map(|site| [site - 1, site]);
    let down = (side..sites).map(|site| [site - side, site]);
    let logs = normals(1, 2 * sites * values * values);
    let edges = across.chain(down).zip(logs.chunks(values * values));
    let factors = edges.map(|(scope, logs)| Factor::from_logs(scope, logs));
    FactorGraph::new(vec![values; sites], factors).unwrap()
}

fn main() {
    let bench = Bench::from_args(env!("CARGO_TARGET_TMPDIR"));
    for (side, values) in [(12, 2), (18, 2), (9, 4)] {
        let case = format!("{side}x{side}, {values} values");
        let graph = lattice(side, values);
        if let Some(job) = bench.case("factor/exact", &case, "solves/s") {
            job.time(1.0, || {
                Elimination::new(&graph).unwrap().log_z(&Silent).unwrap()
            });
        }
        if let Some(job) = bench.case("factor/marginals", &case, "solves/s") {
            job.time(1.0, || {
                Elimination::new(&graph)
                    .unwrap()
                    .marginals(&Silent)
                    .unwrap()
            });
        }
    }
    let kernels = [
        ("factor/single-site", Gibbs::single_site()),
        ("factor/blocked", Gibbs::default()),
    ];
    for (name, kernel) in kernels {
        for (side, values, sweeps) in [(20, 2, 64), (64, 2, 8), (20, 8, 8)] {
            let case = format!("{side}x{side}, {values} values");
            let Some(job) = bench.case(name, &case, "variables/s") else {
                continue;
            };
            let graph = lattice(side, values);
            let (path, lanes) = (FactorPath::new(&graph), FactorPath::MAX_LANES);
            let start = |_, rng: &mut _| path.start(rng);
            let mut chains = Chains::in_blocks(0..CHAINS, lanes, kernel.clone(), 1, start).unwrap();
            // The first sweep plans the blocks.
            let mut done = 1;
            chains.advance(&path, done, &Silent).unwrap();
            job.time((CHAINS * sweeps) as f64 * graph.variables() as f64, || {
                done += sweeps;
                chains.advance(&path, done, &Silent).unwrap();
            });
        }
    }
}

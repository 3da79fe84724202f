//! Lattice sweeps and simulated annealing, on the inputs of `xtask/peers/ising.py`.

use mixwell::ebm::ising::{Ising, IsingPath, Lattice, Problem, SpinModel, Sweep, SwendsenWang};
use mixwell::minimum::{Minimum, Settings, minimize};
use mixwell::{Kernel, Seed, Silent, io};
use mixwell_bench::{Bench, Job, Score, normals, uniforms};

const SWEEPS: u64 = 1000;
const UNIT: &str = "updates/s";

fn main() {
    let bench = Bench::from_args(env!("CARGO_TARGET_TMPDIR"));
    if let Some(job) = bench.job("ising/lattice-256", UNIT) {
        sweep_lattice(&job, &[256, 256], Sweep::HeatBath, SWEEPS);
    }
    for (case, sides, sweep, sweeps) in [
        ("Metropolis", &[256, 256][..], Sweep::Metropolis, SWEEPS),
        ("32 x 32", &[32, 32], Sweep::HeatBath, 20_000),
        ("2501 x 2501", &[2501, 2501], Sweep::HeatBath, 20),
    ] {
        if let Some(job) = bench.case("ising/lattice-256", case, UNIT) {
            sweep_lattice(&job, sides, sweep, sweeps);
        }
    }
    for (case, side, sweeps) in [("80 x 80", 80, 500), ("256 x 256", 256, 50)] {
        if let Some(job) = bench.case("ising/swendsen-wang", case, UNIT) {
            sweep_lattice(&job, &[side; 2], SwendsenWang::default(), sweeps);
        }
    }
    for (sites, degree, hot, cold) in [(800, 48, 0.1, 1.5), (2000, 6, 0.3, 4.0)] {
        for kind in ["", "real-"] {
            if let Some(job) = bench.job(&format!("anneal/{kind}n{sites}-degree{degree}"), UNIT) {
                let model = spin_glass(sites, degree, !kind.is_empty());
                anneal(&job, &model, Settings::new().reads(32).range(hot, cold));
                let file = bench.scratch(&format!("spin-glass-{kind}{sites}.txt"));
                let rows = model
                    .couplings()
                    .map(|(i, j, weight)| format!("{i} {j} {weight}\n"));
                std::fs::write(&file, String::from_iter(rows)).unwrap();
                let (path, range) = (file.to_str().unwrap(), format!("--beta-range={hot},{cold}"));
                let work = (32 * SWEEPS) as f64 * sites as f64;
                job.command(work, ["anneal", path, "--reads=32", &range, "--seed=1"]);
            }
        }
    }
    for name in ["G1", "G6", "G11", "G14", "G22", "G48"] {
        let file = bench
            .data()
            .map(|data| data.join(format!("gset/{name}.txt")));
        if let Some(file) = file.filter(|file| file.exists())
            && let Some(job) = bench.case("anneal/gset", name, UNIT)
        {
            let (job, path) = (
                job.peer_args(["gset".as_ref(), file.as_os_str()]),
                file.to_str().unwrap(),
            );
            let graph = io::read_ising(&file, Some(Problem::MaxCut)).unwrap();
            anneal(&job, &graph, Settings::new().reads(256));
            let work = (256 * SWEEPS) as f64 * graph.sites() as f64;
            job.command(work, ["anneal", path, "--reads", "256", "--seed", "1"]);
        }
    }
}

/// One chain at the critical point, from every spin up.
fn sweep_lattice<K>(job: &Job<'_>, sides: &[usize], mut sweep: K, sweeps: u64)
where
    K: for<'a> Kernel<IsingPath<'a, Lattice>, Info = ()>,
{
    let lattice = Lattice::new(sides, 1.0, 0.0).unwrap();
    let (path, sites) = (
        IsingPath::at(&lattice, Lattice::CRITICAL_BETA),
        lattice.sites() as f64,
    );
    let start = path.state(&[vec![1; lattice.sites()]]).unwrap();
    let run = || {
        let (mut state, mut rng) = (start.clone(), Seed::from(1).stream(0).into());
        (0..sweeps).for_each(|_| sweep.step(&path, &mut state, &mut rng).unwrap());
        state
    };
    job.time_scored(run, |state| {
        Score::new(sites * sweeps as f64)
            .figure("energy_per_spin", path.energies(&state).unwrap()[0] / sites)
    });
}

fn anneal(job: &Job<'_>, model: &Ising, settings: Settings) {
    let settings = settings.sweeps(SWEEPS);
    let score = |found: Minimum<_>| {
        let reads = found.energies.len() as f64;
        Score::new(reads * SWEEPS as f64 * model.sites() as f64)
            .figure("best_energy", found.energy)
            .figure("mean_energy", found.energies.iter().sum::<f64>() / reads)
    };
    job.time_scored(|| minimize(model, &settings, 1, &Silent).unwrap(), score);
}

/// The pairs with the least uniforms, with couplings of -1 and 1, or normal ones.
fn spin_glass(sites: usize, degree: usize, is_real: bool) -> Ising {
    let pairs = (0..sites).flat_map(|i| (i + 1..sites).map(move |j| (i, j)));
    let (count, keys) = (sites * degree / 2, uniforms(5, sites * (sites - 1) / 2));
    let limit = *keys.clone().select_nth_unstable_by(count, f64::total_cmp).1;
    let couplings = match is_real {
        true => normals(6, count),
        false => uniforms(6, count)
            .into_iter()
            .map(|u| (0.5 - u).signum())
            .collect(),
    };
    let edges = pairs
        .zip(keys)
        .filter(|&(_, key)| key < limit)
        .zip(couplings);
    Ising::new(
        edges.map(|(((i, j), _), coupling)| (i, j, coupling)),
        &vec![0.0; sites],
    )
    .unwrap()
}

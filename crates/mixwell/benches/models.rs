//! Log Z, sampling and annealing of Ising models and UAI networks, and annealing of a caller's own
//! energy. No peer offers these as whole jobs, so each is timed again at ten times the size.

use std::fmt::Write;
use std::fs;

use mixwell::anneal::{self, Cooling};
use mixwell::logz::{self, Method, Partition, log_z};
use mixwell::minimum::{self, Minimize, minimize};
use mixwell::sample::{self, Sampleable, sample};
use mixwell::{Silent, Stream, io};
use mixwell_bench::{Bench, Score, normals, uniforms};

const UNIT: &str = "updates/s";
/// The sweeps that `sample` makes before its first draw.
const WARM_UP: u64 = 1000;

fn main() {
    let bench = Bench::from_args(env!("CARGO_TARGET_TMPDIR"));
    for side in [20, 64] {
        let file = save(&bench, &format!("glass-{side}.txt"), edge_list(side));
        let model = io::read_ising(&file, None).unwrap();
        time_family(&bench, "ising", side, &model, &file, 1000);

        let file = save(&bench, &format!("glass-{side}.uai"), network(side));
        let model = io::read_uai(&file, None).unwrap();
        time_family(&bench, "uai", side, &model, &file, 50);
    }
    for cities in [100, 1000] {
        time_tour(&bench, cities);
    }
}

fn save(bench: &Bench, name: &str, text: String) -> String {
    let file = bench.scratch(name);
    fs::write(&file, text).unwrap();
    file.display().to_string()
}

/// The bonds of a square lattice, with normal couplings.
fn bonds(side: usize) -> impl Iterator<Item = (usize, usize, f64)> {
    let across = (0..side * side).filter(move |site| site % side > 0);
    let pairs = across.map(|site| (site - 1, site));
    let pairs = pairs.chain((side..side * side).map(move |site| (site - side, site)));
    let couplings = normals(7, 2 * side * side);
    pairs.zip(couplings).map(|((i, j), z)| (i, j, 0.5 * z))
}

fn edge_list(side: usize) -> String {
    let row = |(i, j, coupling)| format!("{i} {j} {coupling}\n");
    bonds(side).map(row).collect()
}

/// The same model as a UAI network.
fn network(side: usize) -> String {
    let (sites, factors) = (side * side, bonds(side).count());
    let mut text = format!("MARKOV\n{sites}\n{}\n{factors}\n", "2 ".repeat(sites));
    for (i, j, _) in bonds(side) {
        writeln!(text, "2 {i} {j}").unwrap();
    }
    for (.., coupling) in bonds(side) {
        let (alike, unlike) = (coupling.exp(), (-coupling).exp());
        writeln!(text, "4 {alike} {unlike} {unlike} {alike}").unwrap();
    }
    text
}

/// Times 64 runs, 8 chains and 64 reads of `sweeps` sweeps, and for the small model a default estimate.
fn time_family<M>(bench: &Bench, family: &str, side: usize, model: &M, file: &str, sweeps: u64)
where
    M: Partition + Sampleable + Minimize,
{
    let case = format!("{side}x{side}");
    let job = |name: &str, unit| bench.case(&format!("{family}/{name}"), &case, unit);
    let updates = (64 * sweeps) as f64 * (side * side) as f64;
    let command = |verb: &str, flags: String| {
        let words = [verb, file, "--seed", "1"].into_iter();
        Vec::from_iter(words.chain(flags.split(' ')).map(String::from))
    };
    if let Some(job) = job("pass", UNIT) {
        let settings = logz::Settings::new().pass(64, sweeps as usize);
        job.time(updates, || {
            log_z(model, None, &settings, 1, &Silent).unwrap()
        });
        job.command(
            updates,
            command("logz", format!("--runs 64 --steps {sweeps}")),
        );
    }
    if let Some(job) = job("estimate", "estimates/s").filter(|_| side <= 20) {
        let settings = logz::Settings::new().method(Method::Ais);
        job.time_scored(
            || log_z(model, None, &settings, 1, &Silent).unwrap().log_z,
            |found| Score::new(1.0).figure("half_width", found.half_width()),
        );
        job.command(1.0, command("logz", "--method ais".into()));
    }
    if let Some(job) = job("sample", UNIT) {
        let settings = sample::Settings::new().draws(sweeps).thin(1);
        let updates = (8 * (WARM_UP + sweeps)) as f64 * (side * side) as f64;
        job.time(updates, || sample(model, &settings, 1, &Silent).unwrap());
        let mut words = command("sample", format!("--draws {sweeps} --thin 1 --out"));
        words.push(bench.scratch("glass-draws.npy").display().to_string());
        job.command(updates, words);
    }
    if let Some(job) = job("minimize", UNIT) {
        let settings = minimum::Settings::new().sweeps(sweeps);
        job.time(updates, || minimize(model, &settings, 1, &Silent).unwrap());
        job.command(updates, command("anneal", format!("--sweeps {sweeps}")));
    }
}

/// A short tour by reversing stretches of it, with each one priced in full.
fn time_tour(bench: &Bench, cities: usize) {
    let Some(job) = bench.case("minimize/tour", &format!("{cities} cities"), "steps/s") else {
        return;
    };
    let start = uniforms(9, 2 * cities).as_chunks::<2>().0.to_vec();
    let length = |tour: &Vec<[f64; 2]>| {
        let leg = |[[x, y], [to_x, to_y]]: [[f64; 2]; 2]| {
            ((x - to_x).powi(2) + (y - to_y).powi(2)).sqrt()
        };
        tour.array_windows().copied().map(leg).sum::<f64>()
    };
    let reverse = |tour: &mut Vec<[f64; 2]>, rng: &mut Stream| {
        let (i, j) = (rng.below(cities), rng.below(cities));
        tour[i.min(j)..=i.max(j)].reverse();
    };
    let steps = 4_000_000 / cities as u64;
    let cooling = Cooling::new().reads(8).steps(steps);
    job.time_scored(
        || anneal::minimize(length, reverse, start.clone(), &cooling, 1, &Silent).unwrap(),
        |best| Score::new(8.0 * steps as f64).figure("length", best.energy),
    );
}

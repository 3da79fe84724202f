//! The summary of many parameters' draws and of importance weights, from memory and from files.

use mixwell::Silent;
use mixwell::diagnostics::{Criteria, Draws, Statistic, Summary, summarize, weights};
use mixwell::io::{DrawsOptions, read_draws, write_draws, write_npy, write_stan_csv};
use mixwell_bench::{Bench, Job, Score, normals};

const CHAINS: usize = 4;
const UNIT: &str = "draws/s";

/// The driver's AR(1) series, indexed by parameter, chain and draw, with coefficients from zero
/// up to `most`.
fn autoregressive(draws: usize, parameters: usize, most: f64) -> Vec<f64> {
    let mut values = normals(4, parameters * CHAINS * draws);
    for (k, chain) in values.chunks_mut(draws).enumerate() {
        let r = most * (k / CHAINS) as f64 / (parameters - 1) as f64;
        for t in 1..draws {
            chain[t] = r * chain[t - 1] + (1.0 - r * r).sqrt() * chain[t];
        }
    }
    values
}

fn view(values: &[f64], draws: usize) -> Draws<'_> {
    let shape = [CHAINS, draws, values.len() / (CHAINS * draws)];
    Draws::strided(values, shape, [draws, 1, CHAINS * draws]).unwrap()
}

fn time_summary(job: &Job, draws: &Draws) {
    let score = |summary: Summary| {
        let rows = summary.parameters.iter();
        let most = |all: Vec<Statistic>| all.into_iter().flatten().fold(0.0, f64::max);
        Score::new(draws.shape().iter().product::<usize>() as f64)
            .figure("max_rhat", most(rows.clone().map(|row| row.rhat).collect()))
            .figure("max_mcse", most(rows.map(|row| row.mcse_mean).collect()))
    };
    job.time_scored(
        || summarize(draws, &Criteria::new(), &Silent).unwrap(),
        score,
    );
}

fn main() {
    let bench = Bench::from_args(env!("CARGO_TARGET_TMPDIR"));
    for (draws, parameters) in [(1000, 1000), (100_000, 10)] {
        let name = format!("diagnostics/{CHAINS}x{draws}x{parameters}");
        if let Some(job) = bench.job(&name, UNIT) {
            let values = autoregressive(draws, parameters, 0.9);
            time_summary(&job, &view(&values, draws));
            let file = bench.scratch(&format!("draws-{draws}.npy"));
            write_draws(&file, &view(&values, draws)).unwrap();
            job.command(values.len() as f64, ["diagnose", file.to_str().unwrap()]);
        }
        // Chains that barely move need every lag, and a rejected proposal makes a tie.
        if let Some(job) = bench.case(&name, "slow chains", UNIT) {
            let mut values = autoregressive(draws, parameters, 0.0);
            for chain in values.chunks_mut(draws) {
                for t in 1..draws {
                    chain[t] = chain[t - 1] + if chain[t].abs() < 0.3 { chain[t] } else { 0.0 };
                }
            }
            time_summary(&job, &view(&values, draws));
        }
        if let Some(job) = bench.case(&name, "ten times the draws", UNIT) {
            time_summary(
                &job,
                &view(&autoregressive(10 * draws, parameters, 0.9), 10 * draws),
            );
        }
    }
    for (case, count) in [("1e5", 100_000), ("1e6", 1_000_000)] {
        if let Some(job) = bench.case("diagnostics/log-weights", case, UNIT) {
            let log_weights = normals(5, count);
            job.time(count as f64, || weights::summarize(&log_weights).unwrap());
            let file = bench.scratch(&format!("log-weights-{case}.npy"));
            write_npy(&file, &[count], &log_weights).unwrap();
            job.command(
                count as f64,
                ["diagnose", "--log-weights", file.to_str().unwrap()],
            );
        }
    }
    if let Some(job) = bench.job("diagnostics/read-csv", UNIT) {
        let values = autoregressive(1000, 250, 0.9);
        let files = write_stan_csv(bench.scratch("draws.csv"), &view(&values, 1000)).unwrap();
        job.time(values.len() as f64, || {
            read_draws(&files, &DrawsOptions::new()).unwrap()
        });
    }
}

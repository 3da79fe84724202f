//! Monte Carlo and importance sampling, on the jobs of `xtask/peers/montecarlo.py`.

use std::f64::consts::TAU;

use mixwell_bench::{Bench, Score};
use mixwell_samplers::monte_carlo::{Integral, Reason, estimate};
use mixwell_samplers::statrs::distribution::Normal;
use mixwell_samplers::{
    Effort, Estimate, MultivariateNormal, Resampling, Result, Seed, Silent, Stream,
    UnivariateNormal, expectation, from_distribution, from_fn, importance, integrate,
};

fn time(bench: &Bench, name: &str, draws: u64, call: impl Fn(&Effort) -> Result<Estimate<Reason>>) {
    let jobs = [
        (bench.job(name, "draws/s"), draws),
        (bench.case(name, "small", "draws/s"), 10_000),
        (bench.case(name, "tenfold", "draws/s"), 10 * draws),
    ];
    for (job, draws) in jobs {
        let Some(job) = job else { continue };
        let score = |found: Estimate<Reason>| {
            Score::new(draws as f64)
                .figure("value", found.value)
                .figure("std_error", found.std_error)
        };
        job.time_scored(|| call(&Effort::new().draws(draws)).unwrap(), score);
    }
}

fn main() {
    let bench = Bench::from_args(env!("CARGO_TARGET_TMPDIR"));
    time(&bench, "monte-carlo/pi", 1 << 24, |effort| {
        integrate(
            |x| x[0] * x[0] + x[1] * x[1] < 1.0,
            &[[0.0, 1.0]; 2],
            effort,
            1,
            &Silent,
        )
    });
    if let Some(job) = bench.case("monte-carlo/pi", "own draws", "draws/s") {
        let hit = |rng: &mut Stream| rng.uniform().powi(2) + rng.uniform().powi(2) < 1.0;
        let (job, effort) = (job.peer_args::<&str>([]), Effort::new().draws(1 << 24));
        job.time(f64::from(1 << 24), || {
            expectation(hit, &effort, 1, &Silent).unwrap()
        });
    }
    time(&bench, "monte-carlo/box-10", 1 << 22, |effort| {
        integrate(
            |x| 1.0 / (1.0 + x.iter().map(|x| x * x).sum::<f64>()),
            &[[0.0, 1.0]; 10],
            effort,
            1,
            &Silent,
        )
    });
    time(&bench, "monte-carlo/call-option", 1 << 23, |effort| {
        let payoff = |z: &[f64]| (100.0 * (0.2 * z[0] - 0.02).exp() - 100.0).max(0.0);
        estimate(&Integral::over_normals(payoff, 1)?, effort, 1, &Silent)
    });

    let target = from_fn(|x: &f64| -0.5 * (x * x + TAU.ln()));
    let is_in_tail = |x: &f64| *x > 4.0;
    time(&bench, "importance/normal-tail", 1 << 23, |effort| {
        let proposal = UnivariateNormal::new(4.0, 1.0)?;
        Ok(importance::estimate(&target, &proposal, is_in_tail, effort, 1, &Silent)?.plain)
    });
    if let Some(job) = bench.case("importance/normal-tail", "statrs proposal", "draws/s") {
        let (job, effort) = (job.peer_args::<&str>([]), Effort::new().draws(1 << 23));
        let proposal = from_distribution(Normal::new(4.0, 1.0).unwrap());
        job.time(f64::from(1 << 23), || {
            importance::estimate(&target, &proposal, is_in_tail, &effort, 1, &Silent).unwrap()
        });
    }
    time(&bench, "importance/quartic-10", 1 << 21, |effort| {
        let target = from_fn(|x: &[f64]| -0.25 * x.iter().map(|x| x.powi(4)).sum::<f64>());
        let proposal = MultivariateNormal::diagonal(vec![0.0; 10], vec![0.9; 10])?;
        Ok(
            importance::estimate(&target, &proposal, |x| x[0] * x[0], effort, 1, &Silent)?
                .expectation,
        )
    });

    for (case, count) in [("1e3", 1000), ("1e6", 1_000_000)] {
        if let Some(job) = bench.case("resample/systematic", case, "draws/s") {
            let (log_weights, mut ancestors) = (mixwell_bench::normals(1, count), vec![0; count]);
            let mut rng = Seed::from(1).stream(0);
            job.time(count as f64, || {
                Resampling::Systematic
                    .resample(&log_weights, &mut rng, &mut ancestors)
                    .unwrap();
            });
        }
    }
}

//! The log evidence of a narrow normal target from a standard normal base (Neal 2001).

use std::f64::consts::TAU;

use mixwell_anneal::core::{Base, Gradient};
use mixwell_anneal::{Bridged, Geometric, MultivariateNormal, Silent, ais, from_gradient_fn};
use mixwell_bench::{Bench, Job, Score};

/// A tuned pass of `runs` runs with `detail` steps for each stage of its pilot.
fn anneal<B, G>(bridge: Geometric<&B, &G>, runs: u64, detail: usize, seed: u64) -> f64
where
    B: Base + Gradient<Point = Vec<f64>, Cache: Send + Sync + 'static> + Sync,
    G: Gradient<Point = Vec<f64>, Cache: Send + Sync + 'static> + Sync,
{
    let model = Bridged::langevin(bridge);
    let tuned = model.tune(seed, &Silent).unwrap();
    let schedule = tuned
        .schedule
        .resized(detail * tuned.schedule.steps())
        .unwrap();
    let pass = ais(model.bridge(), &tuned.kernel, schedule, runs, seed, &Silent);
    pass.unwrap().log_z.value
}

/// Times whole estimates, with every pilot included.
fn time(job: &Job<'_>, dimension: usize, refits_base: bool, seeds: u64) {
    let goal = from_gradient_fn(|x: &[f64], gradient: &mut [f64]| {
        gradient
            .iter_mut()
            .zip(x)
            .for_each(|(slope, x)| *slope = -100.0 * (x - 1.0));
        -50.0 * x.iter().map(|x| (x - 1.0) * (x - 1.0)).sum::<f64>()
    });
    let base = MultivariateNormal::standard(dimension);
    let estimate = |seed| match refits_base {
        true => {
            let fitted = Bridged::langevin(Geometric::new(&base, &goal)).fit_normal(seed, &Silent);
            anneal(Geometric::new(&fitted.unwrap(), &goal), 1024, 16, seed)
        }
        false => anneal(Geometric::new(&base, &goal), 128, 200, seed),
    };
    let truth = 0.5 * dimension as f64 * (TAU * 0.01).ln();
    job.time_seeds(seeds, estimate, |estimates| {
        let mean = |power| {
            estimates
                .iter()
                .map(|value| (value - truth).powi(power))
                .sum::<f64>()
                / seeds as f64
        };
        Score::new(mean(2).recip())
            .figure("rmse", mean(2).sqrt())
            .figure("bias", mean(1))
    });
}

fn main() {
    let bench = Bench::from_args(env!("CARGO_TARGET_TMPDIR"));
    // The target is normal, which is the best case for a fitted base, so both ways are shown.
    for (case, refits_base) in [("fitted base", true), ("given base", false)] {
        if let Some(job) = bench.case("evidence/neal-6", case, "1/(MSE s)") {
            time(&job.peer_args([""; 0]), 6, refits_base, 100);
        }
        if let Some(job) = bench.case("evidence/neal-60", case, "1/(MSE s)") {
            time(&job, 60, refits_base, 10);
        }
    }
}

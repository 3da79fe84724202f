//! From a posterior to draws, diagnostics and evidence.
//!
//! Counts are Poisson, with a rate that changes once. NUTS moves the two log rates and Gibbs moves
//! the time of the change. The same pair of kernels then runs inside AIS, to give the evidence.

#![expect(clippy::print_stdout, reason = "an example shows its results")]

use mixwell::anneal::{Schedule, ais};
use mixwell::logspace::log_mean_exp;
use mixwell::samplers::gibbs::Finite;
use mixwell::samplers::gradient::Nuts;
use mixwell::samplers::{Gibbs, OnField, Parameters, Settings, Start, sample};
use mixwell::statrs::function::factorial::ln_factorial;
use mixwell::{
    Base, Geometric, Gradient, Result, Silent, Stream, Target, from_partial_gradient_fn,
};

/// Made-up counts, one for each week.
const COUNTS: [u64; 20] = [4, 5, 3, 2, 6, 4, 3, 5, 2, 1, 2, 0, 1, 1, 0, 3, 1, 0, 2, 1];

#[derive(Clone)]
struct Point {
    /// How many weeks have the first rate.
    change: usize,
    log_rates: Vec<f64>,
}

impl Parameters for Point {
    fn write(&self, row: &mut Vec<f64>) {
        row.push(self.change as f64);
        row.extend(self.log_rates.iter().map(|log_rate| log_rate.exp()));
    }
}

/// The change is uniform, and each rate is exponential with mean 1.
#[derive(Clone)]
struct Prior;

impl Target for Prior {
    type Point = Point;
    /// The log density and its gradient.
    type Cache = (f64, [f64; 2]);

    fn eval(&self, point: &Point, cache: &mut Self::Cache) -> Result<()> {
        let rates = [0, 1].map(|k| point.log_rates[k].exp());
        let of_rates = point.log_rates.iter().sum::<f64>() - rates[0] - rates[1];
        *cache = (
            of_rates - (COUNTS.len() as f64).ln(),
            rates.map(|rate| 1.0 - rate),
        );
        Ok(())
    }

    fn log_density(&self, cache: &Self::Cache) -> f64 {
        cache.0
    }
}

impl Gradient for Prior {
    fn add_gradient(&self, cache: &Self::Cache, scale: f64, out: &mut [f64]) {
        out.iter_mut()
            .zip(cache.1)
            .for_each(|(sum, slope)| *sum += scale * slope);
    }
}

impl Base for Prior {
    fn draw(&self, rng: &mut Stream) -> Point {
        Point {
            change: rng.below(COUNTS.len()),
            log_rates: vec![rng.exponential().ln(), rng.exponential().ln()],
        }
    }
}

/// The number of weeks and of events before the change, and after it.
fn periods(change: usize) -> [(f64, u64); 2] {
    let (before, after) = COUNTS.split_at(change);
    [before, after].map(|counts| (counts.len() as f64, counts.iter().sum()))
}

fn main() -> Result<()> {
    let log_factorials: f64 = COUNTS.into_iter().map(ln_factorial).sum();
    let likelihood = from_partial_gradient_fn(
        |point: &Point| point.log_rates.len(),
        |point: &Point, gradient: &mut [f64]| {
            let mut value = -log_factorials;
            for (k, (weeks, events)) in periods(point.change).into_iter().enumerate() {
                let expected = weeks * point.log_rates[k].exp();
                value += events as f64 * point.log_rates[k] - expected;
                gradient[k] = events as f64 - expected;
            }
            value
        },
    );
    let posterior = Geometric::posterior(Prior, &likelihood);

    let weeks = Finite::sizes(&[COUNTS.len()])?;
    let kernel = (
        OnField::new(|p: &mut Point| &mut p.change, Gibbs::finite(weeks)),
        // `sample` tunes the step size. `ais` runs a kernel as it is given.
        OnField::new(|p: &mut Point| &mut p.log_rates, Nuts::new().step_size(0.2)),
    );

    let settings = Settings::new().names(["change", "rate before", "rate after"]);
    let draws = sample(
        &posterior,
        kernel.clone(),
        Start::from_base(Prior),
        &settings,
        1,
        &Silent,
    )?;
    println!("{draws}\n");

    let evidence = ais(
        &posterior,
        &kernel,
        Schedule::geometric(0.001, 100)?,
        1000,
        1,
        &Silent,
    )?
    .log_z;
    println!("log evidence: {evidence}");

    // This prior is conjugate, so the answer can be checked.
    let of_period =
        |(weeks, events): (f64, u64)| ln_factorial(events) - (events + 1) as f64 * weeks.ln_1p();
    let of_change = |change| periods(change).into_iter().map(of_period).sum();
    let terms: Vec<f64> = (0..COUNTS.len()).map(of_change).collect();
    println!("exact:        {:.3}", log_mean_exp(&terms) - log_factorials);
    Ok(())
}

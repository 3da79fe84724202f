//! The posterior of a normal's mean and standard deviation, from a closure, with a histogram.

#![expect(clippy::print_stdout, reason = "an example shows its results")]

use mixwell_samplers::diagnostics::Histogram;
use mixwell_samplers::{
    Constrained, Constraint, MetropolisHastings, Result, Settings, Silent, Start, Transform,
    from_fn, sample,
};

fn main() -> Result<()> {
    let data = [4.9, 5.6, 3.8, 6.1, 5.2, 4.4, 7.0, 5.5];
    let posterior = from_fn(|&[mean, sd]: &[f64; 2]| {
        let log_prior = -0.5 * (mean / 10.0).powi(2) - sd;
        let terms = data
            .iter()
            .map(|y| -0.5 * ((y - mean) / sd).powi(2) - sd.ln());
        log_prior + terms.sum::<f64>()
    });
    let transform = Transform::new([Constraint::Real(1), Constraint::Positive(1)])?;
    let kernel = Constrained::new(transform, MetropolisHastings::random_walk());
    let start = Start::drawn(|rng| [10.0 * rng.normal(), rng.exponential()]);
    let settings = Settings::new().names(["mean", "sd"]).min_ess(4000.0);
    let draws = sample(&posterior, kernel, start, &settings, 1, &Silent)?;
    println!(
        "{draws}\n\nP(mean > 5) = {}\n\nsd",
        draws.expectation(|x| f64::from(x[0] > 5.0))?
    );

    let mut histogram = Histogram::new(0.4, 2.4, 20)?;
    histogram.extend(draws.column("sd")?);
    for (edge, density) in histogram.edges().zip(histogram.densities()) {
        println!(
            "{edge:.1} {}",
            "#".repeat((30.0 * density).round() as usize)
        );
    }
    Ok(())
}

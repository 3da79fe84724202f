//! The chance that ten standard normals sum to more than 20, which is 1.27e-10.

#![expect(clippy::print_stdout, reason = "an example shows its results")]

use mixwell_samplers::importance::{Aim, Importance};
use mixwell_samplers::{Effort, MultivariateNormal, Result, Silent, Stream, expectation};

fn main() -> Result<()> {
    let hit = |rng: &mut Stream| (0..10).map(|_| rng.normal()).sum::<f64>() > 20.0;
    println!(
        "plain:      {}",
        expectation(hit, &Effort::new(), 1, &Silent)?
    );

    // The proposal is centred on the likeliest way for the event to happen.
    let target = MultivariateNormal::standard(10);
    let proposal = MultivariateNormal::diagonal(vec![2.0; 10], vec![1.0; 10])?;
    let mut job = Importance::new(&Effort::new().relative_tolerance(0.01), 1).aim(Aim::Plain);
    let found = job.run(
        &target,
        &proposal,
        |x| x.iter().sum::<f64>() > 20.0,
        &Silent,
    )?;
    println!("importance: {} from {} draws", found.plain, found.draws);
    Ok(())
}

//! Pi from the area of a quarter circle, by plain and by stratified Monte Carlo.

#![expect(clippy::print_stdout, reason = "an example shows its results")]

use mixwell_samplers::monte_carlo::{Integral, estimate};
use mixwell_samplers::{Effort, Result, Silent};

fn main() -> Result<()> {
    let height = |x: &[f64]| 4.0 * f64::from(x[0] * x[0] + x[1] * x[1] < 1.0);
    let square = Integral::over_box(height, &[[0.0, 1.0]; 2])?;
    let effort = Effort::new().draws(2_000_000);
    println!("plain:      {}", estimate(&square, &effort, 1, &Silent)?);
    println!(
        "stratified: {}",
        estimate(&square.stratified(1000)?, &effort, 1, &Silent)?
    );
    Ok(())
}

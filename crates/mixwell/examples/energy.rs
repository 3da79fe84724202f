//! Any energy function is a model, `p(x) ∝ exp(-E(x))`. This takes one through Gibbs sampling and
//! annealed importance sampling, and checks both against enumeration.

#![expect(clippy::print_stdout, reason = "an example shows its results")]

use mixwell::anneal::core::{Base, Stream, logspace::log_sum_exp};
use mixwell::anneal::{Geometric, Result};
use mixwell::prelude::*;
use mixwell::samplers::gibbs::Finite;
use mixwell::samplers::{Gibbs, Settings, Start, sample};

const LENGTH: usize = 18;

/// Fair coins, where annealing starts.
#[derive(Clone)]
struct Coins;

impl Target for Coins {
    type Point = Vec<i32>;
    type Cache = ();

    fn eval(&self, _: &Vec<i32>, (): &mut ()) -> Result<()> {
        Ok(())
    }

    fn log_density(&self, (): &()) -> f64 {
        LENGTH as f64 * 0.5f64.ln()
    }
}

impl Base for Coins {
    fn draw(&self, rng: &mut Stream) -> Vec<i32> {
        (0..LENGTH).map(|_| rng.below(2) as i32).collect()
    }
}

fn main() -> Result<()> {
    // Bits that like long runs and dislike any total but six: no small table holds either term.
    let energy = |bits: &[i32]| {
        let longest = bits.chunk_by(i32::eq).map(<[i32]>::len).max().unwrap_or(0);
        0.3 * f64::from(bits.iter().sum::<i32>() - 6).powi(2) - 0.8 * longest as f64
    };
    let model = from_fn(|bits: &[i32]| -energy(bits));
    let values = Finite::all([0, 1])?;

    let (gibbs, start) = (Gibbs::finite(values.clone()), Start::from_base(Coins));
    let draws = sample(&model, gibbs, start, &Settings::new(), 1, &Silent)?;
    let first_bit = draws.mean("0")?;

    let (bridge, gibbs) = (Geometric::new(Coins, &model), Gibbs::finite(values));
    let log_z = ais(&bridge, &gibbs, Schedule::linear(200)?, 200, 1, &Silent)?.log_z;

    let bits_of = |code: i32| -> Vec<i32> { (0..LENGTH).map(|place| code >> place & 1).collect() };
    let logs: Vec<f64> = (0..1 << LENGTH)
        .map(|code| -energy(&bits_of(code)))
        .collect();
    let exact = log_sum_exp(&logs);
    let odd_codes = logs.iter().skip(1).step_by(2);
    let exact_bit: f64 = odd_codes.map(|log| (log - exact).exp()).sum();

    for (name, estimate, error, exact) in [
        (
            "P(first bit)",
            first_bit.value,
            first_bit.std_error,
            exact_bit,
        ),
        ("log Z", log_z.value, log_z.std_error, exact),
    ] {
        println!("{name} = {estimate:.3} ± {error:.3}; by enumeration, {exact:.3}");
        assert!((estimate - exact).abs() < 4.0 * error);
    }
    assert!(draws.is_converged() && log_z.is_reliable());
    Ok(())
}

//! Benchmark drivers for the Rust peers; `samplers.py` runs them.

#[path = "../../../bench/src/inputs.rs"]
mod inputs;
mod metropolis;
mod models;
mod nuts;

use std::process::ExitCode;

const USAGE: &str = "usage:
  rust-peers metropolis (rosenbrock-2 | gaussian-50) CHAINS
  rust-peers nuts MODEL (diagonal | diagonal-exact-normal | low-rank) SEED
  rust-peers gradient MODEL
MODEL is eight-schools, ill-scaled-100 or logistic-1000x25.
`nuts` writes little-endian f64: seconds, gradients, divergences, then the draws.";

fn dispatch(arguments: &[&str]) -> Option<()> {
    match *arguments {
        ["metropolis", model, chains] => {
            metropolis::run(model, chains.parse().ok().filter(|&chains| chains > 0)?)
        }
        ["nuts", model, config, seed] => nuts::run(model, config, seed.parse().ok()?),
        ["gradient", model] => nuts::gradient_cost(model),
        _ => None,
    }
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if dispatch(&arguments.iter().map(String::as_str).collect::<Vec<_>>()).is_none() {
        eprintln!("{USAGE}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

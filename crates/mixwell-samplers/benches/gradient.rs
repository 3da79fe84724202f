//! NUTS with its default settings, on the jobs of `xtask/peers/samplers.py`.
//!
//! The gradients are the Rust peers' own source file. The peers are built for the host's CPU; this is
//! built with default flags, and reaches the same instructions through `vectorized`. On both sides the
//! time covers warm-up and storing the draws, and not their diagnosis.

#[allow(
    unreachable_pub,
    unused_imports,
    reason = "the file belongs to another program"
)]
#[path = "../../../xtask/peers/rust/src/models.rs"]
mod models;

use std::cell::Cell;

use mixwell_bench::{self as inputs, Bench, Score};
use mixwell_samplers::diagnostics::Variable;
use mixwell_samplers::gradient::{HamiltonianInfo, Nuts, vectorized};
use mixwell_samplers::{Kernel, Result, Seed, State, Warmup, from_gradient_fn};
use models::Model;
use rayon::prelude::*;

const CHAINS: usize = 4;
const WARMUP: u64 = 400;
const DRAWS: usize = 1000;
const SEEDS: u64 = 5;
/// Beyond this many coordinates, an evenly spaced subset is kept and scored.
const MAX_KEPT: usize = 100;

struct Chain {
    /// By draw, then by coordinate.
    draws: Vec<f64>,
    gradients: u64,
    divergences: u64,
}

fn chain(model: &Model, start: &[f64], seed: u64, index: usize) -> Result<Chain> {
    let calls = Cell::new(0);
    let target = from_gradient_fn(vectorized(
        #[inline(always)]
        |x, gradient| {
            calls.set(calls.get() + 1);
            model.evaluate(x, gradient)
        },
    ));
    let mut state = State::new(&target, start.iter().map(|u| 4.0 * u - 2.0).collect())?;
    let (mut nuts, mut rng) = (Nuts::new(), Seed::from(seed).stream(index as u64).into());
    for step in 0..WARMUP {
        nuts.tune(
            &target,
            &mut state,
            &mut rng,
            Warmup {
                step,
                steps: WARMUP,
            },
        )?;
    }
    let (mut draws, mut divergences) = (Vec::with_capacity(DRAWS * start.len().min(MAX_KEPT)), 0);
    for _ in 0..DRAWS {
        let info: HamiltonianInfo = nuts.step(&target, &mut state, &mut rng)?;
        divergences += u64::from(info.divergent);
        match start.len().div_ceil(MAX_KEPT) {
            1 => draws.extend_from_slice(&state.point),
            stride => draws.extend(state.point.iter().step_by(stride)),
        }
    }
    Ok(Chain {
        draws,
        gradients: calls.get(),
        divergences,
    })
}

/// The least bulk ESS over coordinates, of the draws or of their squared deviations.
fn least_ess(chains: &[Chain], squares: bool) -> f64 {
    let kept = chains[0].draws.len() / DRAWS;
    let ess = |coordinate| {
        let column = |chain: &Chain| {
            chain.draws[coordinate..]
                .iter()
                .step_by(kept)
                .copied()
                .collect()
        };
        let mut columns: Vec<Vec<f64>> = chains.iter().map(column).collect();
        if squares {
            let mean = columns.iter().flatten().sum::<f64>() / (CHAINS * DRAWS) as f64;
            columns
                .iter_mut()
                .flatten()
                .for_each(|x| *x = (*x - mean).powi(2));
        }
        Variable::from_chains(&columns).unwrap().ess_bulk().unwrap()
    };
    (0..kept).map(ess).fold(f64::INFINITY, f64::min)
}

/// Medians over seeds.
fn score(runs: Vec<Vec<Chain>>) -> Score {
    let median = |figure: &dyn Fn(&[Chain]) -> f64| {
        let mut values: Vec<f64> = runs.iter().map(|chains| figure(chains)).collect();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    };
    let total =
        |count: fn(&Chain) -> u64| median(&|chains| chains.iter().map(count).sum::<u64>() as f64);
    let (ess, gradients) = (
        median(&|chains| least_ess(chains, false)),
        total(|chain| chain.gradients),
    );
    Score::new(ess)
        .figure("min_ess", ess)
        .figure("min_ess_squares", median(&|chains| least_ess(chains, true)))
        .figure("gradients", gradients)
        .figure("ess_per_gradient", ess / gradients)
        .figure("divergences", total(|chain| chain.divergences))
}

/// The peers' ill-scaled Gaussian in another number of dimensions.
fn ill_scaled(dim: u32) -> Model {
    let precision = |i| 10f64.powf(4.0 - 8.0 * f64::from(i) / f64::from(dim - 1));
    Model::IllScaled {
        precisions: (0..dim).map(precision).collect(),
    }
}

fn main() {
    let bench = Bench::from_args(env!("CARGO_TARGET_TMPDIR"));
    let shared = ["eight-schools", "ill-scaled-100", "logistic-1000x25"];
    let shared = shared.map(|name| (name, Model::named(name).unwrap()));
    let large = [
        ("wide-1000", ill_scaled(1000)),
        ("wide-10000", ill_scaled(10_000)),
    ];
    for (name, model) in shared.into_iter().chain(large) {
        if let Some(job) = bench.job(&format!("nuts/{name}"), "min bulk ESS/s") {
            let starts = inputs::uniforms(12, CHAINS * model.dim());
            let run = |seed| {
                let starts = starts.par_chunks(model.dim()).enumerate();
                starts
                    .map(|(index, start)| chain(&model, start, seed, index).unwrap())
                    .collect()
            };
            job.time_seeds(SEEDS, run, score);
        }
    }
}

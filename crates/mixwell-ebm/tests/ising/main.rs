//! Tests of Ising models, against enumeration.

mod exact;
mod kernels;
mod reproducible;

use mixwell_ebm::ising::{Ising, Problem};
use mixwell_ebm::{Seed, Streams};

/// A model on `sites` spins, with a third of its pairs coupled, and weights from `weight(uniform)`.
fn random_model(sites: usize, weight: impl Fn(f64) -> f64) -> Ising {
    Ising::from_terms(Problem::Ising, sites, random_terms(sites, weight)).unwrap()
}

fn random_terms(sites: usize, weight: impl Fn(f64) -> f64) -> Vec<(usize, usize, f64)> {
    let mut rng = Seed::from(sites as u64).stream(0);
    let pairs = (0..sites).flat_map(|i| (i..sites).map(move |j| (i, j)));
    let terms = pairs.filter_map(|(i, j)| match j == i + 1 || rng.chance(0.33) {
        true => Some((i, j, weight(rng.uniform()))),
        false => None,
    });
    terms.collect()
}

/// A model for each kind of arithmetic, with an inverse temperature at which it is lively.
fn models(sites: usize) -> [(&'static str, Ising, f64); 5] {
    let mut lopsided = random_terms(sites - 2, |u| u - 0.4);
    lopsided.push((sites - 2, sites - 1, 1e12));
    [
        ("signs", random_model(sites, |u| (u - 0.3).signum()), 0.4),
        (
            "bytes",
            random_model(sites, |u| 0.1 * (40.0 * u - 15.0).round()),
            0.3,
        ),
        (
            "words",
            random_model(sites, |u| (300.0 * u - 100.0).round()),
            0.004,
        ),
        ("rounded", random_model(sites, |u| u - 0.4), 1.0),
        (
            "doubles",
            Ising::from_terms(Problem::Ising, sites, lopsided).unwrap(),
            1.0,
        ),
    ]
}

/// The configuration in which spin `i` is bit `i` of `index`.
fn configuration(sites: usize, index: usize) -> Vec<i8> {
    (0..sites)
        .map(|site| 2 * (index >> site & 1) as i8 - 1)
        .collect()
}

fn streams(lanes: std::ops::Range<u64>) -> Streams {
    Seed::from(1).streams(lanes).unwrap()
}

//! Metropolis on permutations, where the exact check catches a missing Hastings term.
//!
//! Run it with `--features markov`.

#![expect(clippy::print_stdout, reason = "an example shows its results")]

use mixwell_samplers::{
    MetropolisHastings, Result, Settings, Silent, Stream, check, from_fn, sample,
};

type Order = [usize; 4];

/// How keenly the proposal picks each place: more so the further its item is from home.
fn keenness(order: &Order) -> [f64; 4] {
    std::array::from_fn(|place| 1.0 + order[place].abs_diff(place) as f64)
}

/// Swaps a keenly picked place with any place, and returns `ln Q(y, x) - ln Q(x, y)`.
fn swap(order: &mut Order, rng: &mut Stream) -> f64 {
    let (i, j) = (rng.pick(&keenness(order)).unwrap_or(0), rng.below(4));
    let chance = |weights: [f64; 4]| (weights[i] + weights[j]) / weights.iter().sum::<f64>();
    let forward = chance(keenness(order));
    order.swap(i, j);
    (chance(keenness(order)) / forward).ln()
}

fn main() -> Result<()> {
    let target = from_fn(|order: &Order| -0.4 * keenness(order).iter().sum::<f64>());
    let all = (0..256).map(|code| [code % 4, code / 4 % 4, code / 16 % 4, code / 64]);
    let permutations = all.filter(|order: &Order| (0..4).all(|item| order.contains(&item)));

    let careless = MetropolisHastings::symmetric(|order: &mut Order, rng| _ = swap(order, rng));
    println!(
        "Without the Hastings term, {}\n",
        check::exact(&target, careless, permutations.clone())?
    );

    let careful = MetropolisHastings::with_ratio(swap);
    println!(
        "With it, {}\n",
        check::exact(&target, careful.clone(), permutations)?
    );

    let draws = sample(&target, careful, [0, 1, 2, 3], &Settings::new(), 1, &Silent)?;
    println!(
        "P(item 0 is first) = {}",
        draws.expectation(|order| f64::from(order[0] == 0.0))?
    );
    Ok(())
}

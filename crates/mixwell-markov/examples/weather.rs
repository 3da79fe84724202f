//! A two-state weather model: where it settles, how fast, and what a simulated record shows.

#![expect(clippy::print_stdout, reason = "an example reports to its reader")]

use mixwell_markov::{Counts, Distribution, MarkovChain, Result, Silent};

fn main() -> Result<()> {
    let weather = MarkovChain::new([[0.5, 0.5], [0.1, 0.9]])?.with_labels(["rain", "sun"])?;
    let today = Distribution::new([0.5, 0.5])?;

    for (day, distance) in (0..).zip(weather.distances(&today, 0..6, &Silent)?) {
        let forecast = weather.law_after(&today, day)?;
        println!(
            "day {day}: {:.4?}, {distance:.4} from the limit",
            &forecast[..]
        );
    }
    println!("in the long run: {:.4?}", &weather.stationary()?[..]);
    println!(
        "a sunny spell lasts {} days",
        weather.passage_time(&[1], &[0])?
    );

    let record = weather.simulate(&today, 10_000, 1, &Silent)?;
    let counts = Counts::from_paths(&[record], weather.size(), 1)?;
    println!(
        "rain after sun, fitted to 10,000 days: {}",
        counts.probability(1, 0)?
    );
    Ok(())
}

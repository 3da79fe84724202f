//! A mixture of two unit-variance normals by blocked Gibbs: all labels, then the means, then the weight.

#![expect(clippy::print_stdout, reason = "an example shows its results")]

use mixwell_samplers::gibbs::from_conditionals;
use mixwell_samplers::{Gibbs, Parameters, Seed, Settings, Silent, sample};
use rand_distr::{Beta, Distribution};

#[derive(Clone)]
struct Fit {
    labels: Vec<usize>,
    means: [f64; 2],
    weight: f64,
}

// The components can trade places, so what is recorded does not depend on their order.
impl Parameters for Fit {
    fn write(&self, row: &mut Vec<f64>) {
        let upper = usize::from(self.means[1] > self.means[0]);
        row.extend([
            self.means[1 - upper],
            self.means[upper],
            [1.0 - self.weight, self.weight][upper],
        ]);
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut rng = Seed::from(0).stream(0);
    let data: Vec<f64> = (0..300)
        .map(|_| rng.normal() + if rng.chance(0.3) { 2.0 } else { -1.0 })
        .collect();

    // The priors are N(0, 100) on each mean and uniform on the weight.
    let model = from_conditionals(3, |fit: &mut Fit, block, rng| {
        let members = |k| {
            data.iter()
                .zip(&fit.labels)
                .filter(move |(_, label)| **label == k)
        };
        match block {
            0 => {
                for (label, y) in fit.labels.iter_mut().zip(&data) {
                    let [far, near] = fit.means.map(|mean| -0.5 * (y - mean).powi(2));
                    let odds_against = (far - near).exp() * (1.0 - fit.weight) / fit.weight;
                    *label = usize::from(rng.chance(1.0 / (1.0 + odds_against)));
                }
            }
            1 => {
                fit.means = [0, 1].map(|k| {
                    let precision = members(k).count() as f64 + 0.01;
                    members(k).map(|(y, _)| y).sum::<f64>() / precision
                        + rng.normal() / precision.sqrt()
                });
            }
            _ => {
                let [zeros, ones] = [0, 1].map(|k| members(k).count() as f64);
                fit.weight = Beta::new(1.0 + ones, 1.0 + zeros)?.sample(rng);
            }
        }
        Ok::<_, rand_distr::BetaError>(())
    });

    let start = Fit {
        labels: vec![0; data.len()],
        means: [-0.5, 0.5],
        weight: 0.5,
    };
    let settings = Settings::new().names(["lower mean", "upper mean", "upper weight"]);
    println!(
        "{}",
        sample(&model, Gibbs::default(), start, &settings, 1, &Silent)?
    );
    Ok(())
}

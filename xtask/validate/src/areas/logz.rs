//! The default estimate of log Z, with no data and no enumeration behind it, on trained RBMs and on
//! harder ones made from them whose log Z is still known.

use anyhow::{Result, ensure};
use mixwell::ebm::Rbm;
use mixwell::io::{RbmOptions, read_rbm};
use mixwell::logz::{Method, Settings, log_z};
use mixwell::rand::seq::SliceRandom;
use mixwell::{Seed, Silent};
use mixwell_validate::{Folder, close};

use super::rbm::Answer;

/// Reliable estimates may be no further off than this.
const WORST_ERROR: f64 = 0.3;

#[derive(Default)]
struct Record {
    runs: u64,
    reliable: u64,
    covering: u64,
    worst_error: f64,
}

impl Record {
    /// Estimates log Z with each seed. The reference itself may be off by `uncertainty`.
    fn add(&mut self, rbm: &Rbm, truth: f64, uncertainty: f64, seeds: u64) -> Result<()> {
        for _ in 0..seeds {
            self.runs += 1;
            let settings = Settings::new().method(Method::Ais);
            let estimate = log_z(rbm, None, &settings, self.runs, &Silent)?.log_z;
            if estimate.is_reliable() {
                let [low, high] = estimate.interval;
                self.reliable += 1;
                self.covering +=
                    u64::from((low - uncertainty..=high + uncertainty).contains(&truth));
                self.worst_error = self.worst_error.max((estimate.value - truth).abs());
                close("a reliable log Z", estimate.value, truth, WORST_ERROR)?;
            }
        }
        Ok(())
    }

    /// Of many runs, nine in ten must pass. A few are allowed the misses that chance gives them.
    fn judge(&self, folder: &mut Folder, name: &str) {
        let Self {
            runs,
            reliable,
            covering,
            worst_error,
        } = *self;
        let enough = |passed: u64, of: u64| of - passed <= (of / 10).max(2);
        let name = format!(
            "{name}: {reliable} of {runs} reliable, {covering} covering, worst error {worst_error:.3}"
        );
        folder.check(name, || {
            ensure!(
                reliable > 0 && enough(reliable, runs),
                "too few are reliable"
            );
            ensure!(enough(covering, reliable), "too few intervals cover");
            Ok(())
        });
    }
}

pub(super) fn check(folder: &mut Folder) -> Result<()> {
    let (mut trained, mut altered, mut small) = (Record::default(), Record::default(), Vec::new());
    let (seeds, altered_seeds) = if folder.full() { (10, 2) } else { (1, 0) };
    for answer in folder.expected::<Vec<Answer>>()? {
        let rbm = read_rbm(folder.path().join(&answer.file), &RbmOptions::new())?;
        let name = format!("{}, the default estimate", answer.file);
        if answer.uncertainty > 0.0 {
            folder.slow_check(name, || {
                trained.add(&rbm, answer.log_z, answer.uncertainty, 3)
            });
        } else {
            folder.check(name, || trained.add(&rbm, answer.log_z, 0.0, seeds));
            small.push((answer, rbm));
        }
    }
    trained.judge(folder, "trained models");
    for (index, (Answer { file, log_z, .. }, rbm)) in small.iter().enumerate() {
        folder.slow_check(format!("{file}, shuffled and negated"), || {
            let (disguised, shift) = disguised(rbm, index as u64)?;
            altered.add(&disguised, log_z + shift, 0.0, altered_seeds)
        });
        folder.slow_check(format!("{file}, weights times 4"), || {
            let weights = rbm.weights().iter().map(|weight| 4.0 * weight).collect();
            let steep = Rbm::new(
                weights,
                rbm.visible_bias().to_vec(),
                rbm.hidden_bias().to_vec(),
            )?;
            altered.add(&steep, steep.exact_log_z(&Silent)?, 0.0, altered_seeds)
        });
    }
    for group in small.chunks(4) {
        folder.slow_check(
            format!(
                "{} and the next {}, stacked",
                group[0].0.file,
                group.len() - 1
            ),
            || {
                let stack = stacked(&group.iter().map(|(_, rbm)| rbm).collect::<Vec<_>>())?;
                altered.add(
                    &stack,
                    group.iter().map(|(answer, _)| answer.log_z).sum(),
                    0.0,
                    altered_seeds,
                )
            },
        );
    }
    if folder.full() {
        altered.judge(folder, "altered models");
    }
    Ok(())
}

/// The model with its visible units shuffled and `v -> 1 - v`, and what that adds to log Z.
fn disguised(rbm: &Rbm, seed: u64) -> Result<(Rbm, f64)> {
    let mut units: Vec<_> = rbm
        .weights()
        .chunks(rbm.hidden_units())
        .zip(rbm.visible_bias())
        .collect();
    units.shuffle(&mut Seed::from(seed).stream(0));
    let mut hidden_bias = rbm.hidden_bias().to_vec();
    for (row, _) in &units {
        hidden_bias
            .iter_mut()
            .zip(*row)
            .for_each(|(bias, weight)| *bias += weight);
    }
    let weights = units
        .iter()
        .flat_map(|(row, _)| row.iter().map(|weight| -weight))
        .collect();
    let visible_bias = units.iter().map(|(_, bias)| -**bias).collect();
    Ok((
        Rbm::new(weights, visible_bias, hidden_bias)?,
        -rbm.visible_bias().iter().sum::<f64>(),
    ))
}

/// The models side by side, unconnected.
fn stacked(models: &[&Rbm]) -> Result<Rbm> {
    let joined = |part: fn(&Rbm) -> &[f64]| {
        models
            .iter()
            .flat_map(|rbm| part(rbm))
            .copied()
            .collect::<Vec<_>>()
    };
    let (visible_bias, hidden_bias) = (joined(Rbm::visible_bias), joined(Rbm::hidden_bias));
    let mut weights = vec![0.0; visible_bias.len() * hidden_bias.len()];
    let (mut rows, mut first) = (weights.chunks_mut(hidden_bias.len()), 0);
    for rbm in models {
        for (source, row) in rbm.weights().chunks(rbm.hidden_units()).zip(&mut rows) {
            row[first..][..source.len()].copy_from_slice(source);
        }
        first += rbm.hidden_units();
    }
    Ok(Rbm::new(weights, visible_bias, hidden_bias)?)
}

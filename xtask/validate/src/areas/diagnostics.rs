//! Diagnostics of draws against R's posterior, and of weights against R's loo.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use mixwell_diagnostics::{Criteria, Silent, Statistic, Undefined, summarize, weights};
use mixwell_io::{Array, DrawsOptions, read_draws, read_log_weights};
use mixwell_validate::{Folder, close};
use serde::Deserialize;

const RELATIVE: f64 = 1e-6;

#[derive(Deserialize)]
struct DrawsAnswer {
    files: Vec<String>,
    chains: usize,
    draws: usize,
    warmup_dropped: usize,
    parameters: HashMap<String, HashMap<String, Option<f64>>>,
}

#[derive(Deserialize)]
struct WeightsAnswer {
    file: String,
    pareto_k: Option<f64>,
    tail_length: usize,
    smoothed: String,
    ess_smoothed: f64,
    ess_raw: f64,
    log_mean_weight: f64,
}

/// Compares to a relative tolerance, above a `floor` for rounding where the answer is zero.
fn agree(what: &str, found: Statistic, expected: Option<f64>, floor: f64) -> Result<()> {
    match (found, expected) {
        (Ok(found), Some(expected)) => {
            close(what, found, expected, RELATIVE * expected.abs() + floor)
        }
        (Err(_), None) => Ok(()),
        _ => bail!("{what} is {found:?}, not {expected:?}"),
    }
}

pub(super) fn check_draws(folder: &mut Folder) -> Result<()> {
    let answer: DrawsAnswer = folder.expected()?;
    let paths: Vec<_> = answer
        .files
        .iter()
        .map(|file| folder.path().join(file))
        .collect();
    folder.check("summary", || {
        let set = read_draws(&paths, &DrawsOptions::new())?;
        let summary = summarize(&set.draws(), &Criteria::new(), &Silent)?;
        let found = [
            summary.chains,
            summary.draws,
            set.warmup_dropped,
            summary.parameters.len(),
        ];
        let expected = [
            answer.chains,
            answer.draws,
            answer.warmup_dropped,
            answer.parameters.len(),
        ];
        ensure!(
            found == expected,
            "chains, draws, warm-up and parameters are {found:?}, not {expected:?}"
        );
        for row in &summary.parameters {
            let answers = answer.parameters.get(&row.name);
            for (name, found) in [
                ("mean", row.mean),
                ("sd", row.sd),
                ("mcse_mean", row.mcse_mean),
                ("ess_bulk", row.ess_bulk),
                ("ess_tail", row.ess_tail),
                ("rhat", row.rhat),
            ] {
                let what = format!("{name} of {}", row.name);
                let expected = *answers
                    .and_then(|all| all.get(name))
                    .with_context(|| format!("no {what}"))?;
                let is_artefact = match name {
                    // posterior divides by a variance that is zero but for rounding.
                    "rhat" => {
                        found == Err(Undefined::Frozen) && expected.is_some_and(|rhat| rhat > 1e6)
                    }
                    // On halves of five draws or fewer, its ESS is always half the draws.
                    "mcse_mean" | "ess_bulk" | "ess_tail" => {
                        answer.draws / 2 <= 5 && found.is_ok() && expected.is_some()
                    }
                    _ => false,
                };
                if !is_artefact {
                    agree(&what, found, expected, 1e-14 * row.sd.unwrap_or(0.0))?;
                }
            }
        }
        Ok(())
    });
    Ok(())
}

pub(super) fn check_weights(folder: &mut Folder) -> Result<()> {
    for answer in folder.expected::<Vec<WeightsAnswer>>()? {
        let [raw, smoothed] = [&answer.file, &answer.smoothed].map(|file| folder.path().join(file));
        folder.check(&answer.file, || {
            let log_weights = read_log_weights(raw, &DrawsOptions::new())?;
            let summary = weights::summarize(&log_weights)?;
            agree("pareto_k", summary.pareto_k, answer.pareto_k, 0.0)?;
            agree("ess_raw", Ok(summary.ess_raw), Some(answer.ess_raw), 0.0)?;
            agree(
                "ess_smoothed",
                Ok(summary.ess_smoothed),
                Some(answer.ess_smoothed),
                0.0,
            )?;
            close(
                "log_mean_weight",
                summary.log_mean.value,
                answer.log_mean_weight,
                1e-9,
            )?;

            let found = weights::smooth(&log_weights)?;
            ensure!(
                found.tail_length == answer.tail_length,
                "the tail has {} weights",
                found.tail_length
            );
            let (mut found, mut expected) = (found.log_weights, Array::read(smoothed)?.values);
            ensure!(
                found.len() == expected.len(),
                "there are {} weights",
                found.len()
            );
            // Equal weights may be smoothed in any order.
            for values in [&mut found, &mut expected] {
                let mut order: Vec<usize> = (0..values.len()).collect();
                order.sort_by(|&a, &b| {
                    log_weights[a]
                        .total_cmp(&log_weights[b])
                        .then(values[a].total_cmp(&values[b]))
                });
                *values = order.iter().map(|&k| values[k]).collect();
            }
            let mut pairs = found.into_iter().zip(expected);
            pairs.try_for_each(|(found, expected)| {
                close("a smoothed log weight", found, expected, RELATIVE)
            })
        });
    }
    Ok(())
}

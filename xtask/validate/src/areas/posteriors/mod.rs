//! NUTS with its default settings against published posteriors.

pub(crate) mod evidence_models;
mod models;

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use mixwell_samplers::diagnostics::Draws;
use mixwell_samplers::gradient::{Nuts, check_gradient};
use mixwell_samplers::{
    Base, Constrained, Geometric, Gradient, Sample, Seed, Settings, Silent, Start,
    from_gradient_fn, sample,
};
use mixwell_validate::{Folder, close};
use serde::Deserialize;
use serde_json::Value;

use models::Posterior;

/// A default run stops at an ESS that leaves an sd uncertain by up to 3%. Runs of this many draws in
/// each chain measure it well enough to be held to 5%.
const LONG_DRAWS: u64 = 10_000;

#[derive(Deserialize)]
struct Answer {
    name: String,
    data: String,
    parameters: BTreeMap<String, Moments>,
}

#[derive(Deserialize)]
struct Moments {
    mean: f64,
    sd: f64,
    /// Exact answers have none.
    #[serde(default)]
    mcse_mean: f64,
}

pub(super) fn check(folder: &mut Folder) -> Result<()> {
    let seeds = if folder.full() { 0..10 } else { 0..1 };
    for answer in folder.expected::<Vec<Answer>>()? {
        let (name, data): (_, Value) = (&answer.name, folder.json(&answer.data)?);
        let posterior = models::named(name, &data)?;
        folder.check(format!("{name}: gradient"), || {
            gradient_is_right(&posterior)
        });
        for seed in seeds.clone() {
            for (length, settings) in [
                ("default", Settings::new()),
                ("long", Settings::new().draws(LONG_DRAWS)),
            ] {
                folder.check(format!("{name}: {length} run, seed {seed}"), || {
                    let draws = run(&posterior, &settings, seed)?;
                    ensure!(draws.is_converged(), "{draws}");
                    compare(
                        &draws,
                        &posterior.names,
                        posterior.report,
                        &answer.parameters,
                        length == "long",
                    )
                });
            }
        }
        if name.starts_with("eight_schools") {
            let centred = models::centred_schools(&data)?;
            check_hard(
                folder,
                "centred eight schools",
                &centred,
                &answer.parameters,
            );
        }
    }

    let neck = Moments {
        mean: 0.0,
        sd: 3.0,
        mcse_mean: 0.0,
    };
    check_hard(
        folder,
        "Neal's funnel",
        &models::funnel()?,
        &[("v".to_owned(), neck)].into(),
    );

    for answer in folder.json::<Vec<Answer>>("evidence.json")? {
        let data: Value = folder.json(&answer.data)?;
        folder.check(format!("{}: posterior", answer.name), || {
            match answer.name.as_str() {
                "pima_1" => check_bridge(&evidence_models::pima(&data)?, |x, k| x[k], &answer),
                "radiata_1" => {
                    let report = |x: &[f64], k| if k == 2 { x[2].exp() } else { x[k] };
                    check_bridge(&evidence_models::radiata(&data)?, report, &answer)
                }
                name => anyhow::bail!("no model is written for {name}"),
            }
        });
    }
    Ok(())
}

fn run(posterior: &Posterior, settings: &Settings, seed: u64) -> Result<Sample> {
    let (target, start) = (
        from_gradient_fn(&*posterior.density),
        Start::inside(&posterior.transform),
    );
    let kernel = Constrained::new(posterior.transform.clone(), Nuts::new());
    Ok(sample(&target, kernel, start, settings, seed, &Silent)?)
}

fn gradient_is_right(posterior: &Posterior) -> Result<()> {
    let point = Start::inside(&posterior.transform).point(0, &mut Seed::from(0).stream(0))?;
    let verdict = check_gradient(&from_gradient_fn(&*posterior.density), &point)?;
    ensure!(verdict.reasons().count() == 0, "{verdict:?}");
    Ok(())
}

/// A funnel must be reported as not converged, or be right.
fn check_hard(
    folder: &mut Folder,
    name: &str,
    posterior: &Posterior,
    expected: &BTreeMap<String, Moments>,
) {
    folder.check(format!("{name}: gradient"), || gradient_is_right(posterior));
    for seed in if folder.full() { 0..10 } else { 0..1 } {
        folder.check(format!("{name}: seed {seed}"), || {
            let draws = run(posterior, &Settings::new(), seed)?;
            match draws.is_converged() {
                true => compare(&draws, &posterior.names, posterior.report, expected, true),
                false => Ok(()),
            }
        });
    }
}

/// The parameters of these models come in the order of their names.
fn check_bridge<B, G>(
    path: &Geometric<B, G>,
    report: fn(&[f64], usize) -> f64,
    answer: &Answer,
) -> Result<()>
where
    B: Base + Gradient<Point = Vec<f64>, Cache: Send + Sync + 'static> + Sync,
    G: evidence_models::Likelihood,
{
    let verdict = check_gradient(path, &path.base().draw(&mut Seed::from(0).stream(0)))?;
    ensure!(verdict.passed(), "{verdict:?}");
    let (start, settings) = (
        Start::from_base(path.base()),
        Settings::new().draws(LONG_DRAWS),
    );
    let draws = sample(path, Nuts::new(), start, &settings, 0, &Silent)?;
    ensure!(draws.is_converged(), "{draws}");
    let names: Vec<_> = answer.parameters.keys().cloned().collect();
    compare(&draws, &names, report, &answer.parameters, true)
}

/// Means must be within 4 combined standard errors, and sds within 5%. Unless `strict`, an sd may
/// instead be within 4 of its own standard errors.
fn compare(
    draws: &Sample,
    names: &[String],
    report: fn(&[f64], usize) -> f64,
    expected: &BTreeMap<String, Moments>,
    strict: bool,
) -> Result<()> {
    let [chains, length, _] = draws.draws()?.shape();
    for (name, expected) in expected {
        let index = names.iter().position(|known| known == name);
        let index = index.with_context(|| format!("the model has no {name}"))?;
        let values: Vec<f64> = draws.rows().map(|row| report(row, index)).collect();
        let found = Draws::new(&values, [chains, length, 1])?.variable(0)?;
        let error = found.mcse_mean()?.hypot(expected.mcse_mean);
        close(
            format!("the mean of {name}"),
            found.mean()?,
            expected.mean,
            4.0 * error,
        )?;
        let noise = if strict { 0.0 } else { 4.0 * found.mcse_sd()? };
        close(
            format!("the sd of {name}"),
            found.sd()?,
            expected.sd,
            noise.max(0.05 * expected.sd),
        )?;
    }
    Ok(())
}

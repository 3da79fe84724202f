//! Normalising constants of continuous targets: Neal's (2001) two tests, and published evidences.

use std::f64::consts::TAU;

use anyhow::{Result, bail, ensure};
use mixwell_anneal::core::logspace::log_add_exp;
use mixwell_anneal::samplers::{MetropolisHastings, RandomWalk, Repeat};
use mixwell_anneal::{
    Annealable, Bridged, Geometric, MultivariateNormal, Report, Schedule, Settings, Silent, ais,
    from_fn, log_z, pt_log_z, smc_log_z,
};
use mixwell_validate::{Folder, close};
use serde::Deserialize;

use super::posteriors::evidence_models::{pima, radiata};

#[derive(Deserialize)]
struct Answer {
    name: String,
    data: String,
    log_evidence: f64,
}

/// One of Neal's targets, with its log Z and the mean of a coordinate.
struct Neal {
    name: &'static str,
    log_density: fn(&[f64]) -> f64,
    log_z: f64,
    mean: f64,
}

fn bell(x: &[f64], mean: f64, std_dev: f64) -> f64 {
    -0.5 * x.iter().map(|x| (x - mean) * (x - mean)).sum::<f64>() / (std_dev * std_dev)
}

pub(super) fn check(folder: &mut Folder) -> Result<()> {
    let log_z = 3.0 * (TAU * 0.01).ln();
    let one_mode = Neal {
        name: "Neal's normal",
        log_density: |x| bell(x, 1.0, 0.1),
        log_z,
        mean: 1.0,
    };
    let two_modes = Neal {
        name: "Neal's mixture",
        log_density: |x| log_add_exp(bell(x, 1.0, 0.1), 128f64.ln() + bell(x, -1.0, 0.05)),
        log_z: log_z + 3f64.ln(),
        mean: -1.0 / 3.0,
    };
    for (neal, variance) in [(one_mode, Some(1.1)), (two_modes, None)] {
        folder.slow_check(format!("{}: his settings", neal.name), || {
            reproduce(&neal, variance)
        });
        let bridge = Geometric::new(MultivariateNormal::standard(6), from_fn(neal.log_density));
        by_every_method(
            folder,
            neal.name,
            &Bridged::random_walk(bridge),
            neal.log_z,
            0.1,
            0.3,
        );
    }
    for Answer {
        name,
        data,
        log_evidence,
    } in folder.json::<Vec<Answer>>("evidence.json")?
    {
        let data = folder.json(&data)?;
        match name.as_str() {
            "pima_1" if !folder.full() => folder.slow_check(&name, || bail!("it needs --full")),
            "pima_1" => by_every_method(
                folder,
                &name,
                &Bridged::langevin(pima(&data)?).cost(15_000.0),
                log_evidence,
                0.04,
                0.05,
            ),
            "radiata_1" => by_every_method(
                folder,
                &name,
                &Bridged::langevin(radiata(&data)?),
                log_evidence,
                0.03,
                0.05,
            ),
            _ => bail!("no model is written for {name}"),
        }
    }
    Ok(())
}

/// Each estimator, asked for `tolerance`, must be reliable and within `limit` of the truth.
fn by_every_method(
    folder: &mut Folder,
    name: &str,
    model: &impl Annealable,
    truth: f64,
    tolerance: f64,
    limit: f64,
) {
    let settings = &Settings::new().tolerance(tolerance);
    let judge = |report: Report| {
        ensure!(report.log_z.is_reliable(), "{}", report.log_z);
        close("log Z", report.log_z.value, truth, limit)
    };
    folder.check(format!("{name}: AIS"), || {
        judge(log_z(model, settings, 0, &Silent)?)
    });
    folder.check(format!("{name}: SMC"), || {
        judge(smc_log_z(model, settings, 0, &Silent)?)
    });
    folder.check(format!("{name}: parallel tempering"), || {
        judge(pt_log_z(model, settings, 0, &Silent)?)
    });
}

/// Twenty passes of 1,000 runs, pooled, must be within three standard errors of Z and of the mean.
fn reproduce(neal: &Neal, weight_variance: Option<f64>) -> Result<()> {
    let bridge = Geometric::new(MultivariateNormal::standard(6), from_fn(neal.log_density));
    let walk = |size| RandomWalk::fixed(size).map(MetropolisHastings::new);
    let kernel = Repeat::new(10, (walk(0.05)?, walk(0.15)?, walk(0.5)?))?;
    let schedule = Schedule::starting_at(0.0)?
        .then_linear(0.01, 40)?
        .then_geometric(1.0, 160)?;
    let pass = |seed| ais(&bridge, &kernel, schedule.clone(), 1000, seed, &Silent);
    let mut pooled = pass(0)?;
    for seed in 1..20 {
        let more = pass(seed)?;
        pooled.log_weights.append(more.log_weights);
        pooled.states.extend(more.states);
    }
    let (log_z, mean) = (
        pooled.log_weights.log_z()?,
        pooled.expectation(|state, _| state.point[0])?,
    );
    close("log Z", log_z.value, neal.log_z, 3.0 * log_z.std_error)?;
    close("the mean", mean.value, neal.mean, 3.0 * mean.std_error)?;
    let variance = 20_000.0 / pooled.log_weights.ess()? - 1.0;
    weight_variance.map_or(Ok(()), |his| {
        close("the variance of the weights", variance, his, 0.15)
    })
}

//! Five models of posteriordb, and the centred form of one, on their parameters' own scales.

use anyhow::{Result, bail};
use mixwell_samplers::Constraint::{self, Between, Ordered, Positive, Real};
use mixwell_samplers::Transform;
use serde::de::DeserializeOwned;
use serde_json::Value;

type Density = Box<dyn Fn(&[f64], &mut [f64]) -> f64 + Sync>;

/// An unnormalised posterior.
pub(super) struct Posterior {
    pub(super) density: Density,
    pub(super) transform: Transform,
    /// The reference's names for what `report` gives.
    pub(super) names: Vec<String>,
    pub(super) report: fn(&[f64], usize) -> f64,
}

impl Posterior {
    /// `add_terms` adds to a gradient that starts at zero.
    fn new(
        parameters: &[(&str, usize)],
        constraints: &[Constraint],
        add_terms: impl Fn(&[f64], &mut [f64]) -> f64 + Sync + 'static,
    ) -> Result<Self> {
        let names = parameters.iter().flat_map(|&(name, count)| {
            (1..=count).map(move |k| match count {
                1 => name.to_owned(),
                _ => format!("{name}[{k}]"),
            })
        });
        Ok(Self {
            density: Box::new(move |x, gradient| {
                gradient.fill(0.0);
                add_terms(x, gradient)
            }),
            transform: Transform::new(constraints)?,
            names: names.collect(),
            report: |x, index| x[index],
        })
    }
}

/// The posterior that posteriordb calls `name`.
pub(super) fn named(name: &str, data: &Value) -> Result<Posterior> {
    match name {
        "eight_schools-eight_schools_noncentered" => non_centred_schools(data),
        "kidiq-kidscore_momiq" => {
            let iq: Vec<f64> = field(data, "mom_iq")?;
            let rows = iq.into_iter().map(|iq| vec![1.0, iq]).collect();
            let sigma_prior = |sigma, slope: &mut f64| cauchy(sigma, 2.5, slope);
            regression(
                &[("beta", 2)],
                rows,
                field(data, "kid_score")?,
                f64::INFINITY,
                sigma_prior,
            )
        }
        "arK-arK" => {
            let (lags, y): (usize, Vec<f64>) = (field(data, "K")?, field(data, "y")?);
            let row = |window: &[f64]| {
                [1.0]
                    .iter()
                    .chain(window[..lags].iter().rev())
                    .copied()
                    .collect()
            };
            let rows = y.windows(lags + 1).map(row).collect();
            let sigma_prior = |sigma, slope: &mut f64| cauchy(sigma, 2.5, slope);
            let later = y.iter().skip(lags).copied().collect();
            regression(
                &[("alpha", 1), ("beta", lags)],
                rows,
                later,
                10.0,
                sigma_prior,
            )
        }
        "sblri-blr" => {
            let sigma_prior = |sigma, slope: &mut f64| normal(sigma, 10.0, slope);
            regression(
                &[("beta", field(data, "D")?)],
                field(data, "X")?,
                field(data, "y")?,
                10.0,
                sigma_prior,
            )
        }
        "low_dim_gauss_mix-low_dim_gauss_mix" => mixture(field(data, "y")?),
        _ => bail!("no model is written for {name}"),
    }
}

pub(super) fn field<T: DeserializeOwned>(data: &Value, name: &str) -> Result<T> {
    T::deserialize(&data[name]).map_err(|cause| anyhow::anyhow!("field {name}: {cause}"))
}

/// The log density of `N(0, sd)` up to a constant. Its derivative is added to `slope`.
fn normal(x: f64, sd: f64, slope: &mut f64) -> f64 {
    *slope -= x / (sd * sd);
    -0.5 * (x / sd).powi(2)
}

/// The same for a Cauchy distribution.
fn cauchy(x: f64, scale: f64, slope: &mut f64) -> f64 {
    *slope -= 2.0 * x / (scale * scale + x * x);
    -(x / scale).powi(2).ln_1p()
}

/// `y ~ N(rows beta, sigma)` with `beta ~ N(0, prior_sd)`; `sigma` comes last.
fn regression(
    coefficients: &[(&str, usize)],
    rows: Vec<Vec<f64>>,
    y: Vec<f64>,
    prior_sd: f64,
    sigma_prior: fn(f64, &mut f64) -> f64,
) -> Result<Posterior> {
    let last = coefficients.iter().map(|(_, count)| count).sum();
    let parameters = [coefficients, &[("sigma", 1)]].concat();
    Posterior::new(
        &parameters,
        &[Real(last), Positive(1)],
        move |x, gradient| {
            let (sigma, count, mut squares) = (x[last], y.len() as f64, 0.0);
            let precision = sigma.powi(-2);
            for (row, y) in rows.iter().zip(&y) {
                let residual = y - row.iter().zip(x).map(|(a, b)| a * b).sum::<f64>();
                squares += precision * residual * residual;
                for (slope, a) in gradient.iter_mut().zip(row) {
                    *slope += precision * residual * a;
                }
            }
            gradient[last] = (squares - count) / sigma;
            let prior: f64 = (0..last)
                .map(|k| normal(x[k], prior_sd, &mut gradient[k]))
                .sum();
            prior + sigma_prior(sigma, &mut gradient[last]) - count * sigma.ln() - 0.5 * squares
        },
    )
}

/// The parameters are `mu`, `tau` and one for each school, which `school` turns into that school's
/// effect. It also gives the parameter's log prior, and is handed the likelihood's slope in the effect.
fn schools(
    data: &Value,
    effect: fn(&[f64], usize) -> f64,
    school: fn(&[f64], usize, f64, &mut [f64]) -> f64,
) -> Result<Posterior> {
    let (y, sigma): (Vec<f64>, Vec<f64>) = (field(data, "y")?, field(data, "sigma")?);
    let parameters = [("mu", 1), ("tau", 1), ("theta", y.len())];
    let constraints = [Real(1), Positive(1), Real(y.len())];
    let posterior = Posterior::new(&parameters, &constraints, move |x, gradient| {
        let mut value = normal(x[0], 5.0, &mut gradient[0]) + cauchy(x[1], 5.0, &mut gradient[1]);
        for (index, (y, &sigma)) in (2..).zip(y.iter().zip(&sigma)) {
            let mut pull = 0.0;
            value += normal(effect(x, index) - y, sigma, &mut pull);
            value += school(x, index, pull, gradient);
        }
        value
    })?;
    Ok(Posterior {
        report: effect,
        ..posterior
    })
}

fn non_centred_schools(data: &Value) -> Result<Posterior> {
    let effect = |x: &[f64], index| {
        if index < 2 {
            x[index]
        } else {
            x[0] + x[1] * x[index]
        }
    };
    schools(data, effect, |x, index, pull, gradient| {
        gradient[0] += pull;
        gradient[1] += pull * x[index];
        gradient[index] += pull * x[1];
        normal(x[index], 1.0, &mut gradient[index])
    })
}

/// The same posterior with each school's effect as its parameter, which makes a funnel.
pub(super) fn centred_schools(data: &Value) -> Result<Posterior> {
    schools(
        data,
        |x, index| x[index],
        |x, index, pull, gradient| {
            let (tau, z) = (x[1], (x[index] - x[0]) / x[1]);
            gradient[0] += z / tau;
            gradient[1] += (z * z - 1.0) / tau;
            gradient[index] += pull - z / tau;
            -0.5 * z * z - tau.ln()
        },
    )
}

fn mixture(y: Vec<f64>) -> Result<Posterior> {
    let parameters = [("mu", 2), ("sigma", 2), ("theta", 1)];
    let constraints = [Ordered(2), Positive(2), Between(1, 0.0, 1.0)];
    Posterior::new(&parameters, &constraints, move |x, gradient| {
        let (mu, sigma, theta) = (&x[..2], &x[2..4], x[4]);
        let heights = [(theta / sigma[0]).ln(), ((1.0 - theta) / sigma[1]).ln()];
        let mut value = 4.0 * (theta * (1.0 - theta)).ln();
        let mut members = [4.0; 2];
        for y in &y {
            let z = [0, 1].map(|k| (y - mu[k]) / sigma[k]);
            let logs = [0, 1].map(|k| heights[k] - 0.5 * z[k] * z[k]);
            let total = mixwell_core::logspace::log_add_exp(logs[0], logs[1]);
            value += total;
            for k in 0..2 {
                let share = (logs[k] - total).exp();
                members[k] += share;
                gradient[k] += share * z[k] / sigma[k];
                gradient[2 + k] += share * (z[k] * z[k] - 1.0) / sigma[k];
            }
        }
        gradient[4] = members[0] / theta - members[1] / (1.0 - theta);
        value
            + (0..4)
                .map(|k| normal(x[k], 2.0, &mut gradient[k]))
                .sum::<f64>()
    })
}

/// Neal's (2003) funnel: `v ~ N(0, 3)`, and nine more coordinates with variance `exp(v)`.
pub(super) fn funnel() -> Result<Posterior> {
    Posterior::new(&[("v", 1), ("x", 9)], &[Real(10)], |x, gradient| {
        let sd = (0.5 * x[0]).exp();
        let rest: f64 = (1..10).map(|k| normal(x[k], sd, &mut gradient[k])).sum();
        gradient[0] = -rest - 4.5;
        normal(x[0], 3.0, &mut gradient[0]) + rest - 4.5 * x[0]
    })
}

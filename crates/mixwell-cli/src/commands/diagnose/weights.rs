//! The report on importance weights.

use std::fmt;
use std::path::Path;

use anyhow::Result;
use mixwell::Verdict;
use mixwell::diagnostics::weights::{self, WeightReason, WeightSummary};
use mixwell::io::{DrawsOptions, read_log_weights};
use serde::Serialize;

use super::{Statistics, reason_lines};
use crate::plot::{self, PlotFile};
use crate::report::{self, Report};

#[derive(Serialize)]
pub(super) struct WeightsReport {
    count: usize,
    zeros: usize,
    #[serde(flatten)]
    pareto_k: Statistics<1>,
    ess_raw: f64,
    ess_smoothed: f64,
    log_mean_weight: f64,
    std_error: f64,
    interval: [f64; 2],
    reliable: bool,
    warnings: Vec<String>,
    verdict: Verdict<WeightReason>,
    #[serde(skip)]
    summary: WeightSummary,
}

pub(super) fn run(
    path: &Path,
    options: &DrawsOptions,
    plot: Option<PlotFile>,
) -> Result<WeightsReport> {
    let log_weights = read_log_weights(path, options)?;
    let summary = weights::summarize(&log_weights)?;
    if let Some(file) = plot {
        file.save(plot::weights(&log_weights)?)?;
    }
    let estimate = &summary.log_mean;
    Ok(WeightsReport {
        count: summary.count,
        zeros: summary.zeros,
        pareto_k: Statistics([("pareto_k", summary.pareto_k)]),
        ess_raw: summary.ess_raw,
        ess_smoothed: summary.ess_smoothed,
        log_mean_weight: estimate.value,
        std_error: estimate.std_error,
        interval: estimate.interval,
        reliable: estimate.is_reliable(),
        warnings: estimate
            .verdict
            .reasons()
            .map(ToString::to_string)
            .collect(),
        verdict: estimate.verdict.clone(),
        summary,
    })
}

impl Report for WeightsReport {
    fn passed(&self) -> bool {
        self.reliable
    }
}

impl fmt::Display for WeightsReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pareto_k = self.summary.pareto_k;
        let facts = report::facts([
            (
                "weights",
                format!("{}, of which {} are zero", self.count, self.zeros),
            ),
            ("log mean weight", report::estimate(&self.summary.log_mean)),
            (
                "ESS",
                format!("{:.1} raw, {:.1} smoothed", self.ess_raw, self.ess_smoothed),
            ),
            (
                "Pareto k",
                pareto_k.map_or_else(|cause| format!("none: {cause}"), |k| format!("{k:.2}")),
            ),
            ("reliable", if self.reliable { "yes" } else { "no" }.into()),
        ]);
        write!(f, "{facts}\n{}", reason_lines(&self.verdict, &[]))
    }
}

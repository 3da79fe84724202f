//! The result of a run.

use std::fmt;

use mixwell_diagnostics::{Draws, Statistic, Summary, student_t_95};
use serde::{Deserialize, Serialize};

use super::trace::Layout;
use super::{KernelStatistic, Reason};
use crate::memory::reserve;
use crate::{Error, Estimate, Result, Verdict};

/// Draws with their diagnostics. It displays as a table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sample {
    /// Each parameter's mean, quantiles, R-hat and effective sample sizes.
    pub summary: Summary,
    /// The kernel's figures, such as acceptance rates, over all steps after warm-up.
    pub statistics: Vec<KernelStatistic>,
    /// The verdict of the summary and of the kernel together.
    pub verdict: Verdict<Reason>,
    /// The steps of each chain that were discarded.
    pub warmup: u64,
    /// The steps of each chain after those.
    pub steps: u64,
    /// The steps from one kept draw to the next.
    pub thin: u64,
    pub(super) table: Table,
}

/// Draws indexed by chain, draw and parameter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Table {
    values: Vec<f64>,
    shape: [usize; 3],
    names: Vec<String>,
}

impl Table {
    /// Gathers each chain's rows, making each walker a chain of its own.
    pub(super) fn new<'a>(
        chains: impl Iterator<Item = &'a [f64]> + Clone,
        layout: Layout,
        names: &[String],
    ) -> Result<Self> {
        let Layout {
            parameters, width, ..
        } = layout;
        let mut values = Vec::new();
        reserve(&mut values, chains.clone().map(<[f64]>::len).sum())?;
        let mut shape = [0, 0, parameters];
        for rows in chains {
            shape = [
                shape[0] + width / parameters,
                rows.len() / width,
                parameters,
            ];
            if width == parameters {
                values.extend_from_slice(rows);
                continue;
            }
            for first in (0..width).step_by(parameters) {
                for row in rows.chunks_exact(width) {
                    values.extend_from_slice(&row[first..first + parameters]);
                }
            }
        }
        let names = match names {
            [] => (0..parameters).map(|index| index.to_string()).collect(),
            names => names.to_vec(),
        };
        Ok(Self {
            values,
            shape,
            names,
        })
    }

    pub(super) fn draws(&self) -> Result<Draws<'_>> {
        Draws::new(&self.values, self.shape)?.names(&self.names)
    }
}

impl Sample {
    /// True when no check failed. No check can see a region that no chain visited.
    pub fn is_converged(&self) -> bool {
        self.verdict.passed()
    }

    /// The kept draws, for further diagnostics or for writing to a file.
    pub fn draws(&self) -> Result<Draws<'_>> {
        self.table.draws()
    }

    /// Every kept draw, chain after chain.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[f64]> + Clone {
        self.table.values.chunks_exact(self.table.shape[2].max(1))
    }

    /// One parameter's kept draws, chain after chain.
    pub fn column(&self, name: &str) -> Result<Vec<f64>> {
        let index = self.index(name)?;
        Ok(self.rows().map(|row| row[index]).collect())
    }

    /// A parameter's mean, with its Monte Carlo error and the run's verdict.
    pub fn mean(&self, name: &str) -> Result<Estimate<Reason>> {
        let index = self.index(name)?;
        self.expectation(|row| row[index])
    }

    /// The mean of a function of the parameters, with its Monte Carlo error and the run's verdict.
    pub fn expectation(&self, function: impl Fn(&[f64]) -> f64) -> Result<Estimate<Reason>> {
        let [chains, draws, _] = self.table.shape;
        let values: Vec<f64> = self.rows().map(function).collect();
        let variable = Draws::new(&values, [chains, draws, 1])?.variable(0)?;
        let value = variable
            .mean()
            .map_err(|cause| Error::invalid("function", cause.to_string()))?;
        let mut estimate = Estimate::normal(value, f64::INFINITY);
        estimate.verdict = self.verdict.clone();
        match variable
            .mcse_mean()
            .and_then(|error| Ok((error, variable.ess_mean()?)))
        {
            Ok((error, ess)) => {
                let reach = student_t_95(ess.max(1.0)) * error;
                (estimate.std_error, estimate.interval) = (error, [value - reach, value + reach]);
            }
            Err(cause) => estimate.verdict.failures.push(Reason::NoError { cause }),
        }
        Ok(estimate)
    }

    /// The kernel's statistic of this name, such as `"acceptance"`.
    pub fn statistic(&self, name: &str) -> Option<&KernelStatistic> {
        self.statistics.iter().find(|found| found.name == name)
    }

    fn index(&self, name: &str) -> Result<usize> {
        let found = self.table.names.iter().position(|known| known == name);
        found.ok_or_else(|| {
            let first = &self.table.names[..self.table.names.len().min(8)];
            Error::invalid(
                "parameter",
                format!("none is named {name:?}; the names begin {first:?}"),
            )
        })
    }
}

/// About four significant digits.
fn rounded(value: Statistic) -> String {
    match value {
        Err(_) => "-".to_owned(),
        Ok(0.0) => "0".to_owned(),
        Ok(x) if (1e-3..1e7).contains(&x.abs()) => {
            format!("{x:.*}", (3.0 - x.abs().log10().floor()).max(0.0) as usize)
        }
        Ok(x) => format!("{x:.3e}"),
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self
            .table
            .names
            .iter()
            .map(|name| name.chars().count())
            .max()
            .unwrap_or(0);
        let mut line = |name: &str, cells: [String; 8]| {
            write!(f, "{name:width$}")?;
            cells.iter().try_for_each(|cell| write!(f, " {cell:>10}"))?;
            writeln!(f)
        };
        line(
            "",
            [
                "mean", "error", "sd", "5%", "95%", "bulk ESS", "tail ESS", "R-hat",
            ]
            .map(String::from),
        )?;
        for p in &self.summary.parameters {
            let cells = [
                p.mean,
                p.mcse_mean,
                p.sd,
                p.q5,
                p.q95,
                p.ess_bulk,
                p.ess_tail,
                p.rhat,
            ];
            line(&p.name, cells.map(rounded))?;
        }
        let ([chains, draws, _], warmup, thin) = (self.table.shape, self.warmup, self.thin);
        write!(
            f,
            "{chains} chains of {draws} draws, thinned by {thin}, after {warmup} steps of warm-up"
        )?;
        for statistic in &self.statistics {
            write!(f, "\n{}: {}", statistic.name, rounded(Ok(statistic.mean())))?;
        }
        f.write_str(if self.is_converged() {
            "\nconverged"
        } else {
            "\nnot converged"
        })?;
        self.verdict
            .reasons()
            .try_for_each(|reason| write!(f, "\n- {reason}"))
    }
}

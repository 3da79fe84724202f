//! The report on chains of draws.

use std::fmt;

use anyhow::{Context, Result, anyhow, ensure};
use mixwell::diagnostics::{
    Criteria, DrawsReason, ParameterSummary, Statistic, Summary, summarize,
};
use mixwell::io::{Cause, DrawSet, DrawsNote, DrawsOptions, read_draws};
use serde::ser::{Serialize, SerializeMap, Serializer};

use super::{Args, Statistics, reason_lines};
use crate::plot::{self, MOST_PARAMETERS, PlotFile};
use crate::report::{self, Report};
use crate::session::Session;

const MOST_ROWS: usize = 30;

pub(super) struct DrawsReport {
    summary: Summary,
    warmup_dropped: usize,
    notes: Vec<String>,
    lists_all: bool,
}

pub(super) fn run(
    args: &Args,
    options: &DrawsOptions,
    plot: Option<PlotFile>,
    session: &Session,
) -> Result<DrawsReport> {
    let mut criteria = Criteria::new()
        .max_rhat(args.max_rhat)
        .min_ess(args.min_ess);
    criteria.max_divergences = args.max_divergences;
    criteria.check()?;
    ensure!(
        args.parameter.len() <= MOST_PARAMETERS,
        "at most {MOST_PARAMETERS} parameters fit a plot"
    );
    let set = read_draws(&args.files, options).map_err(|error| match &error.cause {
        Cause::SeveralArrays { .. } => anyhow!("{error}; choose one with --key"),
        Cause::Ambiguous(why) if why.contains("chains") => anyhow!("{error} with --chain-column"),
        _ => error.into(),
    })?;
    let draws = set.draws().skip(args.skip).context("--skip")?;
    let summary = summarize(&draws, &criteria, &session.watch(None))?;
    if let Some(file) = plot {
        let find = |name: &String| {
            let place = summary.parameters.iter().position(|row| row.name == *name);
            place.with_context(|| format!("there is no parameter {name:?}"))
        };
        let chosen = match &args.parameter[..] {
            [] => most_telling(&summary, MOST_PARAMETERS),
            names => names.iter().map(find).collect::<Result<_>>()?,
        };
        file.save(plot::draws(&draws, &summary, &chosen)?)?;
    }
    Ok(DrawsReport {
        notes: notes(&set, &summary),
        summary,
        warmup_dropped: set.warmup_dropped,
        lists_all: args.all,
    })
}

/// What reading decided, and where the chains that a failure names came from.
fn notes(set: &DrawSet, summary: &Summary) -> Vec<String> {
    let reading = set.notes.iter().map(|note| match note {
        DrawsNote::AssumedAxes { .. } => format!("{note} with --axes"),
        _ => note.to_string(),
    });
    let named = summary
        .verdict
        .failures
        .iter()
        .flat_map(|reason| match *reason {
            DrawsReason::StuckChain { chain, .. } => vec![chain],
            DrawsReason::DuplicateChains { first, second } => vec![first, second],
            _ => Vec::new(),
        });
    let sources =
        named.filter_map(|k| Some(format!("chain {k} is from {}", set.sources().nth(k)?)));
    reading.chain(sources).collect()
}

/// The places of up to `count` parameters, in the file's order: the flagged ones and then those with
/// the fewest effective draws. A sampler's own columns count only if there are no others.
fn most_telling(summary: &Summary, count: usize) -> Vec<usize> {
    let rows = &summary.parameters;
    let any_judged = rows.iter().any(ParameterSummary::is_judged);
    let mut places: Vec<usize> = (0..rows.len())
        .filter(|&k| rows[k].is_judged() == any_judged)
        .collect();
    places.sort_by_key(|&k| {
        let row = &rows[k];
        (
            !row.flagged,
            row.is_constant(),
            row.least_ess().map(|ess| ess as u64),
        )
    });
    places.truncate(count);
    places.sort_unstable();
    places
}

impl Report for DrawsReport {
    fn passed(&self) -> bool {
        self.summary.is_converged()
    }
}

struct Parameters<'a>(&'a [ParameterSummary]);

impl Serialize for Parameters<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|row| (&row.name, statistics(row))))
    }
}

fn statistics(row: &ParameterSummary) -> Statistics<9> {
    Statistics([
        ("mean", row.mean),
        ("sd", row.sd),
        ("mcse_mean", row.mcse_mean),
        ("q5", row.q5),
        ("median", row.median),
        ("q95", row.q95),
        ("ess_bulk", row.ess_bulk),
        ("ess_tail", row.ess_tail),
        ("rhat", row.rhat),
    ])
}

impl Serialize for DrawsReport {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let summary = &self.summary;
        let reasons = summary.verdict.reasons().map(ToString::to_string);
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("chains", &summary.chains)?;
        map.serialize_entry("draws", &summary.draws)?;
        map.serialize_entry("warmup_dropped", &self.warmup_dropped)?;
        map.serialize_entry("divergences", &summary.divergences)?;
        map.serialize_entry("converged", &summary.is_converged())?;
        map.serialize_entry(
            "warnings",
            &Vec::from_iter(reasons.chain(self.notes.clone())),
        )?;
        map.serialize_entry("verdict", &summary.verdict)?;
        map.serialize_entry("parameters", &Parameters(&summary.parameters))?;
        map.end()
    }
}

/// `value` down to the second digit of `scale`.
fn rounded(value: f64, scale: f64) -> String {
    let last = if scale > 0.0 {
        scale.log10().floor() - 1.0
    } else {
        value.abs().log10().floor() - 3.0
    };
    match last {
        _ if value == 0.0 && scale == 0.0 => "0".into(),
        -7.0..=5.0 => format!("{value:.*}", (-last).max(0.0) as usize),
        _ => format!(
            "{value:.*e}",
            (value.abs().log10().floor() - last).clamp(0.0, 15.0) as usize
        ),
    }
}

fn cells(row: &ParameterSummary) -> Vec<String> {
    let scale = row.mcse_mean.or(row.sd).unwrap_or(0.0);
    let cell = |(name, statistic): (&str, Statistic)| match (name, statistic) {
        (_, Err(_)) => "-".into(),
        ("rhat", Ok(rhat)) => format!("{rhat:.3}"),
        ("ess_bulk" | "ess_tail", Ok(ess)) => format!("{ess:.0}"),
        (_, Ok(value)) => rounded(value, scale),
    };
    let mark = if row.flagged { "!" } else { "" };
    [row.name.clone()]
        .into_iter()
        .chain(statistics(row).0.map(cell))
        .chain([mark.into()])
        .collect()
}

impl fmt::Display for DrawsReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let summary = &self.summary;
        let (rows, count) = (&summary.parameters, summary.parameters.len());
        let listed = match self.lists_all {
            true => (0..count).collect(),
            false => most_telling(summary, MOST_ROWS),
        };
        let header = [
            "parameter",
            "mean",
            "sd",
            "mcse",
            "5%",
            "50%",
            "95%",
            "bulk ESS",
            "tail ESS",
            "R-hat",
            "",
        ];
        writeln!(
            f,
            "{}",
            report::table(&header, listed.iter().map(|&k| cells(&rows[k])))
        )?;
        if listed.len() < count {
            writeln!(f, "(and {} more: see --all)", count - listed.len())?;
        }
        let mut facts = vec![
            ("chains", summary.chains.to_string()),
            ("draws in each", summary.draws.to_string()),
        ];
        if self.warmup_dropped > 0 {
            facts.push(("warm-up dropped", self.warmup_dropped.to_string()));
        }
        facts.extend(
            summary
                .divergences
                .map(|count| ("divergences", count.to_string())),
        );
        facts.push((
            "converged",
            if summary.is_converged() { "yes" } else { "no" }.into(),
        ));
        write!(
            f,
            "\n{}\n{}",
            report::facts(facts),
            reason_lines(&summary.verdict, &self.notes)
        )
    }
}

//! The results, as lines of JSON or as one table.

use std::collections::BTreeMap;

use comfy_table::{CellAlignment, Table, presets};
use mixwell_bench::{Record, Run, Score, Timing};
use serde::Serialize;
use serde_json::{Map, Value};

use super::peers::PeerRun;

/// One job through one interface. The keys at the top level of its JSON are for one core.
#[derive(Debug, Serialize)]
pub(super) struct Row {
    #[serde(flatten)]
    pub(super) label: Label,
    #[serde(flatten)]
    pub(super) measured: Measured,
    pub(super) all_cores: Option<Measured>,
}

#[derive(Debug, PartialEq, Serialize)]
pub(super) struct Label {
    job: String,
    case: Option<String>,
    interface: &'static str,
    simd: String,
    unit: String,
}

#[derive(Debug, Default, Serialize)]
pub(super) struct Measured {
    cores: usize,
    rate: f64,
    peer: Option<String>,
    peer_rate: Option<f64>,
    ratio: Option<f64>,
    seconds: f64,
    peak_mb: Option<f64>,
    figures: BTreeMap<String, Option<f64>>,
    peer_config: Option<String>,
    peer_figures: Option<Map<String, Value>>,
}

impl Row {
    pub(super) fn new(record: &Record, measured: Measured) -> Self {
        let Record {
            job,
            case,
            simd,
            unit,
            run,
            ..
        } = record.clone();
        let interface = match run {
            Run::Library(_) => "library",
            Run::Command(_) => "command",
        };
        Self {
            label: Label {
                job,
                case,
                interface,
                simd,
                unit,
            },
            measured,
            all_cores: None,
        }
    }
}

impl Measured {
    pub(super) fn new(cores: usize, score: &Score, timing: Timing) -> Self {
        Self {
            cores,
            rate: score.work / timing.seconds,
            seconds: timing.seconds,
            peak_mb: timing.peak_bytes.map(|bytes| bytes as f64 / 1e6),
            figures: score.figures.clone(),
            ..Self::default()
        }
    }

    pub(super) fn compare(&mut self, peer: Option<PeerRun>) {
        let Some(run) = peer else { return };
        self.ratio = Some(self.rate / run.rate);
        self.peer = Some(run.peer);
        self.peer_rate = Some(run.rate);
        self.peer_config = Some(run.config);
        self.peer_figures = Some(run.figures);
    }
}

type Column = (&'static str, CellAlignment, fn(&Row) -> Option<String>);

const COLUMNS: [Column; 13] = {
    use CellAlignment::{Left, Right};
    [
        ("Job", Left, |row| Some(row.label.job.clone())),
        ("Case", Left, |row| row.label.case.clone()),
        ("Through", Left, |row| Some(row.label.interface.to_owned())),
        ("Unit", Left, |row| Some(row.label.unit.clone())),
        ("One core", Right, |row| Some(short(row.measured.rate))),
        ("Peer", Left, |row| row.measured.peer.clone()),
        ("Its rate", Right, |row| row.measured.peer_rate.map(short)),
        ("Ratio", Right, |row| row.measured.ratio.map(short)),
        ("All cores", Right, |row| {
            Some(short(row.all_cores.as_ref()?.rate))
        }),
        ("Peer", Left, |row| row.all_cores.as_ref()?.peer.clone()),
        ("Its rate", Right, |row| {
            row.all_cores.as_ref()?.peer_rate.map(short)
        }),
        ("Ratio", Right, |row| {
            row.all_cores.as_ref()?.ratio.map(short)
        }),
        ("Peak MB", Right, |row| {
            let passes = [Some(&row.measured), row.all_cores.as_ref()].into_iter();
            let peak = passes.filter_map(|pass| pass?.peak_mb).reduce(f64::max)?;
            Some(format!("{peak:.0}"))
        }),
    ]
};

/// A Markdown table of the columns that are not empty, and a line on the cores and the SIMD level.
pub(super) fn render(rows: &[Row]) -> String {
    let columns: Vec<_> = COLUMNS
        .iter()
        .filter(|(_, _, cell)| rows.iter().any(|row| cell(row).is_some()))
        .collect();
    let mut table = Table::new();
    table
        .load_style(presets::ASCII_MARKDOWN)
        .set_header(columns.iter().map(|(title, ..)| title));
    for row in rows {
        table.add_row(
            columns
                .iter()
                .map(|(_, _, cell)| cell(row).unwrap_or_default()),
        );
    }
    for (column, (_, alignment, _)) in table.column_iter_mut().zip(&columns) {
        column.set_cell_alignment(*alignment);
    }
    let footer = rows.first().map(|row| {
        let cores = row.all_cores.as_ref().map_or(1, |pass| pass.cores);
        format!("SIMD level: {}. Cores: {cores}.", row.label.simd)
    });
    format!("{table}\n\n{}", footer.unwrap_or_default())
}

/// Three significant digits, with a metric suffix from a thousand up.
fn short(value: f64) -> String {
    let rounded: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    let (scale, suffix) = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")]
        .into_iter()
        .find(|(scale, _)| rounded >= *scale)
        .unwrap_or((1.0, ""));
    let scaled = rounded / scale;
    let decimals = (2.0 - scaled.log10().floor()).clamp(0.0, 6.0) as usize;
    format!("{scaled:.decimals$}{suffix}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rates_keep_three_digits() {
        let rates = [0.012_345, 7.0, 84_321.0, 999_700.0, 1.72e8];
        assert_eq!(
            rates.map(short),
            ["0.0123", "7.00", "84.3k", "1.00M", "172M"]
        );
    }
}

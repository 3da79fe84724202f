//! A row of four panels for each parameter: trace, ranks, autocorrelation and histogram.

use anyhow::Result;
use kuva::plot::LinePlot;
use kuva::render::{figure::Figure, plots::Plot};
use mixwell::diagnostics::{Draws, Histogram, ParameterSummary, Summary, Variable};

use super::{COLOURS, Panel, Units, grid, label, line, outline, panel};

/// The most parameters that fit a figure.
pub(crate) const MOST_PARAMETERS: usize = 8;
const MOST_CHAINS: usize = COLOURS.len();

/// The figure of the `chosen` parameters.
pub(crate) fn draws(draws: &Draws, summary: &Summary, chosen: &[usize]) -> Result<Figure> {
    let mut panels = Vec::new();
    for &parameter in chosen {
        let (variable, row) = (draws.variable(parameter)?, &summary.parameters[parameter]);
        let units = Units::of(variable.chains().flatten().copied());
        let shown = variable.chains().take(MOST_CHAINS);
        let shown: Vec<Vec<f64>> = shown
            .map(|chain| chain.iter().map(|&x| units.apply(x)).collect())
            .collect();
        let (name, value) = (label(&row.name), units.label("value"));
        let traces = shown.iter().enumerate();
        let traces = traces.map(|(k, chain)| line(envelope(chain), k).with_stroke_width(0.5));
        panels.extend([
            lines(traces, &name, "draw", &value),
            ranks(&variable, row),
            autocorrelations(&variable, row),
            histograms(&shown, &value),
        ]);
    }
    let mut title = format!("{} of {} columns; ", chosen.len(), summary.parameters.len());
    title += &format!(
        "{} of {} chains, a colour each",
        summary.chains.min(MOST_CHAINS),
        summary.chains
    );
    Ok(grid(panels, 4, [360.0, 240.0])
        .with_title(title)
        .with_title_size(16))
}

/// A panel of lines, or of empty axes if no point is finite.
fn lines(
    lines: impl Iterator<Item = LinePlot>,
    title: &str,
    x_label: &str,
    y_label: &str,
) -> Panel {
    let mut plots: Vec<Plot> = lines
        .filter(|line| !line.data.is_empty())
        .map(Plot::Line)
        .collect();
    if plots.is_empty() {
        plots.push(Plot::Line(
            line([(0.0, 0.0), (1.0, 1.0)], 0).with_color("none"),
        ));
    }
    panel(plots, title, x_label, y_label)
}

/// The lowest and highest draw of each short stretch, so that a long trace keeps its spikes.
fn envelope(chain: &[f64]) -> impl Iterator<Item = (f64, f64)> {
    let stretch = chain.len().div_ceil(300);
    chain
        .chunks(stretch)
        .zip((0..).step_by(stretch))
        .flat_map(|(draws, start): (_, usize)| {
            let finite = (start..).zip(draws).filter(|(_, x)| x.is_finite());
            let by_value = |a: &(usize, &f64), b: &(usize, &f64)| a.1.total_cmp(b.1);
            let mut ends = [finite.clone().min_by(by_value), finite.max_by(by_value)];
            ends.sort_by_key(|end| end.map(|(t, _)| t));
            ends.into_iter().flatten().map(|(t, &x)| (t as f64, x))
        })
}

fn ranks(variable: &Variable, row: &ParameterSummary) -> Panel {
    let histograms = variable.rank_histograms(20).unwrap_or_default();
    let outlines = histograms
        .iter()
        .take(MOST_CHAINS)
        .enumerate()
        .map(|(k, ranks)| line(outline(ranks), k));
    let title = row
        .rhat
        .map_or("no R-hat".into(), |rhat| format!("R-hat {rhat:.3}"));
    let (plots, layout) = lines(outlines, &title, "rank among all chains", "density");
    (
        plots,
        layout
            .with_x_axis_min(0.0)
            .with_x_axis_max(1.0)
            .with_y_axis_min(0.0),
    )
}

fn autocorrelations(variable: &Variable, row: &ParameterSummary) -> Panel {
    let shown = variable.chains().take(MOST_CHAINS);
    let chains: Vec<_> = shown
        .filter_map(|chain| Variable::from_chains([chain]).ok())
        .collect();
    let times = chains
        .iter()
        .filter_map(|chain| chain.autocorrelation_time().ok());
    let max_lag = times.fold(20, |most, time| most.max((3.0 * time) as usize));
    let curves = chains.iter().enumerate().filter_map(|(k, chain)| {
        let values = chain.autocorrelation(max_lag).ok()?;
        let points = values
            .iter()
            .enumerate()
            .step_by(values.len().div_ceil(300));
        Some(line(points.map(|(lag, &value)| (lag as f64, value)), k))
    });
    let title = row
        .ess_bulk
        .map_or("no ESS".into(), |ess| format!("bulk ESS {ess:.0}"));
    let (plots, layout) = lines(curves, &title, "lag", "autocorrelation");
    (plots, layout.with_y_axis_max(1.0))
}

/// Each chain's histogram, on shared bins.
fn histograms(chains: &[Vec<f64>], x_label: &str) -> Panel {
    let pooled = Histogram::of(&chains.concat(), 30).ok();
    let edges: Vec<f64> = pooled.iter().flat_map(Histogram::edges).collect();
    let outlines = chains.iter().enumerate().filter_map(|(k, chain)| {
        let mut histogram =
            Histogram::new(*edges.first()?, *edges.last()?, edges.len() - 1).ok()?;
        histogram.extend(chain.iter().copied());
        Some(line(outline(&histogram), k))
    });
    let (plots, layout) = lines(outlines, "histogram", x_label, "density");
    (plots, layout.with_y_axis_min(0.0))
}

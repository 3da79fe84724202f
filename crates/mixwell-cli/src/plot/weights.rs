//! The spread of importance weights, and how few of them carry the mean.

use anyhow::{Context, Result};
use kuva::render::{figure::Figure, plots::Plot};
use mixwell::diagnostics::Histogram;
use mixwell::logspace::log_sum_exp;

use super::{Panel, Units, grid, line, outline, panel};

pub(super) fn histogram(log_weights: &[f64]) -> Result<Panel> {
    let units = Units::of(log_weights.iter().copied());
    let scaled: Vec<f64> = log_weights.iter().map(|&x| units.apply(x)).collect();
    let bins = log_weights.len().isqrt().clamp(5, 40);
    let histogram = Histogram::of(&scaled, bins).context("there is no weight to plot")?;
    let spread = vec![Plot::Line(line(outline(&histogram), 0).with_fill())];
    Ok(panel(
        spread,
        "histogram",
        &units.label("log weight"),
        "density",
    ))
}

pub(crate) fn weights(log_weights: &[f64]) -> Result<Figure> {
    let (total, mut sorted) = (log_sum_exp(log_weights), log_weights.to_vec());
    sorted.sort_by(|a, b| b.total_cmp(a));
    let (mut share, mut points) = (0.0, Vec::new());
    for (count, log_weight) in (1..).map(f64::from).zip(sorted) {
        share += (log_weight - total).exp();
        if points.last().is_none_or(|&(last, _)| count >= 1.01 * last) {
            points.push((count, share));
        }
    }
    let shares = vec![Plot::Line(line(points, 0))];
    let (shares, axes) = panel(
        shares,
        "concentration",
        "number of largest weights",
        "share of the total",
    );
    let panels = vec![
        histogram(log_weights)?,
        (
            shares,
            axes.with_log_x().with_y_axis_min(0.0).with_y_axis_max(1.0),
        ),
    ];
    Ok(grid(panels, 2, [460.0, 320.0]))
}

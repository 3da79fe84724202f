//! Where an annealing path is hard, the weights it gave, and how the bridges compare.

use anyhow::Result;
use kuva::plot::ScatterPlot;
use kuva::render::{figure::Figure, plots::Plot};
use mixwell::anneal::estimator::Pass;
use mixwell::logz::LogZ;

use super::{COLOURS, Panel, Units, grid, label, line, panel, weights};

/// The figure, unless there is no AIS run with any weight to draw.
pub(crate) fn log_z(found: &LogZ) -> Result<Option<Figure>> {
    let pass = found
        .chosen
        .and_then(|index| found.bridges[index].passes.last());
    let Some(pass) =
        pass.filter(|pass| pass.log_z.value.is_finite() && !pass.weights.trace.is_empty())
    else {
        return Ok(None);
    };
    let panels = vec![
        variance(pass),
        weights::histogram(&pass.weights.values)?,
        estimates(found),
    ];
    Ok(Some(grid(panels, 3, [480.0, 340.0])))
}

fn variance(pass: &Pass) -> Panel {
    let points = [(0.0, 0.0)].into_iter().chain(pass.variance_along_path());
    panel(
        vec![Plot::Line(line(points, 0))],
        "along the path",
        "inverse temperature",
        "variance of the log weights",
    )
}

/// Every pass with its 95% interval.
fn estimates(found: &LogZ) -> Panel {
    let passes = found.bridges.iter().flat_map(|bridge| &bridge.passes);
    let units = Units::of(passes.map(|pass| pass.log_z.value));
    let mut plots = Vec::new();
    for (series, bridge) in found.bridges.iter().enumerate() {
        // Bridges are piloted at the same lengths, so each is set a little aside.
        let point = |pass: &Pass, log_z| {
            (
                pass.steps as f64 * 1.08f64.powi(series as i32),
                units.apply(log_z),
            )
        };
        let passes = || {
            bridge
                .passes
                .iter()
                .filter(|pass| pass.log_z.value.is_finite())
        };
        for pass in passes() {
            let ends = pass
                .log_z
                .interval
                .map(|end| end.clamp(pass.log_z.value - 3.0, pass.log_z.value + 3.0));
            plots.push(Plot::Line(line(ends.map(|end| point(pass, end)), series)));
        }
        if passes().next().is_some() {
            let points =
                ScatterPlot::new().with_data(passes().map(|pass| point(pass, pass.log_z.value)));
            let points = points
                .with_color(COLOURS[series % COLOURS.len()])
                .with_size(4.0);
            plots.push(Plot::Scatter(points.with_legend(label(&bridge.name))));
        }
    }
    let (plots, axes) = panel(
        plots,
        "estimates by bridge",
        "steps in a run",
        &units.label("log Z"),
    );
    (plots, axes.with_log_x())
}

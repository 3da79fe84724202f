//! Saving figures as SVG or PNG.

mod convergence;
mod draws;
mod logz;
mod weights;

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use kuva::backend::svg::SvgBackend;
use kuva::plot::LinePlot;
use kuva::render::{figure::Figure, layout::Layout, plots::Plot};
use mixwell::diagnostics::Histogram;
use mixwell::io;

use crate::report::printable;
pub(crate) use convergence::convergence;
pub(crate) use draws::{MOST_PARAMETERS, draws};
pub(crate) use logz::log_z;
pub(crate) use weights::weights;

/// Colours after Okabe and Ito, which stay apart under colour blindness. They are opaque, because
/// kuva leaves a line with a translucent colour out of a PNG.
pub(crate) const COLOURS: [&str; 8] = [
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#555555", "#b8a900",
];

/// One set of axes and what is drawn on them.
pub(crate) type Panel = (Vec<Plot>, Layout);

/// A file that a figure can be saved to.
pub(crate) struct PlotFile {
    path: PathBuf,
    is_png: bool,
}

impl PlotFile {
    /// Checks the name and the folder, before any long work.
    pub(crate) fn new(path: &Path) -> Result<Self> {
        let is_png = match &*io::extension(path) {
            "png" => true,
            "svg" => false,
            _ => bail!("{}: a plot is written as .svg or .png", path.display()),
        };
        io::check_writable(path)?;
        Ok(Self {
            path: path.into(),
            is_png,
        })
    }

    /// Draws the figure and replaces the file.
    pub(crate) fn save(&self, figure: Figure) -> Result<()> {
        let scene = figure.render();
        let bytes = match self.is_png {
            true => kuva::RasterBackend::new()
                .with_scale(1.5)
                .render_scene(&scene),
            false => Ok(SvgBackend.render_scene(&scene).into_bytes()),
        };
        let bytes = bytes.map_err(|cause| anyhow!("{}: {cause}", self.path.display()))?;
        Ok(io::write_atomically(&self.path, |sink| {
            sink.write_all(&bytes)
        })?)
    }
}

/// Panels in rows of `columns`, each of `size` pixels across and down.
pub(crate) fn grid(panels: Vec<Panel>, columns: usize, size: [f64; 2]) -> Figure {
    let figure = Figure::new(panels.len().div_ceil(columns), columns);
    let (plots, layouts) = panels.into_iter().unzip();
    figure
        .with_plots(plots)
        .with_layouts(layouts)
        .with_cell_size(size[0], size[1])
}

/// A panel whose axes fit its contents.
pub(crate) fn panel(plots: Vec<Plot>, title: &str, x_label: &str, y_label: &str) -> Panel {
    let layout = Layout::auto_from_plots(&plots)
        .with_ticks(5)
        .with_title_size(14)
        .with_label_size(12);
    (
        plots,
        layout
            .with_title(title)
            .with_x_label(x_label)
            .with_y_label(y_label),
    )
}

/// A user's text as a label: shortened, and with nothing that starts mathematics or breaks XML.
pub(crate) fn label(text: &str) -> String {
    const LONGEST: usize = 32;
    let mut text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    if let Some((end, _)) = text.char_indices().nth(LONGEST) {
        text.replace_range(end.., "…");
    }
    text.replace('$', "\\$")
}

/// A line through the finite `points`, in the colour of series number `series`.
pub(crate) fn line(points: impl IntoIterator<Item = (f64, f64)>, series: usize) -> LinePlot {
    let finite = points
        .into_iter()
        .filter(|(x, y)| x.is_finite() && y.is_finite());
    LinePlot::new()
        .with_data(finite)
        .with_color(COLOURS[series % COLOURS.len()])
        .with_stroke_width(1.3)
}

/// The outline of a histogram's densities.
pub(crate) fn outline(histogram: &Histogram) -> impl Iterator<Item = (f64, f64)> {
    let bins = histogram
        .edges()
        .zip(histogram.edges().skip(1))
        .zip(histogram.densities());
    bins.flat_map(|((left, right), height)| [(left, height), (right, height)])
}

/// Brings values into a range where ticks can tell them apart, and words the change for the axis.
pub(crate) struct Units {
    offset: f64,
    exponent: i32,
}

impl Units {
    /// Units for the finite ones among `values`.
    pub(crate) fn of(values: impl Iterator<Item = f64>) -> Self {
        let ends = |(low, high): (f64, f64), x: f64| (low.min(x), high.max(x));
        let (low, high) = values
            .filter(|x| x.is_finite())
            .fold((f64::MAX, f64::MIN), ends);
        let reach = high / 2.0 - low / 2.0;
        let size = if reach > 0.0 {
            reach
        } else {
            low.abs().min(high.abs())
        };
        let exponent = if size > 0.0 {
            size.log10().floor().max(-300.0) as i32
        } else {
            0
        };
        // Going through text makes the offset a round decimal.
        let tens = (low.midpoint(high) / 10f64.powi(exponent + 1)).round();
        let offset = format!("{tens}e{}", exponent + 1).parse().unwrap_or(0.0);
        Self {
            offset: if size < 0.01 * low.abs() { offset } else { 0.0 },
            exponent: if (-2..=4).contains(&exponent) {
                0
            } else {
                exponent
            },
        }
    }

    pub(crate) fn apply(&self, value: f64) -> f64 {
        (value - self.offset) / 10f64.powi(self.exponent)
    }

    /// The axis label for a quantity called `name`.
    pub(crate) fn label(&self, name: &str) -> String {
        let (sign, size) = (if self.offset < 0.0 { '+' } else { '−' }, self.offset.abs());
        let shifted = match (1e-3..1e7).contains(&size) {
            true => format!("{name} {sign} {size}"),
            false => format!("{name} {sign} {size:e}"),
        };
        match (self.offset, self.exponent) {
            (0.0, 0) => name.into(),
            (0.0, exponent) => format!("{name} / 1e{exponent}"),
            (_, 0) => shifted,
            (_, exponent) => format!("({shifted}) / 1e{exponent}"),
        }
    }
}

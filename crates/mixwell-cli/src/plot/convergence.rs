//! How fast a chain approaches its limit.

use anyhow::Result;
use kuva::render::{figure::Figure, plots::Plot};
use mixwell::Observer;
use mixwell::markov::{MarkovChain, Mode};

use super::{Units, grid, label, line, panel};

const POINTS: u64 = 60;
/// The most states for which every start is followed.
const MOST_STARTS: usize = 400;
/// The most multiplications spent on stepping a sparse chain.
const MOST_WORK: u64 = 5_000_000_000;
/// Below this, a distance is rounding.
const FLOOR: f64 = 1e-13;

/// The total-variation distance against time, on a plain axis and a logarithmic one. It is from
/// `start` if there is one, and otherwise from the worst start where that is affordable.
pub(crate) fn convergence(
    chain: &MarkovChain,
    start: Option<usize>,
    modes: &[Mode],
    observer: &dyn Observer,
) -> Result<Figure> {
    let steps = steps_to_show(chain, modes);
    let has_one_limit = chain.structure().recurrent_classes().len() == 1;
    let (distances, title) = match start {
        None if has_one_limit && chain.size() <= MOST_STARTS => (
            chain.worst_distances(steps.clone(), observer)?,
            "From the worst start".into(),
        ),
        _ => {
            let transient = chain
                .structure()
                .transient_classes()
                .next()
                .map(|class| class.states()[0]);
            let start = start.or(transient).unwrap_or(0);
            (
                chain.distances(start, steps.clone(), observer)?,
                format!("From state {}", label(&chain.states().name(start))),
            )
        }
    };
    let times: Vec<_> = steps
        .iter()
        .map(|&step| step as f64 * chain.step_time())
        .collect();
    let units = Units::of(times.iter().copied());
    let x_label = units.label(if chain.step_time() == 1.0 {
        "steps"
    } else {
        "time"
    });
    let curve = |scale: fn(f64) -> f64| {
        let points = times
            .iter()
            .zip(&distances)
            .map(|(&time, &distance)| (units.apply(time), scale(distance)));
        vec![Plot::Line(line(points, 0).with_stroke_width(2.0))]
    };
    let (plots, layout) = panel(
        curve(|distance| distance),
        &title,
        &x_label,
        "total-variation distance from the limit",
    );
    let plain = (plots, layout.with_y_axis_min(0.0).with_y_axis_max(1.0));
    let logarithmic = panel(
        curve(|distance| distance.max(FLOOR).log10()),
        "The same on a log scale",
        &x_label,
        "log10 of the distance",
    );
    Ok(grid(vec![plain, logarithmic], 2, [480.0, 360.0]))
}

/// Evenly spaced steps over eight of the slowest finite timescale.
fn steps_to_show(chain: &MarkovChain, modes: &[Mode]) -> Vec<u64> {
    let slowest = modes
        .iter()
        .map(|mode| mode.timescale / chain.step_time())
        .find(|steps| steps.is_finite());
    // A chain can take a step for each state before it begins to decay.
    let least = 10 + chain.size().min(50) as u64;
    let mut horizon = slowest.map_or(4 * least, |steps| {
        ((8.0 * steps).min(1e18) as u64).max(least)
    });
    if chain.is_sparse() {
        horizon = horizon.min(POINTS.max(MOST_WORK / chain.transitions().count() as u64));
    }
    (0..=horizon)
        .step_by(horizon.div_ceil(POINTS) as usize)
        .collect()
}

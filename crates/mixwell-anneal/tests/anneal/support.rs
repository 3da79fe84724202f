//! Models with known answers, and ways to disturb a run.

use std::assert_matches;
use std::f64::consts::LN_2;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU64, Ordering};

use mixwell_anneal::core::logspace::{log_sum_exp, sigmoid};
use mixwell_anneal::core::{Model, Progress};
use mixwell_anneal::{
    Bridge, Error, Estimate, Kernel, Lanes, Observer, Reason, Result, Streams, Tempered,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub(crate) const SPINS: u32 = 16;

/// Spins that all attract each other, as a model of many lanes. Its two modes are far apart, and the
/// path ends at a stand-in that lacks `late_field`.
#[derive(Clone, Debug)]
pub(crate) struct Magnet {
    pub(crate) coupling: f64,
    pub(crate) field: f64,
    pub(crate) late_field: f64,
    pub(crate) max_lanes: usize,
    pub(crate) beta: f64,
}

pub(crate) const MAGNET: Magnet = Magnet {
    coupling: 3.0,
    field: 0.03,
    late_field: 0.02,
    max_lanes: 7,
    beta: 1.0,
};

/// A word of spins for each lane.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Spins(pub(crate) Vec<u32>);

pub(crate) fn magnetisation(word: u32) -> f64 {
    2.0 * f64::from(word.count_ones()) - f64::from(SPINS)
}

impl Magnet {
    fn log_density(&self, word: u32) -> f64 {
        let m = magnetisation(word);
        m * (self.field + self.coupling * m / f64::from(2 * SPINS))
    }

    /// The goal's log density at every state.
    pub(crate) fn table(&self) -> Vec<f64> {
        (0..1 << SPINS)
            .map(|word| self.log_density(word) + self.late_field * magnetisation(word))
            .collect()
    }

    pub(crate) fn log_z(&self) -> f64 {
        log_sum_exp(&self.table())
    }

    /// The goal's probability that most spins are up.
    pub(crate) fn chance_up(&self) -> f64 {
        let (log_z, states) = (self.log_z(), (0..).zip(self.table()));
        states
            .filter(|(word, _)| magnetisation(*word) > 0.0)
            .map(|(_, term)| (term - log_z).exp())
            .sum()
    }
}

impl Lanes for Spins {
    fn lanes(&self) -> usize {
        self.0.len()
    }

    fn copy_lane(&mut self, lane: usize, source: &Self, source_lane: usize) {
        self.0[lane] = source.0[source_lane];
    }

    fn swap_lane(&mut self, lane: usize, other: &mut Self) {
        std::mem::swap(&mut self.0[lane], &mut other.0[lane]);
    }
}

impl Model for Magnet {
    type State = Spins;
}

impl Tempered for Magnet {
    fn beta(&self) -> f64 {
        self.beta
    }

    fn set_beta(&mut self, beta: f64) {
        self.beta = beta;
    }

    fn add_log_ratio(&self, state: &Spins, to: f64, out: &mut [f64]) {
        for (out, &word) in out.iter_mut().zip(&state.0) {
            *out += (to - self.beta) * self.log_density(word);
        }
    }

    fn add_log_correction(&self, state: &Spins, out: &mut [f64]) {
        for (out, &word) in out.iter_mut().zip(&state.0) {
            *out += self.late_field * magnetisation(word);
        }
    }
}

impl Bridge for Magnet {
    fn draw_base(&self, rng: &mut Streams) -> Result<Spins> {
        Ok(Spins(
            rng.lanes_mut()
                .iter_mut()
                .map(|rng| rng.below(1 << SPINS) as u32)
                .collect(),
        ))
    }

    fn log_z_base(&self) -> f64 {
        f64::from(SPINS) * LN_2
    }

    fn max_lanes(&self) -> usize {
        self.max_lanes
    }
}

/// Heat-bath updates of 24 random spins. It is right only with a `chill` of 1.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct HeatBath {
    pub(crate) chill: f64,
}

pub(crate) const HEAT_BATH: HeatBath = HeatBath { chill: 1.0 };
pub(crate) const BROKEN: HeatBath = HeatBath { chill: 1.2 };

impl Kernel<Magnet> for HeatBath {
    type Info = ();

    fn step(&mut self, magnet: &Magnet, state: &mut Spins, rng: &mut Streams) -> Result<()> {
        for (word, rng) in state.0.iter_mut().zip(rng.lanes_mut()) {
            for _ in 0..24 {
                let flipped = *word ^ 1 << rng.below(SPINS as usize);
                let gain = magnet.log_density(flipped) - magnet.log_density(*word);
                if rng.chance(sigmoid(self.chill * magnet.beta * gain)) {
                    *word = flipped;
                }
            }
        }
        Ok(())
    }
}

/// How many of its standard errors `estimate` is from `truth`.
pub(crate) fn miss(estimate: &Estimate<Reason>, truth: f64) -> f64 {
    (estimate.value - truth).abs() / estimate.std_error
}

/// Asserts that `estimate` is reliable, has an error under `precision`, and is within three of them.
#[track_caller]
pub(crate) fn assert_right(estimate: &Estimate<Reason>, truth: f64, precision: f64) {
    let is_right =
        estimate.is_reliable() && estimate.std_error < precision && miss(estimate, truth) < 3.0;
    assert!(is_right, "{estimate}, where the truth is {truth}");
}

/// The normal log density with this mean and standard deviation in every coordinate, unnormalised.
pub(crate) fn bell(x: &[f64], mean: f64, std_dev: f64) -> f64 {
    -0.5 * x.iter().map(|x| (x - mean) * (x - mean)).sum::<f64>() / (std_dev * std_dev)
}

/// How many standard errors the mean of independent `values` is from `truth`.
pub(crate) fn errors_off(values: &[f64], truth: f64) -> f64 {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let squares: f64 = values.iter().map(|x| (x - mean).powi(2)).sum();
    (mean - truth).abs() / (squares / count / (count - 1.0)).sqrt()
}

pub(crate) fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .unwrap()
        .install(work)
}

pub(crate) fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap()
}

/// An observer that stops the work at its `reports`-th report.
pub(crate) fn stop_after(reports: u64) -> impl Observer {
    let seen = AtomicU64::new(0);
    move |_: Progress<'_>| match seen.fetch_add(1, Ordering::Relaxed) + 1 < reports {
        true => ControlFlow::Continue(()),
        false => ControlFlow::Break(()),
    }
}

/// Runs `job` to its end, stopping it at every `reports`-th report and going on from a saved copy.
pub(crate) fn with_restarts<J: Serialize + DeserializeOwned + Send>(
    mut job: J,
    reports: u64,
    run: impl Fn(&mut J, &dyn Observer) -> Result<()> + Sync,
) -> J {
    let mut stops = 0;
    while let Err(cause) = on_threads(1, || run(&mut job, &stop_after(reports))) {
        assert_matches!(cause, Error::Stopped, "{cause}");
        job = serde_json::from_str(&json(&job)).unwrap();
        stops += 1;
    }
    assert!(stops > 1, "the job was stopped only {stops} times");
    job
}

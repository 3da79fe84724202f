//! Targets with known answers, and ways to compare with them.

use std::fmt::{Debug, Display};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use mixwell_samplers::run::{Sampled, StepInfo};
use mixwell_samplers::{
    Error, Estimate, Kernel, Observer, Progress, Result, Sample, Settings, Silent, Start, Stream,
    sample,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// `x ~ Gamma(3, 1)` and `y ~ N(x, 1)`: skewed, correlated and bounded below.
pub(crate) fn skewed(x: &[f64]) -> f64 {
    match x[0] > 0.0 {
        true => 2.0 * x[0].ln() - x[0] - 0.5 * (x[1] - x[0]).powi(2),
        false => f64::NEG_INFINITY,
    }
}

pub(crate) fn skewed_gradient(x: &[f64], gradient: &mut [f64]) -> f64 {
    gradient.copy_from_slice(&[2.0 / x[0] - 1.0 + x[1] - x[0], x[0] - x[1]]);
    skewed(x)
}

pub(crate) fn draw_skewed(rng: &mut Stream) -> Vec<f64> {
    let x = rng.exponential() + rng.exponential() + rng.exponential();
    vec![x, x + rng.normal()]
}

/// Reliable, within four standard errors of `truth`, and sharp enough for that to mean something.
#[track_caller]
pub(crate) fn assert_near<R: Display>(estimate: &Estimate<R>, truth: f64, largest_error: f64) {
    assert!(estimate.is_reliable(), "{estimate}");
    assert!(estimate.std_error < largest_error, "{estimate} is too wide");
    let misses = (estimate.value - truth).abs() / estimate.std_error;
    assert!(misses < 4.0, "{estimate} misses {truth}");
}

/// Runs until there are 5,000 effective draws.
pub(crate) fn run<'a, M, K>(model: &M, kernel: K, start: impl Into<Start<'a, M::Point>>) -> Sample
where
    M: Sampled<State: Send, Point: Sync + 'a> + Sync,
    K: Kernel<M, Info: StepInfo> + Clone + Send + Sync,
{
    sample(
        model,
        kernel,
        start,
        &Settings::new().min_ess(5000.0),
        1,
        &Silent,
    )
    .unwrap()
}

#[track_caller]
pub(crate) fn assert_skewed(draws: &Sample) {
    let moment = |function: fn(&[f64]) -> f64| draws.expectation(function).unwrap();
    assert_near(&moment(|x| x[0]), 3.0, 0.04);
    assert_near(&moment(|x| (x[0] - 3.0).powi(3)), 6.0, 0.9);
    assert_near(&moment(|x| (x[1] - 3.0).powi(2)), 4.0, 0.15);
    assert_near(&moment(|x| (x[0] - 3.0) * (x[1] - 3.0)), 3.0, 0.15);
}

/// 95% intervals over 200 seeds cover 190 times, give or take 3.1.
#[track_caller]
pub(crate) fn assert_coverage<R: Debug>(truth: f64, estimate: impl Fn(u64) -> Estimate<R>) {
    let estimates: Vec<_> = (0..200).map(estimate).collect();
    let reliable = estimates.iter().filter(|one| one.is_reliable()).count();
    let covered = estimates.iter().filter(|one| one.covers(truth)).count();
    assert!(
        reliable >= 190,
        "{reliable} are reliable: {:?}",
        estimates[0]
    );
    assert!((180..=199).contains(&covered), "{covered} of 200 cover");
}

/// Stops `job` at every third report, and each time goes on from a copy that was saved as text.
pub(crate) fn with_interruptions<J, T>(
    mut job: J,
    mut run: impl FnMut(&mut J, &dyn Observer) -> Result<T>,
) -> T
where
    J: Serialize + DeserializeOwned,
{
    for stops in 0.. {
        let reports = AtomicU32::new(0);
        let observer = |_: Progress| match reports.fetch_add(1, Relaxed) >= 2 && stops < 8 {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        };
        match run(&mut job, &observer) {
            Err(Error::Stopped) => {
                job = serde_json::from_str(&serde_json::to_string(&job).unwrap()).unwrap();
            }
            outcome => {
                assert!(stops > 0, "the job was never stopped");
                return outcome.unwrap();
            }
        }
    }
    unreachable!()
}

/// Asserts that `work` gives the same result at every SIMD level, each on another number of threads.
pub(crate) fn assert_portable<T: PartialEq + Debug + Send>(work: impl Fn() -> T + Sync) {
    let expected = work();
    for ((name, level), threads) in mixwell_core::simd::levels()
        .into_iter()
        .zip([1, 3].into_iter().cycle())
    {
        let found = mixwell_core::simd::with_level(level, threads, &work).unwrap();
        assert!(found == expected, "{name} on {threads} threads differs");
    }
}

//! The estimator's decisions, on bridges whose behaviour is set by hand.

use std::assert_matches;
use std::collections::HashSet;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mixwell_anneal::core::{Candidate, Model, Offers, Progress, Role, State, Streams, simd};
use mixwell_anneal::estimator::{Estimator, Report, Settings};
use mixwell_anneal::{
    Annealable, Bridge, Error, Kernel, Observer, Reason, Result, Seed, Silent, Tempered, log_z,
};

/// A bridge whose mean weight is exactly `exp(log_z)` for any schedule. A step of `d` adds normal
/// noise of size `noise * d`, and a run is one of the `rare` share that reach `boost` times the rest.
#[derive(Clone, Copy)]
struct Dial {
    log_z: f64,
    noise: f64,
    rare: f64,
    boost: f64,
    beta: f64,
}

fn dial(log_z: f64, noise: f64) -> Dial {
    Dial {
        log_z,
        noise,
        rare: 0.0,
        boost: 1.0,
        beta: 0.0,
    }
}

/// The point is the next step's noise, and the cache the run's own share of the log weight.
type Run = State<f64, f64>;

impl Model for Dial {
    type State = Run;
}

impl Tempered for Dial {
    fn beta(&self) -> f64 {
        self.beta
    }

    fn set_beta(&mut self, beta: f64) {
        self.beta = beta;
    }

    fn add_log_ratio(&self, run: &Run, to: f64, out: &mut [f64]) {
        let (step, size) = (to - self.beta, self.noise * (to - self.beta));
        out[0] += step * (self.log_z + run.cache) + size * run.point - 0.5 * size * size;
    }
}

impl Bridge for Dial {
    fn draw_base(&self, rng: &mut Streams) -> Result<Run> {
        let factor = if rng.uniform() < self.rare {
            self.boost
        } else {
            1.0
        };
        Ok(State {
            point: rng.normal(),
            cache: (factor / (1.0 + self.rare * (self.boost - 1.0))).ln(),
        })
    }

    fn log_z_base(&self) -> f64 {
        0.0
    }
}

#[derive(Clone)]
struct Redraw;

impl Kernel<Dial> for Redraw {
    type Info = ();

    fn step(&mut self, _: &Dial, run: &mut Run, rng: &mut Streams) -> Result<()> {
        run.point = rng.normal();
        Ok(())
    }
}

#[derive(Default)]
struct Dials {
    bridges: Vec<(Role, Dial)>,
    bound: Option<f64>,
}

impl Annealable for Dials {
    fn offer<'a>(&'a self, offers: &mut impl Offers<'a>, _: Seed, _: &dyn Observer) -> Result<()> {
        for (index, &(role, bridge)) in self.bridges.iter().enumerate() {
            offers.bridge(Candidate {
                name: index.to_string(),
                bridge,
                kernel: Redraw,
                cost: 1e4,
                role,
            });
        }
        self.bound
            .into_iter()
            .for_each(|bound| offers.lower_bound(bound));
        Ok(())
    }
}

fn dials(bridges: &[(Role, Dial)]) -> Dials {
    Dials {
        bridges: bridges.to_vec(),
        bound: None,
    }
}

fn estimate(model: &Dials, seed: u64) -> Report {
    log_z(model, &Settings::new(), seed, &Silent).unwrap()
}

#[test]
fn intervals_reach_the_tolerance_and_cover_at_about_their_rate() {
    let model = dials(&[(Role::Primary, dial(5.0, 18.0))]);
    let estimates: Vec<_> = (0..200).map(|seed| estimate(&model, seed).log_z).collect();
    let count = |holds: &dyn Fn(&mixwell_anneal::Estimate<Reason>) -> bool| {
        estimates.iter().filter(|e| holds(e)).count()
    };
    assert!(count(&|estimate| estimate.is_reliable() && estimate.half_width() <= 0.1) >= 194);
    // Three standard deviations of a binomial count on either side of 190, short of all 200.
    assert!((181..=199).contains(&count(&|estimate| estimate.covers(5.0))));
}

#[test]
fn the_more_efficient_primary_is_chosen() {
    let report = estimate(
        &dials(&[
            (Role::Primary, dial(5.0, 40.0)),
            (Role::Primary, dial(5.0, 5.0)),
        ]),
        1,
    );
    assert_eq!(report.chosen, 1);
}

#[test]
fn a_precise_witness_that_is_low_is_ignored() {
    let report = estimate(
        &dials(&[
            (Role::Primary, dial(5.0, 10.0)),
            (Role::Witness, dial(4.5, 0.1)),
        ]),
        1,
    );
    assert!(
        report.chosen == 0 && report.log_z.is_reliable() && (report.log_z.value - 5.0).abs() < 0.15
    );
}

#[test]
fn a_mode_that_dwarfs_the_rest_replaces_the_estimate() {
    for role in [Role::Witness, Role::Primary] {
        let report = estimate(
            &dials(&[(Role::Primary, dial(5.0, 1.0)), (role, dial(15.0, 5.0))]),
            1,
        );
        assert!(
            report.log_z.is_reliable() && (report.log_z.value - 15.0).abs() < 0.1,
            "{}",
            report.log_z
        );
    }
}

#[test]
fn a_mode_of_comparable_mass_widens_the_interval_to_the_sum_and_is_unreliable() {
    let log_z = estimate(
        &dials(&[
            (Role::Primary, dial(5.0, 1.0)),
            (Role::Witness, dial(5.5, 1.0)),
        ]),
        1,
    )
    .log_z;
    assert_matches!(log_z.verdict.failures[..], [Reason::HiddenMode { .. }]);
    assert!(log_z.covers((5f64.exp() + 5.5f64.exp()).ln()));
}

#[test]
fn an_estimate_is_never_below_a_proven_bound() {
    let model = Dials {
        bound: Some(8.0),
        ..dials(&[(Role::Primary, dial(5.0, 1.0))])
    };
    let log_z = estimate(&model, 1).log_z;
    assert_eq!((log_z.value, log_z.interval), (8.0, [8.0, f64::INFINITY]));
    assert_matches!(log_z.verdict.failures[..], [Reason::BelowBound { .. }]);
}

#[test]
fn a_rare_mode_gets_more_runs_and_not_more_steps() {
    let model = dials(&[(
        Role::Primary,
        Dial {
            rare: 0.03,
            boost: 40.0,
            ..dial(5.0, 2.0)
        },
    )]);
    let report = log_z(&model, &Settings::new().effort(20.0), 1, &Silent).unwrap();
    let pass = report.bridges[0].passes.last().unwrap();
    assert!(
        pass.steps <= 2048 && pass.runs() > 2000,
        "{} runs of {}",
        pass.runs(),
        pass.steps
    );
    assert!((report.log_z.value - 5.0).abs() < 3.0 * report.log_z.std_error);
}

#[test]
fn a_rare_mode_among_noisy_runs_is_weighed_reliably() {
    // As in Neal's mixture, 3% of the runs hold two thirds of the mass.
    let (rare, boost) = (0.03, 65.0);
    let model = dials(&[(
        Role::Primary,
        Dial {
            rare,
            boost,
            ..dial(5.0, 6.0)
        },
    )]);
    let estimates = (0..40).map(|seed| estimate(&model, seed).log_z);
    let reliable: Vec<_> = estimates.filter(|found| found.is_reliable()).collect();
    let covering = reliable.iter().filter(|found| found.covers(5.0)).count();
    assert!(
        reliable.len() >= 36 && covering + 5 >= reliable.len(),
        "{covering} of {}",
        reliable.len()
    );
}

#[test]
fn the_ceiling_holds_and_the_shortfall_is_stated() {
    let report = log_z(
        &dials(&[(Role::Primary, dial(5.0, 30.0))]),
        &Settings::new().tolerance(0.001),
        1,
        &Silent,
    )
    .unwrap();
    assert!(report.sweeps <= 8_000_000 && report.log_z.is_reliable());
    let [.., Reason::ToleranceMissed { work_factor, .. }] = report.log_z.verdict.warnings[..]
    else {
        panic!("{}", report.log_z);
    };
    assert!(work_factor > 100.0);
}

#[test]
fn runs_that_cannot_be_made_long_enough_are_unreliable() {
    assert!(
        !estimate(&dials(&[(Role::Primary, dial(5.0, 500.0))]), 1)
            .log_z
            .is_reliable()
    );
}

#[test]
fn a_fixed_pass_makes_exactly_its_runs_on_any_number_of_threads() {
    let model = dials(&[
        (Role::Witness, dial(9.0, 1.0)),
        (Role::Primary, dial(5.0, 1.0)),
    ]);
    let pass = || log_z(&model, &Settings::new().pass(1300, 7), 1, &Silent).unwrap();
    let reports = [1, 2, 7].map(|threads| simd::with_level(simd::level(), threads, pass).unwrap());
    assert_eq!((reports[0].sweeps, reports[0].chosen), (1300 * 7, 1));
    assert!(reports.iter().all(|report| *report == reports[0]));
}

#[test]
fn a_saved_estimate_continues_to_the_same_bits() {
    let (model, settings) = (
        dials(&[
            (Role::Primary, dial(5.0, 10.0)),
            (Role::Witness, dial(9.0, 5.0)),
        ]),
        Settings::new(),
    );
    let reports = AtomicU64::new(0);
    let impatient = |_: Progress<'_>| match reports.fetch_add(1, Relaxed) % 97 {
        96 => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    let fresh = || Estimator::new(&model, &settings, 1, &Silent).unwrap();
    let (mut estimator, mut stops) = (fresh(), 0);
    while let Err(error) = estimator.run(&impatient) {
        assert_matches!(error, Error::Stopped);
        let saved = rmp_serde::to_vec_named(&estimator.save().unwrap()).unwrap();
        (estimator, stops) = (fresh(), stops + 1);
        estimator
            .restore(rmp_serde::from_slice(&saved).unwrap())
            .unwrap();
    }
    assert!(stops > 5);
    assert_eq!(estimator.report().unwrap(), estimate(&model, 1));
}

#[test]
fn bad_settings_and_offers_are_errors() {
    let model = dials(&[(Role::Primary, dial(0.0, 1.0))]);
    for settings in [
        Settings::new().tolerance(0.0),
        Settings::new().effort(f64::NAN),
        Settings::new().pass(1 << 40, 1),
    ] {
        assert_matches!(
            log_z(&model, &settings, 1, &Silent),
            Err(Error::Invalid { .. })
        );
    }
    let witness_only = dials(&[(Role::Witness, dial(0.0, 1.0))]);
    assert_matches!(
        log_z(&witness_only, &Settings::new(), 1, &Silent),
        Err(Error::Invalid { .. })
    );
}

#[test]
fn no_pass_reuses_the_random_numbers_that_chose_it() {
    let (rare, boost) = (0.5, 2.0);
    let report = estimate(
        &dials(&[(
            Role::Primary,
            Dial {
                rare,
                boost,
                ..dial(0.0, 0.0)
            },
        )]),
        1,
    );
    let passes = &report.bridges[0].passes;
    let coins = passes
        .iter()
        .map(|pass| Vec::from_iter(pass.weights.values[..64].iter().map(|weight| *weight > 0.0)));
    assert!(passes.len() > 2 && HashSet::<_>::from_iter(coins).len() == passes.len());
}

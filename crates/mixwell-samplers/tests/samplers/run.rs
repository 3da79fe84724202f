//! Running until convergence, streaming, and stopping and going on.

use std::assert_matches;

use mixwell_samplers::diagnostics::DrawsReason;
use mixwell_samplers::run::Reason;
use mixwell_samplers::*;

use crate::support::{assert_coverage, assert_portable, skewed, with_interruptions};

fn walk(settings: &Settings, seed: u64) -> Result<Sample> {
    sample(
        &from_fn(skewed),
        MetropolisHastings::random_walk(),
        Start::random(2),
        settings,
        seed,
        &Silent,
    )
}

#[test]
fn intervals_under_default_settings_cover() {
    assert_coverage(3.0, |seed| {
        walk(&Settings::new(), seed).unwrap().mean("0").unwrap()
    });
}

#[test]
fn intervals_from_an_ensemble_cover() {
    let (ensemble, settings) = (
        Ensemble::new(from_fn(skewed), 8).unwrap(),
        Settings::new().chains(1).warmup(300),
    );
    assert_coverage(3.0, |seed| {
        let draws = sample(
            &ensemble,
            EnsembleMove::stretch(),
            Start::random(2),
            &settings,
            seed,
            &Silent,
        );
        draws.unwrap().mean("0").unwrap()
    });
}

#[test]
fn a_run_stops_when_its_targets_are_met() {
    let draws = walk(
        &Settings::new()
            .min_ess(20_000.0)
            .max_rhat(1.001)
            .names(["x", "y"]),
        1,
    )
    .unwrap();
    let y = draws.summary.parameter("y").unwrap();
    assert!(draws.is_converged() && y.rhat.unwrap() <= 1.001, "{draws}");
    assert!(
        (20_000.0..80_000.0).contains(&y.least_ess().unwrap()),
        "{draws}"
    );
    assert!(draws.mean("z").is_err());
}

#[test]
fn separate_modes_hit_the_ceiling_and_say_so() {
    let target = from_fn(|x: &f64| -0.5 * (x.abs() - 50.0).powi(2));
    let (start, settings) = (
        Start::each(vec![-50.0, 50.0]),
        Settings::new().chains(2).max_draws(20_000),
    );
    let draws = sample(&target, Slice::new(), start, &settings, 1, &Silent).unwrap();
    assert_matches!(
        draws.verdict.failures[0],
        Reason::Draws(DrawsReason::NotMixed { .. }),
        "{draws}"
    );
    assert_eq!(
        draws.verdict.warnings,
        [Reason::CeilingReached { draws: 20_000 }]
    );
    assert!(!draws.mean("0").unwrap().is_reliable());
}

#[test]
fn chains_that_never_move_have_not_converged() {
    let kernel = MetropolisHastings::new(RandomWalk::fixed(1e30).unwrap());
    let draws = sample(
        &from_fn(skewed),
        kernel,
        vec![1.0, 1.0],
        &Settings::new().draws(500),
        1,
        &Silent,
    )
    .unwrap();
    assert_eq!(
        (&draws.verdict.failures[..], &draws.verdict.warnings[..]),
        (&[Reason::NeverMoved][..], &[Reason::NeverAccepted][..])
    );

    let forgetful = OnField::new(|x: &mut Vec<f64>| &mut x[0], Slice::new());
    let draws = sample(
        &from_fn(skewed),
        forgetful,
        vec![1.0, 1.0],
        &Settings::new(),
        1,
        &Silent,
    )
    .unwrap();
    assert_eq!(
        draws.verdict.warnings,
        [Reason::Constant { name: "1".into() }]
    );
}

#[test]
fn thinning_keeping_streaming_and_extending_show_the_same_chain() {
    let (target, settings) = (from_fn(skewed), Settings::new().chains(1).warmup(100));
    let all = walk(&settings.clone().draws(1200), 1)
        .unwrap()
        .column("0")
        .unwrap();
    let every = |stride: u64| -> Vec<f64> {
        all.iter()
            .copied()
            .skip(stride as usize - 1)
            .step_by(stride as usize)
            .collect()
    };
    assert_eq!(
        walk(&settings.clone().draws(400).thin(3), 1)
            .unwrap()
            .column("0")
            .unwrap(),
        every(3)
    );

    for keep in [75, 100] {
        let settings = settings.clone().draws(100).thin(3).keep(keep);
        let mut run = Run::new(
            &target,
            MetropolisHastings::random_walk(),
            Start::random(2),
            &settings,
            1,
        )
        .unwrap();
        let mut streamed = Vec::new();
        let mut sinks = [|row: &[f64]| {
            streamed.push(row[0]);
            if streamed.len() == 50 {
                Err(Error::Stopped)
            } else {
                Ok(())
            }
        }];
        assert_matches!(
            run.stream(&target, &mut sinks, &Silent),
            Err(Error::Stopped)
        );
        run.stream(&target, &mut sinks, &Silent).unwrap();
        run.extend(300).unwrap();
        let kept = run.stream(&target, &mut sinks, &Silent).unwrap();
        assert_eq!(streamed, every(3));
        assert_eq!(kept.thin, if keep == 100 { 12 } else { 24 });
        assert_eq!(kept.column("0").unwrap(), every(kept.thin));
    }
}

#[test]
fn a_streamed_run_of_open_length_sends_only_the_draws_that_count() {
    let target = from_fn(skewed);
    let mut run = Run::new(&target, Slice::new(), Start::random(2), &Settings::new(), 1).unwrap();
    let mut columns = [(); 4].map(|()| Vec::new());
    let mut sinks = columns.each_mut().map(|column| {
        |row: &[f64]| {
            column.push(row[0]);
            Ok(())
        }
    });
    let draws = run.stream(&target, &mut sinks, &Silent).unwrap();
    assert!(draws.is_converged());
    assert_eq!(columns.concat(), draws.column("0").unwrap());
}

#[test]
fn a_saved_run_goes_on_to_the_same_bits() {
    let target = from_fn(|x: &[f64]| skewed(x) - 1e8 * x[2..].iter().map(|x| x * x).sum::<f64>());
    let transform = Transform::new([Constraint::Positive(1), Constraint::Real(9)]).unwrap();
    let kernel = Constrained::new(transform.clone(), MetropolisHastings::random_walk());
    let job = Run::new(
        &target,
        kernel,
        Start::inside(&transform),
        &Settings::new(),
        1,
    )
    .unwrap();
    let unbroken = job.clone().run(&target, &Silent).unwrap();
    assert!(
        unbroken.warmup > 1000,
        "the warm-up should have had to grow"
    );
    assert!(unbroken == with_interruptions(job, |job, observer| job.run(&target, observer)));
    assert!(unbroken == serde_json::from_str(&serde_json::to_string(&unbroken).unwrap()).unwrap());
}

#[test]
fn threads_and_simd_change_no_draw() {
    let target = MultivariateNormal::standard(45);
    let settings = Settings::new().warmup(200).draws(100);
    assert_portable(|| {
        sample(
            &target,
            MetropolisHastings::random_walk(),
            Start::random(45),
            &settings,
            1,
            &Silent,
        )
        .unwrap()
    });
    let ensemble = Ensemble::new(from_fn(skewed), 20).unwrap();
    assert_portable(|| {
        sample(
            &ensemble,
            EnsembleMove::stretch(),
            Start::random(2),
            &settings,
            1,
            &Silent,
        )
        .unwrap()
    });
}

#[test]
fn the_report_reads_well() {
    insta::assert_snapshot!(walk(&Settings::new().draws(300).names(["shape", "y"]), 1).unwrap());
}

#[test]
fn bad_settings_are_refused_at_once() {
    let new = Settings::new;
    for settings in [
        new().chains(0),
        new().chains(usize::MAX),
        new().draws(0),
        new().thin(0),
        new().draws(u64::MAX),
        new().draws(1 << 50),
        new().warmup(u64::MAX),
        new().keep(0),
        new().max_rhat(f64::NAN),
        new().names(["only one"]),
        new().names(["same", "same"]),
    ] {
        assert_matches!(
            walk(&settings, 1),
            Err(Error::Invalid { .. }),
            "{settings:?}"
        );
    }
    assert!(!walk(&new().draws(1), 1).unwrap().is_converged());
}

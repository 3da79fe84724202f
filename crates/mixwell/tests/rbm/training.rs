//! Tempered training, held-out checks and early stopping.

use std::assert_matches;
use std::ops::ControlFlow;
use std::sync::Mutex;

use mixwell::ebm::BinaryData;
use mixwell::ebm::rbm::Training;
use mixwell::train::{Fit, Settings, train};
use mixwell::{Error, Progress, Seed, Silent, simd};

fn noise(rows: usize, columns: usize, seed: u64) -> BinaryData {
    let mut rng = Seed::from(seed).stream(0);
    BinaryData::from_fn(rows, columns, |_, _| rng.chance(0.5))
}

#[test]
fn tempering_weighs_modes_that_block_gibbs_cannot_cross_between() {
    // The best possible score is -0.5, and independent units get -10.0.
    let data = BinaryData::from_fn(500, 20, |row, column| (row % 5 == 0) == (column < 10));
    let training = Training::new(4)
        .gibbs_steps(2)
        .batch(50)
        .epochs(100)
        .reweighting(false);
    let score = |settings: Settings| {
        let trained = train(&data, None, settings, 1, &Silent).unwrap();
        trained.log_likelihood(&data, 1, &Silent).unwrap().value
    };
    let [plain, tempered] = [
        training.clone().into(),
        Settings::new(training).tempered(10),
    ]
    .map(score);
    assert!(tempered > -2.0 && plain < -10.0, "{tempered} and {plain}");
}

#[test]
fn overfitting_stops_training_and_the_best_model_is_kept() {
    let (data, stages) = (noise(200, 16, 1), Mutex::new(Vec::new()));
    let observer = |progress: Progress<'_>| {
        stages.lock().unwrap().push(progress.stage.to_owned());
        ControlFlow::Continue(())
    };
    let training = Training::new(16).gibbs_steps(1).weight_decay(0.0);
    let trained = train(&data, None, training, 1, &observer).unwrap();
    let (kept, last) = (trained.check.unwrap(), trained.checks.last().unwrap());
    assert!(
        trained.epochs < 1000 && trained.held_out_rows == 20,
        "{:?}",
        trained.checks
    );
    assert!(kept.held_out > last.held_out && kept.training < last.training);
    let whole = trained.log_likelihood(&data, 1, &Silent).unwrap().value;
    assert!((whole - (0.9 * kept.training + 0.1 * kept.held_out)).abs() < 1e-9);
    let shown = format!("about {:.2}", trained.checks[0].held_out);
    assert!(
        stages
            .lock()
            .unwrap()
            .iter()
            .any(|stage| stage.ends_with(&shown))
    );
}

#[test]
fn set_epochs_are_all_run_and_a_saved_fit_gives_the_same_bits() {
    let (data, valid) = (noise(250, 150, 1), noise(20, 150, 2));
    let settings = Settings::new(Training::new(75).gibbs_steps(2).epochs(2)).tempered(3);
    let run = || train(&data, Some((&valid).into()), settings.clone(), 1, &Silent).unwrap();
    let expected = simd::with_level(simd::level(), 1, run).unwrap();
    assert_eq!(
        (
            expected.epochs,
            expected.held_out_rows,
            expected.checks.len()
        ),
        (2, 0, 2)
    );
    assert!(simd::with_level(simd::level(), 7, run).unwrap() == expected);

    let mut fit = Fit::new(&data, Some((&valid).into()), settings, 1).unwrap();
    let in_training = |progress: Progress<'_>| match progress.stage.starts_with("training") {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    };
    while let Err(error) = fit.run(&data, Some((&valid).into()), &in_training) {
        assert_matches!(error, Error::Stopped);
        fit = rmp_serde::from_slice(&rmp_serde::to_vec(&fit).unwrap()).unwrap();
    }
    assert!(fit.finish().unwrap() == expected);
}

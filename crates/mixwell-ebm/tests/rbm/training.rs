//! The trainer: what it learns, and that nothing but the seed changes it.

use std::assert_matches;
use std::ops::ControlFlow;

use mixwell_ebm::core::{Progress, simd};
use mixwell_ebm::rbm::{
    BlockGibbs, Hidden, Method, Optimizer, Trainer, Training, TypedRbm, Visible,
};
use mixwell_ebm::{BinaryData, Data, Error, RealData, Seed, Silent};

use crate::{assert_close, normals, random_bits};

fn trained<'d>(data: impl Into<Data<'d>> + Copy, settings: Training, seed: u64) -> TypedRbm {
    let mut trainer = Trainer::new(data, settings, seed).unwrap();
    trainer.run(data, &Silent).unwrap();
    trainer.model().unwrap()
}

fn score<'d>(model: &TypedRbm, data: impl Into<Data<'d>>) -> f64 {
    model.mean_log_marginal(data).unwrap() - model.exact_log_z(&Silent).unwrap()
}

/// Either the left or the right half is on; the left in `left` rows of ten.
fn halves(columns: usize, left: usize) -> BinaryData {
    BinaryData::from_fn(500, columns, |row, column| {
        (row % 10 < left) == (2 * column < columns)
    })
}

#[test]
fn persistent_chains_weigh_modes_that_they_cannot_cross_between() {
    for (left, best) in [(5, -0.693), (3, -0.611)] {
        let (data, settings) = (
            halves(20, left),
            Training::new(4).gibbs_steps(1).epochs(300),
        );
        let scores = |settings: &Training| {
            [1, 2, 3].map(|seed| score(&trained(&data, settings.clone(), seed), &data))
        };
        let (weighted, plain) = (scores(&settings), scores(&settings.reweighting(false)));
        assert!(
            weighted.iter().all(|&score| score > best - 0.3),
            "{weighted:?}"
        );
        assert!(plain.iter().any(|&score| score < best - 0.3), "{plain:?}");
    }
}

#[test]
fn every_way_of_learning_beats_independent_units() {
    // The best possible score is -0.69, and independent units get -4.16.
    let (data, settings) = (halves(6, 5), Training::new(4).gibbs_steps(1).epochs(200));
    let mut models = Vec::new();
    for settings in [
        settings.clone(),
        settings.clone().method(Method::Cd),
        settings.clone().centring(false),
        settings.clone().optimizer(Optimizer::Momentum(0.5)),
        settings.clone().learning_rate(0.3),
        settings.clone().weight_decay(0.0),
        settings.clone().batch(33).epochs(70),
        settings.clone().units(Visible::Spin, Hidden::Spin),
    ] {
        let model = trained(&data, settings.clone(), 1);
        assert!(
            score(&model, &data) > -1.1,
            "{settings:?}: {}",
            score(&model, &data)
        );
        assert!(!models.contains(&model), "{settings:?} changed nothing");
        models.push(model);
    }
    let twice = (BlockGibbs::default(), BlockGibbs::default());
    let mut trainer = Trainer::with_negative_phase(&data, twice, settings.clone(), 1).unwrap();
    trainer.run(&data, &Silent).unwrap();
    assert_eq!(
        trainer.model().unwrap(),
        trained(&data, settings.gibbs_steps(2), 1)
    );
}

#[test]
fn categorical_units_learn_that_variables_agree() {
    // The best possible score is -1.10, and independent units get -4.39.
    let data = RealData::new(4, (0..1200).map(|at| f64::from(at / 4 % 3)).collect()).unwrap();
    let settings = Training::new(4).units(Visible::categorical(&data).unwrap(), Hidden::Binary);
    let score = score(
        &trained(&data, settings.gibbs_steps(1).epochs(300), 1),
        &data,
    );
    assert!(score > -1.4, "{score}");
}

#[test]
fn gaussian_units_learn_two_clusters_and_their_width_in_any_units() {
    let noise = normals(1500, 0.3, 1);
    let best = -(2f64.ln() + 3.0 * (0.3 * (std::f64::consts::TAU * 1f64.exp()).sqrt()).ln());
    for (scale, shift) in [(1.0, 0.0), (1e-9, 0.0), (1e3, 1e12)] {
        let value = |(at, noise): (usize, &f64)| shift + scale * (noise + (at / 3 % 2 * 2) as f64);
        let data = RealData::new(3, noise.iter().enumerate().map(value).collect()).unwrap();
        let settings = Training::new(2).units(Visible::gaussian(&data), Hidden::Binary);
        let model = trained(&data, settings.gibbs_steps(1).epochs(600), 1);
        // Independent normal units are 3 nats worse.
        assert_close(
            score(&model, &data) + 3.0 * scale.ln(),
            best,
            0.3,
            &format!("scale {scale}"),
        );
    }
}

#[test]
fn constant_columns_and_a_single_row_give_finite_parameters() {
    for rows in [1, 120] {
        let mut rng = Seed::from(1).stream(0);
        let values = (0..rows).flat_map(|_| [0.0, 1.0, f64::from(rng.chance(0.5))]);
        let data = RealData::new(3, values.collect()).unwrap();
        for visible in [
            Visible::Binary,
            Visible::Categorical { levels: 5 },
            Visible::gaussian(&data),
        ] {
            let model = trained(
                &data,
                Training::new(3).units(visible, Hidden::Binary).epochs(100),
                1,
            );
            assert!(score(&model, &data).is_finite());
            assert!(
                model.weights().iter().all(|weight| weight.abs() < 20.0),
                "{model:?}"
            );
        }
    }
}

#[test]
fn threads_levels_and_restarts_change_no_bit() {
    let bits = random_bits(250, 150);
    let reals = RealData::new(150, normals(250 * 150, 1.0, 1)).unwrap();
    let settings = Training::new(75).gibbs_steps(1).epochs(2);
    let gaussian = settings
        .clone()
        .units(Visible::gaussian(&reals), Hidden::Binary);
    for (data, settings) in [
        (Data::from(&bits), settings),
        (Data::from(&reals), gaussian),
    ] {
        let expected = trained(data, settings.clone(), 1);
        assert_ne!(expected, trained(data, settings.clone(), 2));
        for (name, level) in simd::levels() {
            for threads in [1, 2, 7] {
                let found = simd::with_level(level, threads, || trained(data, settings.clone(), 1));
                assert!(found.unwrap() == expected, "{name}, {threads} threads");
            }
        }
        let mut trainer = Trainer::new(data, settings, 1).unwrap();
        while let Err(error) = trainer.run(data, &|_: Progress<'_>| ControlFlow::Break(())) {
            assert_matches!(error, Error::Stopped);
            trainer = rmp_serde::from_slice(&rmp_serde::to_vec(&trainer).unwrap()).unwrap();
        }
        assert!(trainer.model().unwrap() == expected && trainer.epochs_done() == 2);
    }
}

#[test]
fn what_cannot_be_trained_is_refused() {
    let (data, settings) = (random_bits(20, 12), Training::new(2));
    for bad in [
        Training::new(0),
        Training::new(22_000_000),
        Training::new(usize::MAX),
        settings.clone().batch(0),
        settings.clone().epochs(0),
        settings.clone().gibbs_steps(0),
        settings.clone().learning_rate(f64::NAN),
        settings.clone().weight_decay(-1.0),
        settings.clone().optimizer(Optimizer::Momentum(1.0)),
        settings
            .clone()
            .units(Visible::Categorical { levels: 3 }, Hidden::Binary),
    ] {
        assert!(Trainer::new(&data, bad.clone(), 1).is_err(), "{bad:?}");
    }
    assert!(Trainer::new(&random_bits(0, 12), settings.clone(), 1).is_err());
    let mut trainer =
        Trainer::new(&data, settings.learning_rate(900.0).weight_decay(1.0), 1).unwrap();
    assert!(trainer.run(&random_bits(21, 12), &Silent).is_err());
    assert!(
        trainer
            .run(&data, &Silent)
            .unwrap_err()
            .to_string()
            .contains("diverged")
    );
}

//! Each type of unit against its definition, summed or integrated by brute force.

use std::assert_matches;

use mixwell_ebm::core::logspace::log_sum_exp;
use mixwell_ebm::rbm::{BaseRates, BlockGibbs, Hidden, RbmPath, TypedRbm, Visible};
use mixwell_ebm::{Kernel, Lanes, RealData, Seed, Silent};

use crate::{all_bits, assert_close, normals};

const HIDDEN: usize = 3;
const GRID_STEP: f64 = 0.25;

/// A model of two variables for each pair of types.
fn models() -> Vec<TypedRbm> {
    let gaussian = Visible::Gaussian {
        mean: vec![1.0, -2.0],
        std_dev: vec![0.5, 0.8],
    };
    let mut models = Vec::new();
    for visible in [
        Visible::Binary,
        Visible::Spin,
        Visible::Categorical { levels: 3 },
        gaussian,
    ] {
        for hidden in [Hidden::Binary, Hidden::Spin] {
            let codes = 2 * visible.codes_per_variable();
            let (weights, biases) = (normals(codes * HIDDEN, 0.7, 1), normals(codes, 0.5, 2));
            models.push(
                TypedRbm::new(
                    visible.clone(),
                    hidden,
                    weights,
                    biases,
                    normals(HIDDEN, 0.5, 3),
                )
                .unwrap(),
            );
        }
    }
    models
}

fn name(model: &TypedRbm) -> String {
    format!("{:?} under {:?}", model.visible(), model.hidden())
}

/// Every visible state, or a grid on which the trapezium rule is exact to rounding, and the log of
/// each point's volume.
fn points(model: &TypedRbm) -> (RealData, f64) {
    let (values, log_volume) = match model.visible() {
        Visible::Binary => (vec![0.0, 1.0], 0.0),
        Visible::Spin => (vec![-1.0, 1.0], 0.0),
        Visible::Categorical { .. } => (vec![0.0, 1.0, 2.0], 0.0),
        _ => (
            (-48..=48).map(|step| GRID_STEP * f64::from(step)).collect(),
            2.0 * GRID_STEP.ln(),
        ),
    };
    let pairs = values
        .iter()
        .flat_map(|&first| values.iter().flat_map(move |&second| [first, second]));
    (RealData::new(2, pairs.collect()).unwrap(), log_volume)
}

fn hidden_states(model: &TypedRbm) -> Vec<Vec<f64>> {
    let off = if model.hidden() == Hidden::Spin {
        -1.0
    } else {
        0.0
    };
    all_bits(HIDDEN)
        .iter()
        .map(|row| row.iter().map(|on| if on { 1.0 } else { off }).collect())
        .collect()
}

/// `log p*(v, h)` for each hidden state, from the documented formula.
fn log_joints(model: &TypedRbm, visible: &[f64]) -> Vec<f64> {
    let term = |unit: usize, hidden: &[f64]| {
        let (code, x, carrier) = match model.visible() {
            Visible::Categorical { levels } => (unit * levels + visible[unit] as usize, 1.0, 0.0),
            Visible::Gaussian { mean, std_dev } => {
                let x = (visible[unit] - mean[unit]) / std_dev[unit];
                (unit, x, -0.5 * x * x)
            }
            _ => (unit, visible[unit], 0.0),
        };
        carrier + x * (model.visible_bias()[code] + dot(&model.weights()[code * HIDDEN..], hidden))
    };
    hidden_states(model)
        .iter()
        .map(|h| term(0, h) + term(1, h) + dot(model.hidden_bias(), h))
        .collect()
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(x, y)| x * y).sum()
}

fn log_marginal(model: &TypedRbm, visible: &[f64]) -> f64 {
    log_sum_exp(&log_joints(model, visible))
}

#[test]
fn marginals_features_and_log_z_follow_the_definition() {
    for model in models() {
        let ((points, log_volume), case) = (points(&model), name(&model));
        let (found, features) = (
            model.log_marginals(&points).unwrap(),
            model.features(&points).unwrap(),
        );
        for row in (0..points.rows()).step_by(points.rows() / 50 + 1) {
            let joints = log_joints(&model, points.row(row));
            assert_close(found[row], log_sum_exp(&joints), 1e-10, &case);
            let terms = hidden_states(&model).into_iter().zip(joints);
            let mean = terms
                .map(|(hidden, joint)| hidden[1] * (joint - found[row]).exp())
                .sum();
            assert_close(features.row(row)[1], mean, 1e-10, &case);
        }
        assert_close(
            model.exact_log_z(&Silent).unwrap(),
            log_sum_exp(&found) + log_volume,
            1e-9,
            &case,
        );
    }
}

#[test]
fn enumeration_covers_a_hidden_layer_of_several_pieces() {
    // Two levels are a bit, with weights for the difference between them.
    let (weights, bias, hidden_bias) = (
        normals(2 * 12, 1.0, 1),
        normals(2, 1.0, 2),
        normals(12, 1.0, 3),
    );
    let model = TypedRbm::new(
        Visible::Categorical { levels: 2 },
        Hidden::Binary,
        weights,
        bias,
        hidden_bias,
    )
    .unwrap();
    let marginals = model
        .log_marginals(&RealData::new(1, vec![0.0, 1.0]).unwrap())
        .unwrap();
    assert_close(
        model.exact_log_z(&Silent).unwrap(),
        log_sum_exp(&marginals),
        1e-10,
        "12 hidden units",
    );
}

#[test]
fn the_pseudo_likelihood_is_the_sum_of_conditionals() {
    for model in models() {
        let (points, _) = points(&model);
        let Ok(found) = model.log_pseudo_likelihoods(&points) else {
            assert_matches!(model.visible(), Visible::Gaussian { .. });
            continue;
        };
        for (row, found) in points.values().chunks(2).zip(found) {
            let log_conditional = |other: usize| {
                let rivals = points
                    .values()
                    .chunks(2)
                    .filter(|rival| rival[other] == row[other]);
                log_marginal(&model, row)
                    - log_sum_exp(
                        &rivals
                            .map(|rival| log_marginal(&model, rival))
                            .collect::<Vec<_>>(),
                    )
            };
            assert_close(
                found,
                log_conditional(0) + log_conditional(1),
                1e-10,
                &name(&model),
            );
        }
    }
}

#[test]
fn sweeps_draw_from_the_model_and_clamped_ones_from_its_conditional() {
    const ROWS: usize = 4000;
    for model in models() {
        let (points, _) = points(&model);
        let start = points.select([points.rows() / 2; ROWS]);
        // Gaussian units lie in clusters, which chains are slow to cross between.
        let sweeps = if points.rows() > 9 { 400 } else { 40 };
        for first_is_known in [false, true] {
            let draws = model
                .inpaint(&start, &[first_is_known, false], sweeps, 1, &Silent)
                .unwrap();
            let is_allowed = |row: &&[f64]| !first_is_known || row[0] == start.row(0)[0];
            assert!(draws.values().chunks(2).all(|row| is_allowed(&row)));
            let allowed = points.values().chunks(2).filter(is_allowed);
            let masses: Vec<_> = allowed
                .map(|row| (row, log_marginal(&model, row).exp()))
                .collect();
            let expect = |f: &dyn Fn(&[f64]) -> f64| {
                masses.iter().map(|(row, mass)| mass * f(row)).sum::<f64>()
            };
            let statistics: [fn(&[f64]) -> f64; 3] = [|v| v[1], |v| v[1] * v[1], |v| v[0] * v[1]];
            for statistic in statistics {
                let mean = expect(&statistic) / expect(&|_| 1.0);
                let variance = expect(&|v| (statistic(v) - mean).powi(2)) / expect(&|_| 1.0);
                let found = draws.values().chunks(2).map(statistic).sum::<f64>() / ROWS as f64;
                assert_close(
                    found,
                    mean,
                    4.0 * (variance / ROWS as f64).sqrt() + 1e-12,
                    &name(&model),
                );
            }
        }
    }
}

#[test]
fn lanes_move_with_their_caches_and_steps_allocate_nothing() {
    for model in models() {
        let base = BaseRates::new(vec![0.3; model.visible_bias().len()]).unwrap();
        let (path, (points, _)) = (RbmPath::typed(&model, &base).unwrap(), points(&model));
        let at = |rows: &[usize]| path.state_at(&points.select(rows.iter().copied())).unwrap();
        let (mut first, mut second) = (at(&[0, 1]), at(&[2, 3, 0]));
        first.swap_lane(1, &mut second);
        second.copy_lane(0, &first, 1);
        assert!(
            first == at(&[0, 3]) && second == at(&[3, 1, 0]),
            "{}",
            name(&model)
        );

        let (mut kernel, mut rng) = (BlockGibbs::default(), Seed::from(1).streams(0..2).unwrap());
        let mut step = || kernel.step(&path, &mut first, &mut rng).unwrap();
        step();
        assert_eq!(allocation_counter::measure(step).count_total, 0);
    }
}

#[test]
fn improper_models_and_foreign_values_are_refused() {
    let new = |visible| {
        TypedRbm::new(
            visible,
            Hidden::Binary,
            vec![0.1; 2],
            vec![0.0; 2],
            vec![0.0],
        )
    };
    for std_dev in [0.0, -1.0, f64::INFINITY, f64::NAN] {
        assert!(
            new(Visible::Gaussian {
                mean: vec![0.0; 2],
                std_dev: vec![1.0, std_dev]
            })
            .is_err()
        );
    }
    for levels in [0, 1, 3] {
        assert!(new(Visible::Categorical { levels }).is_err());
    }
    for model in &models()[..6] {
        for value in [0.5, 3.0, -2.0] {
            assert!(
                model
                    .log_marginals(&RealData::new(2, vec![1.0, value]).unwrap())
                    .is_err()
            );
        }
    }
}

//! Constrained parameters come back on their own scale, with the right law.

use std::assert_matches;

use mixwell_samplers::Constraint::*;
use mixwell_samplers::gibbs::Finite;
use mixwell_samplers::gradient::Nuts;
use mixwell_samplers::transform::Transformed;
use mixwell_samplers::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::{assert_near, assert_skewed, run, skewed, skewed_gradient};

#[test]
fn each_constraint_has_the_right_jacobian() {
    let means = |constraint, density: fn(&[f64]) -> f64, means: &[f64]| {
        let transform = Transform::new([constraint]).unwrap();
        let start = Start::inside(&transform);
        let draws = run(
            &from_fn(density),
            Constrained::new(transform, Slice::new()),
            start,
        );
        for (k, &mean) in means.iter().enumerate() {
            assert_near(&draws.mean(&k.to_string()).unwrap(), mean, 0.03);
        }
    };
    means(Positive(1), |x| -x[0], &[1.0]);
    means(Above(1, 2.0), |x| -x[0], &[3.0]);
    means(Below(1, 2.0), |x| x[0], &[1.0]);
    means(Between(2, 0.0, 3.0), |x| x[0].ln(), &[2.0, 1.5]);
    let half_gap = std::f64::consts::FRAC_2_SQRT_PI / 2.0;
    means(
        Ordered(2),
        |x| -0.5 * (x[0] * x[0] + x[1] * x[1]),
        &[-half_gap, half_gap],
    );
    means(PositiveOrdered(2), |x| -x[0] - x[1], &[0.5, 1.5]);
    means(
        Simplex(3),
        |x| x[1].ln() + 4.0 * x[2].ln(),
        &[0.125, 0.25, 0.625],
    );
}

#[test]
fn walks_and_gradient_kernels_go_through_a_transform() {
    let transform = Transform::new([Positive(1), Real(1)]).unwrap();
    let walk = Constrained::new(transform.clone(), MetropolisHastings::random_walk());
    assert_skewed(&run(&from_fn(skewed), walk, vec![1.0, 1.0]));
    let nuts = Constrained::new(transform, Nuts::new());
    assert_skewed(&run(
        &from_gradient_fn(skewed_gradient),
        nuts,
        vec![1.0, 1.0],
    ));
}

#[test]
fn a_gradient_kernel_moves_one_field_beside_gibbs_on_another() {
    // The label is 1 with probability 3/4, and x given the label is Gamma(2 + label, 1).
    let target = from_partial_gradient_fn(
        |_| 1,
        |(label, x): &(u8, Vec<f64>), gradient| {
            let power = 1.0 + f64::from(*label);
            gradient[0] = power / x[0] - 1.0;
            power * x[0].ln() - x[0] + f64::from(*label) * 1.5f64.ln()
        },
    );
    let positive = Constrained::new(Transform::new([Positive(1)]).unwrap(), Nuts::new());
    let kernel = (
        OnField::new(
            |p: &mut (u8, Vec<f64>)| &mut p.0,
            Gibbs::finite(Finite::all(0..2).unwrap()),
        ),
        OnField::new(|p: &mut (u8, Vec<f64>)| &mut p.1, positive),
    );
    let draws = run(&target, kernel, (0, vec![1.0]));
    assert_near(&draws.mean("0").unwrap(), 0.75, 0.01);
    assert_near(&draws.mean("1").unwrap(), 2.75, 0.03);
}

#[test]
fn what_cannot_be_transformed_is_refused() {
    for constraint in [
        Between(1, 1.0, 1.0),
        Between(1, 0.0, f64::INFINITY),
        Above(1, f64::NAN),
        Simplex(0),
    ] {
        assert!(Transform::new([constraint]).is_err());
    }
    let simplex = Transform::new([Simplex(2)]).unwrap();
    for point in [&[0.5, 0.6][..], &[0.0, 1.0], &[1.0]] {
        assert!(simplex.unconstrain(point).is_err());
    }
    // Far out, rounding reaches the boundary, where the density must not be asked.
    let pole = from_fn(|x: &[f64]| -0.5 * x[1].ln());
    let outcome = State::new(&Transformed::new(&pole, &simplex), vec![800.0]);
    assert_matches!(outcome, Err(Error::OutsideSupport));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default() })]

    #[test]
    fn the_map_inverts_and_its_gradient_matches_differences(free in prop::collection::vec(-3.0..3.0f64, 15)) {
        let all = [Real(1), Positive(1), Above(1, -2.0), Below(1, 5.0), Between(2, -1.0, 4.0), Ordered(3), PositiveOrdered(3), Simplex(4)];
        let transform = Transform::new(all).unwrap();
        let back = transform.unconstrain(&transform.constrain(&free).unwrap()).unwrap();
        prop_assert!(back.iter().zip(&free).all(|(a, b)| (a - b).abs() < 1e-11));

        let target = from_gradient_fn(|x: &[f64], gradient: &mut [f64]| {
            let terms = x.iter().zip(gradient).zip(1..).map(|((x, slope), k)| {
                *slope = (x + f64::from(k)).cos();
                (x + f64::from(k)).sin()
            });
            terms.sum::<f64>()
        });
        let view = Transformed::new(&target, &transform);
        let mut gradient = vec![0.0; free.len()];
        view.add_gradient(&State::new(&view, free.clone()).unwrap().cache, 1.0, &mut gradient);
        for (k, slope) in gradient.into_iter().enumerate() {
            let [below, above] = [-1e-6, 1e-6].map(|step| {
                let mut moved = free.clone();
                moved[k] += step;
                view.log_density(&State::new(&view, moved).unwrap().cache)
            });
            prop_assert!(((above - below) / 2e-6 - slope).abs() < 1e-5, "coordinate {}", k);
        }
    }
}

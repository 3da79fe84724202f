//! The finite-difference check, and automatic differentiation.

use std::assert_matches;

use mixwell_samplers::from_gradient_fn;
use mixwell_samplers::gradient::{GradientFault, check_gradient};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn right_gradients_pass_and_wrong_ones_fail_at_any_scale(
        log_scale in -9.0..3.0f64, z in 0.1..3.0f64, offset in -1e3..1e3f64, error in 0.01..1.0f64,
    ) {
        let scale = 10f64.powf(log_scale);
        let student = |factor: f64| from_gradient_fn(move |x, gradient| {
            let z = x[0] / scale;
            gradient[0] = factor * -4.0 * z / (1.0 + z * z) / scale;
            offset - 2.0 * (z * z).ln_1p()
        });
        let right = check_gradient(&student(1.0), &[z * scale]).unwrap();
        prop_assert_eq!(right.reasons().count(), 0);
        let wrong = check_gradient(&student(1.0 + error), &[z * scale]).unwrap();
        let named = matches!(wrong.failures[..], [GradientFault::Mismatch { index: 0, .. }]);
        prop_assert!(named);
    }
}

#[test]
fn each_kind_of_fault_names_its_component() {
    let target = from_gradient_fn(|x, gradient| {
        gradient[0] = -2.0 * x[0];
        gradient[1] += 1.0;
        gradient[2] = f64::NAN;
        gradient[3] = -1.0;
        // The fifth component is forgotten.
        if x[3] < 0.0 {
            f64::NEG_INFINITY
        } else {
            x[1] - x[0] * x[0] - x[3] + 2.0 * x[4]
        }
    });
    let verdict = check_gradient(&target, &[0.0; 5]).unwrap();
    assert_matches!(
        verdict.failures[..],
        [
            GradientFault::Stale { index: 1 },
            GradientFault::NotFinite { index: 2 },
            GradientFault::Mismatch {
                index: 4,
                claimed: 0.0,
                ..
            },
        ]
    );
    assert_eq!(verdict.warnings, [GradientFault::Unmeasured { index: 3 }]);
    assert!(check_gradient(&target, &[-1.0; 5]).is_err());
}

#[cfg(feature = "autodiff")]
#[test]
fn dual_numbers_give_the_gradient_in_few_and_many_dimensions() {
    use mixwell_samplers::gradient::{autodiff, num_dual::DualNum};

    let target = from_gradient_fn(autodiff(|x| {
        x.windows(2).map(|x| x[0].sin() * x[1].exp()).sum()
    }));
    for dim in [0, 2, 64, 65] {
        let x: Vec<f64> = (0..dim).map(|i| f64::from(i).cos()).collect();
        assert_eq!(check_gradient(&target, &x).unwrap().reasons().count(), 0);
    }
}

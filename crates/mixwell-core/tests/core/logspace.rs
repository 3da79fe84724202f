use std::f64::consts::LN_2;

use mixwell_core::Seed;
use mixwell_core::logspace::*;

use crate::assert_close;

const INF: f64 = f64::INFINITY;

#[test]
fn sums_match_plain_arithmetic_at_any_offset() {
    let mut rng = Seed::from(1).stream(0);
    for length in 2..40 {
        let terms: Vec<_> = (0..length).map(|_| 5.0 * rng.normal()).collect();
        let sum: f64 = terms.iter().map(|term| term.exp()).sum();
        for offset in [0.0, 1e4, -1e4] {
            let shifted: Vec<_> = terms.iter().map(|term| term + offset).collect();
            assert_close(log_sum_exp(&shifted), sum.ln() + offset, 1e-11);
            assert_close(
                log_mean_exp(&shifted),
                (sum / f64::from(length)).ln() + offset,
                1e-11,
            );
            assert_close(
                log_add_exp(shifted[0], shifted[1]),
                log_sum_exp(&shifted[..2]),
                1e-11,
            );
        }
    }
}

#[test]
fn infinities_add_as_zero_and_infinity_do() {
    for (a, b, sum) in [
        (-INF, -INF, -INF),
        (-INF, 3.0, 3.0),
        (INF, 3.0, INF),
        (INF, -INF, INF),
        (INF, INF, INF),
        (f64::MAX, f64::MIN, f64::MAX),
    ] {
        assert_eq!(
            [log_add_exp(a, b), log_add_exp(b, a), log_sum_exp(&[a, b])],
            [sum; 3]
        );
    }
    assert_eq!(log_sum_exp(&[]), -INF);
}

#[test]
fn a_zero_still_counts_in_a_mean() {
    assert_close(log_mean_exp(&[0.0, -INF]), -LN_2, 1e-15);
}

#[test]
fn nan_is_never_hidden() {
    for other in [0.0, INF, -INF, f64::NAN] {
        assert!(log_add_exp(f64::NAN, other).is_nan() && log_add_exp(other, f64::NAN).is_nan());
        assert!(log_sum_exp(&[other, f64::NAN]).is_nan());
    }
    assert!(softplus(f64::NAN).is_nan() && sigmoid(f64::NAN).is_nan());
}

#[test]
fn softplus_sigmoid_and_logit_keep_their_precision_in_the_tails() {
    assert_eq!([-INF, 0.0, 1e4, INF].map(softplus), [0.0, LN_2, 1e4, INF]);
    assert_eq!(
        [-INF, -1e4, 0.0, 1e4, INF].map(sigmoid),
        [0.0, 0.0, 0.5, 1.0, 1.0]
    );
    assert_eq!([0.0, 1.0].map(logit), [-INF, INF]);
    assert_close(softplus(-100.0) / (-100f64).exp(), 1.0, 1e-15);
    for x in [-700.0, -30.0, -1.0, 0.0, 2.5] {
        assert_close(logit(sigmoid(x)), x, 1e-12);
        assert_close(sigmoid(x).ln(), -softplus(-x), 1e-12);
    }
}

#[test]
fn zero_to_the_power_zero_is_one() {
    assert_eq!(log_power(-INF, 0.0), 0.0);
    assert_eq!(log_power(-INF, 1e-300), -INF);
    assert_eq!(log_power(3.0, 0.5), 1.5);
}

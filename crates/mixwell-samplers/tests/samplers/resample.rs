//! Resampling is unbiased, and never picks a weight of zero.

use mixwell_samplers::Resampling::{self, Multinomial, Residual, Stratified, Systematic};
use mixwell_samplers::Seed;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const SCHEMES: [Resampling; 4] = [Multinomial, Systematic, Stratified, Residual];

#[test]
fn counts_are_unbiased_and_only_multinomial_has_its_full_variance() {
    let (weights, rounds) = ([0.05, 0.33, 0.47, 0.15], 20_000);
    for scheme in SCHEMES {
        let (mut rng, mut ancestors) = (Seed::from(1).stream(0), [0; 7]);
        let (mut sums, mut squares) = ([0.0; 4], 0.0);
        for _ in 0..rounds {
            scheme
                .resample(
                    &weights.map(|w: f64| w.ln() + 900.0),
                    &mut rng,
                    &mut ancestors,
                )
                .unwrap();
            ancestors.iter().for_each(|&k| sums[k] += 1.0);
            squares += (ancestors.iter().filter(|&&k| k == 2).count() as f64 - 7.0 * 0.47).powi(2);
        }
        let draws = 7.0 * f64::from(rounds);
        for (sum, weight) in sums.into_iter().zip(weights) {
            assert!(
                (sum - draws * weight).abs() < 4.0 * (draws * weight).sqrt(),
                "{scheme:?}"
            );
        }
        let share = squares / (draws * 0.47 * 0.53);
        assert!(
            if scheme == Multinomial {
                (share - 1.0).abs() < 0.05
            } else {
                share < 0.4
            },
            "{scheme:?}"
        );
    }
}

#[test]
fn unusable_weights_are_errors() {
    for weights in [
        &[][..],
        &[f64::NEG_INFINITY],
        &[0.0, f64::NAN],
        &[0.0, f64::INFINITY],
    ] {
        assert!(
            Systematic
                .resample(weights, &mut Seed::from(1).stream(0), &mut [0; 3])
                .is_err()
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn ancestors_ascend_and_have_weight(
        mut log_weights in prop::collection::vec(prop_oneof![Just(f64::NEG_INFINITY), Just(0.0), -40.0..5.0], 0..20),
        place: prop::sample::Index,
        count in 0..50usize,
        seed: u64,
    ) {
        log_weights.insert(place.index(log_weights.len() + 1), 0.0);
        let total: f64 = log_weights.iter().map(|x| x.exp()).sum();
        for scheme in SCHEMES {
            let mut ancestors = vec![usize::MAX; count];
            scheme.resample(&log_weights, &mut Seed::from(seed).stream(0), &mut ancestors).unwrap();
            prop_assert!(ancestors.is_sorted() && ancestors.iter().all(|&k| log_weights[k].is_finite()));
            for (k, log_weight) in log_weights.iter().enumerate() {
                let excess = ancestors.iter().filter(|&&a| a == k).count() as f64 - count as f64 * log_weight.exp() / total;
                prop_assert!(scheme != Systematic || excess.abs() < 1.0 + 1e-9);
                prop_assert!(scheme != Residual || excess > -1.0 - 1e-9);
            }
        }
    }
}

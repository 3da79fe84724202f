//! Closed forms and exact log Z against sums over both layers.

use mixwell_ebm::core::logspace::log_sum_exp;
use mixwell_ebm::core::simd;
use mixwell_ebm::{Rbm, Silent};

use crate::{all_bits, assert_close, random_rbm};

#[test]
fn log_z_is_the_sum_over_both_layers() {
    for (visible, hidden) in [(1, 1), (3, 7), (7, 5)] {
        for scale in [0.0, 1e-6, 1.0, 100.0, 1e4, 1e150] {
            let rbm = random_rbm(visible, hidden, scale);
            let mut terms = Vec::new();
            for v in all_bits(visible).iter() {
                for h in all_bits(hidden).iter() {
                    terms.push(-rbm.energy(&v.to_vec(), &h.to_vec()).unwrap());
                }
            }
            let (found, expected) = (rbm.exact_log_z(&Silent).unwrap(), log_sum_exp(&terms));
            let case = format!("{visible} x {hidden}, weights of {scale}");
            assert_close(found, expected, 1e-12 * (1.0 + scale), &case);
        }
    }
}

#[test]
fn log_z_is_the_sum_of_marginals_at_every_level() {
    // Fourteen units have low, middle and high bits, and the scales mix grouped and steep units.
    for scale in [0.1, 5.0, 90.0, 1e4] {
        let rbm = random_rbm(14, 150, scale);
        let expected = log_sum_exp(&rbm.log_marginals(&all_bits(14)).unwrap());
        let first = rbm.exact_log_z(&Silent).unwrap();
        assert_close(
            first,
            expected,
            1e-12 * expected.abs(),
            &format!("weights of {scale}"),
        );
        for ((name, level), threads) in simd::levels().into_iter().zip([7, 2, 1, 1]) {
            let again = simd::with_level(level, threads, || rbm.transposed().exact_log_z(&Silent));
            assert_eq!(again.unwrap().unwrap(), first, "{name}");
        }
    }
}

#[test]
fn what_cannot_be_summed_is_refused() {
    assert!(random_rbm(41, 41, 1.0).exact_log_z(&Silent).is_err());
    let beyond_a_double = Rbm::new(vec![1e308; 4], vec![0.0; 2], vec![0.0; 2]).unwrap();
    assert!(beyond_a_double.exact_log_z(&Silent).is_err());
}

#[test]
fn conditionals_follow_from_the_energy() {
    let rbm = random_rbm(3, 2, 1.0);
    let (visible, hidden) = ([true, false, true], [false, true]);
    let on_given = |off: f64, on: f64| 1.0 / (1.0 + (on - off).exp());
    let energy = |visible: &[bool], hidden: &[bool]| rbm.energy(visible, hidden).unwrap();
    let present = energy(&visible, &hidden);
    assert_close(
        rbm.hidden_probabilities(&visible).unwrap()[0],
        on_given(present, energy(&visible, &[true, true])),
        1e-14,
        "hidden",
    );
    assert_close(
        rbm.visible_probabilities(&hidden).unwrap()[1],
        on_given(present, energy(&[true; 3], &hidden)),
        1e-14,
        "visible",
    );
}

#[test]
fn the_lower_bound_holds_and_is_tight_without_weights() {
    for (scale, slack) in [(0.0, 1e-9), (0.5, 1.0), (5.0, 3.0)] {
        let rbm = random_rbm(12, 6, scale);
        let gap = rbm.exact_log_z(&Silent).unwrap() - rbm.log_z_lower_bound(1, &Silent).unwrap();
        assert!((-1e-9..slack).contains(&gap), "{gap} at weights of {scale}");
    }
}

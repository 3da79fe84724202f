use std::assert_matches;

use mixwell_core::Seed;
use mixwell_core::acceptance::*;

use crate::assert_close;

/// Between Barker's rule and Metropolis's, and NaN at infinity if evaluated as written.
fn between(u: f64) -> f64 {
    (u + u * u) / (1.0 + u + u * u)
}

fn assert_follows(rule: &impl AcceptanceRule, h: fn(f64) -> f64) {
    const TRIALS: u32 = 50_000;
    let mut rng = Seed::from(1).stream(0);
    let mut rate = |log_ratio: f64| {
        (0..TRIALS)
            .filter(|_| rule.accepts(log_ratio, &mut rng))
            .count() as f64
            / f64::from(TRIALS)
    };
    for ratio in [0.01, 0.5, 1.0, 3.0, 50.0] {
        let chance = h(ratio);
        let std_error = (chance * (1.0 - chance) / f64::from(TRIALS)).sqrt();
        assert_close(rule.probability(ratio), chance, 1e-15);
        assert_close(rate(ratio.ln()), chance, 4.5 * std_error);
    }
    let never = [f64::NAN, f64::NEG_INFINITY, -1e4];
    assert_eq!(never.map(&mut rate), [0.0; 3]);
    assert_eq!([400.0, 1e4, f64::INFINITY].map(&mut rate), [1.0; 3]);
    assert_eq!(rule.probability(0.0), 0.0);
    assert_close(rule.probability(f64::INFINITY), 1.0, 1e-15);
}

#[test]
fn metropolis_accepts_at_its_rate() {
    assert_follows(&Metropolis, |u| u.min(1.0));
}

#[test]
fn barker_accepts_at_its_rate() {
    assert_follows(&Barker, |u| u / (1.0 + u));
}

#[test]
fn a_custom_rule_accepts_at_its_rate() {
    assert_follows(&CustomRule::new(between).unwrap(), between);
}

#[test]
fn the_built_in_rules_pass_the_check() {
    assert!(CustomRule::new(|u| Metropolis.probability(u)).is_ok());
    assert!(CustomRule::new(|u| Barker.probability(u)).is_ok());
}

#[test]
fn a_rule_that_breaks_balance_is_refused() {
    let rules: [fn(f64) -> f64; 3] = [|_| 0.5, |u| u.sqrt().min(1.0), |u| (1.001 * u).min(1.0)];
    for h in rules {
        assert_matches!(CustomRule::new(h), Err(RuleFault::Unbalanced { .. }));
    }
}

#[test]
fn a_rule_that_is_not_a_probability_is_refused() {
    let rules: [fn(f64) -> f64; 3] = [f64::sqrt, |_| 0.0, |_| f64::NAN];
    for h in rules {
        assert_matches!(CustomRule::new(h), Err(RuleFault::OutOfRange { .. }));
    }
}

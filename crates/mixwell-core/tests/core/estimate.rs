use mixwell_core::Estimate;

fn estimate(value: f64, std_error: f64) -> Estimate<&'static str> {
    Estimate::normal(value, std_error)
}

#[test]
fn an_uneven_interval_follows_its_value() {
    let uneven = Estimate {
        interval: [0.0, 4.0],
        ..estimate(1.0, 1.0)
    };
    let moved = uneven.negated().shifted(10.0);
    assert_eq!(
        (moved.value, moved.interval, moved.half_width()),
        (9.0, [6.0, 10.0], 2.0)
    );
    assert!(moved.covers(6.0) && !moved.covers(10.1) && !moved.covers(f64::NAN));
}

#[test]
fn an_unknown_error_rules_nothing_out() {
    for std_error in [f64::INFINITY, f64::NAN] {
        assert_eq!(
            estimate(1.0, std_error).interval,
            [f64::NEG_INFINITY, f64::INFINITY]
        );
    }
}

#[test]
fn a_failure_makes_it_unreliable_and_a_warning_does_not() {
    let mut log_z = estimate(451.2849, 0.123);
    log_z.verdict.warnings.push("few runs");
    assert!(log_z.is_reliable());
    log_z.verdict.failures.push("heavy tail");
    assert!(!log_z.is_reliable());
    assert_eq!(
        log_z.to_string(),
        "451.28 ± 0.12 (95%: 451.04 to 451.53); unreliable: heavy tail; few runs"
    );
}

#[test]
fn a_difference_keeps_each_skew_and_both_verdicts() {
    let skewed = |value: f64, error, below: f64, above: f64| Estimate::<&str> {
        interval: [value - below, value + above],
        ..Estimate::normal(value, error)
    };
    let mut second = skewed(1.0, 4.0, 12.0, 4.0);
    second.verdict.failures.push("too short");
    let difference = skewed(10.0, 3.0, 3.0, 5.0).minus(second);
    assert_eq!((difference.value, difference.std_error), (9.0, 5.0));
    assert_eq!(difference.interval, [4.0, 22.0]);
    assert_eq!(difference.verdict.to_string(), "failed; too short");
}

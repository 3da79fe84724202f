use std::assert_matches;

use mixwell_anneal::{
    Origin, Reason, ReverseAis, Schedule, Seed, Silent, Streams, TwoSided, ais, bennett,
};

use crate::support::{HEAT_BATH, MAGNET, Magnet, SPINS, Spins, assert_right, miss};

/// A forward pass set against a reverse one from exact draws, which are declared to be of `origin`.
fn both_ways(magnet: &Magnet, steps: usize, runs: u64, origin: Origin) -> TwoSided {
    let (log_z, mut total) = (magnet.log_z(), 0.0);
    let cumulate = |term: f64| {
        total += (term - log_z).exp();
        total
    };
    let totals: Vec<f64> = magnet.table().into_iter().map(cumulate).collect();
    let draw = |_, rng: &mut Streams| {
        let levels = rng.lanes_mut().iter_mut().map(|rng| rng.uniform());
        Ok(Spins(
            levels
                .map(|level| totals.partition_point(|total| *total < level) as u32 % (1 << SPINS))
                .collect(),
        ))
    };
    let schedule = Schedule::linear(steps).unwrap();
    let forward = ais(magnet, &HEAT_BATH, schedule.clone(), runs, 1, &Silent).unwrap();
    let mut reverse = ReverseAis::new(magnet, schedule, 0..runs, origin, 1, draw).unwrap();
    reverse.run(magnet, &HEAT_BATH, &Silent).unwrap();
    reverse.against(&forward.log_weights).unwrap()
}

#[test]
fn long_passes_agree_and_bennett_is_the_most_precise() {
    let TwoSided::Bounds {
        lower,
        upper,
        bennett,
        ..
    } = both_ways(&MAGNET, 100, 2000, Origin::ExactDraws)
    else {
        panic!("exact draws give bounds");
    };
    for estimate in [&lower, &upper, &bennett] {
        assert_right(estimate, MAGNET.log_z(), 0.04);
    }
    assert!(bennett.std_error < lower.std_error.min(upper.std_error));
    assert_matches!(
        both_ways(&MAGNET, 100, 300, Origin::Data),
        TwoSided::Alarm { raised: false, .. }
    );
}

#[test]
fn short_passes_bracket_the_truth_and_data_raises_an_alarm() {
    let cold = Magnet {
        coupling: 20.0,
        ..MAGNET
    };
    let TwoSided::Bounds {
        lower,
        upper,
        guaranteed,
        bennett,
    } = both_ways(&cold, 1, 20, Origin::ExactDraws)
    else {
        panic!("exact draws give bounds");
    };
    assert!(lower.value < cold.log_z() - 5.0 && upper.value > cold.log_z() + 5.0);
    assert!(guaranteed[0] < lower.value && guaranteed[1] > upper.value && !bennett.is_reliable());
    let TwoSided::Alarm {
        forward, raised, ..
    } = both_ways(&cold, 1, 20, Origin::Data)
    else {
        panic!("data gives no bounds");
    };
    assert!(
        raised
            && matches!(
                forward.verdict.failures.last(),
                Some(Reason::ReverseIsHigher { .. })
            )
    );
}

/// The log ratios between two unit normals `distance` apart, whose normalisers differ by 3 nats.
fn ratios(distance: f64, counts: [usize; 2], seed: u64) -> [Vec<f64>; 2] {
    let mut rng = Seed::from(seed).stream(0);
    let mut side = |count, shift: f64| {
        (0..count)
            .map(|_| shift + distance * (rng.normal() - 0.5 * distance))
            .collect()
    };
    [side(counts[0], 3.0), side(counts[1], -3.0)]
}

#[test]
fn bennetts_error_is_calibrated_for_unequal_sides() {
    let square = |seed| {
        let [forward, reverse] = ratios(2.0, [300, 100], seed);
        miss(&bennett(&forward, &reverse).unwrap(), 3.0).powi(2)
    };
    let mean_square = (0..200).map(square).sum::<f64>() / 200.0;
    assert!((0.7..1.3).contains(&mean_square), "{mean_square}");
}

#[test]
fn bennett_survives_an_outlier_and_its_error_grows_as_overlap_vanishes() {
    for outlier in [1e4, -1e4, f64::NEG_INFINITY] {
        let [mut forward, reverse] = ratios(0.3, [200, 200], 1);
        forward[0] = outlier;
        assert_right(&bennett(&forward, &reverse).unwrap(), 3.0, 0.03);
    }
    let [near, far] = [10.0, 50.0].map(|distance| {
        let [forward, reverse] = ratios(distance, [500, 500], 1);
        bennett(&forward, &reverse).unwrap()
    });
    assert!(
        !near.is_reliable()
            && !far.is_reliable()
            && far.std_error > near.std_error
            && near.std_error > 1.0
    );
    let equal = bennett(&[7.0; 3], &[-7.0; 5]).unwrap();
    assert!(
        (equal.value - 7.0).abs() < 1e-12 && equal.is_reliable(),
        "{equal}"
    );
    assert!(bennett(&[], &[0.0]).is_err() && bennett(&[0.0], &[f64::NAN]).is_err());
}

use std::assert_matches;
use std::f64::consts::TAU;

use mixwell_anneal::path::powers;
use mixwell_anneal::{
    Cooling, Error, Minimum, Schedule, Silent, SimulatedAnnealing, State, Stream, Streams, minimize,
};
use mixwell_samplers::metropolis::{RandomValue, from_delta_fn};
use mixwell_samplers::{LocalMetropolis, Set};

use crate::support::{
    HEAT_BATH, MAGNET, Magnet, SPINS, Spins, json, on_threads, stop_after, with_restarts,
};

/// The shortest tour of 40 towns on a circle, with its lengths multiplied by `scale`.
fn tour(scale: f64, settings: &Cooling) -> Minimum<Vec<usize>> {
    let chord = |gap: usize| 2.0 * scale * (TAU * gap as f64 / 80.0).sin();
    let chords: Vec<f64> = (0..40).map(chord).collect();
    let length = |order: &Vec<usize>| {
        (0..40)
            .map(|k| chords[order[k].abs_diff(order[(k + 1) % 40])])
            .sum()
    };
    let reverse = |order: &mut Vec<usize>, rng: &mut Stream| {
        let (a, b) = (rng.below(40), rng.below(40));
        order[a.min(b)..=a.max(b)].reverse();
    };
    minimize(
        length,
        reverse,
        (0..40).map(|k| k * 17 % 40).collect(),
        settings,
        1,
        &Silent,
    )
    .unwrap()
}

#[test]
fn the_shortest_tour_is_found_and_the_range_scales_with_the_energy() {
    let settings = Cooling::new().reads(4).steps(30_000);
    let (plain, tiny) = (tour(1.0, &settings), tour(0.001, &settings));
    let shortest = 80.0 * (TAU / 80.0).sin();
    assert!((plain.energy - shortest).abs() < 1e-9, "{}", plain.energy);
    assert!((tiny.energy * 1000.0 - shortest).abs() < 1e-9);
    for (plain, tiny) in plain.range.into_iter().zip(tiny.range) {
        assert!(
            (tiny / plain / 1000.0).log2().abs() < 1.01,
            "{plain} and {tiny}"
        );
    }
    let too_hot = tour(1.0, &settings.range(0.01, 0.1));
    assert!(too_hot.energy > 2.0 * shortest);
}

fn one_spin(field: f64) -> Minimum<f64> {
    let flip = |spin: &mut f64, _: &mut Stream| *spin = -*spin;
    minimize(
        |spin| -field * spin,
        flip,
        -1.0,
        &Cooling::new().steps(100),
        1,
        &Silent,
    )
    .unwrap()
}

#[test]
fn one_spin_and_a_model_of_zeros_get_finite_schedules() {
    for field in [0.001, 1.0, 1e9] {
        let found = one_spin(field);
        assert_eq!((found.state, found.energy), (1.0, -field));
        let [hot, cold] = found.range.map(|beta| beta * field);
        assert!(
            (0.05..1.0).contains(&hot) && (1.0..20.0).contains(&cold),
            "{hot} to {cold}"
        );
    }
    assert_eq!(
        (one_spin(0.0).range, one_spin(0.0).energy),
        ([1.0, 1.0], 0.0)
    );
}

#[test]
fn a_rugged_bowl_is_searched_within_its_walls() {
    let energy = |x: &[f64; 3]| match x.iter().all(|x| x.abs() < 5.0) {
        true => x
            .iter()
            .map(|x| x * x + 10.0 * (1.0 - (TAU * x).cos()))
            .sum(),
        false => f64::INFINITY,
    };
    let nudge = |x: &mut [f64; 3], rng: &mut Stream| x[rng.below(3)] += rng.normal();
    let settings = Cooling::new().reads(2);
    let found = minimize(energy, nudge, [4.0; 3], &settings, 1, &Silent).unwrap();
    assert!(
        found.energy < 0.01 && found.energy == energy(&found.state),
        "{found:?}"
    );
    let outside = minimize(energy, nudge, [9.0; 3], &settings, 1, &Silent);
    assert_matches!(outside, Err(Error::OutsideSupport));
}

#[test]
fn local_moves_are_annealed() {
    let field = |k: usize| (k as f64 - 99.5) / 100.0;
    let path = powers(from_delta_fn(
        |spins: &[i8]| {
            spins
                .iter()
                .enumerate()
                .map(|(k, &s)| field(k) * f64::from(s))
                .sum::<f64>()
        },
        |spins: &[i8], set: &Set<i8>| field(set.index) * f64::from(set.value - spins[set.index]),
    ));
    let kernel = LocalMetropolis::new(RandomValue::new([-1, 1]).unwrap());
    let start = |_, _: &mut Streams| State::new(&path, vec![1; 200]);
    let mut job =
        SimulatedAnnealing::from_starts(&path, &kernel, 1, start, &Cooling::new(), 1, &Silent)
            .unwrap();
    job.run(&path, &kernel, &Silent).unwrap();
    assert!((job.finish().unwrap().energy + 100.0).abs() < 1e-8);
}

#[test]
fn the_best_state_is_kept_though_the_search_ends_hot() {
    let search = |settings: &Cooling| {
        let step = |n: &mut i32, _: &mut Stream| *n += 1;
        let found = minimize(
            |n| f64::from((n - 2) * (n - 2)),
            step,
            0,
            settings,
            1,
            &Silent,
        )
        .unwrap();
        (found.state, found.energy)
    };
    let settings = Cooling::new()
        .reads(1)
        .schedule(Schedule::new(vec![9.0, 9.0, 9.0, 0.0]).unwrap());
    assert_eq!(search(&settings), (2, 0.0));
    assert_eq!(search(&settings.watch_every(u64::MAX)), (3, 1.0));
}

#[test]
fn searches_are_the_same_in_any_lanes_on_any_threads_and_after_restarts() {
    let settings = Cooling::new().reads(20).steps(300).watch_every(7);
    let job = |magnet: &Magnet| {
        SimulatedAnnealing::new(magnet, &HEAT_BATH, &settings, 1, &Silent).unwrap()
    };
    let outcome = |job: SimulatedAnnealing<Spins>| {
        let is_ground = |word: &&_| **word == (1 << SPINS) - 1;
        let words = job.best_states().flat_map(|state| &state.0);
        let grounded = words.filter(is_ground).count();
        let found = job.finish().unwrap();
        assert_eq!(found.hits(), grounded);
        assert_eq!(found.state.0, [(1 << SPINS) - 1]);
        assert!((found.energy + 24.8).abs() < 1e-12, "{}", found.energy);
        json(&(found.energies, found.range, found.finished))
    };
    let unbroken = |threads, max_lanes| {
        let magnet = Magnet {
            max_lanes,
            ..MAGNET
        };
        let mut job = on_threads(threads, || job(&magnet));
        on_threads(threads, || job.run(&magnet, &HEAT_BATH, &Silent)).unwrap();
        outcome(job)
    };
    assert_eq!(unbroken(1, 1), unbroken(3, 64));
    let broken = with_restarts(job(&MAGNET), 1, |job, observer| {
        job.run(&MAGNET, &HEAT_BATH, observer)
    });
    assert_eq!(outcome(broken), unbroken(1, 1));
}

#[test]
fn a_stopped_search_gives_its_best_and_bad_settings_are_refused() {
    let run = |settings: Cooling, energy: f64| {
        let step = |n: &mut i32, _: &mut Stream| *n += 1;
        minimize(
            |&n| if n > 0 { energy } else { 0.0 },
            step,
            0,
            &settings,
            1,
            &stop_after(1),
        )
    };
    let given = || Cooling::new().range(1.0, 2.0);
    assert!(!run(given(), -1.0).unwrap().finished);
    for bad in [
        given().reads(0),
        given().steps(0),
        given().watch_every(0),
        given().range(2.0, 1.0),
        given().range(0.0, f64::NAN),
    ] {
        assert_matches!(run(bad, 1.0), Err(Error::Invalid { .. }));
    }
    assert_matches!(
        run(given(), f64::NAN).unwrap_err().root_cause(),
        Error::BadDensity(_)
    );
}

//! The checks catch samplers that are broken on purpose, and pass those that are not.

use std::assert_matches;

use mixwell_samplers::check::{self, Fault, Trials};
use mixwell_samplers::metropolis::{AcceptanceRule, Metropolis, RandomSwap, from_delta_fn};
use mixwell_samplers::*;

use crate::support::{draw_skewed, skewed};

/// A kernel written by hand, which may forget to update the cache.
#[derive(Clone)]
struct Ring {
    forgets: bool,
}

impl<T: Target<Point = usize, Cache = f64>> Kernel<T> for Ring {
    type Info = ();

    fn step(&mut self, target: &T, state: &mut State<usize, f64>, rng: &mut Streams) -> Result<()> {
        let next = State::evaluated(target, (state.point + [1, 3][rng.below(2)]) % 4)?;
        if Metropolis.accepts(next.cache - state.cache, rng) {
            state.point = next.point;
            if !self.forgets {
                state.cache = next.cache;
            }
        }
        Ok(())
    }
}

#[test]
fn the_exact_check_finds_the_gap_the_period_and_a_stale_cache() {
    let sloped = from_fn(|x: &usize| *x as f64);
    assert!(
        check::exact(&sloped, Ring { forgets: false }, 0..4)
            .unwrap()
            .verdict
            .passed()
    );
    let stale = check::exact(&sloped, Ring { forgets: true }, 0..4).unwrap();
    assert_matches!(
        stale.verdict.failures[..],
        [Fault::StaleCache { .. }],
        "{stale}"
    );

    let periodic = check::exact(&from_fn(|_: &usize| 0.0), Ring { forgets: false }, 0..4).unwrap();
    assert!(periodic.invariant && !periodic.verdict.passed());
    assert_eq!((periodic.period, periodic.spectral_gap), (Some(2), 0.0));

    let flip = MetropolisHastings::symmetric(|x: &mut bool, rng| *x ^= rng.chance(0.2));
    let gap = check::exact(&from_fn(|_: &bool| 0.0), flip, [false, true])
        .unwrap()
        .spectral_gap;
    assert!((gap - 0.4).abs() < 1e-12);
}

#[test]
fn the_exact_check_names_the_pair_at_fault() {
    // Reflecting at 0 proposes 0 -> 1 twice as often as 1 -> 0.
    let target = from_fn(|x: &i32| if *x < 4 { 0.0 } else { f64::NEG_INFINITY });
    let kernel =
        MetropolisHastings::symmetric(|x: &mut i32, rng| *x = (*x + [-1, 1][rng.below(2)]).abs());
    let found = check::exact(&target, kernel, 0..4).unwrap();
    assert!(found.irreducible && !found.invariant && !found.reversible);
    let Some(Fault::Unbalanced {
        from,
        to,
        forward,
        backward,
    }) = found.verdict.failures.last()
    else {
        panic!("{found}");
    };
    assert_eq!(
        (&from[..], &to[..], *forward, *backward),
        ("0", "1", 0.25, 0.125)
    );
}

#[test]
fn the_exact_check_finds_what_cannot_be_reached_or_listed() {
    let target = from_fn(|x: &u8| if *x < 4 { 0.0 } else { f64::NEG_INFINITY });
    let change = |mask: u8| {
        MetropolisHastings::symmetric(move |x: &mut u8, rng| *x ^= mask * rng.below(2) as u8)
    };
    let split = check::exact(&target, change(1), 0..4).unwrap();
    assert!(split.invariant && !split.irreducible && !split.verdict.passed());
    assert!(
        check::exact(&target, change(2), 0..2)
            .unwrap_err()
            .to_string()
            .contains("not listed")
    );
    let continuous =
        MetropolisHastings::symmetric(|x: &mut u8, rng| *x ^= u8::from(rng.uniform() < 0.5));
    assert!(
        check::exact(&target, continuous, 0..4)
            .unwrap_err()
            .to_string()
            .contains("`chance`")
    );
}

fn invariance<T, K>(target: &T, kernel: K) -> Vec<Fault>
where
    T: Target<Point = Vec<f64>> + Sync,
    K: Kernel<T> + Clone + Sync,
{
    let found = check::invariance(target, kernel, draw_skewed, &Trials::new(), 1, &Silent);
    found.unwrap().verdict.failures
}

#[test]
fn exact_draws_stay_exact_only_under_a_right_kernel() {
    let target = from_fn(skewed);
    assert_eq!(invariance(&target, MetropolisHastings::random_walk()), []);
    assert_eq!(invariance(&target, Slice::with_width(0.05).unwrap()), []);
    let conditional = |sd: f64| {
        Gibbs::draw(1, move |_, x: &mut Vec<f64>, _, rng| {
            x[1] = x[0] + sd * rng.normal();
        })
    };
    assert_eq!(invariance(&target, conditional(1.0)), []);
    assert_matches!(
        invariance(&target, conditional(1.06))[..],
        [Fault::Drifts { .. }]
    );

    let no_hastings =
        MetropolisHastings::symmetric(|x: &mut Vec<f64>, rng| x[0] *= (0.3 * rng.normal()).exp());
    assert_matches!(invariance(&target, no_hastings)[..], [Fault::Drifts { .. }]);
    let idle = MetropolisHastings::symmetric(|_: &mut Vec<f64>, _| ());
    assert_eq!(invariance(&target, idle), [Fault::HardlyMoved]);
}

#[test]
fn false_alarms_are_no_more_common_than_was_asked() {
    let (target, trials) = (
        from_fn(skewed),
        Trials::new().draws(300).steps(2).false_alarms(0.1),
    );
    let fails = |&seed: &u64| {
        let found = check::invariance(
            &target,
            MetropolisHastings::random_walk(),
            draw_skewed,
            &trials,
            seed,
            &Silent,
        );
        !found.unwrap().verdict.passed()
    };
    assert!((0..200).filter(fails).count() <= 30);
}

#[test]
fn differences_are_checked_against_full_evaluations() {
    let footrule = |x: &[usize]| {
        -(x.iter()
            .enumerate()
            .map(|(i, x)| x.abs_diff(i))
            .sum::<usize>() as f64)
    };
    let checked = |sign: f64| {
        let target = from_delta_fn(footrule, move |x, &Swap(i, j)| {
            let cost = |a: usize, b: usize| (a.abs_diff(i) + b.abs_diff(j)) as f64;
            cost(x[i], x[j]) - sign * cost(x[j], x[i])
        });
        check::local(&target, RandomSwap, (0..6).collect(), 1000, 1)
            .unwrap()
            .failures
    };
    assert_eq!(checked(1.0), []);
    assert_matches!(checked(1.001)[..], [Fault::WrongDifference { .. }]);
}

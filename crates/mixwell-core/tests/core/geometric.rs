use std::assert_matches;
use std::f64::consts::LN_2;

use mixwell_core::{
    Base, Bridge, Error, Geometric, Gradient, Local, Move, Result, Seed, State, Stream, Target,
    Tempered, from_fn, from_gradient_fn,
};

use crate::assert_close;

const ZERO: f64 = f64::NEG_INFINITY;
const BETAS: [f64; 4] = [0.0, 0.25, 0.9, 1.0];

/// A log density for each of the states 0, 1, 2 and 3.
#[derive(Clone, Copy)]
struct Table([f64; 4]);

const FLAT: Table = Table([0.0; 4]);
const RISING: Table = Table([-1.0, 0.5, 2.0, 7.0]);
const BUMPY: Table = Table([3.0, -2.0, 4.0, 1.0]);
const LOWER_HALF: Table = Table([1.0, 2.0, ZERO, ZERO]);
/// Fails if it is evaluated outside [`LOWER_HALF`].
const UNDEFINED_ABOVE: Table = Table([5.0, 6.0, f64::NAN, f64::NAN]);

impl Target for Table {
    type Point = usize;
    type Cache = f64;

    fn eval(&self, x: &usize, cache: &mut f64) -> Result<()> {
        from_fn(|x: &usize| self.0[*x]).eval(x, cache)
    }

    fn log_density(&self, cache: &f64) -> f64 {
        *cache
    }
}

impl Base for Table {
    fn draw(&self, rng: &mut Stream) -> usize {
        let mut race = |x: usize| (x, self.0[x] - rng.exponential().ln());
        (0..4)
            .map(&mut race)
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .unwrap()
            .0
    }

    fn log_z(&self) -> f64 {
        mixwell_core::logspace::log_sum_exp(&self.0)
    }
}

struct Jump(usize);

impl Move<usize> for Jump {
    fn apply(&self, x: &mut usize) {
        *x = self.0;
    }
}

impl Local<Jump> for Table {
    /// The log density before and after.
    type Delta = (f64, f64);

    fn delta(&self, _: &usize, cache: &f64, jump: &Jump) -> Result<(f64, f64)> {
        Ok((*cache, State::evaluated(self, jump.0)?.cache))
    }

    fn log_ratio(&self, (before, after): &(f64, f64)) -> f64 {
        after - before
    }

    fn commit(&self, _: &usize, cache: &mut f64, _: &Jump, (_, after): (f64, f64)) {
        *cache = after;
    }
}

fn at<T: Tempered>(mut path: T, beta: f64) -> T {
    path.set_beta(beta);
    path
}

fn log_density<T: Target>(target: &T, x: T::Point) -> f64 {
    target.log_density(&State::evaluated(target, x).unwrap().cache)
}

fn table<T: Target<Point = usize>>(target: &T) -> [f64; 4] {
    [0, 1, 2, 3].map(|x| log_density(target, x))
}

/// Paths of both kinds, with and without zeros.
fn paths() -> [Geometric<Table, Table>; 5] {
    [
        Geometric::new(RISING, BUMPY),
        Geometric::new(RISING, LOWER_HALF),
        Geometric::posterior(RISING, BUMPY),
        Geometric::posterior(RISING, LOWER_HALF),
        Geometric::posterior(LOWER_HALF, UNDEFINED_ABOVE),
    ]
}

#[test]
fn a_path_runs_from_the_base_to_the_goal() {
    let path = Geometric::new(RISING, BUMPY);
    assert_eq!(table(&path), BUMPY.0);
    assert_eq!(table(&at(path.clone(), 0.0)), RISING.0);
    assert_eq!(table(&at(path, 0.25)), [0.0, -0.125, 2.5, 5.5]);
}

#[test]
fn a_posterior_keeps_its_whole_prior() {
    let path = Geometric::posterior(RISING, BUMPY);
    assert_eq!(table(&path), [2.0, -1.5, 6.0, 8.0]);
    assert_eq!(table(&at(path.clone(), 0.0)), RISING.0);
    assert_eq!(table(&at(path, 0.5)), [0.5, -0.5, 4.0, 7.5]);
}

#[test]
fn a_zero_of_the_goal_has_no_say_at_the_base_alone() {
    for path in [
        Geometric::new(FLAT, LOWER_HALF),
        Geometric::posterior(FLAT, LOWER_HALF),
    ] {
        assert_eq!(table(&at(path.clone(), 0.0)), FLAT.0);
        assert_eq!(log_density(&at(path, 1e-300), 2), ZERO);
    }
}

#[test]
fn the_likelihood_is_skipped_where_the_prior_is_zero() {
    let path = Geometric::posterior(LOWER_HALF, UNDEFINED_ABOVE);
    assert_eq!(table(&path), [6.0, 8.0, ZERO, ZERO]);
    assert_matches!(State::new(&path, 2), Err(Error::OutsideSupport));
    let unguarded = Geometric::posterior(FLAT, UNDEFINED_ABOVE);
    assert_matches!(State::new(&unguarded, 2), Err(Error::BadDensity(_)));
}

#[test]
fn a_base_that_misses_part_of_the_goal_is_an_error() {
    for beta in BETAS {
        let path = at(Geometric::new(LOWER_HALF, FLAT), beta);
        assert_matches!(State::evaluated(&path, 2), Err(Error::BaseMissesGoal));
        let inside = State::new(&path, 0).unwrap();
        assert_matches!(
            path.delta(&0, &inside.cache, &Jump(2)),
            Err(Error::BaseMissesGoal)
        );
        assert_eq!(
            log_density(&at(Geometric::new(LOWER_HALF, LOWER_HALF), beta), 2),
            ZERO
        );
    }
}

/// Every path at every temperature, with each state that it allows there.
fn situations() -> impl Iterator<Item = (Geometric<Table, Table>, usize)> {
    (paths().into_iter())
        .flat_map(|path| BETAS.map(|beta| at(path.clone(), beta)))
        .flat_map(|path| [0, 1, 2, 3].map(|x| (path.clone(), x)))
        .filter(|(path, x)| log_density(path, *x) > ZERO)
}

#[test]
fn one_cache_serves_every_temperature() {
    for (path, x) in situations() {
        let state = State::new(&path, x).unwrap();
        for to in BETAS {
            let moved = at(path.clone(), to);
            assert_eq!(moved.log_density(&state.cache), log_density(&moved, x));
            let mut log_weight = [10.0];
            path.add_log_ratio(&state, to, &mut log_weight);
            let expected = 10.0 + log_density(&moved, x) - log_density(&path, x);
            assert_close(log_weight[0], expected, 1e-14);
        }
    }
}

#[test]
fn local_moves_agree_with_full_evaluations() {
    for (path, x) in situations() {
        for y in 0..4 {
            let mut cache = State::new(&path, x).unwrap().cache;
            let delta = path.delta(&x, &cache, &Jump(y)).unwrap();
            let expected = log_density(&path, y) - log_density(&path, x);
            assert_close(path.log_ratio(&delta), expected, 1e-14);
            if expected > ZERO {
                path.commit(&x, &mut cache, &Jump(y), delta);
                assert_eq!(cache, State::new(&path, y).unwrap().cache);
            }
        }
    }
}

#[test]
fn a_bridge_starts_from_its_base_even_where_the_goal_is_zero() {
    let path = Geometric::new(FLAT, LOWER_HALF);
    assert_close(path.log_z_base(), 2.0 * LN_2, 1e-15);
    let mut rng = Seed::from(1).stream(0).into();
    let mut counts = [0.0; 4];
    for _ in 0..4000 {
        let state = path.draw_base(&mut rng).unwrap();
        assert_eq!(state.cache.goal, LOWER_HALF.0[state.point]);
        counts[state.point] += 1.0;
    }
    for count in counts {
        assert_close(count, 1000.0, 4.5 * 750f64.sqrt());
    }
}

/// The one-dimensional target with this log density and slope.
fn smooth(f: fn(f64) -> (f64, f64)) -> impl Gradient<Point = Vec<f64>> + Clone {
    from_gradient_fn(move |x: &[f64], gradient: &mut [f64]| {
        let (value, slope) = f(x[0]);
        gradient[0] = slope;
        value
    })
}

fn slope<T: Gradient<Point = Vec<f64>>>(target: &T, x: f64) -> f64 {
    let mut sum = [1.0];
    target.add_gradient(&State::new(target, vec![x]).unwrap().cache, -2.0, &mut sum);
    (sum[0] - 1.0) / -2.0
}

#[test]
fn the_gradient_matches_finite_differences() {
    let (base, goal) = (
        smooth(|x| (-x * x, -2.0 * x)),
        smooth(|x| (x.sin(), x.cos())),
    );
    for path in [
        Geometric::new(&base, &goal),
        Geometric::posterior(&base, &goal),
    ] {
        for path in BETAS.map(|beta| at(path.clone(), beta)) {
            let rise = log_density(&path, vec![0.7 + 1e-6]) - log_density(&path, vec![0.7 - 1e-6]);
            assert_close(slope(&path, 0.7), rise / 2e-6, 1e-8);
        }
    }
}

#[test]
fn an_end_with_no_say_cannot_spoil_the_gradient() {
    let (sound, spoilt) = (smooth(|x| (3.0 * x, 3.0)), smooth(|_| (0.0, f64::NAN)));
    assert_eq!(slope(&at(Geometric::new(&sound, &spoilt), 0.0), 0.5), 3.0);
    assert_eq!(slope(&at(Geometric::new(&spoilt, &sound), 1.0), 0.5), 3.0);
}

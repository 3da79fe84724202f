//! Kernels on small discrete targets match their enumeration: exactly, and in their draws.

use mixwell_samplers::compose::Field;
use mixwell_samplers::gibbs::{Finite, Scan};
use mixwell_samplers::metropolis::{
    Barker, IntegerWalk, RandomSwap, RandomValue, Selection, from_delta_fn,
};
use mixwell_samplers::run::StepInfo;
use mixwell_samplers::*;

use crate::support::{assert_near, run};

/// Three variables in `0..3`, with an interaction and a forbidden pair.
fn lumpy(x: &[u8]) -> f64 {
    match x {
        [2, 2, _] => f64::NEG_INFINITY,
        _ => {
            0.4 * f64::from(x[0] * x[1]) - 0.9 * f64::from(x[1].abs_diff(x[2]))
                + 0.3 * f64::from(x[2])
        }
    }
}

fn lumpy_by_difference() -> impl Local<Set<u8>, Point = Vec<u8>, Cache = f64> + Sync {
    from_delta_fn(lumpy, |x, change: &Set<u8>| {
        let mut y = [x[0], x[1], x[2]];
        change.apply(&mut y);
        lumpy(&y) - lumpy(x)
    })
}

fn cube() -> impl Iterator<Item = Vec<u8>> + Clone {
    (0..27).map(|k| vec![k % 3, k / 3 % 3, k / 9])
}

/// Proves `kernel` right on [`lumpy`], checks its draws too, and returns whether it is reversible.
#[track_caller]
fn assert_right<T, K>(target: &T, kernel: K) -> bool
where
    T: Target<Point = Vec<u8>, Cache: Send> + Sync,
    K: Kernel<T, Info: StepInfo> + Clone + Send + Sync,
{
    let found = check::exact(target, kernel.clone(), cube()).unwrap();
    assert!(
        found.verdict.passed() && found.chain.size() == 24,
        "{found}"
    );
    let sum = |f: fn(&[u8]) -> u8| {
        cube()
            .map(|x| f64::from(f(&x)) * lumpy(&x).exp())
            .sum::<f64>()
    };
    let draws = run(target, kernel, vec![0; 3]);
    assert_near(
        &draws.expectation(|x| x[0] * x[2]).unwrap(),
        sum(|x| x[0] * x[2]) / sum(|_| 1),
        0.03,
    );
    found.reversible
}

#[test]
fn metropolis_kernels_are_reversible() {
    let (target, local) = (from_fn(lumpy), lumpy_by_difference());
    let values = RandomValue::new(0..3).unwrap();
    assert!(assert_right(
        &target,
        MetropolisHastings::new(values.clone())
    ));
    assert!(assert_right(
        &target,
        MetropolisHastings::new(values.clone()).rule(Barker)
    ));
    assert!(assert_right(&local, LocalMetropolis::new(values.clone())));
    assert!(assert_right(
        &local,
        LocalMetropolis::new(values).rule(Barker)
    ));
    let lopsided = LocalMetropolis::with_ratio(|x: &Vec<u8>, rng| {
        let (weights, index) = ([1.0f64, 2.0, 5.0], rng.below(3));
        let value = rng.pick(&weights).unwrap();
        let hastings = (weights[usize::from(x[index])] / weights[value]).ln();
        (
            Set {
                index,
                value: value as u8,
            },
            hastings,
        )
    });
    assert!(assert_right(&local, lopsided));
}

#[test]
fn gibbs_is_reversible_only_under_a_random_scan() {
    let (target, values) = (from_fn(lumpy), || Finite::all(0..3).unwrap());
    for scan in [Scan::Systematic, Scan::Random] {
        let blocked = Gibbs::finite(values())
            .blocks(vec![vec![2, 0], vec![1]])
            .unwrap();
        let within =
            Gibbs::within_each(3, MetropolisHastings::new(RandomValue::new(0..3).unwrap()))
                .unwrap();
        let reversible = [
            assert_right(&target, Gibbs::finite(values()).scan(scan)),
            assert_right(&target, blocked.scan(scan)),
            assert_right(
                &lumpy_by_difference(),
                Gibbs::finite_local(values()).scan(scan),
            ),
            assert_right(&target, within.scan(scan)),
        ];
        assert_eq!(reversible, [scan == Scan::Random; 4]);
    }
}

#[test]
fn one_block_of_everything_gives_independent_draws() {
    let kernel = Gibbs::finite(Finite::all(0..3).unwrap())
        .blocks(vec![vec![0, 1, 2]])
        .unwrap();
    let gap = check::exact(&from_fn(lumpy), kernel, cube())
        .unwrap()
        .spectral_gap;
    assert!((gap - 1.0).abs() < 1e-6, "{gap}");
}

#[test]
fn combinations_keep_the_target() {
    let target = from_fn(lumpy);
    let (set, swap) = (
        MetropolisHastings::new(RandomValue::new(0..3).unwrap()),
        MetropolisHastings::new(RandomSwap),
    );
    assert!(!assert_right(&target, (set.clone(), swap.clone())));
    assert!(assert_right(
        &target,
        Mix::new([3.0, 1.0], (set.clone(), swap)).unwrap()
    ));
    assert!(assert_right(&target, Repeat::new(2, set).unwrap()));
}

#[test]
fn kernels_keep_a_tempered_target_even_at_its_base() {
    let flat = from_delta_fn(|_: &[u8]| 0.0, |_, _: &Set<u8>| 0.0);
    let mut path = Geometric::posterior(flat, lumpy_by_difference());
    for (beta, states) in [(0.0, 27), (0.4, 24)] {
        path.set_beta(beta);
        let metropolis = LocalMetropolis::new(RandomValue::new(0..3).unwrap());
        let kernel = (metropolis, Gibbs::finite_local(Finite::all(0..3).unwrap()));
        let found = check::exact(&path, kernel, cube()).unwrap();
        assert!(
            found.verdict.passed() && found.chain.size() == states,
            "{found}"
        );
    }
}

#[test]
fn integer_walks_stop_at_the_ends_of_the_type() {
    let kernel = MetropolisHastings::new(IntegerWalk::new(40).unwrap());
    let found = check::exact(
        &from_fn(|n: &i8| 0.02 * f64::from(*n)),
        kernel,
        i8::MIN..=i8::MAX,
    )
    .unwrap();
    assert!(found.verdict.passed() && found.reversible, "{found}");
}

#[test]
fn a_selection_matrix_gives_the_textbook_chain() {
    let (pi, q) = (
        [0.2, 0.3, 0.5],
        [[0.0, 0.9, 0.1], [0.5, 0.2, 0.3], [0.25, 0.75, 0.0]],
    );
    let kernel = MetropolisHastings::new(Selection::new(q.map(Vec::from).to_vec()).unwrap());
    let chain = check::exact(&from_fn(|&x: &usize| f64::ln(pi[x])), kernel, 0..3)
        .unwrap()
        .chain;
    for (x, y) in [(0, 1), (0, 2), (1, 0), (1, 2), (2, 0), (2, 1)] {
        let expected = q[x][y] * f64::min(1.0, pi[y] * q[y][x] / (pi[x] * q[x][y]));
        assert!((chain.probability(x, y) - expected).abs() < 1e-15);
    }
}

#[test]
fn a_statrs_law_is_a_target() {
    let poisson = from_distribution(statrs::distribution::Poisson::new(2.5).unwrap());
    let draws = run(
        &poisson,
        MetropolisHastings::new(IntegerWalk::new(3).unwrap()),
        0,
    );
    assert_near(&draws.expectation(|n| n[0] * n[0]).unwrap(), 8.75, 0.2);
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Labelled {
    label: u8,
    rest: Vec<u8>,
}

impl Move<Labelled> for Set<u8> {
    fn apply(&self, x: &mut Labelled) {
        x.rest[self.index] = self.value;
    }
}

#[derive(Clone)]
struct Label;

impl Field<Labelled, u8> for Label {
    fn of<'p>(&self, whole: &'p mut Labelled) -> &'p mut u8 {
        &mut whole.label
    }
}

#[test]
fn kernels_act_on_fields_of_a_struct() {
    let density = |x: &Labelled| lumpy(&[x.label, x.rest[0], x.rest[1]]);
    let target = from_delta_fn(density, |x, change: &Set<u8>| {
        let mut y = x.clone();
        change.apply(&mut y);
        density(&y) - density(x)
    });
    // A rejected full proposal comes first, so the local moves must not see its trial value.
    let values = RandomValue::new(0..3).unwrap();
    let on_rest = (
        MetropolisHastings::new(RandomSwap),
        Repeat::new(2, LocalMetropolis::new(values)).unwrap(),
    );
    let kernel = (
        OnField::with_field(Label, Gibbs::finite(Finite::all(0..3).unwrap())),
        OnField::new(|x: &mut Labelled| &mut x.rest, on_rest),
    );
    let points = cube().map(|x| Labelled {
        label: x[0],
        rest: x[1..].to_vec(),
    });
    let found = check::exact(&target, kernel, points).unwrap();
    assert!(found.verdict.passed(), "{found}");
}

#[test]
fn sweeps_that_do_not_fit_the_point_are_errors() {
    let target = from_fn(|_: &[usize]| 0.0);
    let fails = |kernel, point: Vec<usize>| {
        sample(&target, kernel, point, &Settings::new(), 1, &Silent).is_err()
    };
    let sized = || Gibbs::finite(Finite::sizes(&[2, 2]).unwrap());
    let shared = || Gibbs::finite(Finite::all(0..2).unwrap());
    assert!(fails(sized(), vec![0]) && fails(sized(), vec![0, 2]) && fails(shared(), vec![]));
    assert!(fails(shared().blocks(vec![vec![5]]).unwrap(), vec![0]));
    assert!(sized().blocks(vec![vec![0, 0]]).is_err() && sized().blocks(vec![vec![2]]).is_err());
    assert!(shared().blocks(vec![(0..100).collect()]).is_err());
    assert!(Finite::sizes(&[0]).is_err() && Finite::sizes(&[usize::MAX]).is_err());
}

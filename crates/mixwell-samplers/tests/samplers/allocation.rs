//! No step allocates, and a streamed run takes the same memory at any length.

use allocation_counter::measure;
use mixwell_samplers::gibbs::{Finite, from_conditionals};
use mixwell_samplers::metropolis::{RandomSwap, RandomValue, from_delta_fn};
use mixwell_samplers::run::Sampled;
use mixwell_samplers::*;

use crate::support::{skewed, skewed_gradient};

#[track_caller]
fn assert_steps_allocate_nothing<'a, M: Sampled<Point: 'a>>(
    model: &M,
    mut kernel: impl Kernel<M>,
    start: impl Into<Start<'a, M::Point>>,
) {
    let mut rng = Seed::from(1).streams(0..1).unwrap();
    let mut state = model.start(&start.into(), 0, &mut rng).unwrap();
    for step in 0..200 {
        kernel
            .tune(model, &mut state, &mut rng, Warmup { step, steps: 200 })
            .unwrap();
    }
    let counted =
        measure(|| (0..1000).for_each(|_| drop(kernel.step(model, &mut state, &mut rng).unwrap())));
    assert_eq!(counted.count_total, 0);
}

#[test]
fn continuous_kernels() {
    // Both the point and the cache are on the heap.
    let (target, start) = (from_gradient_fn(skewed_gradient), || vec![1.0, 1.0]);
    assert_steps_allocate_nothing(&target, MetropolisHastings::random_walk(), start());
    assert_steps_allocate_nothing(
        &target,
        MetropolisHastings::independence(MultivariateNormal::standard(2)),
        start(),
    );
    assert_steps_allocate_nothing(&target, Slice::new(), start());
    assert_steps_allocate_nothing(
        &target,
        Gibbs::within_each(2, MetropolisHastings::random_walk()).unwrap(),
        start(),
    );
    assert_steps_allocate_nothing(
        &target,
        OnField::new(|x: &mut Vec<f64>| &mut x[1], Slice::new()),
        start(),
    );
    let transform = Transform::new([Constraint::Positive(1), Constraint::Real(1)]).unwrap();
    assert_steps_allocate_nothing(
        &target,
        Constrained::new(transform.clone(), gradient::Nuts::new()),
        start(),
    );
    let walk = Repeat::new(
        2,
        Constrained::new(transform, MetropolisHastings::random_walk()),
    )
    .unwrap();
    assert_steps_allocate_nothing(
        &target,
        Mix::new([1.0, 1.0], (walk, Slice::new())).unwrap(),
        start(),
    );
    let moves = (
        EnsembleMove::stretch(),
        EnsembleMove::differential_evolution(),
    );
    assert_steps_allocate_nothing(&Ensemble::new(&target, 7).unwrap(), moves, Start::random(2));
}

#[test]
fn discrete_kernels() {
    let target = from_delta_fn(|_: &[u8]| 0.0, |_, _: &Set<u8>| 0.0);
    let (values, start) = (|| Finite::all(0..3).unwrap(), || vec![0, 1, 2]);
    assert_steps_allocate_nothing(&target, MetropolisHastings::new(RandomSwap), start());
    assert_steps_allocate_nothing(
        &target,
        LocalMetropolis::new(RandomValue::new(0..3).unwrap()),
        start(),
    );
    assert_steps_allocate_nothing(
        &target,
        Gibbs::finite(values())
            .blocks(vec![vec![0, 1], vec![2]])
            .unwrap(),
        start(),
    );
    assert_steps_allocate_nothing(&target, Gibbs::finite_local(values()), start());
    let model = from_conditionals(3, |x: &mut Vec<u8>, i, rng| x[i] = rng.below(3) as u8);
    assert_steps_allocate_nothing(&model, Gibbs::default(), start());
}

#[test]
fn streaming_a_hundred_times_the_draws_takes_no_more_memory() {
    let usage = |draws| {
        let (target, settings) = (
            from_fn(skewed),
            Settings::new().draws(draws).warmup(100).keep(1000),
        );
        let mut run = Run::new(
            &target,
            MetropolisHastings::random_walk(),
            Start::random(2),
            &settings,
            1,
        )
        .unwrap();
        // The counter sees one thread, so the run gets a pool of one.
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(1)
            .build()
            .unwrap();
        pool.install(|| {
            measure(|| {
                drop(
                    run.stream(&target, &mut [|_: &[f64]| Ok(()); 4], &Silent)
                        .unwrap(),
                );
            })
        })
    };
    let (short, long) = (usage(4000), usage(512_000));
    assert!(
        long.bytes_max <= short.bytes_max + 4096,
        "{short:?} {long:?}"
    );
    assert!(
        long.count_total <= short.count_total + 20,
        "{short:?} {long:?}"
    );
}

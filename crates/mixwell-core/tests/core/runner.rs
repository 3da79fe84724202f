use std::assert_matches;
use std::ops::{ControlFlow, Range};
use std::sync::Mutex;

use mixwell_core::acceptance::{AcceptanceRule, Metropolis};
use mixwell_core::simd::{level, with_level};
use mixwell_core::{
    Chains, Error, Kernel, Model, Observer, Progress, Result, Silent, State, Streams, Target,
    Warmup, block_ranges, from_fn,
};
use serde::{Deserialize, Serialize};

use crate::{assert_close, same_at_every_level};

type Point = State<Vec<f64>, f64>;
type Walks = Chains<Point, Walk>;

/// Random-walk Metropolis that tunes its scale.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Walk {
    log_scale: f64,
    #[serde(skip)]
    proposal: Point,
}

impl<T: Target<Point = Vec<f64>, Cache = f64>> Kernel<T> for Walk {
    type Info = bool;

    fn step(&mut self, target: &T, state: &mut Point, rng: &mut Streams) -> Result<bool> {
        let Self {
            log_scale,
            proposal,
        } = self;
        proposal.clone_from(state);
        proposal.point[0] += log_scale.exp() * rng.normal();
        target.eval(&proposal.point, &mut proposal.cache)?;
        let accepted = Metropolis.accepts(proposal.cache - state.cache, rng);
        if accepted {
            state.clone_from(proposal);
        }
        Ok(accepted)
    }

    fn tune(
        &mut self,
        target: &T,
        state: &mut Point,
        rng: &mut Streams,
        warmup: Warmup,
    ) -> Result<bool> {
        let accepted = self.step(target, state, rng)?;
        self.log_scale += (f64::from(accepted) - 0.44) / (1.0 + warmup.step as f64).sqrt();
        Ok(accepted)
    }
}

/// The gamma distribution of shape 3, whose mean and variance are 3.
fn gamma() -> impl Target<Point = Vec<f64>, Cache = f64> + Sync {
    from_fn(|x: &[f64]| 2.0 * x[0].max(0.0).ln() - x[0])
}

fn walks(chains: Range<u64>, seed: u64) -> Walks {
    let start = |_, rng: &mut Streams| State::new(&gamma(), vec![rng.uniform()]);
    Chains::new(chains, Walk::default(), seed, start).unwrap()
}

fn run(chains: &mut Walks, observer: &dyn Observer) -> Result<()> {
    chains.warm_up(&gamma(), 200, observer)?;
    chains.advance(&gamma(), 500, observer)
}

fn ends(chains: Range<u64>, seed: u64) -> Vec<f64> {
    let mut chains = walks(chains, seed);
    run(&mut chains, &Silent).unwrap();
    chains.states().map(|state| state.point[0]).collect()
}

fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    with_level(level(), threads, work).unwrap()
}

fn saved(chains: &Walks) -> String {
    serde_json::to_string(chains).unwrap()
}

/// A model whose state is whatever a test's kernel needs.
struct Free;

impl Model for Free {
    type State = Vec<f64>;
}

#[derive(Clone)]
struct Step<F>(F);

impl<F: Fn(&mut Vec<f64>, &mut Streams) -> Result<()>> Kernel<Free> for Step<F> {
    type Info = ();

    fn step(&mut self, _: &Free, state: &mut Vec<f64>, rng: &mut Streams) -> Result<()> {
        self.0(state, rng)
    }
}

#[test]
fn chains_reach_a_skewed_target() {
    let ends = ends(0..2000, 1);
    assert_close(
        ends.iter().sum::<f64>() / 2000.0,
        3.0,
        4.0 * (3.0f64 / 2000.0).sqrt(),
    );
}

#[test]
fn a_chain_depends_on_the_seed_and_its_index_alone() {
    let reference = same_at_every_level(|| ends(0..10, 1));
    for threads in [1, 2, 7] {
        assert_eq!(on_threads(threads, || ends(0..10, 1)), reference);
    }
    assert_eq!(ends(3..8, 1), reference[3..8]);

    let mut both = [reference, ends(0..10, 2)].concat();
    both.sort_by(f64::total_cmp);
    assert!(both.is_sorted_by(|a, b| a < b), "two chains are the same");
}

#[test]
fn a_lane_does_not_depend_on_its_block() {
    let drift = Step(|state: &mut Vec<f64>, rng: &mut Streams| {
        state
            .iter_mut()
            .zip(rng.lanes_mut())
            .for_each(|(x, rng)| *x += rng.normal());
        Ok(())
    });
    let ends = |max_lanes| {
        let start = |_, rng: &mut Streams| Ok(vec![0.0; rng.lanes()]);
        let mut chains = Chains::in_blocks(5..42, max_lanes, drift.clone(), 1, start).unwrap();
        chains.advance(&Free, 50, &Silent).unwrap();
        chains.states().flatten().copied().collect::<Vec<_>>()
    };
    for (threads, max_lanes) in [(1, 16), (2, 16), (7, 16), (2, 100)] {
        assert_eq!(on_threads(threads, || ends(max_lanes)), ends(1));
    }
}

#[test]
fn blocks_cover_the_chains_evenly() {
    for threads in [1, 2, 7] {
        on_threads(threads, || {
            for (count, max_lanes) in (0..70).flat_map(|count| [(count, 1), (count, 16)]) {
                let blocks: Vec<_> = block_ranges(9..9 + count, max_lanes).collect();
                assert!(blocks.iter().cloned().flatten().eq(9..9 + count));
                let widest = blocks
                    .iter()
                    .map(|block| block.clone().count())
                    .max()
                    .unwrap_or(0);
                assert!(widest <= max_lanes);
                assert!(
                    blocks
                        .iter()
                        .all(|block| block.clone().count() + 1 >= widest.max(2))
                );
            }
        });
    }
}

#[test]
fn kernels_adapt_in_warm_up_only() {
    let scales = |chains: &Walks| {
        chains
            .blocks()
            .iter()
            .map(|b| b.kernel.log_scale)
            .collect::<Vec<_>>()
    };
    let mut chains = walks(0..2, 1);
    chains.warm_up(&gamma(), 200, &Silent).unwrap();
    let tuned = scales(&chains);
    assert!(tuned[0] > 0.0 && tuned[0] != tuned[1]);
    chains.advance(&gamma(), 500, &Silent).unwrap();
    assert_eq!(scales(&chains), tuned);
}

#[test]
fn a_run_that_is_stopped_saved_and_resumed_gives_the_same_bits() {
    let mut unbroken = walks(0..5, 1);
    run(&mut unbroken, &Silent).unwrap();
    for stage in ["warm-up", "sampling"] {
        let stop = |progress: Progress<'_>| match progress.stage == stage {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        };
        let mut chains = walks(0..5, 1);
        assert_matches!(
            on_threads(2, || run(&mut chains, &stop)),
            Err(Error::Stopped)
        );
        assert_ne!(saved(&chains), saved(&unbroken));
        let mut resumed = serde_json::from_str(&saved(&chains)).unwrap();
        on_threads(7, || run(&mut resumed, &Silent)).unwrap();
        assert_eq!(saved(&resumed), saved(&unbroken));
    }
}

#[test]
fn an_endless_chain_stops_at_a_step_from_which_it_can_go_on() {
    let mut stopped = walks(0..1, 1);
    let stop = |_: Progress<'_>| ControlFlow::Break(());
    assert_matches!(
        stopped.advance(&gamma(), u64::MAX, &stop),
        Err(Error::Stopped)
    );
    let until = stopped.blocks()[0].steps + 10;
    let mut unbroken = walks(0..1, 1);
    for chains in [&mut stopped, &mut unbroken] {
        chains.advance(&gamma(), until, &Silent).unwrap();
    }
    assert_eq!(saved(&stopped), saved(&unbroken));
}

#[test]
fn a_recorder_that_stops_the_run_loses_and_repeats_no_step() {
    let path = |stop_at: usize| {
        let (mut chains, mut path) = (walks(0..1, 1), Vec::new());
        let mut recorders = [|state: &Point, _: &bool| {
            path.push(state.point[0]);
            if path.len() == stop_at {
                Err(Error::Stopped)
            } else {
                Ok(())
            }
        }];
        if chains
            .record(&gamma(), 100, &mut recorders, &Silent)
            .is_err()
        {
            chains
                .record(&gamma(), 100, &mut recorders, &Silent)
                .unwrap();
        }
        path
    };
    assert_eq!(path(usize::MAX).len(), 100);
    assert_eq!(path(40), path(usize::MAX));
}

#[test]
fn progress_counts_every_step_of_every_chain() {
    let mut chains = walks(0..3, 1);
    chains.advance(&gamma(), 40, &Silent).unwrap();
    let reports = Mutex::new(Vec::new());
    let observer = |progress: Progress<'_>| {
        reports
            .lock()
            .unwrap()
            .push((progress.done, progress.total));
        ControlFlow::Continue(())
    };
    chains.advance(&gamma(), 100, &observer).unwrap();
    let reports = reports.into_inner().unwrap();
    assert!(
        reports
            .iter()
            .all(|&(done, total)| done > 120 && total == 300)
    );
    assert_eq!(reports.iter().max(), Some(&(300, 300)));
}

#[test]
fn an_error_names_its_chain_and_step() {
    // A state is its chain's index and its step count. The other chains would never end.
    let count = Step(|state: &mut Vec<f64>, _: &mut Streams| {
        let target = from_fn(|x: &[f64]| if x == [10.0, 37.0] { f64::NAN } else { 0.0 });
        target.eval(state, &mut 0.0)?;
        state[1] += 1.0;
        Ok(())
    });
    for threads in [1, 2, 7] {
        let start = |index, _: &mut Streams| Ok(vec![index as f64, 0.0]);
        let mut chains = Chains::new(10..14, count.clone(), 1, start).unwrap();
        let error = on_threads(threads, || chains.advance(&Free, 1 << 60, &Silent)).unwrap_err();
        assert_matches!(error.root_cause(), Error::BadDensity(value) if value.is_nan());
        assert!(
            error.to_string().starts_with("chain 10, step 37: "),
            "{error}"
        );
    }
}

#[test]
fn the_first_bad_start_is_reported_before_any_step() {
    let start = |index, _: &mut Streams| State::new(&gamma(), vec![2.5 - index as f64]);
    let Err(error) = on_threads(7, || Chains::new(0..8, Walk::default(), 1, start)) else {
        panic!("chains 3 to 7 start outside the support");
    };
    assert_matches!(
        error,
        Error::InChain {
            chain: 3,
            step: 0,
            ..
        },
        "{error}"
    );
    assert_matches!(error.root_cause(), Error::OutsideSupport);
}

#[test]
fn no_chains_or_too_few_recorders_are_errors() {
    let none = Chains::new(4..4, (), 1, |_, _| Ok(()));
    assert_matches!(none, Err(Error::Invalid { .. }));
    let too_few = walks(0..2, 1).record(&gamma(), 10, &mut [()], &Silent);
    assert_matches!(too_few, Err(Error::Invalid { .. }));
}

#[test]
fn a_tuple_runs_its_kernels_in_order() {
    let push = |mark: f64| {
        Step(move |state: &mut Vec<f64>, _: &mut Streams| {
            state.push(mark);
            Ok(())
        })
    };
    let cycle = (push(1.0), push(2.0), push(3.0));
    let mut chains = Chains::new(0..1, cycle, 1, |_, _| Ok(Vec::new())).unwrap();
    chains.warm_up(&Free, 1, &Silent).unwrap();
    chains.advance(&Free, 2, &Silent).unwrap();
    assert_eq!(chains.blocks()[0].state, [1.0, 2.0, 3.0, 1.0, 2.0, 3.0]);
}

#[test]
fn steps_do_not_allocate() {
    // The counter sees one thread, so the pool has only that one.
    on_threads(1, || {
        let mut chains = walks(0..3, 1);
        let mut allocations = |until| {
            let advance = || chains.advance(&gamma(), until, &Silent).unwrap();
            allocation_counter::measure(advance).count_total
        };
        assert!(
            allocations(1) > 0,
            "the first step makes the kernel's scratch space"
        );
        assert_eq!(allocations(2), allocations(20_000));
    });
}

//! Stopping, resuming and sharding change no bit.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use mixwell::ebm::Rbm;
use mixwell::io::{Checkpoint, Fingerprint, Shard, read_shards};
use mixwell::logz::{self, Base, LogZ, LongRun, Method, log_z, merge};
use mixwell::sample::{self, sample, sample_with_checkpoint};
use mixwell::samplers::{self, MetropolisHastings, Run, Start};
use mixwell::{Error, Observer, Progress, Result, Silent, from_fn, simd};
use tempfile::{TempDir, tempdir};

use crate::random_rbm;

/// One that is saved very often.
fn checkpoint() -> (TempDir, Checkpoint) {
    let folder = tempdir().unwrap();
    let checkpoint = Checkpoint::new(folder.path().join("saved"));
    (folder, checkpoint.every(Duration::from_millis(5)))
}

/// It lets a search for modes finish, since nothing of a stopped one is saved.
fn stop_after(reports: u64) -> impl Observer {
    let seen = AtomicU64::new(0);
    move |progress: Progress<'_>| match progress.stage.contains("modes")
        || seen.fetch_add(1, Relaxed) < reports
    {
        true => ControlFlow::Continue(()),
        false => ControlFlow::Break(()),
    }
}

/// Calls `attempt` until it finishes, stopping it later and later, on changing threads and SIMD levels.
fn with_stops<T: Send>(attempt: impl Fn(&dyn Observer) -> Result<T> + Sync) -> T {
    let levels = simd::levels();
    for round in 0.. {
        let (level, threads) = (levels[round % levels.len()].1, 1 + round % 3);
        let run = || attempt(&stop_after(round as u64));
        match simd::with_level(level, threads, run).unwrap() {
            Err(Error::Stopped) => {}
            outcome => {
                assert!(round > 0, "it was never stopped");
                return outcome.unwrap();
            }
        }
    }
    unreachable!()
}

fn finished(found: LogZ) -> Result<LogZ> {
    if found.was_stopped() {
        Err(Error::Stopped)
    } else {
        Ok(found)
    }
}

#[test]
fn a_resumed_estimate_has_the_bits_of_an_unbroken_one() {
    let (rbm, settings) = (random_rbm(10, 6, 1.0, 1), logz::Settings::new());
    let quick = |method| settings.clone().method(method).tolerance(0.05).effort(0.01);
    for settings in [
        quick(Method::Ais),
        quick(Method::Smc),
        quick(Method::Pt),
        settings.clone().pass(2100, 20),
    ] {
        let (_folder, checkpoint) = checkpoint();
        let job = LongRun::new().checkpoint(checkpoint);
        let resumed =
            with_stops(|observer| finished(job.log_z(&rbm, None, &settings, 3, observer)?));
        assert_eq!(resumed, log_z(&rbm, None, &settings, 3, &Silent).unwrap());
    }
}

#[test]
fn finished_work_is_not_repeated() {
    let rbm = random_rbm(10, 6, 1.0, 1);
    for settings in [logz::Settings::new(), logz::Settings::new().pass(20, 20)] {
        let (_folder, checkpoint) = checkpoint();
        let job = LongRun::new().checkpoint(checkpoint);
        let (first, did_work) = (
            job.log_z(&rbm, None, &settings, 3, &Silent).unwrap(),
            AtomicBool::new(false),
        );
        let watch = |_: Progress<'_>| {
            did_work.store(true, Relaxed);
            ControlFlow::Continue(())
        };
        assert_eq!(job.log_z(&rbm, None, &settings, 3, &watch).unwrap(), first);
        assert!(!did_work.into_inner());
    }
}

#[test]
fn shards_of_any_size_merge_to_the_single_pass() {
    let (rbm, folder) = (random_rbm(10, 6, 1.0, 1), tempdir().unwrap());
    let path = |index: u32| folder.path().join(index.to_string());
    for (base, runs, count) in [
        (Base::Auto, 4, 3),
        (Base::Bias, 2100, 2),
        (Base::Uniform, 50, 7),
    ] {
        let settings = logz::Settings::new().base(base).pass(runs, 20);
        for index in 0..count {
            let job = LongRun::new().shard(Shard::new(index, count).unwrap(), path(index));
            job.log_z(&rbm, None, &settings, 3, &Silent).unwrap();
        }
        let single = log_z(&rbm, None, &settings, 3, &Silent).unwrap();
        assert_eq!(merge((0..count).rev().map(path)).unwrap(), (single, 3));
    }
}

#[test]
fn resumed_draws_have_the_bits_of_unbroken_ones() {
    // These chains mix slowly enough for the spacing to be widened.
    let rbm = Rbm::new(vec![9.0], vec![-4.5], vec![-4.5]).unwrap();
    let settings = sample::Settings::new().draws(40);
    let (_folder, checkpoint) = checkpoint();
    let resumed =
        with_stops(|observer| sample_with_checkpoint(&rbm, &settings, 3, &checkpoint, observer));
    assert_eq!(resumed, sample(&rbm, &settings, 3, &Silent).unwrap());

    let extended =
        sample_with_checkpoint(&rbm, &settings.draws(60), 3, &checkpoint, &Silent).unwrap();
    assert!(resumed.warmup > 1000 && (extended.shape, extended.thin) == ([8, 60, 1], resumed.thin));
    for (short, long) in resumed.values.chunks(40).zip(extended.values.chunks(60)) {
        assert_eq!(short, &long[..40]);
    }
}

#[test]
fn chains_are_resumed_in_shards_and_merged() {
    let target = from_fn(|x: &[f64]| -x[0].abs() - (x[1] - x[0]).powi(2));
    let (settings, kernel) = (
        samplers::Settings::new().chains(5).draws(300),
        MetropolisHastings::random_walk,
    );
    let (job, folder) = (
        Fingerprint::new("chains", 3)
            .with("settings", &settings)
            .unwrap(),
        tempdir().unwrap(),
    );
    let path = |index: u32| folder.path().join(index.to_string());
    for index in 0..3 {
        let (shard, (_folder, checkpoint)) = (Shard::new(index, 3).unwrap(), checkpoint());
        with_stops(|observer| {
            let fresh = Run::shard(
                &target,
                kernel(),
                Start::random(2),
                &settings,
                shard.range(5)?,
                3,
            )?;
            let mut run = checkpoint.load(&job)?.unwrap_or(fresh);
            checkpoint.run(
                &job,
                &mut run,
                |run, observer| run.run(&target, observer),
                observer,
            )?;
            Ok(shard.write(path(index), &job, &run)?)
        });
    }
    let mut single = Run::new(&target, kernel(), Start::random(2), &settings, 3).unwrap();
    let (_, shards) = read_shards("chains", (0..3).map(path)).unwrap();
    let merge =
        |order: &[usize]| Run::merge(order.iter().map(|&index| Clone::clone(&shards[index])));
    let mut merged = merge(&[2, 0, 1]).unwrap();
    let [merged, single] = [&mut merged, &mut single].map(|run| run.run(&target, &Silent).unwrap());
    assert_eq!(merged, single);
    for order in [&[][..], &[1, 2], &[0, 1], &[0, 2], &[0, 1, 1, 2]] {
        assert!(merge(order).is_err(), "{order:?}");
    }
}

use std::assert_matches;
use std::fs;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use mixwell_io::core::{Error, Observer, Progress, Result, Silent, Tracker};
use mixwell_io::{Checkpoint, Fingerprint, Shard, read_shards};
use proptest::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{file, fixture, message, seeded};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind")]
enum State {
    Weights { values: Vec<f64> },
}

fn state() -> State {
    State::Weights {
        values: vec![f64::NEG_INFINITY, 0.1, 5e-324],
    }
}

fn job(model: f64, seed: u64) -> Fingerprint {
    Fingerprint::new("test", seed)
        .with("model", &model)
        .unwrap()
        .with("settings", "same")
        .unwrap()
}

fn fresh() -> (tempfile::TempDir, Checkpoint) {
    let folder = tempfile::tempdir().unwrap();
    let checkpoint = Checkpoint::new(folder.path().join("saved"));
    (folder, checkpoint)
}

#[test]
fn a_state_comes_back_whole_and_only_to_its_own_job() {
    let (_folder, checkpoint) = fresh();
    assert_eq!(checkpoint.load::<State>(&job(1.0, 7)).unwrap(), None);
    checkpoint.save(&job(1.0, 7), &state()).unwrap();
    assert_eq!(checkpoint.load(&job(1.0, 7)).unwrap(), Some(state()));
    assert_eq!(checkpoint.seed().unwrap(), Some(7));
    for (other, named) in [
        (job(1.0 + f64::EPSILON, 7), "it differs in the model;"),
        (
            job(2.0, 8),
            "it differs in the model and the seed (7, not 8);",
        ),
        (
            job(1.0, 7).with("data", &1).unwrap(),
            "it differs in the data;",
        ),
        (
            Fingerprint::new("training", 7),
            r#"it is of "test", not "training";"#,
        ),
    ] {
        let message = message(checkpoint.load::<State>(&other));
        assert!(message.contains(named), "{message}");
    }
    assert!(message(checkpoint.load::<u64>(&job(1.0, 7))).contains("another program or version"));
}

#[test]
fn the_first_format_is_read_and_a_later_one_is_refused() {
    let checkpoint = Checkpoint::new(fixture("written.ckpt"));
    assert_eq!(checkpoint.load(&job(1.0, 7)).unwrap(), Some(state()));

    let mut bytes = fs::read(checkpoint.path()).unwrap();
    bytes.truncate(bytes.len() - 16);
    bytes[8] = 2;
    bytes.extend(xxhash_rust::xxh3::xxh3_128(&bytes).to_le_bytes());
    let (_folder, path) = file(bytes);
    assert!(message(Checkpoint::new(path).seed()).contains("format version 2"));
}

#[test]
fn every_cut_and_every_changed_byte_is_refused() {
    let whole = fs::read(fixture("written.ckpt")).unwrap();
    let (_folder, path) = file("");
    for place in 0..whole.len() {
        let mut changed = whole.clone();
        changed[place] ^= 1 << (place % 8);
        for bytes in [&whole[..place], &changed] {
            fs::write(&path, bytes).unwrap();
            let message = message(Checkpoint::new(&path).seed());
            assert!(place < 8 || message == "input: this checkpoint is damaged or cut off");
        }
    }
    assert_eq!(
        message(Checkpoint::new(fixture("written.npz")).seed()),
        "input: this is not a mixwell checkpoint"
    );
}

fn count(done: &mut u64, observer: &dyn Observer) -> Result<u64> {
    let tracker = Tracker::new(observer, "counting", *done, 6);
    while *done < 6 {
        *done += 1;
        tracker.add(1)?;
    }
    Ok(*done)
}

#[test]
fn a_run_is_saved_as_it_goes_and_when_it_is_stopped() {
    let ((_folder, checkpoint), job) = (fresh(), job(1.0, 7));
    let checkpoint = checkpoint.every(Duration::ZERO);
    let saved = || checkpoint.load::<u64>(&job).unwrap().unwrap();
    let stop_at_four = |progress: Progress<'_>| {
        assert_eq!(saved(), progress.done - 1);
        if progress.done == 4 {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    assert_matches!(
        checkpoint.run(&job, &mut 0, count, &stop_at_four),
        Err(Error::Stopped)
    );
    assert_eq!(saved(), 4);
    assert_eq!(
        checkpoint.run(&job, &mut saved(), count, &Silent).unwrap(),
        6
    );
    assert_eq!(saved(), 6);
}

#[test]
fn a_failed_run_leaves_the_last_save() {
    let ((_folder, checkpoint), job) = (fresh(), job(1.0, 7));
    let spoil = |state: &mut u64, _: &dyn Observer| -> Result<()> {
        *state = 99;
        Err(Error::OutsideSupport)
    };
    assert_matches!(
        checkpoint.run(&job, &mut 1, spoil, &Silent),
        Err(Error::OutsideSupport)
    );
    assert_eq!(checkpoint.load(&job).unwrap(), Some(1));
}

#[test]
fn a_stage_that_starts_afresh_finishes_however_short_the_interval() {
    let ((_folder, checkpoint), calls) = (fresh(), AtomicU64::new(0));
    let restart = |_: &mut (), observer: &dyn Observer| {
        assert!(calls.fetch_add(1, Relaxed) < 50);
        let tracker = Tracker::new(observer, "waiting", 0, 20);
        (0..20).try_for_each(|_| {
            std::thread::sleep(Duration::from_millis(1));
            tracker.add(1)
        })
    };
    checkpoint
        .every(Duration::ZERO)
        .run(&job(1.0, 7), &mut (), restart, &Silent)
        .unwrap();
}

#[test]
fn shards_are_read_in_any_order_but_only_as_a_whole_set() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    for (name, shard, seed) in [
        ("a", "0/3", 7),
        ("b", "1/3", 7),
        ("c", "2/3", 7),
        ("seed", "2/3", 8),
        ("count", "2/4", 7),
        ("huge", "0/4000000000", 7),
    ] {
        shard
            .parse::<Shard>()
            .unwrap()
            .write(path(name), &job(1.0, seed), &name)
            .unwrap();
    }
    Checkpoint::new(path("saved"))
        .save(&job(1.0, 7), &"saved")
        .unwrap();
    let read = |names: &str| read_shards::<String>("test", names.split_whitespace().map(path));
    assert_eq!(
        read("c a b").unwrap(),
        (job(1.0, 7), ["a", "b", "c"].map(String::from).into())
    );
    for (names, named) in [
        ("", "none were given"),
        ("b", "missing 0/3, 2/3"),
        ("huge", "and 3999999979 more"),
        ("a b c b", "shard 1/3 is repeated"),
        ("a b seed", "the seed (8, not 7)"),
        ("a b count", "one of 4, not 3"),
        ("a b saved", "this is a checkpoint"),
    ] {
        let message = read(names).unwrap_err().to_string();
        assert!(message.contains(named), "{message}");
    }
    assert!(read_shards::<String>("other", ["a", "b", "c"].map(path)).is_err());
    assert!(message(Checkpoint::new(path("a")).seed()).contains("a finished shard"));
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn shards_tile_the_runs(count in 1..40u32, total in prop_oneof![0..100u64, any::<u64>()]) {
        let mut end = 0;
        for index in 0..count {
            let range = Shard::new(index, count).unwrap().range(total);
            prop_assert_eq!(range.is_ok(), total >= count.into());
            let Ok(range) = range else { return Ok(()) };
            prop_assert!(range.start == end && (range.end - end).abs_diff(total / u64::from(count)) <= 1);
            end = range.end;
        }
        prop_assert_eq!(end, total);
    }
}

//! Checkpoints, signals, full disks and shards.

use std::assert_matches;
use std::fs;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::Sandbox;
use crate::rbm::with_wide_model;

const PASS: &str = "logz model.npz --data rows.csv --runs 50 --steps 200";
const ENDLESS: &str = "logz wide.npz --base bias --runs 64 --steps 2000000";

impl Sandbox {
    /// What a command prints but for its time, whatever its verdict.
    #[track_caller]
    pub(crate) fn result(&self, arguments: &str) -> Value {
        let output = self.command(arguments).arg("--json").output().unwrap();
        assert_matches!(output.status.code(), Some(0 | 1), "{arguments}: {output:?}");
        let mut report: Value = serde_json::from_slice(&output.stdout).unwrap();
        report["seconds"].take();
        report
    }

    fn read(&self, name: &str) -> Option<Vec<u8>> {
        fs::read(self.path(name)).ok()
    }

    /// Starts a command, and waits until it has changed the file `saved` this many times, or has ended.
    fn until_saved(&self, arguments: &str, times: usize) -> Child {
        let (mut seen, started) = (self.read("saved"), Instant::now());
        let mut child = self
            .command(arguments)
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        for _ in 0..times {
            while self.read("saved") == seen && child.try_wait().unwrap().is_none() {
                if started.elapsed() > Duration::from_secs(120) {
                    child.kill().unwrap();
                    panic!("{arguments}: nothing was saved");
                }
                std::thread::sleep(Duration::from_millis(1));
            }
            seen = self.read("saved");
        }
        child
    }

    /// Kills `job` again and again, on changing threads, and compares what it then prints, and writes
    /// to `out`, with an unbroken run.
    fn survives_kills(&self, job: &str, out: &str) {
        let saving = format!("{job} --checkpoint saved --checkpoint-every 1ms");
        let mut kills = 0;
        for (round, threads) in [3, 1, 2, 1].into_iter().enumerate() {
            let seed = if round == 0 { "--seed 5" } else { "" };
            let mut child =
                self.until_saved(&format!("{saving} --threads {threads} {seed}"), 1 + round);
            child.kill().unwrap();
            kills += usize::from(!matches!(child.wait().unwrap().code(), Some(0 | 1)));
        }
        assert!(kills >= 2 || cfg!(windows), "{job} was too short to kill");
        let resumed = (
            self.result(&format!("{job} --checkpoint saved --threads 2")),
            self.read(out),
        );
        fs::remove_file(self.path("saved")).unwrap();
        assert_eq!(
            resumed,
            (
                self.result(&format!("{job} --seed 5 --threads 1")),
                self.read(out)
            )
        );
    }
}

#[test]
fn a_killed_pass_gives_the_bits_of_an_unbroken_one() {
    with_wide_model().survives_kills("logz wide.npz --base bias --runs 1700 --steps 300", "");
}

#[test]
fn a_killed_estimate_gives_the_bits_of_an_unbroken_one() {
    for method in ["ais", "smc", "pt"] {
        with_wide_model().survives_kills(
            &format!("score model.npz rows.csv --method {method} --tolerance 0.002 --effort 0.005"),
            "",
        );
    }
}

#[test]
fn killed_chains_give_the_bits_of_unbroken_ones() {
    with_wide_model().survives_kills(
        "sample wide.npz --draws 20 --thin 1500 --out draws.npy",
        "draws.npy",
    );
}

#[test]
fn finished_chains_are_extended() {
    let (sandbox, job) = (with_wide_model(), "sample model.npz --thin 3 --seed 1");
    sandbox.result(&format!(
        "{job} --draws 50 --out short.npy --checkpoint saved"
    ));
    sandbox.result(&format!(
        "{job} --draws 80 --out extended.npy --checkpoint saved"
    ));
    sandbox.result(&format!("{job} --draws 80 --out long.npy"));
    assert_eq!(
        sandbox.read("extended.npy").unwrap(),
        sandbox.read("long.npy").unwrap()
    );
    let message = sandbox.refusal(&format!(
        "{job} --draws 50 --out short.npy --checkpoint saved"
    ));
    assert!(message.contains("the checkpoint is for 80"), "{message}");
}

#[test]
fn killed_training_gives_the_bits_of_unbroken_training() {
    for flags in [
        "--epochs 3000 --valid rows.csv",
        "--epochs 1000 --method pt",
    ] {
        with_wide_model().survives_kills(
            &format!("train rows.csv --hidden 6 {flags} --out new.npz"),
            "new.npz",
        );
    }
}

#[cfg(unix)]
#[test]
fn a_signal_saves_and_stops() {
    for (signal, code) in [("-INT", 130), ("-TERM", 143)] {
        let sandbox = with_wide_model();
        let mut child = sandbox.until_saved(
            &format!("{ENDLESS} --checkpoint saved --checkpoint-every 1h"),
            1,
        );
        let at_start = sandbox.read("saved").unwrap();
        let kill = format!("kill {signal} {}", child.id());
        std::process::Command::new("sh")
            .args(["-c", &kill])
            .status()
            .unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(code));
        assert!(sandbox.read("saved").unwrap().len() > at_start.len());
    }
}

#[test]
fn the_time_limit_saves_and_a_shard_is_written_only_when_whole() {
    let sandbox = with_wide_model();
    let job = format!("{PASS} --seed 1 --shard 0/1 --out 0 --checkpoint saved");
    let report = sandbox.json(&format!("{job} --max-time 1ns"), 1);
    assert_eq!(
        (&report["stopped"], &report["checkpoint"]),
        (&true.into(), &"saved".into())
    );
    assert_eq!(sandbox.read("0"), None);
    sandbox.json(&job, 0);
    assert_eq!(
        sandbox.result("merge 0"),
        sandbox.result(&format!("{PASS} --seed 1"))
    );
}

#[cfg(unix)]
#[test]
fn a_full_disk_leaves_the_old_files_whole() {
    let sandbox = with_wide_model();
    sandbox.json(
        &format!("{PASS} --seed 1 --checkpoint saved --max-time 1ns"),
        1,
    );
    sandbox.write("old", "an earlier shard");
    let files = || {
        (
            fs::read_dir(&sandbox.0).unwrap().count(),
            sandbox.read("saved"),
            sandbox.read("old"),
        )
    };
    let before = files();
    for (flags, name) in [
        ("--checkpoint saved", "saved"),
        ("--shard 0/1 --out old", "old"),
    ] {
        // Past this limit on a file's size, a write fails as it does on a full disk.
        let script = format!("trap '' XFSZ; ulimit -f 1; exec \"$0\" {PASS} --seed 1 {flags}");
        let mut command = std::process::Command::new("sh");
        command
            .current_dir(&sandbox.0)
            .args(["-c", &script, env!("CARGO_BIN_EXE_mixwell")]);
        let output = command.output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(
            output
                .stderr
                .starts_with(format!("error: {name}: cannot be written").as_bytes())
        );
        assert_eq!(files(), before);
    }
}

#[test]
fn shards_merge_to_the_bits_of_one_run() {
    let sandbox = with_wide_model();
    sandbox.write("pair.uai", "MARKOV 2 2 2 1 2 0 1 4 1 2 0 4");
    // The second has shards of one run, and the third runs of zero weight.
    for job in [
        PASS,
        "logz wide.npz --runs 4 --steps 50",
        "logz pair.uai --base uniform --runs 50 --steps 20",
    ] {
        for index in 0..3 {
            let flags = format!(
                "--seed 9 --shard {index}/3 --out {index} --threads {}",
                index + 1
            );
            assert_eq!(
                sandbox.json(&format!("{job} {flags}"), 0)["out"],
                index.to_string()
            );
        }
        assert_eq!(
            sandbox.result("merge 2 0 1"),
            sandbox.result(&format!("{job} --seed 9"))
        );
    }
}

#[test]
fn refusals() {
    let sandbox = with_wide_model();
    sandbox.result(&format!("{PASS} --seed 1 --checkpoint saved"));
    for (name, flags) in [
        ("a", "--seed 1 --shard 0/2"),
        ("b", "--seed 1 --shard 1/2"),
        ("foreign", "--seed 2 --shard 1/2"),
    ] {
        sandbox.json(&format!("{PASS} {flags} --out {name}"), 0);
    }
    let saved = sandbox.read("saved").unwrap();
    sandbox.write("cut", &saved[..saved.len() / 2]);
    sandbox.write(
        "fewer.csv",
        "1,0,1,0,1,0,1,0,1,0,1,0\n0,0,1,0,1,0,1,0,1,0,1,1\n",
    );
    for (case, named) in [
        (
            "PASS --checkpoint saved --seed 2",
            "differs in the seed (1, not 2);",
        ),
        (
            "PASS --checkpoint saved --base uniform",
            "differs in the settings;",
        ),
        (
            "PASS --checkpoint saved --seed 1 --shard 0/2 --out c",
            "differs in the shard;",
        ),
        (
            "logz model.npz --data fewer.csv --runs 50 --steps 200 --checkpoint saved",
            "differs in the data;",
        ),
        (
            "logz wide.npz --runs 50 --steps 200 --checkpoint saved",
            "differs in the model and the data;",
        ),
        (
            "logz model.npz --checkpoint saved",
            "saved: this checkpoint is from another job",
        ),
        (
            "sample model.npz --out c.npy --checkpoint saved",
            r#"it is of "log Z", not "sampling""#,
        ),
        ("PASS --checkpoint cut", "cut: this checkpoint is damaged"),
        (
            "PASS --checkpoint model.npz",
            "model.npz: this is not a mixwell checkpoint",
        ),
        (
            "PASS --seed 1 --shard 0/2 --out rows.csv",
            "rows.csv: this is also an input",
        ),
        (
            "PASS --seed 1 --shard 0/2 --out c --checkpoint ./c",
            "c: this is also an input",
        ),
        (
            "PASS --seed 1 --shard 2/2 --out c",
            "the index must be below the count",
        ),
        (
            "PASS --seed 1 --shard 0/51 --out c",
            "50 runs are too few for 51 shards",
        ),
        ("merge a", "missing 1/2"),
        ("merge a b a", "a: shard 0/2 is repeated"),
        (
            "merge a foreign",
            "foreign: this shard is from another job than a",
        ),
        ("merge a saved", "saved: this is a checkpoint"),
        ("merge a rows.csv", "rows.csv: this is not a mixwell shard"),
    ] {
        let message = sandbox.refusal(&case.replace("PASS", PASS));
        assert!(message.contains(named), "{case}: {message}");
    }
    assert_eq!(sandbox.read("saved"), Some(saved));

    assert!(
        sandbox
            .refusal(&format!("{PASS} --shard 0/2 --out c"))
            .contains("--seed")
    );
    for flags in ["--checkpoint no/file", "--seed 1 --shard 0/2 --out no/file"] {
        assert!(
            sandbox
                .refusal(&format!("{ENDLESS} {flags}"))
                .contains("no/file: cannot be written")
        );
    }
}

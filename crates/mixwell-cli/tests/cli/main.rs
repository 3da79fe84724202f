//! Tests of the real `mixwell` process.

mod bad_input;
mod chain;
mod diagnose;
mod families;
mod fixtures;
mod frame;
mod ising;
mod long_runs;
mod rbm;

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// A folder in which the command runs, so that the paths it prints are short and fixed.
struct Sandbox(TempDir);

impl Sandbox {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    /// `mixwell` with these arguments, which are split at spaces.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mixwell"));
        command
            .current_dir(&self.0)
            .args(arguments.split_whitespace());
        command
    }

    /// What a command prints under `--json`, after checking its exit code.
    #[track_caller]
    fn json(&self, arguments: &str, code: i32) -> Value {
        let output = self.command(arguments).arg("--json").output().unwrap();
        assert_eq!(output.status.code(), Some(code), "{arguments}: {output:?}");
        serde_json::from_slice(&output.stdout).unwrap()
    }

    /// The message of a command that must end in exit code 2, with its memory capped at 4 GB on Linux.
    #[track_caller]
    fn refusal(&self, arguments: &str) -> String {
        let mut command = self.command(arguments);
        if cfg!(target_os = "linux") {
            command = Command::new("sh");
            command
                .current_dir(&self.0)
                .args(["-c", "ulimit -v 4000000 && exec \"$@\"", "sh"]);
            command
                .arg(env!("CARGO_BIN_EXE_mixwell"))
                .args(arguments.split_whitespace());
            // Each thread reserves address space, which on a large machine would fill the cap.
            command.env("RAYON_NUM_THREADS", "2");
        }
        let output = command.output().unwrap();
        assert_eq!(
            (output.status.code(), &output.stdout[..]),
            (Some(2), &[][..]),
            "{arguments}: {output:?}"
        );
        String::from_utf8(output.stderr).unwrap()
    }

    /// Pins a command's exit code and output, without its timings, in `snapshots/cli__NAME.snap`.
    fn snapshot(&self, name: &str, arguments: &str) {
        let filters = vec![
            (r"(time +)[\d.]+ s", "$1[time]"),
            (r#""seconds":[\d.e-]+"#, r#""seconds":[time]"#),
            (r"mixwell\.exe", "mixwell"),
        ];
        insta::with_settings!({ filters => filters }, {
            insta_cmd::assert_cmd_snapshot!(name, self.command(arguments));
        });
    }
}

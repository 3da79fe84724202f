//! What holds for every command.

use std::io::{self, Write};
use std::process::Stdio;

use crate::Sandbox;
use crate::rbm::with_wide_model;

fn help(arguments: &str) -> String {
    String::from_utf8(
        Sandbox::new()
            .command(arguments)
            .arg("--help")
            .output()
            .unwrap()
            .stdout,
    )
    .unwrap()
}

fn subcommands(help: &str) -> Vec<&str> {
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    listed
        .filter_map(|line| line.split_whitespace().next())
        .filter(|name| *name != "help")
        .collect()
}

#[test]
fn every_command_has_an_example_and_completes() {
    let script = Sandbox::new().json("completions bash", 0)["script"].to_string();
    let mut pending = vec![String::new()];
    assert!(subcommands(&help("")).contains(&"logz"));
    while let Some(command) = pending.pop() {
        let help = help(&command);
        let below = subcommands(&help);
        assert!(
            !below.is_empty() || help.contains(&format!("\n  mixwell{command}")),
            "{command}"
        );
        assert!(below.iter().all(|name| script.contains(name)));
        pending.extend(below.iter().map(|name| format!("{command} {name}")));
    }
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    let output = Sandbox::new()
        .command("completions zsh")
        .stdout(writer)
        .output()
        .unwrap();
    assert_eq!(
        (output.status.code(), &output.stderr[..]),
        (Some(0), &[][..])
    );
}

#[test]
fn the_time_limit_gives_a_null_with_its_reason() {
    let report =
        with_wide_model().json("logz wide.npz --runs 64 --steps 5000000 --max-time 50ms", 1);
    assert!(report["log_z"].is_null() && report["reliable"] == false);
    assert!(report["warnings"][0].as_str().unwrap().contains("stopped"));
}

#[cfg(unix)]
#[test]
fn a_signal_stops_training_and_leaves_the_old_model() {
    for (signal, code) in [("-INT", 130), ("-TERM", 143)] {
        let sandbox = Sandbox::new();
        sandbox.write("model.npz", "old");
        let mut command =
            sandbox.command("train /dev/stdin --hidden 8 --epochs 100000000 --out model.npz");
        let mut child = command
            .stdin(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        // This is more than a pipe holds, so once it is written the program is listening.
        child
            .stdin
            .take()
            .unwrap()
            .write_all("1,0,1\n".repeat(200_000).as_bytes())
            .unwrap();
        std::thread::sleep(std::time::Duration::from_millis(200));
        let kill = format!("kill {signal} {}", child.id());
        assert!(
            std::process::Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
        assert_eq!(child.wait().unwrap().code(), Some(code));
        assert_eq!(std::fs::read(sandbox.path("model.npz")).unwrap(), b"old");
    }
}

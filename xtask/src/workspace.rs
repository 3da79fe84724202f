//! The workspace's folders, and running Cargo and other programs.

use std::env;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use cargo_metadata::{Message, MetadataCommand, Package};

pub(crate) struct Workspace {
    pub(crate) root: PathBuf,
    pub(crate) target: PathBuf,
    pub(crate) packages: Vec<Package>,
}

impl Workspace {
    /// The workspace around the current folder.
    pub(crate) fn find() -> Result<Self> {
        let metadata = MetadataCommand::new().no_deps().exec()?;
        Ok(Self {
            root: metadata.workspace_root.into(),
            target: metadata.target_directory.into(),
            packages: metadata.packages,
        })
    }

    /// `cargo ARGS`, in the root.
    pub(crate) fn cargo(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        command.args(args).current_dir(&self.root);
        command
    }

    /// Builds in release mode, and returns the program that the target `name` became.
    pub(crate) fn build(&self, name: &str, args: &[&str]) -> Result<PathBuf> {
        let mut cargo = self.cargo(&[
            "build",
            "--release",
            "--message-format=json-render-diagnostics",
        ]);
        let messages = read(cargo.args(args).stderr(Stdio::inherit()))?;
        Message::parse_stream(messages.as_bytes())
            .find_map(|message| match message {
                Ok(Message::CompilerArtifact(built)) if built.target.name == name => {
                    built.executable
                }
                _ => None,
            })
            .map(PathBuf::from)
            .with_context(|| format!("{cargo:?} built no program named {name}"))
    }
}

/// Runs `command` to success, and lets its output through.
pub(crate) fn run(command: &mut Command) -> Result<()> {
    let status = command
        .status()
        .with_context(|| format!("cannot start {command:?}"))?;
    ensure!(
        status.success(),
        "{} failed: {status}",
        command.get_program().display()
    );
    Ok(())
}

/// Runs `command` to success and returns what it printed. Its complaints show only if it fails.
pub(crate) fn read(command: &mut Command) -> Result<String> {
    let output = command
        .output()
        .with_context(|| format!("cannot start {command:?}"))?;
    let complaints = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "{command:?} failed: {}\n{complaints}",
        output.status
    );
    Ok(String::from_utf8(output.stdout)?)
}

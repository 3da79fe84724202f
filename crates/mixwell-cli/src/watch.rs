//! The observer of long work: a progress bar, signals and a time limit.

use std::io::{self, IsTerminal};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Instant;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use mixwell::{Observer, Progress};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// Ctrl-C and SIGTERM. The first one during watched work lets that work stop cleanly; any other
/// ends the program at once.
pub(crate) struct Signals {
    exit_code: Arc<AtomicUsize>,
    exit_at_once: Arc<AtomicBool>,
}

impl Default for Signals {
    fn default() -> Self {
        Self {
            exit_code: Arc::default(),
            exit_at_once: Arc::new(true.into()),
        }
    }
}

impl Signals {
    pub(crate) fn listen(&self) -> io::Result<()> {
        for signal in [SIGINT, SIGTERM] {
            let code = 128 + signal;
            // These run in order, so the last arms the first for the next signal.
            flag::register_conditional_shutdown(signal, code, self.exit_at_once.clone())?;
            flag::register_usize(signal, self.exit_code.clone(), code as usize)?;
            flag::register(signal, self.exit_at_once.clone())?;
        }
        Ok(())
    }

    /// The exit code of the signal that has arrived, if one has.
    pub(crate) fn exit_code(&self) -> Option<u8> {
        Some(self.exit_code.load(SeqCst) as u8).filter(|&code| code != 0)
    }
}

/// Made by [`Session::watch`](crate::session::Session::watch). Dropping it clears the bar.
pub(crate) struct Watch<'a> {
    signals: &'a Signals,
    deadline: Option<Instant>,
    bar: Option<ProgressBar>,
}

impl<'a> Watch<'a> {
    pub(crate) fn new(signals: &'a Signals, deadline: Option<Instant>, quiet: bool) -> Self {
        signals.exit_at_once.store(false, SeqCst);
        let bar = (!quiet && io::stderr().is_terminal()).then(|| {
            let style =
                ProgressStyle::with_template("{msg} [{wide_bar}] {percent:>3}%, {eta} left")
                    .expect("the template is valid")
                    .progress_chars("=> ");
            ProgressBar::no_length()
                .with_style(style)
                .with_finish(ProgressFinish::AndClear)
        });
        Self {
            signals,
            deadline,
            bar,
        }
    }
}

impl Observer for Watch<'_> {
    fn observe(&self, progress: Progress<'_>) -> ControlFlow<()> {
        if let Some(bar) = &self.bar {
            if bar.length() != Some(progress.total) || bar.message() != progress.stage {
                bar.reset();
                bar.set_length(progress.total);
                bar.set_message(progress.stage.to_owned());
            }
            bar.set_position(progress.done);
        }
        let is_late = self
            .deadline
            .is_some_and(|deadline| Instant::now() >= deadline);
        match is_late || self.signals.exit_code().is_some() {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        self.signals.exit_at_once.store(true, SeqCst);
    }
}

//! Training with a checkpoint.

use mixwell_core::{Observer, Result};
use mixwell_ebm::Data;
use mixwell_io::{Checkpoint, Fingerprint};

use super::{Fit, Settings, Trained};

/// As [`train`](super::train), continuing from `checkpoint` if it exists, and saving to it.
pub fn train_with_checkpoint<'d>(
    data: impl Into<Data<'d>>,
    valid: Option<Data<'_>>,
    settings: impl Into<Settings>,
    seed: u64,
    checkpoint: &Checkpoint,
    observer: &dyn Observer,
) -> Result<Trained> {
    let (data, settings) = (data.into(), settings.into());
    let mut job = Fingerprint::new("training", seed).with("settings", &settings)?;
    for (name, rows) in [("data", Some(data)), ("validation data", valid)] {
        job = match rows {
            Some(Data::Bits(rows)) => job.with(name, rows)?,
            Some(Data::Reals(rows)) => job.with(name, rows)?,
            None => job,
        };
    }
    let mut fit = match checkpoint.load(&job)? {
        Some(fit) => fit,
        None => Fit::new(data, valid, settings, seed)?,
    };
    let run = |fit: &mut Fit, observer: &dyn Observer| fit.run(data, valid, observer);
    checkpoint.run(&job, &mut fit, run, observer)?;
    fit.finish()
}

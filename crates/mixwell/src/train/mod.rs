//! Training an RBM under watch: held-out estimates, early stopping and a tempered negative phase.

mod check;
mod negative;
#[cfg(feature = "io")]
mod saved;

use mixwell_anneal::Reason;
use mixwell_core::rand::seq::SliceRandom;
use mixwell_core::{Error, Estimate, Observer, Progress, Result, Seed};
use mixwell_ebm::rbm::{Method, Trainer, Training, TypedRbm};
use mixwell_ebm::{Data, Examples, RealData};
use serde::{Deserialize, Serialize};

use crate::logz::{self, log_z};
use crate::score::log_likelihood;
pub use check::Check;
use negative::Negative;
pub use negative::TemperedPhase;
#[cfg(feature = "io")]
pub use saved::train_with_checkpoint;

/// Trains an RBM on `data` to the end. See [`Fit`].
///
/// ```
/// use mixwell::ebm::{BinaryData, rbm::Training};
/// use mixwell::{Silent, train::train};
///
/// let data = BinaryData::from_fn(200, 8, |row, column| (row % 2 == 0) == (column < 4));
/// let trained = train(&data, None, Training::new(4), 7, &Silent)?;
/// // Independent bits would score -5.5.
/// assert!(trained.log_likelihood(&data, 7, &Silent)?.value > -1.5);
/// # Ok::<(), mixwell::Error>(())
/// ```
pub fn train<'d>(
    data: impl Into<Data<'d>>,
    valid: Option<Data<'_>>,
    settings: impl Into<Settings>,
    seed: impl Into<Seed>,
    observer: &dyn Observer,
) -> Result<Trained> {
    let data = data.into();
    let mut fit = Fit::new(data, valid, settings, seed)?;
    fit.run(data, valid, observer)?;
    fit.finish()
}

/// The settings of a [`Fit`]. A [`Training`] converts into them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    training: Training,
    rungs: Option<usize>,
}

impl Settings {
    /// Training as `training` says, by block Gibbs.
    pub fn new(training: Training) -> Self {
        Self {
            training,
            rungs: None,
        }
    }

    /// Makes the negative phase a [`TemperedPhase`] of this many rungs.
    pub fn tempered(self, rungs: usize) -> Self {
        Self {
            training: self.training.method(Method::Pcd).reweighting(false),
            rungs: Some(rungs),
        }
    }
}

impl From<Training> for Settings {
    fn from(training: Training) -> Self {
        Self::new(training)
    }
}

/// A [`Trainer`] that is checked against held-out rows twenty times. It can be stopped, saved and
/// continued, and its observer's stage shows the latest [`Check`].
///
/// If the epochs are set, it runs exactly those on all the rows, and checks only if it is given
/// validation rows. If not, it holds out a tenth of the rows (at most 1,000, and none of fewer than
/// 200) unless it is given others, winds down once three checks in a row show overfitting, and ends
/// with the last model unless an earlier one was clearly better.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fit {
    trainer: Trainer<Negative>,
    seed: Seed,
    /// The rows of the data.
    rows: usize,
    /// How many of them are kept out of training.
    held_out: usize,
    epochs_per_check: u64,
    stops_early: bool,
    checks: Vec<Check>,
    best: Option<(Check, TypedRbm)>,
}

impl Fit {
    /// A run on `data`, to be checked against `valid` if that is given.
    pub fn new<'d>(
        data: impl Into<Data<'d>>,
        valid: Option<Data<'_>>,
        settings: impl Into<Settings>,
        seed: impl Into<Seed>,
    ) -> Result<Self> {
        let (data, Settings { training, rungs }, seed) =
            (data.into(), settings.into(), seed.into());
        let (rows, stops_early) = (data.rows(), training.fixed_epochs().is_none());
        let held_out = if stops_early && valid.is_none() && rows >= 200 {
            (rows / 10).min(1000)
        } else {
            0
        };
        let negative = match rungs {
            Some(rungs) => Negative::Tempered(TemperedPhase::new(rungs)?),
            None => Negative::Gibbs(Box::default()),
        };
        let parts = split(data, held_out, seed);
        let kept = parts.as_ref().map_or(data, |[kept, _]| kept.into());
        let trainer = Trainer::with_negative_phase(kept, negative, training, seed)?;
        if let Some(rows) = valid.or(parts.as_ref().map(|_| data)) {
            trainer.model()?.check_data(rows)?;
        }
        Ok(Self {
            epochs_per_check: trainer.epochs().div_ceil(20),
            trainer,
            seed,
            rows,
            held_out,
            stops_early,
            checks: Vec::new(),
            best: None,
        })
    }

    /// Trains to the end, on the rows that it was started with.
    pub fn run<'d>(
        &mut self,
        data: impl Into<Data<'d>>,
        valid: Option<Data<'_>>,
        observer: &dyn Observer,
    ) -> Result<()> {
        let data = data.into();
        if data.rows() != self.rows {
            let problem = format!(
                "{} rows, but training began with {}",
                data.rows(),
                self.rows
            );
            return Err(Error::invalid("data", problem));
        }
        let parts = split(data, self.held_out, self.seed);
        let [kept, held_out] = match (&parts, valid) {
            (Some([kept, held_out]), _) => [kept.into(), held_out.into()],
            (None, Some(valid)) => [data, valid],
            (None, None) => return self.trainer.run(data, observer),
        };
        loop {
            let checked = self.checks.last().map_or(0, |check| check.epoch);
            if checked == self.trainer.epochs() {
                return Ok(());
            }
            let stage = self.checks.last().map_or("training".into(), |check| {
                format!(
                    "training: held-out log likelihood about {:.2}",
                    check.held_out
                )
            });
            let named = |progress: Progress<'_>| observer.observe(progress.in_stage(&stage));
            self.trainer
                .run_to(kept, checked + self.epochs_per_check, &named)?;
            self.check([kept, held_out], observer)?;
        }
    }

    fn check(&mut self, data: [Data<'_>; 2], observer: &dyn Observer) -> Result<()> {
        const SHARE_OF_WORK: f64 = 0.05;
        let (model, epoch) = (self.trainer.model()?, self.trainer.epochs_done());
        let sweeps = SHARE_OF_WORK * self.trainer.sweeps_per_epoch() * self.epochs_per_check as f64;
        let named =
            |progress: Progress<'_>| observer.observe(progress.in_stage("checking held-out rows"));
        let check = Check::make(
            (&model, epoch),
            data,
            (self.trainer.base(), sweeps),
            self.seed.child("checks"),
            &named,
        )?;
        self.checks.push(check);
        match (&self.best, self.checks.last_chunk::<3>()) {
            _ if !self.stops_early => {}
            (Some((best, _)), Some(last))
                if last
                    .iter()
                    .all(|later| later.epoch > best.epoch && best.is_overfitted_by(later)) =>
            {
                self.trainer.wind_down(self.epochs_per_check);
            }
            (Some((best, _)), _) if best.held_out >= check.held_out => {}
            _ => self.best = Some((check, model)),
        }
        Ok(())
    }

    /// The model so far, and how it came about.
    pub fn finish(self) -> Result<Trained> {
        let (check, model) = match (self.best, self.checks.last()) {
            (Some((best, model)), Some(last)) if best.beats(last) => (Some(best), model),
            (_, last) => (last.copied(), self.trainer.model()?),
        };
        Ok(Trained {
            model,
            epochs: self.trainer.epochs_done(),
            held_out_rows: self.held_out,
            check,
            checks: self.checks,
            chains: self.trainer.chains()?,
        })
    }
}

/// The rows to train on and `held_out` others, chosen at random; nothing if there are no others.
fn split(data: Data<'_>, held_out: usize, seed: Seed) -> Option<[Examples; 2]> {
    (held_out > 0).then(|| {
        let mut order: Vec<usize> = (0..data.rows()).collect();
        order.shuffle(&mut seed.child("held out").stream(0));
        [&order[held_out..], &order[..held_out]].map(|rows| data.select(rows.iter().copied()))
    })
}

/// The outcome of a [`Fit`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trained {
    /// The model.
    pub model: TypedRbm,
    /// The epochs that were run.
    pub epochs: u64,
    /// How many rows of the data were kept out of training.
    pub held_out_rows: usize,
    /// The check that goes with `model`, which says its epoch.
    pub check: Option<Check>,
    /// Every check, in order.
    pub checks: Vec<Check>,
    /// Where the chains were at the end.
    pub chains: RealData,
}

impl Trained {
    /// The mean log likelihood of `data`, with the interval and verdict of [`log_z`].
    pub fn log_likelihood<'d>(
        &self,
        data: impl Into<Data<'d>>,
        seed: impl Into<Seed>,
        observer: &dyn Observer,
    ) -> Result<Estimate<Reason>> {
        let log_z = log_z(&self.model, None, &logz::Settings::new(), seed, observer)?;
        log_likelihood(&self.model, data, &log_z.log_z)
    }
}

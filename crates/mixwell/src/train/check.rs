//! Quick estimates of the likelihood during training, and what to conclude from them.

use mixwell_anneal::{Schedule, ais};
use mixwell_core::{Estimate, Observer, Result, Seed};
use mixwell_ebm::Data;
use mixwell_ebm::rbm::{BaseRates, BlockGibbs, RbmPath, TypedRbm};
use serde::{Deserialize, Serialize};

/// The mean log likelihood of a model in training.
///
/// Unless it is exact it rests on one short pass of annealing, which nothing checks and which tends to
/// flatter a model. It is for steering, not for reporting.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Check {
    /// The epochs done.
    pub epoch: u64,
    /// Over up to 2,000 held-out rows.
    pub held_out: f64,
    /// Over up to 2,000 training rows.
    pub training: f64,
    /// The standard error of the log Z in both; zero if that was enumerated.
    pub std_error: f64,
}

impl Check {
    /// Anneals from `base` for about `sweeps` sweeps in all, unless enumeration is quick.
    pub(super) fn make(
        (model, epoch): (&TypedRbm, u64),
        [training, held_out]: [Data<'_>; 2],
        (base, sweeps): (&BaseRates, f64),
        seed: Seed,
        observer: &dyn Observer,
    ) -> Result<Self> {
        const RUNS: u64 = 64;
        let log_z = if model.enumeration_seconds() < 0.1 {
            Estimate::exact(model.exact_log_z(observer)?)
        } else {
            let path = match model.as_binary() {
                Ok(rbm) => RbmPath::rounded(rbm, base)?,
                Err(_) => RbmPath::typed(model, base)?,
            };
            let schedule = Schedule::linear(((sweeps / RUNS as f64) as usize).clamp(200, 5000))?;
            ais(
                &path,
                &BlockGibbs::default(),
                schedule,
                RUNS,
                seed.nth(epoch),
                observer,
            )?
            .log_z
        };
        let score = |data: Data<'_>| {
            let rows = data.select((0..data.rows()).step_by(data.rows().div_ceil(2000)));
            model
                .mean_log_marginal(&rows)
                .map(|mean| mean - log_z.value)
        };
        Ok(Self {
            epoch,
            held_out: score(held_out)?,
            training: score(training)?,
            std_error: log_z.std_error,
        })
    }

    /// Whether this model is better on held-out rows by more than the errors of log Z can explain.
    pub(super) fn beats(&self, other: &Self) -> bool {
        self.held_out - other.held_out > 2.0 * self.std_error.hypot(other.std_error)
    }

    /// Whether a `later` model fits the training rows better than this one, and others worse.
    pub(super) fn is_overfitted_by(&self, later: &Self) -> bool {
        self.beats(later) && later.training > self.training
    }
}

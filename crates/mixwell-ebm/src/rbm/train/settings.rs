//! The settings of training, and their defaults.

use mixwell_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::Data;
use crate::rbm::{Hidden, Visible};

/// Where the chains that estimate the model's statistics start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Method {
    /// Contrastive divergence (Hinton 2002): at each batch of data.
    Cd,
    /// Persistent contrastive divergence (Tieleman 2008): where they last stopped.
    #[default]
    Pcd,
}

/// How a gradient becomes a step.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Optimizer {
    /// The rate times a moving average of gradients that keeps this share of its past, from 0 up to
    /// but not including 1. With 0 it is plain gradient ascent.
    Momentum(f64),
    /// Adam (Kingma and Ba 2015), whose steps are about the rate in size whatever the gradient.
    Adam,
}

/// Settings for a [`Trainer`](super::Trainer). Those left unset follow from the data's size.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Training {
    hidden: usize,
    visible_type: Visible,
    hidden_type: Hidden,
    method: Method,
    gibbs_steps: usize,
    batch: usize,
    epochs: Option<u64>,
    optimizer: Option<Optimizer>,
    learning_rate: Option<f64>,
    weight_decay: Option<f64>,
    centring: bool,
    reweighting: bool,
}

/// [`Training`] for one data set, checked and with nothing left unset.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Plan {
    /// The rows and columns of the data.
    pub(super) shape: [usize; 2],
    pub(super) hidden: usize,
    pub(super) hidden_type: Hidden,
    pub(super) method: Method,
    pub(super) gibbs_steps: usize,
    pub(super) batch: usize,
    pub(super) epochs: u64,
    pub(super) optimizer: Optimizer,
    pub(super) learning_rate: f64,
    pub(super) weight_decay: f64,
    pub(super) centring: bool,
    pub(super) reweighting: bool,
}

impl Training {
    /// The most weights, and the most pairs of a row in a batch and a unit.
    pub const MAX_SIZE: usize = 1 << 28;

    /// The defaults, for a binary model with `hidden` hidden units.
    pub fn new(hidden: usize) -> Self {
        Self {
            hidden,
            visible_type: Visible::Binary,
            hidden_type: Hidden::Binary,
            method: Method::Pcd,
            gibbs_steps: 8,
            batch: 100,
            epochs: None,
            optimizer: None,
            learning_rate: None,
            weight_decay: None,
            centring: true,
            reweighting: true,
        }
    }

    /// Sets the types of unit. Gaussian ones start at the deviations given, and learn smaller ones.
    pub fn units(self, visible_type: Visible, hidden_type: Hidden) -> Self {
        Self {
            visible_type,
            hidden_type,
            ..self
        }
    }

    /// Sets the method.
    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// Sets the steps that the chains make for each batch. The default is 8.
    pub fn gibbs_steps(self, gibbs_steps: usize) -> Self {
        Self {
            gibbs_steps,
            ..self
        }
    }

    /// Sets the rows in a batch, which is also the number of chains. The default is 100.
    pub fn batch(self, batch: usize) -> Self {
        Self { batch, ..self }
    }

    /// Sets the passes over the data. By default they make about 50,000 batches, but are at most 2,000.
    pub fn epochs(self, epochs: u64) -> Self {
        Self {
            epochs: Some(epochs),
            ..self
        }
    }

    /// The passes over the data, if they have been set.
    pub fn fixed_epochs(&self) -> Option<u64> {
        self.epochs
    }

    /// Sets the optimizer. The default is Adam, but a learning rate that is set for discrete units is
    /// taken as papers give it: as that of plain ascent.
    pub fn optimizer(self, optimizer: Optimizer) -> Self {
        Self {
            optimizer: Some(optimizer),
            ..self
        }
    }

    /// Sets the first learning rate. It falls in a straight line to zero.
    pub fn learning_rate(self, learning_rate: f64) -> Self {
        Self {
            learning_rate: Some(learning_rate),
            ..self
        }
    }

    /// Takes `weight_decay / 2` times the sum of squared weights from the mean log likelihood.
    pub fn weight_decay(self, weight_decay: f64) -> Self {
        Self {
            weight_decay: Some(weight_decay),
            ..self
        }
    }

    /// Sets whether the gradient is taken about the units' means, as it is by default.
    pub fn centring(self, centring: bool) -> Self {
        Self { centring, ..self }
    }

    /// Sets whether persistent chains carry importance weights, as they do by default.
    pub fn reweighting(self, reweighting: bool) -> Self {
        Self {
            reweighting,
            ..self
        }
    }

    pub(super) fn plan(self, data: Data<'_>, states_per_chain: usize) -> Result<(Plan, Visible)> {
        let (rows, hidden, visible) = (data.rows(), self.hidden, self.visible_type);
        let codes = data.columns().saturating_mul(visible.codes_per_variable());
        visible.check(codes)?;
        visible.check_data(data, data.columns())?;
        check_count(
            "number of columns",
            codes as u64,
            Self::MAX_SIZE as u64 / 64,
        )?;
        // Each layer is padded to whole vectors.
        let padded = |units: usize| units.next_multiple_of(64);
        check_count(
            "number of hidden units",
            hidden as u64,
            (Self::MAX_SIZE / padded(codes)) as u64,
        )?;
        let (batch, units) = (self.batch.min(rows), padded(codes) + padded(hidden));
        check_count("batch size", batch as u64, (Self::MAX_SIZE / units) as u64)?;
        check_count("number of Gibbs steps", self.gibbs_steps as u64, 1 << 20)?;
        let epochs = self
            .epochs
            .unwrap_or(50_000u64.div_ceil(rows.div_ceil(batch) as u64).min(2000));
        check_count("number of epochs", epochs, 1 << 30)?;
        let per_chain = 2000.0 + units as f64 * (40.0 + 8.0 * states_per_chain as f64);
        check_memory(48.0 * (padded(codes) * padded(hidden)) as f64 + batch as f64 * per_chain)?;

        let optimizer = self.optimizer.unwrap_or(match self.learning_rate {
            Some(_) if !visible.is_real() => Optimizer::Momentum(0.0),
            _ => Optimizer::Adam,
        });
        // The curvature of the likelihood grows with both layers.
        let size = ((data.columns() * hidden) as f64).sqrt().sqrt().max(4.0);
        let learning_rate = self.learning_rate.unwrap_or(match optimizer {
            Optimizer::Momentum(_) => 1.0 / size,
            Optimizer::Adam => 0.15 / size,
        });
        // A normal prior on each weight, with variance 4 / sqrt(hidden). It is up to eight times as
        // tight where a wide data set has fewer than 64 rows for each variable.
        let (variables, count) = (data.columns() as f64, rows as f64);
        let scarcity = (64.0 * variables / count).min(variables / 20.0);
        let prior = 0.25 * (hidden as f64).sqrt() * scarcity.clamp(1.0, 8.0) / count;
        let weight_decay = self.weight_decay.unwrap_or(prior.min(0.025));
        check_number(
            "learning rate",
            learning_rate,
            f64::MIN_POSITIVE..1e3,
            "above 0 and below 1,000",
        )?;
        check_number(
            "weight decay",
            weight_decay,
            0.0..1e3,
            "at least 0 and below 1,000",
        )?;
        if let Optimizer::Momentum(momentum) = optimizer {
            check_number("momentum", momentum, 0.0..1.0, "at least 0 and below 1")?;
        }
        let plan = Plan {
            shape: [rows, data.columns()],
            hidden,
            hidden_type: self.hidden_type,
            method: self.method,
            gibbs_steps: self.gibbs_steps,
            batch,
            epochs,
            optimizer,
            learning_rate,
            weight_decay,
            centring: self.centring,
            reweighting: self.reweighting && self.method == Method::Pcd,
        };
        Ok((plan, visible))
    }
}

impl Plan {
    pub(super) fn updates_per_epoch(&self) -> u64 {
        self.shape[0].div_ceil(self.batch) as u64
    }
}

fn check_count(name: &'static str, value: u64, most: u64) -> Result<()> {
    match (1..=most).contains(&value) {
        true => Ok(()),
        false => Err(Error::invalid(
            name,
            format!("{value} is not between 1 and {most}"),
        )),
    }
}

fn check_number(
    name: &'static str,
    value: f64,
    range: std::ops::Range<f64>,
    expected: &str,
) -> Result<()> {
    match range.contains(&value) {
        true => Ok(()),
        false => Err(Error::invalid(name, format!("{value} is not {expected}"))),
    }
}

/// Asks for all the memory at once, where a refusal is an error and not an abort.
fn check_memory(bytes: f64) -> Result<()> {
    let mut probe = Vec::<u8>::new();
    let outcome = probe.try_reserve_exact(bytes as usize);
    std::hint::black_box(&probe);
    outcome.map_err(|_| {
        let problem = format!(
            "training needs about {:.0} MB, which is not to be had",
            bytes / 1e6
        );
        Error::invalid("size of model or batch", problem)
    })
}

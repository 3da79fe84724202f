//! Training by contrastive divergence.

use mixwell_core::{Error, Kernel, Observer, Result, Seed, Streams, Tracker};
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::{BaseRates, BlockGibbs, RbmPath, RbmState};
use crate::{BinaryData, Rbm};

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

/// Settings for a [`Trainer`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Training {
    hidden: usize,
    method: Method,
    gibbs_steps: usize,
    batch: usize,
    epochs: u64,
    learning_rate: f64,
}

impl Training {
    /// The defaults, for a model with `hidden` hidden units.
    pub fn new(hidden: usize) -> Self {
        Self {
            hidden,
            method: Method::Pcd,
            gibbs_steps: 5,
            batch: 100,
            epochs: 50,
            learning_rate: 0.2,
        }
    }

    /// Sets the method.
    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// Sets the sweeps that the chains make for each batch.
    pub fn gibbs_steps(self, gibbs_steps: usize) -> Self {
        Self {
            gibbs_steps,
            ..self
        }
    }

    /// Sets the rows in a batch, which is also the number of chains.
    pub fn batch(self, batch: usize) -> Self {
        Self { batch, ..self }
    }

    /// Sets the passes over the data.
    pub fn epochs(self, epochs: u64) -> Self {
        Self { epochs, ..self }
    }

    /// Sets the first learning rate. It falls in a straight line to zero.
    pub fn learning_rate(self, learning_rate: f64) -> Self {
        Self {
            learning_rate,
            ..self
        }
    }

    fn check(&self, data: &BinaryData) -> Result<()> {
        let most_hidden = (1 << 28) / data.columns().max(1);
        for (name, value, most) in [
            ("number of rows", data.rows() as u64, u64::from(u32::MAX)),
            (
                "number of hidden units",
                self.hidden as u64,
                most_hidden as u64,
            ),
            ("number of Gibbs steps", self.gibbs_steps as u64, 1 << 20),
            ("batch size", self.batch as u64, u64::from(u32::MAX)),
            ("number of epochs", self.epochs, 1 << 30),
        ] {
            if !(1..=most).contains(&value) {
                return Err(Error::invalid(
                    name,
                    format!("{value} is not between 1 and {most}"),
                ));
            }
        }
        match self.learning_rate > 0.0 && self.learning_rate.is_finite() {
            true => Ok(()),
            false => Err(Error::invalid(
                "learning rate",
                "it must be positive and finite",
            )),
        }
    }
}

/// A training run, which can be stopped, saved and continued.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trainer {
    settings: Training,
    seed: Seed,
    rbm: Rbm,
    chains: BinaryData,
    streams: Streams,
    updates: u64,
}

impl Trainer {
    /// Starts from small random weights and the data's base rates.
    pub fn new(data: &BinaryData, settings: Training, seed: impl Into<Seed>) -> Result<Self> {
        settings.check(data)?;
        let seed = seed.into().child("training");
        let mut weights = vec![0.0; data.columns() * settings.hidden];
        seed.child("weights").stream(0).fill_normal(&mut weights);
        weights.iter_mut().for_each(|weight| *weight *= 0.01);
        let rbm = Rbm::new(
            weights,
            BaseRates::data(data).log_odds().to_vec(),
            vec![0.0; settings.hidden],
        )?;
        let lanes = settings.batch.min(data.rows());
        let streams = seed.child("chain").streams(0..lanes as u64)?;
        Ok(Self {
            settings,
            seed,
            rbm,
            chains: data.select(0..lanes),
            streams,
            updates: 0,
        })
    }

    /// The model as it stands.
    pub fn rbm(&self) -> &Rbm {
        &self.rbm
    }

    /// Trains to the end on the `data` that it was started with.
    pub fn run(&mut self, data: &BinaryData, observer: &dyn Observer) -> Result<()> {
        self.rbm.check_visible(data.columns())?;
        let batch = self.chains.rows();
        let per_epoch = data.rows().div_ceil(batch) as u64;
        let total = per_epoch * self.settings.epochs;
        let tracker = Tracker::new(observer, "training", self.updates, total);
        let (mut order, mut kernel) = (Vec::new(), BlockGibbs::default());
        tracker.in_pieces(self.updates..total, 1, |updates| {
            for update in updates {
                if order.is_empty() || update % per_epoch == 0 {
                    order = (0..data.rows()).collect();
                    order.shuffle(&mut self.seed.child("order").stream(update / per_epoch));
                }
                // The last batch of an epoch is filled up from the first.
                let first = (update % per_epoch) as usize * batch;
                let rows = data.select((first..first + batch).map(|at| order[at % order.len()]));
                let rate = self.settings.learning_rate * (1.0 - update as f64 / total as f64);
                self.update(rows, rate, &mut kernel)?;
                self.updates = update + 1;
            }
            Ok(())
        })
    }

    fn update(&mut self, rows: BinaryData, rate: f64, kernel: &mut BlockGibbs) -> Result<()> {
        let path = RbmPath::rounded(&self.rbm, &BaseRates::bias(&self.rbm))?;
        let data = path.state(rows)?;
        let mut chains = match self.settings.method {
            Method::Cd => data.clone(),
            Method::Pcd => path.state(self.chains.clone())?,
        };
        for _ in 0..self.settings.gibbs_steps {
            kernel.step(&path, &mut chains, &mut self.streams)?;
        }
        let hidden_means = |state: &RbmState| {
            let mut means = vec![0.0; state.visible.rows() * self.settings.hidden];
            path.prepared.couplings[0]
                .hidden
                .means(&state.sums[0], &mut means);
            means
        };
        let (data_means, chain_means) = (hidden_means(&data), hidden_means(&chains));
        drop(path);
        let rate = rate / data.visible.rows() as f64;
        self.add_statistics(&data.visible, &data_means, rate);
        self.add_statistics(&chains.visible, &chain_means, -rate);
        self.chains = chains.visible;
        Ok(())
    }

    fn add_statistics(&mut self, visible: &BinaryData, hidden_means: &[f32], rate: f64) {
        let hidden = self.settings.hidden;
        let add = |sums: &mut [f64], means: &[f32]| {
            sums.iter_mut()
                .zip(means)
                .for_each(|(sum, &mean)| *sum += rate * f64::from(mean));
        };
        for (row, means) in visible.iter().zip(hidden_means.chunks(hidden)) {
            add(&mut self.rbm.hidden_bias, means);
            for unit in row.ones() {
                self.rbm.visible_bias[unit] += rate;
                add(&mut self.rbm.weights[unit * hidden..], means);
            }
        }
    }
}

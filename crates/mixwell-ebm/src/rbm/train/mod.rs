//! Training by stochastic gradient ascent on the likelihood.

mod ascent;
mod gradient;
mod parameters;
mod phases;
mod settings;

use mixwell_core::{Error, Observer, Result, Seed, Tracker};
use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{BaseRates, BlockGibbs, TypedRbm};
use crate::{Data, Rbm, RealData};
use ascent::Rule;
use parameters::Parameters;
pub use phases::NegativePhase;
use phases::{Block, weighted_rows};
use settings::Plan;
pub use settings::{Method, Optimizer, Training};

/// A training run, which can be stopped, saved and continued.
///
/// Each update steps along `<x h'>_data - <x h'>_model`, with the first mean over a batch and the
/// second over as many chains, both taken about the units' means (Melchior, Fischer and Wiskott
/// 2016). Rows are shuffled for each epoch. An update costs the chains' sweeps and about three more.
/// The model is a function of the data, the settings and the seed, on any number of threads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trainer<N = BlockGibbs> {
    plan: Plan,
    seed: Seed,
    parameters: Parameters,
    blocks: Vec<Block<N>>,
    updates: u64,
    /// The learning rate falls by this in each update, to reach zero at the end.
    rate_slope: f64,
}

impl Trainer {
    /// Starts from small random weights and the data's base rates, with chains moved by block Gibbs.
    pub fn new<'d>(
        data: impl Into<Data<'d>>,
        settings: Training,
        seed: impl Into<Seed>,
    ) -> Result<Self> {
        Self::with_negative_phase(data, BlockGibbs::default(), settings, seed)
    }
}

impl<N: NegativePhase> Trainer<N> {
    /// The same with chains moved by `mover`, such as any kernel of an [`RbmPath`](super::RbmPath).
    pub fn with_negative_phase<'d>(
        data: impl Into<Data<'d>>,
        mover: N,
        settings: Training,
        seed: impl Into<Seed>,
    ) -> Result<Self> {
        let (data, seed) = (data.into(), seed.into().child("training"));
        let (plan, visible) = settings.plan(data, mover.states_per_chain())?;
        let code_means = visible.code_means(data);
        let mut trainer = Self {
            parameters: Parameters::new(visible, &code_means, &plan, seed),
            rate_slope: plan.learning_rate / (plan.epochs * plan.updates_per_epoch()) as f64,
            plan,
            seed,
            blocks: Vec::new(),
            updates: 0,
        };
        // Lanes share work, so blocks are cut only to feed threads, and never very small.
        let (batch, path) = (trainer.plan.batch, trainer.parameters.path()?);
        let threads = if trainer.is_parallel() {
            rayon::current_num_threads()
        } else {
            1
        };
        let count = threads.min(batch / 16).max(batch.div_ceil(128));
        for lanes in (0..count).map(|block| block * batch / count..(block + 1) * batch / count) {
            let mut streams = seed
                .child("chain")
                .streams(lanes.start as u64..lanes.end as u64)?;
            let state = BlockGibbs::default().draw_base(&path, &mut streams);
            trainer
                .blocks
                .push(Block::new(&path, lanes, mover.clone(), state, streams));
        }
        Ok(trainer)
    }

    /// Trains to the end on the `data` that it was started with.
    pub fn run<'d>(&mut self, data: impl Into<Data<'d>>, observer: &dyn Observer) -> Result<()> {
        self.run_to(data, self.plan.epochs, observer)
    }

    /// Trains until `epoch` epochs are done, or to the end if that is sooner.
    pub fn run_to<'d>(
        &mut self,
        data: impl Into<Data<'d>>,
        epoch: u64,
        observer: &dyn Observer,
    ) -> Result<()> {
        let (data, [rows, columns]) = (data.into(), self.plan.shape);
        self.parameters.visible.check_data(data, columns)?;
        if data.rows() != rows {
            let problem = format!("{} rows, but training began with {rows}", data.rows());
            return Err(Error::invalid("data", problem));
        }
        let per_epoch = self.plan.updates_per_epoch();
        let tracker = Tracker::new(
            observer,
            "training",
            self.updates,
            self.plan.epochs * per_epoch,
        );
        let (updates, mut order) = (
            self.updates..epoch.min(self.plan.epochs) * per_epoch,
            Vec::new(),
        );
        // From a thread of the pool, handing out work takes microseconds less.
        rayon::scope(|_| {
            tracker.in_pieces(updates, 1, |updates| {
                for update in updates {
                    if order.is_empty() || update % per_epoch == 0 {
                        order = (0..rows).collect();
                        order.shuffle(&mut self.seed.child("order").stream(update / per_epoch));
                    }
                    self.update(data, &order)?;
                }
                Ok(())
            })
        })
    }

    fn update(&mut self, data: Data<'_>, order: &[usize]) -> Result<()> {
        let (plan, path, is_parallel) = (&self.plan, self.parameters.path()?, self.is_parallel());
        let per_epoch = plan.updates_per_epoch();
        let first = (self.updates % per_epoch) as usize * plan.batch;
        let visible = &self.parameters.visible;
        let advance = |block: &mut Block<N>| {
            // The last batch of an epoch is filled up from the first.
            let rows = block
                .lanes
                .clone()
                .map(|lane| order[(first + lane) % order.len()]);
            block.advance(&path, visible.encode(data, rows), plan)
        };
        self.blocks.par_iter_mut().try_for_each(advance)?;
        drop(path);
        let rate = self.rate_slope * (plan.epochs * per_epoch - self.updates) as f64;

        let rule = Rule::new(plan.optimizer, rate, self.updates);
        self.parameters
            .ascend(&weighted_rows(&mut self.blocks), rule, plan, is_parallel);
        self.updates += 1;
        Ok(())
    }
}

impl<N> Trainer<N> {
    /// The epochs that the run will have at its end.
    pub fn epochs(&self) -> u64 {
        self.plan.epochs
    }

    /// The epochs completed.
    pub fn epochs_done(&self) -> u64 {
        self.updates / self.plan.updates_per_epoch()
    }

    /// Roughly the sweeps of one chain that an epoch costs.
    pub fn sweeps_per_epoch(&self) -> f64 {
        self.plan.shape[0] as f64 * (self.plan.gibbs_steps + 3) as f64
    }

    /// Stops early: the learning rate falls from where it is to zero within `epochs` further epochs.
    pub fn wind_down(&mut self, epochs: u64) {
        let per_epoch = self.plan.updates_per_epoch();
        let end = self
            .updates
            .div_ceil(per_epoch)
            .saturating_add(epochs)
            .min(self.plan.epochs);
        let left = |epochs: u64| (epochs * per_epoch - self.updates).max(1) as f64;
        self.rate_slope *= left(self.plan.epochs) / left(end);
        self.plan.epochs = end;
    }

    /// The model as it stands.
    pub fn model(&self) -> Result<TypedRbm> {
        TypedRbm::from_coded(
            self.parameters.visible.clone(),
            self.plan.hidden_type,
            &self.parameters.coded()?,
        )
    }

    /// The model as it stands, if its units are binary.
    pub fn rbm(&self) -> Result<Rbm> {
        self.model()?.as_binary().cloned()
    }

    /// The data's base rates, a good start for annealing to the model.
    pub fn base(&self) -> &BaseRates {
        &self.parameters.base
    }

    /// Where the model's chains are, one to a row.
    pub fn chains(&self) -> Result<RealData> {
        let mut values = Vec::new();
        for block in &self.blocks {
            values.extend_from_slice(
                self.parameters
                    .visible
                    .values(&block.chains.state)?
                    .values(),
            );
        }
        RealData::new(self.plan.shape[1], values)
    }

    /// Whether an update is long enough to share among threads.
    fn is_parallel(&self) -> bool {
        self.parameters.weight_count() * self.plan.batch >= 1 << 20
    }
}

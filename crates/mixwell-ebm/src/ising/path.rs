//! A spin model at a temperature.

use mixwell_core::{Bridge, Error, Lanes, Model, Result, Streams, Tempered};
use rand::Rng;

use super::model::check_spins;
use super::{Ising, SpinModel, Spins};

/// `exp(-beta E(s))` for a [`SpinModel`], with `beta >= 0`. It is a bridge from independent spins.
///
/// Its kernels are [`Sweep`](super::Sweep), [`Wolff`](super::Wolff) and
/// [`SwendsenWang`](super::SwendsenWang). States cache nothing, so an energy costs a pass over the
/// couplings.
#[derive(Debug)]
pub struct IsingPath<'a, M = Ising> {
    model: &'a M,
    beta: f64,
}

impl<M> Clone for IsingPath<'_, M> {
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

impl<'a, M: SpinModel> IsingPath<'a, M> {
    /// The view of `model` at `beta = 1`.
    pub fn new(model: &'a M) -> Self {
        Self::at(model, 1.0)
    }

    /// The view of `model` at `beta`.
    pub fn at(model: &'a M, beta: f64) -> Self {
        Self { model, beta }
    }

    /// The model.
    pub fn model(&self) -> &'a M {
        self.model
    }

    /// A block with a lane at each of `configurations`, whose spins are -1 or 1.
    pub fn state(&self, configurations: &[impl AsRef<[i8]>]) -> Result<M::State> {
        if configurations.is_empty() {
            return Err(Error::invalid("block", "it needs at least one lane"));
        }
        let mut state = self.model.all_up(configurations.len());
        for (lane, spins) in configurations.iter().map(AsRef::as_ref).enumerate() {
            check_spins(spins, self.model.sites())?;
            for site in (0..spins.len()).filter(|&site| spins[site] < 0) {
                state.flip(lane, site);
            }
        }
        Ok(state)
    }

    /// The energy of each lane.
    pub fn energies(&self, state: &M::State) -> Result<Vec<f64>> {
        self.check_shape(state)?;
        let mut energies = vec![0.0; state.lanes()];
        self.model.add_energies(state, 1.0, &mut energies);
        Ok(energies)
    }

    fn check_shape(&self, state: &M::State) -> Result<()> {
        match self.model.fits(state) {
            true => Ok(()),
            false => Err(Error::invalid(
                "state",
                "it belongs to a model of another shape",
            )),
        }
    }

    /// Fails unless a kernel can step `state` with `rng` here.
    pub(super) fn check(&self, state: &M::State, rng: &Streams) -> Result<()> {
        check_beta(self.beta)?;
        if state.lanes() != rng.lanes() {
            return Err(Error::invalid(
                "state",
                "it must have one lane for each stream",
            ));
        }
        self.check_shape(state)
    }
}

pub(super) fn check_beta(beta: f64) -> Result<()> {
    if (0.0..=f64::MAX).contains(&beta) {
        return Ok(());
    }
    let fault = format!("{beta} is not finite and at least 0");
    Err(Error::invalid("inverse temperature", fault))
}

impl<M: SpinModel> Model for IsingPath<'_, M> {
    type State = M::State;
}

impl<M: SpinModel> Tempered for IsingPath<'_, M> {
    fn beta(&self) -> f64 {
        self.beta
    }

    fn set_beta(&mut self, beta: f64) {
        self.beta = beta;
    }

    fn add_log_ratio(&self, state: &M::State, to: f64, out: &mut [f64]) {
        match self.model.fits(state) {
            true => self.model.add_energies(state, self.beta - to, out),
            false => out.fill(f64::NAN),
        }
    }
}

impl<M: SpinModel> Bridge for IsingPath<'_, M> {
    fn draw_base(&self, rng: &mut Streams) -> Result<M::State> {
        let (mut state, sites) = (self.model.all_up(rng.lanes()), self.model.sites());
        for (lane, stream) in rng.lanes_mut().iter_mut().enumerate() {
            for first in (0..sites).step_by(32) {
                let downs = super::noise::ones(stream.next_u32()).map(|bit| first + bit);
                for site in downs.take_while(|&site| site < sites) {
                    state.flip(lane, site);
                }
            }
        }
        Ok(state)
    }

    fn log_z_base(&self) -> f64 {
        self.model.sites() as f64 * std::f64::consts::LN_2
    }

    fn max_lanes(&self) -> usize {
        M::LANES
    }
}

//! Models with a temperature: where annealers and the models that they anneal meet.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Kernel, Lanes, Model, Observer, Result, Seed, Streams};

/// A family of unnormalised densities `p_beta`, set to one inverse temperature.
///
/// It is a cheap view that borrows or shares the parameters: drivers clone one for each block.
/// States cache nothing that depends on `beta`, so changing it leaves nothing stale.
pub trait Tempered: Model<State: Lanes> {
    /// The current inverse temperature.
    fn beta(&self) -> f64;

    /// Moves the view to another inverse temperature.
    fn set_beta(&mut self, beta: f64);

    /// Adds `log p_to(x) - log p_beta(x)` to `out[lane]` for the point `x` of each lane.
    fn add_log_ratio(&self, state: &Self::State, to: f64, out: &mut [f64]);

    /// Adds `log goal(x) - log p_1(x)` to `out[lane]`, for a path that ends at a close, cheaper
    /// stand-in for its goal. Estimators take it as one last importance step, which keeps them
    /// unbiased. Most paths end at the goal itself and add nothing.
    fn add_log_correction(&self, state: &Self::State, out: &mut [f64]) {
        let _ = (state, out);
    }
}

/// A path from a base that can be sampled exactly (`beta = 0`) to a goal (`beta = 1`).
pub trait Bridge: Tempered {
    /// A block with an exact draw from the base for each stream.
    fn draw_base(&self, rng: &mut Streams) -> Result<Self::State>;

    /// The log normalising constant at `beta = 0`.
    fn log_z_base(&self) -> f64;

    /// The most lanes that a block should hold. It affects speed and never a result.
    fn max_lanes(&self) -> usize {
        1
    }
}

/// A model whose normalising constant can be estimated without further advice: it offers bridges
/// that end at it, and what it can prove about the answer.
pub trait Annealable {
    /// Makes the offers. They must depend on the model and `seed` alone.
    fn offer<'a>(
        &'a self,
        offers: &mut impl Offers<'a>,
        seed: Seed,
        observer: &dyn Observer,
    ) -> Result<()>;
}

/// Takes what an [`Annealable`] offers. An estimator implements it.
pub trait Offers<'a> {
    /// Takes a bridge whose normalising constant at `beta = 1` is the model's.
    fn bridge<B, K>(&mut self, candidate: Candidate<B, K>)
    where
        B: Bridge<State: Send + Sync + Serialize + DeserializeOwned> + Clone + Send + Sync + 'a,
        K: Kernel<B> + Clone + Send + Sync + 'a;

    /// Takes a proven lower bound on log Z.
    fn lower_bound(&mut self, log_z: f64);

    /// The result of a costly `search`. An estimate that was saved keeps it, and does not search again.
    fn recall<T: Serialize + DeserializeOwned>(
        &mut self,
        search: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        search()
    }
}

/// A bridge with the kernel that suits it.
#[derive(Clone, Debug)]
pub struct Candidate<B, K> {
    /// What reports call it.
    pub name: String,
    /// The path.
    pub bridge: B,
    /// The transition made at each temperature.
    pub kernel: K,
    /// Roughly the nanoseconds that one step of one lane takes on one core. It comes from a formula
    /// and never from a clock, so that budgets in work reproduce.
    pub cost: f64,
    /// How far to trust it.
    pub role: Role,
}

/// A single bridge is a model that offers only itself.
impl<B, K> Annealable for Candidate<B, K>
where
    B: Bridge<State: Send + Sync + Serialize + DeserializeOwned> + Clone + Send + Sync,
    K: Kernel<B> + Clone + Send + Sync,
{
    fn offer<'a>(&'a self, offers: &mut impl Offers<'a>, _: Seed, _: &dyn Observer) -> Result<()> {
        offers.bridge(self.clone());
        Ok(())
    }
}

/// What an estimator may conclude from a bridge. Annealing that misses a mode comes out too low and
/// looks healthy, while an estimate that is too high by `x` has a probability below `exp(-x)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// It is expected to reach every mode. A model offers at least one.
    Primary,
    /// It may reach only some modes, so it counts only where it finds more mass than the others.
    Witness,
}

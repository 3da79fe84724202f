//! How each family of models is sampled.

use mixwell_core::{Bridge, Kernel, Result};
use mixwell_ebm::factor::{FactorBridge, FactorPath, FactorState, Gibbs};
use mixwell_ebm::ising::{
    Ising, IsingPath, IsingState, Reversal, SpinModel, Spins, Sweep, SwendsenWang,
};
use mixwell_ebm::rbm::{BaseRates, BlockGibbs, RbmPath, RbmState, TypedRbm};
use mixwell_ebm::{FactorGraph, Rbm};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Dynamics, Sampleable, Sampler, Samples};

fn fill(out: &mut [f64], values: impl Iterator<Item = f64>) {
    out.iter_mut()
        .zip(values)
        .for_each(|(out, value)| *out = value);
}

impl Sampleable for Rbm {
    fn sample(&self, sampler: Sampler<'_>) -> Result<Samples> {
        TypedRbm::from(self.clone()).sample(sampler)
    }
}

/// The term `-x'x / 2` of Gaussian units is the same at every temperature.
impl Sampleable for TypedRbm {
    fn sample(&self, sampler: Sampler<'_>) -> Result<Samples> {
        // From the uniform base, the path at `beta` is the whole energy times `beta`.
        let uniform = BaseRates::new(vec![0.0; self.visible_bias().len()])?;
        let path = RbmPath::typed(self, &uniform)?;
        sampler.run(Dynamics {
            kernel: BlockGibbs::default(),
            max_lanes: path.max_lanes(),
            // The formula is for full blocks, whose lanes share more work than a few chains do.
            cost: 2.0 * path.sweep_cost(),
            variables: self.variables(),
            start: RbmPath::draw_base,
            read: |state: &RbmState, lane, out: &mut [f64]| {
                self.visible().read_lane(state, lane, out);
            },
            path,
        })
    }
}

impl Sampleable for FactorGraph {
    fn sample(&self, sampler: Sampler<'_>) -> Result<Samples> {
        let kernel = Gibbs::default();
        sampler.run(Dynamics {
            path: FactorPath::new(self),
            max_lanes: FactorPath::MAX_LANES,
            cost: kernel.sweep_cost(&FactorBridge::uniform(self)),
            kernel,
            variables: self.cardinalities().len(),
            start: FactorPath::start,
            read: |state: &FactorState, lane, out: &mut [f64]| {
                fill(out, state.assignment(lane).map(|value| value as f64));
            },
        })
    }
}

impl Sampleable for Ising {
    /// Sweeps alone would never cross from an ordered state to its mirror image.
    fn sample(&self, sampler: Sampler<'_>) -> Result<Samples> {
        let (sites, couplings) = (self.sites() as f64, self.couplings().count() as f64);
        match self.is_frustrated() {
            true => sample_spins(self, Reversal, sites, sampler),
            false => sample_spins(
                self,
                SwendsenWang::default(),
                10.0 * (sites + couplings),
                sampler,
            ),
        }
    }
}

/// Follows each sweep with `jump`, which takes about `cost` nanoseconds.
fn sample_spins<'a, K>(
    model: &'a Ising,
    jump: K,
    cost: f64,
    sampler: Sampler<'_>,
) -> Result<Samples>
where
    K: Kernel<IsingPath<'a>> + Clone + Send + Sync + Serialize + DeserializeOwned,
{
    let path = IsingPath::new(model);
    sampler.run(Dynamics {
        kernel: (Sweep::Metropolis, jump),
        max_lanes: path.max_lanes(),
        // A few chains take nearly as long as a full block.
        cost: cost + 6.0 * model.sweep_cost(),
        variables: model.sites(),
        start: IsingPath::draw_base,
        read: |state: &IsingState, lane, out: &mut [f64]| {
            fill(
                out,
                state
                    .spins(lane)
                    .map(|spin| model.problem().value(spin).into()),
            );
        },
        path,
    })
}

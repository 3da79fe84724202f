//! Thermal averages, with errors that allow for autocorrelation.

use mixwell_core::{Estimate, Kernel, Observer, Result, Seed, Stream, Tempered};
use mixwell_samplers::run::{Reason, Sample, Sampled, Settings, Start, StepInfo, sample};
use serde::{Deserialize, Serialize};

use super::{IsingPath, SpinModel, Spins};

const NAMES: [&str; 3] = ["energy", "abs_magnetisation", "magnetisation"];

/// Averages at one temperature, in terms of the energy `e` and the spin `m` per site, of `n` sites.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Observables {
    /// `<e>`.
    pub energy: Estimate<Reason>,
    /// `<m>`, which is exactly zero without a field.
    pub magnetisation: Estimate<Reason>,
    /// `<|m|>`.
    pub abs_magnetisation: Estimate<Reason>,
    /// `beta^2 n (<e^2> - <e>^2)`.
    pub heat_capacity: Estimate<Reason>,
    /// `beta n (<m^2> - <|m|>^2)`.
    pub susceptibility: Estimate<Reason>,
    /// The draws behind them, and their diagnostics.
    pub sample: Sample,
}

/// Runs chains from random spins until their energy and magnetisation can be believed, or as
/// `settings` say.
pub fn measure<'a, M, K>(
    path: &IsingPath<'a, M>,
    kernel: K,
    settings: &Settings,
    seed: impl Into<Seed>,
    observer: &dyn Observer,
) -> Result<Observables>
where
    M: SpinModel,
    K: Kernel<IsingPath<'a, M>, Info: StepInfo> + Clone + Send + Sync,
{
    let (sites, beta, has_field) = (path.model().sites(), path.beta(), path.model().has_field());
    let start = Start::drawn(|rng: &mut Stream| {
        (0..sites)
            .map(|_| if rng.chance(0.5) { 1 } else { -1 })
            .collect()
    });
    let settings = settings
        .clone()
        .names(NAMES.into_iter().take(2 + usize::from(has_field)));
    let sample = sample(path, kernel, start, &settings, seed, observer)?;
    let (energy, abs_magnetisation) = (sample.mean(NAMES[0])?, sample.mean(NAMES[1])?);
    let fluctuation = |column: usize, mean: f64, factor: f64| {
        sample.expectation(|row| factor * sites as f64 * (row[column] - mean).powi(2))
    };
    Ok(Observables {
        heat_capacity: fluctuation(0, energy.value, beta * beta)?,
        susceptibility: fluctuation(1, abs_magnetisation.value, beta)?,
        magnetisation: if has_field {
            sample.mean(NAMES[2])?
        } else {
            Estimate::exact(0.0)
        },
        energy,
        abs_magnetisation,
        sample,
    })
}

/// A draw is the energy per site, the size of the magnetisation and, in a field, the magnetisation.
/// Without a field its sign means nothing, and would keep sound chains from agreeing.
impl<M: SpinModel> Sampled for IsingPath<'_, M> {
    type Point = Vec<i8>;

    fn start(&self, start: &Start<Vec<i8>>, index: u64, rng: &mut Stream) -> Result<M::State> {
        self.state(&[start.point(index, rng)?])
    }

    fn record(&self, state: &M::State, row: &mut Vec<f64>) {
        let (mut energy, magnetisation) = ([0.0], state.magnetisation(0));
        self.model().add_energies(state, 1.0, &mut energy);
        row.extend([energy[0] / state.sites() as f64, magnetisation.abs()]);
        row.extend(self.model().has_field().then_some(magnetisation));
    }
}

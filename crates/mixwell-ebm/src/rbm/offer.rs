//! What an RBM offers an estimator of log Z.

use mixwell_core::{
    Annealable, Bridge, Candidate, Chains, Observer, Offers, Progress, Result, Role, Seed, Streams,
    Tempered,
};

use super::mean_field::Mode;
use super::{BaseRates, BlockGibbs, MarginalPath, RbmPath, UnitFlips, modes};
use crate::{BinaryData, Rbm};

/// An RBM with the base rates of its training data, which give an estimator one more bridge.
#[derive(Clone, Debug)]
pub struct WithData<'a> {
    rbm: &'a Rbm,
    base: BaseRates,
}

impl Rbm {
    /// This model together with the data that it was trained on.
    pub fn with_data(&self, data: &BinaryData) -> Result<WithData<'_>> {
        self.check_visible(data.columns())?;
        Ok(WithData {
            rbm: self,
            base: BaseRates::data(data),
        })
    }

    /// A proven lower bound on log Z: the best mean-field bound that a search for modes finds.
    pub fn log_z_lower_bound(&self, seed: impl Into<Seed>, observer: &dyn Observer) -> Result<f64> {
        Ok(self.find_modes(&MarginalPath::new(self)?, None, seed.into(), observer)?[0].log_z_bound)
    }

    /// Searches from the biases, the data's rates, and where short runs along `marginal` end.
    fn find_modes(
        &self,
        marginal: &MarginalPath,
        data: Option<&BaseRates>,
        seed: Seed,
        observer: &dyn Observer,
    ) -> Result<Vec<Mode>> {
        const RUNS: u64 = 32;
        const STEPS: u64 = 64;
        let draw = |_, rng: &mut Streams| marginal.draw_base(rng);
        let mut chains = Chains::in_blocks(
            0..RUNS,
            marginal.max_lanes(),
            UnitFlips::default(),
            seed.child("hints"),
            draw,
        )?;
        let mut path = marginal.clone();
        for step in 1..=STEPS {
            path.set_beta((step as f64 / STEPS as f64).powi(3));
            chains.advance(&path, step, &|progress: Progress<'_>| {
                observer.observe(progress.in_stage("searching for modes"))
            })?;
        }
        let mut hints = BinaryData::zeros(0, self.visible_units());
        for units in chains.states().flat_map(|state| state.units().iter()) {
            let likely = |probabilities: Vec<f64>| probabilities.iter().map(|&p| p > 0.5).collect();
            hints.push_row(&match self.hidden_units() <= self.visible_units() {
                true => likely(self.visible_probabilities(&units.to_vec())?),
                false => units.to_vec(),
            })?;
        }
        for base in [&BaseRates::bias(self)].into_iter().chain(data) {
            hints.push_row(
                &base
                    .log_odds()
                    .iter()
                    .map(|&log_odds| log_odds > 0.0)
                    .collect::<Vec<_>>(),
            )?;
        }
        modes::search(self, &hints, seed.child("hopping"), observer)
    }

    fn offer_with<'a>(
        &'a self,
        data: Option<&BaseRates>,
        offers: &mut impl Offers<'a>,
        seed: Seed,
        observer: &dyn Observer,
    ) -> Result<()> {
        let marginal = MarginalPath::new(self)?;
        let (name, bridge, cost) = (
            "marginal".to_owned(),
            marginal.clone(),
            marginal.sweep_cost(),
        );
        offers.bridge(Candidate {
            name,
            bridge,
            kernel: UnitFlips::default(),
            cost,
            role: Role::Primary,
        });

        let modes = offers.recall(|| self.find_modes(&marginal, data, seed, observer))?;
        let best = modes[0].log_z_bound;
        offers.lower_bound(best);

        // A bound ranks a mode's mass only to within a few nats, so the shares are flattened, and
        // each base is a little wider than its mode.
        let base_at = |log_odds: &[f64]| {
            BaseRates::new(log_odds.iter().map(|x| x.clamp(-8.0, 8.0)).collect())
        };
        let bases = modes
            .iter()
            .map(|mode| base_at(&mode.log_odds))
            .collect::<Result<Vec<_>>>()?;
        let shares = modes
            .iter()
            .map(|mode| (0.5 * (mode.log_z_bound - best)).exp());
        let mut witness = |name: &str, bridge: RbmPath<'a>| {
            let (name, kernel, cost) =
                (name.to_owned(), BlockGibbs::default(), bridge.sweep_cost());
            offers.bridge(Candidate {
                name,
                bridge,
                kernel,
                cost,
                role: Role::Witness,
            });
        };
        witness(
            "modes",
            RbmPath::from_mixture(self, &shares.zip(&bases).collect::<Vec<_>>(), true)?,
        );
        if let Some(data) = data {
            witness("data", RbmPath::rounded(self, data)?);
        }
        Ok(())
    }
}

/// Offers the [`MarginalPath`], a block-Gibbs bridge from the modes that a search finds, and their
/// mean-field bound.
impl Annealable for Rbm {
    fn offer<'a>(
        &'a self,
        offers: &mut impl Offers<'a>,
        seed: Seed,
        observer: &dyn Observer,
    ) -> Result<()> {
        self.offer_with(None, offers, seed, observer)
    }
}

impl Annealable for WithData<'_> {
    fn offer<'a>(
        &'a self,
        offers: &mut impl Offers<'a>,
        seed: Seed,
        observer: &dyn Observer,
    ) -> Result<()> {
        self.rbm
            .offer_with(Some(&self.base), offers, seed, observer)
    }
}

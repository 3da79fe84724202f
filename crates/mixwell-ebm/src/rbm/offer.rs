//! What an RBM offers an estimator of log Z.

use mixwell_core::{Annealable, Candidate, Observer, Offers, Result, Role, Seed};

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
        Ok(modes::search(self, &[BaseRates::bias(self)], seed.into(), observer)?[0].log_z_bound)
    }

    fn offer_with<'a>(
        &'a self,
        data: Option<&BaseRates>,
        offers: &mut impl Offers<'a>,
        seed: Seed,
        observer: &dyn Observer,
    ) -> Result<()> {
        let (bridge, kernel) = (MarginalPath::new(self)?, UnitFlips::default());
        let (name, cost) = ("marginal".to_owned(), bridge.sweep_cost());
        offers.bridge(Candidate {
            name,
            bridge,
            kernel,
            cost,
            role: Role::Primary,
        });

        let hints: Vec<BaseRates> = [BaseRates::bias(self)]
            .into_iter()
            .chain(data.cloned())
            .collect();
        let modes = modes::search(self, &hints, seed.child("modes"), observer)?;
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

//! Log Z for any type of unit: by enumeration, and through what an estimator is offered.

use mixwell_core::logspace::log_sum_exp;
use mixwell_core::{
    Annealable, Bridge, Candidate, Error, Kernel, Model, Observer, Offers, Result, Role, Seed,
    Streams, Tempered, Tracker,
};
use rayon::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::TypedRbm;
use super::hidden_path::{HiddenFlips, HiddenPath};
use crate::rbm::coupling::check_size;
use crate::rbm::{BaseRates, BlockGibbs, RbmPath};

impl TypedRbm {
    /// The most hidden units that can be enumerated under categorical or Gaussian ones.
    pub const MAX_ENUMERATED_UNITS: usize = 32;

    /// Roughly the seconds that [`exact_log_z`](Self::exact_log_z) takes on one core.
    pub fn enumeration_seconds(&self) -> f64 {
        match self.visible.is_two_valued() {
            true => self.coded().enumeration_seconds(),
            false => (self.hidden_units() as f64).exp2() * HiddenPath::flip_cost(self) * 1e-9,
        }
    }

    /// Log Z by enumeration: of the smaller layer if the visible units have two values, and otherwise
    /// of the hidden layer, with the visible one summed or integrated in closed form.
    pub fn exact_log_z(&self, observer: &dyn Observer) -> Result<f64> {
        // States that differ in these many low units are visited by single flips, in Gray code.
        const LOW_UNITS: usize = 10;
        if self.visible.is_two_valued() {
            return Ok(self.coded().exact_log_z(observer)? + self.log_offset);
        }
        let (units, limit) = (self.hidden_units(), Self::MAX_ENUMERATED_UNITS);
        if units > limit {
            let problem = format!("it has {units} hidden units, and the limit is {limit}");
            return Err(Error::invalid("model to enumerate", problem));
        }
        let (path, low) = (HiddenPath::new(self), units.min(LOW_UNITS));
        let mut pieces = vec![0.0; 1 << (units - low)];
        let tracker = Tracker::new(observer, "enumeration", 0, pieces.len() as u64);
        tracker.for_each(pieces.par_iter_mut().enumerate(), |(high, sum)| {
            let scratch = &mut Vec::new();
            let mut state = path.state(
                (0..units)
                    .map(|unit| high << low >> unit & 1 == 1)
                    .collect(),
                scratch,
            );
            let mut terms = vec![state.log_marginal];
            for index in 1usize..1 << low {
                path.flip_if(&mut state, index.trailing_zeros() as usize, scratch, |_| {
                    true
                });
                terms.push(state.log_marginal);
            }
            *sum = log_sum_exp(&terms);
            tracker.add(1)
        })?;
        let log_z = Some(log_sum_exp(&pieces) + self.log_offset).filter(|log_z| log_z.is_finite());
        log_z.ok_or_else(|| {
            Error::invalid(
                "model to enumerate",
                "its energies are beyond the range of a double",
            )
        })
    }
}

/// With two-valued units, the offers of an [`Rbm`](crate::Rbm). Otherwise, single flips on the
/// marginal of the hidden layer, with block Gibbs as a witness.
impl Annealable for TypedRbm {
    fn offer<'a>(
        &'a self,
        offers: &mut impl Offers<'a>,
        seed: Seed,
        observer: &dyn Observer,
    ) -> Result<()> {
        let (rbm, by) = (self.coded(), self.log_offset);
        if self.visible.is_two_valued() {
            return rbm.offer(&mut Shifted { inner: offers, by }, seed, observer);
        }
        check_size("weights", &rbm.weights)?;
        Shifted {
            inner: &mut *offers,
            by,
        }
        .bridge(Candidate {
            name: "marginal".into(),
            bridge: HiddenPath::new(self),
            kernel: HiddenFlips::default(),
            cost: self.hidden_units() as f64 * HiddenPath::flip_cost(self),
            role: Role::Primary,
        });
        // The visible units as they are when every hidden one is half on.
        let rows = rbm.weight_rows().zip(&rbm.visible_bias);
        let centre = rows.map(|(row, bias)| bias + 0.5 * row.iter().sum::<f64>());
        let bridge = RbmPath::typed(self, &BaseRates::new(centre.collect())?)?;
        offers.bridge(Candidate {
            name: "centre".into(),
            cost: bridge.sweep_cost(),
            bridge,
            kernel: BlockGibbs::default(),
            role: Role::Witness,
        });
        Ok(())
    }
}

/// A bridge, or a taker of offers, for which log Z is greater by a constant.
#[derive(Clone)]
struct Shifted<T> {
    inner: T,
    by: f64,
}

/// The kernel of a bridge, for the same bridge [`Shifted`]. No kernel of an RBM adapts.
#[derive(Clone)]
struct Unshifted<K>(K);

impl<'a, O: Offers<'a>> Offers<'a> for Shifted<&mut O> {
    fn bridge<B, K>(&mut self, candidate: Candidate<B, K>)
    where
        B: Bridge<State: Send + Sync + Serialize + DeserializeOwned> + Clone + Send + Sync + 'a,
        K: Kernel<B> + Clone + Send + Sync + 'a,
    {
        self.inner.bridge(Candidate {
            name: candidate.name,
            bridge: Shifted {
                inner: candidate.bridge,
                by: self.by,
            },
            kernel: Unshifted(candidate.kernel),
            cost: candidate.cost,
            role: candidate.role,
        });
    }

    fn lower_bound(&mut self, log_z: f64) {
        self.inner.lower_bound(log_z + self.by);
    }

    fn recall<T: Serialize + DeserializeOwned>(
        &mut self,
        search: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.inner.recall(search)
    }
}

impl<B: Model> Model for Shifted<B> {
    type State = B::State;
}

impl<B: Tempered> Tempered for Shifted<B> {
    fn beta(&self) -> f64 {
        self.inner.beta()
    }

    fn set_beta(&mut self, beta: f64) {
        self.inner.set_beta(beta);
    }

    fn add_log_ratio(&self, state: &B::State, to: f64, out: &mut [f64]) {
        self.inner.add_log_ratio(state, to, out);
    }

    fn add_log_correction(&self, state: &B::State, out: &mut [f64]) {
        self.inner.add_log_correction(state, out);
    }
}

impl<B: Bridge> Bridge for Shifted<B> {
    fn draw_base(&self, rng: &mut Streams) -> Result<B::State> {
        self.inner.draw_base(rng)
    }

    fn log_z_base(&self) -> f64 {
        self.inner.log_z_base() + self.by
    }

    fn max_lanes(&self) -> usize {
        self.inner.max_lanes()
    }
}

impl<B: Model, K: Kernel<B>> Kernel<Shifted<B>> for Unshifted<K> {
    type Info = K::Info;

    fn step(
        &mut self,
        bridge: &Shifted<B>,
        state: &mut B::State,
        rng: &mut Streams,
    ) -> Result<K::Info> {
        self.0.step(&bridge.inner, state, rng)
    }
}

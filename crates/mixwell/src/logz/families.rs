//! How each family of models is solved and annealed.

use mixwell_core::{Candidate, Error, Observer, Result, Role};
use mixwell_ebm::factor::{Elimination, FactorBridge, Gibbs};
use mixwell_ebm::ising::{ExactSolver, Ising, IsingPath, Sweep};
use mixwell_ebm::rbm::{BaseRates, BlockGibbs, RbmPath, TypedRbm, Visible};
use mixwell_ebm::{BinaryData, Examples, FactorGraph, Rbm};

use super::{Annealer, Base, LogZ, Partition};

/// The seconds of one core up to which an exact answer is preferred.
const QUICK: f64 = 4.0;

impl Partition for Rbm {
    type Data = BinaryData;

    fn exact_log_z(&self, observer: &dyn Observer) -> Result<f64> {
        self.exact_log_z(observer)
    }

    fn quick_log_z(&self, observer: &dyn Observer) -> Result<Option<f64>> {
        (self.enumeration_seconds() < QUICK)
            .then(|| self.exact_log_z(observer))
            .transpose()
    }

    fn anneal(&self, data: Option<&BinaryData>, annealer: Annealer<'_>) -> Result<LogZ> {
        // A pass of a given size with the data at hand is the one that papers report.
        let is_fixed_pass = annealer.settings.estimator.is_fixed_pass();
        let (name, base) = match (annealer.base(), data) {
            (Base::Auto, None) => return annealer.run(self),
            (Base::Auto, Some(data)) if !is_fixed_pass => {
                return annealer.run(&self.with_data(data)?);
            }
            (Base::Auto | Base::Data, Some(data)) => ("data", BaseRates::data(data)),
            (Base::Data, None) => {
                return Err(needs_data());
            }
            (Base::Uniform, _) => ("uniform", BaseRates::uniform(self)),
            (Base::Bias, _) => ("bias", BaseRates::bias(self)),
        };
        let bridge = RbmPath::rounded(self, &base)?;
        let cost = bridge.sweep_cost();
        annealer.run(&only(name, bridge, BlockGibbs::default(), cost))
    }
}

impl Partition for TypedRbm {
    type Data = Examples;

    fn exact_log_z(&self, observer: &dyn Observer) -> Result<f64> {
        self.exact_log_z(observer)
    }

    fn quick_log_z(&self, observer: &dyn Observer) -> Result<Option<f64>> {
        (self.enumeration_seconds() < QUICK)
            .then(|| self.exact_log_z(observer))
            .transpose()
    }

    fn anneal(&self, data: Option<&Examples>, annealer: Annealer<'_>) -> Result<LogZ> {
        match (self.as_binary(), data) {
            (Ok(rbm), None) => return rbm.anneal(None, annealer),
            (Ok(rbm), Some(Examples::Bits(data))) => return rbm.anneal(Some(data), annealer),
            _ => {}
        }
        let scaled_bias = |factor: f64| {
            BaseRates::new(
                self.visible_bias()
                    .iter()
                    .map(|bias| factor * bias)
                    .collect(),
            )
        };
        let (name, base) = match annealer.base() {
            Base::Auto => return annealer.run(self),
            Base::Data => (
                "data",
                self.visible().base_rates(data.ok_or_else(needs_data)?)?,
            ),
            Base::Uniform => ("uniform", scaled_bias(0.0)?),
            Base::Bias if *self.visible() == Visible::Spin => ("bias", scaled_bias(2.0)?),
            Base::Bias => ("bias", scaled_bias(1.0)?),
        };
        let bridge = RbmPath::typed(self, &base)?;
        let cost = bridge.sweep_cost();
        annealer.run(&only(name, bridge, BlockGibbs::default(), cost))
    }
}

impl Partition for FactorGraph {
    type Data = ();

    fn exact_log_z(&self, observer: &dyn Observer) -> Result<f64> {
        Elimination::within(self, Elimination::MAX_TABLE)?.log_z(observer)
    }

    fn quick_log_z(&self, observer: &dyn Observer) -> Result<Option<f64>> {
        Elimination::new(self)
            .ok()
            .map(|plan| plan.log_z(observer))
            .transpose()
    }

    fn anneal(&self, _: Option<&()>, annealer: Annealer<'_>) -> Result<LogZ> {
        match annealer.base() {
            Base::Auto => annealer.run(self),
            Base::Uniform => {
                let (bridge, kernel) = (FactorBridge::uniform(self), Gibbs::single_site());
                let cost = kernel.sweep_cost(&bridge);
                annealer.run(&only("uniform", bridge, kernel, cost))
            }
            Base::Bias | Base::Data => Err(rbm_only()),
        }
    }
}

impl Partition for Ising {
    type Data = ();

    fn exact_log_z(&self, observer: &dyn Observer) -> Result<f64> {
        ExactSolver::new(self, 1.0)?.log_z(observer)
    }

    fn quick_log_z(&self, observer: &dyn Observer) -> Result<Option<f64>> {
        let plan = ExactSolver::new(self, 1.0)
            .ok()
            .filter(|plan| plan.seconds() < QUICK);
        plan.map(|plan| plan.log_z(observer)).transpose()
    }

    fn anneal(&self, _: Option<&()>, annealer: Annealer<'_>) -> Result<LogZ> {
        match annealer.base() {
            Base::Auto => annealer.run(self),
            Base::Uniform => annealer.run(&only(
                "uniform",
                IsingPath::new(self),
                Sweep::HeatBath,
                self.sweep_cost(),
            )),
            Base::Bias | Base::Data => Err(rbm_only()),
        }
    }
}

fn only<B, K>(name: &str, bridge: B, kernel: K, cost: f64) -> Candidate<B, K> {
    Candidate {
        name: name.into(),
        bridge,
        kernel,
        cost,
        role: Role::Primary,
    }
}

fn needs_data() -> Error {
    Error::invalid("base", "`data` needs the training data")
}

fn rbm_only() -> Error {
    Error::invalid("base", "`bias` and `data` are for RBMs")
}

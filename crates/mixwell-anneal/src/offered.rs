//! Gathering a model's bridges, which differ in type, for an estimator that runs them alike.

use mixwell_core::{Bridge, Candidate, Error, Kernel, Offers, Result, Role};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::estimator::BridgeRecord;

/// What an estimator keeps of a bridge and its kernel, with their types erased.
pub(crate) trait Route<'a> {
    fn along<B, K>(bridge: B, kernel: K) -> Self
    where
        B: Bridge<State: Send + Sync + Serialize + DeserializeOwned> + Clone + Send + Sync + 'a,
        K: Kernel<B> + Clone + Send + Sync + 'a;
}

/// What a model has offered.
pub(crate) struct Offered<R> {
    pub(crate) records: Vec<BridgeRecord>,
    pub(crate) runners: Vec<R>,
    pub(crate) lower_bound: Option<f64>,
}

impl<R> Offered<R> {
    pub(crate) fn new() -> Self {
        Self {
            records: Vec::new(),
            runners: Vec::new(),
            lower_bound: None,
        }
    }

    /// The index of the first primary bridge, once every cost is seen to be usable.
    pub(crate) fn first_primary(&self) -> Result<usize> {
        for BridgeRecord { name, cost, .. } in &self.records {
            if !(*cost > 0.0 && cost.is_finite()) {
                let problem = format!("the cost of `{name}` is {cost}");
                return Err(Error::invalid("bridge", problem));
            }
        }
        let mut roles = self.records.iter().map(|bridge| bridge.role);
        let first = roles.position(|role| role == Role::Primary);
        first.ok_or_else(|| Error::invalid("model", "it offers no primary bridge"))
    }
}

impl<'a, R: Route<'a>> Offers<'a> for Offered<R> {
    fn bridge<B, K>(&mut self, candidate: Candidate<B, K>)
    where
        B: Bridge<State: Send + Sync + Serialize + DeserializeOwned> + Clone + Send + Sync + 'a,
        K: Kernel<B> + Clone + Send + Sync + 'a,
    {
        self.records.push(BridgeRecord {
            name: candidate.name,
            role: candidate.role,
            cost: candidate.cost,
            passes: Vec::new(),
        });
        self.runners
            .push(R::along(candidate.bridge, candidate.kernel));
    }

    fn lower_bound(&mut self, log_z: f64) {
        if log_z.is_finite() {
            self.lower_bound = Some(self.lower_bound.map_or(log_z, |bound| bound.max(log_z)));
        }
    }
}

//! Keeping what a model searched for while making its offers, so that a resumed estimate skips it.

use std::cell::RefCell;

use mixwell_core::{Annealable, Bridge, Candidate, Error, Kernel, Observer, Offers, Result, Seed};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The result of each search in turn, whose type only the model knows.
pub(super) type Searches = Vec<Vec<u8>>;

/// A model whose searches are made only once.
pub(super) struct Remembering<'m, M> {
    model: &'m M,
    searches: RefCell<Searches>,
}

impl<'m, M> Remembering<'m, M> {
    pub(super) fn new(model: &'m M, searches: Searches) -> Self {
        Self {
            model,
            searches: searches.into(),
        }
    }

    pub(super) fn searches(&self) -> Searches {
        self.searches.borrow().clone()
    }
}

impl<M: Annealable> Annealable for Remembering<'_, M> {
    fn offer<'a>(
        &'a self,
        offers: &mut impl Offers<'a>,
        seed: Seed,
        observer: &dyn Observer,
    ) -> Result<()> {
        let searches = &mut self.searches.borrow_mut();
        self.model.offer(
            &mut Recalling {
                offers,
                searches,
                next: 0,
            },
            seed,
            observer,
        )
    }
}

struct Recalling<'o, O> {
    offers: &'o mut O,
    searches: &'o mut Searches,
    next: usize,
}

impl<'a, O: Offers<'a>> Offers<'a> for Recalling<'_, O> {
    fn bridge<B, K>(&mut self, candidate: Candidate<B, K>)
    where
        B: Bridge<State: Send + Sync + Serialize + DeserializeOwned> + Clone + Send + Sync + 'a,
        K: Kernel<B> + Clone + Send + Sync + 'a,
    {
        self.offers.bridge(candidate);
    }

    fn lower_bound(&mut self, log_z: f64) {
        self.offers.lower_bound(log_z);
    }

    fn recall<T: Serialize + DeserializeOwned>(
        &mut self,
        search: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if self.next == self.searches.len() {
            self.searches
                .push(rmp_serde::to_vec_named(&search()?).map_err(invalid)?);
        }
        self.next += 1;
        rmp_serde::from_slice(&self.searches[self.next - 1]).map_err(invalid)
    }
}

fn invalid(cause: impl ToString) -> Error {
    Error::invalid("saved search", cause.to_string())
}

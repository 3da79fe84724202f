//! Saving work whose type only its bridge knows.

use mixwell_core::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) fn pack(work: &impl Serialize) -> Result<Vec<u8>> {
    rmp_serde::to_vec_named(work)
        .map_err(|cause| Error::invalid("state to save", cause.to_string()))
}

pub(crate) fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    rmp_serde::from_slice(bytes)
        .map_err(|cause| Error::invalid("saved estimate", cause.to_string()))
}

//! One module per area, each behind the feature of its name.

#[cfg(feature = "chains")]
mod chains;

#[cfg(feature = "diagnostics")]
mod diagnostics;
#[cfg(feature = "evidence")]
mod evidence;
#[cfg(feature = "factor")]
mod factor;
#[cfg(feature = "gset")]
mod gset;
#[cfg(feature = "rbm")]
mod logz;
#[cfg(feature = "posteriors")]
mod posteriors;
#[cfg(feature = "rbm")]
mod rbm;
#[cfg(feature = "rbm")]
mod training;

use mixwell_validate::Check;

/// Each area's checks, with the name of the folder whose answers they read.
pub(crate) const CHECKS: &[(&str, Check)] = &[
    #[cfg(feature = "chains")]
    ("chains", chains::check),
    #[cfg(feature = "diagnostics")]
    ("draws", diagnostics::check_draws),
    #[cfg(feature = "diagnostics")]
    ("weights", diagnostics::check_weights),
    #[cfg(feature = "factor")]
    ("uai", factor::check),
    #[cfg(feature = "evidence")]
    ("posteriors", evidence::check),
    #[cfg(feature = "posteriors")]
    ("posteriors", posteriors::check),
    #[cfg(feature = "gset")]
    ("gset", gset::check),
    #[cfg(feature = "rbm")]
    ("rbm", rbm::check),
    #[cfg(feature = "rbm")]
    ("rbm", logz::check),
    #[cfg(feature = "rbm")]
    ("rbm", training::check),
];

//! Kernels that follow the gradient of the log density: [`Nuts`], [`Hmc`] and [`Mala`].
//!
//! They are one [`Hamiltonian`] kernel with three rules for the trajectory, and share the
//! [`Integrator`], the [`Metric`] and warm-up. Being ordinary [`Kernel`](crate::Kernel)s, they
//! compose with Gibbs updates and run on tempered targets.

mod check;
mod closure;
mod health;
mod hmc;
mod info;
mod integrator;
mod kernel;
mod metric;
mod nuts;
mod potential;
mod trajectory;
mod vector;
mod warmup;

#[cfg(feature = "autodiff")]
pub use num_dual;

pub use check::{GradientFault, check_gradient};
#[cfg(feature = "autodiff")]
pub use closure::autodiff;
pub use closure::vectorized;
pub use health::{GradientReason, HamiltonianTally};
pub use hmc::{FixedLength, Hmc, Mala, OneStep};
pub use info::HamiltonianInfo;
pub use integrator::Integrator;
pub use kernel::{Hamiltonian, Tuning};
pub use metric::Metric;
pub use nuts::{NoUTurn, Nuts};

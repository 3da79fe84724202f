//! The gradient kernels, as their users call them.

mod allocation;
mod check;
mod exactness;
mod faults;
mod reproducibility;
mod runs;
mod support;
mod warmup;

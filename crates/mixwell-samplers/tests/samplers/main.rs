//! Every sampler without gradients, against known answers.

mod allocation;
mod checks;
mod continuous;
mod discrete;
mod importance;
mod monte_carlo;
mod pitfalls;
mod resample;
mod run;
mod support;
mod transform;

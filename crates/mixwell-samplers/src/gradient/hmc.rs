//! Kernels that accept or reject the end of a trajectory whose length is chosen beforehand.

use mixwell_core::acceptance::{AcceptanceRule, Metropolis};
use mixwell_core::{Error, Result, Stream};
use serde::{Deserialize, Serialize};

use super::Hamiltonian;
use super::integrator::{Flow, Phase};
use super::trajectory::{Length, Trajectory};

/// The most steps that a duration is turned into, as a power of two.
const MAX_DEPTH: u32 = 10;

/// Hamiltonian Monte Carlo (Duane, Kennedy, Pendleton and Roweth 1987; Neal 2011).
///
/// It takes a number of steps, at one gradient each, and accepts the last point with probability
/// `h(exp(-energy error))`. The number is drawn afresh each time, since a fixed one can bring a
/// trajectory back to its start.
pub type Hmc<H = Metropolis> = Hamiltonian<FixedLength<H>>;

/// The Metropolis-adjusted Langevin algorithm (Roberts and Tweedie 1996): [`Hmc`] with one step.
///
/// With step size `h` and metric `S` it proposes `N(x + h^2 S g / 2, r^2 h^2 S)`, at the cost of one
/// gradient `g`. For `r`, which is 1 in the textbook form, see [`Integrator`](super::Integrator).
pub type Mala<H = Metropolis> = Hamiltonian<OneStep<H>>;

/// The trajectory rule of [`Hmc`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FixedLength<H> {
    extent: Extent,
    jitter: f64,
    rule: H,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Extent {
    Duration(f64),
    Steps(u32),
}

impl Default for FixedLength<Metropolis> {
    fn default() -> Self {
        Self {
            extent: Extent::Duration(2.0),
            jitter: 0.5,
            rule: Metropolis,
        }
    }
}

impl Hmc {
    /// The sampler with its default settings, which include a duration of 2.
    pub fn new() -> Self {
        Self::default()
    }
}

impl<H> Hmc<H> {
    /// The mean length of a trajectory in time, up to 1,024 steps. Where the metric fits the target,
    /// `pi / 2` gives an independent draw; correlations that it misses call for more.
    pub fn duration(mut self, time: f64) -> Self {
        self.trajectory.extent = Extent::Duration(time);
        self
    }

    /// The mean length of a trajectory in steps, in place of a duration.
    pub fn steps(mut self, steps: u32) -> Self {
        self.trajectory.extent = Extent::Steps(steps);
        self
    }

    /// How far the length varies to either side of its mean, as a fraction from 0 to 1. The default
    /// is 0.5.
    pub fn jitter(mut self, fraction: f64) -> Self {
        self.trajectory.jitter = fraction;
        self
    }

    /// The acceptance rule, in place of Metropolis's.
    pub fn rule<R: AcceptanceRule>(self, rule: R) -> Hmc<R> {
        self.map_trajectory(|FixedLength { extent, jitter, .. }| FixedLength {
            extent,
            jitter,
            rule,
        })
    }
}

impl<H: AcceptanceRule + Clone> Trajectory for FixedLength<H> {
    const ACCEPTANCE: f64 = 0.8;
    const MAX_STRIDE: f64 = 1.0;

    fn check(&self) -> Result<()> {
        let (name, problem) = match self.extent {
            Extent::Steps(0) => ("number of steps", "at least one is needed"),
            Extent::Duration(time) if !(time > 0.0 && time.is_finite()) => {
                ("duration", "it must be positive and finite")
            }
            _ if !(0.0..=1.0).contains(&self.jitter) => ("jitter", "it must be from 0 to 1"),
            _ => return Ok(()),
        };
        Err(Error::invalid(name, problem))
    }

    fn follow(
        &mut self,
        flow: &mut Flow,
        phase: &mut Phase,
        depth_limit: u32,
        rng: &mut Stream,
    ) -> Result<Length> {
        let (mean, limit) = match self.extent {
            Extent::Steps(steps) => (f64::from(steps), u32::MAX),
            Extent::Duration(time) => (time / flow.step_size(), 1 << depth_limit.min(MAX_DEPTH)),
        };
        let stretch = 1.0 + self.jitter * (2.0 * rng.uniform() - 1.0);
        let steps = (mean * stretch + 0.5) as u32;
        propose(flow, phase, steps.clamp(1, limit), &self.rule, rng)?;
        Ok(Length {
            depth: 0,
            truncated: steps > limit,
        })
    }
}

/// The trajectory rule of [`Mala`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OneStep<H> {
    rule: H,
}

impl Default for OneStep<Metropolis> {
    fn default() -> Self {
        Self { rule: Metropolis }
    }
}

impl Mala {
    /// The sampler with its default settings.
    pub fn new() -> Self {
        Self::default()
    }
}

impl<H> Mala<H> {
    /// The acceptance rule, in place of Metropolis's.
    pub fn rule<R: AcceptanceRule>(self, rule: R) -> Mala<R> {
        self.map_trajectory(|_| OneStep { rule })
    }
}

impl<H: AcceptanceRule + Clone> Trajectory for OneStep<H> {
    // The optimum in high dimensions (Roberts and Rosenthal 1998).
    const ACCEPTANCE: f64 = 0.574;
    // A quarter turn, which gives an independent draw from a normal target.
    const MAX_STRIDE: f64 = std::f64::consts::SQRT_2;

    fn check(&self) -> Result<()> {
        Ok(())
    }

    fn follow(
        &mut self,
        flow: &mut Flow,
        phase: &mut Phase,
        _: u32,
        rng: &mut Stream,
    ) -> Result<Length> {
        propose(flow, phase, 1, &self.rule, rng)?;
        Ok(Length::default())
    }
}

fn propose(
    flow: &mut Flow,
    phase: &mut Phase,
    steps: u32,
    rule: &impl AcceptanceRule,
    rng: &mut Stream,
) -> Result<()> {
    if let Some(change) = flow.advance(phase, steps)?
        && rule.accepts(-change.energy, rng)
    {
        flow.nominate(phase, change);
        flow.elect();
    }
    Ok(())
}

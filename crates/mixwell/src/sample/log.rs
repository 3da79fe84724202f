//! What is kept of each chain: its draws, and the few numbers that it is judged on.

use mixwell_core::{Recorder, Result, Seed, Tempered};
use serde::{Deserialize, Serialize};

const PROJECTIONS: usize = 4;
/// The log density, then the projections.
pub(super) const MONITORS: usize = 1 + PROJECTIONS;

pub(super) fn names() -> Vec<String> {
    let projections = (1..=PROJECTIONS).map(|number| format!("projection {number}"));
    ["log density".to_owned()]
        .into_iter()
        .chain(projections)
        .collect()
}

/// For each variable, its weight in each projection.
pub(super) struct Projections(Vec<[f64; PROJECTIONS]>);

impl Projections {
    pub(super) fn new(variables: usize, seed: Seed) -> Self {
        let mut weights = vec![[0.0; PROJECTIONS]; variables];
        seed.stream(0).fill_normal(weights.as_flattened_mut());
        // The plain sum is the one that shows an ordered phase best.
        weights.iter_mut().for_each(|weights| weights[0] = 1.0);
        Self(weights)
    }

    fn of(&self, values: &[f64]) -> [f64; PROJECTIONS] {
        let terms = self.0.iter().zip(values);
        terms.fold([0.0; PROJECTIONS], |sums, (weights, value)| {
            std::array::from_fn(|k| sums[k] + weights[k] * value)
        })
    }
}

/// The sweeps from one draw to the next, and from one monitored point to the next.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Spacing {
    pub(super) draws: u64,
    pub(super) monitors: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Log {
    draws: Vec<f64>,
    monitors: Vec<f64>,
}

impl Log {
    pub(super) fn monitors(&self) -> &[f64] {
        &self.monitors
    }

    pub(super) fn take_monitors(&mut self) -> Vec<f64> {
        std::mem::take(&mut self.monitors)
    }

    pub(super) fn join_draws(logs: Vec<Self>) -> Vec<f64> {
        let mut values = Vec::with_capacity(logs.iter().map(|log| log.draws.len()).sum());
        logs.into_iter().for_each(|log| values.extend(log.draws));
        values
    }
}

/// Keeps the logs of one block's chains.
pub(super) struct Scribe<'a, T, Read> {
    path: &'a T,
    read: &'a Read,
    projections: &'a Projections,
    spacing: Spacing,
    logs: &'a mut [Log],
    sweeps: u64,
    values: Vec<f64>,
    log_ratios: Vec<f64>,
}

impl<'a, T, Read> Scribe<'a, T, Read> {
    pub(super) fn new(
        path: &'a T,
        read: &'a Read,
        projections: &'a Projections,
        spacing: Spacing,
        logs: &'a mut [Log],
        sweeps: u64,
    ) -> Self {
        let (values, log_ratios) = (vec![0.0; projections.0.len()], vec![0.0; logs.len()]);
        Self {
            path,
            read,
            projections,
            spacing,
            logs,
            sweeps,
            values,
            log_ratios,
        }
    }
}

impl<T: Tempered, Read: Fn(&T::State, usize, &mut [f64]), I> Recorder<T::State, I>
    for Scribe<'_, T, Read>
{
    fn record(&mut self, state: &T::State, _: &I) -> Result<()> {
        self.sweeps += 1;
        let is_draw = self.sweeps.is_multiple_of(self.spacing.draws);
        let is_monitored = self.sweeps.is_multiple_of(self.spacing.monitors);
        if is_monitored {
            self.log_ratios.fill(0.0);
            self.path.add_log_ratio(state, 0.0, &mut self.log_ratios);
        } else if !is_draw {
            return Ok(());
        }
        for (lane, log) in self.logs.iter_mut().enumerate() {
            (self.read)(state, lane, &mut self.values);
            if is_draw {
                log.draws.extend_from_slice(&self.values);
            }
            if is_monitored {
                log.monitors.push(-self.log_ratios[lane]);
                log.monitors.extend(self.projections.of(&self.values));
            }
        }
        Ok(())
    }
}

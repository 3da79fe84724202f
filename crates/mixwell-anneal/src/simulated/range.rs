//! Finds the temperatures between which a model freezes.
//!
//! A few walkers roam with no regard to energy, which shows how much a step changes it. Starting
//! well above that temperature, they halve it until no step raises the energy. The range runs from
//! where they had made a quarter of their descent to there. Every rule compares energies with
//! energies, so the range scales with the model.

use mixwell_core::{Kernel, Result, Tempered, Tracker};

use super::Energy;
use crate::walkers::Walkers;

pub(super) const WALKERS: u64 = 4;
/// The most temperatures tried, for a kernel that never freezes.
pub(super) const MAX_LEVELS: u64 = 48;
/// Not zero, so that states of infinite energy stay ruled out.
const ROAMING: f64 = 1e-300;
/// The first temperature is this many typical changes of energy.
const HEADROOM: f64 = 4.0;
const DESCENT_SKIPPED: f64 = 0.25;
/// A smaller rise, as a share of the typical change, is rounding.
const LEAST_RISE: f64 = 1e-9;
/// The most changes of energy that are kept to find the typical one.
const MAX_ROAMING_STEPS: u64 = 256;

/// The steps that each walker makes at each temperature, when a search makes `steps` in all.
pub(super) fn steps_per_level(steps: u64) -> u64 {
    (steps / 64).max(32)
}

pub(super) struct Scouts<'a, T: Tempered, K> {
    pub(super) path: T,
    pub(super) kernel: K,
    pub(super) energy: Energy<T>,
    pub(super) blocks: Vec<Walkers<T::State>>,
    pub(super) tracker: Tracker<'a>,
}

impl<T: Tempered, K: Kernel<T>> Scouts<'_, T, K> {
    /// The hot and the cold inverse temperature.
    pub(super) fn find_range(mut self, steps: u64) -> Result<[f64; 2]> {
        let mut changes = Vec::new();
        let mut ends = self.walk(ROAMING, steps.min(MAX_ROAMING_STEPS), |_, before, after| {
            changes.push((after - before).abs());
        })?;
        // A sweep can keep the energy exactly when it is this hot, by flipping every spin.
        let spread = || {
            ends.sort_by(f64::total_cmp);
            typical(ends.windows(2).map(|pair| pair[1] - pair[0]).collect())
        };
        let Some(scale) = typical(changes).or_else(spread) else {
            return Ok([1.0, 1.0]);
        };
        let mut levels = Vec::new();
        let mut beta = (HEADROOM * scale).recip();
        loop {
            let (mut sums, mut rose) = ([0.0; WALKERS as usize], false);
            self.walk(beta, steps, |walker, before, after| {
                sums[walker] += after;
                rose |= after - before > LEAST_RISE * scale;
            })?;
            levels.push((
                beta,
                sums.into_iter().filter(|sum| sum.is_finite()).sum::<f64>(),
            ));
            if !rose && beta * scale > 1.0 || levels.len() as u64 == MAX_LEVELS {
                break;
            }
            beta *= 2.0;
        }
        let (hottest, top) = levels[0];
        let bottom = levels.iter().fold(top, |least, level| least.min(level.1));
        let molten = |level: &&(f64, f64)| top - level.1 < DESCENT_SKIPPED * (top - bottom);
        let hot = levels.iter().take_while(molten).last();
        Ok([hot.map_or(hottest, |level| level.0), beta])
    }

    /// Shows `see` each walker's energy before and after each step, and gives the last ones.
    fn walk(
        &mut self,
        beta: f64,
        steps: u64,
        mut see: impl FnMut(usize, f64, f64),
    ) -> Result<Vec<f64>> {
        self.path.set_beta(beta);
        let mut ends = Vec::new();
        for block in &mut self.blocks {
            let (mut before, mut after) = (vec![0.0; block.lanes()], vec![0.0; block.lanes()]);
            self.energy.read(&block.state, &mut before)?;
            let outcome = self
                .tracker
                .in_pieces(0..steps, block.lanes() as u64, |mut piece| {
                    piece.try_for_each(|_| {
                        self.kernel
                            .step(&self.path, &mut block.state, &mut block.streams)?;
                        self.energy.read(&block.state, &mut after)?;
                        for (lane, (before, after)) in before.iter_mut().zip(&after).enumerate() {
                            see(
                                block.first as usize + lane,
                                std::mem::replace(before, *after),
                                *after,
                            );
                        }
                        block.steps += 1;
                        Ok(())
                    })
                });
            outcome.map_err(|cause| block.blame(cause))?;
            ends.extend(before);
        }
        Ok(ends)
    }
}

/// The median of the changes that are finite and more than rounding, if there are any.
fn typical(mut changes: Vec<f64>) -> Option<f64> {
    changes.retain(|change| change.is_normal());
    changes.sort_by(f64::total_cmp);
    let least = LEAST_RISE * changes.get(changes.len() * 9 / 10)?;
    changes.retain(|change| *change > least);
    Some(changes[changes.len() / 2])
}

//! The search for modes that annealing may miss.
//!
//! Slow cooling commits a run to the modes that are widest while it is hot. A run that is dropped from
//! a random state straight to near the model's own temperature has no such preference, and can find its
//! way down a narrow funnel. So the search makes many of those, some from other temperatures in case
//! the model freezes early, and relaxes their end states by mean field.

use mixwell_core::{Bridge, Chains, Kernel, Observer, Result, Seed, Streams, Tempered, Tracker};
use rayon::prelude::*;

use super::mean_field::{MeanField, Mode};
use super::{BaseRates, BlockGibbs, RbmPath};
use crate::{BinaryData, Rbm};

/// The most modes kept.
const KEPT: usize = 8;
/// Modes whose bound is further than this below the best are dropped.
const WINDOW: f64 = 20.0;
/// The temperatures that successive batches of runs cool from.
const QUENCHES: [f64; 12] = [
    0.9, 0.2, 0.93, 0.6, 0.9, 0.95, 0.9, 0.85, 0.93, 0.9, 0.95, 0.9,
];
/// A run is reheated this often, which shakes it out of shallow basins.
const PERIOD: u64 = 125;
const BATCH: u64 = 128;
const MOST_NANOSECONDS: f64 = 10e9;

/// The best distinct modes found, best first. `hints` are visible states to relax as well.
pub(super) fn search(
    rbm: &Rbm,
    hints: &BinaryData,
    seed: Seed,
    observer: &dyn Observer,
) -> Result<Vec<Mode>> {
    let (path, mean_field) = (
        RbmPath::rounded(rbm, &BaseRates::uniform(rbm))?,
        MeanField::new(rbm),
    );
    // The number of modes, and the time to settle into one, grow with the smaller layer.
    let units = rbm.visible_units().min(rbm.hidden_units()) as u64;
    let affordable = (MOST_NANOSECONDS / path.sweep_cost()) as u64 / BATCH;
    let steps = (3 * units).min(1250).min(affordable / 2).max(30);
    let batches = (affordable / steps).clamp(2, (units / 4).clamp(3, 12));

    let period = steps.min(PERIOD);
    let steps = steps / period * period;
    let mut found = Vec::new();
    let relax_all = |states: &BinaryData| -> Vec<Mode> {
        (0..states.rows())
            .into_par_iter()
            .map(|row| mean_field.relax(states.row(row).iter()))
            .collect()
    };
    relax_all(hints)
        .into_iter()
        .for_each(|mode| keep(&mut found, mode));
    let tracker = Tracker::new(observer, "searching for modes", 0, batches * BATCH * steps);
    for (batch, from) in (0..batches).zip(QUENCHES) {
        let draw = |_, rng: &mut Streams| path.draw_base(rng);
        let mut runs = Chains::in_blocks(
            0..BATCH,
            path.max_lanes(),
            BlockGibbs::default(),
            seed.nth(batch),
            draw,
        )?;
        tracker.for_each(runs.blocks_mut().par_iter_mut(), |block| {
            let mut path = path.clone();
            tracker.in_pieces(0..steps, block.streams.lanes() as u64, |mut piece| {
                piece.try_for_each(|step| {
                    path.set_beta(from + (1.0 - from) * (step % period + 1) as f64 / period as f64);
                    block
                        .kernel
                        .step(&path, &mut block.state, &mut block.streams)
                })
            })
        })?;
        let modes = runs.states().flat_map(|state| relax_all(state.visible()));
        modes.for_each(|mode| keep(&mut found, mode));
    }
    Ok(found)
}

fn keep(found: &mut Vec<Mode>, mode: Mode) {
    let place = found.partition_point(|kept| kept.log_z_bound >= mode.log_z_bound);
    if place == KEPT || found.iter().any(|kept| kept.is_same_as(&mode)) {
        return;
    }
    found.insert(place, mode);
    let lowest = found[0].log_z_bound - WINDOW;
    found.retain(|kept| kept.log_z_bound >= lowest);
    found.truncate(KEPT);
}

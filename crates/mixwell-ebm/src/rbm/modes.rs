//! The search for modes that annealing may miss.
//!
//! Chains are reheated and cooled again and again, and after each cooling their states are relaxed by
//! mean field. Held just below the model's own temperature they still cross between neighbouring
//! basins, and so can follow a funnel that is too narrow for a run that cools once.

use mixwell_core::{Chains, Kernel, Observer, Result, Seed, Streams, Tempered, Tracker};
use rayon::prelude::*;

use super::mean_field::{MeanField, Mode};
use super::{BaseRates, BlockGibbs, RbmPath};
use crate::{BinaryData, Rbm};

/// The most modes kept.
const KEPT: usize = 8;
/// Modes whose bound is further than this below the best are dropped.
const WINDOW: f64 = 20.0;

/// How much searching a model gets. It grows with the smaller layer, as the number of modes does.
struct Effort {
    chains: u64,
    rounds: u64,
    steps: usize,
}

impl Effort {
    fn new(rbm: &Rbm, sweep_cost: f64) -> Self {
        const MOST_NANOSECONDS: f64 = 20e9;
        let units = rbm.visible_units().min(rbm.hidden_units());
        let (chains, steps) = (units.clamp(32, 128) as u64, (units / 2).clamp(10, 250));
        let affordable = MOST_NANOSECONDS / (sweep_cost * (chains as usize * steps) as f64);
        Self {
            chains,
            rounds: (affordable as u64).clamp(4, 48),
            steps,
        }
    }

    /// The temperature that a round reheats to: hot at first, in case the model freezes early.
    fn reheat(&self, round: u64) -> f64 {
        const COLDEST: [f64; 3] = [0.88, 0.84, 0.9];
        let warming = (4 * round + 1) as f64 / self.rounds as f64;
        COLDEST[round as usize % COLDEST.len()] * warming.min(1.0)
    }
}

/// Where a block's chains are, and the bound of the mode that each was last in.
struct Walkers {
    visible: BinaryData,
    modes: Vec<Mode>,
    is_stuck: Vec<bool>,
}

/// The best distinct modes found, best first. `hints` are tried as starts too.
pub(super) fn search(
    rbm: &Rbm,
    hints: &[BaseRates],
    seed: Seed,
    observer: &dyn Observer,
) -> Result<Vec<Mode>> {
    let (path, mean_field) = (
        RbmPath::rounded(rbm, &BaseRates::uniform(rbm))?,
        MeanField::new(rbm),
    );
    let effort = Effort::new(rbm, path.sweep_cost());
    let mut found = Vec::new();
    for hint in hints {
        keep(
            &mut found,
            &mean_field.relax(hint.log_odds().iter().map(|&log_odds| log_odds > 0.0)),
        );
    }
    let mut chains = Chains::in_blocks(
        0..effort.chains,
        128,
        BlockGibbs::default(),
        seed,
        |_, rng| {
            let lanes = rng.lane_count();
            let visible = BinaryData::zeros(lanes, rbm.visible_units());
            Ok(Walkers {
                visible,
                modes: Vec::new(),
                is_stuck: vec![true; lanes],
            })
        },
    )?;
    let tracker = Tracker::new(
        observer,
        "searching for modes",
        0,
        effort.rounds * effort.chains,
    );
    for round in 0..effort.rounds {
        tracker.for_each(chains.blocks_mut().par_iter_mut(), |block| {
            let (walkers, rng) = (&mut block.state, &mut block.streams);
            let (mut path, from) = (path.clone(), effort.reheat(round));
            let mut state = path.state(walkers.restarted(rng))?;
            for step in 1..=effort.steps {
                path.set_beta(from + (1.0 - from) * (step as f64 / effort.steps as f64).powi(2));
                block.kernel.step(&path, &mut state, rng)?;
            }
            walkers.settle(state.visible, &mean_field);
            tracker.add(rng.lane_count() as u64)
        })?;
        chains
            .states()
            .flat_map(|walkers| &walkers.modes)
            .for_each(|mode| keep(&mut found, mode));
    }
    Ok(found)
}

impl Walkers {
    /// The chains' states, with a random one for each chain that reheating no longer moves.
    fn restarted(&self, rng: &mut Streams) -> BinaryData {
        let streams = rng.lanes();
        BinaryData::from_fn(
            self.visible.rows(),
            self.visible.columns(),
            |lane, unit| match self.is_stuck[lane] {
                true => streams[lane].uniform() < 0.5,
                false => self.visible.row(lane).get(unit),
            },
        )
    }

    fn settle(&mut self, visible: BinaryData, mean_field: &MeanField<'_>) {
        let modes: Vec<Mode> = visible
            .iter()
            .map(|row| mean_field.relax(row.iter()))
            .collect();
        for (lane, mode) in modes.iter().enumerate() {
            let is_unmoved = self
                .modes
                .get(lane)
                .is_some_and(|last| last.is_same_as(mode));
            self.is_stuck[lane] = is_unmoved && !self.is_stuck[lane];
        }
        (self.visible, self.modes) = (visible, modes);
    }
}

fn keep(found: &mut Vec<Mode>, mode: &Mode) {
    let place = found.partition_point(|kept| kept.log_z_bound >= mode.log_z_bound);
    if place == KEPT || found[..place].iter().any(|better| better.is_same_as(mode)) {
        return;
    }
    found.retain(|worse| !worse.is_same_as(mode));
    found.insert(place, mode.clone());
    let lowest = found[0].log_z_bound - WINDOW;
    found.retain(|kept| kept.log_z_bound >= lowest);
    found.truncate(KEPT);
}

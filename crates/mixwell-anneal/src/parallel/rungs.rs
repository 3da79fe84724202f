//! The state of parallel tempering, and the scan that moves it.

use mixwell_core::acceptance::{AcceptanceRule, Metropolis};
use mixwell_core::{Error, Lanes, Result, Streams, Tempered};
use serde::{Deserialize, Serialize};

use super::ladder::mean_rejections;
use super::tally::{Gap, LogMean};
use crate::walkers::check_weights;

/// A state for each temperature of a ladder, hottest first, and a record of the swaps between them.
///
/// Each lane is an independent ladder. The record runs from the end of warm-up.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rungs<S> {
    states: Vec<S>,
    /// Whether the next scan offers swaps across the odd gaps.
    odd: bool,
    /// By rung and lane.
    headings: Vec<Heading>,
    /// By gap and lane.
    gaps: Vec<Gap>,
    /// By lane: the last stone, from a path's stand-in to its goal.
    corrections: Vec<LogMean>,
    /// By lane.
    round_trips: Vec<u64>,
}

/// Which end of the ladder a state touched last, once it has touched the hot one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Heading {
    Unknown,
    Cooling,
    Heating,
}

impl<S: Lanes> Rungs<S> {
    /// Rungs that start at `states`, hottest first: at least two, with the same number of lanes.
    pub fn new(states: Vec<S>) -> Result<Self> {
        let lanes = states.first().map_or(0, Lanes::lanes);
        if states.len() < 2 || lanes == 0 || states.iter().any(|state| state.lanes() != lanes) {
            let problem = "at least two are needed, with the same number of lanes";
            return Err(Error::invalid("rungs", problem));
        }
        Ok(Self {
            odd: false,
            headings: vec![Heading::Unknown; states.len() * lanes],
            gaps: vec![Gap::default(); (states.len() - 1) * lanes],
            corrections: vec![LogMean::default(); lanes],
            round_trips: vec![0; lanes],
            states,
        })
    }

    /// The state at the last temperature, whose draws are the ones wanted.
    pub fn cold(&self) -> &S {
        &self.states[self.states.len() - 1]
    }

    /// Every rung's state, hottest first.
    pub fn states(&self) -> &[S] {
        &self.states
    }

    /// Every rung's state, to be refreshed after the model's parameters have changed.
    pub fn states_mut(&mut self) -> &mut [S] {
        &mut self.states
    }

    /// For each lane, how many states have come back to the hottest rung after reaching the coldest.
    /// Each brought the cold rung a fresh start, so modes are weighed only as well as this is large.
    pub fn round_trips(&self) -> &[u64] {
        &self.round_trips
    }

    /// How often each gap refused a swap, over all lanes. The sum is the path's communication
    /// barrier, and a ladder does best with about twice that many gaps.
    pub fn rejection_rates(&self) -> Vec<f64> {
        mean_rejections(self.rejections())
    }

    /// For each lane, the stepping-stone estimate of `log(Z_coldest / Z_hottest)`.
    pub fn stepping_stones(&self) -> Vec<f64> {
        self.sum_gaps(Gap::stepping_stone)
    }

    /// The same by thermodynamic integration, which needs one support at every temperature.
    pub fn integrals(&self) -> Vec<f64> {
        self.sum_gaps(Gap::integral)
    }

    /// Each lane's rejection rates.
    pub(super) fn rejections(&self) -> impl Iterator<Item = Vec<f64>> {
        (0..self.round_trips.len()).map(|lane| self.gaps_of(lane).map(Gap::rejection).collect())
    }

    fn gaps_of(&self, lane: usize) -> impl Iterator<Item = &Gap> {
        self.gaps[lane..].iter().step_by(self.round_trips.len())
    }

    fn sum_gaps(&self, term: impl Fn(&Gap) -> f64) -> Vec<f64> {
        let total = |(lane, last): (usize, &LogMean)| {
            last.value() + self.gaps_of(lane).map(&term).sum::<f64>()
        };
        self.corrections.iter().enumerate().map(total).collect()
    }

    /// Forgets the swaps so far, as when the temperatures have changed.
    pub fn clear_record(&mut self) {
        self.gaps.fill(Gap::default());
        self.corrections.fill(LogMean::default());
        self.round_trips.fill(0);
    }

    /// Moves each rung by `explore(rung, path at its temperature, its state, rng)`, then offers swaps
    /// across the even gaps or the odd ones, in turn. `ratios` is scratch space.
    pub(super) fn scan<T: Tempered<State = S>>(
        &mut self,
        path: &mut T,
        betas: &[f64],
        rng: &mut Streams,
        ratios: &mut Vec<f64>,
        mut explore: impl FnMut(usize, &T, &mut S, &mut Streams) -> Result<()>,
    ) -> Result<()> {
        let (rungs, lanes) = (self.states.len(), self.round_trips.len());
        if (betas.len(), rng.lanes()) != (rungs, lanes) {
            let (temperatures, streams) = (betas.len(), rng.lanes());
            let problem = format!(
                "{rungs} of {lanes} lanes, for {temperatures} temperatures and {streams} streams"
            );
            return Err(Error::invalid("rungs", problem));
        }
        ratios.resize(2 * lanes, 0.0);
        let (up, down) = ratios.split_at_mut(lanes);
        for (rung, &beta) in betas.iter().enumerate() {
            path.set_beta(beta);
            explore(rung, path, &mut self.states[rung], rng)?;
            // Each swap is offered as soon as both rungs have moved, while they are in the cache.
            let looks_up = (rung % 2 == 1) == self.odd;
            if looks_up && rung + 1 < rungs {
                up.fill(0.0);
                path.add_log_ratio(&self.states[rung], betas[rung + 1], up);
                check_weights(up)?;
            } else if !looks_up && rung > 0 {
                down.fill(0.0);
                path.add_log_ratio(&self.states[rung], betas[rung - 1], down);
                self.offer_swaps(rung - 1, up, down, rng);
            }
        }
        up.fill(0.0);
        if path.beta() == 1.0 {
            path.add_log_correction(self.cold(), up);
            check_weights(up)?;
        }
        self.corrections
            .iter_mut()
            .zip(up)
            .for_each(|(stone, term)| stone.add(*term));
        self.count_trips();
        self.odd = !self.odd;
        Ok(())
    }

    fn offer_swaps(&mut self, gap: usize, up: &[f64], down: &[f64], rng: &mut Streams) {
        let lanes = up.len();
        let (hotter, colder) = self.states.split_at_mut(gap + 1);
        for (lane, rng) in rng.lanes_mut().iter_mut().enumerate() {
            let (place, log_ratio) = (gap * lanes + lane, up[lane] + down[lane]);
            // NaN comes of two states outside the support, which gain nothing by a swap.
            let acceptance = Metropolis.probability(log_ratio.exp()).max(0.0);
            self.gaps[place].add(up[lane], down[lane], acceptance);
            if rng.chance(acceptance) {
                hotter[gap].swap_lane(lane, &mut colder[0]);
                self.headings.swap(place, place + lanes);
            }
        }
    }

    fn count_trips(&mut self) {
        let coldest = self.gaps.len();
        for (lane, trips) in self.round_trips.iter_mut().enumerate() {
            *trips += u64::from(self.headings[lane] == Heading::Heating);
            self.headings[lane] = Heading::Cooling;
            if self.headings[coldest + lane] == Heading::Cooling {
                self.headings[coldest + lane] = Heading::Heating;
            }
        }
    }
}

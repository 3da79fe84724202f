//! Hitting probabilities and times, absorption and committors.
//!
//! The graph decides which answers are exactly 0, 1 or infinite; only the rest are solved for.

use mixwell_core::Silent;

use crate::solve::LinearSolver;
use crate::structure::Components;
use crate::{Distribution, Error, MarkovChain, Result, Start};

/// The most probabilities that an [`Absorption`] may hold.
const MAX_ABSORPTION_ENTRIES: usize = 200_000_000;

/// Where a chain ends up, and how long that takes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Absorption {
    /// For each recurrent class, ordered by smallest state, the chance of ending in it from each state.
    pub probabilities: Vec<Vec<f64>>,
    /// The expected time from each state until a recurrent class is entered.
    pub times: Vec<f64>,
}

/// What can happen from a state.
#[derive(Clone, Copy, Default)]
struct Prospect {
    can_hit: bool,
    can_miss: bool,
}

impl MarkovChain {
    /// From each state, the chance of ever being in `targets`.
    pub fn hitting_probabilities(&self, targets: &[usize]) -> Result<Vec<f64>> {
        self.committor(&[], targets)
    }

    /// From each state, the chance of reaching `targets` before `sources`: the forward committor.
    /// The backward one is that of the [`reversed`](Self::reversed) chain, with the sets exchanged.
    pub fn committor(&self, sources: &[usize], targets: &[usize]) -> Result<Vec<f64>> {
        let prospects = self.prospects(sources, targets)?;
        let is_sure = |state: usize| !prospects[state].can_miss;
        let free = (0..self.size()).filter(|&state| prospects[state].can_hit && !is_sure(state));
        self.chance_of_entering(
            &LinearSolver::new(self.matrix(), free.collect(), &Silent)?,
            is_sure,
        )
    }

    /// From each state, the expected time until the chain is in `targets`: zero there, and infinite
    /// wherever it may never arrive.
    pub fn hitting_times(&self, targets: &[usize]) -> Result<Vec<f64>> {
        let (prospects, is_target) = (self.prospects(&[], targets)?, self.states().mask(targets)?);
        let free =
            (0..self.size()).filter(|&state| !prospects[state].can_miss && !is_target[state]);
        let steps = LinearSolver::new(self.matrix(), free.collect(), &Silent)?.stays();
        let times =
            steps
                .into_iter()
                .zip(prospects)
                .map(|(steps, prospect)| match prospect.can_miss {
                    true => f64::INFINITY,
                    false => steps * self.step_time(),
                });
        Ok(times.collect())
    }

    /// The mean time to reach `targets` from `sources`. Several sources are weighted by the
    /// stationary law.
    pub fn passage_time(&self, sources: &[usize], targets: &[usize]) -> Result<f64> {
        let (is_source, times) = (self.states().mask(sources)?, self.hitting_times(targets)?);
        if let [source] = sources {
            return Ok(times[*source]);
        }
        let law = self.stationary()?;
        let weighted = (0..self.size()).filter(|&state| is_source[state] && law[state] > 0.0);
        match weighted.fold((0.0, 0.0), |(time, mass), state| {
            (time + law[state] * times[state], mass + law[state])
        }) {
            (_, 0.0) => Err(Error::invalid(
                "sources",
                "they have no stationary probability",
            )),
            (time, mass) => Ok(time / mass),
        }
    }

    /// For each state, the expected time until it is next visited: infinite if it is transient.
    pub fn return_times(&self) -> Result<Vec<f64>> {
        let mut times = vec![f64::INFINITY; self.size()];
        for law in self.stationary_laws(&Silent)? {
            law.states
                .iter()
                .zip(&law.probabilities)
                .for_each(|(&state, p)| times[state] = self.step_time() / p);
        }
        Ok(times)
    }

    /// The chance of ending in each recurrent class, and the time until one is entered.
    pub fn absorption(&self) -> Result<Absorption> {
        let classes = self.structure().recurrent_classes();
        Error::check_size(
            "an absorption table",
            classes.len().saturating_mul(self.size()),
            MAX_ABSORPTION_ENTRIES,
            "entries",
        )?;
        let solver =
            LinearSolver::new(self.matrix(), self.structure().transient_states(), &Silent)?;
        let is_only = classes.len() == 1;
        let probabilities = classes.map(|class| {
            if is_only {
                return Ok(vec![1.0; self.size()]);
            }
            let inside = self.states().mask(class.states())?;
            self.chance_of_entering(&solver, |state| inside[state])
        });
        Ok(Absorption {
            probabilities: probabilities.collect::<Result<_>>()?,
            times: solver
                .stays()
                .into_iter()
                .map(|steps| steps * self.step_time())
                .collect(),
        })
    }

    /// The expected share of time in each state in the long run from `start`: the stationary laws,
    /// mixed by the chances of absorption.
    pub fn long_run_law<'a>(&self, start: impl Into<Start<'a>>) -> Result<Distribution> {
        let (start, laws) = (
            start.into().to_law(self.states())?,
            self.stationary_laws(&Silent)?,
        );
        if let [law] = laws {
            return Ok(law.to_distribution());
        }
        let mut mixture = vec![0.0; self.size()];
        for (law, chances) in laws.iter().zip(self.absorption()?.probabilities) {
            let share = crate::vector::dot(&start, &chances);
            law.states
                .iter()
                .zip(&law.probabilities)
                .for_each(|(&state, p)| mixture[state] = share * p);
        }
        Ok(Distribution::rescaled(mixture))
    }

    /// The chance that the first state outside the solver's free ones is one that `counts`.
    fn chance_of_entering(
        &self,
        solver: &LinearSolver<'_>,
        counts: impl Fn(usize) -> bool,
    ) -> Result<Vec<f64>> {
        let indicator: Vec<_> = (0..self.size())
            .map(|state| f64::from(counts(state)))
            .collect();
        let mut in_one_step = vec![0.0; self.size()];
        self.matrix().apply(&indicator, &mut in_one_step);
        let chances = solver.solve(&in_one_step)?.into_iter().zip(indicator);
        Ok(chances
            .map(|(free, held)| (free + held).clamp(0.0, 1.0))
            .collect())
    }

    /// For each state, whether `targets` can be reached before `sources`, and whether that can fail.
    fn prospects(&self, sources: &[usize], targets: &[usize]) -> Result<Vec<Prospect>> {
        let (is_source, is_target) = (self.states().mask(sources)?, self.states().mask(targets)?);
        if let Some(&state) = sources.iter().find(|&&state| is_target[state]) {
            return Err(Error::invalid(
                "sources",
                format!("state {} is also a target", self.states().name(state)),
            ));
        }
        if sources.is_empty() && !targets.is_empty() && self.structure().is_irreducible() {
            return Ok(vec![
                Prospect {
                    can_hit: true,
                    can_miss: false
                };
                self.size()
            ]);
        }
        let is_stopped = |state: usize| is_source[state] || is_target[state];
        let enters = |state: usize, set: &[usize]| {
            set.first()
                .is_some_and(|&to| self.probability(state, to) > 0.0)
        };
        if (0..self.size())
            .all(|state| is_stopped(state) || enters(state, sources) && enters(state, targets))
        {
            // One step can decide it from anywhere, as in a full matrix, so there is nothing to search.
            let prospect = |state: usize| Prospect {
                can_hit: !is_source[state],
                can_miss: !is_target[state],
            };
            return Ok((0..self.size()).map(prospect).collect());
        }
        let components = Components::new(self.matrix(), is_stopped);
        let members = components.members();
        let mut prospects = vec![Prospect::default(); components.count];
        for component in 0..components.count {
            let states = members.get(component);
            let mut prospect = Prospect {
                can_hit: is_target[states[0]],
                can_miss: false,
            };
            for &state in states.iter().filter(|&&state| !is_stopped(state)) {
                for (to, _) in self.matrix().row(state) {
                    let next = prospects[components.of[to] as usize];
                    prospect.can_hit |= next.can_hit;
                    prospect.can_miss |= next.can_miss;
                }
            }
            prospect.can_miss |= !prospect.can_hit;
            prospects[component] = prospect;
        }
        Ok(components
            .of
            .iter()
            .map(|&component| prospects[component as usize])
            .collect())
    }
}

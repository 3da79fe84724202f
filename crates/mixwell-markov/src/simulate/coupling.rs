//! Exact draws from the stationary law, by coupling from the past (Propp and Wilson 1996).

use mixwell_core::rand::Rng;
use mixwell_core::{Observer, Seed, Stream, Tracker};
use rayon::prelude::*;

use super::MAX_PATH_STATES;
use crate::matrix::NONE;
use crate::{Error, MarkovChain, Result};

/// A draw looks back at most 2 to this power steps.
const MAX_EPOCHS: u32 = 32;

impl MarkovChain {
    /// Independent draws whose law is exactly the stationary one, which is never computed.
    ///
    /// A draw costs about the time in which paths from all states meet. In half of the steps they
    /// share the `u` of [`update`](Self::update), which is quick for a monotone chain. In the others
    /// they move independently, which makes them meet in every chain that converges.
    pub fn sample_exact(
        &self,
        draws: usize,
        seed: impl Into<Seed>,
        observer: &dyn Observer,
    ) -> Result<Vec<u32>> {
        self.structure().require_convergence(self.states())?;
        Error::check_size("a sample", draws, MAX_PATH_STATES, "draws")?;
        let seed = seed.into().child("coupling from the past");
        let tracker = Tracker::new(observer, "coupling from the past", 0, draws as u64);
        let mut sample = vec![0; draws];
        tracker.for_each(sample.par_iter_mut().enumerate(), |(index, draw)| {
            *draw = self.couple_from_the_past(&mut seed.stream(index as u64), &tracker)?;
            tracker.add(1)
        })?;
        Ok(sample)
    }

    fn couple_from_the_past(&self, rng: &mut Stream, tracker: &Tracker<'_>) -> Result<u32> {
        // Where each state at the earliest time so far ends up at time zero.
        let mut fates: Vec<u32> = (0..self.size() as u32).collect();
        for epoch in 0..MAX_EPOCHS {
            let earlier = self.random_map(1 << epoch, rng, tracker)?;
            fates = earlier
                .into_iter()
                .map(|state| fates[state as usize])
                .collect();
            if fates.iter().all(|&fate| fate == fates[0]) {
                return Ok(fates[0]);
            }
        }
        Err(Error::TooLarge {
            what: "the time until all paths meet".into(),
            limit: format!("2^{MAX_EPOCHS} steps"),
        })
    }

    /// Where each state is after `steps` coupled steps. Paths that have met move as one.
    fn random_map(&self, steps: u64, rng: &mut Stream, tracker: &Tracker<'_>) -> Result<Vec<u32>> {
        let tables = self.tables();
        let mut positions: Vec<u32> = (0..self.size() as u32).collect();
        let (mut alive, mut merges) = (positions.clone(), Vec::new());
        let mut occupant = vec![NONE; self.size()];
        for step in 1..=steps {
            let shared = (rng.next_u64() >> 63 == 0).then(|| rng.uniform());
            for &path in &alive {
                let position = &mut positions[path as usize];
                *position = match shared {
                    Some(u) => self.update(*position as usize, u)? as u32,
                    None => tables.step(*position, rng.next_u64()),
                };
            }
            alive.retain(|&path| {
                let first = &mut occupant[positions[path as usize] as usize];
                match *first {
                    NONE => *first = path,
                    leader => merges.push((path, leader)),
                }
                *first == path
            });
            alive
                .iter()
                .for_each(|&path| occupant[positions[path as usize] as usize] = NONE);
            if step % 4096 == 0 {
                tracker.add(0)?;
            }
        }
        for (path, leader) in merges.into_iter().rev() {
            positions[path as usize] = positions[leader as usize];
        }
        Ok(positions)
    }
}

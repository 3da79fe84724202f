//! Discrete choices, which can be enumerated instead of drawn.

use rand::Rng;

use crate::{Error, Result, Seed, Stream, Streams};

/// A path is abandoned after this many choices, which ends a loop that redraws until it succeeds.
const MAX_DEPTH: usize = 200;
/// The probability that abandoned paths may have in all.
const NEGLIGIBLE: f64 = 1e-14;
const MAX_PATHS: usize = 1 << 22;

/// One path through the tree of choices, in a depth-first walk.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Script {
    /// At each choice: the option taken, and the next one of positive probability.
    path: Vec<(usize, Option<usize>)>,
    depth: usize,
    probability: f64,
    abandoned: bool,
}

impl Script {
    /// Moves to the next path, if there is one.
    fn advance(&mut self) -> bool {
        while let Some((_, next)) = self.path.pop() {
            if let Some(next) = next {
                self.path.push((next, None));
                return true;
            }
        }
        false
    }
}

impl Stream {
    /// A uniform draw from `0..count`, without bias (Lemire 2019). It is 0 if `count` is.
    #[inline]
    pub fn below(&mut self, count: usize) -> usize {
        if self.script.is_some()
            && let Some(choice) = self.follow(count, &|_| (count as f64).recip())
        {
            return choice;
        }
        let count = count as u64;
        loop {
            let product = u128::from(self.next_u64()) * u128::from(count);
            let fraction = product as u64;
            if fraction >= count || fraction >= count.wrapping_neg() % count {
                return (product >> 64) as usize;
            }
        }
    }

    /// True with this probability; never for NaN.
    #[inline]
    pub fn chance(&mut self, probability: f64) -> bool {
        if self.script.is_some()
            && let Some(choice) = self.follow_chance(probability.ln())
        {
            return choice;
        }
        self.uniform() < probability
    }

    /// True with probability `min(1, exp(log_probability))`; never for NaN.
    #[inline]
    pub fn log_chance(&mut self, log_probability: f64) -> bool {
        if self.script.is_some()
            && let Some(choice) = self.follow_chance(log_probability)
        {
            return choice;
        }
        log_probability > -self.exponential()
    }

    /// An index drawn in proportion to `weights`, in linear time; never one of weight zero. There is
    /// none unless the weights are non-negative and have a positive, finite sum.
    #[inline]
    pub fn pick(&mut self, weights: &[f64]) -> Option<usize> {
        let (total, valid) = weights.iter().fold((0.0, true), |(sum, valid), weight| {
            (sum + weight, valid & (*weight >= 0.0))
        });
        if !(valid && total > 0.0 && total < f64::INFINITY) {
            return None;
        }
        if self.script.is_some()
            && let Some(choice) = self.follow(weights.len(), &|index| weights[index] / total)
        {
            return Some(choice);
        }
        // Counting has no branch to mispredict. The last partial sum is `total`, above the level.
        let level = (self.uniform() * total).min(total.next_down());
        let (_, passed) = weights.iter().fold((0.0, 0), |(sum, passed), weight| {
            (sum + weight, passed + usize::from(sum + weight <= level))
        });
        Some(passed)
    }

    /// As [`pick`](Self::pick), from the logarithms of the weights. There is none if all are `-inf`.
    /// NaN counts as `-inf`.
    ///
    /// It takes the largest after adding Gumbel noise, which needs no exponentials or sums.
    #[inline(always)]
    pub fn log_pick(&mut self, log_weights: &[f64]) -> Option<usize> {
        if self.script.is_some() {
            return self.follow_log_pick(log_weights);
        }
        let (mut best, mut highest) = (0, f64::NEG_INFINITY);
        for (index, log_weight) in log_weights.iter().enumerate() {
            let score = log_weight + self.gumbel();
            best = std::hint::select_unpredictable(score > highest, index, best);
            highest = if score > highest { score } else { highest };
        }
        (highest > f64::NEG_INFINITY).then_some(best)
    }

    #[cold]
    fn follow_log_pick(&mut self, log_weights: &[f64]) -> Option<usize> {
        let largest = log_weights
            .iter()
            .copied()
            .fold(f64::NEG_INFINITY, f64::max);
        let weights = log_weights.iter().map(|x| (x - largest).exp().max(0.0));
        self.pick(&weights.collect::<Vec<_>>())
    }

    #[cold]
    fn follow_chance(&mut self, log_probability: f64) -> Option<bool> {
        let log_probability = match log_probability.is_nan() {
            true => f64::NEG_INFINITY,
            false => log_probability.min(0.0),
        };
        let options = [log_probability.exp(), -log_probability.exp_m1()];
        Some(self.follow(2, &|option| options[option])? == 0)
    }

    /// The option that the script takes, or none if the choice is to be drawn after all.
    #[cold]
    fn follow(&mut self, count: usize, probability: &dyn Fn(usize) -> f64) -> Option<usize> {
        let script = self.script.as_mut()?;
        if script.depth == MAX_DEPTH {
            script.abandoned = true;
            return None;
        }
        let possible_from = |first: usize| (first..count).find(|&k| probability(k) > 0.0);
        if script.depth == script.path.len() {
            script.path.push((possible_from(0)?, None));
        }
        let taken = possible_from(script.path[script.depth].0)?;
        script.path[script.depth].1 = possible_from(taken + 1);
        script.depth += 1;
        script.probability *= probability(taken);
        Some(taken)
    }
}

impl Streams {
    /// The exact law of `experiment`: runs it once for each sequence of choices that it can make,
    /// and gives `visit` each outcome with the probability of that sequence.
    ///
    /// All its randomness must come from [`Stream::below`], [`Stream::chance`],
    /// [`Stream::log_chance`], [`Stream::pick`] and [`Stream::log_pick`]. Any other draw is an error.
    ///
    /// ```
    /// use mixwell_core::Streams;
    ///
    /// let mut law = [0.0; 11];
    /// Streams::enumerate(|rng| Ok(rng.below(6) + rng.below(6)), |sum, p| Ok(law[sum] += p))?;
    /// assert!((law[5] - 1.0 / 6.0).abs() < 1e-15);
    /// # Ok::<(), mixwell_core::Error>(())
    /// ```
    pub fn enumerate<T>(
        mut experiment: impl FnMut(&mut Streams) -> Result<T>,
        mut visit: impl FnMut(T, f64) -> Result<()>,
    ) -> Result<()> {
        let invalid = |problem| Err(Error::invalid("enumeration", problem));
        let untouched = Seed::from(0).stream(0);
        let mut rng = Streams::from(untouched.clone());
        let (mut script, mut lost) = (Box::<Script>::default(), 0.0);
        for _ in 0..MAX_PATHS {
            (script.depth, script.probability, script.abandoned) = (0, 1.0, false);
            rng.script = Some(script);
            let outcome = experiment(&mut rng)?;
            script = match rng.script.take() {
                Some(script) if script.abandoned || *rng == untouched => script,
                _ => {
                    return invalid(
                        "a draw was made that cannot be enumerated; use only the stream's \
                         `below`, `chance`, `log_chance`, `pick` and `log_pick`",
                    );
                }
            };
            if script.abandoned {
                lost += script.probability;
                *rng = untouched.clone();
            } else {
                visit(outcome, script.probability)?;
            }
            if lost > NEGLIGIBLE {
                break;
            }
            if !script.advance() {
                return Ok(());
            }
        }
        invalid("there are too many sequences of choices; use a smaller instance or a shorter step")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn law(experiment: impl Fn(&mut Stream) -> usize) -> Result<[f64; 4]> {
        let mut law = [0.0; 4];
        let add = |outcome: usize, probability| {
            law[outcome] += probability;
            Ok(())
        };
        Streams::enumerate(|rng| Ok(experiment(rng)), add)?;
        Ok(law)
    }

    #[test]
    fn drawing_follows_the_enumerated_law() {
        let experiment = |rng: &mut Stream| match (rng.chance(0.25), rng.log_chance(0.5f64.ln())) {
            (true, _) => rng.below(3),
            (false, true) => rng.pick(&[0.0, 1.0, 0.0, 2.0, 0.0]).unwrap(),
            (false, false) => {
                let log_weights = [0.0, f64::NEG_INFINITY, 2f64.ln(), f64::NAN];
                rng.log_pick(&log_weights).unwrap()
            }
        };
        let expected = [5.0 / 24.0, 5.0 / 24.0, 8.0 / 24.0, 6.0 / 24.0];
        let (mut rng, mut counts) = (Seed::from(1).stream(0), [0.0; 4]);
        (0..100_000).for_each(|_| counts[experiment(&mut rng)] += 1.0);
        for ((exact, count), expected) in law(experiment).unwrap().iter().zip(counts).zip(expected)
        {
            assert!((exact - expected).abs() < 1e-15);
            assert!((count - 1e5 * expected).abs() < 4.0 * (1e5 * expected).sqrt());
        }
    }

    #[test]
    fn large_log_weights_do_not_overflow() {
        let experiment = |rng: &mut Stream| rng.log_pick(&[900.0, 0.0, 900.0]).unwrap();
        assert_eq!(law(experiment).unwrap(), [0.5, 0.0, 0.5, 0.0]);
        let (mut rng, mut counts) = (Seed::from(1).stream(0), [0.0f64; 3]);
        (0..10_000).for_each(|_| counts[experiment(&mut rng)] += 1.0);
        assert!(counts[1] == 0.0 && (counts[0] - 5000.0).abs() < 4.0 * 50.0);
    }

    #[test]
    fn a_loop_that_redraws_is_enumerated() {
        let law = law(|rng| {
            std::iter::repeat_with(|| rng.below(3))
                .find(|&k| k != 0)
                .unwrap()
        });
        assert!((law.unwrap()[1] - 0.5).abs() < 1e-15);
    }

    #[test]
    fn a_continuous_draw_is_refused() {
        assert!(law(|rng| usize::from(rng.uniform() < 0.5)).is_err());
        assert!(law(|rng| usize::from(rng.normal() < 0.5)).is_err());
    }

    #[test]
    fn bad_weights_give_no_pick() {
        let mut rng = Seed::from(1).stream(0);
        for weights in [&[][..], &[0.0], &[2.0, -1.0], &[f64::NAN], &[f64::INFINITY]] {
            assert_eq!(rng.pick(weights), None);
        }
        assert_eq!(rng.log_pick(&[f64::NEG_INFINITY, f64::NAN]), None);
    }
}

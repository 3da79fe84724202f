//! Eigenvalues: the spectral gap, slow timescales and slow modes.

mod arnoldi;
mod eigenvalues;
mod search;

use mixwell_core::{Observer, Silent, Verdict};
use nalgebra::Complex;
use serde::{Deserialize, Serialize};

use self::search::{Pair, SETTLED, Search};
use crate::balance::balancing_weights;
use crate::number::{Number, Wide};
use crate::solve::{Block, stationary_weights};
use crate::{Class, Error, MarkovChain, Result, Solver};

/// The most eigenvalues that can be asked for at once.
const MAX_MODES: usize = 200;

/// One way in which a chain relaxes: an eigenvalue other than the stationary 1.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mode {
    /// The eigenvalue.
    pub eigenvalue: Complex<f64>,
    /// One minus its modulus, with its own digits even where the modulus rounds to 1.
    pub gap: f64,
    /// The time in which the mode shrinks by a factor e: `-step_time / ln |eigenvalue|`.
    pub timescale: f64,
    /// For an irreducible chain, the right eigenvector `f`, with `sum pi |f|² = 1` and accurate in
    /// that norm; otherwise empty.
    pub eigenvector: Vec<Complex<f64>>,
}

impl Mode {
    /// The two sets of states between which this mode's transition runs: where the real part of the
    /// [`eigenvector`](Self::eigenvector) is positive, and where it is negative.
    pub fn sides(&self) -> [Vec<usize>; 2] {
        [1.0, -1.0].map(|sign| {
            let states = 0..self.eigenvector.len();
            states
                .filter(|&state| sign * self.eigenvector[state].re > 0.0)
                .collect()
        })
    }
}

/// The slowest modes of a chain.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Spectrum {
    /// The modes, slowest first, counting multiplicity.
    pub modes: Vec<Mode>,
    /// Whether they can be believed.
    pub verdict: Verdict<SpectrumReason>,
}

/// A doubt about a [`Spectrum`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum SpectrumReason {
    /// The search ended before an eigenvalue settled.
    #[error("an eigenvalue did not settle: it may be off by {error:.1e}")]
    Unsettled {
        /// Its residual.
        error: f64,
    },
    /// A gap is no larger than its own error.
    #[error("a gap is too small to resolve, so its timescale is not known")]
    GapUnresolved,
    /// The chain is large, slow and not reversible, so only part of the unit disc was searched.
    #[error(
        "only eigenvalues near 1 and -1 were searched; a nearly periodic chain may have slower ones"
    )]
    SearchedNearRealAxis,
}

impl Spectrum {
    /// The second largest eigenvalue modulus.
    pub fn slem(&self) -> f64 {
        1.0 - self.spectral_gap()
    }

    /// One minus the second largest eigenvalue modulus.
    pub fn spectral_gap(&self) -> f64 {
        self.modes.first().map_or(1.0, |mode| mode.gap)
    }

    /// Each mode's timescale, longest first.
    pub fn timescales(&self) -> Vec<f64> {
        self.modes.iter().map(|mode| mode.timescale).collect()
    }
}

impl MarkovChain {
    /// The second largest eigenvalue modulus: exactly 1 with a period or several recurrent classes.
    pub fn slem(&self) -> Result<f64> {
        Ok(self.settled_spectrum()?.slem())
    }

    /// One minus [`slem`](Self::slem), with its own digits even where that rounds to 1.
    pub fn spectral_gap(&self) -> Result<f64> {
        Ok(self.settled_spectrum()?.spectral_gap())
    }

    fn settled_spectrum(&self) -> Result<Spectrum> {
        let spectrum = self.slow_modes(1, &Silent)?;
        match spectrum.verdict.failures.first() {
            Some(&SpectrumReason::Unsettled { error }) => Err(Error::NotConverged {
                what: "the second eigenvalue",
                error,
            }),
            _ => Ok(spectrum),
        }
    }

    /// The `count` eigenvalues of largest modulus after the stationary 1, or all if there are fewer.
    ///
    /// Each communicating class is solved alone, and eigenvalues of modulus 1 come from the graph.
    /// The rest come from Arnoldi's method on the matrix balanced by its stationary law, or on an
    /// inverse of it where the chain is slow.
    pub fn slow_modes(&self, count: usize, observer: &dyn Observer) -> Result<Spectrum> {
        let count = count.min(self.size() - 1);
        Error::check_size("a spectrum", count, MAX_MODES, "modes")?;
        let mut spectrum = Spectrum {
            modes: self.undamped_modes(count),
            verdict: Verdict::default(),
        };
        let wanted = count - spectrum.modes.len();
        if wanted == 0 {
            return Ok(spectrum);
        }
        let mut laws = self.stationary_laws(observer)?.iter();
        let mut damped: Vec<(Mode, f64)> = Vec::new();
        for class in self.structure().classes() {
            let law = class.is_recurrent().then(|| laws.next()).flatten();
            match *class.states() {
                [_] if law.is_some() => {}
                [state] => {
                    let eigenvalue = self.probability(state, state).into();
                    damped.push((
                        self.mode(eigenvalue, self.matrix().leaving(state), Vec::new()),
                        0.0,
                    ));
                }
                _ => {
                    let weights = law.map(|law| &law.weights[..]);
                    damped.extend(self.class_modes(
                        class,
                        weights,
                        wanted,
                        &mut spectrum.verdict,
                        observer,
                    )?);
                }
            }
            if damped.len() > 4 * wanted {
                keep_slowest(&mut damped, wanted);
            }
        }
        keep_slowest(&mut damped, wanted);
        let error = damped
            .iter()
            .fold(0.0, |worst: f64, (_, error)| worst.max(*error));
        if error > SETTLED {
            spectrum
                .verdict
                .failures
                .push(SpectrumReason::Unsettled { error });
        } else if damped.iter().any(|(mode, error)| mode.gap < 10.0 * error) {
            spectrum
                .verdict
                .warnings
                .push(SpectrumReason::GapUnresolved);
        }
        spectrum
            .modes
            .extend(damped.into_iter().map(|(mode, _)| mode));
        Ok(spectrum)
    }

    fn mode(&self, eigenvalue: Complex<f64>, gap: f64, eigenvector: Vec<Complex<f64>>) -> Mode {
        let gap = gap.min(1.0);
        Mode {
            eigenvalue,
            gap,
            timescale: self.step_time() / -(-gap).ln_1p(),
            eigenvector,
        }
    }

    /// Up to `count` of the roots of unity that the recurrent classes contribute, the first 1 aside.
    fn undamped_modes(&self, count: usize) -> Vec<Mode> {
        let classes = self.structure().recurrent_classes();
        let turns = classes
            .flat_map(|class| (0..class.period().unwrap_or(1)).map(move |turn| (class, turn)));
        let modes = turns.skip(1).take(count).map(|(class, turn)| {
            let phases = class.cyclic_classes();
            let mut eigenvector = Vec::new();
            if self.structure().is_irreducible() {
                eigenvector.resize(self.size(), Complex::ZERO);
                for (phase, states) in phases.iter().enumerate() {
                    states.iter().for_each(|&state| {
                        eigenvector[state] = root_of_unity(turn * phase, phases.len());
                    });
                }
            }
            self.mode(root_of_unity(turn, phases.len()), 0.0, eigenvector)
        });
        modes.collect()
    }

    /// The slowest damped modes of a class, each with its error. A recurrent class comes with its `law`.
    fn class_modes(
        &self,
        class: Class<'_>,
        law: Option<&[Wide]>,
        count: usize,
        verdict: &mut Verdict<SpectrumReason>,
        observer: &dyn Observer,
    ) -> Result<Vec<(Mode, f64)>> {
        let block = Block::of(self.matrix(), class.states());
        let balanced = balancing_weights(&block.rates, 1e-12);
        let symmetric = balanced.is_some();
        let weights = match (balanced, law) {
            (Some(weights), _) => weights,
            (None, Some(law)) => law.to_vec(),
            (None, None) => stationary_weights(&block.rates, Solver::Automatic, observer)?.weights,
        };
        let period = law.and(class.period()).unwrap_or(1);
        let search = Search::new(&block, &weights, law.is_some(), symmetric, observer);
        let (mut pairs, is_whole) = search.leading(count + period - 1)?;
        if !is_whole && verdict.warnings.is_empty() {
            verdict.warnings.push(SpectrumReason::SearchedNearRealAxis);
        }
        for root in (1..period).map(|turn| root_of_unity(turn, period)) {
            let distances = pairs
                .iter()
                .map(|pair| (pair.value() - root).norm())
                .enumerate();
            if let Some((nearest, ..=SETTLED)) = distances.min_by(|a, b| a.1.total_cmp(&b.1)) {
                pairs.remove(nearest);
            }
        }
        let modes = pairs.iter().map(|pair| {
            let eigenvector = match self.structure().is_irreducible() {
                true => unscaled(pair, &search.roots),
                false => Vec::new(),
            };
            (self.mode(pair.value(), pair.gap(), eigenvector), pair.error)
        });
        Ok(modes.collect())
    }
}

/// The eigenvector of `P`, turned so that its weightiest entry is real and positive.
fn unscaled(pair: &Pair, roots: &[Wide]) -> Vec<Complex<f64>> {
    let entries = pair.vector[0]
        .iter()
        .zip(&pair.vector[1])
        .map(|(&re, &im)| Complex::new(re, im));
    let weightiest = entries
        .clone()
        .max_by(|a, b| a.norm_sqr().total_cmp(&b.norm_sqr()))
        .unwrap_or(Complex::ONE);
    let turn = weightiest.conj() / weightiest.norm();
    let over = |value: f64, root: Wide| (Wide::from(value) / root).to_f64();
    entries
        .map(|entry| entry * turn)
        .zip(roots)
        .map(|(z, &root)| Complex::new(over(z.re, root), over(z.im, root)))
        .collect()
}

fn root_of_unity(turn: usize, period: usize) -> Complex<f64> {
    match turn % period {
        turn if 2 * turn == period => -Complex::ONE,
        turn => Complex::cis(std::f64::consts::TAU * turn as f64 / period as f64),
    }
}

fn keep_slowest(modes: &mut Vec<(Mode, f64)>, count: usize) {
    modes.sort_by(|a, b| a.0.gap.total_cmp(&b.0.gap));
    modes.truncate(count);
}

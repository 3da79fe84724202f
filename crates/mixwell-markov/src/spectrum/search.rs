//! The eigenvalues of largest modulus of one communicating class.
//!
//! The work is done on `A = D^(1/2) P D^(-1/2)`, with the class's stationary weights in `D`. That is
//! symmetric for a reversible class, and well conditioned where a steep `P` is not.

use std::borrow::Cow;

use mixwell_core::{Observer, Seed, Tracker};
use nalgebra::{Complex, DMatrix, DVector};

use super::arnoldi::{Arnoldi, Basis, Operator, combine, project_out};
use crate::matrix::Matrix;
use crate::number::{Number, Wide};
use crate::solve::{Block, Elimination, Plan, all_but};
use crate::vector::{divide, dot, heaviest, largest, norm, sum};
use crate::{Error, Result};

/// An eigenvalue is settled when its error is below this.
pub(super) const SETTLED: f64 = 1e-8;
/// Closer to 1 than this, a gap needs the inverse operator to keep its digits.
const NEAR_ONE: f64 = 1e-5;

/// An eigenvalue of `A` with its eigenvector.
pub(super) struct Pair {
    /// One minus the eigenvalue, which keeps its digits when it is tiny.
    pub(super) complement: Complex<f64>,
    /// The residual, as an error in the eigenvalue.
    pub(super) error: f64,
    /// The real and imaginary parts of the eigenvector.
    pub(super) vector: [Vec<f64>; 2],
}

impl Pair {
    pub(super) fn value(&self) -> Complex<f64> {
        1.0 - self.complement
    }

    /// One minus the modulus.
    pub(super) fn gap(&self) -> f64 {
        ((2.0 * self.complement.re - self.complement.norm_sqr()) / (1.0 + self.value().norm()))
            .clamp(0.0, 1.0)
    }
}

/// How the operator that is searched is made from `A`.
#[derive(Clone, Copy)]
enum Transform {
    /// `A` itself, sped up by iterating on a power of `A / radius`.
    Power { power: usize, radius: f64 },
    /// `(shift - A)^-1`.
    Inverse { shift: f64 },
}

pub(super) struct Search<'a> {
    block: &'a Block<'a>,
    scaled: Matrix,
    /// The square roots of the weights.
    pub(super) roots: Vec<Wide>,
    /// The eigenvector of the eigenvalue 1, if the class is closed.
    known: Basis,
    symmetric: bool,
    observer: &'a dyn Observer,
}

impl<'a> Search<'a> {
    pub(super) fn new(
        block: &'a Block<'a>,
        weights: &[Wide],
        closed: bool,
        symmetric: bool,
        observer: &'a dyn Observer,
    ) -> Self {
        let total = sum(weights);
        let roots: Vec<_> = weights
            .iter()
            .map(|&weight| (weight / total).sqrt())
            .collect();
        let scaled = block
            .rates
            .map(|i, j, p| (Wide::from(p) * roots[i] / roots[j]).to_f64());
        let known =
            Vec::from_iter(closed.then(|| roots.iter().map(|root| root.to_f64()).collect()));
        Self {
            block,
            scaled,
            roots,
            known,
            symmetric,
            observer,
        }
    }

    /// The `count` leading pairs other than the stationary one, and whether the whole unit disc was
    /// searched rather than the surroundings of 1 and -1.
    pub(super) fn leading(&self, count: usize) -> Result<(Vec<Pair>, bool)> {
        let count = count.min(self.block.size() - self.known.len());
        let forward = |x: &[f64]| {
            let mut image = vec![0.0; x.len()];
            self.scaled.apply(x, &mut image);
            image
        };
        let is_settled =
            |pairs: &[Pair]| pairs.len() >= count && pairs.iter().all(|pair| pair.error <= SETTLED);
        let mut pairs = self.run(
            &forward,
            Transform::Power {
                power: 1,
                radius: 1.0,
            },
            count,
            1,
        )?;
        // Powers separate the eigenvalues of a fast chain; those of a slow one need an inverse.
        let is_slow =
            pairs[0].gap() < 0.02 && (self.symmetric || self.scaled.values().len() > 30_000);
        for invert in [is_slow, !is_slow] {
            if is_settled(&pairs) {
                break;
            }
            if !invert {
                let radius = pairs[0].value().norm().max(SETTLED);
                pairs = self.run(&forward, Transform::Power { power: 31, radius }, count, 30)?;
            } else if (self.symmetric || pairs[0].gap() < 0.02)
                && let Some(ends) = unless_too_large(self.both_ends(count))?
                && (is_settled(&ends) || ends[0].error < pairs[0].error)
            {
                pairs.retain(|pair| {
                    pair.error <= SETTLED
                        && ends
                            .iter()
                            .all(|end| (end.value() - pair.value()).norm() > 1e-6)
                });
                pairs.extend(ends);
                return Ok((slowest(pairs, count), self.symmetric));
            }
        }
        let is_near = |pair: &Pair| pair.complement.norm() < NEAR_ONE;
        let near = pairs.iter().filter(|pair| is_near(pair)).count();
        if near > 0
            && let Some(mut sharper) = unless_too_large(self.near_one(near))?
            && is_settled_each(&sharper)
        {
            sharper.truncate(near);
            pairs.retain(|pair| !is_near(pair));
            pairs.extend(sharper);
        }
        Ok((slowest(pairs, count), true))
    }

    /// The pairs nearest to 1 and, unless Gershgorin's discs rule them out, nearest to -1.
    fn both_ends(&self, count: usize) -> Result<Vec<Pair>> {
        // Off the real axis, the nearest need not be the largest.
        let wanted = if self.symmetric {
            count
        } else {
            (count + 2).min(self.block.size() - 1)
        };
        let mut pairs = self.close_in(self.near_one(wanted)?, 1.0, wanted)?;
        pairs.retain(|pair| pair.value().re >= 0.0);
        pairs = slowest(pairs, count);
        let holding = (0..self.block.size())
            .map(|state| self.scaled.get(state, state))
            .fold(1.0, f64::min);
        if pairs.len() < count || 2.0 * holding < pairs[count - 1].gap() {
            let negative = self.close_in(self.near(-1.0 - 1e-9, count)?, -1.0, count)?;
            pairs.extend(negative.into_iter().filter(|pair| pair.value().re < 0.0));
        }
        match pairs.is_empty() {
            true => Err(Error::NotConverged {
                what: "the spectrum",
                error: f64::INFINITY,
            }),
            false => Ok(slowest(pairs, count)),
        }
    }

    /// Moves the shift up to the edge of a real spectrum, which spreads out a cluster there.
    fn close_in(&self, mut pairs: Vec<Pair>, side: f64, count: usize) -> Result<Vec<Pair>> {
        for _ in 0..6 {
            let Some(edge) = pairs
                .iter()
                .position(|pair| pair.error > SETTLED)
                .filter(|_| self.symmetric)
            else {
                break;
            };
            let shift = pairs[edge].value().re + side * pairs[edge].error;
            pairs.truncate(edge);
            let inside =
                |pair: &Pair| side * (shift - pair.value().re) > 0.0 || pair.error > SETTLED;
            let closer = self.near(shift, count)?;
            pairs.extend(closer.into_iter().filter(|pair| edge == 0 || inside(pair)));
        }
        Ok(pairs)
    }

    /// The pairs nearest to 1, by elimination without subtraction, so that a tiny gap is accurate.
    fn near_one(&self, count: usize) -> Result<Vec<Pair>> {
        let size = self.block.size();
        // Holding the heaviest state keeps the inverse no larger than it has to be.
        let free = match self.known.first() {
            Some(roots) => all_but(size, heaviest(roots)),
            None => (0..size).collect(),
        };
        let spread = largest(self.roots.iter().map(|root| root.to_f64().powi(-2)));
        let inverse = Elimination::new(
            self.block,
            Plan::new(&self.scaled, free)?,
            spread,
            self.observer,
        )?;
        self.run(
            &|x| inverse.solve_scaled(x, &self.roots),
            Transform::Inverse { shift: 1.0 },
            count,
            3,
        )
    }

    fn near(&self, shift: f64, count: usize) -> Result<Vec<Pair>> {
        let states = 0..self.block.size();
        let exits = states
            .clone()
            .map(|state| shift - self.scaled.row_sum(state))
            .collect();
        let block = Block {
            rates: Cow::Borrowed(&self.scaled),
            exits,
        };
        let inverse = Elimination::new(
            &block,
            Plan::new(&self.scaled, states.collect())?,
            1.0,
            self.observer,
        )?;
        self.run(
            &|x| inverse.solve(x),
            Transform::Inverse { shift },
            count,
            3,
        )
    }

    /// The `count` dominant pairs of `operator`, ending early with one that is not settled.
    ///
    /// One Krylov space holds one copy of a repeated eigenvalue, so what is found is locked and the
    /// search starts again, until that turns up nothing larger.
    fn run(
        &self,
        operator: Operator<'_>,
        transform: Transform,
        count: usize,
        restarts: usize,
    ) -> Result<Vec<Pair>> {
        let (size, first) = (self.block.size(), self.known.len());
        let tracker = Tracker::new(
            self.observer,
            "eigenvalues",
            0,
            (24 + 2 * count as u64) * (2 + restarts as u64),
        );
        let rng = Seed::from(0).child("spectrum").stream(0);
        let mut arnoldi = Arnoldi {
            size,
            symmetric: self.symmetric,
            rng,
            tracker: &tracker,
        };
        let (mut locked, mut images) = (self.known.clone(), Basis::new());
        let mut found: Vec<(f64, Pair)> = Vec::new();
        while locked.len() < size {
            let (power, radius) = match transform {
                Transform::Power { power, radius } => (power, radius),
                Transform::Inverse { .. } => (1, 1.0),
            };
            let iterated = |x: &[f64]| {
                let mut x = operator(x);
                for _ in 1..power {
                    project_out(&mut x, &locked);
                    divide(&mut x, radius);
                    x = operator(&x);
                }
                x
            };
            let wanted = count.saturating_sub(found.len()).max(1);
            let (basis, converged) = arnoldi.dominant(&iterated, &locked, wanted, restarts)?;
            let old = images.len();
            for direction in basis {
                let mut image = operator(&direction);
                project_out(&mut image, &self.known);
                images.push(image);
                locked.push(direction);
            }
            let (basis, new) = (&locked[first..], images.len() - old);
            let projected =
                DMatrix::from_fn(basis.len(), basis.len(), |i, j| dot(&basis[i], &images[j]));
            let threshold = found
                .get(count - 1)
                .map(|(modulus, _)| modulus * (1.0 + 1e-9));
            let (mut top, mut settled) = (0.0f64, true);
            for (value, tail) in
                arnoldi.eigenpairs(&projected.view((old, old), (new, new)).into_owned(), new)?
            {
                let (vector, residual) =
                    eigenvector(&projected, value, &tail, basis, &images, self.symmetric);
                let (complement, error) = match transform {
                    Transform::Power { .. } => (1.0 - value, residual),
                    Transform::Inverse { shift } => (
                        1.0 - shift + value.finv(),
                        residual / value.norm() / value.norm(),
                    ),
                };
                (top, settled) = (
                    top.max(value.norm()),
                    settled && (converged || error <= SETTLED),
                );
                found.push((
                    value.norm(),
                    Pair {
                        complement,
                        error,
                        vector,
                    },
                ));
            }
            found.sort_by(|a, b| b.0.total_cmp(&a.0));
            if count == 1 || !settled || threshold.is_some_and(|threshold| top <= threshold) {
                break;
            }
        }
        Ok(found
            .into_iter()
            .take(count)
            .map(|(_, pair)| pair)
            .collect())
    }
}

/// Completes an eigenvector of the last diagonal block of `projected`, and returns it in full with
/// its residual outside the basis.
fn eigenvector(
    projected: &DMatrix<f64>,
    value: Complex<f64>,
    tail: &DVector<Complex<f64>>,
    basis: &[Vec<f64>],
    images: &[Vec<f64>],
    symmetric: bool,
) -> ([Vec<f64>; 2], f64) {
    let old = basis.len() - tail.len();
    let mut head = DVector::zeros(old);
    if !symmetric && old > 0 {
        let complex = projected.map(Complex::from);
        let shifted = DMatrix::from_diagonal_element(old, old, value * (1.0 + 1e-10))
            - complex.view((0, 0), (old, old));
        head = shifted
            .lu()
            .solve(&(complex.view((0, old), (old, tail.len())) * tail))
            .unwrap_or(head);
    }
    let parts = [|z: &Complex<f64>| z.re, |z: &Complex<f64>| z.im];
    let mut vector = parts.map(|part| combine(basis, head.iter().chain(tail).map(part)));
    let length = norm(&vector[0]).hypot(norm(&vector[1]));
    vector.iter_mut().for_each(|part| divide(part, length));
    let [re, im] = parts.map(|part| {
        let mut image = combine(&images[old..], tail.iter().map(part));
        project_out(&mut image, basis);
        norm(&image)
    });
    (vector, re.hypot(im))
}

fn is_settled_each(pairs: &[Pair]) -> bool {
    pairs.iter().all(|pair| pair.error <= SETTLED)
}

fn slowest(mut pairs: Vec<Pair>, count: usize) -> Vec<Pair> {
    pairs.sort_by(|a, b| a.gap().total_cmp(&b.gap()));
    pairs.truncate(count);
    pairs
}

/// `None` in place of a result that was out of reach, where another method may do.
fn unless_too_large<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(Error::TooLarge { .. } | Error::NotConverged { .. }) => Ok(None),
        outcome => outcome.map(Some),
    }
}

//! The dominant invariant subspace of an operator, by Arnoldi's method with thick restarts
//! (Stewart 2002), and the small eigenproblems that it leads to.

use mixwell_core::simd::{self, dispatch};
use mixwell_core::{Stream, Tracker};
use nalgebra::{Complex, DMatrix, DVector};

use super::eigenvalues::eigenvalues;
use crate::vector::{add_scaled, divide, dot, norm};
use crate::{Error, Result};

type Eigenpair = (Complex<f64>, DVector<Complex<f64>>);

pub(super) type Basis = Vec<Vec<f64>>;
pub(super) type Operator<'a> = &'a dyn Fn(&[f64]) -> Vec<f64>;

/// Up to this many dimensions, the basis spans the whole space and no restart is needed.
const WHOLE_SPACE: usize = 160;
const TOLERANCE: f64 = 1e-12;

/// Removes from `vector` its part in the span of the orthonormal `basis`, and returns that part's coordinates.
pub(super) fn project_out(vector: &mut [f64], basis: &[Vec<f64>]) -> Vec<f64> {
    let mut overlaps = vec![0.0; basis.len()];
    dispatch!(simd::level(), _ => for (overlap, direction) in overlaps.iter_mut().zip(basis) {
        *overlap = dot(vector, direction);
        add_scaled(vector, -*overlap, direction);
    });
    overlaps
}

/// The combination of `basis` with these coordinates.
pub(super) fn combine(basis: &[Vec<f64>], coordinates: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut vector = vec![0.0; basis[0].len()];
    dispatch!(simd::level(), _ => for (direction, weight) in basis.iter().zip(coordinates) {
        add_scaled(&mut vector, weight, direction);
    });
    vector
}

pub(super) struct Arnoldi<'a> {
    pub(super) size: usize,
    pub(super) symmetric: bool,
    pub(super) rng: Stream,
    pub(super) tracker: &'a Tracker<'a>,
}

impl Arnoldi<'_> {
    /// An orthonormal basis for up to `wanted` dominant eigenvectors of `operator` on the complement
    /// of `locked`, and true; or for its best guess at the first, and false.
    pub(super) fn dominant(
        &mut self,
        operator: Operator<'_>,
        locked: &[Vec<f64>],
        wanted: usize,
        restarts: usize,
    ) -> Result<(Basis, bool)> {
        let room = self.size - locked.len();
        let span = if room <= WHOLE_SPACE {
            room
        } else {
            room.min(24 + 2 * wanted)
        };
        let mut basis = vec![self.random_direction(locked, &[])];
        // The operator in the basis, and in the last row what it leaves outside.
        let mut projected = DMatrix::zeros(span + 1, span);
        for restart in 0.. {
            for column in basis.len() - 1..span {
                let mut next = operator(&basis[column]);
                let (initial, mut length) = (norm(&next), f64::INFINITY);
                for _ in 0..3 {
                    let before = length.min(initial);
                    project_out(&mut next, locked);
                    for (row, overlap) in project_out(&mut next, &basis).into_iter().enumerate() {
                        projected[(row, column)] += overlap;
                    }
                    length = norm(&next);
                    if length > 0.5 * before {
                        break;
                    }
                }
                if column + 1 == room {
                    break;
                } else if length > 1e-14 * initial {
                    projected[(column + 1, column)] = length;
                    divide(&mut next, length);
                    basis.push(next);
                } else {
                    basis.push(self.random_direction(locked, &basis));
                }
                self.tracker.add(1)?;
            }
            let square = projected.rows(0, span).into_owned();
            let kept = if span == room {
                wanted
            } else {
                (span + wanted) / 2 - 1
            };
            let pairs = self.eigenpairs(&square, kept)?;
            let (escape, scale) = (projected[(span, span - 1)], pairs[0].0.norm());
            // What is far below the dominant value is rounding, until that value has been locked.
            let converged = pairs.iter().take(wanted).take_while(|(value, vector)| {
                escape * vector[span - 1].norm() <= TOLERANCE * value.norm() + 1e-16 * scale
                    && value.norm() >= 1e-4 * scale
            });
            let converged = converged.count();
            let is_done = converged >= wanted.min(pairs.len())
                || span == room
                || restart == restarts
                || (converged > 0 && pairs[converged].0.norm() < 1e-4 * scale);
            let rotation = real_basis(if is_done {
                &pairs[..converged.max(1)]
            } else {
                &pairs
            });
            let rotated = rotation
                .iter()
                .map(|weights| combine(&basis, weights.iter().copied()));
            let mut rotated: Basis = rotated.collect();
            if is_done {
                return Ok((rotated, converged > 0));
            }
            let count = rotation.len();
            let rotation = DMatrix::from_vec(span, count, rotation.concat());
            projected.fill(0.0);
            projected
                .view_mut((0, 0), (count, count))
                .copy_from(&(rotation.transpose() * square * &rotation));
            (0..count).for_each(|column| {
                projected[(count, column)] = escape * rotation[(span - 1, column)];
            });
            rotated.push(basis.swap_remove(span));
            basis = rotated;
        }
        unreachable!("the last restart returns")
    }

    fn random_direction(&mut self, locked: &[Vec<f64>], basis: &[Vec<f64>]) -> Vec<f64> {
        let mut direction = vec![0.0; self.size];
        self.rng.fill_normal(&mut direction);
        for others in [locked, basis, locked, basis] {
            project_out(&mut direction, others);
        }
        let length = norm(&direction);
        divide(&mut direction, length);
        direction
    }

    /// The leading eigenpairs of a small matrix by modulus: `count` of them, and the conjugate of the last.
    pub(super) fn eigenpairs(
        &mut self,
        matrix: &DMatrix<f64>,
        count: usize,
    ) -> Result<Vec<Eigenpair>> {
        let (size, scale) = (matrix.nrows(), matrix.amax().max(f64::MIN_POSITIVE));
        let failure = || Error::NotConverged {
            what: "the spectrum",
            error: f64::INFINITY,
        };
        if matrix.is_empty() || !matrix.iter().all(|entry| entry.is_finite()) {
            return Err(failure());
        }
        let unit = matrix / scale;
        let rough = eigenvalues(unit.clone()).ok_or_else(failure)?;
        let mut values = rough.clone();
        // Complex arithmetic leaves rounding in a real eigenvalue's imaginary part. It has no conjugate.
        for value in &mut values {
            let has_conjugate = rough
                .iter()
                .any(|other| (other - value.conj()).norm() < value.im.abs());
            if self.symmetric || !has_conjugate {
                value.im = 0.0;
            }
        }
        values.retain(|value| value.im >= 0.0);
        values.sort_by(|a, b| b.norm().total_cmp(&a.norm()));
        let mut pairs: Vec<(Complex<f64>, DVector<Complex<f64>>)> = Vec::new();
        for value in values {
            if pairs.len() >= count {
                break;
            }
            let mut vector = DVector::from_fn(size, |_, _| Complex::from(self.rng.normal()));
            // Inverse iteration, a hair away from the eigenvalue so that the matrix is not singular.
            let shifted = |nudge: f64| {
                (unit.map(Complex::from)
                    - DMatrix::from_diagonal_element(size, size, value + nudge))
                .lu()
            };
            let mut attempts = [1e-13, 1e-11, 1e-9, 1e-7, 1e-5].into_iter().map(shifted);
            let factors = attempts
                .find(|factors| factors.is_invertible())
                .ok_or_else(failure)?;
            for _ in 0..3 {
                vector = factors.solve(&vector).ok_or_else(failure)?;
                for (_, other) in pairs.iter().filter(|_| self.symmetric) {
                    vector -= other * other.dotc(&vector);
                }
                vector.normalize_mut();
            }
            let conjugate = (value.im > 0.0).then(|| (value.conj() * scale, vector.conjugate()));
            pairs.push((value * scale, vector));
            pairs.extend(conjugate);
        }
        if pairs.is_empty() {
            Err(failure())
        } else {
            Ok(pairs)
        }
    }
}

/// An orthonormal basis for the real and imaginary parts of eigenvectors.
fn real_basis(pairs: &[(Complex<f64>, DVector<Complex<f64>>)]) -> Basis {
    let mut basis = Basis::new();
    for (_, vector) in pairs.iter().filter(|(value, _)| value.im >= 0.0) {
        for part in [vector.map(|z| z.re), vector.map(|z| z.im)] {
            let mut part: Vec<f64> = part.data.into();
            project_out(&mut part, &basis);
            project_out(&mut part, &basis);
            let length = norm(&part);
            if length > 1e-7 {
                divide(&mut part, length);
                basis.push(part);
            }
        }
    }
    basis
}

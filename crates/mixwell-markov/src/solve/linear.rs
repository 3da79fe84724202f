//! Solving `M x = b` on some states: the equations of hitting times and probabilities.

use mixwell_core::{Observer, Tracker};

use super::stationary::ALWAYS_ELIMINATE;
use super::{Anderson, Block, Elimination, Plan};
use crate::matrix::Matrix;
use crate::vector::largest;
use crate::{Error, Result};

/// The error, relative to the largest entry, within which an iterative answer must be proved.
const PROVED: f64 = 1e-8;

/// `(I - P)^-1` on the free states of a chain, every one of which must lead to a held state.
///
/// A large sparse chain is first given a few sweeps, since one that mixes fast fills in badly.
/// Their answer stands only if the residual proves it: `M^-1` has no negative entry, so the error
/// is at most the largest residual times the longest expected stay among the free states.
pub(crate) struct LinearSolver<'a> {
    matrix: &'a Matrix,
    free: Vec<usize>,
    observer: &'a dyn Observer,
    way: Way,
}

enum Way {
    Direct(Elimination),
    Iterative { longest_stay: f64, stays: Vec<f64> },
}

impl<'a> LinearSolver<'a> {
    /// `free` must be ascending.
    pub(crate) fn new(
        matrix: &'a Matrix,
        free: Vec<usize>,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        let way = Way::Iterative {
            longest_stay: f64::INFINITY,
            stays: Vec::new(),
        };
        let mut solver = Self {
            matrix,
            free,
            observer,
            way,
        };
        if matrix.is_dense()
            || solver.free.len() <= ALWAYS_ELIMINATE
            || solver.try_sweeps(12).is_err()
        {
            match solver.eliminate() {
                Ok(elimination) => solver.way = Way::Direct(elimination),
                Err(Error::TooLarge { .. }) => solver.try_sweeps(500)?,
                Err(error) => return Err(error),
            }
        }
        Ok(solver)
    }

    fn eliminate(&self) -> Result<Elimination> {
        let plan = Plan::new(self.matrix, self.free.clone())?;
        Elimination::new(&Block::closed(self.matrix), plan, 1.0, self.observer)
    }

    /// The expected number of steps until a held state is reached.
    pub(crate) fn stays(&self) -> Vec<f64> {
        match &self.way {
            Way::Direct(elimination) => elimination.stays(),
            Way::Iterative { stays, .. } => stays.clone(),
        }
    }

    /// Solves `M x = b` on the free states; the held ones get zero.
    pub(crate) fn solve(&self, b: &[f64]) -> Result<Vec<f64>> {
        match self.way {
            Way::Direct(ref elimination) => Ok(elimination.solve(b)),
            Way::Iterative { longest_stay, .. } => {
                let (x, residual) = self.iterate(b, 500)?;
                match residual * longest_stay / largest(x.iter().copied()).max(f64::MIN_POSITIVE) {
                    error if error <= PROVED => Ok(x),
                    error => match self.eliminate() {
                        Err(Error::TooLarge { .. }) => Err(not_converged(error)),
                        elimination => Ok(elimination?.solve(b)),
                    },
                }
            }
        }
    }

    fn try_sweeps(&mut self, patience: usize) -> Result<()> {
        let (stays, residual) = self.iterate(&vec![1.0; self.matrix.size()], patience)?;
        if residual > PROVED || residual.is_nan() {
            return Err(not_converged(residual));
        }
        self.way = Way::Iterative {
            longest_stay: largest(stays.iter().copied()),
            stays,
        };
        Ok(())
    }

    /// Accelerated Gauss-Seidel, until the residual is at rounding level or `patience` sweeps have
    /// not halved it. Returns the best point and its largest residual.
    fn iterate(&self, b: &[f64], patience: usize) -> Result<(Vec<f64>, f64)> {
        let tracker = Tracker::new(self.observer, "iteration", 0, 50 * patience as u64);
        let leaving: Vec<_> = self
            .free
            .iter()
            .map(|&state| self.matrix.leaving(state))
            .collect();
        let residual_at = |x: &[f64], state: usize| {
            self.matrix.row(state).fold(b[state], |residual, (to, p)| {
                residual + p * (x[to] - x[state])
            })
        };
        let (mut x, mut anderson) = (vec![0.0; b.len()], Anderson::new(12));
        let (mut best, mut waited) = ((x.clone(), f64::INFINITY), 0);
        while waited < patience {
            let residual = largest(self.free.iter().map(|&state| residual_at(&x, state)));
            waited += 1;
            if residual < 0.5 * best.1 {
                (best, waited) = ((x.clone(), residual), 0);
            }
            if residual <= 8.0 * f64::EPSILON * largest(x.iter().copied()) {
                return Ok((x, residual));
            }
            let mut image = x.clone();
            let states = self.free.iter().zip(&leaving);
            for (&state, leaving) in states.clone().chain(states.rev()) {
                image[state] += residual_at(&image, state) / leaving;
            }
            x = anderson.next(&x, image);
            tracker.add(1)?;
        }
        Ok(best)
    }
}

fn not_converged(error: f64) -> Error {
    Error::NotConverged {
        what: "the iteration for a chain too large to eliminate",
        error,
    }
}

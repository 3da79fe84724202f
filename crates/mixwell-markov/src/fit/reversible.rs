//! The maximum-likelihood chain in detailed balance.

use mixwell_core::{Observer, Tracker};

use super::{Counts, Fit};
use crate::matrix::Matrix;
use crate::number::Number;
use crate::solve::{Anderson, stationary_weights};
use crate::vector::{centred_logs, largest};
use crate::{Error, Result, Solver, Structure};

const MAX_ROUNDS: u64 = 500;
const TOLERANCE: f64 = 1e-10;

impl Counts {
    /// The most likely reversible chain. It exists only if every state was seen to lead to every
    /// other; [`largest_class`](Self::largest_class) makes that so.
    ///
    /// `P[i][j]` is in proportion to `(c[i][j] + c[j][i]) w[j] / (w[i] + w[j])`, where `w` is the
    /// stationary law of the rates `c[i][j] / (w[i] + w[j])`. Those are the equations of a
    /// Bradley-Terry model, and solving for that law in each round (Maystre and Grossglauser 2015)
    /// takes a few rounds even for a metastable chain, where the usual iteration takes millions.
    pub fn fit_reversible(&self, observer: &dyn Observer) -> Result<Fit> {
        let (counts, size) = (self.matrix(), self.states().count());
        Structure::new(counts).require_irreducible("a reversible fit", self.states())?;
        let tracker = Tracker::new(observer, "reversible fit", 0, MAX_ROUNDS);
        let (mut logs, mut anderson, mut error) =
            (vec![0.0f64; size], Anderson::new(5), f64::INFINITY);
        for _ in 0..MAX_ROUNDS {
            let w: Vec<_> = logs.iter().map(|log| log.exp()).collect();
            if error <= TOLERANCE {
                let backward = counts.transposed();
                return self.fitted(Matrix::build(size, counts.is_dense(), |i, row| {
                    let both_ways = counts.row(i).chain(backward.row(i));
                    row.extend(
                        both_ways.map(|(j, count)| (j as u32, count * w[j] / (w[i] + w[j]))),
                    );
                }));
            }
            let rates = counts.map(|i, j, count| count / (w[i] + w[j]));
            let law = stationary_weights(&rates, Solver::Automatic, observer)?.weights;
            let image = centred_logs(&Vec::from_iter(law.into_iter().map(Number::to_f64)));
            error = largest(image.iter().zip(&logs).map(|(new, old)| new - old));
            logs = match error {
                ..=TOLERANCE => image,
                ..=0.5 => anderson.next(&logs, image),
                _ if error.is_finite() => logs
                    .iter()
                    .zip(image)
                    .map(|(old, new)| 0.5 * (old + new))
                    .collect(),
                _ => break,
            };
            tracker.add(1)?;
        }
        Err(Error::NotConverged {
            what: "the reversible fit",
            error,
        })
    }
}

//! Where the start of a run stops mattering.

use crate::{Moments, Undefined};

/// The cut that minimises the marginal standard error of chains of `length` finite draws.
pub(crate) fn end(column: &[f64], length: usize) -> Result<usize, Undefined> {
    if length < 8 {
        return Err(Undefined::TooFew);
    }
    let (mut rest, mut best) = (Moments::new(), (f64::INFINITY, 0));
    for cut in (0..length).rev() {
        rest.extend(column[cut..].iter().step_by(length).copied());
        // The last few draws of any correlated chain are close together, so they are not tried.
        if cut <= length / 4 * 3 {
            let error = rest.variance()? / rest.count() as f64;
            if error <= best.0 {
                best = (error, cut);
            }
        }
    }
    match best.1 {
        cut if cut > length / 2 => Err(Undefined::Drifting),
        cut => Ok(cut),
    }
}

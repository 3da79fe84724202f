//! All the eigenvalues of a small matrix.
//!
//! nalgebra's `Schur` has no exceptional shifts and tests each subdiagonal only against its
//! neighbours, so it stalls on cycles and on clusters, which transition matrices are full of.

use nalgebra::{Complex, DMatrix};

/// The eigenvalues of a matrix with entries up to about 1, by shifted QR steps on its Hessenberg
/// form (Francis 1961) in O(n³), or `None` if they do not converge.
pub(super) fn eigenvalues(matrix: DMatrix<f64>) -> Option<Vec<Complex<f64>>> {
    let negligible = f64::EPSILON * matrix.norm();
    let mut h = matrix.hessenberg().unpack_h().map(Complex::from);
    let mut rotations = Vec::new();
    for last in (1..h.nrows()).rev() {
        for step in 1.. {
            let first = (1..=last)
                .rfind(|&k| h[(k, k - 1)].norm() <= negligible)
                .unwrap_or(0);
            if first == last {
                break;
            } else if step > 500 {
                return None;
            }
            let shift = match step % 10 {
                0 => {
                    h[(last, last)]
                        + Complex::from_polar(h[(last, last - 1)].norm(), f64::from(step))
                }
                _ => wilkinson_shift(&h, last),
            };
            (first..=last).for_each(|k| h[(k, k)] -= shift);
            for k in first..last {
                let length = h[(k, k)].norm().hypot(h[(k + 1, k)].norm());
                let (cos, sin) = (h[(k, k)] / length, h[(k + 1, k)] / length);
                for column in k..=last {
                    let (upper, lower) = (h[(k, column)], h[(k + 1, column)]);
                    (h[(k, column)], h[(k + 1, column)]) = (
                        cos.conj() * upper + sin.conj() * lower,
                        cos * lower - sin * upper,
                    );
                }
                rotations.push((k, cos, sin));
            }
            for (k, cos, sin) in rotations.drain(..) {
                for row in first..=k + 1 {
                    let (left, right) = (h[(row, k)], h[(row, k + 1)]);
                    (h[(row, k)], h[(row, k + 1)]) = (
                        left * cos + right * sin,
                        right * cos.conj() - left * sin.conj(),
                    );
                }
            }
            (first..=last).for_each(|k| h[(k, k)] += shift);
        }
    }
    Some(h.diagonal().data.into())
}

/// The eigenvalue of the 2 x 2 block that ends at `last` which is nearer to its corner.
fn wilkinson_shift(h: &DMatrix<Complex<f64>>, last: usize) -> Complex<f64> {
    let corner = h[(last, last)];
    let half = (h[(last - 1, last - 1)] - corner) / 2.0;
    let root = (half * half + h[(last - 1, last)] * h[(last, last - 1)]).sqrt();
    corner
        + if (half + root).norm() < (half - root).norm() {
            half + root
        } else {
            half - root
        }
}

//! Wrappers that give a closure for [`from_gradient_fn`](crate::from_gradient_fn).

use mixwell_core::simd::{self, dispatch};

/// Compiles a gradient closure for each SIMD level and runs the best that the host has, with no
/// build flags. Loops then use wide vectors, and `mul_add` is one instruction and not a call.
///
/// Only what is inlined is compiled again, so mark the closure and its helpers `#[inline(always)]`.
/// The results do not change.
///
/// ```
/// use mixwell_samplers::gradient::vectorized;
/// use mixwell_samplers::{State, from_gradient_fn};
///
/// let target = from_gradient_fn(vectorized(#[inline(always)] |x, gradient| {
///     gradient.iter_mut().zip(x).for_each(|(slope, x)| *slope = -x);
///     x.iter().fold(0.0, |sum, x| x.mul_add(-0.5 * x, sum))
/// }));
/// assert_eq!(State::new(&target, vec![3.0, 4.0])?.cache.log_density, -12.5);
/// # Ok::<(), mixwell_samplers::Error>(())
/// ```
pub fn vectorized<D>(
    log_density: impl Fn(&[f64], &mut [f64]) -> D + Clone,
) -> impl Fn(&[f64], &mut [f64]) -> D + Clone {
    move |x, gradient| dispatch!(simd::level(), _ => log_density(x, gradient))
}

/// Differentiates a log density that is written with dual numbers.
///
/// This is forward mode: a gradient costs one call for each coordinate, so it suits small models.
/// Up to 64 coordinates it does not allocate.
///
/// ```
/// use mixwell_samplers::gradient::{autodiff, num_dual::DualNum};
/// use mixwell_samplers::{State, from_gradient_fn};
///
/// let target = from_gradient_fn(autodiff(|x| x[0] * 3.0 - x[0].exp() - x[1].powi(2)));
/// assert_eq!(State::new(&target, vec![0.0, 2.0])?.cache.gradient, [2.0, -4.0]);
/// # Ok::<(), mixwell_samplers::Error>(())
/// ```
#[cfg(feature = "autodiff")]
pub fn autodiff(
    log_density: impl Fn(&[num_dual::Dual64]) -> num_dual::Dual64 + Clone,
) -> impl Fn(&[f64], &mut [f64]) -> f64 + Clone {
    move |x, gradient| {
        let zero = num_dual::Dual64::from_re(0.0);
        let (mut few, mut many) = ([zero; 64], Vec::new());
        let duals = few.get_mut(..x.len()).unwrap_or_else(|| {
            many.resize(x.len(), zero);
            &mut many
        });
        duals.iter_mut().zip(x).for_each(|(dual, x)| dual.re = *x);
        let mut value = None;
        for (i, slope) in gradient.iter_mut().enumerate() {
            duals[i].eps = 1.0;
            let result = log_density(duals);
            (value, *slope, duals[i].eps) = (Some(result.re), result.eps, 0.0);
        }
        value.unwrap_or_else(|| log_density(duals).re)
    }
}

//! Quantiles of the distributions that error bars come from.

use mixwell_core::Estimate;
use statrs::distribution::{ContinuousCDF, StudentsT};

/// How many standard errors a 95% interval reaches when the error was itself estimated with
/// `freedom` degrees of freedom: the 97.5% quantile of Student's t. It is infinite for none.
pub fn student_t_95(freedom: f64) -> f64 {
    // From here on, Fisher's expansion about the normal quantile is good to 1e-7.
    if freedom >= 300.0 {
        let z = Estimate::<()>::Z_95;
        let first = (z.powi(3) + z) / 4.0;
        let second = (5.0 * z.powi(5) + 16.0 * z.powi(3) + 3.0 * z) / 96.0;
        return z + (first + second / freedom) / freedom;
    }
    StudentsT::new(0.0, 1.0, freedom).map_or(f64::INFINITY, |t| t.inverse_cdf(0.975))
}

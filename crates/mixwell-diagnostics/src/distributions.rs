//! Quantiles of the distributions that error bars come from.

use mixwell_core::Estimate;
use statrs::distribution::{Beta, ContinuousCDF, StudentsT};
use statrs::function::erf::erfc_inv;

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

pub(crate) fn normal_quantile(probability: f64) -> f64 {
    -std::f64::consts::SQRT_2 * erfc_inv(2.0 * probability)
}

/// The quantiles of Beta(`a`, `b`) that a normal distribution has at one sd either side of its mean.
pub(crate) fn beta_one_sigma(a: f64, b: f64) -> [f64; 2] {
    const PROBABILITIES: [f64; 2] = [0.158_655_3, 0.841_344_7];
    // statrs cuts its continued fraction short for large shapes, where the skew no longer matters.
    if a.min(b) > 1e4 {
        let (mean, sd) = (a / (a + b), (a * b / (a + b + 1.0)).sqrt() / (a + b));
        return [mean - sd, mean + sd];
    }
    Beta::new(a, b).map_or([0.0, 1.0], |beta| {
        PROBABILITIES.map(|p| beta.inverse_cdf(p))
    })
}

//! A base that is close to the goal, learnt from the pilot.

use mixwell_core::{Bridge, Kernel, MultivariateNormal, Observer, Result, Seed, State, Target};

use super::Bridged;

/// How many times the pilot's population is moved on and read.
const READINGS: usize = 8;
const MAX_DENSE_DIMENSION: usize = 100;

impl<B, C, K> Bridged<B, K>
where
    B: Target<Point = Vec<f64>, Cache = C> + Bridge<State = State<Vec<f64>, C>> + Clone + Sync,
    C: Clone + Send,
    K: Kernel<B> + Clone + Sync,
{
    /// The normal distribution with the moments of the pilot's draws at `beta = 1`; in more than 100
    /// dimensions, without their correlations.
    ///
    /// For a goal with one mode, the bridge from it is far shorter than that from a vague prior, and
    /// has the same Z. But it leaves no way to a mode that the pilot missed.
    ///
    /// ```
    /// use mixwell_anneal::{Bridged, Geometric, MultivariateNormal, Settings, Silent, from_fn, log_z};
    ///
    /// let prior = MultivariateNormal::diagonal(vec![0.0; 2], vec![100.0; 2])?;
    /// let likelihood = from_fn(|x: &[f64]| -(x[0] - 3.0).powi(2) - (x[1] - x[0]).powi(2));
    /// let posterior = Geometric::posterior(prior, likelihood);
    /// let fitted = Bridged::random_walk(posterior.clone()).fit_normal(1, &Silent)?;
    /// let model = Bridged::random_walk(Geometric::new(fitted, posterior));
    /// let evidence = log_z(&model, &Settings::new(), 1, &Silent)?.log_z;
    /// assert!((evidence.value + 20_000f64.ln()).abs() < 0.05);
    /// # Ok::<(), mixwell_anneal::Error>(())
    /// ```
    pub fn fit_normal(
        &self,
        seed: impl Into<Seed>,
        observer: &dyn Observer,
    ) -> Result<MultivariateNormal> {
        let (mut pilot, kernel) = self.pilot(seed.into().child("fit"), observer)?;
        let (mut goal, mut points) = (self.bridge.clone(), Vec::new());
        goal.set_beta(1.0);
        for _ in 0..READINGS {
            pilot.rejuvenate(&goal, kernel.at(1.0))?;
            pilot.report(observer)?;
            points.extend(
                pilot
                    .population
                    .blocks
                    .iter()
                    .map(|block| block.state.point.clone()),
            );
        }
        fit(points)
    }
}

fn fit(mut points: Vec<Vec<f64>>) -> Result<MultivariateNormal> {
    let (count, dimension) = (points.len() as f64, points[0].len());
    let mean: Vec<f64> = (0..dimension)
        .map(|i| points.iter().map(|x| x[i]).sum::<f64>() / count)
        .collect();
    for point in &mut points {
        point.iter_mut().zip(&mean).for_each(|(x, mean)| *x -= mean);
    }
    let covariance = |i: usize, j: usize| points.iter().map(|x| x[i] * x[j]).sum::<f64>() / count;
    if dimension > MAX_DENSE_DIMENSION {
        return MultivariateNormal::diagonal(
            mean,
            (0..dimension).map(|i| covariance(i, i).sqrt()).collect(),
        );
    }
    // Noise in the correlations adds up over dimensions, and would make some direction too narrow.
    let kept = count / (count + dimension as f64);
    let entry = |k: usize| match (k / dimension, k % dimension) {
        (i, j) if i == j => covariance(i, i),
        (i, j) => kept * covariance(i, j),
    };
    MultivariateNormal::new(
        mean,
        &(0..dimension * dimension).map(entry).collect::<Vec<_>>(),
    )
}

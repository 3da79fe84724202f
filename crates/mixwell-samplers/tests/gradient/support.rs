//! Targets with known answers, and short ways to run a chain on them.

use mixwell_core::GradientCache;
use mixwell_samplers::gradient::HamiltonianInfo;
use mixwell_samplers::{Gradient, Kernel, Seed, State, Streams, Warmup, from_gradient_fn};

pub(crate) trait Smooth: Gradient<Point = Vec<f64>, Cache = GradientCache> + Sync {}

impl<T: Gradient<Point = Vec<f64>, Cache = GradientCache> + Sync> Smooth for T {}

/// Independent normals with these standard deviations, centred at three times them.
pub(crate) fn normals(scales: Vec<f64>) -> impl Smooth {
    from_gradient_fn(move |x, gradient| {
        let mut value = 0.0;
        for ((slope, x), scale) in gradient.iter_mut().zip(x).zip(&scales) {
            let z = x / scale - 3.0;
            *slope = -z / scale;
            value -= 0.5 * z * z;
        }
        value
    })
}

/// `exp(x[0])` is Gamma(2, 1), and `x[1]` is `3 x[0]` plus a standard normal.
pub(crate) fn skewed() -> impl Smooth {
    from_gradient_fn(|x, gradient| {
        let residual = x[1] - 3.0 * x[0];
        gradient[0] = 2.0 - x[0].exp() + 3.0 * residual;
        gradient[1] = -residual;
        2.0 * x[0] - x[0].exp() - 0.5 * residual * residual
    })
}

/// One chain.
#[derive(Clone)]
pub(crate) struct Chain<K, C = GradientCache> {
    pub(crate) kernel: K,
    pub(crate) state: State<Vec<f64>, C>,
    pub(crate) rng: Streams,
}

impl<K, C: Default> Chain<K, C> {
    pub(crate) fn new<T>(target: &T, kernel: K, start: Vec<f64>) -> Self
    where
        T: Gradient<Point = Vec<f64>, Cache = C>,
    {
        Self {
            kernel,
            state: State::new(target, start).unwrap(),
            rng: Seed::from(1).stream(0).into(),
        }
    }

    /// Gives the number of gradients spent on trajectories.
    pub(crate) fn warm_up<T>(&mut self, target: &T, steps: u64) -> u32
    where
        T: Gradient<Point = Vec<f64>, Cache = C>,
        K: Kernel<T, Info = HamiltonianInfo>,
    {
        let tune = |step| {
            let warmup = Warmup { step, steps };
            let info = self
                .kernel
                .tune(target, &mut self.state, &mut self.rng, warmup);
            info.unwrap().gradients
        };
        (0..steps).map(tune).sum()
    }

    pub(crate) fn step<T>(&mut self, target: &T) -> HamiltonianInfo
    where
        T: Gradient<Point = Vec<f64>, Cache = C>,
        K: Kernel<T, Info = HamiltonianInfo>,
    {
        self.kernel
            .step(target, &mut self.state, &mut self.rng)
            .unwrap()
    }
}

pub(crate) fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values
        .into_iter()
        .fold((0.0, 0.0), |(sum, n), x| (sum + x, n + 1.0));
    sum / count
}

/// How many standard errors the mean of independent `values` is from `expected`.
pub(crate) fn z_score(values: &[f64], expected: f64) -> f64 {
    let centre = mean(values.iter().copied());
    let variance = mean(values.iter().map(|x| (x - centre).powi(2)));
    (centre - expected) / (variance / (values.len() - 1) as f64).sqrt()
}

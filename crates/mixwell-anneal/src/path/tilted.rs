//! The caller's own path, as two closures.

use mixwell_core::{Base, Bridge, LogDensity, Pair, Result, State, Streams, Target, Tempered};

/// The densities `base(x) exp(tilt(summary(x), beta))`, where the tilt counts as 0 at `beta = 0`.
///
/// `summary` does the costly work, once for each point, and is not called where the base is zero.
/// `tilt` is called several times a step. It may be `-inf`, but a point that one temperature rules
/// out must stay ruled out at the later ones. The path is a [`Target`], so any kernel that needs no
/// gradient runs on it. For more control, implement [`Tempered`] and [`Bridge`].
///
/// ```
/// use mixwell_anneal::MultivariateNormal;
/// use mixwell_anneal::path::Tilted;
///
/// // A rising threshold: Z is the probability that the sum of ten standard normals passes 20.
/// let path = Tilted::new(
///     MultivariateNormal::standard(10),
///     |x| x.iter().sum::<f64>(),
///     |sum, beta| if *sum > 20.0 + beta.ln() { 0.0 } else { f64::NEG_INFINITY },
/// );
/// ```
#[derive(Clone, Debug)]
pub struct Tilted<B, F, G> {
    base: B,
    summary: F,
    tilt: G,
    beta: f64,
}

impl<B: Target, C, F: Fn(&B::Point) -> C, G: Fn(&C, f64) -> f64> Tilted<B, F, G> {
    /// The path, set to `beta = 1`.
    pub fn new(base: B, summary: F, tilt: G) -> Self {
        Self {
            base,
            summary,
            tilt,
            beta: 1.0,
        }
    }

    #[inline]
    fn tilt_at(&self, cache: &Pair<B::Cache, C>, beta: f64) -> f64 {
        match (self.base.log_density(&cache.base), beta) {
            (f64::NEG_INFINITY, _) => f64::NEG_INFINITY,
            (_, 0.0) => 0.0,
            _ => (self.tilt)(&cache.goal, beta),
        }
    }
}

impl<B: Target, C: Clone + Default, F, G> Target for Tilted<B, F, G>
where
    F: Fn(&B::Point) -> C,
    G: Fn(&C, f64) -> f64,
{
    type Point = B::Point;
    type Cache = Pair<B::Cache, C>;

    #[inline]
    fn eval(&self, x: &B::Point, cache: &mut Self::Cache) -> Result<()> {
        self.base.eval(x, &mut cache.base)?;
        if self.base.log_density(&cache.base) > f64::NEG_INFINITY {
            cache.goal = (self.summary)(x);
        }
        self.log_density(cache).checked().map(drop)
    }

    #[inline]
    fn log_density(&self, cache: &Self::Cache) -> f64 {
        self.base.log_density(&cache.base) + self.tilt_at(cache, self.beta)
    }
}

impl<B: Target, C: Clone + Default, F, G> Tempered for Tilted<B, F, G>
where
    F: Fn(&B::Point) -> C,
    G: Fn(&C, f64) -> f64,
{
    fn beta(&self) -> f64 {
        self.beta
    }

    fn set_beta(&mut self, beta: f64) {
        self.beta = beta;
    }

    #[inline]
    fn add_log_ratio(&self, state: &Self::State, to: f64, out: &mut [f64]) {
        out[0] += match self.tilt_at(&state.cache, to) {
            f64::NEG_INFINITY => f64::NEG_INFINITY,
            tilt => tilt - self.tilt_at(&state.cache, self.beta),
        };
    }
}

impl<B: Base, C: Clone + Default, F, G> Bridge for Tilted<B, F, G>
where
    F: Fn(&B::Point) -> C,
    G: Fn(&C, f64) -> f64,
{
    fn draw_base(&self, rng: &mut Streams) -> Result<Self::State> {
        State::evaluated(self, self.base.draw(rng))
    }

    fn log_z_base(&self) -> f64 {
        self.base.log_z()
    }
}

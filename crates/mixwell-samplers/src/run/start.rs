//! Where chains begin.

use crate::{Base, Error, Result, State, Stream, Target, Transform};

/// How many random points are tried before a target is taken to have no mass among them.
const ATTEMPTS: usize = 1000;

/// Where each chain begins. A point converts into one, and starts every chain there.
///
/// Chains that start far apart give R-hat its best chance of noticing a mode that some have missed.
/// A random start is drawn again until its log density is finite.
pub struct Start<'a, P>(Source<'a, P>);

type Draw<'a, P> = dyn Fn(&mut Stream) -> Result<P> + Sync + 'a;

enum Source<'a, P> {
    Same(P),
    Each(Vec<P>),
    Drawn(Box<Draw<'a, P>>),
}

impl<P> From<P> for Start<'_, P> {
    fn from(point: P) -> Self {
        Self(Source::Same(point))
    }
}

impl<'a, P> Start<'a, P> {
    /// Chain `k` starts at `points[k]`.
    pub fn each(points: Vec<P>) -> Self {
        Self(Source::Each(points))
    }

    /// Each chain starts at a point that `draw` gives.
    pub fn drawn(draw: impl Fn(&mut Stream) -> P + Sync + 'a) -> Self {
        Self(Source::Drawn(Box::new(move |rng| Ok(draw(rng)))))
    }

    /// Each chain starts at a draw from `base`, such as a prior.
    pub fn from_base(base: impl Base<Point = P> + Sync + 'a) -> Self {
        Self::drawn(move |rng| base.draw(rng))
    }

    /// The point of chain `index`.
    pub fn point(&self, index: u64, rng: &mut Stream) -> Result<P>
    where
        P: Clone,
    {
        match &self.0 {
            Source::Same(point) => Ok(point.clone()),
            Source::Each(points) => points.get(index as usize).cloned().ok_or_else(|| {
                let problem = format!("there are only {} points", points.len());
                Error::invalid("start", problem)
            }),
            Source::Drawn(draw) => draw(rng),
        }
    }

    /// The state of chain `index`, inside the support of `target`.
    pub fn state<T: Target<Point = P>>(
        &self,
        target: &T,
        index: u64,
        rng: &mut Stream,
    ) -> Result<State<P, T::Cache>>
    where
        P: Clone,
    {
        let is_random = matches!(self.0, Source::Drawn(_));
        for _ in 1..if is_random { ATTEMPTS } else { 1 } {
            match State::new(target, self.point(index, rng)?) {
                Err(Error::OutsideSupport | Error::BadDensity(_)) => {}
                outcome => return outcome,
            }
        }
        State::new(target, self.point(index, rng)?)
    }
}

impl<'a> Start<'a, Vec<f64>> {
    /// Each of `dimension` coordinates is uniform on (-2, 2).
    pub fn random(dimension: usize) -> Self {
        Self::around(vec![0.0; dimension], 2.0)
    }

    /// Each coordinate is uniform within `radius` of `centre`'s.
    pub fn around(centre: Vec<f64>, radius: f64) -> Self {
        let near = move |x: &f64, rng: &mut Stream| x + radius * (2.0 * rng.uniform() - 1.0);
        Self::drawn(move |rng| centre.iter().map(|x| near(x, rng)).collect())
    }

    /// A point that meets the constraints, whose free values are [random](Self::random).
    pub fn inside(transform: &Transform) -> Self {
        let (free, transform) = (Self::random(transform.free_dimension()), transform.clone());
        let draw = move |rng: &mut Stream| transform.constrain(&free.point(0, rng)?);
        Self(Source::Drawn(Box::new(draw)))
    }
}

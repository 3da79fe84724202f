//! A kernel with a frozen copy for each range of temperatures.

use mixwell_core::{Error, Kernel, Result, Streams, Tempered};
use serde::{Deserialize, Serialize};

/// Copies of a kernel, each tuned at its own temperature. A step uses the one nearest in `log beta`,
/// and never tunes it further.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PerTemperature<K> {
    copies: Vec<Frozen<K>>,
    /// The copy last used, which is nearly always the one needed next.
    #[serde(skip)]
    current: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Frozen<K> {
    /// It serves from the first of these up to the second.
    span: [f64; 2],
    kernel: K,
}

impl<K> PerTemperature<K> {
    /// From at least one kernel, each with its inverse temperature, in rising order of that.
    pub fn new(kernels: Vec<(f64, K)>) -> Result<Self> {
        let betas: Vec<f64> = kernels.iter().map(|(beta, _)| *beta).collect();
        if !(betas.first().is_some_and(|first| *first >= 0.0) && betas.is_sorted()) {
            let problem =
                "at least one is needed, at inverse temperatures that rise from 0 or more";
            return Err(Error::invalid("kernels", problem));
        }
        let between = |pair: &[f64]| match pair[0] {
            0.0 => 0.25 * pair[1],
            hotter => hotter.sqrt() * pair[1].sqrt(),
        };
        let edges: Vec<f64> = [0.0]
            .into_iter()
            .chain(betas.windows(2).map(between))
            .chain([f64::MAX])
            .collect();
        let freeze = |((_, kernel), span): (_, &[f64; 2])| Frozen {
            span: *span,
            kernel,
        };
        Ok(Self {
            copies: kernels
                .into_iter()
                .zip(edges.array_windows())
                .map(freeze)
                .collect(),
            current: 0,
        })
    }

    /// The copy that is used at `beta`.
    pub fn at(&self, beta: f64) -> &K {
        &self.copies[self.index(beta)].kernel
    }

    fn index(&self, beta: f64) -> usize {
        self.copies[1..].partition_point(|copy| copy.span[0] <= beta)
    }
}

impl<T: Tempered, K: Kernel<T>> Kernel<T> for PerTemperature<K> {
    type Info = K::Info;

    #[inline]
    fn step(&mut self, path: &T, state: &mut T::State, rng: &mut Streams) -> Result<K::Info> {
        let [from, to] = self.copies[self.current].span;
        if !(from..to).contains(&path.beta()) {
            self.current = self.index(path.beta());
        }
        self.copies[self.current].kernel.step(path, state, rng)
    }
}

//! Integrals over a box or against the normal density.

use mixwell_core::simd::{self, dispatch};

use super::{CHUNK, Experiment, Value};
use crate::{Error, Result, Stream};

/// An integral as an [`Experiment`], with optional antithetic and stratified points.
///
/// ```
/// use mixwell_samplers::monte_carlo::{Integral, estimate};
/// use mixwell_samplers::{Effort, Silent};
///
/// let integral = Integral::over_box(|x| (x[0] * x[1]).exp(), &[[0.0, 1.0]; 2])?.stratified(100)?;
/// let value = estimate(&integral.antithetic(), &Effort::new(), 1, &Silent)?;
/// assert!((value.value - 1.317_902_151).abs() < 1e-6);
/// # Ok::<(), mixwell_samplers::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Integral<F> {
    integrand: F,
    dimension: usize,
    /// Each axis's lower bound and length; none for the normal density.
    axes: Option<Vec<[f64; 2]>>,
    volume: f64,
    antithetic: bool,
    cells_per_axis: u32,
}

impl<V: Value, F: Fn(&[f64]) -> V> Integral<F> {
    /// The integral over the box with these finite `[lower, upper]` bounds.
    pub fn over_box(integrand: F, bounds: &[[f64; 2]]) -> Result<Self> {
        let axes: Vec<_> = bounds
            .iter()
            .map(|[lower, upper]| [*lower, upper - lower])
            .collect();
        let volume: f64 = axes.iter().map(|[_, length]| length).product();
        if !(volume.is_normal() && axes.iter().all(|[_, length]| *length > 0.0)) {
            let problem = "each must be a finite [lower, upper], and the volume a positive double";
            return Err(Error::invalid("bounds", problem));
        }
        Ok(Self {
            axes: Some(axes),
            volume,
            ..Self::over_normals(integrand, bounds.len())?
        })
    }

    /// The expectation over `dimension` independent standard normal coordinates.
    pub fn over_normals(integrand: F, dimension: usize) -> Result<Self> {
        if !(1..=1 << 26).contains(&dimension) {
            return Err(Error::invalid("dimension", "it must be from 1 to 2^26"));
        }
        Ok(Self {
            integrand,
            dimension,
            axes: None,
            volume: 1.0,
            antithetic: false,
            cells_per_axis: 1,
        })
    }

    /// Makes each draw the mean over a point and its mirror image in the centre of the box, of its
    /// cell or of the normal. That cancels the integrand's odd part (Hammersley and Morton 1956).
    pub fn antithetic(self) -> Self {
        Self {
            antithetic: true,
            ..self
        }
    }

    /// Cuts each axis of the box into equal parts, and draws equally often from every cell. Draws
    /// are rounded up to a whole number of pairs from each, and there may be 2^32 - 1 cells.
    pub fn stratified(self, cells_per_axis: u32) -> Result<Self> {
        let cells = cells_per_axis.checked_pow(self.dimension as u32);
        match (&self.axes, cells) {
            (Some(_), Some(1..)) => Ok(Self {
                cells_per_axis,
                ..self
            }),
            (Some(_), _) => Err(Error::invalid(
                "strata",
                "there must be from 1 to 2^32 - 1 cells",
            )),
            (None, _) => Err(Error::invalid("strata", "only a box can be cut into cells")),
        }
    }
}

impl<V: Value, F: Fn(&[f64]) -> V + Sync> Integral<F> {
    /// Moves points of the unit cube into the box, or into the cells of the draws from `first`.
    fn place(&self, first: u64, points: &mut [f64]) {
        let Some(axes) = &self.axes else { return };
        if self.cells_per_axis > 1 {
            let (cuts, strata) = (self.cells_per_axis, u64::from(self.strata()));
            for (point, number) in points.chunks_exact_mut(self.dimension).zip(first..) {
                let mut cell = (number / 2 % strata) as u32;
                for u in point {
                    *u = (f64::from(cell % cuts) + *u) / f64::from(cuts);
                    cell /= cuts;
                }
            }
        }
        match axes[..] {
            _ if axes.iter().all(|axis| *axis == [0.0, 1.0]) => {}
            [[lower, length], ..] if axes.iter().all(|axis| *axis == axes[0]) => {
                points.iter_mut().for_each(|u| *u = lower + length * *u);
            }
            _ => {
                for point in points.chunks_exact_mut(self.dimension) {
                    for (u, [lower, length]) in point.iter_mut().zip(axes) {
                        *u = lower + length * *u;
                    }
                }
            }
        }
    }

    /// Adds `weight` times the integrand at each point to `values`.
    #[inline(never)]
    fn add_values(&self, points: &[f64], weight: f64, values: &mut [f64]) -> Result<()> {
        // With a constant dimension and the host's instructions, a simple integrand vectorises.
        dispatch!(simd::level(), _simd => match self.dimension {
            1 => self.add_each(points, 1, weight, values),
            2 => self.add_each(points, 2, weight, values),
            3 => self.add_each(points, 3, weight, values),
            dimension => self.add_each(points, dimension, weight, values),
        })
    }

    #[inline(always)]
    fn add_each(
        &self,
        points: &[f64],
        dimension: usize,
        weight: f64,
        values: &mut [f64],
    ) -> Result<()> {
        for (point, value) in points.chunks_exact(dimension).zip(values) {
            *value += weight * (self.integrand)(point).value()?;
        }
        Ok(())
    }
}

impl<V: Value, F: Fn(&[f64]) -> V + Sync> Experiment for Integral<F> {
    fn fill(&self, first: u64, rng: &mut Stream, values: &mut [f64]) -> Result<()> {
        let at_once = (2 * CHUNK / self.dimension).clamp(1, values.len().max(1));
        let (mut points, mut mirrored) = (vec![0.0; at_once * self.dimension], Vec::new());
        let weight = self.volume * if self.antithetic { 0.5 } else { 1.0 };
        values.fill(0.0);
        for (values, first) in values.chunks_mut(at_once).zip((first..).step_by(at_once)) {
            let points = &mut points[..values.len() * self.dimension];
            match self.axes {
                Some(_) => rng.fill_uniform(points),
                None => rng.fill_normal(points),
            }
            if self.antithetic {
                let twice_centre = f64::from(self.axes.is_some());
                mirrored.clear();
                mirrored.extend(points.iter().map(|u| twice_centre - u));
                self.place(first, &mut mirrored);
                self.add_values(&mirrored, weight, values)?;
            }
            self.place(first, points);
            self.add_values(points, weight, values)?;
        }
        Ok(())
    }

    fn strata(&self) -> u32 {
        self.cells_per_axis.pow(self.dimension as u32)
    }
}

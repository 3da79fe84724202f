//! How states become rows of numbers, and where rows go.

use super::Start;
use crate::{Model, Result, Stream, Target};

/// A point that can be recorded as a row of numbers, of the same length at every step.
///
/// Implement it for a struct to choose what is recorded, derived quantities included.
///
/// ```
/// use mixwell_samplers::Parameters;
///
/// struct Fit { slopes: Vec<f64>, log_noise: f64 }
///
/// impl Parameters for Fit {
///     fn write(&self, row: &mut Vec<f64>) {
///         self.slopes.write(row);
///         row.push(self.log_noise.exp());
///     }
/// }
/// ```
pub trait Parameters {
    /// Appends the numbers to `row`.
    fn write(&self, row: &mut Vec<f64>);
}

macro_rules! one_number {
    ($($number:ty),+) => {$(
        impl Parameters for $number {
            #[inline]
            fn write(&self, row: &mut Vec<f64>) {
                row.push(*self as f64);
            }
        }
    )+};
}

one_number!(f64, f32, u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);

impl Parameters for bool {
    #[inline]
    fn write(&self, row: &mut Vec<f64>) {
        row.push((*self).into());
    }
}

impl<P: Parameters> Parameters for Vec<P> {
    #[inline]
    fn write(&self, row: &mut Vec<f64>) {
        self.iter().for_each(|part| part.write(row));
    }
}

impl<P: Parameters, const N: usize> Parameters for [P; N] {
    #[inline]
    fn write(&self, row: &mut Vec<f64>) {
        self.iter().for_each(|part| part.write(row));
    }
}

impl<A: Parameters, B: Parameters> Parameters for (A, B) {
    #[inline]
    fn write(&self, row: &mut Vec<f64>) {
        self.0.write(row);
        self.1.write(row);
    }
}

/// A model that a [`Run`](super::Run) can start and record. Every target whose points are
/// [`Parameters`] is one.
pub trait Sampled: Model {
    /// What a chain is started from.
    type Point;

    /// The first state of chain `index`.
    fn start(
        &self,
        start: &Start<Self::Point>,
        index: u64,
        rng: &mut Stream,
    ) -> Result<Self::State>;

    /// Appends the state's parameters to `row`: those of each walker in turn, if it has several.
    fn record(&self, state: &Self::State, row: &mut Vec<f64>);

    /// How many draws a state holds.
    fn walkers(&self) -> usize {
        1
    }
}

impl<T: Target<Point: Parameters>> Sampled for T {
    type Point = T::Point;

    fn start(&self, start: &Start<T::Point>, index: u64, rng: &mut Stream) -> Result<Self::State> {
        start.state(self, index, rng)
    }

    #[inline]
    fn record(&self, state: &Self::State, row: &mut Vec<f64>) {
        state.point.write(row);
    }
}

/// Takes one chain's draws as they are made. Any `FnMut(&[f64]) -> Result<()>` is a sink.
pub trait Sink {
    /// Takes the next draw.
    fn write(&mut self, row: &[f64]) -> Result<()>;
}

impl<F: FnMut(&[f64]) -> Result<()>> Sink for F {
    #[inline]
    fn write(&mut self, row: &[f64]) -> Result<()> {
        self(row)
    }
}

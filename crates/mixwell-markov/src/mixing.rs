//! Laws after many steps, and how fast they approach their limit.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mixwell_core::{Observer, Silent, Tracker};
use nalgebra::DMatrixView;

use crate::matrix::Matrix;
use crate::vector::{largest, total_variation};
use crate::{Distribution, Error, MarkovChain, Result, Start};

/// The most multiplications that stepping laws one step at a time may take.
const MAX_WORK: usize = 1 << 38;
/// The most multiplications in one product of sparse matrices.
const MAX_SPARSE_PRODUCT: usize = 200_000_000;

impl MarkovChain {
    /// The chain that takes `steps` steps at a time, by repeated squaring. A sparse one stays sparse.
    pub fn power(&self, steps: u64) -> Result<Self> {
        if steps == 0 {
            return Err(Error::invalid("number of steps", "it must be at least 1"));
        }
        let mut power = self.clone();
        for bit in (0..steps.ilog2()).rev() {
            power = power.then(&power)?;
            if steps >> bit & 1 == 1 {
                power = power.then(self)?;
            }
        }
        power.with_step_time(self.step_time() * steps as f64)
    }

    /// The law of the state after `steps` steps from `start`.
    pub fn law_after<'a>(&self, start: impl Into<Start<'a>>, steps: u64) -> Result<Distribution> {
        self.advance(
            start.into().to_law(self.states())?,
            steps,
            &mut None,
            &Tracker::new(&Silent, "", 0, 0),
        )
    }

    /// The total-variation distance between the law after each of the ascending `steps` and the
    /// [`long_run_law`](Self::long_run_law) from the same start.
    pub fn distances<'a>(
        &self,
        start: impl Into<Start<'a>>,
        steps: impl IntoIterator<Item = u64>,
        observer: &dyn Observer,
    ) -> Result<Vec<f64>> {
        let (start, strides) = (start.into(), strides(steps)?);
        let tracker = Tracker::new(observer, "distances", 0, strides.iter().sum());
        self.distances_to(&self.long_run_law(start)?, start, &strides, &tracker)
    }

    /// The largest distance from the stationary law over all starts, after each of the ascending `steps`.
    pub fn worst_distances(
        &self,
        steps: impl IntoIterator<Item = u64>,
        observer: &dyn Observer,
    ) -> Result<Vec<f64>> {
        let (law, strides) = (self.sole_law(observer)?.to_distribution(), strides(steps)?);
        let total = strides.iter().sum::<u64>();
        if !self.is_sparse() {
            let tracker = Tracker::new(observer, "distances", 0, total);
            let identity = Matrix::build(self.size(), true, |state, row| {
                row.push((state as u32, 1.0));
            });
            let (mut power, mut leap) = (self.with_matrix(identity), None);
            let distances = strides.into_iter().map(|stride| {
                if stride > 0 {
                    power = power.then(self.leap(stride, &mut leap)?)?;
                }
                tracker.add(stride)?;
                Ok(power.worst_row(&law))
            });
            return distances.collect();
        }
        let total = total.saturating_mul(self.size() as u64);
        self.check_work(total)?;
        let tracker = Tracker::new(observer, "distances", 0, total);
        // Numbers that are not negative are ordered as their bits are.
        let worst: Vec<_> = strides.iter().map(|_| AtomicU64::new(0)).collect();
        tracker.for_each(0..self.size(), |start| {
            let distances = self.distances_to(&law, start.into(), &strides, &tracker)?;
            for (worst, distance) in worst.iter().zip(distances) {
                worst.fetch_max(distance.to_bits(), Relaxed);
            }
            Ok(())
        })?;
        Ok(worst
            .into_iter()
            .map(|bits| f64::from_bits(bits.into_inner()))
            .collect())
    }

    /// The first time at which the law is within `tolerance` of the stationary one in total
    /// variation, from every start. The usual tolerance is 1/4.
    ///
    /// A dense chain takes O(n³ log time), and is exact to a million steps and to six digits beyond.
    /// A sparse one takes O(n · entries · time), so ask [`to_dense`](Self::to_dense) of a small, slow one.
    pub fn mixing_time(&self, tolerance: f64, observer: &dyn Observer) -> Result<f64> {
        if !(1e-9..1.0).contains(&tolerance) {
            return Err(Error::invalid(
                "tolerance",
                format!("{tolerance} is not from 1e-9 to below 1"),
            ));
        }
        self.structure().require_convergence(self.states())?;
        let law = self.sole_law(observer)?.to_distribution();
        let steps = match self.is_sparse() {
            _ if law.iter().all(|p| 1.0 - p <= tolerance) => 0.0,
            true => self.mix_each_start(&law, tolerance, observer)?,
            false => self.mix_by_squaring(&law, tolerance, observer)?,
        };
        Ok(steps * self.step_time())
    }

    fn mix_by_squaring(&self, law: &[f64], tolerance: f64, observer: &dyn Observer) -> Result<f64> {
        const KEPT_POWERS: usize = 21;
        let tracker = Tracker::new(observer, "mixing time", 0, 2 * KEPT_POWERS as u64);
        let (mut unmixed, mut power, mut steps) = (VecDeque::new(), self.clone(), 1.0f64);
        while power.worst_row(law) > tolerance {
            if unmixed.len() == KEPT_POWERS {
                unmixed.pop_front();
            }
            unmixed.push_back((power.clone(), steps));
            (power, steps) = (power.then(&power)?, 2.0 * steps);
            if steps.is_infinite() {
                return Ok(steps);
            }
            tracker.add(1)?;
        }
        let Some((mut longest, mut steps)) = unmixed.pop_back() else {
            return Ok(1.0);
        };
        while let Some((power, more)) = unmixed.pop_back() {
            let longer = longest.then(&power)?;
            if longer.worst_row(law) > tolerance {
                (longest, steps) = (longer, steps + more);
            }
            tracker.add(1)?;
        }
        Ok(steps + 1.0)
    }

    fn mix_each_start(&self, law: &[f64], tolerance: f64, observer: &dyn Observer) -> Result<f64> {
        let tracker = Tracker::new(observer, "mixing time", 0, self.size() as u64);
        let slowest = AtomicU64::new(0);
        tracker.for_each(0..self.size(), |start| {
            let (mut current, mut next) = (
                Distribution::point(self.size(), start)?.0,
                vec![0.0; self.size()],
            );
            let mut steps = 0;
            while total_variation(&current, law) > tolerance {
                steps += 1;
                self.check_work(steps * self.size() as u64)?;
                self.matrix().apply_left(&current, &mut next);
                std::mem::swap(&mut current, &mut next);
                if steps % 1024 == 0 {
                    tracker.add(0)?;
                }
            }
            slowest.fetch_max(steps, Relaxed);
            tracker.add(1)
        })?;
        Ok(slowest.into_inner() as f64)
    }

    fn distances_to(
        &self,
        limit: &[f64],
        start: Start<'_>,
        strides: &[u64],
        tracker: &Tracker<'_>,
    ) -> Result<Vec<f64>> {
        let (mut law, mut distances, mut leap) = (start.to_law(self.states())?, Vec::new(), None);
        for &stride in strides {
            law = self.advance(law, stride, &mut leap, tracker)?;
            distances.push(total_variation(&law, limit));
        }
        Ok(distances)
    }

    fn advance(
        &self,
        Distribution(mut law): Distribution,
        steps: u64,
        leap: &mut Option<(u64, Self)>,
        tracker: &Tracker<'_>,
    ) -> Result<Distribution> {
        let mut next = vec![0.0; law.len()];
        if !self.is_sparse() && steps > 4 * self.size() as u64 {
            self.leap(steps, leap)?.matrix().apply_left(&law, &mut next);
            tracker.add(steps)?;
            return Ok(Distribution::rescaled(next));
        }
        self.check_work(steps)?;
        tracker.in_pieces(0..steps, 1, |piece| {
            for _ in piece {
                self.matrix().apply_left(&law, &mut next);
                std::mem::swap(&mut law, &mut next);
            }
            Ok(())
        })?;
        Ok(Distribution::rescaled(law))
    }

    /// The power `steps`, which `last` keeps because evenly spaced steps ask for it again.
    fn leap<'a>(&self, steps: u64, last: &'a mut Option<(u64, Self)>) -> Result<&'a Self> {
        let kept = last.take().filter(|(kept, _)| *kept == steps);
        Ok(&last
            .insert(kept.map_or_else(|| self.power(steps).map(|power| (steps, power)), Ok)?)
            .1)
    }

    fn check_work(&self, steps: u64) -> Result<()> {
        let work = self.matrix().values().len().saturating_mul(steps as usize);
        Error::check_size(
            "stepping one step at a time, at a cost",
            work,
            MAX_WORK,
            "multiplications",
        )
    }

    /// The largest distance of a dense chain's rows from `law`.
    fn worst_row(&self, law: &[f64]) -> f64 {
        largest((0..self.size()).map(|state| total_variation(self.matrix().stored(state).1, law)))
    }

    /// A step of this chain followed by one of `next`, which is stored in the same way.
    fn then(&self, next: &Self) -> Result<Self> {
        let (size, first, second) = (self.size(), self.matrix(), next.matrix());
        let mut product =
            if first.is_dense() {
                // nalgebra reads these rows as columns, so it is given the factors in reverse.
                let [first, second] = [first, second]
                    .map(|factor| DMatrixView::from_slice(factor.values(), size, size));
                Matrix::dense(size, (second * first).data.into())
            } else {
                let work = first
                    .triplets()
                    .map(|(_, via, _)| second.span(via).len())
                    .sum();
                Error::check_size("a sparse product", work, MAX_SPARSE_PRODUCT, "terms")?;
                Matrix::build(size, false, |from, row| {
                    row.extend(first.row(from).flat_map(|(via, p)| {
                        second.row(via).map(move |(to, q)| (to as u32, p * q))
                    }));
                })
            };
        // Squaring doubles any error in a row's sum.
        (0..size).for_each(|row| product.divide_row(row, product.row_sum(row)));
        Ok(self.with_matrix(product))
    }
}

/// The differences between successive `steps`, from zero.
fn strides(steps: impl IntoIterator<Item = u64>) -> Result<Vec<u64>> {
    let mut last = 0;
    let strides = steps
        .into_iter()
        .map(|step| step.checked_sub(std::mem::replace(&mut last, step)));
    strides
        .collect::<Option<_>>()
        .ok_or_else(|| Error::invalid("steps", "they must ascend"))
}

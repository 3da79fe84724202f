//! Periodic lattices.

use std::sync::OnceLock;

use mixwell_core::simd::{Aligned, aligned};
use mixwell_core::{Error, Lanes, Result, Stream};
use serde::{Deserialize, Serialize};

use super::model::check_weight;
use super::path::check_beta;
use super::sweep::FlipRule;
use super::system::Kernels;
use super::{Ising, Problem, SpinModel, Spins, WIDTH, kaufman, lattice_sweep};

/// A ring, square or cubic lattice with periodic boundaries, one coupling and one field.
///
/// Sites are numbered with the last axis changing fastest. Along an axis of length 2, each pair is
/// coupled twice.
#[derive(Clone, Debug)]
pub struct Lattice {
    sides: Vec<usize>,
    pub(super) coupling: f64,
    pub(super) field: f64,
    pub(super) shape: Shape,
    /// For each row in turn, the rows before and after it along each axis but the last.
    adjacent: Vec<u32>,
    graph: OnceLock<Ising>,
}

/// How one chain's spins are stored: a row at a time, its even sites and then its odd ones.
///
/// After a row's last pair of sites comes the site to its right, and before its odd sites comes the
/// one to the left of site 0. These copies let SIMD find neighbours by shifted loads. In a row of odd
/// length, the first of them is no copy but the last site's home.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Shape {
    pub(super) rows: usize,
    pub(super) columns: usize,
}

impl Shape {
    #[inline(always)]
    pub(super) fn pairs(self) -> usize {
        self.columns / 2
    }

    /// The bytes from a row's even sites to its odd ones, and from those to the next row.
    #[inline(always)]
    pub(super) fn stride(self) -> usize {
        (self.pairs() + 2).next_multiple_of(WIDTH)
    }

    #[inline(always)]
    pub(super) fn place(self, row: usize, column: usize) -> usize {
        (2 * row + column % 2) * self.stride() + column / 2
    }

    fn bytes(self) -> usize {
        2 * self.rows * self.stride()
    }

    /// Brings a row's copies up to date.
    #[inline(always)]
    pub(super) fn wrap(self, masks: &mut [i8], row: usize) {
        masks[self.place(row, 1) - 1] = masks[self.place(row, self.columns - 1)];
        if self.columns.is_multiple_of(2) {
            masks[self.place(row, self.columns)] = masks[self.place(row, 0)];
        }
    }
}

impl Lattice {
    /// The most sites.
    pub const MAX_SITES: usize = 1 << 28;
    /// Where the square lattice with `J = 1` orders: `ln(1 + sqrt(2)) / 2` (Onsager 1944).
    pub const CRITICAL_BETA: f64 = 0.440_686_793_509_771_5;

    /// The lattice with one to three `sides`, each at least 2. It is fastest with the longest last.
    pub fn new(sides: &[usize], coupling: f64, field: f64) -> Result<Self> {
        check_weight("coupling", coupling)?;
        check_weight("field", field)?;
        let sites = sides
            .iter()
            .fold(1usize, |sites, &side| sites.saturating_mul(side));
        if !(1..=3).contains(&sides.len())
            || sides.iter().any(|&side| side < 2)
            || sites > Self::MAX_SITES
        {
            let most = Self::MAX_SITES;
            let fault =
                format!("{sides:?} is not 1 to 3 sides of at least 2, with at most {most} sites");
            return Err(Error::invalid("lattice", fault));
        }
        let (outer, columns) = (&sides[..sides.len() - 1], sides[sides.len() - 1]);
        let shape = Shape {
            rows: sites / columns,
            columns,
        };
        let mut adjacent = Vec::with_capacity(2 * outer.len() * shape.rows);
        for row in 0..shape.rows {
            let mut step = shape.rows;
            for &side in outer {
                step /= side;
                let position = row / step % side;
                let moved =
                    |by: usize| (row - position * step + (position + by) % side * step) as u32;
                adjacent.extend([moved(side - 1), moved(1)]);
            }
        }
        Ok(Self {
            sides: sides.to_vec(),
            coupling,
            field,
            shape,
            adjacent,
            graph: OnceLock::new(),
        })
    }

    /// The length of each axis.
    pub fn sides(&self) -> &[usize] {
        &self.sides
    }

    /// The same model as a graph, which is built on the first call.
    pub fn graph(&self) -> Result<&Ising> {
        if let Some(graph) = self.graph.get() {
            return Ok(graph);
        }
        let terms = (0..self.sites()).flat_map(|site| {
            let mut terms = vec![(site, site, self.field)];
            self.for_each_neighbour(site, |other, coupling| {
                terms.extend((site < other).then_some((site, other, coupling)));
            });
            terms
        });
        let graph = Ising::from_terms(Problem::Ising, self.sites(), terms)?;
        Ok(self.graph.get_or_init(|| graph))
    }

    /// Log Z at `beta` by the formula of Kaufman (1949), in time linear in a side.
    ///
    /// It needs two axes and no field, and even sides if the coupling is negative. For other small
    /// lattices, give the [`graph`](Self::graph) to an [`ExactSolver`](super::ExactSolver).
    pub fn exact_log_z(&self, beta: f64) -> Result<f64> {
        check_beta(beta)?;
        match self.sides[..] {
            [rows, columns]
                if self.field == 0.0 && (self.coupling >= 0.0 || (rows | columns) % 2 == 0) =>
            {
                Ok(kaufman::log_z(rows, columns, beta * self.coupling.abs()))
            }
            _ => Err(Error::invalid(
                "lattice",
                "Kaufman's formula needs two axes, no field, and even sides if the coupling is negative",
            )),
        }
    }

    /// The neighbours of a site.
    #[inline(always)]
    pub(super) fn degree(&self) -> usize {
        2 * self.sides.len()
    }

    #[inline(always)]
    pub(super) fn adjacent(&self, row: usize) -> &[u32] {
        let count = self.degree() - 2;
        &self.adjacent[row * count..][..count]
    }
}

impl SpinModel for Lattice {
    type State = LatticeState;

    fn sites(&self) -> usize {
        self.shape.rows * self.shape.columns
    }

    fn field(&self, _: usize) -> f64 {
        self.field
    }

    #[inline]
    fn for_each_neighbour(&self, site: usize, mut visit: impl FnMut(usize, f64)) {
        let columns = self.shape.columns;
        let (row, column) = (site / columns, site % columns);
        visit(
            if column == 0 {
                site + columns - 1
            } else {
                site - 1
            },
            self.coupling,
        );
        visit(
            if column + 1 == columns {
                site - column
            } else {
                site + 1
            },
            self.coupling,
        );
        for &other in self.adjacent(row) {
            visit(other as usize * columns + column, self.coupling);
        }
    }

    fn has_field(&self) -> bool {
        self.field != 0.0
    }
}

impl Kernels<LatticeState> for Lattice {
    const LANES: usize = 1;

    fn all_up(&self, lanes: usize) -> LatticeState {
        LatticeState {
            shape: self.shape,
            lanes: vec![aligned(0, self.shape.bytes()); lanes],
        }
    }

    fn fits(&self, state: &LatticeState) -> bool {
        state.shape == self.shape
            && state
                .lanes
                .iter()
                .all(|masks| masks.len() == self.shape.bytes())
    }

    fn add_energies(&self, state: &LatticeState, factor: f64, out: &mut [f64]) {
        for (masks, out) in state.lanes.iter().zip(out) {
            *out += factor * lattice_sweep::energy(self, masks);
        }
    }

    fn sweep(&self, rule: FlipRule, state: &mut LatticeState, streams: &mut [Stream]) {
        for (masks, stream) in state.lanes.iter_mut().zip(streams) {
            lattice_sweep::sweep(self, rule, masks, stream);
        }
    }

    fn typical_field(&self) -> f64 {
        self.field
            .hypot(self.coupling * (self.degree() as f64).sqrt())
    }
}

/// The spins of a [`Lattice`] in each lane. Read them through [`Spins`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LatticeState {
    shape: Shape,
    lanes: Vec<Aligned<i8>>,
}

impl Spins for LatticeState {
    fn sites(&self) -> usize {
        self.shape.rows * self.shape.columns
    }

    #[inline]
    fn spin(&self, lane: usize, site: usize) -> i8 {
        let columns = self.shape.columns;
        self.lanes[lane][self.shape.place(site / columns, site % columns)] | 1
    }

    #[inline]
    fn flip(&mut self, lane: usize, site: usize) {
        let (shape, masks) = (self.shape, &mut self.lanes[lane]);
        let (row, column) = (site / shape.columns, site % shape.columns);
        masks[shape.place(row, column)] ^= -1;
        if column == 0 || column + 1 == shape.columns {
            shape.wrap(masks, row);
        }
    }

    fn magnetisation(&self, lane: usize) -> f64 {
        let Shape { columns, .. } = self.shape;
        let halves = self.lanes[lane]
            .chunks(self.shape.stride())
            .zip([columns.div_ceil(2), columns / 2].into_iter().cycle());
        let downs: u32 = halves
            .map(|(masks, count)| {
                masks[..count]
                    .iter()
                    .map(|&mask| (mask & 1) as u32)
                    .sum::<u32>()
            })
            .sum();
        1.0 - 2.0 * f64::from(downs) / self.sites() as f64
    }
}

impl Lanes for LatticeState {
    fn lanes(&self) -> usize {
        self.lanes.len()
    }

    fn copy_lane(&mut self, lane: usize, source: &Self, source_lane: usize) {
        self.lanes[lane].copy_from_slice(&source.lanes[source_lane]);
    }

    fn swap_lane(&mut self, lane: usize, other: &mut Self) {
        std::mem::swap(&mut self.lanes[lane], &mut other.lanes[lane]);
    }
}

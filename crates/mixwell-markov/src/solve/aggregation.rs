//! The stationary law by multilevel aggregation (Horton and Leutenegger 1994), for sparse chains
//! that mix too slowly for sweeps and fill in too far for elimination.
//!
//! States are merged along their strongest flows, level after level, so the weak links between
//! the parts of a nearly decomposable chain survive to the top, where elimination weighs them exactly.

use mixwell_core::{Observer, Silent, Tracker};

use super::Anderson;
use super::elimination::eliminate_stationary;
use super::gauss_seidel::uneven_weights;
use crate::matrix::{Groups, Matrix, NONE};
use crate::number::{Number, Wide};
use crate::vector::{centred_logs, largest, sum};
use crate::{Error, Result};

/// The relative difference within which the results of two starts must agree.
const TOLERANCE: f64 = 4e-11;
const TOP_SIZE: usize = 100;
const MAX_CYCLES: usize = 600;

/// A chain by its incoming moves, with the chain of its aggregates.
struct Level {
    /// Entry (j, i) is the rate from i to j. The diagonal is empty.
    incoming: Matrix,
    leaving: Vec<f64>,
    coarser: Option<Coarser>,
}

struct Coarser {
    level: Box<Level>,
    aggregate_of: Vec<u32>,
    /// Where each move adds to the coarser matrix, or `NONE` inside an aggregate.
    position_of: Vec<u32>,
}

/// The stationary weights of an irreducible sparse chain, and the cycles that they took.
pub(super) fn aggregate_stationary(
    rates: &Matrix,
    observer: &dyn Observer,
) -> Result<(Vec<f64>, usize)> {
    let size = rates.size();
    let tracker = Tracker::new(observer, "aggregation", 0, 2 * MAX_CYCLES as u64);
    let moves = rates.triplets().filter(|(from, to, _)| from != to);
    let mut level = Level::new(Matrix::from_triplets(
        size,
        moves.map(|(from, to, rate)| (to, from, rate)),
    ));
    let mut cycles = 0;
    let mut converge = |mut logs: Vec<f64>| -> Result<Vec<f64>> {
        let mut anderson = Anderson::new(0);
        let mut change = f64::INFINITY;
        for cycle in 0..MAX_CYCLES {
            let mut weights: Vec<_> = logs.iter().map(|log| log.exp()).collect();
            // Which flows are strong depends on the weights, so the levels follow them until they settle.
            if cycle == 0 || (change > 0.05 && cycle % 4 == 0) || cycle % 100 == 0 {
                (0..4).for_each(|_| level.smooth(&mut weights));
                level.coarsen(&weights);
                logs = centred_logs(&weights);
                anderson = Anderson::new(10);
            }
            level.cycle(&mut weights)?;
            let image = centred_logs(&weights);
            change = largest(image.iter().zip(&logs).map(|(new, old)| new - old));
            cycles += 1;
            tracker.add(1)?;
            if change.is_nan() || change <= 5e-14 * (1.0 + 0.1 * largest(image.iter().copied())) {
                return Ok(image);
            }
            logs = if change > 0.5 {
                image
            } else {
                anderson.next(&logs, image)
            };
        }
        Ok(logs)
    };
    let first = converge(vec![0.0; size])?;
    let second = converge(
        first
            .iter()
            .zip(uneven_weights(size))
            .map(|(log, weight)| log + weight.ln())
            .collect(),
    )?;
    match largest(first.iter().zip(&second).map(|(a, b)| a - b)) {
        error if error <= TOLERANCE => Ok((first.into_iter().map(f64::exp).collect(), cycles)),
        error => Err(Error::NotConverged {
            what: "the stationary law",
            error,
        }),
    }
}

impl Level {
    fn new(incoming: Matrix) -> Self {
        let mut level = Self {
            leaving: vec![0.0; incoming.size()],
            incoming,
            coarser: None,
        };
        level.total_rates();
        level
    }

    fn total_rates(&mut self) {
        self.incoming
            .apply_left(&vec![1.0; self.leaving.len()], &mut self.leaving);
    }

    /// A Gauss-Seidel sweep in each direction, slightly damped so that it cannot oscillate.
    fn smooth(&self, weights: &mut [f64]) {
        let states = 0..weights.len();
        for state in states.clone().chain(states.rev()) {
            let (sources, rates) = self.incoming.stored(state);
            let inflow: f64 = sources
                .iter()
                .zip(rates)
                .map(|(&from, rate)| weights[from as usize] * rate)
                .sum();
            weights[state] = 0.02 * weights[state] + 0.98 * inflow / self.leaving[state];
        }
    }

    /// Builds every coarser level for the flows that `weights` give.
    fn coarsen(&mut self, weights: &[f64]) {
        self.coarser = None;
        if weights.len() <= TOP_SIZE {
            return;
        }
        let flows = self.incoming.map(|_, from, rate| weights[from] * rate);
        let (pair_of, pair_flows) = merge_pairs(&flows);
        let (quad_of, quad_flows) = merge_pairs(&pair_flows);
        let aggregate_of: Vec<_> = pair_of.iter().map(|&pair| quad_of[pair as usize]).collect();
        let position_of = self.incoming.triplets().map(|(to, from, _)| {
            let position =
                quad_flows.position(aggregate_of[to] as usize, aggregate_of[from] as usize);
            position.map_or(NONE, |position| position as u32)
        });
        let position_of = position_of.collect();
        let mut level = Box::new(Self::new(quad_flows));
        if level.leaving.len() < weights.len() {
            level.coarsen(&vec![1.0; level.leaving.len()]);
            self.coarser = Some(Coarser {
                level,
                aggregate_of,
                position_of,
            });
        }
    }

    fn cycle(&mut self, weights: &mut [f64]) -> Result<()> {
        if weights.len() <= TOP_SIZE {
            let exact =
                eliminate_stationary(&self.incoming.with_layout(true).transposed(), &Silent)?;
            let mean = sum(&exact) / Wide::from(exact.len() as f64);
            weights
                .iter_mut()
                .zip(exact)
                .for_each(|(weight, exact)| *weight = (exact / mean).to_f64());
            return Ok(());
        }
        self.smooth(weights);
        if let Some(Coarser {
            level,
            aggregate_of,
            position_of,
        }) = &mut self.coarser
        {
            let flows = level.incoming.values_mut();
            flows.fill(0.0);
            for state in 0..weights.len() {
                let (sources, rates) = self.incoming.stored(state);
                for ((&from, rate), &at) in sources
                    .iter()
                    .zip(rates)
                    .zip(&position_of[self.incoming.span(state)])
                {
                    if let Some(flow) = flows.get_mut(at as usize) {
                        *flow += weights[from as usize] * rate;
                    }
                }
            }
            // A second visit pays only where the coarser level is much cheaper.
            let visits =
                1 + usize::from(5 * flows.len() < 2 * position_of.len() && level.coarser.is_some());
            level.total_rates();
            let mut corrections = vec![1.0; level.leaving.len()];
            (0..visits).try_for_each(|_| level.cycle(&mut corrections))?;
            weights
                .iter_mut()
                .zip(aggregate_of)
                .for_each(|(weight, of)| *weight *= corrections[*of as usize]);
        }
        self.smooth(weights);
        Ok(())
    }
}

/// Pairs each state with a neighbour whose flow is among its strongest, or else adds it to the
/// aggregate of its strongest. Returns each state's aggregate, and the flows between aggregates.
fn merge_pairs(flows: &Matrix) -> (Vec<u32>, Matrix) {
    let size = flows.size();
    let both_ways = Matrix::from_triplets(
        size,
        flows
            .triplets()
            .flat_map(|(i, j, flow)| [(i, j, flow), (j, i, flow)]),
    );
    let (mut aggregate_of, mut count) = (vec![NONE; size], 0);
    let stronger = |a: &(usize, f64), b: &(usize, f64)| a.1.total_cmp(&b.1);
    for state in 0..size {
        if aggregate_of[state] != NONE {
            continue;
        }
        let (strongest, most) = both_ways
            .row(state)
            .max_by(stronger)
            .unwrap_or((state, 0.0));
        let free = both_ways
            .row(state)
            .filter(|&(other, flow)| aggregate_of[other] == NONE && flow >= 0.5 * most);
        let partner = free.max_by(stronger).map_or(strongest, |(other, _)| other);
        if aggregate_of[partner] == NONE {
            (aggregate_of[partner], count) = (count, count + 1);
        }
        aggregate_of[state] = aggregate_of[partner];
    }
    let members = Groups::new(
        count as usize,
        aggregate_of
            .iter()
            .enumerate()
            .map(|(state, &of)| (of as usize, state)),
    );
    let merged = Matrix::build(count as usize, false, |aggregate, row| {
        let entries = members
            .get(aggregate)
            .iter()
            .flat_map(|&state| flows.row(state));
        row.extend(
            entries
                .map(|(other, flow)| (aggregate_of[other], flow))
                .filter(|&(of, _)| of as usize != aggregate),
        );
    });
    (aggregate_of, merged)
}

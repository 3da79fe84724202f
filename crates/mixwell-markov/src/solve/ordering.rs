//! The order in which states are eliminated, and the fronts that it gives.

use std::ops::Range;

use crate::matrix::{Groups, Matrix, NONE};
use crate::{Error, Result};

/// The most entries that the factors of a sparse chain may have: 1.3 GB of them.
const MAX_FILL: f64 = 1.6e8;

/// A run of states that are eliminated together.
pub(super) struct Front {
    /// Their places in the order.
    pub(super) pivots: Range<usize>,
    /// Where `Plan::neighbours` lists the later places that they are coupled to.
    neighbours: Range<usize>,
}

/// All that elimination needs and that depends only on which moves are possible.
pub(crate) struct Plan {
    /// The free states, in order of elimination.
    pub(super) order: Vec<usize>,
    /// Each state's place in `order`, or `NONE` if it is held.
    pub(super) place: Vec<u32>,
    /// In postorder, so that what a front passes on can wait on a stack.
    pub(super) fronts: Vec<Front>,
    neighbours: Vec<u32>,
}

impl Plan {
    /// Plans the elimination of the ascending states `free`. A sparse matrix is ordered by
    /// approximate minimum degree (Amestoy, Davis and Duff 1996), and refused if it fills in too far.
    pub(crate) fn new(rates: &Matrix, free: Vec<usize>) -> Result<Self> {
        let size = free.len();
        let mut plan = Self {
            order: free,
            place: vec![NONE; rates.size()],
            fronts: Vec::new(),
            neighbours: Vec::new(),
        };
        plan.reorder(0..size);
        if rates.is_dense() || size <= 1 {
            plan.fronts.push(Front {
                pivots: 0..size,
                neighbours: 0..0,
            });
            return Ok(plan);
        }
        plan.reorder(
            plan.minimum_degree(rates)?
                .into_iter()
                .map(|index| index as usize),
        );
        let earlier = Groups::new(
            size,
            plan.couplings(rates).map(|(low, high)| (high, low as u32)),
        );
        let (parents, counts) = elimination_tree(&earlier);
        let sequence = postorder(&parents, &counts);
        plan.reorder(sequence.iter().copied());
        let later = Groups::new(
            size,
            plan.couplings(rates).map(|(low, high)| (low, high as u32)),
        );

        let mut waiting = Vec::new();
        let mut marks = vec![NONE; size];
        let (mut first, mut zeros) = (0, 0);
        for next in 1..=size {
            let (last, pivots) = (sequence[next - 1], next - first);
            if sequence
                .get(next)
                .is_some_and(|&state| parents[last] as usize == state)
            {
                // Joining a parent stores some zeros, but makes the products larger and fewer.
                let coupled = counts[sequence[next]] as usize;
                zeros += pivots * (coupled + 1 - counts[last] as usize);
                if zeros <= 12 + pivots * (coupled + pivots / 2) / 8 {
                    continue;
                }
            }
            plan.add_front(first..next, &later, &mut waiting, &mut marks);
            (first, zeros) = (next, 0);
        }
        Ok(plan)
    }

    /// The later places that a front is coupled to, ascending.
    pub(super) fn neighbours(&self, front: &Front) -> &[u32] {
        &self.neighbours[front.neighbours.clone()]
    }

    /// Whether `child`, which is waiting, passes its remainder to the front of `pivots`.
    pub(super) fn feeds(&self, child: usize, pivots: &Range<usize>) -> bool {
        (self.neighbours(&self.fronts[child])[0] as usize) < pivots.end
    }

    fn reorder(&mut self, places: impl Iterator<Item = usize>) {
        self.order = places.map(|place| self.order[place]).collect();
        (0..)
            .zip(&self.order)
            .for_each(|(place, &state)| self.place[state] = place);
    }

    /// The moves among free states, as (from, to, rate) in places.
    pub(super) fn moves<'a>(
        &'a self,
        rates: &'a Matrix,
    ) -> impl Iterator<Item = (usize, usize, f64)> + Clone + 'a {
        rates.triplets().filter_map(|(from, to, rate)| {
            let (from, to) = (self.place[from], self.place[to]);
            (from != to && from != NONE && to != NONE).then_some((from as usize, to as usize, rate))
        })
    }

    fn couplings<'a>(
        &'a self,
        rates: &'a Matrix,
    ) -> impl Iterator<Item = (usize, usize)> + Clone + 'a {
        self.moves(rates)
            .map(|(from, to, _)| (from.min(to), from.max(to)))
    }

    fn minimum_degree(&self, rates: &Matrix) -> Result<Vec<u32>> {
        Error::check_size(
            "eliminating a matrix",
            rates.values().len(),
            MAX_FILL as usize,
            "entries",
        )?;
        let (mut offsets, mut columns) = (vec![0], Vec::new());
        for (place, &state) in (0..).zip(&self.order) {
            let start = columns.len();
            columns.extend(
                rates
                    .moves(state)
                    .map(|(to, _)| self.place[to])
                    .filter(|&to| to != NONE),
            );
            // The ordering ignores the diagonal, but wants at least as many entries as states.
            columns.insert(
                start + columns[start..].partition_point(|&to| to < place),
                place,
            );
            offsets.push(columns.len() as u32);
        }
        let (order, _, info) = amd::order(
            self.order.len() as u32,
            &offsets,
            &columns,
            &amd::Control::default(),
        )
        .map_err(|status| {
            Error::invalid("matrix", format!("it could not be ordered: {status:?}"))
        })?;
        Error::check_size("the fill-in", 2 * info.lnz, MAX_FILL as usize, "entries")?;
        Ok(order)
    }

    fn add_front(
        &mut self,
        pivots: Range<usize>,
        later: &Groups<u32>,
        waiting: &mut Vec<usize>,
        marks: &mut [u32],
    ) {
        let (index, start) = (self.fronts.len(), self.neighbours.len());
        let mut is_new = |place: u32| {
            place as usize >= pivots.end
                && std::mem::replace(&mut marks[place as usize], index as u32) != index as u32
        };
        while let Some(child) = waiting.pop_if(|child| self.feeds(*child, &pivots)) {
            for at in self.fronts[child].neighbours.clone() {
                if is_new(self.neighbours[at]) {
                    self.neighbours.push(self.neighbours[at]);
                }
            }
        }
        for pivot in pivots.clone() {
            self.neighbours
                .extend(later.get(pivot).iter().filter(|&&place| is_new(place)));
        }
        self.neighbours[start..].sort_unstable();
        if start < self.neighbours.len() {
            waiting.push(index);
        }
        self.fronts.push(Front {
            pivots,
            neighbours: start..self.neighbours.len(),
        });
    }
}

/// Each place's parent in the elimination tree (Liu 1990), and how many later places it is coupled
/// to after fill-in. The walks take one step for each entry of a factor.
fn elimination_tree(earlier: &Groups<u32>) -> (Vec<u32>, Vec<u32>) {
    let size = earlier.len();
    let (mut parents, mut counts, mut marks) = (vec![NONE; size], vec![0; size], vec![NONE; size]);
    for place in 0..size as u32 {
        marks[place as usize] = place;
        for &start in earlier.get(place as usize) {
            let mut node = start as usize;
            while marks[node] != place {
                marks[node] = place;
                counts[node] += 1;
                parents[node] = parents[node].min(place);
                node = parents[node] as usize;
            }
        }
    }
    (parents, counts)
}

/// The places with each subtree contiguous, and each parent straight after its fullest child.
fn postorder(parents: &[u32], counts: &[u32]) -> Vec<usize> {
    let size = parents.len();
    let parent_of = |node: usize| (parents[node] as usize).min(size);
    let children = Groups::new(size + 1, (0..size).map(|node| (parent_of(node), node)));
    let (mut reversed, mut stack) = (Vec::with_capacity(size), children.get(size).to_vec());
    while let Some(node) = stack.pop() {
        reversed.push(node);
        let start = stack.len();
        stack.extend_from_slice(children.get(node));
        stack[start..].sort_by_key(|&child| counts[child]);
    }
    reversed.reverse();
    reversed
}

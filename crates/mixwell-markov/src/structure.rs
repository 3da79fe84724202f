//! Classes and periods, from the graph of possible moves and never from eigenvalues.

use crate::matrix::{Groups, Matrix, NONE};
use crate::{Error, MarkovChain, Result, States};

/// The strongly connected components of a graph.
pub(crate) struct Components {
    /// Each state's component. A component only leads to those with smaller numbers.
    pub(crate) of: Vec<u32>,
    pub(crate) count: usize,
    /// Each state's depth in the search tree.
    depth: Vec<u32>,
}

impl Components {
    /// The path-based search (Gabow 2000) on its own stack, in O(entries). States that are
    /// `stopped` count as having no moves.
    pub(crate) fn new(matrix: &Matrix, stopped: impl Fn(usize) -> bool) -> Self {
        const UNSEEN: u32 = NONE;
        const PLACED: u32 = NONE - 1;
        let size = matrix.size();
        let mut found = Self {
            of: vec![0; size],
            count: 0,
            depth: vec![0; size],
        };
        // A state's index in `open` while its component is undecided.
        let mut rank = vec![UNSEEN; size];
        let (mut open, mut boundaries) = (Vec::<u32>::new(), Vec::<u32>::new());
        let mut path: Vec<(u32, u32)> = Vec::new();
        for root in 0..size {
            if rank[root] == UNSEEN {
                path.push((root as u32, 0));
            }
            while let Some(&(state, scanned)) = path.last() {
                let (state, depth) = (state as usize, path.len() - 1);
                if scanned == 0 {
                    (rank[state], found.depth[state]) = (open.len() as u32, depth as u32);
                    boundaries.push(rank[state]);
                    open.push(state as u32);
                }
                let (columns, values) = matrix.stored(state);
                let end = if stopped(state) { 0 } else { columns.len() };
                let mut lowest = PLACED;
                let next = (scanned as usize..end).find(|&at| {
                    let seen = if values[at] == 0.0 {
                        PLACED
                    } else {
                        rank[columns[at] as usize]
                    };
                    lowest = lowest.min(seen);
                    seen == UNSEEN
                });
                while boundaries.pop_if(|boundary| *boundary > lowest).is_some() {}
                if open.len() == size && boundaries.len() == 1 {
                    return Self { count: 1, ..found };
                }
                if let Some(at) = next {
                    path[depth].1 = at as u32 + 1;
                    path.push((columns[at], 0));
                    continue;
                }
                path.pop();
                if let Some(first) = boundaries.pop_if(|boundary| *boundary == rank[state]) {
                    for member in open.drain(first as usize..) {
                        (rank[member as usize], found.of[member as usize]) =
                            (PLACED, found.count as u32);
                    }
                    found.count += 1;
                }
            }
        }
        found
    }

    pub(crate) fn members(&self) -> Groups<usize> {
        Groups::new(
            self.count,
            self.of
                .iter()
                .enumerate()
                .map(|(state, &of)| (of as usize, state)),
        )
    }
}

/// How the states of a chain fall into communicating classes.
#[derive(Clone, Debug)]
pub struct Structure {
    members: Groups<usize>,
    class_of: Vec<u32>,
    depth: Vec<u32>,
    periods: Vec<u32>,
    closed: Vec<bool>,
    recurrent: Vec<usize>,
}

/// A largest set of states that all lead to each other.
#[derive(Clone, Copy, Debug)]
pub struct Class<'a> {
    structure: &'a Structure,
    index: usize,
}

impl MarkovChain {
    /// The classes and periods, in O(entries).
    pub fn structure(&self) -> &Structure {
        self.shared
            .structure
            .get_or_init(|| Structure::new(self.matrix()))
    }
}

impl Structure {
    pub(crate) fn new(matrix: &Matrix) -> Self {
        let size = matrix.size();
        // A state that leads straight to every state and back spares the search of a full matrix.
        let has_hub =
            matrix.row(0).count() == size && (0..size).all(|state| matrix.get(state, 0) > 0.0);
        let mut components = match has_hub {
            true => Components {
                of: vec![0; size],
                count: 1,
                depth: vec![0; size],
            },
            false => Components::new(matrix, |_| false),
        };
        let (mut renumbered, mut next) = (vec![NONE; components.count], 0);
        for class in &mut components.of {
            let number = &mut renumbered[*class as usize];
            if *number == NONE {
                (*number, next) = (next, next + 1);
            }
            *class = *number;
        }
        let members = components.members();
        let Components {
            of: class_of,
            count,
            depth,
        } = components;
        let (mut periods, mut closed) = (vec![0; count], vec![true; count]);
        for (from, &class) in class_of.iter().enumerate() {
            let period = &mut periods[class as usize];
            for (to, _) in matrix.row(from) {
                if class_of[to] != class {
                    closed[class as usize] = false;
                } else if *period != 1 {
                    *period = gcd((depth[from] + 1).abs_diff(depth[to]), *period);
                }
            }
            if count == 1 && *period == 1 {
                break;
            }
        }
        let recurrent = (0..count).filter(|&class| closed[class]).collect();
        Self {
            members,
            class_of,
            depth,
            periods,
            closed,
            recurrent,
        }
    }

    /// The communicating classes, ordered by their smallest state.
    pub fn classes(&self) -> impl ExactSizeIterator<Item = Class<'_>> {
        (0..self.members.len()).map(|index| Class {
            structure: self,
            index,
        })
    }

    /// The classes that are never left, ordered by their smallest state. There is at least one.
    pub fn recurrent_classes(&self) -> impl ExactSizeIterator<Item = Class<'_>> {
        self.recurrent.iter().map(|&index| Class {
            structure: self,
            index,
        })
    }

    /// The classes that are left for good, ordered by their smallest state.
    pub fn transient_classes(&self) -> impl Iterator<Item = Class<'_>> {
        self.classes().filter(|class| !class.is_recurrent())
    }

    /// The class that holds `state`, if there is such a state.
    pub fn class_of(&self, state: usize) -> Option<Class<'_>> {
        let index = *self.class_of.get(state)? as usize;
        Some(Class {
            structure: self,
            index,
        })
    }

    /// The states of the transient classes, in order.
    pub fn transient_states(&self) -> Vec<usize> {
        (0..self.class_of.len())
            .filter(|&state| !self.closed[self.class_of[state] as usize])
            .collect()
    }

    /// The states that are never left, in order.
    pub fn absorbing_states(&self) -> Vec<usize> {
        let alone = self
            .recurrent_classes()
            .filter(|class| class.states().len() == 1);
        alone.map(|class| class.states()[0]).collect()
    }

    /// Whether every state leads to every other.
    pub fn is_irreducible(&self) -> bool {
        self.members.len() == 1
    }

    /// The period of an irreducible chain. In a reducible one, each [`Class`] has its own.
    pub fn period(&self) -> Option<usize> {
        self.is_irreducible().then(|| self.periods[0] as usize)
    }

    /// Whether every recurrent class has period 1.
    pub fn is_aperiodic(&self) -> bool {
        self.recurrent_classes()
            .all(|class| class.period() == Some(1))
    }

    /// The only recurrent class.
    pub(crate) fn sole_recurrent_class(&self, states: &States) -> Result<Class<'_>> {
        match self.recurrent[..] {
            [index] => Ok(Class {
                structure: self,
                index,
            }),
            _ => Err(Error::SeveralLaws {
                count: self.recurrent.len(),
                classes: states.describe_all(self.recurrent_classes().map(Class::states)),
            }),
        }
    }

    /// Fails unless the chain tends to one law from every start.
    pub(crate) fn require_convergence(&self, states: &States) -> Result<()> {
        match self.sole_recurrent_class(states)?.period() {
            Some(period @ 2..) => Err(Error::Periodic(period)),
            _ => Ok(()),
        }
    }

    pub(crate) fn require_irreducible(&self, what: &'static str, states: &States) -> Result<()> {
        match self.members.len() {
            1 => Ok(()),
            count => Err(Error::Reducible {
                what,
                count,
                classes: states.describe_all(self.classes().map(Class::states)),
            }),
        }
    }
}

impl<'a> Class<'a> {
    /// Its states, in order.
    pub fn states(self) -> &'a [usize] {
        self.structure.members.get(self.index)
    }

    /// Whether the chain never leaves it.
    pub fn is_recurrent(self) -> bool {
        self.structure.closed[self.index]
    }

    /// The greatest common divisor of its return times, or `None` for a state that cannot return.
    pub fn period(self) -> Option<usize> {
        Some(self.structure.periods[self.index] as usize).filter(|&period| period > 0)
    }

    /// Its cyclic classes, in the order that the chain visits them, from that of its smallest state.
    pub fn cyclic_classes(self) -> Vec<Vec<usize>> {
        let period = self.period().unwrap_or(1);
        let phase = |state: usize| self.structure.depth[state] as usize % period;
        let mut classes = vec![Vec::new(); period];
        self.states()
            .iter()
            .for_each(|&state| classes[phase(state)].push(state));
        classes.rotate_left(phase(self.states()[0]));
        classes
    }
}

fn gcd(mut a: u32, mut b: u32) -> u32 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

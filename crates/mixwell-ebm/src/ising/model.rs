//! Spins on a sparse graph.

use std::fmt;

use mixwell_core::{Error, Result, Stream};
use serde::{Deserialize, Serialize};

use super::rows::Prepared;
use super::sweep::FlipRule;
use super::system::Kernels;
use super::{IsingState, SpinModel, Spins, WIDTH, replica_sweep};

/// What a list of terms `(i, j, w)` means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Problem {
    /// `E = -sum w s_i s_j` for spins of -1 and 1. A term with `i = j` is a field, `-w s_i`.
    Ising,
    /// `E = sum w x_i x_j` for bits of 0 and 1. A term with `i = j` is linear, `w x_i`.
    Qubo,
    /// `E = sum w s_i s_j`, which is the total weight less twice the cut. A loop is never cut, and
    /// is left out.
    MaxCut,
}

impl Problem {
    /// What the problem calls a `spin`: itself for Ising, and else 0 for -1 and 1 for 1.
    pub fn value(self, spin: i8) -> i8 {
        match self {
            Self::Ising => spin,
            Self::Qubo | Self::MaxCut => (spin > 0).into(),
        }
    }

    /// The energy as a formula, for reports.
    pub fn formula(self) -> &'static str {
        match self {
            Self::Ising => "E = -sum J s s - sum h s",
            Self::Qubo => "E = sum Q x x",
            Self::MaxCut => "E = sum w s s",
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ising => "Ising",
            Self::Qubo => "QUBO",
            Self::MaxCut => "max-cut",
        })
    }
}

/// `E(s) = offset - sum J_ij s_i s_j - sum h_i s_i` on any graph.
#[derive(Clone, Debug, Serialize)]
pub struct Ising {
    pub(super) graph: Graph,
    pub(super) offset: f64,
    #[serde(skip)]
    pub(super) prepared: Prepared,
    problem: Problem,
    has_field: bool,
    typical_field: f64,
}

/// The couplings by row, each pair in both its rows, and the fields.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Graph {
    starts: Vec<usize>,
    /// Sorted within a row. No coupling is zero.
    neighbours: Vec<(u32, f64)>,
    pub(super) fields: Vec<f64>,
}

impl Graph {
    /// `pairs` have their lower site first.
    fn new(mut pairs: Vec<(u32, u32, f64)>, fields: Vec<f64>) -> Self {
        pairs.sort_by_key(|&(i, j, _)| (i, j));
        pairs.dedup_by(|later, first| {
            let is_repeat = (later.0, later.1) == (first.0, first.1);
            if is_repeat {
                first.2 += later.2;
            }
            is_repeat
        });
        pairs.retain(|pair| pair.2 != 0.0);
        let mut starts = vec![0; fields.len() + 1];
        for &(i, j, _) in &pairs {
            starts[i as usize + 1] += 1;
            starts[j as usize + 1] += 1;
        }
        for site in 0..fields.len() {
            starts[site + 1] += starts[site];
        }
        let (mut next, mut neighbours) = (starts.clone(), vec![(0, 0.0); 2 * pairs.len()]);
        for (i, j, coupling) in pairs {
            for (site, other) in [(i as usize, j), (j as usize, i)] {
                neighbours[next[site]] = (other, coupling);
                next[site] += 1;
            }
        }
        Self {
            starts,
            neighbours,
            fields,
        }
    }

    pub(super) fn sites(&self) -> usize {
        self.fields.len()
    }

    #[inline(always)]
    pub(super) fn row(&self, site: usize) -> &[(u32, f64)] {
        &self.neighbours[self.starts[site]..self.starts[site + 1]]
    }

    /// The neighbours with a higher index. These rows hold each pair once.
    #[inline(always)]
    pub(super) fn upper_row(&self, site: usize) -> &[(u32, f64)] {
        let row = self.row(site);
        &row[row.partition_point(|&(other, _)| (other as usize) < site)..]
    }

    /// The root mean square of the local field at `site`, when its neighbours are random.
    fn norm(&self, site: usize) -> f64 {
        self.terms(site).map(|term| term * term).sum::<f64>().sqrt()
    }

    /// The couplings of `site`, and its field.
    pub(super) fn terms(&self, site: usize) -> impl Iterator<Item = f64> + Clone {
        let couplings = self.row(site).iter().map(|&(_, coupling)| coupling);
        couplings.chain([self.fields[site]])
    }
}

impl Ising {
    /// The most spins.
    pub const MAX_SITES: usize = 1 << 24;
    /// The most terms.
    pub const MAX_TERMS: usize = 1 << 28;
    /// The largest magnitude of a term's weight.
    pub const MAX_WEIGHT: f64 = 1e100;

    /// The model with these `couplings` `(i, j, J)` and a field for each site, counted from 0.
    pub fn new(
        couplings: impl IntoIterator<Item = (usize, usize, f64)>,
        fields: &[f64],
    ) -> Result<Self> {
        let diagonal = fields
            .iter()
            .enumerate()
            .map(|(site, &field)| (site, site, field));
        Self::from_terms(
            Problem::Ising,
            fields.len(),
            couplings.into_iter().chain(diagonal),
        )
    }

    /// The model whose energy is that of `problem` with these `terms` `(i, j, w)` on `sites`
    /// variables, counted from 0. Terms for the same pair, in either order, add up.
    pub fn from_terms(
        problem: Problem,
        sites: usize,
        terms: impl IntoIterator<Item = (usize, usize, f64)>,
    ) -> Result<Self> {
        if !(1..=Self::MAX_SITES).contains(&sites) {
            let fault = format!("{sites} is not between 1 and {}", Self::MAX_SITES);
            return Err(Error::invalid("number of spins", fault));
        }
        let (mut pairs, mut fields, mut offset) = (Vec::new(), vec![0.0; sites], 0.0);
        for (index, (i, j, weight)) in terms.into_iter().enumerate() {
            check_term(index, (i, j, weight), sites)?;
            let mut couple = |coupling| pairs.push((i.min(j) as u32, i.max(j) as u32, coupling));
            match (problem, i == j) {
                (Problem::Ising, false) => couple(weight),
                (Problem::Ising, true) => fields[i] += weight,
                (Problem::MaxCut, false) => couple(-weight),
                (Problem::MaxCut, true) => {}
                // With x = (1 + s) / 2.
                (Problem::Qubo, is_linear) => {
                    fields[i] -= 0.25 * weight;
                    fields[j] -= 0.25 * weight;
                    offset += if is_linear { 0.5 } else { 0.25 } * weight;
                    if !is_linear {
                        couple(-0.25 * weight);
                    }
                }
            }
        }
        let graph = Graph::new(pairs, fields);
        Ok(Self {
            offset,
            problem,
            prepared: Prepared::new(&graph),
            has_field: graph.fields.iter().any(|&field| field != 0.0),
            typical_field: (0..sites).map(|site| graph.norm(site)).sum::<f64>() / sites as f64,
            graph,
        })
    }

    /// The problem that it was stated as.
    pub fn problem(&self) -> Problem {
        self.problem
    }

    /// Roughly the nanoseconds that one chain's sweep and energy take, by a formula.
    pub fn sweep_cost(&self) -> f64 {
        self.prepared.cost()
    }

    /// The constant in the energy, which only a QUBO has.
    pub fn offset(&self) -> f64 {
        self.offset
    }

    /// Each site's field `h`.
    pub fn fields(&self) -> &[f64] {
        &self.graph.fields
    }

    /// Each coupling `(i, j, J)` that is not zero, with `i < j`, in order.
    pub fn couplings(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        (0..self.sites()).flat_map(|i| {
            let row = self.graph.upper_row(i).iter();
            row.map(move |&(j, coupling)| (i, j as usize, coupling))
        })
    }

    /// The energy of `spins`, which are -1 or 1.
    pub fn energy(&self, spins: &[i8]) -> Result<f64> {
        check_spins(spins, self.sites())?;
        let pairs = self
            .couplings()
            .map(|(i, j, coupling)| coupling * f64::from(spins[i] * spins[j]));
        let singles = self
            .fields()
            .iter()
            .zip(spins)
            .map(|(field, &spin)| field * f64::from(spin));
        Ok(self.offset - pairs.chain(singles).sum::<f64>())
    }

    /// Inverse temperatures from where every spin is loose to where all are frozen, if the terms are
    /// small multiples of one unit. Otherwise the least change of energy is unknown, and only a
    /// pilot can tell where the model freezes.
    pub fn cooling_range(&self) -> Option<[f64; 2]> {
        let strongest = (0..self.sites())
            .map(|site| self.graph.norm(site))
            .fold(0.0, f64::max);
        let unit = self.prepared.unit;
        // A rise is at least two units, which by the end about one spin in a sweep can make.
        let cold = 0.5 * (self.sites().max(256) as f64).ln() / unit;
        (1.0..=64.0)
            .contains(&(strongest / unit))
            .then_some([0.5 / strongest, cold])
    }

    /// Whether no state satisfies every coupling at once. Cluster kernels then achieve little.
    pub fn is_frustrated(&self) -> bool {
        let (mut spins, mut pending) = (vec![0i8; self.sites()], Vec::new());
        for root in 0..self.sites() {
            if spins[root] == 0 {
                spins[root] = 1;
                pending.push(root);
            }
            while let Some(site) = pending.pop() {
                for &(other, coupling) in self.graph.row(site) {
                    let wanted = spins[site] * coupling.signum() as i8;
                    match std::mem::replace(&mut spins[other as usize], wanted) {
                        0 => pending.push(other as usize),
                        had if had != wanted => return true,
                        _ => {}
                    }
                }
            }
        }
        false
    }

    /// For a max-cut problem, the weight of the cut in states with these `energies`.
    pub fn cuts(&self, energies: &[f64]) -> Option<Vec<f64>> {
        (self.problem == Problem::MaxCut).then(|| {
            let total = self
                .couplings()
                .fold(0.0, |total, (_, _, coupling)| total - coupling);
            energies
                .iter()
                .map(|energy| 0.5 * (total - energy))
                .collect()
        })
    }
}

fn check_term(index: usize, (i, j, weight): (usize, usize, f64), sites: usize) -> Result<()> {
    let fault = if index == Ising::MAX_TERMS {
        format!("the limit is {} terms", Ising::MAX_TERMS)
    } else if i.max(j) >= sites {
        format!("({i}, {j}) is not among the spins 0 to {}", sites - 1)
    } else {
        return check_weight("term", weight);
    };
    Err(Error::invalid("term", fault))
}

pub(super) fn check_weight(name: &'static str, weight: f64) -> Result<()> {
    if weight.abs() <= Ising::MAX_WEIGHT {
        return Ok(());
    }
    let fault = format!(
        "{weight:e} is not a number of size at most {:e}",
        Ising::MAX_WEIGHT
    );
    Err(Error::invalid(name, fault))
}

pub(super) fn check_spins(spins: &[i8], sites: usize) -> Result<()> {
    let fault = match spins.iter().find(|spin| !matches!(spin, -1 | 1)) {
        Some(other) => format!("{other} is neither -1 nor 1"),
        None if spins.len() != sites => format!("there are {} for {sites} sites", spins.len()),
        None => return Ok(()),
    };
    Err(Error::invalid("spins", fault))
}

impl SpinModel for Ising {
    type State = IsingState;

    fn sites(&self) -> usize {
        self.graph.sites()
    }

    #[inline]
    fn field(&self, site: usize) -> f64 {
        self.graph.fields[site]
    }

    #[inline]
    fn for_each_neighbour(&self, site: usize, mut visit: impl FnMut(usize, f64)) {
        for &(other, coupling) in self.graph.row(site) {
            visit(other as usize, coupling);
        }
    }

    fn has_field(&self) -> bool {
        self.has_field
    }
}

impl Kernels<IsingState> for Ising {
    const LANES: usize = WIDTH;

    fn all_up(&self, lanes: usize) -> IsingState {
        IsingState::all_up(self.sites(), lanes)
    }

    fn fits(&self, state: &IsingState) -> bool {
        state.sites() == self.sites() && state.is_whole()
    }

    fn add_energies(&self, state: &IsingState, factor: f64, out: &mut [f64]) {
        for (spins, out) in state.groups().zip(out.chunks_mut(WIDTH)) {
            for (out, energy) in out
                .iter_mut()
                .zip(self.prepared.energies(&self.graph, spins))
            {
                *out += factor * (self.offset + energy);
            }
        }
    }

    fn sweep(&self, rule: FlipRule, state: &mut IsingState, streams: &mut [Stream]) {
        for (spins, streams) in state.groups_mut().zip(streams.chunks_mut(WIDTH)) {
            replica_sweep::sweep(self, rule, spins, streams);
        }
    }

    fn typical_field(&self) -> f64 {
        self.typical_field
    }
}

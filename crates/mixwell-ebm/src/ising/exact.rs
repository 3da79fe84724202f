//! Exact log Z, by enumeration or by variable elimination.

use mixwell_core::logspace::{log_add_exp, log_sum_exp};
use mixwell_core::{Error, Observer, Result, Tracker};
use rayon::prelude::*;

use super::path::check_beta;
use super::{Ising, SpinModel};
use crate::factor::{Elimination, Factor, FactorGraph};

/// The first spins, all of whose states are summed by SIMD for each state of the rest.
const INNER: usize = 12;
/// The states of the rest are cut into at most 2 to this power tasks.
const TASK_BITS: usize = 12;
/// Up to this many spins, enumeration is quicker than looking for an order of elimination.
const ALWAYS_ENUMERATED: usize = 20;
const SECONDS_PER_STATE: f64 = 2e-9;
const SECONDS_PER_TERM: f64 = 3e-9;

/// A plan to find log Z of an [`Ising`] model exactly, whose cost is known before any work starts.
#[derive(Clone, Debug)]
pub struct ExactSolver<'a> {
    model: &'a Ising,
    beta: f64,
    /// The model as a factor graph, if it is to be eliminated.
    factors: Option<FactorGraph>,
    seconds: f64,
}

impl<'a> ExactSolver<'a> {
    /// The most spins that are enumerated.
    pub const MAX_ENUMERATED: usize = 40;

    /// The quicker of [`enumeration`](Self::enumeration) and [`Elimination`], which suits a graph of
    /// any size that is thin enough. It fails if neither can solve `model`.
    pub fn new(model: &'a Ising, beta: f64) -> Result<Self> {
        check_beta(beta)?;
        let enumeration = Self::enumeration(model, beta).ok();
        let elimination =
            (model.sites() > ALWAYS_ENUMERATED).then(|| Self::elimination(model, beta).ok());
        let plans = enumeration.into_iter().chain(elimination.flatten());
        plans.min_by(|a, b| a.seconds.total_cmp(&b.seconds)).ok_or_else(|| {
            let (sites, most) = (model.sites(), Self::MAX_ENUMERATED);
            let fault = format!("its {sites} spins are over the {most} that can be enumerated, and too entangled to eliminate");
            Error::invalid("model to solve exactly", fault)
        })
    }

    /// A sum over all `2^n` states, with SIMD and threads.
    pub fn enumeration(model: &'a Ising, beta: f64) -> Result<Self> {
        check_beta(beta)?;
        let (sites, most) = (model.sites(), Self::MAX_ENUMERATED);
        if sites > most {
            let fault = format!("it has {sites} spins; the limit is {most}");
            return Err(Error::invalid("model to enumerate", fault));
        }
        Ok(Self {
            model,
            beta,
            factors: None,
            seconds: SECONDS_PER_STATE * (sites as f64).exp2(),
        })
    }

    fn elimination(model: &'a Ising, beta: f64) -> Result<Self> {
        // Eliminating a spin removes no more couplings than its table has axes.
        if model.couplings().count() > model.sites() * Elimination::DEFAULT_TABLE.ilog2() as usize {
            return Err(Error::invalid("model to eliminate", "it is too dense"));
        }
        let factors = model.to_factor_graph(beta)?;
        let seconds = SECONDS_PER_TERM * Elimination::new(&factors)?.terms() as f64;
        Ok(Self {
            model,
            beta,
            factors: Some(factors),
            seconds,
        })
    }

    /// Roughly how long [`log_z`](Self::log_z) takes on one core, by a formula.
    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    /// Log Z.
    pub fn log_z(&self, observer: &dyn Observer) -> Result<f64> {
        match &self.factors {
            Some(factors) => Elimination::new(factors)?.log_z(observer),
            None => enumerate(self.model, self.beta, observer),
        }
    }
}

impl Ising {
    /// The model at `beta` as a factor graph with the same Z, in which spin -1 is value 0.
    pub fn to_factor_graph(&self, beta: f64) -> Result<FactorGraph> {
        let pair = |(i, j, coupling): (usize, usize, f64)| {
            Factor::from_logs(
                [i, j],
                [1.0, -1.0, -1.0, 1.0].map(|sign| sign * beta * coupling),
            )
        };
        let single = |site| {
            Factor::from_logs(
                [site],
                [-1.0, 1.0].map(|sign| sign * beta * self.field(site)),
            )
        };
        let constant = Factor::from_logs([], [-beta * self.offset]);
        let factors = self
            .couplings()
            .map(pair)
            .chain((0..self.sites()).map(single));
        FactorGraph::new(vec![2; self.sites()], factors.chain([constant]))
    }
}

fn enumerate(model: &Ising, beta: f64, observer: &dyn Observer) -> Result<f64> {
    let inner = model.sites().min(INNER);
    let outer = model.sites() - inner;
    // The sum of `J_ij s_j` over the neighbours of `site` from `first` on, in the state with these bits.
    let pull = |bits: u64, site: usize, first: usize, end: usize| {
        let row = model
            .graph
            .row(site)
            .iter()
            .filter(|term| (first..end).contains(&(term.0 as usize)));
        row.map(|&(other, coupling)| coupling * spin(bits, other as usize))
            .sum::<f64>()
    };
    let log_weight = |bits: u64, first: usize, end: usize| {
        let alignment = |site| spin(bits, site) * (model.field(site) + pull(bits, site, site, end));
        beta * (first..end).map(alignment).sum::<f64>()
    };
    let among_inner: Vec<f64> = (0..1 << inner)
        .map(|bits| log_weight(bits, 0, inner))
        .collect();
    let per_task = 1u64 << outer.saturating_sub(TASK_BITS);
    let mut sums = vec![f64::NEG_INFINITY; 1 << outer.min(TASK_BITS)];
    let tracker = Tracker::new(observer, "enumeration", 0, 1 << model.sites());
    tracker.for_each(sums.par_iter_mut().enumerate(), |(task, sum)| {
        let (first, mut logs) = (task as u64 * per_task, vec![0.0; 1 << inner]);
        tracker.in_pieces(first..first + per_task, 1 << inner, |states| {
            for bits in states.map(|state| state << inner) {
                logs[0] = log_weight(bits, inner, model.sites());
                for site in 0..inner {
                    let field = beta * pull(bits, site, inner, model.sites());
                    let (down, up) = logs.split_at_mut(1 << site);
                    for (down, up) in down.iter_mut().zip(up) {
                        (*down, *up) = (*down - field, *down + field);
                    }
                }
                logs.iter_mut()
                    .zip(&among_inner)
                    .for_each(|(log, inner)| *log += inner);
                *sum = log_add_exp(*sum, log_sum_exp(&logs));
            }
            Ok(())
        })
    })?;
    match log_sum_exp(&sums) - beta * model.offset {
        log_z if log_z.is_finite() => Ok(log_z),
        _ => Err(Error::invalid(
            "inverse temperature",
            "its product with the energy overflows",
        )),
    }
}

fn spin(bits: u64, site: usize) -> f64 {
    2.0 * (bits >> site & 1) as f64 - 1.0
}

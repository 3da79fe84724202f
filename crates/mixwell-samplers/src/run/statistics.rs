//! How what a kernel reports of its steps reaches a run's result.

use std::fmt::Debug;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Reason;
use crate::Verdict;

/// The [`Info`](crate::Kernel::Info) of a kernel that a [`Run`](super::Run) can drive.
pub trait StepInfo: Sized {
    /// What is kept of one chain's steps after warm-up.
    type Tally: Clone + Debug + Default + Send + Serialize + DeserializeOwned;

    /// Counts this step.
    fn tally(&self, tally: &mut Self::Tally);

    /// Adds statistics and reasons to the result, from each chain's tally.
    fn report(chains: &[&Self::Tally], report: &mut KernelReport);

    /// Takes in a later step, when several count as one. By default only the later is kept.
    #[inline]
    fn merge(&mut self, later: Self) {
        *self = later;
    }
}

/// What the kernel has to say about a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KernelReport {
    /// Its figures.
    pub statistics: Vec<KernelStatistic>,
    /// Its reasons, which join the run's.
    pub verdict: Verdict<Reason>,
}

/// A figure for each chain, such as its acceptance rate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KernelStatistic {
    /// What it is. The parts of a tuple or mixture are numbered from 0: `1.acceptance`.
    pub name: String,
    /// Its value in each chain.
    pub chains: Vec<f64>,
}

impl KernelStatistic {
    /// The mean over chains.
    pub fn mean(&self) -> f64 {
        self.chains.iter().sum::<f64>() / self.chains.len() as f64
    }
}

impl KernelReport {
    /// Adds a statistic, given its value in each chain.
    pub fn add(&mut self, name: &str, chains: impl IntoIterator<Item = f64>) {
        self.statistics.push(KernelStatistic {
            name: name.to_owned(),
            chains: chains.into_iter().collect(),
        });
    }

    fn add_part<I: StepInfo>(&mut self, part: usize, chains: &[&I::Tally]) {
        let first = self.statistics.len();
        I::report(chains, self);
        for statistic in &mut self.statistics[first..] {
            statistic.name.insert_str(0, &format!("{part}."));
        }
    }
}

/// How many proposals were accepted, in one step or in many.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Acceptance {
    /// How many were accepted.
    pub accepted: u64,
    /// How many were made.
    pub proposed: u64,
}

impl Acceptance {
    /// The fraction accepted, or 0 if none was made.
    pub fn rate(self) -> f64 {
        self.accepted as f64 / self.proposed.max(1) as f64
    }
}

impl From<bool> for Acceptance {
    #[inline]
    fn from(accepted: bool) -> Self {
        Self {
            accepted: accepted.into(),
            proposed: 1,
        }
    }
}

impl StepInfo for Acceptance {
    type Tally = Self;

    #[inline]
    fn tally(&self, tally: &mut Self) {
        tally.merge(*self);
    }

    fn report(chains: &[&Self], report: &mut KernelReport) {
        report.add("acceptance", chains.iter().map(|chain| chain.rate()));
        if chains.iter().all(|chain| chain.accepted == 0) {
            report.verdict.warnings.push(Reason::NeverAccepted);
        }
    }

    #[inline]
    fn merge(&mut self, later: Self) {
        self.accepted += later.accepted;
        self.proposed += later.proposed;
    }
}

/// Whether a step's one proposal was accepted.
impl StepInfo for bool {
    type Tally = Acceptance;

    #[inline]
    fn tally(&self, tally: &mut Acceptance) {
        tally.merge((*self).into());
    }

    fn report(chains: &[&Acceptance], report: &mut KernelReport) {
        Acceptance::report(chains, report);
    }

    #[inline]
    fn merge(&mut self, later: Self) {
        *self |= later;
    }
}

impl StepInfo for () {
    type Tally = ();

    #[inline]
    fn tally(&self, (): &mut ()) {}

    fn report(_: &[&()], _: &mut KernelReport) {}
}

/// A part of a mixture, which may not have run.
impl<I: StepInfo> StepInfo for Option<I> {
    type Tally = I::Tally;

    #[inline]
    fn tally(&self, tally: &mut I::Tally) {
        if let Some(info) = self {
            info.tally(tally);
        }
    }

    fn report(chains: &[&I::Tally], report: &mut KernelReport) {
        I::report(chains, report);
    }

    #[inline]
    fn merge(&mut self, later: Self) {
        match (self.as_mut(), later) {
            (Some(earlier), Some(later)) => earlier.merge(later),
            (None, later) => *self = later,
            (Some(_), None) => {}
        }
    }
}

macro_rules! tuple_info {
    ($($info:ident $index:tt),+) => {
        impl<$($info: StepInfo),+> StepInfo for ($($info,)+) {
            type Tally = ($($info::Tally,)+);

            #[inline]
            fn tally(&self, tally: &mut Self::Tally) {
                $(self.$index.tally(&mut tally.$index);)+
            }

            fn report(chains: &[&Self::Tally], report: &mut KernelReport) {
                $(
                    let part: Vec<_> = chains.iter().map(|chain| &chain.$index).collect();
                    report.add_part::<$info>($index, &part);
                )+
            }

            #[inline]
            fn merge(&mut self, later: Self) {
                $(self.$index.merge(later.$index);)+
            }
        }
    };
}

tuple_info!(A 0, B 1);
tuple_info!(A 0, B 1, C 2);
tuple_info!(A 0, B 1, C 2, D 3);

//! The report on a chain, which `analyze` and `metropolize` both give.

use std::collections::BTreeMap;

use anyhow::Result;
use mixwell::markov::{self, Class, MarkovChain, Method, Spectrum};
use mixwell::{Observer, Silent};
use serde::Serialize;

use super::show::{self, number};
use crate::report;

/// Up to this many states, the figures that take many matrix products are given too.
pub(super) const SMALL: usize = 400;
/// The most numbers in `stationary`, which has a full vector for each class.
const MOST_STATIONARY_ENTRIES: usize = 50_000_000;

#[derive(Serialize)]
pub(super) struct Analysis {
    states: usize,
    labels: Option<Vec<String>>,
    irreducible: bool,
    period: Option<usize>,
    recurrent_classes: Vec<Vec<usize>>,
    class_periods: Vec<Option<usize>>,
    transient_states: Vec<usize>,
    absorbing_states: Vec<usize>,
    stationary: Option<Vec<Vec<f64>>>,
    methods: Vec<Method>,
    residual: f64,
    reversible: bool,
    slem: Option<f64>,
    spectral_gap: Option<f64>,
    step_time: f64,
    timescales: Vec<f64>,
    mixing_time: Option<f64>,
    kemeny_constant: Option<f64>,
    entropy_rate: Option<f64>,
    rescaled_rows: usize,
    pub(super) reliable: bool,
    pub(super) warnings: Vec<String>,
    /// Why each `null` is one.
    pub(super) undefined: BTreeMap<&'static str, String>,
    #[serde(skip)]
    pub(super) spectrum: Option<Spectrum>,
    #[serde(skip)]
    pub(super) chain: MarkovChain,
}

impl Analysis {
    pub(super) fn new(
        chain: &MarkovChain,
        modes: usize,
        mut warnings: Vec<String>,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let (structure, laws) = (chain.structure(), chain.stationary_laws(observer)?);
        let mut undefined = BTreeMap::new();
        let spectrum = match chain.slow_modes(modes, observer) {
            Err(error) if error.is_stopped() => return Err(error.into()),
            outcome => outcome
                .inspect_err(|error| warnings.push(error.to_string()))
                .ok(),
        };
        warnings.extend(
            spectrum
                .iter()
                .flat_map(|spectrum| spectrum.verdict.reasons())
                .map(ToString::to_string),
        );
        if spectrum.is_none() {
            undefined.extend(
                ["slem", "spectral_gap"]
                    .map(|key| (key, "the eigenvalues could not be found".into())),
            );
        }
        if !structure.is_irreducible() {
            undefined.insert(
                "period",
                "the chain is reducible, so each class has its own".into(),
            );
        }
        let has_room = laws.len().saturating_mul(chain.size()) <= MOST_STATIONARY_ENTRIES;
        if !has_room {
            undefined.insert(
                "stationary",
                format!(
                    "a full vector for each of {} classes is too large",
                    laws.len()
                ),
            );
        }
        let mut defined = |key, outcome: Option<markov::Result<f64>>| {
            let outcome = outcome.ok_or(format!("it is only worked out for up to {SMALL} states"));
            let outcome = outcome.and_then(|outcome| outcome.map_err(|error| error.to_string()));
            outcome.map_err(|reason| undefined.insert(key, reason)).ok()
        };
        let is_small = chain.size() <= SMALL;
        let mut methods: Vec<_> = laws.iter().map(|law| law.method).collect();
        methods.dedup();
        Ok(Self {
            states: chain.size(),
            labels: chain.states().labels().map(<[String]>::to_vec),
            irreducible: structure.is_irreducible(),
            period: structure.period(),
            recurrent_classes: laws.iter().map(|law| law.states.clone()).collect(),
            class_periods: structure.recurrent_classes().map(Class::period).collect(),
            transient_states: structure.transient_states(),
            absorbing_states: structure.absorbing_states(),
            stationary: has_room.then(|| {
                laws.iter()
                    .map(|law| law.to_distribution().into())
                    .collect()
            }),
            methods,
            residual: laws.iter().map(|law| law.residual).fold(0.0, f64::max),
            reversible: chain.is_reversible(),
            slem: spectrum.as_ref().map(Spectrum::slem),
            spectral_gap: spectrum.as_ref().map(Spectrum::spectral_gap),
            step_time: chain.step_time(),
            timescales: spectrum.iter().flat_map(Spectrum::timescales).collect(),
            mixing_time: defined(
                "mixing_time",
                is_small.then(|| chain.to_dense()?.mixing_time(0.25, &Silent)),
            ),
            kemeny_constant: defined("kemeny_constant", is_small.then(|| chain.kemeny_constant())),
            entropy_rate: defined("entropy_rate", Some(chain.entropy_rate())),
            rescaled_rows: chain.rescaling().rows,
            reliable: spectrum
                .as_ref()
                .is_some_and(|spectrum| spectrum.verdict.passed()),
            warnings,
            undefined,
            spectrum,
            chain: chain.clone(),
        })
    }

    /// The summary, with `more` at its end, and then the classes and the stationary laws.
    pub(super) fn blocks(
        &self,
        more: impl IntoIterator<Item = (&'static str, String)>,
    ) -> Vec<String> {
        let states = self.chain.states();
        let (classes, transient) = (&self.recurrent_classes, &self.transient_states);
        let methods: Vec<_> = self.methods.iter().take(3).map(Method::to_string).collect();
        let facts = [
            ("states", Some(self.states.to_string())),
            ("irreducible", Some(show::yes_or_no(self.irreducible))),
            ("period", self.period.map(|period| period.to_string())),
            (
                "recurrent classes",
                (!self.irreducible).then(|| classes.len().to_string()),
            ),
            (
                "transient states",
                (!transient.is_empty()).then(|| states.describe(transient)),
            ),
            ("reversible", Some(show::yes_or_no(self.reversible))),
            (
                "second eigenvalue modulus",
                self.slem
                    .zip(self.spectral_gap)
                    .map(|(slem, gap)| match gap > 0.0 && gap < 1e-5 {
                        true => format!("1 - {}", number(gap)),
                        false => number(slem),
                    }),
            ),
            ("spectral gap", self.spectral_gap.map(number)),
            (
                "time of one step",
                (self.step_time != 1.0).then(|| number(self.step_time)),
            ),
            (
                "slowest timescales",
                (!self.timescales.is_empty()).then(|| {
                    Vec::from_iter(self.timescales.iter().copied().map(number)).join(", ")
                }),
            ),
            ("mixing time (to 1/4)", self.mixing_time.map(number)),
            ("Kemeny's constant", self.kemeny_constant.map(number)),
            ("entropy rate (nats a step)", self.entropy_rate.map(number)),
            (
                "solved by",
                Some(format!(
                    "{}; residual {:.1e}",
                    methods.join("; "),
                    self.residual
                )),
            ),
        ];
        let facts = facts
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)));
        let mut blocks = vec![report::facts(facts.chain(more))];
        if !self.irreducible {
            let rows = (0..)
                .zip(classes)
                .zip(&self.class_periods)
                .take(show::MOST_COLUMNS);
            let rows = rows.map(|((index, class), period)| {
                vec![
                    format!("class {index}"),
                    period.unwrap_or(1).to_string(),
                    states.describe(class),
                ]
            });
            blocks.push(report::table(&["recurrent", "period", "states"], rows));
        }
        if let Ok(laws) = self.chain.stationary_laws(&Silent) {
            // The classes are disjoint, so their laws share one column.
            let mut within = vec![0.0; self.states];
            laws.iter()
                .flat_map(|law| law.states.iter().zip(&law.probabilities))
                .for_each(|(&state, &p)| within[state] = p);
            blocks.push(show::by_state(
                states,
                &[(
                    if laws.len() == 1 {
                        "stationary"
                    } else {
                        "stationary in its class"
                    },
                    &within,
                )],
            ));
        }
        blocks
    }
}

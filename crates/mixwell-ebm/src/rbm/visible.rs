//! The types of visible unit: how each is coded, and what it sums to.

use std::f64::consts::TAU;

use mixwell_core::{Error, Result, simd};
use serde::{Deserialize, Serialize};

use super::coupling::share;
use super::model::{check_width, sum_softplus};
use super::{BaseRates, RbmState};
use crate::{BinaryData, Data, RealData};

/// The type of an RBM's visible units.
///
/// Each type turns a row of values into *codes* `x`, and the sweep, the bridge and the trainer see
/// only `x'Wh + b'x + c'h`. They differ in nothing else but how `x` is drawn given its activations.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Visible {
    /// 0 or 1.
    #[default]
    Binary,
    /// -1 or +1.
    Spin,
    /// A whole number below `levels` (a Potts unit). Value `k` of variable `i` switches on code
    /// `i * levels + k`, so `W` and `b` have `levels` rows for each variable.
    Categorical {
        /// At least two.
        levels: usize,
    },
    /// Any number `v`, coded as `x = (v - mean) / std_dev`. The log density gains `-x'x / 2`, so
    /// given the hidden units `x` is normal with mean `b + Wh` and variance one.
    Gaussian {
        /// For each variable.
        mean: Vec<f64>,
        /// For each variable; positive.
        std_dev: Vec<f64>,
    },
}

impl Visible {
    /// The most levels of a categorical unit.
    pub const MAX_LEVELS: usize = 1 << 16;

    /// Categorical units with as many levels as `data` calls for.
    pub fn categorical(data: &RealData) -> Result<Self> {
        Self::Categorical {
            levels: Self::MAX_LEVELS,
        }
        .check_data(data.into(), data.columns())?;
        let largest = data.values().iter().copied().fold(1.0, f64::max);
        Ok(Self::Categorical {
            levels: largest as usize + 1,
        })
    }

    /// Gaussian units that standardise `data`. A constant column gets a deviation of one.
    pub fn gaussian(data: &RealData) -> Self {
        let moments = |index: usize| {
            let column = || data.values().iter().skip(index).step_by(data.columns());
            let (first, rows) = (column().next().unwrap_or(&0.0), data.rows().max(1) as f64);
            // Measured from the first value, a constant column has no rounding error for a spread.
            let mean = first + column().map(|value| (value - first) / rows).sum::<f64>();
            let spread = column().fold(0.0, |length: f64, value| length.hypot(value - mean));
            (
                mean,
                if spread > 0.0 {
                    spread / rows.sqrt()
                } else {
                    1.0
                },
            )
        };
        let (mean, std_dev) = (0..data.columns()).map(moments).unzip();
        Self::Gaussian { mean, std_dev }
    }

    /// How many rows of `W` belong to each variable.
    pub fn codes_per_variable(&self) -> usize {
        match *self {
            Self::Categorical { levels } => levels,
            _ => 1,
        }
    }

    /// Independent units fitted to `data`, with one more of each discrete value counted in each
    /// column so that none is impossible.
    pub fn base_rates<'d>(&self, data: impl Into<Data<'d>>) -> Result<BaseRates> {
        let data = data.into();
        self.check(data.columns().saturating_mul(self.codes_per_variable()))?;
        self.check_data(data, data.columns())?;
        Ok(self.base_from(&self.code_means(data), data.rows()))
    }

    /// The values of the variables in each lane of `state`.
    pub fn values(&self, state: &RbmState) -> Result<RealData> {
        let (bits, lanes) = (&state.visible, state.visible.rows());
        let codes = if self.is_real() {
            state.reals.len() / lanes
        } else {
            bits.columns()
        };
        self.check(codes)?;
        let variables = codes / self.codes_per_variable();
        let mut values = vec![0.0; lanes * variables];
        for (lane, out) in values.chunks_mut(variables.max(1)).enumerate() {
            self.read_lane(state, lane, out);
        }
        RealData::new(variables, values)
    }

    /// Writes the values of the variables in one `lane` of a state of this type. Panics if the state
    /// has no such lane.
    pub fn read_lane(&self, state: &RbmState, lane: usize, out: &mut [f64]) {
        let bits = state.visible.row(lane);
        match self {
            Self::Binary | Self::Spin => {
                let off = if *self == Self::Spin { -1.0 } else { 0.0 };
                for (out, bit) in out.iter_mut().zip(bits.iter()) {
                    *out = if bit { 1.0 } else { off };
                }
            }
            Self::Categorical { levels } => {
                for (out, code) in out.iter_mut().zip(bits.ones()) {
                    *out = (code % levels) as f64;
                }
            }
            Self::Gaussian { mean, std_dev } => {
                let codes = &state.reals[share(state.reals.len(), lane, state.visible.rows())];
                for ((out, &code), (mean, std_dev)) in
                    out.iter_mut().zip(codes).zip(mean.iter().zip(std_dev))
                {
                    *out = mean + std_dev * f64::from(code);
                }
            }
        }
    }

    pub(super) fn is_real(&self) -> bool {
        matches!(self, Self::Gaussian { .. })
    }

    /// Whether each code is a bit that is drawn alone. A spin's is 1 for +1.
    pub(super) fn is_two_valued(&self) -> bool {
        matches!(self, Self::Binary | Self::Spin)
    }

    /// Fails unless this type is well formed and can have this many codes.
    pub(super) fn check(&self, codes: usize) -> Result<()> {
        let problem = match self {
            Self::Categorical { levels } if !(2..=Self::MAX_LEVELS).contains(levels) => {
                format!("{levels} levels are not between 2 and {}", Self::MAX_LEVELS)
            }
            Self::Categorical { levels } if !codes.is_multiple_of(*levels) => {
                format!("{codes} biases are not {levels} for each variable")
            }
            Self::Gaussian { mean, std_dev } if (mean.len(), std_dev.len()) != (codes, codes) => {
                format!(
                    "{} means and {} standard deviations for {codes} units",
                    mean.len(),
                    std_dev.len()
                )
            }
            Self::Gaussian { mean, std_dev } => {
                let is_proper = |unit: &usize| {
                    mean[*unit].is_finite() && std_dev[*unit].is_finite() && std_dev[*unit] > 0.0
                };
                let Some(unit) = (0..codes).find(|unit| !is_proper(unit)) else {
                    return Ok(());
                };
                format!(
                    "unit {unit} has mean {} and standard deviation {}, so its density has no finite integral",
                    mean[unit], std_dev[unit]
                )
            }
            _ => return Ok(()),
        };
        Err(Error::invalid("visible units", problem))
    }

    /// Fails unless `data` has rows, each of `variables` values that this type can take.
    pub(super) fn check_data(&self, data: Data<'_>, variables: usize) -> Result<()> {
        check_width("visible", data.columns(), variables)?;
        match (self, data) {
            _ if data.rows() == 0 => Err(Error::invalid("data", "there are no rows")),
            (Self::Binary | Self::Spin, Data::Bits(_))
            | (Self::Gaussian { .. }, Data::Reals(_)) => Ok(()),
            (_, Data::Bits(_)) => Err(Error::invalid(
                "data",
                "only binary units and spins take bits",
            )),
            (Self::Binary, Data::Reals(data)) => {
                data.check_each(|x| x == 0.0 || x == 1.0, "0 or 1")
            }
            (Self::Spin, Data::Reals(data)) => data.check_each(|x| x.abs() == 1.0, "-1 or 1"),
            (&Self::Categorical { levels }, Data::Reals(data)) => data.check_each(
                |x| x.fract() == 0.0 && (0.0..levels as f64).contains(&x),
                &format!("a whole number from 0 to {}", levels - 1),
            ),
        }
    }

    /// Sets `codes` to the index and value of each code of one checked row, leaving out clear bits.
    pub(super) fn code_row(&self, data: Data<'_>, row: usize, codes: &mut Vec<(usize, f64)>) {
        codes.clear();
        let values = match data {
            Data::Bits(data) => return codes.extend(data.row(row).ones().map(|code| (code, 1.0))),
            Data::Reals(data) => data.row(row).iter().copied().enumerate(),
        };
        match self {
            Self::Binary | Self::Spin => codes.extend(values.filter(|&(_, value)| value > 0.0)),
            Self::Categorical { levels } => {
                codes.extend(values.map(|(unit, value)| (unit * levels + value as usize, 1.0)));
            }
            Self::Gaussian { mean, std_dev } => codes
                .extend(values.map(|(unit, value)| (unit, (value - mean[unit]) / std_dev[unit]))),
        }
    }

    /// The codes of some checked rows, as a state holds them.
    pub(super) fn encode(
        &self,
        data: Data<'_>,
        rows: impl ExactSizeIterator<Item = usize>,
    ) -> (BinaryData, Vec<f32>) {
        if let Data::Bits(data) = data {
            return (data.select(rows), Vec::new());
        }
        let width = if self.is_real() {
            0
        } else {
            data.columns() * self.codes_per_variable()
        };
        let (mut bits, mut reals, mut codes) =
            (BinaryData::zeros(rows.len(), width), Vec::new(), Vec::new());
        for (lane, row) in rows.enumerate() {
            self.code_row(data, row, &mut codes);
            match self.is_real() {
                true => reals.extend(codes.iter().map(|&(_, value)| value as f32)),
                false => codes.iter().for_each(|&(code, _)| bits.set(lane, code)),
            }
        }
        (bits, reals)
    }

    pub(super) fn code_means(&self, data: Data<'_>) -> Vec<f64> {
        let (mut sums, mut codes) = (
            vec![0.0; data.columns() * self.codes_per_variable()],
            Vec::new(),
        );
        for row in 0..data.rows() {
            self.code_row(data, row, &mut codes);
            codes.iter().for_each(|&(code, value)| sums[code] += value);
        }
        sums.into_iter()
            .map(|sum| sum / data.rows().max(1) as f64)
            .collect()
    }

    pub(super) fn base_from(&self, code_means: &[f64], rows: usize) -> BaseRates {
        let log_count = |mean: f64| (mean * rows as f64).ln_1p();
        let bias = |&mean: &f64| match self {
            Self::Binary | Self::Spin => log_count(mean) - log_count(1.0 - mean),
            Self::Categorical { .. } => log_count(mean) - log_count(1.0),
            Self::Gaussian { .. } => mean,
        };
        BaseRates {
            log_odds: code_means.iter().map(bias).collect(),
        }
    }

    /// The log of the sum or integral over the codes `x` of `exp(a'x)`, times `exp(-x'x / 2)` if they
    /// are real. It may overwrite the activations `a`.
    pub(super) fn log_normaliser(&self, activations: &mut [f64]) -> f64 {
        match *self {
            Self::Binary | Self::Spin => sum_softplus(activations),
            Self::Gaussian { .. } => {
                0.5 * (activations.iter().map(|a| a * a).sum::<f64>()
                    + activations.len() as f64 * TAU.ln())
            }
            Self::Categorical { levels } => {
                let mut total = 0.0;
                for group in activations.chunks_mut(levels) {
                    let largest = group.iter().copied().fold(f64::MIN, f64::max);
                    group
                        .iter_mut()
                        .for_each(|activation| *activation -= largest);
                    total += largest;
                }
                simd::exp_in_place(activations);
                // Each sum is between 1 and 2^16, so 32 of them share a logarithm.
                let product = |groups: &[f64]| {
                    groups
                        .chunks(levels)
                        .map(|group| group.iter().sum::<f64>())
                        .product::<f64>()
                };
                total
                    + activations
                        .chunks(32 * levels)
                        .map(|groups| product(groups).ln())
                        .sum::<f64>()
            }
        }
    }
}

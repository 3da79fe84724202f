//! What a model says about rows of data.

use mixwell_core::logspace::{log_add_exp, sigmoid};
use mixwell_core::{Chains, Error, Observer, Result, Seed, Streams};
use rayon::prelude::*;

use super::{Hidden, TypedRbm};
use crate::rbm::model::{check_width, sum_softplus};
use crate::rbm::{BaseRates, BlockGibbs, RbmPath, Visible};
use crate::{Data, RealData};

impl TypedRbm {
    /// Fails unless `data` has rows, and each is a state of the visible units.
    pub fn check_data<'d>(&self, data: impl Into<Data<'d>>) -> Result<()> {
        self.visible.check_data(data.into(), self.variables())
    }

    /// The unnormalised log probability or density of each row, with the hidden units summed out.
    pub fn log_marginals<'d>(&self, data: impl Into<Data<'d>>) -> Result<Vec<f64>> {
        let constant = match &self.visible {
            // The offset's share of this is for Z, which is an integral over values and not codes.
            Visible::Gaussian { std_dev, .. } => {
                self.log_offset - std_dev.iter().map(|x| x.ln()).sum::<f64>()
            }
            _ => self.log_offset,
        };
        let (bias, curvature) = (
            &self.coded().visible_bias,
            if self.visible.is_real() { 0.5 } else { 0.0 },
        );
        self.map_rows(data.into(), |codes, activations| {
            let own = codes
                .iter()
                .map(|&(code, x)| x * (bias[code] - curvature * x));
            constant + own.sum::<f64>() + sum_softplus(&activations)
        })
    }

    /// The mean of [`log_marginals`](Self::log_marginals). Less log Z, it is the log likelihood per row.
    pub fn mean_log_marginal<'d>(&self, data: impl Into<Data<'d>>) -> Result<f64> {
        let log_marginals = self.log_marginals(data)?;
        Ok(log_marginals.iter().sum::<f64>() / log_marginals.len() as f64)
    }

    /// The hidden features of each row: the means of the hidden units given it.
    pub fn features<'d>(&self, data: impl Into<Data<'d>>) -> Result<RealData> {
        let mean = |activation: f64| match self.hidden {
            Hidden::Binary => sigmoid(activation),
            Hidden::Spin => (0.5 * activation).tanh(),
        };
        let rows = self.map_rows(data.into(), |_, activations| {
            activations.into_iter().map(mean).collect::<Vec<_>>()
        })?;
        RealData::new(self.hidden_units(), rows.concat())
    }

    /// For each row of discrete data, `sum_i log p(v_i | the other variables)` (Besag 1975).
    ///
    /// It needs no log Z, and costs one softplus for each row and weight. It cannot tell how a model
    /// weighs modes that are far apart.
    pub fn log_pseudo_likelihoods<'d>(&self, data: impl Into<Data<'d>>) -> Result<Vec<f64>> {
        if self.visible.is_real() {
            return Err(Error::invalid(
                "visible units",
                "the pseudo-likelihood is for discrete ones",
            ));
        }
        let (rbm, levels, hidden) = (
            self.coded(),
            self.visible.codes_per_variable(),
            self.hidden_units(),
        );
        let add = |activations: &mut [f64], code: usize, sign: f64| {
            let weights = &rbm.weights[code * hidden..];
            activations
                .iter_mut()
                .zip(weights)
                .for_each(|(sum, weight)| *sum += sign * weight);
        };
        self.map_rows(data.into(), |codes, activations| {
            let (mut on, own) = (
                codes.iter().map(|&(code, _)| code).peekable(),
                sum_softplus(&activations),
            );
            let (mut others, mut changed) = (activations.clone(), activations.clone());
            let log_conditional = |variable: usize| {
                let current = on.next_if(|code| code / levels == variable);
                others.copy_from_slice(&activations);
                current
                    .into_iter()
                    .for_each(|code| add(&mut others, code, -1.0));
                let own = own + current.map_or(0.0, |code| rbm.visible_bias[code]);
                let mut total = match current {
                    Some(_) if levels == 1 => log_add_exp(own, sum_softplus(&others)),
                    _ => own,
                };
                for code in (variable * levels..(variable + 1) * levels)
                    .filter(|&code| Some(code) != current)
                {
                    changed.copy_from_slice(&others);
                    add(&mut changed, code, 1.0);
                    total = log_add_exp(total, rbm.visible_bias[code] + sum_softplus(&changed));
                }
                own - total
            };
            (0..self.variables()).map(log_conditional).sum()
        })
    }

    /// The rows of `data` with each variable that is not known drawn afresh, by `sweeps` sweeps of
    /// [`BlockGibbs::clamped`] from the values given. Known values come back as they are.
    pub fn inpaint<'d>(
        &self,
        data: impl Into<Data<'d>>,
        is_known: &[bool],
        sweeps: u64,
        seed: impl Into<Seed>,
        observer: &dyn Observer,
    ) -> Result<RealData> {
        let data = data.into();
        self.check_data(data)?;
        check_width("visible", is_known.len(), self.variables())?;
        let path = RbmPath::typed(self, &BaseRates::bias(self.coded()))?;
        let start = |first: u64, rng: &mut Streams| {
            let (bits, reals) = self
                .visible
                .encode(data, first as usize..first as usize + rng.lanes());
            Ok(path.state_of(bits, reals))
        };
        let (kernel, seed) = (
            BlockGibbs::clamped(&self.visible, is_known),
            seed.into().child("inpainting"),
        );
        let mut chains = Chains::in_blocks(0..data.rows() as u64, 128, kernel, seed, start)?;
        chains.advance(&path, sweeps, observer)?;
        let mut values = Vec::new();
        for state in chains.states() {
            values.extend_from_slice(self.visible.values(state)?.values());
        }
        // Real codes are held in single precision.
        if let Data::Reals(data) = data {
            let triples = values
                .iter_mut()
                .zip(data.values())
                .zip(is_known.iter().cycle());
            triples
                .filter(|(_, is_known)| **is_known)
                .for_each(|((value, &given), _)| *value = given);
        }
        RealData::new(self.variables(), values)
    }

    /// `work(codes, hidden activations)` for each row, in parallel.
    fn map_rows<T: Send>(
        &self,
        data: Data<'_>,
        work: impl Fn(&[(usize, f64)], Vec<f64>) -> T + Sync,
    ) -> Result<Vec<T>> {
        self.check_data(data)?;
        let rows = (0..data.rows())
            .into_par_iter()
            .map_init(Vec::new, |codes, row| {
                self.visible.code_row(data, row, codes);
                work(codes, self.coded().activations_for(codes.iter().copied()))
            });
        Ok(rows.collect())
    }
}

//! A borrowed view of many parameters' chains.

use std::borrow::Cow;

use mixwell_core::{Error, Result};

use crate::Variable;

/// The most draws of one parameter, over all chains: a rank is held in 32 bits.
const MAX_DRAWS: usize = u32::MAX as usize;

/// Draws indexed by chain, draw and parameter, borrowed in whatever layout they have.
#[derive(Clone, Debug)]
pub struct Draws<'a> {
    /// Each chain's values, from its first draw of the first parameter.
    chains: Vec<&'a [f64]>,
    length: usize,
    parameters: usize,
    draw_stride: usize,
    parameter_stride: usize,
    names: Option<&'a [String]>,
}

fn invalid<T>(problem: String) -> Result<T> {
    Err(Error::invalid("draws", problem))
}

fn check_shape(shape @ [chains, draws, parameters]: [usize; 3]) -> Result<()> {
    if shape.contains(&0) {
        invalid(format!(
            "there are none: {chains} chains of {draws} draws of {parameters} parameters"
        ))
    } else if chains.saturating_mul(draws) > MAX_DRAWS {
        invalid(format!("a parameter may have at most {MAX_DRAWS}"))
    } else {
        Ok(())
    }
}

impl<'a> Draws<'a> {
    /// A row-major array whose `shape` is `[chains, draws, parameters]`.
    pub fn new(values: &'a [f64], shape: [usize; 3]) -> Result<Self> {
        let [chains, draws, parameters] = shape;
        let per_chain = draws.saturating_mul(parameters);
        if per_chain.saturating_mul(chains) != values.len() {
            return invalid(format!(
                "{} values do not have shape {shape:?}",
                values.len()
            ));
        }
        Self::strided(values, shape, [per_chain, parameters, 1])
    }

    /// An array in which the value of `[chain, draw, parameter]` is at the dot product of those
    /// indices with `strides`.
    pub fn strided(values: &'a [f64], shape: [usize; 3], strides: [usize; 3]) -> Result<Self> {
        check_shape(shape)?;
        let spans = [0, 1, 2].map(|axis| (shape[axis] - 1).saturating_mul(strides[axis]));
        let repeats = (0..3).any(|axis| shape[axis] > 1 && strides[axis] == 0);
        if repeats || spans.into_iter().fold(0, usize::saturating_add) >= values.len() {
            let count = values.len();
            return invalid(format!(
                "shape {shape:?} with strides {strides:?} does not fit {count} values"
            ));
        }
        Ok(Self {
            chains: (0..shape[0]).map(|k| &values[k * strides[0]..]).collect(),
            length: shape[1],
            parameters: shape[2],
            draw_stride: strides[1],
            parameter_stride: strides[2],
            names: None,
        })
    }

    /// Chains of equal length, each a slice in which every draw's `parameters` values lie together.
    pub fn from_chains<C: AsRef<[f64]> + ?Sized + 'a>(
        chains: impl IntoIterator<Item = &'a C>,
        parameters: usize,
    ) -> Result<Self> {
        let chains: Vec<&[f64]> = chains.into_iter().map(AsRef::as_ref).collect();
        let values = chains.first().map_or(0, |chain| chain.len());
        let length = values.checked_div(parameters).unwrap_or(0);
        check_shape([chains.len(), length, parameters])?;
        if let Some(k) = chains
            .iter()
            .position(|chain| chain.len() != length * parameters)
        {
            let found = chains[k].len();
            return invalid(format!(
                "chain {k} has {found} values, not {length} draws of {parameters}"
            ));
        }
        Ok(Self {
            chains,
            length,
            parameters,
            draw_stride: parameters,
            parameter_stride: 1,
            names: None,
        })
    }

    /// Names the parameters, which are otherwise `"0"`, `"1"` and so on.
    pub fn names(mut self, names: &'a [String]) -> Result<Self> {
        if names.len() != self.parameters {
            let problem = format!("{} given for {} parameters", names.len(), self.parameters);
            return Err(Error::invalid("names", problem));
        }
        self.names = Some(names);
        Ok(self)
    }

    /// Leaves out the first `count` draws of every chain.
    pub fn skip(mut self, count: usize) -> Result<Self> {
        if count >= self.length {
            return invalid(format!(
                "leaving out {count} of each chain's {} leaves none",
                self.length
            ));
        }
        self.length -= count;
        for chain in &mut self.chains {
            *chain = &chain[count * self.draw_stride..];
        }
        Ok(self)
    }

    /// The numbers of chains, of draws in each, and of parameters.
    pub fn shape(&self) -> [usize; 3] {
        [self.chains.len(), self.length, self.parameters]
    }

    /// Each parameter's name.
    pub fn parameter_names(&self) -> impl ExactSizeIterator<Item = Cow<'a, str>> {
        (0..self.parameters).map(|parameter| self.name(parameter))
    }

    /// A copy of one parameter's chains.
    pub fn variable(&self, parameter: usize) -> Result<Variable> {
        if parameter >= self.parameters {
            let problem = format!("{parameter} is not below {}", self.parameters);
            return Err(Error::invalid("parameter", problem));
        }
        let mut values = vec![0.0; self.chains.len() * self.length];
        self.copy_columns(parameter, &mut values);
        Ok(Variable {
            values,
            length: self.length,
        })
    }

    /// Every value of one chain, draw by draw. A chain that does not exist has none.
    pub fn chain(&self, chain: usize) -> impl Iterator<Item = f64> + Clone {
        self.chains.get(chain).into_iter().flat_map(move |values| {
            (0..self.length).flat_map(move |draw| {
                let row = &values[draw * self.draw_stride..];
                (0..self.parameters).map(move |parameter| row[parameter * self.parameter_stride])
            })
        })
    }

    pub(crate) fn name(&self, parameter: usize) -> Cow<'a, str> {
        match self.names {
            Some(names) => Cow::Borrowed(&names[parameter]),
            None => Cow::Owned(parameter.to_string()),
        }
    }

    /// Fills `columns` with as many parameters as it holds, from `first` on, each chain by chain.
    pub(crate) fn copy_columns(&self, first: usize, columns: &mut [f64]) {
        /// So few rows stay in the cache while each of their columns is copied.
        const ROWS: usize = 64;
        let size = self.chains.len() * self.length;
        for (k, chain) in self.chains.iter().enumerate() {
            for start in (0..self.length).step_by(ROWS) {
                let rows = ROWS.min(self.length - start);
                for (column, parameter) in columns.chunks_exact_mut(size).zip(first..) {
                    let source =
                        &chain[start * self.draw_stride + parameter * self.parameter_stride..];
                    for (row, value) in column[k * self.length + start..][..rows]
                        .iter_mut()
                        .enumerate()
                    {
                        *value = source[row * self.draw_stride];
                    }
                }
            }
        }
    }
}

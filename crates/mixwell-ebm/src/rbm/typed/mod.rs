//! RBMs with any type of unit.

mod hidden_path;
mod inference;
mod log_z;

use mixwell_core::{Error, Result};
use serde::{Deserialize, Serialize};

use super::Visible;
use crate::Rbm;

/// The type of an RBM's hidden units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Hidden {
    /// 0 or 1.
    #[default]
    Binary,
    /// -1 or +1.
    Spin,
}

/// An RBM with a type of unit for each layer: `log p*(v, h) = x'Wh + b'x + c'h`, where `x` is `v`
/// itself for binary units and spins, and is otherwise as [`Visible`] says.
///
/// An [`Rbm`] converts into one. [`RbmPath::typed`](super::RbmPath::typed) is its bridge.
///
/// ```
/// use mixwell_ebm::rbm::{Hidden, TypedRbm, Visible};
/// use mixwell_ebm::Silent;
///
/// // Two spins with a coupling of 0.5.
/// let pair = TypedRbm::new(Visible::Spin, Hidden::Spin, vec![0.5], vec![0.0], vec![0.0])?;
/// assert!((pair.exact_log_z(&Silent)? - (4.0 * 0.5f64.cosh()).ln()).abs() < 1e-12);
/// # Ok::<(), mixwell_ebm::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TypedRbm {
    visible: Visible,
    hidden: Hidden,
    parameters: Rbm,
    /// Where a layer has spins, the parameters for their bits.
    for_bits: Option<Rbm>,
    log_offset: f64,
}

impl TypedRbm {
    /// A model from finite parameters. `weights` has a row for each visible code.
    pub fn new(
        visible: Visible,
        hidden: Hidden,
        weights: Vec<f64>,
        visible_bias: Vec<f64>,
        hidden_bias: Vec<f64>,
    ) -> Result<Self> {
        let parameters = Rbm::new(weights, visible_bias, hidden_bias)?;
        visible.check(parameters.visible_units())?;
        let spins = [visible == Visible::Spin, hidden == Hidden::Spin];
        // A spin is twice its bit, less one.
        let (for_bits, mut log_offset) = match spins.contains(&true) {
            true => substitute(&parameters, spins, 2.0, -1.0)
                .map(|(rbm, constant)| (Some(rbm), constant))?,
            false => (None, 0.0),
        };
        if let Visible::Gaussian { std_dev, .. } = &visible {
            log_offset += std_dev.iter().map(|std_dev| std_dev.ln()).sum::<f64>();
        }
        Ok(Self {
            visible,
            hidden,
            parameters,
            for_bits,
            log_offset,
        })
    }

    /// The model that has the distribution of `coded`, in which every spin is a bit.
    pub(super) fn from_coded(visible: Visible, hidden: Hidden, coded: &Rbm) -> Result<Self> {
        let spins = [visible == Visible::Spin, hidden == Hidden::Spin];
        let (rbm, _) = substitute(coded, spins, 0.5, 0.5)?;
        Self::new(
            visible,
            hidden,
            rbm.weights,
            rbm.visible_bias,
            rbm.hidden_bias,
        )
    }

    /// The type of the visible units.
    pub fn visible(&self) -> &Visible {
        &self.visible
    }

    /// The type of the hidden units.
    pub fn hidden(&self) -> Hidden {
        self.hidden
    }

    /// The number of values in a row of data.
    pub fn variables(&self) -> usize {
        self.parameters.visible_units() / self.visible.codes_per_variable()
    }

    /// The number of hidden units.
    pub fn hidden_units(&self) -> usize {
        self.parameters.hidden_units()
    }

    /// `W`, visible code by hidden unit, row by row.
    pub fn weights(&self) -> &[f64] {
        self.parameters.weights()
    }

    /// `b`.
    pub fn visible_bias(&self) -> &[f64] {
        self.parameters.visible_bias()
    }

    /// `c`.
    pub fn hidden_bias(&self) -> &[f64] {
        self.parameters.hidden_bias()
    }

    /// This model, if both its layers are binary.
    pub fn as_binary(&self) -> Result<&Rbm> {
        match (&self.visible, self.hidden) {
            (Visible::Binary, Hidden::Binary) => Ok(&self.parameters),
            _ => Err(Error::invalid("RBM", "its units are not all binary")),
        }
    }

    /// The parameters for the codes, in which every spin is a bit.
    pub(super) fn coded(&self) -> &Rbm {
        self.for_bits.as_ref().unwrap_or(&self.parameters)
    }

    /// Log Z, less that of the distribution of the codes.
    pub(super) fn log_offset(&self) -> f64 {
        self.log_offset
    }
}

impl From<Rbm> for TypedRbm {
    fn from(parameters: Rbm) -> Self {
        Self {
            visible: Visible::Binary,
            hidden: Hidden::Binary,
            parameters,
            for_bits: None,
            log_offset: 0.0,
        }
    }
}

/// Writes each unit of the chosen layers (visible, hidden) as `scale * new + shift`, and returns the
/// parameters of the new units with the constant that is left over.
fn substitute(rbm: &Rbm, layers: [bool; 2], scale: f64, shift: f64) -> Result<(Rbm, f64)> {
    let [(v_scale, v_shift), (h_scale, h_shift)] =
        layers.map(|chosen| if chosen { (scale, shift) } else { (1.0, 0.0) });
    let (mut visible_bias, mut hidden_bias) = (rbm.visible_bias.clone(), rbm.hidden_bias.clone());
    let mut constant = h_shift * hidden_bias.iter().sum::<f64>();
    for (row, bias) in rbm.weight_rows().zip(&mut visible_bias) {
        *bias += h_shift * row.iter().sum::<f64>();
        constant += v_shift * *bias;
        *bias *= v_scale;
        for (bias, weight) in hidden_bias.iter_mut().zip(row) {
            *bias += v_shift * weight;
        }
    }
    hidden_bias.iter_mut().for_each(|bias| *bias *= h_scale);
    let weights = rbm.weights.iter().map(|weight| v_scale * h_scale * weight);
    Ok((
        Rbm::new(weights.collect(), visible_bias, hidden_bias)?,
        constant,
    ))
}

//! Reading and writing an RBM's parameters.

use std::path::Path;

use mixwell_ebm::Rbm;

use super::names::{self, OUR_NAMES, Rows};
use crate::array::stored::to_row_major;
use crate::{Archive, Cause, Input, Result, extension, write_npz, write_safetensors};

/// What [`read_rbm`] needs to know where a file's names and shapes do not say.
#[derive(Clone, Debug, Default)]
pub struct RbmOptions {
    pub(super) keys: Option<[String; 3]>,
    pub(super) hidden_by_visible: bool,
    pub(super) visible_units: Option<usize>,
}

impl RbmOptions {
    /// Names the three arrays. Square weights are then taken as visible by hidden.
    pub fn keys(self, weights: &str, visible_bias: &str, hidden_bias: &str) -> Self {
        Self {
            keys: Some([weights, visible_bias, hidden_bias].map(String::from)),
            ..self
        }
    }

    /// Says that the weights have a row for each hidden unit.
    pub fn hidden_by_visible(self) -> Self {
        Self {
            hidden_by_visible: true,
            ..self
        }
    }

    /// Gives the width of the data, which tells the layers apart in a file of unknown names.
    pub fn visible_units(self, units: usize) -> Self {
        Self {
            visible_units: Some(units),
            ..self
        }
    }
}

/// Reads a binary RBM from a `.npz`, `.safetensors` or MATLAB v5 file.
///
/// The names of mixwell, scikit-learn, Hinton's MATLAB code and Theano are known. Under other
/// names, one matrix and two vectors are matched by length.
pub fn read_rbm(path: impl AsRef<Path>, options: &RbmOptions) -> Result<Rbm> {
    rbm_from_input(Input::open(path)?, options)
}

/// As [`read_rbm`], for a file that is already open.
pub fn rbm_from_input(input: Input, options: &RbmOptions) -> Result<Rbm> {
    let mut archive = Archive::from_input(input)?;
    let ([weights, visible_bias, hidden_bias], rows) = names::find(&archive, options)?;
    if visible_bias == hidden_bias {
        return Err(
            Cause::invalid("one array cannot be the bias of both layers").in_file(archive.path()),
        );
    }
    let (visible, hidden) = (
        bias_length(&archive, &visible_bias)?,
        bias_length(&archive, &hidden_bias)?,
    );
    let shape = archive.entry(&weights)?.shape();
    let is_transposed = if rows != Rows::Hidden && shape == [visible, hidden] {
        false
    } else if rows != Rows::Visible && shape == [hidden, visible] {
        true
    } else {
        let expected = if rows == Rows::Hidden {
            [hidden, visible]
        } else {
            [visible, hidden]
        };
        let problem = format!(
            "its shape is {shape:?}, but {visible} visible and {hidden} hidden biases call for {expected:?}"
        );
        return Err(archive.error_at(&weights, Vec::new(), Cause::invalid(problem)));
    };

    let mut weights = read_finite(&mut archive, &weights)?;
    if is_transposed {
        weights = to_row_major(&[visible, hidden], weights)
            .map_err(|cause| cause.in_file(archive.path()))?;
    }
    Rbm::new(
        weights,
        read_finite(&mut archive, &visible_bias)?,
        read_finite(&mut archive, &hidden_bias)?,
    )
    .map_err(|error| Cause::invalid(error).in_file(archive.path()))
}

fn bias_length(archive: &Archive, name: &str) -> Result<usize> {
    let entry = archive.entry(name)?;
    names::vector_length(entry).ok_or_else(|| {
        let problem = format!("its shape is {:?}, but a bias is a vector", entry.shape());
        archive.error_at(name, Vec::new(), Cause::invalid(problem))
    })
}

fn read_finite(archive: &mut Archive, name: &str) -> Result<Vec<f64>> {
    let array = archive.read(name)?;
    match array.values.iter().position(|value| !value.is_finite()) {
        None => Ok(array.values),
        Some(at) => {
            let problem = format!("it is {}, and parameters must be finite", array.values[at]);
            Err(archive.error_at(name, array.index_of(at), Cause::invalid(problem)))
        }
    }
}

/// A format in which an RBM can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RbmFormat {
    /// NumPy's `.npz`.
    Npz,
    /// `.safetensors`.
    Safetensors,
}

impl RbmFormat {
    /// The format that a path's extension asks for.
    pub fn of(path: impl AsRef<Path>) -> Result<Self> {
        match &*extension(&path) {
            "npz" => Ok(Self::Npz),
            "safetensors" => Ok(Self::Safetensors),
            _ => Err(
                Cause::Unsupported("a model's name must end in .npz or .safetensors".into())
                    .in_file(path),
            ),
        }
    }
}

/// Writes `weights` (visible by hidden), `visible_bias` and `hidden_bias` as `f64`, in the
/// [`RbmFormat`] of the path.
pub fn write_rbm(path: impl AsRef<Path>, rbm: &Rbm) -> Result<()> {
    let shape = [rbm.visible_units(), rbm.hidden_units()];
    let [weights, visible_bias, hidden_bias] = OUR_NAMES;
    let arrays = [
        (weights, &shape[..], rbm.weights()),
        (visible_bias, &shape[..1], rbm.visible_bias()),
        (hidden_bias, &shape[1..], rbm.hidden_bias()),
    ];
    match RbmFormat::of(&path)? {
        RbmFormat::Npz => write_npz(path, &arrays),
        RbmFormat::Safetensors => write_safetensors(path, &arrays),
    }
}

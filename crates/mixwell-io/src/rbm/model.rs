//! Reading and writing an RBM's parameters.

use std::path::Path;

use mixwell_ebm::Rbm;
use mixwell_ebm::rbm::{Hidden, TypedRbm, Visible};

use super::names::{self, OUR_NAMES, Rows};
use super::unit_types;
use crate::array::stored::to_row_major;
use crate::{Archive, Cause, Input, NamedArray, Result, extension, write_npz, write_safetensors};

/// What [`read_rbm`] needs to know where a file's names and shapes do not say.
#[derive(Clone, Debug, Default)]
pub struct RbmOptions {
    pub(super) keys: Option<[String; 3]>,
    pub(super) hidden_by_visible: bool,
    pub(super) visible_units: Option<usize>,
}

impl RbmOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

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
/// names, one matrix and two vectors are matched by length. Other types of unit are refused.
pub fn read_rbm(path: impl AsRef<Path>, options: &RbmOptions) -> Result<Rbm> {
    let model = read_typed_rbm(&path, options)?;
    model
        .as_binary()
        .cloned()
        .map_err(|error| Cause::invalid(error).in_file(path))
}

/// Reads an RBM with the types of unit that its file states, which are binary if it states none.
/// See [`read_rbm`] and [`write_typed_rbm`].
pub fn read_typed_rbm(path: impl AsRef<Path>, options: &RbmOptions) -> Result<TypedRbm> {
    RbmFile::from_input(Input::open(path)?)?.read(options)
}

/// An open model, whose type of unit says how to read its data before the data say how to read it.
pub struct RbmFile {
    archive: Archive,
    visible: Visible,
    hidden: Hidden,
}

impl RbmFile {
    /// Lists the arrays, and reads those that state the types of unit.
    pub fn from_input(input: Input) -> Result<Self> {
        let mut archive = Archive::from_input(input)?;
        let (visible, hidden) = unit_types::read(&mut archive)?;
        Ok(Self {
            archive,
            visible,
            hidden,
        })
    }

    /// The type of the visible units.
    pub fn visible(&self) -> &Visible {
        &self.visible
    }

    /// Reads the parameters.
    pub fn read(self, options: &RbmOptions) -> Result<TypedRbm> {
        read_parameters(self, options)
    }
}

fn read_parameters(file: RbmFile, options: &RbmOptions) -> Result<TypedRbm> {
    let mut archive = file.archive;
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
    if file.visible == Visible::Binary {
        unit_types::refuse_foreign_spread(&archive, visible)?;
    }
    TypedRbm::new(
        file.visible,
        file.hidden,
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

pub(super) fn read_finite(archive: &mut Archive, name: &str) -> Result<Vec<f64>> {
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
    write(
        path,
        [rbm.weights(), rbm.visible_bias(), rbm.hidden_bias()],
        &Visible::Binary,
        Hidden::Binary,
    )
}

/// Writes the arrays of [`write_rbm`], and for each layer that is not binary, those that state its
/// type: `visible_spin` or `hidden_spin` (1), `visible_levels`, or `visible_mean` and `visible_std_dev`.
pub fn write_typed_rbm(path: impl AsRef<Path>, model: &TypedRbm) -> Result<()> {
    write(
        path,
        [model.weights(), model.visible_bias(), model.hidden_bias()],
        model.visible(),
        model.hidden(),
    )
}

fn write(
    path: impl AsRef<Path>,
    parameters: [&[f64]; 3],
    visible: &Visible,
    hidden: Hidden,
) -> Result<()> {
    let shape = [parameters[1].len(), parameters[2].len()];
    let shapes = [&shape[..], &shape[..1], &shape[1..]];
    let mut arrays: Vec<NamedArray<'_>> = (0..3)
        .map(|at| (OUR_NAMES[at], shapes[at], parameters[at]))
        .collect();
    let types = unit_types::arrays(visible, hidden).map_err(|cause| cause.in_file(&path))?;
    let lengths: Vec<_> = types.iter().map(|(_, values)| [values.len()]).collect();
    arrays.extend(
        types
            .iter()
            .zip(&lengths)
            .map(|((name, values), length)| (*name, &length[..], &values[..])),
    );
    match RbmFormat::of(&path)? {
        RbmFormat::Npz => write_npz(path, &arrays),
        RbmFormat::Safetensors => write_safetensors(path, &arrays),
    }
}

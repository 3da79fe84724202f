//! Reading a model of any family, which is told from the file's contents.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use mixwell::ebm::ising::{self, Ising};
use mixwell::ebm::rbm::TypedRbm;
use mixwell::ebm::{Examples, FactorGraph};
use mixwell::io::{self, Format, Input};

use crate::rbm_files::{DataFlags, ModelFlags};

#[expect(clippy::large_enum_variant, reason = "a process has one")]
pub(crate) enum Model {
    /// With the data sets that were asked for.
    Rbm(Box<TypedRbm>, Vec<Examples>),
    Factors(FactorGraph),
    Ising(Ising),
}

impl Model {
    /// How a list of edges was read. Reports show it, as the sign of the weights depends on it.
    pub(crate) fn problem(&self) -> Option<ising::Problem> {
        match self {
            Self::Ising(ising) => Some(ising.problem()),
            _ => None,
        }
    }
}

pub(crate) fn problem_fact(problem: ising::Problem) -> (&'static str, String) {
    ("problem", format!("{problem}, {}", problem.formula()))
}

#[derive(Args)]
pub(crate) struct ModelFile {
    /// An RBM (.npz, .safetensors, .mat), a UAI network or a list of edges `i j weight`
    #[arg(value_name = "MODEL")]
    pub(crate) path: PathBuf,
    /// Observed values of a UAI network's variables
    #[arg(long, value_name = "FILE")]
    evidence: Option<PathBuf>,
    /// What a list of edges means [default: maxcut for a G-set file, else ising]
    #[arg(long, value_enum)]
    problem: Option<Problem>,
    #[command(flatten)]
    rbm_flags: ModelFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Problem {
    /// E = -sum w s_i s_j for spins of -1 and 1; i = j is a field
    Ising,
    /// E = sum w x_i x_j for bits
    Qubo,
    /// E = sum w s_i s_j, which is least at the largest cut
    Maxcut,
}

impl From<Problem> for ising::Problem {
    fn from(problem: Problem) -> Self {
        match problem {
            Problem::Ising => Self::Ising,
            Problem::Qubo => Self::Qubo,
            Problem::Maxcut => Self::MaxCut,
        }
    }
}

impl ModelFile {
    pub(crate) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.evidence.iter().chain([&self.path])
    }

    /// Reads the model, and the files of `data`, which only an RBM can have.
    pub(crate) fn read(&self, data: &[(&Path, &DataFlags)]) -> Result<Model> {
        let (input, name) = (Input::open(&self.path)?, self.path.display());
        let model = if input.format() == Format::Text {
            ensure!(
                data.is_empty(),
                "{name}: --data is for RBMs, and this is a text file"
            );
            let text = input.into_text()?;
            if io::is_uai(&text) {
                Model::Factors(io::parse_uai(&text, &self.path, self.evidence.as_deref())?)
            } else {
                Model::Ising(io::parse_ising(
                    &text,
                    &self.path,
                    self.problem.map(Into::into),
                )?)
            }
        } else {
            let (rbm, sets) = self.rbm_flags.read(input, data)?;
            Model::Rbm(Box::new(rbm), sets)
        };
        ensure!(
            self.evidence.is_none() || matches!(model, Model::Factors(_)),
            "{name}: --evidence is for UAI networks, and this is not one"
        );
        ensure!(
            self.problem.is_none() || matches!(model, Model::Ising(_)),
            "{name}: --problem is for lists of edges, and this is not one"
        );
        Ok(model)
    }
}

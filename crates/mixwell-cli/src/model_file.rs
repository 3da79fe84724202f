//! Reading a model of any family, which is told from the file's contents.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::Args;
use mixwell::ebm::{BinaryData, FactorGraph, Rbm};
use mixwell::io::{self, Format, Input};

use crate::rbm_files::ModelFlags;

pub(crate) enum Model {
    Rbm(Rbm),
    Factors(FactorGraph),
}

#[derive(Args)]
pub(crate) struct ModelFile {
    /// An RBM (.npz, .safetensors, .mat) or a UAI network
    #[arg(value_name = "MODEL")]
    pub(crate) path: PathBuf,
    /// Observed values of a UAI network's variables
    #[arg(long, value_name = "FILE")]
    evidence: Option<PathBuf>,
    #[command(flatten)]
    rbm_flags: ModelFlags,
}

impl ModelFile {
    /// Reads the model, and checks that it fits `data`, which only an RBM can have.
    pub(crate) fn read(&self, data: &[(&Path, &BinaryData)]) -> Result<Model> {
        let (input, name) = (Input::open(&self.path)?, self.path.display());
        let model = if input.format() == Format::Text {
            ensure!(
                data.is_empty(),
                "{name}: --data is for RBMs, and this is a text file"
            );
            let text = input.into_text()?;
            if !io::is_uai(&text) {
                bail!("{name}: this is neither an RBM's arrays nor a UAI network");
            }
            Model::Factors(io::parse_uai(&text, &self.path, self.evidence.as_deref())?)
        } else {
            Model::Rbm(self.rbm_flags.read_input(input, data)?)
        };
        ensure!(
            self.evidence.is_none() || matches!(model, Model::Factors(_)),
            "{name}: --evidence is for UAI networks, and this is not one"
        );
        Ok(model)
    }
}

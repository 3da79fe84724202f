//! Reading RBMs and their data, with the flags that settle what a file leaves open.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use clap::Args;
use mixwell::ebm::{BinaryData, Rbm};
use mixwell::io::{self, Cause, DataOptions, Input, RbmOptions};

use crate::flags;

#[derive(Args)]
#[command(next_help_heading = "Reading files")]
pub(crate) struct ModelFlags {
    /// Names of the model's arrays, where they cannot be recognised
    #[arg(long, value_name = "WEIGHTS,VISIBLE_BIAS,HIDDEN_BIAS", value_parser = three_names)]
    keys: Option<[String; 3]>,
    /// The weights have a row for each hidden unit
    #[arg(long)]
    hidden_by_visible: bool,
}

impl ModelFlags {
    /// Reads a model, and checks that each data set has a column for each of its visible units.
    pub(crate) fn read(&self, path: &Path, data: &[(&Path, &BinaryData)]) -> Result<Rbm> {
        self.read_input(Input::open(path)?, data)
    }

    /// As [`read`](Self::read), for a file that is already open.
    pub(crate) fn read_input(&self, input: Input, data: &[(&Path, &BinaryData)]) -> Result<Rbm> {
        let path = input.path().to_owned();
        let mut options = RbmOptions::default();
        if let Some([weights, visible_bias, hidden_bias]) = &self.keys {
            options = options.keys(weights, visible_bias, hidden_bias);
        }
        if self.hidden_by_visible {
            options = options.hidden_by_visible();
        }
        if let Some((_, data)) = data.first() {
            options = options.visible_units(data.columns());
        }
        let rbm = io::rbm_from_input(input, &options).map_err(with_remedy)?;
        for &(data_path, data) in data {
            check_width(data_path, data, &path, rbm.visible_units())?;
        }
        Ok(rbm)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Reading files")]
pub(crate) struct DataFlags {
    /// Read data values above X as 1 and the rest as 0 [default: accept only 0 and 1]
    #[arg(long, value_name = "X", value_parser = flags::finite, allow_negative_numbers = true)]
    threshold: Option<f64>,
}

impl DataFlags {
    /// Reads `FILE`, or one array of it given as `FILE:NAME`.
    pub(crate) fn read(&self, argument: &Path) -> Result<BinaryData> {
        let (path, key) = split_key(argument);
        let mut options = key
            .into_iter()
            .fold(DataOptions::default(), DataOptions::key);
        if let Some(threshold) = self.threshold {
            options = options.threshold(threshold);
        }
        io::read_binary_data(path, &options).map_err(with_remedy)
    }
}

/// The file and the array's name in `FILE:NAME`, unless a file has that whole name.
pub(crate) fn split_key(argument: &Path) -> (&Path, Option<&str>) {
    match argument.to_str().and_then(|text| text.rsplit_once(':')) {
        Some((file, key)) if !argument.exists() && Path::new(file).exists() => {
            (Path::new(file), Some(key))
        }
        _ => (argument, None),
    }
}

/// Fails unless the data at `path` have the `units` columns that the file at `source` calls for.
pub(crate) fn check_width(
    path: &Path,
    data: &BinaryData,
    source: &Path,
    units: usize,
) -> Result<()> {
    ensure!(
        data.columns() == units,
        "{}: its {} rows have {} values each, but {} has {units} visible units",
        path.display(),
        data.rows(),
        data.columns(),
        source.display(),
    );
    Ok(())
}

fn three_names(text: &str) -> Result<[String; 3], &'static str> {
    let names: Vec<_> = text.split(',').map(String::from).collect();
    names
        .try_into()
        .map_err(|_| "expected three names, separated by commas")
}

fn with_remedy(error: io::Error) -> anyhow::Error {
    let remedy = match error.cause {
        Cause::NotBinary { .. } => {
            "--threshold X reads values above X as 1 and the rest as 0: try 127 for grey levels up \
             to 255, 0.5 for those up to 1, or 0 for spins"
                .into()
        }
        Cause::SeveralArrays { .. } => format!("choose one as {}:NAME", error.path.display()),
        Cause::UnnamedParameters { .. } => {
            "name the arrays with --keys WEIGHTS,VISIBLE_BIAS,HIDDEN_BIAS, \
             and add --hidden-by-visible if the weights have a row for each hidden unit"
                .into()
        }
        _ => return error.into(),
    };
    anyhow!("{error}\nhint: {remedy}")
}

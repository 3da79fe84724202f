//! Reading RBMs and their data, with the flags that settle what a file leaves open.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use clap::Args;
use mixwell::ebm::rbm::{TypedRbm, Visible};
use mixwell::ebm::{Data, Examples, RealData};
use mixwell::io::{self, Cause, DataOptions, Input, RbmFile, RbmOptions};

use crate::flags;

const HEADING: &str = "Reading files";

#[derive(Args)]
pub(crate) struct ModelFlags {
    /// Names of the model's arrays, where they cannot be recognised
    #[arg(long, value_name = "WEIGHTS,VISIBLE_BIAS,HIDDEN_BIAS", value_parser = three_names, help_heading = HEADING)]
    keys: Option<[String; 3]>,
    /// The weights have a row for each hidden unit
    #[arg(long, help_heading = HEADING)]
    hidden_by_visible: bool,
}

impl ModelFlags {
    /// Reads a model and data sets for its type of unit, each of which must have a column for each
    /// visible variable.
    pub(crate) fn read(
        &self,
        input: Input,
        data: &[(&Path, &DataFlags)],
    ) -> Result<(TypedRbm, Vec<Examples>)> {
        let (path, file) = (input.path().to_owned(), RbmFile::from_input(input)?);
        let sets = data
            .iter()
            .map(|(path, flags)| flags.read(path, file.visible()));
        let sets = sets.collect::<Result<Vec<_>>>()?;
        let mut options = RbmOptions::new();
        if let Some([weights, visible_bias, hidden_bias]) = &self.keys {
            options = options.keys(weights, visible_bias, hidden_bias);
        }
        if self.hidden_by_visible {
            options = options.hidden_by_visible();
        }
        if let Some(set) = sets.first() {
            options = options
                .visible_units(Data::from(set).columns() * file.visible().codes_per_variable());
        }
        let model = file.read(&options).map_err(with_remedy)?;
        for ((data_path, _), set) in data.iter().zip(&sets) {
            check_width(data_path, set, &path, model.variables())?;
        }
        Ok((model, sets))
    }
}

#[derive(Args)]
pub(crate) struct DataFlags {
    /// Read data values above X as 1 and the rest as 0 [default: accept only 0 and 1]
    #[arg(long, value_name = "X", value_parser = flags::finite, allow_negative_numbers = true, help_heading = HEADING)]
    threshold: Option<f64>,
}

impl DataFlags {
    /// Reads `FILE`, or one array of it given as `FILE:NAME`.
    pub(crate) fn read(&self, argument: &Path, visible: &Visible) -> Result<Examples> {
        self.read_with(argument, |path, options| {
            io::read_examples(path, options, visible)
        })
    }

    /// The same for numbers, which are categories if `levels` is given.
    pub(crate) fn read_reals(&self, argument: &Path, levels: Option<usize>) -> Result<RealData> {
        self.read_with(argument, |path, options| {
            io::read_real_data(path, options, levels)
        })
    }

    fn read_with<T>(
        &self,
        argument: &Path,
        read: impl Fn(&Path, &DataOptions) -> io::Result<T>,
    ) -> Result<T> {
        let (path, key) = split_key(argument);
        let mut options = key.into_iter().fold(DataOptions::new(), DataOptions::key);
        if let Some(threshold) = self.threshold {
            options = options.threshold(threshold);
        }
        read(path, &options).map_err(with_remedy)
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
pub(crate) fn check_width(path: &Path, data: &Examples, source: &Path, units: usize) -> Result<()> {
    let data = Data::from(data);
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

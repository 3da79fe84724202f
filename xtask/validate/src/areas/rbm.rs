//! Log Z of trained RBMs, by enumeration and by AIS from the data's base rates.

use std::path::Path;

use anyhow::Result;
use mixwell::anneal::Reason;
use mixwell::ebm::{BinaryData, Rbm};
use mixwell::io::{DataOptions, RbmOptions, read_binary_data, read_rbm};
use mixwell::logz::{self, Base, Settings};
use mixwell::score::log_likelihood;
use mixwell::{Estimate, Silent};
use mixwell_validate::{Folder, close};
use serde::Deserialize;

/// The model of Salakhutdinov and Murray (2008), whose figures are published.
const CD25: &str = "cd25_500.npz";

#[derive(Deserialize)]
pub(super) struct Answer {
    pub(super) file: String,
    pub(super) log_z: f64,
    /// Zero where `log_z` was enumerated.
    pub(super) uncertainty: f64,
    /// The training set, in the folder `binary` beside this one.
    data: Option<String>,
}

pub(super) fn check(folder: &mut Folder) -> Result<()> {
    let sets = folder.path().with_file_name("binary");
    for Answer {
        file,
        log_z,
        uncertainty,
        data,
    } in folder.expected::<Vec<_>>()?
    {
        let path = folder.path().join(&file);
        let rbm = || read_rbm(&path, &RbmOptions::new());
        if uncertainty == 0.0 {
            folder.check(format!("{file}, enumerated"), || {
                close("log Z", rbm()?.exact_log_z(&Silent)?, log_z, 1e-6)
            });
            continue;
        }
        // With no data there are no base rates: such a model needs the choice of a bridge.
        let Some(data) = data.map(|name| sets.join(name)) else {
            continue;
        };
        if file == CD25 {
            folder.check(format!("{file}, the paper's run"), || {
                close(
                    "log Z",
                    anneal(&rbm()?, &data, 100, 14_500)?.value,
                    log_z,
                    0.6,
                )
            });
            folder.check(format!("{file}, scored on the test split"), || {
                let test = read(&sets.join("mnist.test.npz"))?;
                let score = log_likelihood(&rbm()?, &test, &Estimate::<Reason>::exact(log_z))?;
                close("the log likelihood", score.value, -86.338, 5e-4)
            });
        }
        folder.slow_check(format!("{file}, a long run"), || {
            let estimate = anneal(&rbm()?, &data, 128, 100_000)?;
            // A wide error bar must not buy a pass.
            let tolerance = (4.0 * estimate.std_error.hypot(uncertainty)).min(1.0);
            close("log Z", estimate.value, log_z, tolerance)
        });
    }
    Ok(())
}

fn read(data: &Path) -> Result<BinaryData> {
    Ok(read_binary_data(data, &DataOptions::new())?)
}

fn anneal(rbm: &Rbm, data: &Path, runs: u64, steps: usize) -> Result<Estimate<Reason>> {
    let settings = Settings::new().base(Base::Data).pass(runs, steps);
    Ok(logz::log_z(rbm, Some(&read(data)?), &settings, 1, &Silent)?.log_z)
}

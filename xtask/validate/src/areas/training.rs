//! RBMs trained with the defaults, against published and reference likelihoods on test splits.

use std::path::Path;

use anyhow::{Result, ensure};
use mixwell::Silent;
use mixwell::ebm::rbm::Training;
use mixwell::io::{DataOptions, read_binary_data};
use mixwell::train::train;
use mixwell_validate::Folder;

/// With 16 hidden units: the better of scikit-learn and of PCD-5 with a decaying rate.
const SMALL_SETS: [(&str, f64); 4] = [
    ("dna", -96.96),
    ("mushrooms", -17.18),
    ("plants", -14.73),
    ("nltcs", -6.11),
];
/// With 500 hidden units (Salakhutdinov and Murray 2008).
const MNIST: f64 = -86.34;

/// The data sets lie in the folder `binary`, beside that of the trained models.
pub(super) fn check(folder: &mut Folder) -> Result<()> {
    let sets = folder.path().with_file_name("binary");
    if !sets.exists() {
        return Ok(());
    }
    for (name, to_beat) in SMALL_SETS {
        folder.check(format!("{name}, trained"), || {
            beats(&sets, name, "csv.gz", 16, to_beat)
        });
    }
    folder.slow_check("mnist, trained", || {
        beats(&sets, "mnist", "npz", 500, MNIST)
    });
    Ok(())
}

fn beats(sets: &Path, name: &str, extension: &str, hidden: usize, to_beat: f64) -> Result<()> {
    let read = |split: &str| {
        let file = sets.join(format!("{name}.{split}.{extension}"));
        read_binary_data(file, &DataOptions::new())
    };
    let trained = train(&read("train")?, None, Training::new(hidden), 1, &Silent)?;
    let score = trained.log_likelihood(&read("test")?, 1, &Silent)?;
    ensure!(
        score.is_reliable() && score.value > to_beat,
        "the log likelihood is {score}, and must be reliably above {to_beat}"
    );
    Ok(())
}

//! Log Z of the UAI competition's networks, by elimination and by the default estimator.

use anyhow::{Result, ensure};
use mixwell::Silent;
use mixwell::anneal::{estimator::Settings, log_z};
use mixwell::ebm::factor::Elimination;
use mixwell::io::read_uai;
use mixwell_validate::{Folder, close};
use serde::Deserialize;

#[derive(Deserialize)]
struct Answer {
    file: String,
    evidence: Option<String>,
    log_z: f64,
    /// Otherwise `log_z` has only the six digits that the competition published.
    verified: bool,
}

pub(super) fn check(folder: &mut Folder) -> Result<()> {
    let answers: Vec<Answer> = folder.expected()?;
    let mut reliable = 0;
    for answer in &answers {
        let (file, expected) = (&answer.file, answer.log_z);
        let evidence = answer
            .evidence
            .as_ref()
            .map(|name| folder.path().join(name));
        let graph = read_uai(folder.path().join(file), evidence.as_deref())?;
        let rounding = if answer.verified {
            0.0
        } else {
            5e-6 * expected.abs()
        };
        folder.check(format!("{file}, eliminated"), || {
            let exact = Elimination::new(&graph)?.log_z(&Silent)?;
            close("log Z", exact, expected, 1e-6 + rounding)
        });
        folder.slow_check(format!("{file}, annealed"), || {
            let estimate = log_z(&graph, &Settings::new(), 1, &Silent)?.log_z;
            if !estimate.is_reliable() {
                return Ok(());
            }
            reliable += 1;
            close("a reliable log Z", estimate.value, expected, 0.3 + rounding)
        });
    }
    folder.slow_check("three in four estimates are reliable", || {
        let count = answers.len();
        ensure!(4 * reliable >= 3 * count, "only {reliable} of {count} are");
        Ok(())
    });
    Ok(())
}
